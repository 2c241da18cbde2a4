"""Reads again to resolve the steps that leave a ranking metric in doubt. `--exact` is this with no doubt allowed.

Steps too large to sort are first cut into finer bins. The rest are shuffled into ranges of scores, and each range is
sorted and folded on its own, so no process holds all the scores.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from daskeval.evaluation.passes.chunks import Addressed, chunks, rows_per_shard
from daskeval.evaluation.passes.rereading import Ranks, Rereading, expect_same_rows, in_sequence
from daskeval.evaluation.passes.runner import Passes
from daskeval.evaluation.passes.summary import Summary
from daskeval.evaluation.reading.recoding import looked_up
from daskeval.execution import Chunk, Shard
from daskeval.sources import Partition
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.ranges import RangeFinder, Ranges
from daskeval.statistics.ranking import Ranking, Resolution
from daskeval.statistics.reductions import RankBounds
from daskeval.statistics.zoom import Zoom

_SORTABLE = 1 << 22  # entries in one step
_SHARD_ROWS = (1 << 19, 1 << 22)
_CROWDED = 1 / 32  # of all entries: left whole, such a step would be a straight stretch in every curve


def refine(
    passes: Passes,
    reading: Rereading,
    rankings: Mapping[Ranks, Ranking],
    in_doubt: Callable[[], dict[Ranks, np.ndarray]],
) -> None:
    while doubts := in_doubt():
        large = {ranks: np.flatnonzero(steps & _too_large(ranks, rankings[ranks])) for ranks, steps in doubts.items()}
        if large := {ranks: steps for ranks, steps in large.items() if len(steps)}:
            _zoom(passes, reading, rankings, large)
        else:
            _sort(
                passes,
                reading,
                rankings,
                {ranks: _with_gaps(rankings[ranks], steps) for ranks, steps in doubts.items()},
            )
            return


def _too_large(ranks: Ranks, ranking: Ranking) -> np.ndarray:
    rows = np.asarray(ranking.steps.bins.rows)
    return rows > (_SORTABLE if ranks.slicing else min(_SORTABLE, max(_CROWDED * rows.sum(), _SHARD_ROWS[0])))


def _with_gaps(ranking: Ranking, doubtful: np.ndarray) -> np.ndarray:
    """Where most of a segment must be sorted, sorting all of it is quicker than finding each row among many ranges."""
    chosen, rows, segment = doubtful | ranking.resolved, np.asarray(ranking.steps.bins.rows), ranking.steps.segment
    sortable = rows <= _SORTABLE
    mostly = 2 * np.bincount(segment, rows * chosen) > np.bincount(segment, rows * sortable)
    return np.asarray(chosen | (mostly[segment] & sortable))


def _zoom(
    passes: Passes, reading: Rereading, rankings: Mapping[Ranks, Ranking], large: dict[Ranks, np.ndarray]
) -> None:
    jobs = {ranks: Ranges.of(rankings[ranks].steps, steps, steps) for ranks, steps in large.items()}
    about = ["zoom", reading, *jobs, *(column for ranges in jobs.values() for column in ranges[:3])]
    summary = passes.gather(partial(_zoom_pack, reading, jobs), _merge_zooms, about, "Refining")
    for (ranks, ranges), state in zip(jobs.items(), summary.states, strict=True):
        expect_same_rows(state["counts"].reshape(len(ranges.rows), -1).sum(axis=1), ranges.rows)
        rankings[ranks].split(large[ranks], Zoom.bins(state, len(ranges.rows)))


def _zoom_pack(reading: Rereading, jobs: Mapping[Ranks, Ranges], pack: Partition) -> Summary:
    zooms, count = {ranks: Zoom(ranges, reading.layout.weight is not None) for ranks, ranges in jobs.items()}, 0
    for rows in reading.read(pack):
        count += len(rows.gain)
        for ranks, zoom in zooms.items():
            zoom.add(ranks.entries(rows))
    return Summary(count, [zoom.state for zoom in zooms.values()])


def _merge_zooms(parts: Sequence[Summary]) -> Summary:
    states = [Zoom.merge(states) for states in zip(*(part.states for part in parts), strict=True)]
    return Summary(sum(part.rows for part in parts), states)


def _sort(
    passes: Passes, reading: Rereading, rankings: Mapping[Ranks, Ranking], chosen: dict[Ranks, np.ndarray]
) -> None:
    entries = sum(int(np.asarray(rankings[ranks].steps.bins.rows)[steps].sum()) for ranks, steps in chosen.items())
    shard_rows = rows_per_shard(entries, *_SHARD_ROWS)
    jobs = {ranks: rankings[ranks].plan(steps, shard_rows) for ranks, steps in chosen.items()}
    first_shards = np.cumsum([0, *(len(job.cuts) - 1 for job in jobs.values())]).tolist()
    summary = passes.shuffle(
        partial(_split, reading, jobs, first_shards),
        partial(_finish, list(jobs.values()), first_shards),
        in_sequence,
        ["sort", reading, *jobs, *(part for job in jobs.values() for part in (job.reductions, *job.ranges, *job[2:]))],
        shards=first_shards[-1],
        nbytes=entries * (9 + 8 * (reading.layout.weight is not None)),
        title="Resolving ranks",
    )
    for (ranks, job), (start, stop) in zip(jobs.items(), pairwise(first_shards), strict=True):
        outcomes = np.concatenate([state["outcomes"] for state in summary.states[start:stop]], axis=2)
        rankings[ranks].resolve(chosen[ranks], job.ranges, [RankBounds(*outcome) for outcome in outcomes])


def _split(
    reading: Rereading, jobs: Mapping[Ranks, Resolution], first_shards: Sequence[int], pack: Partition
) -> Iterator[Chunk]:
    finders = [RangeFinder(job.ranges) for job in jobs.values()]
    shard_of_tag = [
        np.repeat(np.arange(first, first + len(job.cuts) - 1, dtype=np.int32), 2 * np.diff(job.cuts))
        for job, first in zip(jobs.values(), first_shards, strict=False)
    ]
    # A shard's tags are consecutive, so their low bits tell them apart.
    narrow = np.min_scalar_type(2 * max(np.diff(job.cuts).max() for job in jobs.values()))

    def addressed() -> Iterator[Addressed]:
        for rows in reading.read(pack):
            for ranks, finder, shards in zip(jobs, finders, shard_of_tag, strict=True):
                entries = finder.select(ranks.entries(rows))
                if len(entries.tag):
                    yield looked_up(shards, entries.tag), entries.columns() | {"tag": entries.tag.astype(narrow)}

    return chunks(addressed(), first_shards[-1])


def _finish(jobs: Sequence[Resolution], first_shards: Sequence[int], index: int, shard: Shard) -> Summary:
    at = bisect_right(first_shards, index) - 1
    job = jobs[at]
    mine = slice(*job.cuts[index - first_shards[at] :][:2])
    expect_same_rows(shard.rows, job.ranges.rows[mine].sum())
    columns = shard.load()
    columns["tag"] -= np.array(2 * mine.start).astype(columns["tag"].dtype)
    return Summary(shard.rows, [{"outcomes": np.array(job.reduce_shard(mine, Entries.of(columns)))}])
