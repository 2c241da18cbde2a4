"""Keeps the rows of a stream, since a run may need several passes.

A reader gives its rows only once, and a query that is run again may give other rows, or another order.
"""

import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from daskeval.errors import RunError
from daskeval.record import Record
from daskeval.sources.blocks import Block
from daskeval.sources.frames import MemoryTable

IN_MEMORY_BYTES = 64 << 20


class _Extent(Record):
    """An extent is the place of one Arrow table in a spool."""

    rows: int
    offset: int
    nbytes: int


class Spool:
    """A spool holds Arrow tables: in memory while they are small, and then in a file that has no name."""

    def __init__(self, folder: str | None) -> None:
        self._folder = os.path.expanduser(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=self._folder)  # noqa: SIM115
        self._lock = threading.Lock()

    def keep(self, tables: Iterable[MemoryTable]) -> "SpooledTable":
        """Write tables one after another, and return their rows as one."""
        extents = [self._write(table.to_arrow()) for table in tables]
        return SpooledTable(self, extents, 0, sum(extent.rows for extent in extents))

    def read(self, extent: _Extent) -> pa.Table:
        with self._lock:
            self._file.seek(extent.offset)
            data = self._file.read(extent.nbytes)
        return pa.ipc.open_stream(data).read_all()

    def close(self) -> None:
        self._file.close()

    def _write(self, table: pa.Table) -> _Extent:
        offset = self._file.tell()
        try:
            with pa.ipc.new_stream(self._file, table.schema) as writer:
                writer.write_table(table)
            self._file.flush()
        except OSError as error:
            raise RunError(
                f"Cannot keep the table's rows in {self._folder or 'the temporary folder'}: {error.strerror}. "
                "Give a --temp-dir that is writable and has room."
            ) from error
        return _Extent(table.num_rows, offset, self._file.tell() - offset)


class SpooledTable(Record):
    """A stretch of a spool's rows, which is read an extent at a time and otherwise acts as a `MemoryTable`."""

    spool: Spool
    extents: list[_Extent]
    start: int  # counted from the first extent's first row
    rows: int

    def slice(self, start: int, stop: int) -> "SpooledTable":
        return self.replace(start=self.start + start, rows=stop - start)

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        place = 0
        for table in self._tables():
            for block in MemoryTable.of(table).blocks(names):
                yield replace(block, place=place + block.place)
            place += table.num_rows

    def _tables(self) -> Iterator[pa.Table]:
        first_row = 0
        for extent in self.extents:
            start = max(self.start - first_row, 0)
            stop = min(self.start + self.rows - first_row, extent.rows)
            if start < stop:
                yield self.spool.read(extent)[start:stop]
            first_row += extent.rows

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot reach the spool, so it is sent the rows."""
        return MemoryTable.of(pa.concat_tables(self._tables())).__reduce__()
