"""Gives each shard of a shuffle its rows, wherever the chunks that hold them are stored."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from daskeval.chunks import Chunk, Columns
from daskeval.compiled import pooled
from daskeval.execution.tasks import check_cancelled
from daskeval.record import Record

PIECE_ROWS = 1 << 20


class StoredChunk(Protocol):
    """A stored chunk is a `Chunk` in memory, or its copy on disk."""

    @property
    def offsets(self) -> np.ndarray: ...

    @property
    def dtypes(self) -> dict[str, np.dtype]: ...

    def read_into(self, out: Columns, start: int) -> None:
        """Copy all the rows of the shard that starts at this row."""


class _ChunkRows(Record):
    """The rows that one chunk has for one shard."""

    chunk: StoredChunk
    start: int
    rows: int


class Shard:
    """One shard's rows, in the order of the items and then of their chunks. Each column has its widest type."""

    def __init__(self, chunks: Sequence[StoredChunk], index: int) -> None:
        self._chunks = chunks
        self._index = index

    @cached_property
    def _parts(self) -> list[_ChunkRows]:
        parts = []
        for chunk in self._chunks:
            start, stop = chunk.offsets[self._index : self._index + 2].tolist()
            if stop > start:
                parts.append(_ChunkRows(chunk, start, stop - start))
        return parts

    @cached_property
    def _dtypes(self) -> dict[str, np.dtype]:
        return _widest([part.chunk.dtypes for part in self._parts])

    @cached_property
    def rows(self) -> int:
        return sum(part.rows for part in self._parts)

    def __sizeof__(self) -> int:  # Dask spills and places results by their size
        return self.rows * sum(dtype.itemsize for dtype in self._dtypes.values())

    def load(self) -> Columns:
        """Return all rows, in new arrays, or {} if there are none."""
        return self._read(self._parts)

    def by_chunk(self) -> Iterator[Columns]:
        """Yield the same rows, in runs that each hold all that one or more of the sent chunks had for this shard."""
        return (self._read([part]) for part in self._parts)

    def pieces(self) -> Iterator[Columns]:
        """Yield the same rows, cut at fixed counts, so that sums over them do not depend on where the run happens."""
        waiting: list[_ChunkRows] = []
        rows = 0
        for part in self._parts:
            waiting.append(part)
            rows += part.rows
            is_last = part is self._parts[-1]
            if rows < PIECE_ROWS and not is_last:
                continue
            columns = self._read(waiting)
            given = rows if is_last else rows - rows % PIECE_ROWS
            for start in range(0, given, PIECE_ROWS):
                yield {name: column[start : start + PIECE_ROWS] for name, column in columns.items()}
            rest = Chunk(np.array([given, rows]), columns)
            waiting = [_ChunkRows(rest, given, rest.rows)]
            rows = rest.rows

    def _read(self, parts: Sequence[_ChunkRows]) -> Columns:
        check_cancelled()
        rows = sum(part.rows for part in parts)
        columns = {name: pooled(rows, dtype) for name, dtype in self._dtypes.items()}
        filled = 0
        for part in parts:
            out = {name: column[filled : filled + part.rows] for name, column in columns.items()}
            part.chunk.read_into(out, part.start)
            filled += part.rows
        return columns


def _widest(chunk_dtypes: list[dict[str, np.dtype]]) -> dict[str, np.dtype]:
    """Return, for each column, the type that holds its values in every chunk."""
    widest = {}
    for name in chunk_dtypes[0] if chunk_dtypes else ():
        widest[name] = np.result_type(*{dtypes[name] for dtypes in chunk_dtypes})
    return widest
