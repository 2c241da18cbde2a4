"""Columns as microseconds since 1970 UTC. A time without a zone is taken as UTC."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import NO_TIME
from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import filled, is_numeric, is_text, plain, stored
from daskeval.sources.values.dates import DateParser
from daskeval.sources.values.extensions import is_period, period_starts
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.numeric_times import times_from_numbers

_MICROSECONDS = {"s": 10**6, "ms": 10**3, "us": 1}
_DAY = 86_400 * 10**6


def stored_times(array: pa.Array) -> np.ndarray:
    """Read an array of timestamps or dates."""
    if pa.types.is_date32(array.type):
        times = stored(array, np.int32).astype(np.int64) * _DAY
    else:
        unit = getattr(array.type, "unit", "ms")
        times = stored(array, np.int64) // 1000 if unit == "ns" else stored(array, np.int64) * _MICROSECONDS[unit]
    return filled(times, array, NO_TIME)


class TimeReader:
    """Reads one column's batches, and remembers whether its days come before its months."""

    def __init__(self) -> None:
        self._parser = DateParser()

    def forget_order(self) -> None:
        self._parser = DateParser()

    def __call__(self, array: pa.Array, _notation: Notation | None = None) -> np.ndarray:
        if pa.types.is_dictionary(array.type) and len(array.dictionary) == 1:  # a folder key
            return filled(self(array.dictionary).repeat(len(array)), array, NO_TIME)
        array = period_starts(array) if is_period(array.type) else plain(array)
        kind = array.type
        if array.null_count == len(array):
            return np.full(len(array), NO_TIME)
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return stored_times(array)
        if is_numeric(kind):
            return _from_numbers(array)
        if is_text(kind):
            return self._from_texts(array.cast(pa.string()))
        raise BadValue(f"holds {kind}, where dates or times are needed. Name a column of those.")

    def _from_texts(self, array: pa.Array) -> np.ndarray:
        """Let Arrow read integers and ISO 8601, and parse each distinct text of any other form."""
        first = array.drop_null()[0].as_py()
        if first.endswith(" UTC"):  # BigQuery
            array = pc.replace_substring(array, " UTC", "")
        if first.isdigit():
            with suppress(pa.ArrowInvalid):
                return _from_numbers(array.cast(pa.int64()))
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                array[:1].cast(pa.timestamp("us", zone))  # a cast that fails on every row is slow
                return stored_times(array.cast(pa.timestamp("us", zone)))
        distinct = array.dictionary_encode(null_encoding="encode")
        return np.array(self._parser(distinct.dictionary.to_pylist()), np.int64)[stored(distinct.indices)]


def _from_numbers(array: pa.Array) -> np.ndarray:
    values = stored(array)
    values = values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
    given = filled(values == values, array, False)
    if given.all():
        return times_from_numbers(values)
    times = np.full(len(values), NO_TIME)
    times[given] = times_from_numbers(values[given])
    return times
