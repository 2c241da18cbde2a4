"""Scores as integers in the same order, and a radix sort on those.

`np.sort` cannot carry weights or groups along, and its AVX-512 path is slow on some processors.
"""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import bits_of, float_of, inline, kernel, pooled

_MAGNITUDE = np.int64(2**63 - 1)  # all bits but the sign
_RADIX_BITS = 11
_INSERTION_RUN = 32  # rows that are few enough to sort by insertion


@inline
def rank_of(score: float) -> int:
    """Return a score's position among all float64 values, counted from 0.0."""
    bits = bits_of(np.float64(score) + 0.0)  # the sum turns -0.0 into 0.0
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@inline
def score_of(rank: int) -> float:
    """Undo `rank_of`."""
    return float_of(rank ^ ((rank >> 63) & _MAGNITUDE))


@inline
def bit_length(span: np.uint64) -> int:
    """Do as `int.bit_length`, from a float's exponent."""
    sparse = span & ~(span >> np.uint64(1))  # with no two neighbouring bits set, it cannot round up to a power of two
    return max((bits_of(np.float64(sparse)) >> 52) - 1022, 0)


class Ordered(NamedTuple):
    """Rows by group, and within each from the highest score down."""

    keys: np.ndarray  # ~rank_of(score), which rises as the score falls
    payload: np.ndarray
    offsets: np.ndarray  # group g is offsets[g]:offsets[g + 1]


class _Scratch(NamedTuple):
    """The working space of a sort."""

    keys: np.ndarray  # a copy of the run that is being partitioned
    payload: np.ndarray
    pending: np.ndarray  # a stack of the start and stop of runs that are still to be partitioned
    next_place: np.ndarray  # for each digit


def order_by_score(score: np.ndarray, group: np.ndarray, groups: int, payload: np.ndarray) -> Ordered:
    """Sort stably, carrying a number for each row."""
    rows = len(score)
    ordered = Ordered(pooled(rows, np.int64), pooled(rows, payload.dtype), np.zeros(groups + 1, np.int64))
    longest = _place_in_groups(score, group, payload, *ordered)
    scratch = _Scratch(
        keys=pooled(longest, np.int64),
        payload=pooled(longest, payload.dtype),
        pending=pooled((longest // _INSERTION_RUN + 1, 2), np.int64),
        next_place=np.empty(1 << _RADIX_BITS, np.int64),
    )
    _sort_groups(*ordered, scratch)
    return ordered


@kernel
def _place_in_groups(
    score: np.ndarray, group: np.ndarray, payload: np.ndarray, keys: np.ndarray, placed: np.ndarray, offsets: np.ndarray
) -> int:
    """Bring each group's keys and payload together, fill in the offsets, and return the size of the largest group."""
    next_place = offsets[1:]  # once a group is placed, its next place is its end
    if len(next_place) == 1:
        for i in range(len(score)):
            keys[i], placed[i] = ~rank_of(score[i]), payload[i]
        next_place[0] = len(score)
        return len(score)
    for i in range(len(score)):
        next_place[np.uint32(group[i])] += 1
    filled = longest = 0
    for g in range(len(next_place)):
        size = next_place[g]
        next_place[g] = filled
        filled += size
        longest = max(longest, size)
    for i in range(len(score)):
        own = np.uint32(group[i])
        at = np.uint64(next_place[own])
        next_place[own] += 1
        keys[at], placed[at] = ~rank_of(score[i]), payload[i]
    return longest


@kernel
def _sort_groups(keys: np.ndarray, payload: np.ndarray, offsets: np.ndarray, scratch: _Scratch) -> None:
    """Partition each group until its runs are short, and then finish it by insertion."""
    pending = scratch.pending
    for g in range(len(offsets) - 1):
        first, end = offsets[g], offsets[g + 1]
        pending[0, 0], pending[0, 1] = first, end
        waiting = 1 if end - first > _INSERTION_RUN else 0
        while waiting:
            waiting -= 1
            start, stop = pending[waiting, 0], pending[waiting, 1]
            waiting = _partition(keys[start:stop], payload[start:stop], start, scratch, waiting)
        _insertion_sort(keys[first:end], payload[first:end])


@inline
def _partition(keys: np.ndarray, payload: np.ndarray, start: int, scratch: _Scratch, waiting: int) -> int:
    """Order a run by the leading bits in which its keys differ. Stack the long parts, and return the stack's height."""
    old_keys, old_payload, pending, next_place = scratch
    lowest = highest = keys[0]
    for i in range(len(keys)):
        key = keys[i]
        old_keys[i], old_payload[i] = key, payload[i]
        lowest = min(lowest, key)
        highest = max(highest, key)
    if lowest == highest:
        return waiting

    span = np.uint64(highest - lowest)
    digit_bits = min(_RADIX_BITS, bit_length(np.uint64(len(keys))) + 1)
    shift = np.uint64(max(0, bit_length(span) - digit_bits))
    digits = np.int64(span >> shift) + 1
    for digit in range(digits):
        next_place[digit] = 0
    for i in range(len(keys)):
        next_place[np.uint64(keys[i] - lowest) >> shift] += 1

    filled = 0
    for digit in range(digits):
        size = next_place[digit]
        next_place[digit] = filled
        if size > _INSERTION_RUN:
            pending[waiting, 0], pending[waiting, 1] = start + filled, start + filled + size
            waiting += 1
        filled += size

    for i in range(len(keys)):
        own_digit = np.uint64(old_keys[i] - lowest) >> shift
        at = np.uint64(next_place[own_digit])
        keys[at], payload[at] = old_keys[i], old_payload[i]
        next_place[own_digit] += 1
    return waiting


@inline
def _insertion_sort(keys: np.ndarray, payload: np.ndarray) -> None:
    one = np.uint64(1)
    for i in range(1, len(keys)):
        at = np.uint64(i)
        key, carried = keys[at], payload[at]
        while at and keys[at - one] > key:
            keys[at], payload[at] = keys[at - one], payload[at - one]
            at -= one
        keys[at], payload[at] = key, carried
