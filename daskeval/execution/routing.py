"""A shuffle on a cluster, made of ordinary tasks, so that Dask moves, spills and recomputes the rows.

Senders split items into parcels. Each parcel is cut by ranges of shards, and a receiver finishes one range's cuts.
Many parcels go through two rounds of cutting, which keeps the tasks far below senders x receivers.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import getitem
from typing import Any

import numpy as np
from dask.task_spec import TaskRef

from daskeval.execution.executor import Shuffle
from daskeval.execution.graph import CHILDREN, Graph, bundles, leaves, merged
from daskeval.execution.shards import Chunk, Shard
from daskeval.execution.tasks import check_cancelled, fold, merge_pair, report, resolved
from daskeval.record import Record

_PARCEL_BYTES = 128 << 20
_LEAST_PARCEL_BYTES = 4 << 20
_MOST_CUTS = 48  # of one parcel
_MOST_PARCELS = _MOST_CUTS**2


class Parcel(Record):
    """Rows for a range of shards. Each chunk's offsets start at shard `first`, and chunks may share their columns."""

    first: int
    chunks: list[Chunk]

    def __sizeof__(self) -> int:  # Dask spills and places results by their size
        arrays = (array for chunk in self.chunks for array in (chunk.offsets, *chunk.columns.values()))
        return sum({id(array): array.nbytes for array in arrays}.values())


class _Receiver(Record):
    """Finishes whole subtrees of the tree that a local run merges along, so the cluster's size changes no bit."""

    subtrees: Sequence[Sequence[Any]]  # each is a run of leaves, and each leaf a range of shards

    @property
    def shards(self) -> range:
        return range(self.subtrees[0][0].start, self.subtrees[-1][-1].stop)

    def __call__(self, finish: Callable[[int, Shard], Any], merge: Any, *parcels: Parcel) -> list[Any]:
        parcel = _join(*parcels)

        def task(index: int) -> Any:
            return finish(index, Shard(parcel.chunks, index - parcel.first))

        pair = partial(merge_pair, merge)
        results = [merged([fold(task, merge, leaf)[0] for leaf in subtree], pair) for subtree in self.subtrees]
        report(0)
        return results


def add_shuffle(graph: Graph, shuffle: Shuffle, cores: int) -> TaskRef:
    split, items, finish, merge, shards, nbytes = shuffle
    for_memory = math.ceil(nbytes / _PARCEL_BYTES)
    for_speed = min(2 * cores, nbytes // _LEAST_PARCEL_BYTES, _MOST_CUTS)
    senders = bundles(items, min(max(for_memory, 4 * cores), _MOST_PARCELS))
    receivers = _receivers(shards, min(max(for_memory, for_speed, 2), _MOST_PARCELS))

    split, finish, merge = graph.shared(split), graph.shared(finish), graph.shared(merge)
    parcels = [graph.add("split", _send, split, *graph.inputs(stretch)) for stretch in senders]
    parcels = _gathered(graph, parcels, max(len(receivers), _MOST_CUTS))
    subtrees = []
    for receiver, cuts in _routed(graph, parcels, receivers):
        results = graph.add("finish", receiver, finish, merge, *cuts)
        subtrees += [graph.add("pick", getitem, results, index) for index in range(len(receiver.subtrees))]
    return graph.tree(subtrees, merge)


def _receivers(shards: int, count: int) -> list[_Receiver]:
    level = leaves(range(shards))
    size = 1
    while size * CHILDREN**2 * count <= len(level):  # each still gets a few subtrees, so that their shares are even
        size *= CHILDREN
    subtrees = [level[start : start + size] for start in range(0, len(level), size)]
    return [_Receiver(share) for share in bundles(subtrees, count)]


def _routed(
    graph: Graph, parcels: list[TaskRef], receivers: Sequence[_Receiver]
) -> Iterator[tuple[_Receiver, list[TaskRef]]]:
    if len(receivers) == 1:
        yield receivers[0], parcels
        return
    count = len(receivers) if len(receivers) <= _MOST_CUTS else math.ceil(math.sqrt(len(receivers)))
    for group in bundles(receivers, count):
        cuts = [graph.add("cut", _cut, parcel, group[0].shards.start, group[-1].shards.stop) for parcel in parcels]
        yield from _routed(graph, cuts if len(group) == 1 else _gathered(graph, cuts, len(group)), group)


def _gathered(graph: Graph, parcels: list[TaskRef], most: int) -> list[TaskRef]:
    return [group[0] if len(group) == 1 else graph.add("join", _join, *group) for group in bundles(parcels, most)]


def _send(split: Callable[[Any], Iterator[Chunk]], items: Sequence[Any], *partitions: Any) -> Parcel:
    chunks = []
    for item in resolved(items, partitions):
        for chunk in split(item):
            check_cancelled()
            chunks.append(chunk)
    report(sum(chunk.rows for chunk in chunks))
    return Parcel(0, chunks)


def _cut(parcel: Parcel, start: int, stop: int) -> Parcel:
    """The rows are copied into a few large arrays: views would pin the parcel, and small arrays fragment the heap."""
    shards = slice(start - parcel.first, stop - parcel.first + 1)
    views = (Chunk(chunk.offsets[shards], chunk.columns) for chunk in parcel.chunks)
    chunks = []
    for names, group in groupby((view for view in views if view.rows), lambda view: view.dtypes):
        alike = list(group)
        columns = {
            name: np.concatenate([view.columns[name][view.offsets[0] : view.offsets[-1]] for view in alike])
            for name in names
        }
        filled = 0
        for view in alike:
            chunks.append(Chunk(view.offsets - view.offsets[0] + filled, columns))
            filled += view.rows
    return Parcel(start, chunks)


def _join(*parcels: Parcel) -> Parcel:
    return Parcel(parcels[0].first if parcels else 0, [chunk for parcel in parcels for chunk in parcel.chunks])
