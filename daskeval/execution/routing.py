"""A shuffle on a cluster, made of ordinary tasks, so that Dask moves, spills and recomputes the rows.

Senders split items into parcels. Each parcel is cut by ranges of shards, and the cuts for one range are joined.
Many parcels go through two such rounds, which keeps the tasks far below senders x receivers.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dask.task_spec import TaskRef

from daskeval.execution.graph import Graph, bundles, leaves
from daskeval.execution.shards import Chunk, Shard
from daskeval.execution.tasks import check_cancelled, fold, report, resolved

_PARCEL_BYTES = 128 << 20
_LEAST_PARCEL_BYTES = 4 << 20
_MOST_CUTS = 48  # of one parcel
_MOST_PARCELS = _MOST_CUTS**2


@dataclass(frozen=True)
class Parcel:
    """Rows for a range of shards. Each chunk's offsets start at shard `first`."""

    first: int
    chunks: list[Chunk]

    def __sizeof__(self) -> int:  # Dask spills and places results by their size
        return sum(chunk.nbytes for chunk in self.chunks)


def add_shuffle(
    graph: Graph,
    split: Callable[[Any], Iterator[Chunk]],
    items: Sequence[Any],
    finish: Callable[[int, Shard], Any],
    merge: Callable[[list[Any]], Any],
    *,
    shards: int,
    nbytes: int,
    cores: int,
) -> TaskRef:
    for_memory = math.ceil(nbytes / _PARCEL_BYTES)
    for_speed = min(2 * cores, nbytes // _LEAST_PARCEL_BYTES, _MOST_CUTS)
    senders = bundles(items, min(max(for_memory, 4 * cores), _MOST_PARCELS))
    # The leaves and the tree above them are those of a local run, whatever the cluster's size.
    receivers = bundles(leaves(range(shards)), min(max(for_memory, for_speed, 2), _MOST_PARCELS))

    split, finish, merge = graph.shared(split), graph.shared(finish), graph.shared(merge)
    parcels = [graph.add("split", _send, split, *graph.inputs(stretch)) for stretch in senders]
    parcels = _gathered(graph, parcels, max(len(receivers), _MOST_CUTS))
    finished = [
        graph.add("finish", _finish, finish, merge, indexes, parcel)
        for receiver, parcel in zip(receivers, _routed(graph, parcels, receivers), strict=True)
        for indexes in receiver
    ]
    return graph.tree(finished, merge)


def _routed(graph: Graph, parcels: list[TaskRef], receivers: Sequence[Any]) -> Iterator[TaskRef]:
    """One parcel for each receiver, which is a run of ranges of shards."""
    if len(receivers) == 1:
        yield parcels[0] if len(parcels) == 1 else graph.add("join", _join, *parcels)
        return
    count = len(receivers) if len(receivers) <= _MOST_CUTS else math.ceil(math.sqrt(len(receivers)))
    for group in bundles(receivers, count):
        cuts = [graph.add("cut", _cut, parcel, group[0][0].start, group[-1][-1].stop) for parcel in parcels]
        yield from _routed(graph, _gathered(graph, cuts, len(group)), group)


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
    chunks = []
    for chunk in parcel.chunks:
        offsets = chunk.offsets[start - parcel.first : stop - parcel.first + 1]
        if offsets[-1] > offsets[0]:  # copied, since a view would keep the whole parcel in memory
            columns = {name: column[offsets[0] : offsets[-1]].copy() for name, column in chunk.columns.items()}
            chunks.append(Chunk(offsets - offsets[0], columns))
    return Parcel(start, chunks)


def _join(*parcels: Parcel) -> Parcel:
    return Parcel(parcels[0].first if parcels else 0, [chunk for parcel in parcels for chunk in parcel.chunks])


def _finish(finish: Callable[[int, Shard], Any], merge: Any, indexes: range, parcel: Parcel) -> Any:
    return fold(lambda index: finish(index, Shard(parcel.chunks, index - parcel.first)), merge, indexes)
