"""Ranges of scores that a later pass looks into, and finding the one that an entry lies in."""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel, pooled
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.marks import Marks
from daskeval.statistics.steps import Steps

_GUIDE_SLOTS = 1 << 16  # for all the ranges, so that the guide stays in the processor's cache
_SLOTS_PER_RANGE = (2, 64)  # the fewest and the most


class Ranges(NamedTuple):
    """Runs of steps, segment by segment and from the highest down."""

    offsets: np.ndarray  # segment s has ranges offsets[s]:offsets[s + 1]
    low: np.ndarray
    high: np.ndarray
    sizes: np.ndarray  # the number of entries in each
    above: np.ndarray  # the negatives and positives that rank higher
    totals: np.ndarray  # those of the whole segment

    @staticmethod
    def of(steps: Steps, first: np.ndarray, last: np.ndarray) -> "Ranges":
        """Make a range from each first step to each last one."""
        bins = steps.bins
        assert bins.sizes is not None
        segment = steps.segment[first]
        offsets = np.searchsorted(segment, np.arange(len(bins.offsets)))
        entries_before = np.append(0, np.cumsum(bins.sizes))
        sizes = entries_before[last + 1] - entries_before[first]
        above = np.column_stack([steps.fp[first - 1], steps.tp[first - 1]])
        above[first == bins.offsets[segment]] = 0  # nothing is above a segment's first step
        return Ranges(offsets, bins.low[last], bins.high[first], sizes, above, steps.totals[segment])


class RangeFinder:
    """Picks out the entries that lie in some ranges."""

    def __init__(self, ranges: Ranges) -> None:
        slots_per_range = int(np.clip(_GUIDE_SLOTS // len(ranges.low), *_SLOTS_PER_RANGE))
        self._marks = Marks(ranges.offsets, ranges.low, ranges.high, slots_per_range)

    def select(self, entries: Entries) -> Entries:
        """Return the entries that lie in a range, with that range as their segment."""
        tag = pooled(len(entries.score), np.int32)
        inside = _tag_ranges(self._marks.find(entries), entries.tag, tag)
        entries = entries._replace(tag=tag)
        return entries if inside == len(tag) else entries.select(np.flatnonzero(tag >= 0))


@kernel
def _tag_ranges(found: np.ndarray, tag: np.ndarray, new_tag: np.ndarray) -> int:
    """Tag each entry with its range, or with -1 if it is in none, and return how many are in one."""
    inside = 0
    for i in range(len(tag)):
        is_inside = found[i] & 1
        mark = (found[i] >> 1) - (tag[i] >> 1)  # its place less its segment
        new_tag[i] = 2 * mark + (tag[i] & 1) if is_inside else -1
        inside += is_inside
    return inside
