"""Runs a local shuffle of very many shards in two rounds, as an external sort does.

In one round, every shard would read a few rows from every chunk. So the rows are first spilled by groups of shards.
Each group is then spilled again by itself, in chunks that have only its own shards.
"""

import pickle
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from daskeval.chunks import MAX_CHUNK_BYTES, Chunk, combined_by_type
from daskeval.execution.executor import Shuffle
from daskeval.execution.graph import reduce_subtree, subtrees
from daskeval.execution.shards import Shard
from daskeval.execution.spill import Spill
from daskeval.tallies import Tally

_MOST_GROUPS = 256
_PICKLES = "pickles"


def by_groups(shuffle: Shuffle, folder: str | None) -> Shuffle:
    """Return a shuffle with the same result, whose shards are groups of this one's: subtrees of its merge tree."""
    groups: list[Any] = subtrees(range(shuffle.shards), _MOST_GROUPS)
    spans = [range(group[0].start, group[-1].stop) for group in groups]

    def to_chunks(item: Any, tally: Tally) -> Iterator[Chunk]:
        return (_pickled(chunk, spans) for chunk in shuffle.to_chunks(item, tally))

    def finish_group(number: int, pickles: Shard) -> Any:
        cuts = (pickle.loads(columns[_PICKLES].data) for columns in pickles.by_chunk())
        with closing(Spill(folder, nbytes=pickles.rows)) as spill:
            chunks = spill.keep(combined_by_type(cuts, MAX_CHUNK_BYTES))

            def finish_shard(index: int) -> Any:
                return shuffle.finish(index, Shard(chunks, index - spans[number].start))

            return reduce_subtree(finish_shard, shuffle.merge, groups[number])

    return shuffle.replace(to_chunks=to_chunks, finish=finish_group, shards=len(groups))


def _pickled(chunk: Chunk, spans: list[range]) -> Chunk:
    """Make a chunk of bytes, in which each group's rows lie with their own offsets."""
    pickles = [pickle.dumps(chunk.cut(span.start, span.stop), pickle.HIGHEST_PROTOCOL) for span in spans]
    return Chunk(np.cumsum([0, *map(len, pickles)]), {_PICKLES: np.frombuffer(b"".join(pickles), np.uint8)})
