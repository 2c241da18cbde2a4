"""Orders a partition's rows by the shard that each goes to, for a shuffle.

Each batch is ordered while it is still in the processor's cache. Batches are then joined, so that a shard's rows come
back in a few long reads.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from daskeval.chunks import Chunk, Columns
from daskeval.compiled import kernel, pooled

# Small shards are ranked in the processor's cache, but each one costs a read from every chunk.
MIN_SHARD_ROWS = 1 << 19
MAX_SHARD_ROWS = 1 << 22
_USUAL_SHARDS = 512

_READ_BYTES = 48 << 10  # of a chunk, for each shard
_MIN_CHUNK_BYTES = 4 << 20
_MAX_CHUNK_BYTES = 32 << 20


class AddressedRows(NamedTuple):
    """Rows on their way into a shuffle."""

    shard: np.ndarray  # int32, for each row
    columns: Columns


def rows_per_shard(rows: int) -> int:
    return min(max(rows // _USUAL_SHARDS, MIN_SHARD_ROWS), MAX_SHARD_ROWS)


def to_chunks(batches: Iterable[AddressedRows], shards: int) -> Iterator[Chunk]:
    enough = np.clip(shards * _READ_BYTES, _MIN_CHUNK_BYTES, _MAX_CHUNK_BYTES)
    waiting: list[Chunk] = []
    waiting_bytes = 0
    for batch in batches:
        waiting.append(_ordered(batch, shards))
        waiting_bytes += waiting[-1].nbytes
        if waiting_bytes >= enough:
            yield _joined(waiting)
            waiting = []
            waiting_bytes = 0
    if waiting:
        yield _joined(waiting)


def _ordered(batch: AddressedRows, shards: int) -> Chunk:
    offsets = np.zeros(shards + 2, np.int64)
    places = pooled(len(batch.shard), np.uint32)
    _find_places(batch.shard, offsets, places)
    ordered = {}
    for name, column in batch.columns.items():
        ordered[name] = pooled(len(places), column.dtype)
        _scatter(_bits(column), places, _bits(ordered[name]))
    return Chunk(offsets[:-1], ordered)


def _joined(parts: list[Chunk]) -> Chunk:
    """One chunk of all the parts' rows. It takes their columns away one by one, so that few rows are held twice."""
    offsets = np.sum([part.offsets for part in parts], axis=0)
    joined = {}
    for name in list(parts[0].columns):
        dtype = np.result_type(*{part.columns[name].dtype for part in parts})
        joined[name] = pooled(offsets[-1], dtype)
        next_free = offsets.copy()
        for part in parts:
            values = part.columns.pop(name).astype(dtype, copy=False)
            _append_runs(_bits(values), part.offsets, next_free, _bits(joined[name]))
    return Chunk(offsets, joined)


def _bits(column: np.ndarray) -> np.ndarray:
    """The column as unsigned integers, so that a kernel is compiled once for each width."""
    return column.view(f"u{column.itemsize}")


@kernel
def _find_places(shard: np.ndarray, offsets: np.ndarray, places: np.ndarray) -> None:
    """A counting sort. Each shard's next free place is kept where its end belongs, and gets there with its last row."""
    sizes = offsets[2:]
    next_free = offsets[1:]
    for i in range(len(shard)):
        sizes[np.uint32(shard[i])] += 1
    for j in range(1, len(offsets)):
        offsets[j] += offsets[j - 1]
    for i in range(len(shard)):
        own = np.uint32(shard[i])
        place = next_free[own]
        places[i] = place
        next_free[own] = place + 1


@kernel
def _scatter(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(places)):
        out[places[i]] = values[i]


@kernel
def _append_runs(values: np.ndarray, offsets: np.ndarray, next_free: np.ndarray, out: np.ndarray) -> None:
    for shard in range(len(offsets) - 1):
        run = values[offsets[shard] : offsets[shard + 1]]
        room = out[next_free[shard] :]
        for i in range(len(run)):
            room[i] = run[i]
        next_free[shard] += len(run)
