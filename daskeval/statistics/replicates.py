"""A ranking metric with one bucket of rows left out at a time, for the jackknife."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from daskeval.statistics.binarizers import Entries
from daskeval.statistics.ordering import order_by_score
from daskeval.statistics.reductions import RankReduction, reduce_steps
from daskeval.statistics.statistic import State
from daskeval.statistics.steps import Bins, Steps

BUCKETS = 32
_RANK_BINS = 256  # cut by rank, they are as fine as a few thousand of a histogram's
_BLOCK = 1 << 13  # bins handled together

# Some rankings, the bounds of their bins, and weights by bucket, class and bin.
_Block = tuple[slice, np.ndarray, np.ndarray]


def replicates(state: State, groups: int, segments: int, reductions: Sequence[RankReduction]) -> np.ndarray:
    """How far values move, by reduction, group, bucket left out and segment. The `Histogram`'s groups are groups' buckets."""
    values = np.full((len(reductions), BUCKETS, groups * segments), np.nan)
    blocks = (
        _of_grid(state, groups, segments) if "counts" in state else _of_entries(Entries.of(state), groups, segments)
    )
    for rankings, bounds, weights in blocks:
        whole = weights.sum(axis=1, keepdims=True)
        others, size = np.concatenate([np.maximum(whole - weights, 0), whole], axis=1), weights.shape[2]
        every = np.append((np.arange(BUCKETS + 1)[:, None] * size + bounds[:-1]).ravel(), (BUCKETS + 1) * size)
        unused = np.empty(every[-1])
        steps = Steps.of(Bins(every, unused, unused, others[0].ravel(), others[1].ravel()))
        for into, reduction, outcome in zip(values, reductions, reduce_steps(reductions, steps), strict=True):
            found = reduction.read(outcome, steps.totals).value.reshape(BUCKETS + 1, -1)
            into[:, rankings] = found[:-1] - found[-1]
    return values.reshape(len(reductions), BUCKETS, groups, segments).swapaxes(1, 2)


def _of_grid(state: State, groups: int, segments: int) -> Iterator[_Block]:
    bins = len(state["keys"])
    grid = state.get("weights", state["counts"]).reshape(groups, BUCKETS, segments, bins, 2)
    at_once = max(_BLOCK // (bins * segments), 1)
    for start in range(0, groups, at_once):
        weights = grid[start : start + at_once].transpose(4, 1, 0, 2, 3).reshape(2, BUCKETS, -1)
        used = weights.any(axis=(0, 1))
        bounds = np.concatenate([[0], np.cumsum(used.reshape(-1, bins).sum(axis=1))])
        rankings = slice(start * segments, start * segments + len(bounds) - 1)
        yield rankings, bounds, weights.compress(used, axis=2).astype(np.float64, copy=False)


def _of_entries(entries: Entries, groups: int, segments: int) -> Iterator[_Block]:
    if not len(entries.score):
        return
    cell, segment = np.divmod(entries.tag >> 1, segments)
    ranking, column = cell // BUCKETS * segments + segment, (entries.tag & 1) * BUCKETS + cell % BUCKETS
    keys, origin, row_bounds = order_by_score(
        entries.score, ranking, groups * segments, np.arange(len(cell), dtype=float)
    )
    origin, sizes = origin.astype(np.intp), np.diff(row_bounds)

    # A bin starts at the first new score of each share of the rows. Precision needs small ones at the top.
    starts = np.append(True, keys[1:] != keys[:-1])
    first_rows = row_bounds[:-1][sizes > 0]
    starts[first_rows] = True
    at = np.flatnonzero(starts)
    owner = ranking[origin[at]]
    share = (np.sqrt((at - row_bounds[owner]) / sizes[owner]) * _RANK_BINS).astype(np.intp)
    starts[at[1:][(share[1:] == share[:-1]) & (owner[1:] == owner[:-1])]] = False
    bins_before = np.concatenate([[0], np.cumsum(starts)])

    bounds = bins_before[row_bounds]
    cuts = np.unique(np.append(np.searchsorted(bounds, np.arange(0, bounds[-1], _BLOCK)), len(sizes)))
    for first, stop in pairwise(cuts):
        rows, size = slice(row_bounds[first], row_bounds[stop]), bounds[stop] - bounds[first]
        place = column[origin[rows]] * size + (bins_before[1:][rows] - 1 - bounds[first])
        weight = None if entries.weight is None else entries.weight[origin[rows]]
        weights = (
            np.bincount(place, weight, 2 * BUCKETS * size).reshape(2, BUCKETS, size).astype(np.float64, copy=False)
        )
        yield slice(first, stop), bounds[first : stop + 1] - bounds[first], weights
