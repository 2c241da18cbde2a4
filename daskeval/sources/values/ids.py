"""Users, sessions and queries as hashes. 7, 7.0 and "7" are one id; "007" is another."""

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_ID
from daskeval.compiled import kernel, mix
from daskeval.sources.blocks import BadValue, Notation
from daskeval.sources.values.buffers import filled, from_texts, is_text, plain, stored, text_parts
from daskeval.sources.values.categories import spell_rows
from daskeval.sources.values.hashing import hash_texts
from daskeval.sources.values.spelling import MISSING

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
        at, end = offsets[row], offsets[row + 1]
        if hashes[row] == NO_ID:
            continue
        sign = -1 if data[at] == _MINUS else 1
        at += sign < 0
        first, value, size = at, 0, 0.0
        while at < end and 0 <= data[at] - _ZERO <= 9:
            value, size = value * 10 + (data[at] - _ZERO), size * 10 + (data[at] - _ZERO)
            at += 1
        if at == first or size >= _TOO_LARGE or (at - first > 1 and data[first] == _ZERO):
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
    if pa.types.is_dictionary(array.type) and 0 < len(array.dictionary) <= len(array):
        ids = to_ids(array.dictionary).take(stored(array.indices), mode="clip")
        return filled(ids, array, NO_ID)
    array = plain(array)
    kind = array.type
    if is_text(kind):
        return _from_texts(array, notation)
    if pa.types.is_integer(kind):
        return filled(_from_integers(stored(array)), array, NO_ID)
    if pa.types.is_floating(kind):
        values = filled(stored(array).astype(np.float64), array, np.nan)
        whole = (values == np.floor(values)) & (np.abs(values) < 2**63)
        ids = _from_integers(np.where(whole, values, 0))
        ids[~whole] = _from_spellings(array, np.flatnonzero(~whole))
        return ids
    if pa.types.is_nested(kind):
        raise BadValue(f"holds {kind}, where one id a row is needed. Name a column of numbers or text.")
    if array.null_count == len(array):
        return np.full(len(array), NO_ID)
    distinct = array.dictionary_encode(null_encoding="encode")
    return _from_spellings(distinct.dictionary, np.arange(len(distinct.dictionary)))[stored(distinct.indices)]


def _from_integers(values: np.ndarray) -> np.ndarray:
    ids = np.empty(len(values), np.int64)
    _hash_integers(values.astype(np.int64, copy=False), ids)
    return ids


def _from_spellings(array: pa.Array, rows: np.ndarray) -> np.ndarray:
    return _from_texts(from_texts(spell_rows(array, rows)), None) if len(rows) else rows


def _from_texts(array: pa.Array, notation: Notation | None) -> np.ndarray:
    ids = hash_texts(array)
    integers = _rehash_integers(*text_parts(array), ids)
    if notation and 0 < integers < len(ids):
        absent = np.isin(ids, hash_texts(from_texts(MISSING)))
        if integers + absent.sum() == len(ids):  # among numbers, NA is no one's id
            ids[absent] = NO_ID
    return ids
