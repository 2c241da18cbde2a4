"""An evaluation's metric rows as an Arrow table."""

import pyarrow as pa

from daskeval.results import EvaluationResult
from daskeval.results.rows import RowBlock, row_blocks

_SLICE = pa.map_(pa.string(), pa.string())
_INTERVAL = pa.list_(pa.float64())
_FIELDS = {
    "metric": pa.string(),
    "slice": _SLICE,
    "class": pa.string(),
    "output": pa.string(),
    "rows": pa.int64(),
    "value": pa.float64(),
    "error_bound": pa.float64(),
    "interval": _INTERVAL,
    "threshold": pa.float64(),
    "note": pa.string(),
    "baseline": pa.float64(),
    "delta": pa.float64(),
    "delta_error_bound": pa.float64(),
    "delta_interval": _INTERVAL,
}


def metrics_table(result: EvaluationResult) -> pa.Table:
    schema = pa.schema(_FIELDS | {"model": pa.string()})
    batches = [pa.record_batch([_array(block, field) for field in schema], schema) for block in row_blocks(result)]
    return pa.Table.from_batches(batches, schema)


def _array(block: RowBlock, field: pa.Field) -> pa.Array:
    if field.name == "slice":
        return pa.array(block.slice_names, _SLICE).take(block.slice_of_row)
    return pa.array(block.column(field.name), field.type)
