"""A shuffle on a cluster, made of ordinary tasks, so that Dask moves, spills and recomputes the rows.

Senders turn items into shuffle blocks. Each block is cut by ranges of shards, and a receiver finishes one range's cuts.
Many blocks go through several rounds of cutting, which keeps the tasks far below senders x receivers. A cut combines
its chunks, so a task's work in Python follows from the number of its inputs, and not from all that were sent.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from operator import getitem
from typing import Any

from dask.task_spec import TaskRef
from msgspec import field

from daskeval.chunks import Chunk, combined_by_type
from daskeval.execution.executor import Send, Shuffle
from daskeval.execution.graph import Graph, reduce_subtree, stretches, subtrees
from daskeval.execution.shards import Shard
from daskeval.execution.tasks import SENT_ROWS, check_cancelled, report_done, resolved
from daskeval.record import Record
from daskeval.tallies import Tally

_BLOCK_BYTES = 128 << 20
_LEAST_BLOCK_BYTES = 4 << 20
_MOST_CUTS = 48  # for each block, over all rounds
_MOST_ROUNDS = 4
_USUAL_MOST_BLOCKS = 576  # as many as two rounds can route
_MOST_BLOCKS = 16_384
_SENDERS_PER_CORE = 4
_RECEIVERS_PER_CORE = 2
_LEAST_RECEIVERS = 2
_SUBTREES_PER_RECEIVER = 16  # at most. With several, their shares are even


class ShuffleBlock(Record):
    """A shuffle block holds rows for a range of shards, on their way from one task to another."""

    first_shard: int  # each chunk's offsets start with this one
    chunks: list[Chunk]
    tally: Tally = field(default_factory=Tally)  # its sender's

    def __sizeof__(self) -> int:  # Dask spills and places results by their size
        return sum(chunk.nbytes for chunk in self.chunks)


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

        results = [reduce_subtree(finish_shard, merge, subtree) for subtree in self.subtrees]
        report_done(0)
        return results


def add_shuffle(graph: Graph, shuffle: Shuffle, cores: int) -> TaskRef:
    """Add a shuffle's tasks to a graph, and return the one that has the result."""
    sender_count = max(_block_count(shuffle.nbytes), _SENDERS_PER_CORE * cores)
    blocks = add_senders(graph, shuffle.to_chunks, shuffle.items, sender_count)
    receivers = _receivers(shuffle.shards, _receiver_count(shuffle.nbytes, cores))
    finish = graph.shared(shuffle.finish)
    merge = graph.shared(shuffle.merge)
    finished = []
    routed = _routed(graph, blocks, [receiver.shards for receiver in receivers])
    for receiver, cuts in zip(receivers, routed, strict=True):
        results = graph.add("finish", receiver, finish, merge, *cuts)
        finished += [graph.add("pick", getitem, results, index) for index in range(len(receiver.subtrees))]
    return graph.tree(finished, merge)


def add_senders(graph: Graph, to_chunks: Send, items: Sequence[Any], most: int) -> list[TaskRef]:
    """Add at most so many tasks that turn items into shuffle blocks."""
    shared = graph.shared(to_chunks)
    return [graph.add("send", _send, shared, *graph.inputs(own)) for own in stretches(items, min(most, _MOST_BLOCKS))]


def add_shards(graph: Graph, blocks: list[TaskRef], shards: int, nbytes: int, cores: int) -> list[TaskRef]:
    """Add the tasks that route blocks of `nbytes` in all, and return one for each `Shard`."""
    spans = stretches(range(shards), _receiver_count(nbytes, cores))
    kept = []
    for span, cuts in zip(spans, _routed(graph, blocks, spans), strict=True):
        block = graph.add("join", _join, *cuts)
        kept += [graph.add_cut(_shard, block, index, index + 1) for index in span]
    return kept


def _block_count(nbytes: int) -> int:
    """Past the usual number, blocks grow in size as fast as in number, to share the load with the scheduler."""
    count = math.ceil(nbytes / _BLOCK_BYTES)
    return min(count, math.isqrt(count * _USUAL_MOST_BLOCKS), _MOST_BLOCKS)


def _receiver_count(nbytes: int, cores: int) -> int:
    for_speed = min(_RECEIVERS_PER_CORE * cores, nbytes // _LEAST_BLOCK_BYTES, _MOST_CUTS)
    return max(_block_count(nbytes), for_speed, _LEAST_RECEIVERS)


def _receivers(shards: int, count: int) -> list[_Receiver]:
    """Share the shards out among at most so many receivers."""
    return [_Receiver(share) for share in stretches(subtrees(range(shards), _SUBTREES_PER_RECEIVER * count), count)]


def round_count(receivers: int) -> int:
    """Return how often the rows are cut and moved. Each further round saves tasks."""
    rounds = 1
    while rounds < _MOST_ROUNDS and receivers > (_MOST_CUTS / rounds) ** rounds:
        rounds += 1
    return rounds


def _routed(graph: Graph, blocks: list[TaskRef], spans: Sequence[Any]) -> Iterator[list[TaskRef]]:
    """Add the tasks that cut blocks, and yield the cuts that hold each range of shards."""
    blocks = _gathered(graph, blocks, max(len(spans), _MOST_CUTS))
    return _cut_in_rounds(graph, blocks, spans, round_count(len(spans)))


def _cut_in_rounds(graph: Graph, blocks: list[TaskRef], spans: Sequence[Any], rounds: int) -> Iterator[list[TaskRef]]:
    """Cut each block by groups of ranges. A group's cuts are joined into a block for each range, and cut again."""
    if len(spans) == 1:
        yield blocks
        return
    for group in stretches(spans, math.ceil(len(spans) ** (1 / rounds))):
        cuts = [graph.add_cut(_cut, block, group[0].start, group[-1].stop) for block in blocks]
        if len(group) == 1:
            yield cuts
        else:
            yield from _cut_in_rounds(graph, _gathered(graph, cuts, len(group)), group, rounds - 1)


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


def _shard(block: ShuffleBlock, start: int, stop: int) -> Shard:
    return Shard(_cut(block, start, stop).chunks, 0)


def _cut(block: ShuffleBlock, start: int, stop: int) -> ShuffleBlock:
    """Copy out a range of shards. Views would keep the whole block alive."""
    views = (chunk.cut(start - block.first_shard, stop - block.first_shard) for chunk in block.chunks)
    return ShuffleBlock(start, list(combined_by_type(views, enough=math.inf)))


def _join(*blocks: ShuffleBlock) -> ShuffleBlock:
    first_shard = blocks[0].first_shard if blocks else 0
    return ShuffleBlock(first_shard, [chunk for block in blocks for chunk in block.chunks])
