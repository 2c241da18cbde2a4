"""Finds where scores fall among marks that are in order, in about the time of one look-up."""

import numpy as np

from daskeval.compiled import bits_of, float_of, inline, kernel
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.ordering import bit_length

_ONE = np.uint32(1)
_LARGEST = float(np.finfo(np.float64).max)


class Marks:
    """Scores, or ranges of them, from the highest down. Segment l has marks bounds[l]:bounds[l + 1].

    A segment has a place for each mark, which takes the scores in it and just above it, and a last one for those below
    them all. So mark m has place m + l. A guide with a few slots for each mark holds the first place of each slot.
    """

    def __init__(self, bounds: np.ndarray, low: np.ndarray, high: np.ndarray, slots_per_mark: int) -> None:
        segments = len(bounds) - 1
        self.places = len(low) + segments
        floors = np.empty(self.places)
        ceilings = floors if high is low else np.empty(self.places)
        guide = np.zeros(len(low) * slots_per_mark + 2 * segments + 1, np.uint32)
        self._tables = floors, ceilings, np.empty((segments, 5), np.int64), guide
        _lay_out(bounds, low, high, slots_per_mark, *self._tables)

    def find(self, entries: Entries) -> np.ndarray:
        """Twice each entry's place, plus one if it lies in the mark there."""
        found = np.empty(len(entries.score), np.uint32)
        _find(*self._tables, entries.score, entries.tag, found)
        return found


@inline
def _height(score: float, lift: float) -> int:
    return int(max(bits_of(np.float64(score) + lift), 0))


@inline
def _slot(score: float, segments: np.ndarray, segment: int | np.uint32) -> np.uint64:
    """It never falls as the score does. A segment's row holds its lift, top height, shift, and first and last slots."""
    below_top = max(segments[segment, 1] - _height(score, float_of(segments[segment, 0])), 0)
    return np.uint64(
        min(
            segments[segment, 3] + np.int64(np.uint64(below_top) >> np.uint64(segments[segment, 2] & 63)),
            segments[segment, 4],
        )
    )


@kernel
def _lay_out(
    bounds: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    slots_per_mark: int,
    floors: np.ndarray,
    ceilings: np.ndarray,
    segments: np.ndarray,
    guide: np.ndarray,
) -> None:
    slots = 0
    for segment in range(len(segments)):
        first, stop = bounds[segment], bounds[segment + 1]
        # The outer edges may be far out, and would waste the slots.
        top, bottom = (low[first], min(low[first], high[stop - 1])) if stop > first else (1.0, 1.0)
        # Slots follow a float's bits, nearly all of which lie close to 0. So marks that reach 0 are lifted clear of it.
        lift = 0.0 if bottom > 0 else min(top - bottom - bottom, _LARGEST) + 0.0
        span = _height(top, lift) - _height(bottom, lift)
        shift = bit_length(np.uint64(span) // np.uint64((stop - first) * slots_per_mark + 1))
        last = slots + (span >> shift) + 1
        segments[segment, 0], segments[segment, 1], segments[segment, 2] = bits_of(lift), _height(top, lift), shift
        segments[segment, 3], segments[segment, 4] = slots, last
        for mark in range(np.uint64(first), np.uint64(stop)):
            floors[mark + np.uint64(segment)], ceilings[mark + np.uint64(segment)] = low[mark], high[mark]
            guide[_slot(low[mark], segments, segment) + _ONE] += _ONE
        floors[stop + segment] = ceilings[stop + segment] = -np.inf
        slots = last + 1
        guide[slots] += _ONE
    passed = np.uint64(0)
    for slot in range(slots + 1):
        guide[slot] = passed = passed + guide[slot]


@kernel
def _find(
    floors: np.ndarray,
    ceilings: np.ndarray,
    segments: np.ndarray,
    guide: np.ndarray,
    score: np.ndarray,
    tag: np.ndarray,
    found: np.ndarray,
) -> None:
    """In short loops that seldom branch, so that their cache misses overlap."""
    if len(segments) == 1:  # which lets the compiler use vectors
        for i in range(len(score)):
            found[i] = _slot(score[i], segments, 0)
    else:
        for i in range(len(score)):
            found[i] = _slot(score[i], segments, np.uint32(tag[i] >> 1))
    for i in range(len(score)):
        found[i] = guide[found[i]]
    for i in range(len(score)):
        place, own = np.uint64(found[i]), score[i]
        place += np.uint64(floors[place] > own)
        if floors[place] > own:
            left = np.uint64(guide[_slot(own, segments, np.uint32(tag[i] >> 1)) + _ONE]) - place
            while left > _ONE:
                half = left >> _ONE
                place, left = place + half * np.uint64(floors[place + half] > own), left - half
            place += _ONE
        found[i] = place + place + np.uint64(own <= ceilings[place])
