"""Reads the tables of pandas, Polars, Arrow and NumPy alike. Only wanted columns are converted, mostly in place."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from daskeval.errors import InputError
from daskeval.record import Record
from daskeval.sources.blocks import Block
from daskeval.sources.names import FieldPath, dotted, field_paths, locate, matching, nested_field
from daskeval.sources.sizing import rebatched
from daskeval.sources.values.buffers import from_numpy
from daskeval.spelling import spell_value

ORIGIN = "the table"


class InputTable(Record):
    """A table of any library. Its columns are known before any row is computed, and some can be left out."""

    @abstractmethod
    def header(self) -> "MemoryTable":
        """Return a table that has the same columns, and perhaps no rows."""

    @abstractmethod
    def select(self, positions: list[int]) -> Self:
        """Keep only the columns at these positions."""

    @abstractmethod
    def pieces(self) -> Iterator["MemoryTable"]:
        """Compute the rows, and yield them in order, as much at a time as fits in memory."""

    def narrowed(self, names: Sequence[str]) -> Self:
        """Keep only the columns, `*` patterns and struct fields that are named."""
        return self.select(self.header().positions(names))


class MemoryTable(InputTable):
    """A table in memory, whose columns stay as their library holds them until they are read."""

    rows: int
    series: list[tuple[str, Any]]  # each column's name and values

    @classmethod
    def of(cls, table: Any) -> Self:
        series = [(str(name), _sliceable(name, values)) for name, values in _series_of(table)]
        rows = len(series[0][1]) if series else 0
        for name, values in series:
            if len(values) != rows:
                raise InputError(
                    f"Column {name!r} has {len(values):,} rows, but {series[0][0]!r} has {rows:,}. They must be equal."
                )
        return cls(rows, series)

    @property
    def columns(self) -> list[str]:
        """Each field of a struct counts as a column."""
        return dotted(path for _, path in self._paths)

    def header(self) -> Self:
        return self

    def select(self, positions: list[int]) -> Self:
        return self.replace(series=[self.series[position] for position in positions])

    def pieces(self) -> Iterator[Self]:
        yield self

    def positions(self, names: Sequence[str]) -> list[int]:
        """Find the series that hold the named columns, or else the first, to count rows by."""
        columns = self.columns
        found = {self._paths[index][0] for name in names for index in matching(name, columns)}
        return [0] if self.series and not found else sorted(found)

    def to_arrow(self) -> pa.Table:
        arrays = [_to_arrow(name, values) for name, values in self.series]
        return pa.Table.from_arrays(arrays, [name for name, _ in self.series])

    def slice(self, start: int, stop: int) -> "MemoryTable":
        series = [(name, getattr(values, "iloc", values)[start:stop]) for name, values in self.series]
        return MemoryTable(stop - start, series)

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        """Convert the named columns to Arrow, and cut them into blocks."""
        found = locate(names, self.columns, ORIGIN)
        if not self.rows:
            return iter([])
        if not found:
            return iter([Block(self.rows, {}, 0)])
        table = pa.Table.from_arrays([self._column(index) for index in found.values()], list(found))
        return rebatched(table.to_batches(), {name: (name,) for name in found}, 0)

    def _column(self, index: int) -> pa.ChunkedArray:
        position, path = self._paths[index]
        whole = _to_arrow(*self.series[position])
        chunks = whole.chunks if isinstance(whole, pa.ChunkedArray) else [whole]
        return pa.chunked_array([nested_field(chunk, path[1:]) for chunk in chunks])

    @cached_property
    def _paths(self) -> list[tuple[int, FieldPath]]:
        """For each column, this is the position of its series and the struct fields that lead to it."""
        paths = []
        for position, (name, values) in enumerate(self.series):
            field = pa.field(name, _declared_type(values))
            paths += [(position, path) for path in field_paths([field])]
        return paths

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryTable, (self.rows, [(name, _compact(values)) for name, values in self.series])


def library_of(thing: Any) -> str:
    """Name the package that defines an object's class, so that no library is imported only to rule it out."""
    return type(thing).__module__.partition(".")[0].lstrip("_")


def is_in_memory(table: Any) -> bool:
    """Tell whether this is a table that `MemoryTable` takes."""
    if library_of(table) == "polars":
        return hasattr(table, "get_columns")
    if isinstance(table, np.ndarray):
        return table.dtype.names is not None
    is_pandas = hasattr(type(table), "iloc") and hasattr(table, "columns")
    return is_pandas or isinstance(table, Mapping | pa.Table | pa.RecordBatch)


def _series_of(table: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(table, pa.Table | pa.RecordBatch):
        return zip(table.column_names, table.columns, strict=True)
    if library_of(table) == "polars":
        return table.to_dict().items()
    if isinstance(table, np.ndarray):
        return [(name, table[name]) for name in table.dtype.names or ()]
    return table.items()


def _sliceable(name: Any, values: Any) -> Any:
    """Return a column's values in a form that has a length and can be sliced."""
    if hasattr(values, "iloc") and values.ndim == 1:
        return values
    if isinstance(values, pa.Array | pa.ChunkedArray) or (library_of(values) == "polars" and hasattr(values, "dtype")):
        return values
    if isinstance(values, list | tuple):
        return values  # NumPy would turn [1, "a"] and ["a", nan] into text
    if library_of(values) == "scipy":
        raise InputError(f"Column {name!r} is a sparse matrix. Give its .toarray(), or .tolil().rows as lists of tags.")
    array = np.asanyarray(values)
    if array.ndim not in (1, 2):
        raise InputError(f"Column {name!r} has shape {array.shape}. Give one value, or one list of scores, a row.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def _declared_type(values: Any) -> pa.DataType:
    """Return a column's type as far as it is known without converting the values. Only structs matter."""
    if library_of(values) == "polars":
        return values[:0].to_arrow().type if values.dtype.is_nested() else pa.null()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.type
    return getattr(getattr(values, "dtype", None), "pyarrow_dtype", pa.null())


def _compact(values: Any) -> Any:
    """Copy a slice of an Arrow array, which would otherwise be pickled with all of its parent."""
    if isinstance(values, pa.ChunkedArray):
        return pa.chunked_array([_compact(chunk) for chunk in values.chunks], values.type)
    return pa.concat_arrays([values]) if isinstance(values, pa.Array) else values


def _to_arrow(name: str, values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if library_of(values) == "polars":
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
    """Write one value of a column of mixed types as text."""
    import pandas as pd

    if not pd.api.types.is_scalar(value) and hasattr(value, "__len__"):
        raise InputError(f"{ORIGIN}: column {name!r} mixes lists with other values. Make its rows alike.")
    if pd.isna(value):
        return None
    return spell_value(value.item() if isinstance(value, np.generic) else value)
