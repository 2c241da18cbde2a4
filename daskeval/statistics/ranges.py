"""Ranges of scores that a later pass looks into, and finding the one that a row lies in."""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import inline, kernel
from daskeval.statistics.contests import Entries
from daskeval.statistics.ordering import bit_length, rank_of
from daskeval.statistics.steps import Steps

_SLOTS_PER_RANGE = 16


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


class RangeFinder:
    """A table of a few slots for each range takes a score to within a range or two, and a binary search does the rest."""

    def __init__(self, ranges: Ranges) -> None:
        sizes = np.diff(ranges.bounds)
        starts = np.concatenate([[0], np.cumsum(np.where(sizes > 1, _SLOTS_PER_RANGE * sizes + 1, 1))])
        self._ranges, self._lanes = ranges, np.zeros((len(sizes), 4), np.int64)
        self._guide = np.empty(starts[-1], np.int32)
        self._depth = int(_build_guide(ranges.bounds, ranges.high, starts, self._lanes, self._guide)).bit_length()

    def select(self, entries: Entries) -> Entries:
        """The entries that lie in a range, with that range as their lane."""
        tag = np.empty(len(entries.score), np.int32)
        found = _locate(entries.score, entries.tag, *self._ranges[:3], self._lanes, self._guide, self._depth, tag)
        entries = entries._replace(tag=tag)
        return entries if found == len(tag) else entries.select(np.flatnonzero(tag >= 0))


@inline
def _slot(score: float, lanes: np.ndarray, lane: int | np.uint32) -> int:
    """It never falls as the score does. A lane's row holds its top rank, its shift, and its first and last slots."""
    below_top = (lanes[lane, 0] - (rank_of(score) >> 2)) >> (lanes[lane, 1] & 63)
    return int(min(lanes[lane, 2] + max(below_top + 1, 0), lanes[lane, 3]))


@kernel
def _build_guide(bounds: np.ndarray, high: np.ndarray, starts: np.ndarray, lanes: np.ndarray, guide: np.ndarray) -> int:
    """Each slot gets the last range that starts before it. Returns the most ranges that start within one."""
    most = 0
    for lane in range(len(lanes)):
        first, stop = bounds[lane], bounds[lane + 1]
        lanes[lane, 2], lanes[lane, 3] = starts[lane], starts[lane + 1] - 1
        if stop - first > 1:
            lanes[lane, 0] = rank_of(high[first + 1]) >> 2
            span = lanes[lane, 0] - (rank_of(high[stop - 1]) >> 2)
            lanes[lane, 1] = bit_length(np.uint64(span // (_SLOTS_PER_RANGE * (stop - first))))
        at = first
        for slot in range(starts[lane], starts[lane + 1]):
            guide[slot] = before = at
            while at + 1 < stop and _slot(high[at + 1], lanes, lane) == slot:
                at += 1
            most = max(most, at - before)
    return most


@kernel
def _locate(
    score: np.ndarray,
    tag: np.ndarray,
    bounds: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    lanes: np.ndarray,
    guide: np.ndarray,
    depth: int,
    out: np.ndarray,
) -> int:
    found, final = 0, len(low) - 1
    for i in range(len(score)):
        lane, value = np.uint32(tag[i] >> 1), np.float64(score[i])
        place, stop = np.int64(guide[np.uint64(_slot(value, lanes, lane))]), bounds[lane + np.uint32(1)]
        step = (1 << depth) >> 1
        while step:
            place += step * ((place + step < stop) & (high[np.uint64(min(place + step, final))] >= value))
            step >>= 1
        at = np.uint64(min(place, final))
        inside = (place < stop) & (low[at] <= value) & (value <= high[at])
        out[i] = (2 * place + (tag[i] & 1) + 1) * inside - 1
        found += inside
    return found
