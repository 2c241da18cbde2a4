"""Orders a task's rows by the shard that each goes to, for a shuffle.

Each batch is ordered while it is still in the processor's cache. Batches are then joined, so that a shard's rows come
back in a few long reads.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from daskeval.compiled import kernel
from daskeval.execution import Chunk

_READ_BYTES = 48 << 10  # of a chunk, for each shard
_CHUNK_BYTES = (4 << 20, 32 << 20)
Addressed = tuple[np.ndarray, dict[str, np.ndarray]]  # each row's int32 shard, and the rows


def rows_per_shard(rows: int, least: int, most: int) -> int:
    """Small shards are ranked in the processor's cache, but each one costs a read from every chunk."""
    return min(max(rows // 512, least), most)


def chunks(batches: Iterable[Addressed], shards: int) -> Iterator[Chunk]:
    enough = np.clip(shards * _READ_BYTES, *_CHUNK_BYTES)
    waiting: list[Chunk] = []
    nbytes = 0
    for shard, columns in batches:
        waiting.append(_ordered(shard, columns, shards))
        nbytes += waiting[-1].nbytes
        if nbytes >= enough:
            yield _joined(waiting)
            waiting, nbytes = [], 0
    if waiting:
        yield _joined(waiting)


def _ordered(shard: np.ndarray, columns: dict[str, np.ndarray], shards: int) -> Chunk:
    offsets, places = np.zeros(shards + 2, np.int64), np.empty(len(shard), np.uint32)
    _find_places(shard, offsets, places)
    ordered = {name: np.empty(len(shard), column.dtype) for name, column in columns.items()}
    for name, column in columns.items():
        _deal(_bits(column), places, _bits(ordered[name]))
    return Chunk(offsets[:-1], ordered)


def _joined(parts: list[Chunk]) -> Chunk:
    """It takes the parts' columns from them, one by one, so that few rows are held twice."""
    offsets, joined = np.sum([part.offsets for part in parts], axis=0), {}
    for name in list(parts[0].columns):
        kind = np.result_type(*{part.columns[name].dtype for part in parts})
        joined[name], free = np.empty(offsets[-1], kind), offsets.copy()
        for part in parts:
            _append_runs(
                _bits(part.columns.pop(name).astype(kind, copy=False)), part.offsets, free, _bits(joined[name])
            )
    return Chunk(offsets, joined)


def _bits(column: np.ndarray) -> np.ndarray:
    """So that a kernel has one compiled form for each width."""
    return column.view(f"u{column.itemsize}")


@kernel
def _find_places(shard: np.ndarray, offsets: np.ndarray, places: np.ndarray) -> None:
    """A counting sort. Each shard's next place is kept where its end belongs, and gets there with its last row."""
    sizes, free = offsets[2:], offsets[1:]
    for i in range(len(shard)):
        sizes[np.uint32(shard[i])] += 1
    for at in range(1, len(offsets)):
        offsets[at] += offsets[at - 1]
    for i in range(len(shard)):
        to = np.uint32(shard[i])
        place = free[to]
        free[to], places[i] = place + 1, place


@kernel
def _deal(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(places)):
        out[places[i]] = values[i]


@kernel
def _append_runs(values: np.ndarray, offsets: np.ndarray, free: np.ndarray, out: np.ndarray) -> None:
    for shard in range(len(offsets) - 1):
        run, room = values[offsets[shard] : offsets[shard + 1]], out[free[shard] :]
        for i in range(len(run)):
            room[i] = run[i]
        free[shard] += len(run)
