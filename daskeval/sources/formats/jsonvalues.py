"""Gives one Arrow type to the values that a JSON key has in a chunk."""

import json
from contextlib import suppress

import numpy as np
import pyarrow as pa

from daskeval.sources.formats.members import Sort
from daskeval.sources.values.buffers import filled, from_numpy, from_texts, stored
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.tags import split_tags
from daskeval.sources.values.vectors import split_lists
from daskeval.spelling import spell_value

_SIGNS_OF_FLOATS = (b".", b"e", b"E", b"N", b"I")  # the last two are of NaN and Infinity


def typed_values(cells: pa.Array, sorts: np.ndarray, are_ids: bool) -> pa.Array:
    """Parse values as the scanner found them. If they have several types, each is spelt as text."""
    sorts = filled(sorts, cells, Sort.ABSENT.value)
    bits = int(np.bitwise_or.reduce(1 << sorts))
    present = {sort for sort in Sort if sort is not Sort.ABSENT and bits >> sort & 1}
    if not present:
        return pa.nulls(len(cells))
    if present == {Sort.TEXT}:
        return cells
    if Sort.LIST in present:
        singles = cells.filter(from_numpy(sorts != Sort.LIST.value)).drop_null()
        if any(cell != "NaN" for cell in singles.to_pylist()):
            raise BadValue("holds both lists and single values. Make its rows alike.")
        written = _written(cells)
        return split_tags(cells) if b'"' in written or b"null" in written else split_lists(cells)
    kind = _bare_type(cells, are_ids) if present == {Sort.BARE} else None
    if kind is not None:
        with suppress(pa.ArrowInvalid):
            return cells.cast(kind)
    return _spelt(cells, sorts != Sort.TEXT.value, are_ids)


def _written(cells: pa.Array) -> bytes:
    size = int(stored(cells, np.int64, extra=1)[-1])
    return bytes(cells.buffers()[2][:size])


def _bare_type(cells: pa.Array, are_ids: bool) -> pa.DataType | None:
    """Choose the type to try for numbers or booleans, or None if casting to it would change a value."""
    written = _written(cells)
    if written.startswith((b"true", b"false")):
        return None if b"0" in written or b"1" in written else pa.bool_()
    if any(sign in written for sign in _SIGNS_OF_FLOATS):
        return None if are_ids else pa.float64()  # which would round a long integer
    return pa.int64()


def _spelt(cells: pa.Array, are_json: np.ndarray, are_ids: bool) -> pa.Array:
    """Spell each distinct value once. A cell is either JSON or the inside of a plain text, and `1.0` may be both."""
    distinct = cells.dictionary_encode(null_encoding="encode")
    texts = distinct.dictionary.to_pylist()
    pairs, codes = np.unique(stored(distinct.indices).astype(np.int64) * 2 + are_json, return_inverse=True)
    spellings = []
    for pair in pairs.tolist():
        index, is_json = divmod(pair, 2)
        spellings.append(_spell_json(texts[index], are_ids) if is_json else texts[index])
    return pa.DictionaryArray.from_arrays(from_numpy(codes.astype(np.int32)), from_texts(spellings), safe=False)


def _spell_json(written: str | None, is_id: bool) -> str | None:
    if written is None:
        return None
    try:
        value = json.loads(written, strict=False)
    except ValueError:
        raise BadValue(f"holds {written[:60]!r}, which is not JSON. Correct it.") from None
    if is_id and isinstance(value, float) and value.is_integer():
        return f"{value:.1f}"  # it must still look like a float, in case it has lost digits
    return spell_value(value)
