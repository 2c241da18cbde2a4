"""Tables that are passed from Python: as a source for a whole run, or scanned once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import chain, pairwise
from typing import Any

import pyarrow as pa

from daskeval.batches import Batch, Column
from daskeval.sources.blocks import Block
from daskeval.sources.conversion import Converter
from daskeval.sources.frames import ORIGIN, InputTable, MemoryTable
from daskeval.sources.lazy import DaskTable, as_table
from daskeval.sources.names import as_named, stored_index, with_found
from daskeval.sources.source import SAMPLE_ROWS, InputPreview, Partition, Source, shortened
from daskeval.sources.spool import Spool, SpooledTable
from daskeval.sources.steps import Step
from daskeval.tallies import Tally

_PARTITION_ROWS = 1 << 23
_TABLE_STRIDE = 1 << 40  # between the positions of tables, whose lengths may be unknown
_VALUE_BYTES = 8

_HeldTable = MemoryTable | SpooledTable  # a table whose rows this process has


@dataclass(eq=False)
class TablePartition(Partition):
    """A partition that reads a stretch of a table, or else the Dask partition that `upstream` computes."""

    table: _HeldTable | None
    steps: tuple[Step, ...]
    start: int  # the position of its first row
    bytes: int = 0
    upstream: Any = None

    def read(self, columns: Sequence[Column], coalesce: bool = False, tally: Tally | None = None) -> Iterator[Batch]:
        table = self.table or MemoryTable.of(self.upstream.compute())
        convert = Converter(columns, self.steps, tally=tally)
        for block in table.blocks(list(convert.kinds)):
            batch = convert(block, ORIGIN, self.start)
            if batch:
                yield batch

    def resolved(self, computed: Any) -> Partition:
        return replace(self, table=MemoryTable.of(computed), upstream=None)


class _TablePreview(InputPreview):
    """A preview whose sample comes from the first table that has rows."""

    origin = ORIGIN
    _head: _HeldTable | None

    def sample(self, columns: Sequence[Column]) -> Batch | None:
        block = self.first_block(columns)
        return Converter(columns, ()).batch(block, 0) if block else None

    def _name_columns(self, table: InputTable, names: Sequence[str], optional: Sequence[str]) -> Sequence[str]:
        """Take the columns from a table, and return the names together with the optional ones that it has."""
        stored = table.header().columns
        names = with_found(names, optional, stored)
        self.stored_columns = stored
        self.columns = as_named(stored, names, ORIGIN)
        return names

    def _stored_block(self, names: Sequence[str]) -> Block | None:
        if self._head is None:
            return None
        head = self._head.slice(0, min(self._head.rows, SAMPLE_ROWS))
        return shortened(next(head.blocks(names)))


class TableSource(_TablePreview, Source):
    """A source of tables. A Dask DataFrame is computed in each pass, and any other lazy table once, into a spool."""

    def __init__(
        self,
        given: Sequence[Any],
        names: Sequence[str],
        optional: Sequence[str],
        *,
        named_only: bool,
        temp_dir: str | None,
    ) -> None:
        tables = [as_table(table) for table in given]
        names = self._name_columns(tables[0], names, optional)
        self.suits_cluster = all(isinstance(table, DaskTable) for table in tables)
        if isinstance(given[0], pa.Table | pa.RecordBatch):
            self.index = stored_index(given[0].schema)
        if named_only:
            tables = [table.narrowed(names) for table in tables]

        self._row_bytes = _VALUE_BYTES * max(len(names), 1)
        self._temp_dir = temp_dir
        self._cleanup = ExitStack()
        with self._cleanup:  # a stream that fails leaves no spool open
            self._parts = [part for table in tables for part in self._parts_of(table)]
            self._cleanup = self._cleanup.pop_all()

        self.bytes = self._row_bytes * sum(part.rows for part in self._parts if isinstance(part, _HeldTable))
        shapes = [part.rows if isinstance(part, _HeldTable) else part.key for part in self._parts]
        self.fingerprint = blake2b(repr((self.columns, shapes)).encode(), digest_size=16).hexdigest()

    def partitions(self, scale: int = 1, named_only: bool = False) -> list[Partition]:
        partitions: list[Partition] = []
        for index, part in enumerate(self._parts):
            position = index * _TABLE_STRIDE
            if not isinstance(part, _HeldTable):
                partitions.append(TablePartition(None, self.steps, position, upstream=part))
                continue
            for start, stop in pairwise(_edges(part.rows, scale * _PARTITION_ROWS)):
                nbytes = (stop - start) * self._row_bytes
                partitions.append(TablePartition(part.slice(start, stop), self.steps, position + start, nbytes))
        return partitions

    def close(self) -> None:
        self._cleanup.close()

    def _parts_of(self, table: InputTable) -> list[Any]:
        """Return held tables, or the delayed partitions of a Dask DataFrame."""
        if isinstance(table, MemoryTable):
            return [table]
        if isinstance(table, DaskTable):
            return table.frame.to_delayed()
        spooled = self._spool.keep(table.pieces())
        return [spooled if spooled.rows else table.header()]

    @cached_property
    def _spool(self) -> Spool:
        return self._cleanup.enter_context(closing(Spool(self._temp_dir)))

    @cached_property
    def _head(self) -> _HeldTable | None:  # type: ignore[override]
        for part in self._parts:
            head = part if isinstance(part, _HeldTable) else MemoryTable.of(part.head(SAMPLE_ROWS).compute())
            if head.rows:
                return head
        return None


class TableScan(_TablePreview):
    """A scan streams tables on the calling thread and keeps nothing, so a lazy table can be read only once."""

    def __init__(self, given: Sequence[Any], names: Sequence[str], optional: Sequence[str]) -> None:
        tables = [as_table(table) for table in given]
        names = self._name_columns(tables[0], names, optional)
        self._pieces: Iterable[MemoryTable]
        if all(isinstance(table, MemoryTable) for table in tables):
            self._pieces = list(_filled_pieces(tables))
            self._head = next(iter(self._pieces), None)
        else:
            rest = _filled_pieces([table.narrowed(names) for table in tables])
            self._head = next(rest, None)
            self._pieces = chain([self._head], rest) if self._head else ()

    def read(self, columns: Sequence[Column], start: int = 0, tally: Tally | None = None) -> Iterator[Batch]:
        """Yield the rows that the steps leave, in order, at positions that run on from `start`."""
        convert = Converter(columns, self.steps, tally=tally)
        for piece in self._pieces:
            for block in piece.blocks(list(convert.kinds)):
                batch = convert(replace(block, place=0), ORIGIN, start)
                start += block.rows
                if batch:
                    yield batch


def _filled_pieces(tables: Iterable[InputTable]) -> Iterator[MemoryTable]:
    return (piece for table in tables for piece in table.pieces() if piece.rows)


def _edges(rows: int, most_rows: int) -> list[int]:
    """Cut rows into even stretches. Their count is a power of two, which shares out evenly among cores."""
    count = 2 if rows > most_rows // 4 else 1  # a second core soon repays the merging of its statistics
    while rows > count * most_rows:
        count *= 2
    return [rows * cut // count for cut in range(count + 1)]
