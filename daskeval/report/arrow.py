"""Metric rows as an Arrow table, and as metrics.parquet."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval.report.facts import Reportable
from daskeval.report.search_outline import SearchOutline
from daskeval.results import EvaluationResult, Provenance
from daskeval.results.rows import BASELINE_FIELDS, COUNT_FIELDS, REFERENCE_FIELDS, ROW_FIELDS, row_blocks
from daskeval.results.stored import Document, stored_provenance
from daskeval.sources.values.buffers import from_numpy, from_texts  # pa.array would import pandas

_SLICE = pa.map_(pa.string(), pa.string())
_INTERVAL = pa.list_(pa.float64())
_DISTANCE_FIELDS = (BASELINE_FIELDS.distance_interval, REFERENCE_FIELDS.distance_interval)
_TYPES = {
    "slice": _SLICE,
    **dict.fromkeys(["metric", "class", "output", "note", "model"], pa.string()),
    **dict.fromkeys(["rows", *COUNT_FIELDS], pa.int64()),
    **dict.fromkeys(["interval", BASELINE_FIELDS.interval, REFERENCE_FIELDS.interval, *_DISTANCE_FIELDS], _INTERVAL),
}  # any other field is a float


def metrics_table(result: EvaluationResult) -> pa.Table:
    """Return the fields that every metric row has."""
    schema = _schema(ROW_FIELDS)
    return pa.Table.from_batches(_metric_rows(result, schema), schema)


def metrics_parquet(result: Reportable) -> bytes:
    """Write the same columns whatever the run was. A search has its winner's held-out metrics, as in a history."""
    schema = _schema([*ROW_FIELDS, *_DISTANCE_FIELDS, *COUNT_FIELDS])
    if isinstance(result, EvaluationResult):
        table = pa.Table.from_batches(_metric_rows(result, schema), schema)
        run = _run_fields(result.provenance, result.verdict)
    else:
        table = pa.Table.from_batches([_winner_rows(result, schema)])
        run = _run_fields(stored_provenance(result), None)
    for name, value in run.items():
        table = table.append_column(name, value.take(from_numpy(np.zeros(len(table), np.int8))))
    return parquet_bytes(table)


def parquet_bytes(table: pa.Table) -> bytes:
    from pyarrow import parquet

    file = pa.BufferOutputStream()
    parquet.write_table(table, file)
    return bytes(file.getvalue())


def _schema(fields: Sequence[str]) -> pa.Schema:
    return pa.schema({field: _TYPES.get(field, pa.float64()) for field in fields})


def _run_fields(provenance: Provenance, verdict: str | None) -> dict[str, pa.Array]:
    """Return what all of a run's rows share, as arrays of one value."""
    created = np.array([datetime.fromisoformat(provenance.created).astimezone(UTC).replace(tzinfo=None)], "M8[us]")
    date = np.array([provenance.date or created[0]], "M8[D]")
    return {
        "date": from_numpy(date.astype(np.int32)).view(pa.date32()),
        "created": from_numpy(created.astype(np.int64)).view(pa.timestamp("us", "UTC")),
        "verdict": from_texts([verdict]),
        "command": from_texts([provenance.command]),
    }


def _metric_rows(result: EvaluationResult, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for block in row_blocks(result):
        yield _record_batch(schema, block.column, _slices(block.slice_names).take(from_numpy(block.slice_of_row)))


def _winner_rows(document: Document, schema: pa.Schema) -> pa.RecordBatch:
    winner = SearchOutline(document).winner
    shared = {"model": winner.full_name, "rows": document["rows"]}
    rows = [shared | {"metric": name, "value": winner.held_out(name)} for name in winner.entry["metrics"]]
    return _record_batch(schema, lambda field: [row.get(field) for row in rows], _slices([{}] * len(rows)))


def _record_batch(schema: pa.Schema, column: Callable[[str], list[Any]], slices: pa.Array) -> pa.RecordBatch:
    arrays = [slices if field.type == _SLICE else _array(column(field.name), field.type) for field in schema]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _slices(names: Sequence[Mapping[str, str | None]]) -> pa.Array:
    columns = from_texts([column for name in names for column in name])
    values = from_texts([value for name in names for value in name.values()])
    return pa.MapArray.from_arrays(_offsets(list(map(len, names))), columns, values)


def _array(cells: list[Any], kind: pa.DataType) -> pa.Array:
    if cells.count(None) == len(cells):
        return pa.nulls(len(cells), kind)
    if kind == pa.string():
        codes = {text: code for code, text in enumerate(set(cells))}
        return from_texts(list(codes)).take(from_numpy(np.fromiter(map(codes.get, cells), np.int32)))
    if kind == _INTERVAL:
        is_defined = np.fromiter(map(bool, cells), bool)
        ends = from_numpy(np.fromiter(chain.from_iterable(filter(None, cells)), float))
        return pa.ListArray.from_arrays(_offsets(2 * is_defined), ends, mask=from_numpy(~is_defined))
    numbers = np.array(cells, float)  # None becomes NaN
    return from_numpy(numbers, ~np.isnan(numbers)).cast(kind)


def _offsets(lengths: Sequence[int] | np.ndarray) -> pa.Array:
    return from_numpy(np.append(0, np.cumsum(lengths)).astype(np.int32))
