"""A ranking metric with one bucket of rows left out at a time, for the jackknife."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from daskeval.compiled import pooled
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.grid import is_binned
from daskeval.statistics.ordering import order_by_score
from daskeval.statistics.reductions import RankReduction, reduce_steps
from daskeval.statistics.statistic import State
from daskeval.statistics.steps import Bins, Steps

BUCKETS = 32
_RANK_BINS = 256  # cut by rank, they are as fine as a few thousand of a histogram's
_BINS_AT_ONCE = 1 << 13


class _BucketedBins(NamedTuple):
    """The bins of some rankings, with each bucket's weight in them. A ranking is one segment of one group."""

    rankings: slice
    bounds: np.ndarray  # the r-th of them has bins bounds[r]:bounds[r + 1]
    weights: np.ndarray  # by class (negative, positive), bucket and bin


def replicates(state: State, groups: int, segments: int, reductions: Sequence[RankReduction]) -> np.ndarray:
    """Return how far values move when a bucket is left out, by reduction, group, bucket and segment.

    The state is that of a `Histogram` in which bucket b of group g is group g * BUCKETS + b.
    """
    moves = np.full((len(reductions), BUCKETS, groups * segments), np.nan)
    split = _of_grid if is_binned(state) else _of_entries
    for part in split(state, groups, segments):
        steps = _leave_each_out(part)
        for move, reduction, reduced in zip(moves, reductions, reduce_steps(reductions, steps), strict=True):
            values = reduction.read(reduced, steps.totals).value.reshape(BUCKETS + 1, -1)
            move[:, part.rankings] = values[:-1] - values[-1]
    return moves.reshape(len(reductions), BUCKETS, groups, segments).swapaxes(1, 2)


def _leave_each_out(part: _BucketedBins) -> Steps:
    """Make the rankings' steps without each bucket in turn, and last with all of them, each as a segment."""
    bins = part.weights.shape[2]
    whole = part.weights.sum(axis=1, keepdims=True)
    kept = pooled((2, BUCKETS + 1, bins))
    np.subtract(whole, part.weights, out=kept[:, :BUCKETS])
    kept[:, BUCKETS:] = whole
    np.maximum(kept, 0, out=kept)  # rounding may leave less
    neg, pos = kept.reshape(2, -1)
    starts = np.arange(BUCKETS + 1)[:, None] * bins + part.bounds[:-1]
    unused_scores = np.empty(len(pos))
    return Steps.of(Bins(np.append(starts, len(pos)), unused_scores, unused_scores, neg, pos))


def _of_grid(state: State, groups: int, segments: int) -> Iterator[_BucketedBins]:
    bins = len(state["keys"])
    grid = state.get("weights", state["counts"]).reshape(groups, BUCKETS, segments, bins, 2)
    groups_at_once = max(_BINS_AT_ONCE // (bins * segments), 1)
    for start in range(0, groups, groups_at_once):
        weights = grid[start : start + groups_at_once].transpose(4, 1, 0, 2, 3).reshape(2, BUCKETS, -1)
        used = weights.any(axis=(0, 1))
        sizes = used.reshape(-1, bins).sum(axis=1)
        yield _BucketedBins(
            rankings=slice(start * segments, start * segments + len(sizes)),
            bounds=np.append(0, np.cumsum(sizes)),
            weights=weights.compress(used, axis=2).astype(np.float64, copy=False),
        )


def _of_entries(state: State, groups: int, segments: int) -> Iterator[_BucketedBins]:
    """Sort raw entries and bin them by rank, since 33 copies of every step would be too many."""
    entries = Entries.of(state)
    if not len(entries.score):
        return
    bucket_group, segment = np.divmod(entries.tag >> 1, segments)
    group, bucket = np.divmod(bucket_group, BUCKETS)
    ranking = group * segments + segment
    class_and_bucket = (entries.tag & 1) * BUCKETS + bucket

    rankings = groups * segments
    keys, order, row_bounds = order_by_score(entries.score, ranking, rankings, np.arange(len(ranking), dtype=float))
    order = order.astype(np.intp)
    bins_before = np.append(0, np.cumsum(_bin_starts(keys, ranking[order], row_bounds)))
    bin_of_row = bins_before[1:] - 1
    bounds = bins_before[row_bounds]

    firsts = np.searchsorted(bounds, np.arange(0, bounds[-1], _BINS_AT_ONCE))
    for first, stop in pairwise(np.unique(np.append(firsts, rankings))):
        rows = slice(row_bounds[first], row_bounds[stop])
        bins = bounds[stop] - bounds[first]
        cell = class_and_bucket[order[rows]] * bins + (bin_of_row[rows] - bounds[first])
        weight = None if entries.weight is None else entries.weight[order[rows]]
        weights = np.bincount(cell, weight, 2 * BUCKETS * bins).astype(np.float64, copy=False)
        yield _BucketedBins(
            rankings=slice(first, stop),
            bounds=bounds[first : stop + 1] - bounds[first],
            weights=weights.reshape(2, BUCKETS, bins),
        )


def _bin_starts(keys: np.ndarray, ranking: np.ndarray, row_bounds: np.ndarray) -> np.ndarray:
    """Mark the sorted rows that start a bin: the first new score in each share of a ranking's rows."""
    sizes = np.diff(row_bounds)
    starts = np.append(True, keys[1:] != keys[:-1])
    starts[row_bounds[:-1][sizes > 0]] = True
    new_scores = np.flatnonzero(starts)
    ranking = ranking[new_scores]
    depth = (new_scores - row_bounds[ranking]) / sizes[ranking]
    share = (np.sqrt(depth) * _RANK_BINS).astype(np.intp)  # precision needs small shares at the top
    continues_share = (share[1:] == share[:-1]) & (ranking[1:] == ranking[:-1])
    starts[new_scores[1:][continues_share]] = False
    return starts
