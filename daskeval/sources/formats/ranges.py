"""The least and greatest values that a Parquet footer records for each row group."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from daskeval.sources.formats.footer import Footer
from daskeval.sources.formats.request import ValueRanges
from daskeval.sources.values.buffers import from_numpy, from_texts

_TIME_UNITS = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
_FLOATS = {"FLOAT": np.float32, "DOUBLE": np.float64}


def ranges_of(footer: Footer, groups: range, leaf: int, kind: pa.DataType) -> ValueRanges | None:
    """Return None unless every group has a range, in the order in which the column's values are compared."""
    statistics = [chunk.statistics for chunk in footer.chunks(groups, [leaf])]
    if not all(each is not None and each.has_min_max for each in statistics):
        return None
    values = [value for each in statistics for value in (each.min_raw, each.max_raw)]
    array = _typed(values, statistics[0], getattr(kind, "value_type", kind))
    if array is None:
        return None
    places = np.arange(0, len(values), 2)
    return ValueRanges(array.take(from_numpy(places)), array.take(from_numpy(places + 1)))


def _typed(values: list, statistics: pq.Statistics, kind: pa.DataType) -> pa.Array | None:
    physical = statistics.physical_type
    if pa.types.is_signed_integer(kind):
        return from_numpy(np.array(values, np.int64))
    if pa.types.is_unsigned_integer(kind) and min(values) >= 0:
        return from_numpy(np.array(values, np.int64))
    if pa.types.is_floating(kind) and physical in _FLOATS and not np.isnan(values).any():
        return from_numpy(np.array(values, _FLOATS[physical]))
    if pa.types.is_date32(kind):
        return from_numpy(np.array(values, np.int32)).view(kind)
    if pa.types.is_timestamp(kind) and physical == "INT64":
        unit = _TIME_UNITS.get(json.loads(statistics.logical_type.to_json()).get("timeUnit"))
        return from_numpy(np.array(values, np.int64)).view(pa.timestamp(unit)) if unit else None
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return from_texts([value.decode("latin-1") for value in values])  # which keeps the order of bytes
    return None
