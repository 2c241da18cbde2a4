"""Columns as floats."""

import numpy as np
import pyarrow as pa

from daskeval.sources.blocks import BadValue, Notation
from daskeval.sources.values.buffers import filled, flags, is_numeric, is_text, parsed, plain, read_only, stored

_SWAP_MARKS = bytes.maketrans(b".,", b",.")


def to_numbers(array: pa.Array, notation: Notation | None = None) -> np.ndarray:
    """Floats keep their width, all else becomes float64, and null becomes NaN."""
    array = plain(array)
    kind = array.type
    if is_numeric(kind):
        values = stored(array)
        if values.dtype.kind != "f":
            values = values.astype(np.float64)
    elif pa.types.is_boolean(kind):
        values = flags(array).astype(np.float64)
    elif array.null_count == len(array):
        values = np.empty(len(array))
    elif pa.types.is_decimal(kind):  # through text, since Arrow's direct cast is not correctly rounded
        values = stored(array.cast(pa.string()).cast(pa.float64()))
    elif is_text(kind):
        return to_numbers(_parse(array, (notation or Notation()).mark))
    else:
        raise BadValue(f"holds {kind}, where one number a row is needed. Name a column of numbers.")
    return read_only(filled(values, array, np.nan))


def parse_plain(cells: pa.Array, mark: str) -> pa.Array:
    """ArrowInvalid unless every cell is a bare number with this decimal mark."""
    if mark == ",":
        validity, offsets, data = cells.buffers()
        swapped = pa.py_buffer(bytes(data or b"").translate(_SWAP_MARKS))
        cells = pa.Array.from_buffers(cells.type, len(cells), [validity, offsets, swapped], offset=cells.offset)
    return parsed(cells, pa.float64())


def _parse(cells: pa.Array, mark: str) -> pa.Array:
    try:
        return parse_plain(cells, mark)
    except pa.ArrowInvalid:
        from daskeval.sources.values.numerals import parse_numerals

        return parse_numerals(cells, mark)
