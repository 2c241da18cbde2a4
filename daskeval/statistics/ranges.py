"""Ranges of scores that a later pass looks into, and finding the one that a row lies in."""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.marks import Marks
from daskeval.statistics.steps import Steps

_GUIDE_SLOTS = 1 << 16


class Ranges(NamedTuple):
    """Runs of steps, segment by segment and from the highest down."""

    bounds: np.ndarray  # segment l has ranges bounds[l]:bounds[l + 1]
    low: np.ndarray
    high: np.ndarray
    rows: np.ndarray
    above: np.ndarray  # the negatives and positives that rank higher
    totals: np.ndarray  # those of the whole segment

    @staticmethod
    def of(steps: Steps, first: np.ndarray, last: np.ndarray) -> "Ranges":
        bins, segment = steps.bins, steps.segment[first]
        assert bins.rows is not None
        rows = np.concatenate([[0], np.cumsum(bins.rows)])
        above = np.column_stack([steps.fp[first - 1], steps.tp[first - 1]]) * (first > bins.bounds[segment])[:, None]
        bounds = np.searchsorted(segment, np.arange(len(bins.bounds)))
        return Ranges(
            bounds, bins.low[last], bins.high[first], rows[last + 1] - rows[first], above, steps.totals[segment]
        )


class RangeFinder:
    def __init__(self, ranges: Ranges) -> None:
        self._marks = Marks(*ranges[:3], min(max(_GUIDE_SLOTS // len(ranges.low), 2), 64))

    def select(self, entries: Entries) -> Entries:
        """The entries that lie in a range, with that range as their segment."""
        tag = np.empty(len(entries.score), np.int32)
        inside = _tag_ranges(self._marks.find(entries), entries.tag, tag)
        entries = entries._replace(tag=tag)
        return entries if inside == len(tag) else entries.select(np.flatnonzero(tag >= 0))


@kernel
def _tag_ranges(found: np.ndarray, tag: np.ndarray, out: np.ndarray) -> int:
    inside = 0
    for i in range(len(tag)):
        out[i] = 2 * ((found[i] >> 1) - (tag[i] >> 1)) + (tag[i] & 1) if found[i] & 1 else -1
        inside += found[i] & 1
    return inside
