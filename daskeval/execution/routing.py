"""A shuffle on a cluster, made of ordinary tasks, so that Dask moves, spills and recomputes the rows.

Senders turn items into shuffle blocks. Each block is cut by ranges of shards, and a receiver finishes one range's cuts.
Many blocks go through two rounds of cutting, which keeps the tasks far below senders x receivers.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import getitem
from typing import Any

import numpy as np
from dask.task_spec import TaskRef
from msgspec import field

from daskeval.chunks import Chunk
from daskeval.execution.executor import Send, Shuffle
from daskeval.execution.graph import CHILDREN, Graph, leaves, merge_along_tree, stretches
from daskeval.execution.shards import Shard
from daskeval.execution.tasks import SENT_ROWS, check_cancelled, merge_pair, report_done, resolved, run_and_merge
from daskeval.record import Record
from daskeval.tallies import Tally

_BLOCK_BYTES = 128 << 20
_LEAST_BLOCK_BYTES = 4 << 20
_MOST_CUTS = 48  # of one block
_MOST_BLOCKS = _MOST_CUTS**2
_SENDERS_PER_CORE = 4
_RECEIVERS_PER_CORE = 2
_LEAST_RECEIVERS = 2


class ShuffleBlock(Record):
    """A shuffle block holds rows for a range of shards, on their way from one task to another."""

    first_shard: int  # each chunk's offsets start with this one
    chunks: list[Chunk]  # they may share their columns
    tally: Tally = field(default_factory=Tally)  # its sender's

    def __sizeof__(self) -> int:  # Dask spills and places results by their size
        sizes: dict[int, int] = {}
        for chunk in self.chunks:
            sizes |= {id(array): array.nbytes for array in (chunk.offsets, *chunk.columns.values())}
        return sum(sizes.values())


class _Receiver(Record):
    """A receiver finishes whole subtrees of a local run's merge tree, so the cluster's size changes no bit."""

    subtrees: Sequence[Sequence[Any]]  # each is a sequence of leaves, and each leaf a range of shards

    @property
    def shards(self) -> range:
        return range(self.subtrees[0][0].start, self.subtrees[-1][-1].stop)

    def __call__(self, finish: Callable[[int, Shard], Any], merge: Any, *blocks: ShuffleBlock) -> list[Any]:
        """Return each subtree's result."""
        block = _join(*blocks)

        def finish_shard(index: int) -> Any:
            return finish(index, Shard(block.chunks, index - block.first_shard))

        results = []
        for subtree in self.subtrees:
            leaf_results = [run_and_merge(finish_shard, merge, leaf)[0] for leaf in subtree]
            results.append(merge_along_tree(leaf_results, partial(merge_pair, merge)))
        report_done(0)
        return results


def add_shuffle(graph: Graph, shuffle: Shuffle, cores: int) -> TaskRef:
    """Add a shuffle's tasks to a graph, and return the one that has the result."""
    sender_count = max(math.ceil(shuffle.nbytes / _BLOCK_BYTES), _SENDERS_PER_CORE * cores)
    blocks = add_senders(graph, shuffle.to_chunks, shuffle.items, sender_count)
    receivers = _receivers(shuffle.shards, _receiver_count(shuffle.nbytes, cores))
    finish = graph.shared(shuffle.finish)
    merge = graph.shared(shuffle.merge)
    subtrees = []
    routed = _routed(graph, blocks, [receiver.shards for receiver in receivers], _MOST_CUTS)
    for receiver, cuts in zip(receivers, routed, strict=True):
        results = graph.add("finish", receiver, finish, merge, *cuts)
        subtrees += [graph.add("pick", getitem, results, index) for index in range(len(receiver.subtrees))]
    return graph.tree(subtrees, merge)


def add_senders(graph: Graph, to_chunks: Send, items: Sequence[Any], most: int) -> list[TaskRef]:
    """Add at most so many tasks that turn items into shuffle blocks."""
    shared = graph.shared(to_chunks)
    return [graph.add("send", _send, shared, *graph.inputs(own)) for own in stretches(items, min(most, _MOST_BLOCKS))]


def add_shards(graph: Graph, blocks: list[TaskRef], shards: int, nbytes: int, cores: int) -> list[TaskRef]:
    """Add the tasks that route blocks of `nbytes` in all, and return one for each `Shard`."""
    spans = stretches(range(shards), _receiver_count(nbytes, cores))
    kept = []
    for span, cuts in zip(spans, _routed(graph, blocks, spans, _MOST_CUTS), strict=True):
        block = graph.add("join", _join, *cuts)
        kept += [graph.add("shard", _shard, block, index) for index in span]
    return kept


def _receiver_count(nbytes: int, cores: int) -> int:
    for_memory = math.ceil(nbytes / _BLOCK_BYTES)
    for_speed = min(_RECEIVERS_PER_CORE * cores, nbytes // _LEAST_BLOCK_BYTES, _MOST_CUTS)
    return min(max(for_memory, for_speed, _LEAST_RECEIVERS), _MOST_BLOCKS)


def _receivers(shards: int, count: int) -> list[_Receiver]:
    """Share the shards out among at most so many receivers."""
    level = leaves(range(shards))
    size = 1
    while size * CHILDREN**2 * count <= len(level):  # each still gets a few subtrees, so that their shares are even
        size *= CHILDREN
    subtrees = [level[start : start + size] for start in range(0, len(level), size)]
    return [_Receiver(share) for share in stretches(subtrees, count)]


def _routed(graph: Graph, blocks: list[TaskRef], spans: Sequence[Any], few: int) -> Iterator[list[TaskRef]]:
    """Add the tasks that cut blocks, and yield the cuts that hold each range of shards.

    Blocks are joined first, until there are no more of them than ranges, or than `few`.
    """
    blocks = _gathered(graph, blocks, max(len(spans), few))
    if len(spans) == 1:
        yield blocks
        return
    groups = len(spans) if len(spans) <= _MOST_CUTS else math.ceil(math.sqrt(len(spans)))
    for group in stretches(spans, groups):
        cuts = [graph.add("cut", _cut, block, group[0].start, group[-1].stop) for block in blocks]
        if len(group) == 1:
            yield cuts
        else:
            yield from _routed(graph, cuts, group, few=1)


def _gathered(graph: Graph, blocks: list[TaskRef], most: int) -> list[TaskRef]:
    """Add the tasks that join neighbouring blocks, until at most so many are left."""
    return [group[0] if len(group) == 1 else graph.add("join", _join, *group) for group in stretches(blocks, most)]


def _send(to_chunks: Send, items: Sequence[Any], *computed: Any) -> ShuffleBlock:
    chunks = []
    tally = Tally()
    for item in resolved(items, computed):
        for chunk in to_chunks(item, tally):
            check_cancelled()
            chunks.append(chunk)
    report_done(tally.counts.get(SENT_ROWS, 0))
    return ShuffleBlock(0, chunks, tally)


def _shard(block: ShuffleBlock, index: int) -> Shard:
    return Shard(_cut(block, index, index + 1).chunks, 0)


def _cut(block: ShuffleBlock, start: int, stop: int) -> ShuffleBlock:
    """Copy out a range of shards. Views would keep the whole block alive."""
    edges = slice(start - block.first_shard, stop - block.first_shard + 1)
    views = (Chunk(chunk.offsets[edges], chunk.columns) for chunk in block.chunks)
    filled_views = (view for view in views if view.rows)
    chunks: list[Chunk] = []
    for _, alike in groupby(filled_views, lambda view: view.dtypes):
        chunks += _copied_together(list(alike))
    return ShuffleBlock(start, chunks)


def _copied_together(views: list[Chunk]) -> Iterator[Chunk]:
    """Yield the same chunks, with their rows in one array for each column. Small arrays would fragment the heap."""
    columns = {}
    for name in views[0].columns:
        columns[name] = np.concatenate([view.columns[name][view.offsets[0] : view.offsets[-1]] for view in views])
    filled = 0
    for view in views:
        yield Chunk(view.offsets - view.offsets[0] + filled, columns)
        filled += view.rows


def _join(*blocks: ShuffleBlock) -> ShuffleBlock:
    first_shard = blocks[0].first_shard if blocks else 0
    return ShuffleBlock(first_shard, [chunk for block in blocks for chunk in block.chunks])
