"""One face for the tables of pandas, Polars, Arrow and NumPy. Only wanted columns are converted, mostly in place."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval.errors import InputError
from daskeval.sources.blocks import Block
from daskeval.sources.names import FieldPath, dotted, field_paths, locate, nested_field
from daskeval.sources.sizing import rebatched
from daskeval.sources.values.buffers import from_numpy
from daskeval.sources.values.spelling import spell_value

ORIGIN = "the table"


@dataclass
class Frame:
    rows: int
    series: list[tuple[str, Any]]  # each column's name, and its values as their library holds them

    @classmethod
    def of(cls, table: Any) -> "Frame":
        series = [(str(name), _sliceable(name, values)) for name, values in _columns_of(table)]
        rows = len(series[0][1]) if series else 0
        for name, values in series:
            if len(values) != rows:
                raise InputError(
                    f"Column {name!r} has {len(values):,} rows, but {series[0][0]!r} has {rows:,}. They must be equal."
                )
        return cls(rows, series)

    def slice(self, first: int, last: int) -> "Frame":
        return Frame(last - first, [(name, getattr(each, "iloc", each)[first:last]) for name, each in self.series])

    def columns(self) -> list[str]:
        return dotted(path for _, path in self._paths())

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        paths = self._paths()
        arrays = {}
        for name, index in locate(names, dotted(path for _, path in paths), ORIGIN).items():
            position, path = paths[index]
            whole = _to_arrow(*self.series[position])
            chunks = whole.chunks if isinstance(whole, pa.ChunkedArray) else [whole]
            if self.rows:
                arrays[name] = pa.chunked_array([nested_field(chunk, path[1:]) for chunk in chunks])
        if not arrays:
            return iter([Block(self.rows, {}, 0)] if self.rows else [])
        batches = pa.Table.from_arrays(list(arrays.values()), list(arrays)).to_batches()
        return rebatched(batches, {name: (name,) for name in arrays}, 0)

    def _paths(self) -> list[tuple[int, FieldPath]]:
        return [
            (position, path)
            for position, (name, values) in enumerate(self.series)
            for path in field_paths([pa.field(name, _declared_type(values))])
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {"rows": self.rows, "series": [(name, _compact(values)) for name, values in self.series]}


def _library(thing: Any) -> str:
    return type(thing).__module__.partition(".")[0]


def _columns_of(table: Any) -> list[tuple[Any, Any]]:
    if isinstance(table, Mapping) or (hasattr(table, "iloc") and hasattr(table, "columns")):
        return list(table.items())
    if _library(table) == "polars" and hasattr(table, "collect_schema"):
        return list((table.collect() if hasattr(table, "collect") else table).to_dict().items())
    if isinstance(table, np.ndarray) and table.dtype.names:
        return [(name, table[name]) for name in table.dtype.names]
    if hasattr(table, "__arrow_c_stream__") and not hasattr(table, "dtype"):
        table = table if isinstance(table, pa.Table) else pa.RecordBatchReader.from_stream(table).read_all()
        return list(zip(table.column_names, table.columns, strict=True))
    raise InputError(
        f"A {type(table).__name__} cannot be read. Give paths, a pandas, Polars, Arrow or Dask table, "
        "or a dict of arrays like {'y': y, 'score': score}."
    )


def _sliceable(name: Any, values: Any) -> Any:
    if hasattr(values, "iloc") and values.ndim == 1:
        return values
    if isinstance(values, pa.Array | pa.ChunkedArray) or (_library(values) == "polars" and hasattr(values, "dtype")):
        return values
    if isinstance(values, list | tuple):
        return values  # NumPy would turn [1, "a"] and ["a", nan] into text
    array = np.asanyarray(values)
    if array.ndim not in (1, 2):
        raise InputError(f"Column {name!r} has shape {array.shape}. Give one value, or one list of scores, a row.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def _declared_type(values: Any) -> pa.DataType:
    """As far as it is known without converting the values. Only structs matter."""
    if _library(values) == "polars":
        return values[:0].to_arrow().type if values.dtype.is_nested() else pa.null()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.type
    return getattr(getattr(values, "dtype", None), "pyarrow_dtype", pa.null())


def _compact(values: Any) -> Any:
    """A slice of an Arrow array would be pickled with all of its parent."""
    if isinstance(values, pa.ChunkedArray):
        return pa.chunked_array([_compact(chunk) for chunk in values.chunks], values.type)
    return pa.concat_arrays([values]) if isinstance(values, pa.Array) else values


def _to_arrow(name: str, values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if _library(values) == "polars":
        return values.to_arrow()
    if hasattr(values, "iloc") and (isinstance(values.dtype, np.dtype) or hasattr(values.dtype, "fill_value")):
        values = values.to_numpy()
    if isinstance(values, np.ndarray):
        if values.ndim == 2:
            return pa.FixedSizeListArray.from_arrays(_to_arrow(name, np.asanyarray(values).ravel()), values.shape[1])
        if not values.dtype.isnative:
            values = values.astype(values.dtype.newbyteorder("="))
        if values.dtype.kind in "biuf" and values.itemsize <= 8 and not np.ma.isMaskedArray(values):
            return from_numpy(values)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # values of several types
        return pa.array([_spell_object(name, value) for value in values], pa.string())


def _spell_object(name: str, value: Any) -> str | None:
    import pandas as pd

    if not pd.api.types.is_scalar(value) and hasattr(value, "__len__"):
        raise InputError(f"{ORIGIN}: column {name!r} mixes lists with other values. Make its rows alike.")
    return None if pd.isna(value) else spell_value(value.item() if isinstance(value, np.generic) else value)
