"""Orders a task's rows by the shard that each goes to, for a shuffle."""

from collections.abc import Iterable, Iterator

import numpy as np

from daskeval.compiled import kernel
from daskeval.execution import Chunk
from daskeval.statistics.tables import count_rows

_CHUNK_ROWS = 1 << 20
Addressed = tuple[np.ndarray, dict[str, np.ndarray]]  # each row's int32 shard, and the rows


def rows_per_shard(rows: int, least: int, most: int) -> int:
    """Small shards sort in the processor's cache, but each one costs a read from every chunk."""
    return min(max(rows // 512, least), most)


def chunks(batches: Iterable[Addressed], shards: int) -> Iterator[Chunk]:
    waiting: list[Addressed] = []
    rows = 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch[0])
        if rows >= _CHUNK_ROWS:
            yield _ordered(waiting, shards)
            waiting, rows = [], 0
    if rows:
        yield _ordered(waiting, shards)


def _ordered(batches: list[Addressed], shards: int) -> Chunk:
    sizes = np.zeros(shards, np.int64)
    for shard, _ in batches:
        count_rows(shard, sizes)
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    ordered = {}
    for name in batches[0][1]:
        kind = np.result_type(*{columns[name].dtype for _, columns in batches})
        ordered[name], free, bits = np.empty(offsets[-1], kind), offsets.copy(), f"u{kind.itemsize}"
        for shard, columns in batches:
            values = columns[name].astype(kind, copy=False).view(bits)
            values.flags.writeable = False  # one compiled form for each width
            _deal(shard, values, free, ordered[name].view(bits))
    return Chunk(offsets, ordered)


@kernel
def _deal(shard: np.ndarray, values: np.ndarray, free: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(shard)):
        to = np.uint32(shard[i])
        out[np.uint64(free[to])] = values[i]
        free[to] += 1
