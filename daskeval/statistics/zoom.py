"""Finer bins within ranges of scores."""

from collections.abc import Sequence

import numpy as np

from daskeval.compiled import greater, kernel, lesser
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.ordering import bit_length, rank_of
from daskeval.statistics.ranges import RangeFinder, Ranges
from daskeval.statistics.statistic import State
from daskeval.statistics.steps import Bins

_ZOOM_BITS = 19  # all the ranges of a zoom share 2 ** 19 bins
_MIN_RANGE_BITS = 4


class Zoom:
    """Cuts each range into equally many bins, which is how a step too large to sort gets smaller.

    The state has each bin's `counts` and perhaps `weights` by class, and its `extent`: the least and greatest score.
    """

    def __init__(self, ranges: Ranges, weighted: bool) -> None:
        count = len(ranges.low)
        self._ranges = ranges
        self._finder = RangeFinder(ranges)
        self._bits = max(_ZOOM_BITS - (count - 1).bit_length(), _MIN_RANGE_BITS)  # a range has 2 ** bits bins
        self._shifts = np.empty(count, np.uint64)
        _find_shifts(ranges.low, ranges.high, self._bits, self._shifts)
        bins = count << self._bits
        self.state: State = {"extent": np.tile([np.inf, -np.inf], (bins, 1)), "counts": np.zeros((bins, 2), np.int64)}
        if weighted:
            self.state["weights"] = np.zeros((bins, 2))

    def add(self, entries: Entries) -> None:
        cells = self.state["extent"], self.state["counts"], self.state.get("weights")
        _count_finer(*self._finder.select(entries), self._ranges.high, self._shifts, self._bits, *cells)

    @staticmethod
    def merge(states: Sequence[State]) -> State:
        merged = {}
        for name in states[0]:
            stacked = np.array([state[name] for state in states])
            if name == "extent":
                merged[name] = np.column_stack([stacked[..., 0].min(axis=0), stacked[..., 1].max(axis=0)])
            else:
                merged[name] = stacked.sum(axis=0)
        return merged

    @staticmethod
    def bins(state: State, ranges: int) -> Bins:
        """List the finer bins that are in use, with a segment for each range."""
        sizes = state["counts"].sum(axis=1)
        used = np.flatnonzero(sizes)
        offsets = np.searchsorted(used, np.arange(ranges + 1) * (len(sizes) // ranges))
        low, high = state["extent"][used].T
        neg, pos = state.get("weights", state["counts"])[used].T.astype(np.float64)
        return Bins(offsets, low, high, neg, pos, sizes[used])


@kernel
def _find_shifts(low: np.ndarray, high: np.ndarray, bits: int, shifts: np.ndarray) -> None:
    """Find how many low bits of a score's rank to drop, for each range to fit its bins."""
    for i in range(len(low)):
        span = np.uint64(rank_of(high[i]) - rank_of(low[i]))
        shifts[i] = max(0, bit_length(span) - bits)


@kernel
def _count_finer(
    score: np.ndarray,
    tag: np.ndarray,
    weight: np.ndarray | None,
    high: np.ndarray,
    shifts: np.ndarray,
    bits: int,
    extent: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray | None,
) -> None:
    for i in range(len(score)):
        own_range = tag[i] >> 1
        side = tag[i] & 1
        depth = np.uint64(rank_of(high[own_range]) - rank_of(score[i]))
        at = (own_range << bits) + np.int64(depth >> shifts[own_range])
        extent[at, 0] = lesser(extent[at, 0], score[i])
        extent[at, 1] = greater(extent[at, 1], score[i])
        counts[at, side] += 1
        if weight is not None and weights is not None:
            weights[at, side] += weight[i]
