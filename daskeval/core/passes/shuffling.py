"""Orders a partition's rows by the shard that each goes to, for a shuffle.

Each batch is ordered while it is still in the processor's cache. Batches are then combined, so that a shard's rows
come back in a few long reads.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from daskeval.chunks import MAX_CHUNK_BYTES, Chunk, Columns, as_unsigned, combined
from daskeval.compiled import kernel, pooled

# Small shards are ranked in the processor's cache, but each one costs a read from every chunk.
MIN_SHARD_ROWS = 1 << 19
MAX_SHARD_ROWS = 1 << 22
_USUAL_SHARDS = 512

_READ_BYTES = 48 << 10  # of a chunk, for each shard
_MIN_CHUNK_BYTES = 4 << 20


class AddressedRows(NamedTuple):
    """Rows on their way into a shuffle."""

    shard: np.ndarray  # int32, for each row
    columns: Columns


def rows_per_shard(rows: int) -> int:
    return min(max(rows // _USUAL_SHARDS, MIN_SHARD_ROWS), MAX_SHARD_ROWS)


def to_chunks(batches: Iterable[AddressedRows], shards: int) -> Iterator[Chunk]:
    enough = np.clip(shards * _READ_BYTES, _MIN_CHUNK_BYTES, MAX_CHUNK_BYTES)
    return combined((_ordered(batch, shards) for batch in batches), enough)


def _ordered(batch: AddressedRows, shards: int) -> Chunk:
    offsets = np.zeros(shards + 2, np.int64)
    places = pooled(len(batch.shard), np.uint32)
    _find_places(batch.shard, offsets, places)
    ordered = {}
    for name, column in batch.columns.items():
        ordered[name] = pooled(len(places), column.dtype)
        _scatter(as_unsigned(column), places, as_unsigned(ordered[name]))
    return Chunk(offsets[:-1], ordered)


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
