"""Finer bins within ranges of scores."""

from collections.abc import Sequence

import numpy as np

from daskeval.compiled import greater, kernel, lesser
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.ordering import bit_length, rank_of
from daskeval.statistics.ranges import RangeFinder, Ranges
from daskeval.statistics.statistic import State
from daskeval.statistics.steps import Bins

_ZOOM_BITS = 19  # all the ranges of a zoom share this many bins


class Zoom:
    """Cuts each range into equally many bins, which is how a step too large to sort gets smaller."""

    def __init__(self, ranges: Ranges, weighted: bool) -> None:
        self._ranges, self._bits = ranges, max(_ZOOM_BITS - (len(ranges.low) - 1).bit_length(), 4)
        self._finder = RangeFinder(ranges)
        cells = len(ranges.low) << self._bits
        self.state: State = {"extent": np.tile([np.inf, -np.inf], (cells, 1)), "counts": np.zeros((cells, 2), np.int64)}
        if weighted:
            self.state["weights"] = np.zeros((cells, 2))
        self._shifts = np.empty(len(ranges.low), np.uint64)
        _find_shifts(ranges.low, ranges.high, self._bits, self._shifts)

    def add(self, entries: Entries) -> None:
        cells = self.state["extent"], self.state["counts"], self.state.get("weights")
        _count_finer(*self._finder.select(entries), self._ranges.high, self._shifts, self._bits, *cells)

    @staticmethod
    def merge(states: Sequence[State]) -> State:
        merged = {name: np.sum([state[name] for state in states], axis=0) for name in states[0] if name != "extent"}
        extents = np.array([state["extent"] for state in states])
        return merged | {"extent": np.column_stack([extents[..., 0].min(axis=0), extents[..., 1].max(axis=0)])}

    @staticmethod
    def bins(state: State, ranges: int) -> Bins:
        """The finer bins, with a segment for each range."""
        rows = state["counts"].sum(axis=1)
        used = np.flatnonzero(rows)
        low, high = state["extent"][used].T
        neg, pos = state.get("weights", state["counts"])[used].T.astype(np.float64)
        return Bins(
            np.searchsorted(used, np.arange(ranges + 1) * (len(rows) // ranges)), low, high, neg, pos, rows[used]
        )


@kernel
def _find_shifts(low: np.ndarray, high: np.ndarray, bits: int, shifts: np.ndarray) -> None:
    for i in range(len(low)):
        shifts[i] = max(0, bit_length(np.uint64(rank_of(high[i]) - rank_of(low[i]))) - bits)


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
        own, side = tag[i] >> 1, tag[i] & 1
        at = (own << bits) + np.int64(np.uint64(rank_of(high[own]) - rank_of(score[i])) >> shifts[own])
        extent[at, 0], extent[at, 1] = lesser(extent[at, 0], score[i]), greater(extent[at, 1], score[i])
        counts[at, side] += 1
        if weight is not None and weights is not None:
            weights[at, side] += weight[i]
