"""Columns as floats."""

import numpy as np
import pyarrow as pa

from daskeval.compiled import pooled
from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import filled, flags, is_numeric, is_text, plain, read_only, stored
from daskeval.sources.values.extensions import is_period
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.numerals import parse_numerals


def to_numbers(array: pa.Array, notation: Notation | None = None) -> np.ndarray:
    """Read a column as floats. Floats keep their width, all else becomes float64, and null becomes NaN."""
    if is_period(array.type):
        raise BadValue("holds periods of time, where one number a row is needed. Name a column of numbers.")
    array = plain(array)
    kind = array.type
    if is_numeric(kind):
        values = stored(array)
        if values.dtype.kind != "f":
            values = _as_floats(values)
    elif pa.types.is_boolean(kind):
        values = _as_floats(flags(array))
    elif array.null_count == len(array):
        values = np.empty(len(array))
    elif pa.types.is_decimal(kind):  # through text, since Arrow's direct cast is not correctly rounded
        values = stored(array.cast(pa.string()).cast(pa.float64()))
    elif is_text(kind):
        return to_numbers(parse_numerals(array, notation or Notation()))
    else:
        raise BadValue(f"holds {kind}, where one number a row is needed. Name a column of numbers.")
    return read_only(filled(values, array, np.nan))


def _as_floats(values: np.ndarray) -> np.ndarray:
    floats = pooled(len(values), np.float64)
    floats[:] = values
    return floats
