"""Ranges of scores that a later pass looks into: finding a row's range, and cutting ranges into finer bins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daskeval.compiled import greater, kernel, lesser
from daskeval.statistics.contests import Entries
from daskeval.statistics.ordering import bit_length, rank_of
from daskeval.statistics.statistic import State
from daskeval.statistics.steps import Bins, Steps

_ZOOM_BITS = 19  # all the ranges of a zoom share this many bins


class Ranges(NamedTuple):
    """Runs of steps, lane by lane and from the highest down."""

    bounds: np.ndarray  # lane l has ranges bounds[l]:bounds[l + 1]
    low: np.ndarray
    high: np.ndarray
    rows: np.ndarray
    above: np.ndarray  # the negatives and positives that rank higher
    totals: np.ndarray  # those of the whole lane

    @staticmethod
    def of(steps: Steps, first: np.ndarray, last: np.ndarray) -> "Ranges":
        bins, lane = steps.bins, steps.lane[first]
        assert bins.rows is not None
        rows = np.concatenate([[0], np.cumsum(bins.rows)])
        above = np.column_stack([steps.fp[first - 1], steps.tp[first - 1]]) * (first > bins.bounds[lane])[:, None]
        bounds = np.searchsorted(lane, np.arange(len(bins.bounds)))
        return Ranges(bounds, bins.low[last], bins.high[first], rows[last + 1] - rows[first], above, steps.totals[lane])

    def select(self, entries: Entries) -> Entries:
        """The entries that lie in a range, with that range as their lane."""
        tag = np.empty(len(entries.score), np.int32)
        depth = int(np.diff(self.bounds).max() - 1).bit_length()
        found = _locate(entries.score, entries.tag, self.bounds, self.low, self.high, depth, tag)
        entries = entries._replace(tag=tag)
        return entries if found == len(tag) else entries.select(np.flatnonzero(tag >= 0))


@kernel
def _locate(
    score: np.ndarray,
    tag: np.ndarray,
    bounds: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    depth: int,
    out: np.ndarray,
) -> int:
    """A binary search, a level at a time for a block of rows, so that no row waits for its own last look-up."""
    found, final = 0, len(low) - 1
    place, end = np.empty(512, np.int64), np.empty(512, np.int64)
    for start in range(0, len(score), 512):
        scores, tags, outs = score[start : start + 512], tag[start : start + 512], out[start : start + 512]
        for i in range(len(scores)):
            lane = np.uint32(tags[i] >> 1)
            place[i], end[i] = bounds[lane], bounds[lane + np.uint32(1)]
        for level in range(depth - 1, -1, -1):
            for i in range(len(scores)):
                probe = place[i] + (1 << level)
                place[i] += ((probe < end[i]) & (high[np.uint64(min(probe, final))] >= scores[i])) << level
        for i in range(len(scores)):
            at = np.uint64(min(place[i], final))
            inside = (place[i] < end[i]) & (low[at] <= scores[i]) & (scores[i] <= high[at])
            outs[i] = (2 * place[i] + (tags[i] & 1) + 1) * inside - 1
            found += inside
    return found


class Zoom:
    """Cuts each range into equally many bins, which is how a step too large to sort gets smaller."""

    def __init__(self, ranges: Ranges, weighted: bool) -> None:
        self._ranges, self._bits = ranges, max(_ZOOM_BITS - (len(ranges.low) - 1).bit_length(), 4)
        cells = len(ranges.low) << self._bits
        self.state: State = {"extent": np.tile([np.inf, -np.inf], (cells, 1)), "counts": np.zeros((cells, 2), np.int64)}
        if weighted:
            self.state["weights"] = np.zeros((cells, 2))
        self._shifts = np.empty(len(ranges.low), np.uint64)
        _find_shifts(ranges.low, ranges.high, self._bits, self._shifts)

    def add(self, entries: Entries) -> None:
        cells = self.state["extent"], self.state["counts"], self.state.get("weights")
        _count_finer(*self._ranges.select(entries), self._ranges.high, self._shifts, self._bits, *cells)

    @staticmethod
    def merge(states: Sequence[State]) -> State:
        merged = {name: np.sum([state[name] for state in states], axis=0) for name in states[0] if name != "extent"}
        extents = np.array([state["extent"] for state in states])
        return merged | {"extent": np.column_stack([extents[..., 0].min(axis=0), extents[..., 1].max(axis=0)])}

    @staticmethod
    def bins(state: State, ranges: int) -> Bins:
        """The finer bins, with a lane for each range."""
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
