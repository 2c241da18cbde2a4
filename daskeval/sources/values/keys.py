"""Columns as the keys of a join. 7, 7.0 and "7" are one key, as they are one id, but no two keys are ever confused."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import NO_ID, Keys
from daskeval.compiled import kernel, pooled
from daskeval.compiled.instructions import item
from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import from_numpy, from_texts, is_text, plain, present, stored, text_bytes
from daskeval.sources.values.categories import spell_rows
from daskeval.sources.values.hashing import hash_texts
from daskeval.sources.values.ids import to_ids
from daskeval.sources.values.times import stored_times

NANOSECONDS = 1000  # in a microsecond
_MINUS, _POINT, _ZERO = b"-.0"
_MOST_DIGITS = 19  # of an int64
_LARGEST = 2**63 - 1


def to_keys(array: pa.Array, notation: Notation | None = None) -> Keys:
    """Read a column as keys. A date or a time is its nanoseconds since 1970."""
    array = plain(array)
    kind = array.type
    is_null = ~present(array) if array.null_count else None
    if is_text(kind):
        return _from_texts(array, notation)
    if pa.types.is_decimal(kind) or (pa.types.is_uint64(kind) and stored(array).max() > _LARGEST):
        return _from_texts(array.cast(pa.string()), None)
    if pa.types.is_integer(kind):
        return Keys(stored(array).astype(np.int64, copy=False), None, is_null)
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        return Keys(stored(array, np.int64), None, is_null)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return Keys(stored_times(array) * NANOSECONDS, None, is_null)

    is_null = to_ids(array) == NO_ID  # it also refuses lists, and floats that have lost digits
    if pa.types.is_floating(kind):
        values = np.where(is_null, 0, stored(array))
        if np.isfinite(values).all() and np.array_equal(values, np.floor(values)):
            return Keys(values.astype(np.int64), None, is_null)
    if is_null.all():
        return Keys(np.zeros(len(array), np.int64), None, is_null)
    distinct = array.dictionary_encode()
    spellings = from_texts(spell_rows(distinct.dictionary, np.arange(len(distinct.dictionary))))
    return _from_texts(spellings.take(distinct.indices), None)


def _from_texts(array: pa.Array, notation: Notation | None) -> Keys:
    codes = hash_texts(array)
    is_null = codes == NO_ID
    is_integer = pooled(len(array), bool)
    has_floats = _parse_integers(*text_bytes(array), codes, is_integer)
    integers = np.count_nonzero(is_integer)
    if has_floats or 0 < integers < len(array):  # ids know which floats have lost digits, and where NA is null
        is_null = to_ids(array, notation) == NO_ID
    if not integers:
        return Keys(codes, array, is_null if is_null.any() else None)
    is_word = ~(is_integer | is_null)
    texts = pc.if_else(from_numpy(is_word), array, pa.nulls(len(array), array.type)) if is_word.any() else None
    return Keys(codes, texts, is_null if is_null.any() else None)


@kernel
def _parse_integers(offsets: np.ndarray, data: np.ndarray, codes: np.ndarray, is_integer: np.ndarray) -> bool:
    """Give each text that spells an int64 that value as its code. Tell whether any may be a printed float."""
    has_floats = False
    for row in range(len(codes)):
        is_integer[row] = False
        start = offsets[row]
        end = offsets[row + 1]
        if start == end:
            continue
        is_negative = item(data, start) == _MINUS
        first = start + is_negative
        has_point = end - first > 2 and (item(data, first + 1) == _POINT or item(data, end - 2) == _POINT)
        has_floats |= has_point
        if end - first > _MOST_DIGITS and item(data, end - 1) != _ZERO:  # too long, unless it ends in .000
            continue
        at = first
        size = np.uint64(0)
        while at < end and 0 <= item(data, at) - _ZERO <= 9:
            size = size * np.uint64(10) + np.uint64(item(data, at) - _ZERO)
            at += 1
        digits = at - first
        is_code = digits > 1 and item(data, first) == _ZERO
        if is_code or not 0 < digits <= _MOST_DIGITS or size > np.uint64(_LARGEST) + np.uint64(is_negative):
            continue
        if at + 1 < end and item(data, at) == _POINT:
            at += 1
            while at < end and item(data, at) == _ZERO:
                at += 1
        if at == end:
            codes[row] = -np.int64(size) if is_negative else np.int64(size)
            is_integer[row] = True
    return has_floats
