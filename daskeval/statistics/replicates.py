"""Ranking metrics on subsets of the buckets. How much those replicates vary shows how much the value does."""

from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel, pooled, pooled_zeros
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.grid import edges, is_binned
from daskeval.statistics.ordering import order_by_score
from daskeval.statistics.reductions import Point, RankMax, RankReduction, reduce_steps
from daskeval.statistics.statistic import State
from daskeval.statistics.steps import Bins, Steps

BUCKETS = 32
_RANK_BINS = 256  # cut by rank, they are as fine as a few thousand of a histogram's
_BINS_AT_ONCE = 1 << 13
_BISECTIONS = 24


class Resampling(Enum):
    """A way to choose the buckets that each replicate keeps."""

    JACKKNIFE = "jackknife"  # all but one
    HALVES = "halves"

    @property
    def size(self) -> int:
        """The number of replicates."""
        return BUCKETS if self is Resampling.JACKKNIFE else len(HALVES)


def _balanced_halves() -> np.ndarray:
    """Mark each half's buckets. The halves are the rows of a Hadamard matrix, and their complements.

    So every two buckets are together equally often, and a mean varies among them just as it does among samples.
    """
    bucket = np.arange(BUCKETS)
    halves = np.bitwise_count(bucket[1:, None] & bucket) % 2 == 1
    return np.concatenate([halves, ~halves])


HALVES = _balanced_halves()

Replicated = tuple[RankReduction, Resampling]


class _BucketedBins(NamedTuple):
    """The bins of some rankings, with each bucket's weight in them. A ranking is one segment of one group."""

    rankings: slice
    offsets: np.ndarray  # the r-th of them has bins offsets[r]:offsets[r + 1]
    low: np.ndarray
    high: np.ndarray
    weights: np.ndarray  # by class (negative, positive), bucket and bin


def replicates(state: State, groups: int, segments: int, wanted: Sequence[Replicated]) -> list[np.ndarray]:
    """Return how far each reduction's replicates lie from its value, by group, replicate and segment.

    The state is that of a `Histogram` in which bucket b of group g is group g * BUCKETS + b.
    """
    shifts = [np.full((resampling.size, groups * segments), np.nan) for _, resampling in wanted]
    resamplings = {resampling for _, resampling in wanted}
    split = _of_grid if is_binned(state) else _of_entries
    for part in split(state, groups, segments):
        steps = {resampling: _resampled(part, resampling) for resampling in resamplings}
        for shift, (reduction, resampling) in zip(shifts, wanted, strict=True):
            values = _values(reduction, steps[resampling], part).reshape(resampling.size + 1, -1)
            shift[:, part.rankings] = values[:-1] - values[-1]
    return [shift.reshape(-1, groups, segments).swapaxes(0, 1) for shift in shifts]


def _resampled(part: _BucketedBins, resampling: Resampling) -> Steps:
    """Make the rankings' steps in each replicate, and last with all buckets, each as a segment."""
    bins = part.weights.shape[2]
    whole = part.weights.sum(axis=1, keepdims=True)
    kept = pooled((2, resampling.size + 1, bins))
    kept[:, -1:] = whole
    if resampling is Resampling.JACKKNIFE:
        np.subtract(whole, part.weights, out=kept[:, :-1])
        np.maximum(kept, 0, out=kept)  # rounding may leave less
    else:
        kept[:, :-1] = HALVES @ part.weights
    neg, pos = kept.reshape(2, -1)
    starts = np.arange(resampling.size + 1)[:, None] * bins + part.offsets[:-1]
    low = np.tile(part.low, resampling.size + 1)
    return Steps.of(Bins(np.append(starts, len(pos)), low, low, neg, pos))


def _values(reduction: RankReduction, steps: Steps, part: _BucketedBins) -> np.ndarray:
    """Return each segment's value, taking the scores in a bin to be spread evenly over it."""
    (reduced,) = reduce_steps([reduction], steps)
    if isinstance(reduction, RankMax):
        # A limit, such as one on the false positive rate, is met inside a bin. Among many rows, replicates would
        # all stop at the same edge, and seem not to vary.
        best = np.flatnonzero(steps.bins.low == reduced.threshold[steps.segment])
        for step, start, end in (best, 1.0, 0.0), (best + 1, 0.0, 1.0):
            has_step = step < steps.bins.offsets[steps.segment[best] + 1]
            inside = _furthest_inside(reduction, steps, part, step[has_step], start, end)
            np.fmax.at(reduced.least, steps.segment[step[has_step]], inside)
    return reduction.read(reduced, steps.totals).value


def _furthest_inside(
    reduction: RankMax, steps: Steps, part: _BucketedBins, step: np.ndarray, start: float, end: float
) -> np.ndarray:
    """Return the objective at the last point that qualifies, as the share of each step that is let in goes to `end`."""
    own_bin = step % len(part.low)
    low = part.low[own_bin]
    width = part.high[own_bin] - low
    fp, tp, neg, pos = (column[step] for column in (steps.fp, steps.tp, steps.bins.neg, steps.bins.pos))
    negatives, positives = steps.totals[steps.segment[step]].T

    def objective(share: np.ndarray) -> np.ndarray:
        rest = 1 - share
        point = Point(low + rest * width, fp - rest * neg, tp - rest * pos, negatives, positives)
        with np.errstate(all="ignore"):
            return reduction.objective(point, *reduction.parameters)

    share = np.full(len(step), start)
    for halving in range(1, _BISECTIONS + 1):
        further = share + (end - start) / 2**halving
        share = np.where(np.isnan(objective(further)), share, further)
    return np.where(width > 0, objective(share), np.nan)  # no threshold parts a true tie


def _of_grid(state: State, groups: int, segments: int) -> Iterator[_BucketedBins]:
    bins = len(state["keys"])
    grid = state.get("weights", state["counts"]).reshape(groups, BUCKETS, segments, bins, 2)
    low, high = edges(state)
    groups_at_once = max(_BINS_AT_ONCE // (bins * segments), 1)
    for start in range(0, groups, groups_at_once):
        weights = grid[start : start + groups_at_once].transpose(4, 1, 0, 2, 3).reshape(2, BUCKETS, -1)
        used = weights.any(axis=(0, 1))
        sizes = used.reshape(-1, bins).sum(axis=1)
        used_bins = np.flatnonzero(used) % bins
        yield _BucketedBins(
            rankings=slice(start * segments, start * segments + len(sizes)),
            offsets=np.append(0, np.cumsum(sizes)),
            low=low[used_bins],
            high=high[used_bins],
            weights=weights.compress(used, axis=2).astype(np.float64, copy=False),
        )


def _of_entries(state: State, groups: int, segments: int) -> Iterator[_BucketedBins]:
    """Sort raw entries and bin them by rank, since a copy of every step for each replicate would be too many."""
    entries = Entries.of(state)
    if not len(entries.score):
        return
    rows = len(entries.score)
    rankings = groups * segments
    ranking = pooled(rows, np.int32)
    class_and_bucket = pooled(rows, np.uint8)
    position = pooled(rows, np.int64)
    _split_tags(entries.tag, segments, ranking, class_and_bucket, position)
    keys, order, row_offsets = order_by_score(entries.score, ranking, rankings, position)

    offsets = np.zeros(rankings + 1, np.int64)
    bin_starts = pooled(rows + 1, np.int64)
    _cut_bins(keys, row_offsets, offsets, bin_starts)

    firsts = np.searchsorted(offsets, np.arange(0, offsets[-1], _BINS_AT_ONCE))
    for first, stop in pairwise(np.unique(np.append(firsts, rankings))):
        starts = bin_starts[offsets[first] : offsets[stop] + 1]
        weights = pooled_zeros((2 * BUCKETS, len(starts) - 1))
        _weigh_bins(starts, order, class_and_bucket, entries.weight, weights)
        yield _BucketedBins(
            rankings=slice(first, stop),
            offsets=offsets[first : stop + 1] - offsets[first],
            low=entries.score[order[starts[1:] - 1]].astype(np.float64),
            high=entries.score[order[starts[:-1]]].astype(np.float64),
            weights=weights.reshape(2, BUCKETS, len(starts) - 1),
        )


@kernel
def _split_tags(
    tags: np.ndarray, segments: int, ranking: np.ndarray, class_and_bucket: np.ndarray, position: np.ndarray
) -> None:
    """Also note each row's position, which the sort carries along."""
    for i in range(len(tags)):
        bucket_group, segment = divmod(tags[i] >> 1, segments)
        group, bucket = divmod(bucket_group, BUCKETS)
        ranking[i] = group * segments + segment
        class_and_bucket[i] = (tags[i] & 1) * BUCKETS + bucket
        position[i] = i


@kernel
def _cut_bins(keys: np.ndarray, row_offsets: np.ndarray, offsets: np.ndarray, starts: np.ndarray) -> None:
    """Find the sorted rows that start a bin: the first new score in each share of a ranking's rows, and large ties."""
    bins = 0
    for ranking in range(len(row_offsets) - 1):
        first = row_offsets[ranking]
        stop = row_offsets[ranking + 1]
        size = stop - first
        last_share = -1
        row = first
        while row < stop:
            tie_end = row + 1
            while tie_end < stop and keys[tie_end] == keys[row]:
                tie_end += 1
            share = int(np.sqrt((row - first) / size) * _RANK_BINS)  # precision needs small shares at the top
            if share != last_share or tie_end - row > size / _RANK_BINS:
                starts[bins] = row
                bins += 1
            last_share = share
            row = tie_end
        offsets[ranking + 1] = bins
    starts[bins] = len(keys)


@kernel
def _weigh_bins(
    starts: np.ndarray, order: np.ndarray, class_and_bucket: np.ndarray, weight: np.ndarray | None, sums: np.ndarray
) -> None:
    for own_bin in range(len(starts) - 1):
        for row in order[starts[own_bin] : starts[own_bin + 1]]:
            sums[class_and_bucket[row], own_bin] += 1.0 if weight is None else weight[row]
