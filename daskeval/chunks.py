"""The rows of a shuffle, as the core hands them to whatever runs it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel, pooled

Columns = dict[str, np.ndarray]
Allocate = Callable[[int, np.dtype], np.ndarray]

MAX_CHUNK_BYTES = 32 << 20


class Chunk(NamedTuple):
    """Rows in shard order: shard i has those from `offsets[i]` to `offsets[i + 1]`."""

    offsets: np.ndarray
    columns: Columns

    @property
    def rows(self) -> int:
        return int(self.offsets[-1] - self.offsets[0])

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + sum(column.nbytes for column in self.columns.values())

    @property
    def dtypes(self) -> dict[str, np.dtype]:
        return {name: column.dtype for name, column in self.columns.items()}

    def read_into(self, out: Columns, start: int) -> None:
        for name, column in out.items():
            column[:] = self.columns[name][start : start + len(column)]

    def cut(self, start: int, stop: int) -> "Chunk":
        """Return a view of the rows of a range of shards."""
        rows = slice(self.offsets[start], self.offsets[stop])
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Chunk(self.offsets[start : stop + 1] - rows.start, columns)


def combined(chunks: Iterable[Chunk], enough: float, allocate: Allocate = pooled) -> Iterator[Chunk]:
    """Copy each run of chunks that reaches so many bytes into one chunk, in its widest types. They are used up."""
    waiting: list[Chunk] = []
    waiting_bytes = 0
    for chunk in chunks:
        waiting.append(chunk)
        waiting_bytes += chunk.nbytes
        if waiting_bytes >= enough:
            yield _interleaved(waiting, allocate)
            waiting = []
            waiting_bytes = 0
    if waiting:
        yield _interleaved(waiting, allocate)


def combined_by_type(chunks: Iterable[Chunk], enough: float) -> Iterator[Chunk]:
    """Combine only neighbours of the same types, so that no shard can tell by which way its rows came."""
    filled = (chunk for chunk in chunks if chunk.rows)
    for _, alike in groupby(filled, lambda chunk: chunk.dtypes):
        yield from combined(alike, enough, np.empty)  # a pool would keep the memory of what Dask has spilled


def as_unsigned(column: np.ndarray) -> np.ndarray:
    """View a column as unsigned integers, so that a kernel is compiled once for each width."""
    return column.view(f"u{column.itemsize}")


def _interleaved(parts: list[Chunk], allocate: Allocate) -> Chunk:
    """Make one chunk of the parts' rows. It takes their columns away one by one, so that few rows are held twice."""
    offsets = np.sum([part.offsets for part in parts], axis=0)
    columns = {}
    for name in list(parts[0].columns):
        dtype = np.result_type(*{part.columns[name].dtype for part in parts})
        columns[name] = allocate(offsets[-1], dtype)
        next_free = offsets.copy()
        for part in parts:
            values = part.columns.pop(name).astype(dtype, copy=False)
            _append_runs(as_unsigned(values), part.offsets, next_free, as_unsigned(columns[name]))
    return Chunk(offsets, columns)


@kernel
def _append_runs(values: np.ndarray, offsets: np.ndarray, next_free: np.ndarray, out: np.ndarray) -> None:
    for shard in range(len(offsets) - 1):
        run = values[offsets[shard] : offsets[shard + 1]]
        room = out[next_free[shard] :]
        for i in range(len(run)):
            room[i] = run[i]
        next_free[shard] += len(run)
