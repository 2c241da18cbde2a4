"""Tables whose rows are made on demand: Dask DataFrames, Polars lazy frames, DuckDB relations and Arrow streams."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import pyarrow as pa

from daskeval.errors import InputError
from daskeval.sources.blocks import BATCH_ROWS
from daskeval.sources.frames import InputTable, MemoryTable, is_in_memory, library_of

_PIECE_BYTES = 4 << 20  # smaller batches are gathered, since each piece costs some Python


class DaskTable(InputTable):
    """A Dask DataFrame, whose partitions are its pieces."""

    frame: Any

    def header(self) -> MemoryTable:
        from dask.dataframe.dispatch import make_meta

        return MemoryTable.of(make_meta(self.frame))

    def select(self, positions: list[int]) -> Self:
        return self.replace(frame=self.frame[list(self.frame.columns[positions])])

    def pieces(self) -> Iterator[MemoryTable]:
        return (MemoryTable.of(partition.compute()) for partition in self.frame.to_delayed())


class _PolarsQuery(InputTable):
    """A Polars lazy frame, which its streaming engine runs."""

    query: Any

    def header(self) -> MemoryTable:
        return MemoryTable.of(self.query.collect_schema().to_frame())

    def select(self, positions: list[int]) -> Self:
        import polars as pl

        return self.replace(query=self.query.select(pl.nth(positions)))  # a name could be taken for a pattern

    def pieces(self) -> Iterator[MemoryTable]:
        tables = (frame.to_arrow() for frame in self.query.collect_batches())
        return _gathered(batch for table in tables for batch in table.to_batches())


class _DuckDBRelation(InputTable):
    """A DuckDB relation, which is fetched as an Arrow stream."""

    relation: Any

    def header(self) -> MemoryTable:
        return MemoryTable.of(pa.table(self.relation.limit(0)))

    def select(self, positions: list[int]) -> Self:
        return self.replace(relation=self.relation.project(", ".join(f"#{position + 1}" for position in positions)))

    def pieces(self) -> Iterator[MemoryTable]:
        return _gathered(pa.RecordBatchReader.from_stream(self.relation))


class _ArrowStream(InputTable):
    """An Arrow reader, which gives its batches only once."""

    reader: pa.RecordBatchReader
    kept: list[int]  # the positions of the columns to hand on

    def header(self) -> MemoryTable:
        return MemoryTable.of(pa.Table.from_batches([], self.reader.schema).select(self.kept))

    def select(self, positions: list[int]) -> Self:
        return self.replace(kept=[self.kept[position] for position in positions])

    def pieces(self) -> Iterator[MemoryTable]:
        return _gathered(batch.select(self.kept) for batch in self.reader)


def as_table(table: Any) -> InputTable:
    """Recognise a table of any library, and compute none of it."""
    if hasattr(type(table), "to_delayed") and hasattr(table, "columns"):
        return DaskTable(table)
    if is_in_memory(table):
        return MemoryTable.of(table)
    if library_of(table) == "polars" and hasattr(table, "collect"):
        return _PolarsQuery(table)
    if library_of(table) == "duckdb" and hasattr(table, "project"):
        return _DuckDBRelation(table)
    if hasattr(table, "__arrow_c_stream__") and not hasattr(table, "dtype"):
        reader = table if isinstance(table, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(table)
        return _ArrowStream(reader, list(range(len(reader.schema))))
    raise InputError(
        f"A {type(table).__name__} cannot be read. Give paths, a pandas, Polars, Arrow, DuckDB or Dask table, "
        "or a dict of arrays like {'y': y, 'score': score}."
    )


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[MemoryTable]:
    """Cut long batches and gather short ones, into tables of a few megabytes. None is empty."""
    waiting: list[pa.RecordBatch] = []
    nbytes = 0
    for batch in batches:
        for start in range(0, batch.num_rows, BATCH_ROWS):
            waiting.append(batch.slice(start, BATCH_ROWS))
            nbytes += waiting[-1].nbytes
            if nbytes >= _PIECE_BYTES:
                yield MemoryTable.of(pa.Table.from_batches(waiting))
                waiting = []
                nbytes = 0
    if waiting:
        yield MemoryTable.of(pa.Table.from_batches(waiting))
