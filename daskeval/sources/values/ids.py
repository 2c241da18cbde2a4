"""Users, sessions and queries as hashes. 7, 7.0 and "7" are one id; "007" is another."""

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_ID
from daskeval.compiled import kernel, mix, pooled
from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import filled, from_texts, is_text, plain, stored, text_parts
from daskeval.sources.values.categories import spell_rows
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.hashing import hash_texts
from daskeval.sources.values.rounding import refuse_rounded_ids
from daskeval.spelling import NULL_SPELLINGS

_MINUS, _POINT, _ZERO = b"-.0"
_TOO_LARGE = 1.8446744073709e19  # safely under 2^64


@kernel
def _hash_integers(values: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = mix(values[row])


@kernel
def _rehash_integers(offsets: np.ndarray, data: np.ndarray, hashes: np.ndarray) -> int:
    """Give each text that spells an integer that integer's hash, and count them."""
    count = 0
    for row in range(len(hashes)):
        if hashes[row] == NO_ID:
            continue
        at = offsets[row]
        end = offsets[row + 1]
        sign = 1
        if data[at] == _MINUS:
            sign = -1
            at += 1
        first = at
        value = 0
        size = 0.0  # the same number as a float, which does not wrap around
        while at < end and 0 <= data[at] - _ZERO <= 9:
            value = value * 10 + (data[at] - _ZERO)
            size = size * 10 + (data[at] - _ZERO)
            at += 1
        is_code = at - first > 1 and data[first] == _ZERO
        if at == first or size >= _TOO_LARGE or is_code:
            continue
        if at + 1 < end and data[at] == _POINT:
            at += 1
            while at < end and data[at] == _ZERO:
                at += 1
        if at == end:
            hashes[row] = mix(sign * value)
            count += 1
    return count


def to_ids(array: pa.Array, notation: Notation | None = None) -> np.ndarray:
    """Hash each row's id. A missing one gets NO_ID."""
    if pa.types.is_dictionary(array.type) and 0 < len(array.dictionary) <= len(array):
        ids = to_ids(array.dictionary).take(stored(array.indices), mode="clip")
        return filled(ids, array, NO_ID)
    array = plain(array)
    refuse_rounded_ids(array)
    kind = array.type
    if is_text(kind):
        return _from_texts(array, notation)
    if pa.types.is_integer(kind):
        return filled(_from_integers(stored(array)), array, NO_ID)
    if pa.types.is_floating(kind):
        return _from_floats(array)
    if pa.types.is_nested(kind):
        raise BadValue(f"holds {kind}, where one id a row is needed. Name a column of numbers or text.")
    if array.null_count == len(array):
        return np.full(len(array), NO_ID)
    distinct = array.dictionary_encode(null_encoding="encode")
    return _from_spellings(distinct.dictionary, np.arange(len(distinct.dictionary)))[stored(distinct.indices)]


def _from_integers(values: np.ndarray) -> np.ndarray:
    ids = pooled(len(values), np.int64)
    _hash_integers(values.astype(np.int64, copy=False), ids)
    return ids


def _from_floats(array: pa.Array) -> np.ndarray:
    values = filled(stored(array).astype(np.float64), array, np.nan)
    is_whole = np.isfinite(values) & (values == np.floor(values))
    ids = _from_integers(np.where(is_whole, values, 0))
    ids[~is_whole] = _from_spellings(array, np.flatnonzero(~is_whole))
    return ids


def _from_spellings(array: pa.Array, rows: np.ndarray) -> np.ndarray:
    return _from_texts(from_texts(spell_rows(array, rows)), None) if len(rows) else rows


def _from_texts(array: pa.Array, notation: Notation | None) -> np.ndarray:
    ids = hash_texts(array)
    integers = _rehash_integers(*text_parts(array), ids)
    if notation and 0 < integers < len(ids):
        absent = np.isin(ids, hash_texts(from_texts(NULL_SPELLINGS)))
        if integers + absent.sum() == len(ids):  # among numbers, NA is no one's id
            ids[absent] = NO_ID
    return ids
