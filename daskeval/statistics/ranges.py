"""Ranges of scores that a later pass looks into, and finding the one that a row lies in."""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import inline, kernel
from daskeval.statistics.contests import Entries
from daskeval.statistics.ordering import bit_length, rank_of
from daskeval.statistics.steps import Steps

_GUIDE_SLOTS = 1 << 17
_NO_RANGE, _SEARCH = -1, -2  # in a slot of the guide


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
    """A guide of many slots for each range settles most scores at once. The rest take a binary search."""

    def __init__(self, ranges: Ranges) -> None:
        sizes = np.diff(ranges.bounds)
        slots = np.where(sizes > 1, sizes * min(max(_GUIDE_SLOTS // len(ranges.low), 4), 256) + 1, 1)
        starts = np.concatenate([[0], np.cumsum(slots)])
        self._tables = *ranges[:3], np.zeros((len(sizes), 4), np.int64), np.empty(starts[-1], np.int32)
        _build_guide(*self._tables, starts)

    def select(self, entries: Entries) -> Entries:
        """The entries that lie in a range, with that range as their lane."""
        tag = np.empty(len(entries.score), np.int32)
        _locate(*self._tables, entries.score, entries.tag, tag)
        entries = entries._replace(tag=tag)
        return entries if tag.min() >= 0 else entries.select(np.flatnonzero(tag >= 0))


@inline
def _slot(score: float, lanes: np.ndarray, lane: int | np.uint32) -> np.uint64:
    """It never falls as the score does. A lane's row holds its top rank, its shift, and its first and last slots."""
    below_top = (lanes[lane, 0] - (rank_of(score) >> 2)) >> (lanes[lane, 1] & 63)
    return np.uint64(min(lanes[lane, 2] + max(below_top + 1, 0), lanes[lane, 3]))


@kernel
def _build_guide(
    bounds: np.ndarray, low: np.ndarray, high: np.ndarray, lanes: np.ndarray, guide: np.ndarray, starts: np.ndarray
) -> None:
    for slot in range(len(guide)):
        guide[slot] = _NO_RANGE
    for lane in range(len(lanes)):
        first, stop = bounds[lane], bounds[lane + 1]
        lanes[lane, 2], lanes[lane, 3] = starts[lane], starts[lane + 1] - 1
        if stop - first > 1:  # the outer edges may be far out, and would waste the slots
            lanes[lane, 0] = rank_of(low[first]) >> 2
            span = lanes[lane, 0] - (rank_of(high[stop - 1]) >> 2)
            lanes[lane, 1] = bit_length(np.uint64(span // (lanes[lane, 3] - lanes[lane, 2])))
        for at in range(first, stop):
            top, bottom = _slot(high[at], lanes, lane), _slot(low[at], lanes, lane)
            for slot in range(top, bottom):
                guide[slot] = at
            guide[top] = guide[bottom] = _SEARCH


@kernel
def _locate(
    bounds: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    lanes: np.ndarray,
    guide: np.ndarray,
    score: np.ndarray,
    tag: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(score)):
        lane = np.uint32(tag[i] >> 1)
        place = np.int64(guide[_slot(score[i], lanes, lane)])
        if place == _SEARCH:
            place, stop = bounds[lane], bounds[lane + 1]
            while stop - place > 1:
                middle = (place + stop) >> 1
                place, stop = (middle, stop) if high[middle] >= score[i] else (place, middle)
            if not low[place] <= score[i] <= high[place]:
                place = np.int64(_NO_RANGE)
        out[i] = 2 * place + (tag[i] & 1)
