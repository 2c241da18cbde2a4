"""`np.searchsorted` for many segments at once, in about the time of one look-up for each score."""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import bits_of, float_of, inline, kernel, pooled, pooled_zeros
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.ordering import bit_length

_ONE = np.uint32(1)
_LARGEST = float(np.finfo(np.float64).max)

# The columns of a segment's scale, which maps its scores to its slots of the guide.
_SCALE_WIDTH = 5
_LIFT, _TOP_HEIGHT, _SHIFT, _FIRST_SLOT, _LAST_SLOT = range(_SCALE_WIDTH)


class _Index(NamedTuple):
    """The arrays of `Marks`, in the form that kernels take."""

    floors: np.ndarray  # the low end of each place's mark
    ceilings: np.ndarray
    scales: np.ndarray
    guide: np.ndarray


class Marks:
    """Scores, or ranges of them, from the highest down. Segment s has marks offsets[s]:offsets[s + 1].

    A segment has a *place* for each mark, which takes the scores in it and just above it, and a last one for those
    below them all. So mark m has place m + s. A *guide* cuts the scores into a few slots for each mark, and holds the
    first place of each slot, which leaves little or nothing to search.
    """

    def __init__(self, offsets: np.ndarray, low: np.ndarray, high: np.ndarray, slots_per_mark: int) -> None:
        segments = len(offsets) - 1
        self.places = len(low) + segments
        floors = pooled(self.places)
        ceilings = floors if high is low else pooled(self.places)
        scales = pooled((segments, _SCALE_WIDTH), np.int64)
        guide = pooled_zeros(len(low) * slots_per_mark + 2 * segments + 1, np.uint32)
        self._index = _Index(floors, ceilings, scales, guide)
        _build_index(offsets, low, high, slots_per_mark, self._index)

    def find(self, entries: Entries) -> np.ndarray:
        """Return twice each entry's place, plus one if it lies in the mark there."""
        found = pooled(len(entries.score), np.uint32)
        _find(self._index, entries.score, entries.tag, found)
        return found


@inline
def _height(score: float, lift: float) -> int:
    """Return an integer that never falls as the score rises: the bits of the lifted score, or 0 if that is negative."""
    return int(max(bits_of(np.float64(score) + lift), 0))


@inline
def _slot(score: float, scales: np.ndarray, segment: int | np.uint32) -> np.uint64:
    """Return a score's slot in the guide. A lower score never has an earlier slot."""
    height = _height(score, float_of(scales[segment, _LIFT]))
    depth = np.uint64(max(scales[segment, _TOP_HEIGHT] - height, 0))
    slot = scales[segment, _FIRST_SLOT] + np.int64(depth >> np.uint64(scales[segment, _SHIFT] & 63))
    return np.uint64(min(slot, scales[segment, _LAST_SLOT]))


@kernel
def _build_index(offsets: np.ndarray, low: np.ndarray, high: np.ndarray, slots_per_mark: int, index: _Index) -> None:
    floors, ceilings, scales, guide = index
    slots = 0
    for segment in range(len(scales)):
        first, stop = offsets[segment], offsets[segment + 1]
        top = bottom = 1.0
        if stop > first:  # take the inner edges, since the outer ones may be far out, and would waste the slots
            top = low[first]
            bottom = min(top, high[stop - 1])
        # Slots follow a float's bits, nearly all of which lie close to 0. So marks that reach 0 are lifted clear of it.
        lift = 0.0 if bottom > 0 else min(top - bottom - bottom, _LARGEST) + 0.0
        span = _height(top, lift) - _height(bottom, lift)
        shift = bit_length(np.uint64(span) // np.uint64((stop - first) * slots_per_mark + 1))
        last_slot = slots + (span >> shift) + 1
        scales[segment, _LIFT] = bits_of(lift)
        scales[segment, _TOP_HEIGHT] = _height(top, lift)
        scales[segment, _SHIFT] = shift
        scales[segment, _FIRST_SLOT] = slots
        scales[segment, _LAST_SLOT] = last_slot

        # Count each place in the slot after its own.
        for mark in range(np.uint64(first), np.uint64(stop)):
            place = mark + np.uint64(segment)
            floors[place], ceilings[place] = low[mark], high[mark]
            guide[_slot(low[mark], scales, segment) + _ONE] += _ONE
        floors[stop + segment] = ceilings[stop + segment] = -np.inf
        slots = last_slot + 1
        guide[slots] += _ONE

    # The running sum of those counts is each slot's first place.
    passed = np.uint64(0)
    for slot in range(slots + 1):
        passed += guide[slot]
        guide[slot] = passed


@kernel
def _find(index: _Index, score: np.ndarray, tag: np.ndarray, found: np.ndarray) -> None:
    """Find slots, then their first places, then the right places. In short loops, the cache misses overlap."""
    floors, ceilings, scales, guide = index
    if len(scales) == 1:  # which lets the compiler use vectors
        for i in range(len(score)):
            found[i] = _slot(score[i], scales, 0)
    else:
        for i in range(len(score)):
            found[i] = _slot(score[i], scales, np.uint32(tag[i] >> 1))
    for i in range(len(score)):
        found[i] = guide[found[i]]
    for i in range(len(score)):
        value = score[i]
        place = np.uint64(found[i])
        place += np.uint64(floors[place] > value)
        if floors[place] > value:  # the slot is crowded, which is rare: bisect the rest of it
            next_slot = _slot(value, scales, np.uint32(tag[i] >> 1)) + _ONE
            left = np.uint64(guide[next_slot]) - place
            while left > _ONE:
                half = left >> _ONE
                place += half * np.uint64(floors[place + half] > value)
                left -= half
            place += _ONE
        found[i] = place + place + np.uint64(value <= ceilings[place])
