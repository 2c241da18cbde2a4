"""Scores as integers in the same order, and a radix sort on those.

`np.sort` cannot carry weights or groups along, and its AVX-512 path is slow on some processors.
"""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import bits_of, float_of, inline, kernel

_MAGNITUDE = np.int64(2**63 - 1)
_RADIX_BITS = 11
_INSERTION_RUN = 32


@inline
def rank_of(score: float) -> int:
    bits = bits_of(np.float64(score) + 0.0)  # the sum turns -0.0 into 0.0
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@inline
def score_of(rank: int) -> float:
    return float_of(rank ^ ((rank >> 63) & _MAGNITUDE))


@inline
def bit_length(span: np.uint64) -> int:
    """From a float's exponent. With no two neighbouring bits set, the conversion cannot round up to a power of two."""
    return max((bits_of(np.float64(span & ~(span >> np.uint64(1)))) >> 52) - 1022, 0)


class Ordered(NamedTuple):
    """Rows by group, and within each from the highest score down."""

    keys: np.ndarray  # ~rank_of(score)
    payload: np.ndarray
    bounds: np.ndarray  # group g is bounds[g]:bounds[g + 1]


def order_by_score(score: np.ndarray, group: np.ndarray, groups: int, payload: np.ndarray) -> Ordered:
    """Sort stably, carrying a number for each row."""
    rows, bounds = len(score), np.zeros(groups + 1, np.int64)
    ordered = Ordered(np.empty(rows, np.int64), np.empty(rows, payload.dtype), bounds)
    longest = _place_in_groups(score, group, payload, *ordered)
    spare = np.empty(longest, np.int64), np.empty(longest, payload.dtype)
    pending = np.empty((longest // _INSERTION_RUN + 1, 2), np.int64)
    _sort_groups(*ordered, *spare, pending, np.empty(1 << _RADIX_BITS, np.int64))
    return ordered


@kernel
def _place_in_groups(
    score: np.ndarray, group: np.ndarray, payload: np.ndarray, keys: np.ndarray, placed: np.ndarray, bounds: np.ndarray
) -> int:
    """Returns the size of the largest. A group's next place is kept where its end belongs, and ends up there."""
    free, filled, longest = bounds[1:], 0, 0
    if len(free) == 1:
        for i in range(len(score)):
            keys[i], placed[i] = ~rank_of(score[i]), payload[i]
        free[0] = len(score)
        return len(score)
    for i in range(len(score)):
        free[np.uint32(group[i])] += 1
    for g in range(len(free)):
        free[g], filled, longest = filled, filled + free[g], max(longest, free[g])
    for i in range(len(score)):
        own = np.uint32(group[i])
        at = np.uint64(free[own])
        free[own] += 1
        keys[at], placed[at] = ~rank_of(score[i]), payload[i]
    return longest


@kernel
def _sort_groups(
    keys: np.ndarray,
    payload: np.ndarray,
    bounds: np.ndarray,
    spare_keys: np.ndarray,
    spare_payload: np.ndarray,
    pending: np.ndarray,
    free: np.ndarray,
) -> None:
    """Partition on the leading bits that differ until runs are short, then finish them by insertion."""
    for g in range(len(bounds) - 1):
        pending[0, 0], pending[0, 1] = bounds[g], bounds[g + 1]
        waiting = 1 if bounds[g + 1] - bounds[g] > _INSERTION_RUN else 0
        while waiting:
            waiting -= 1
            start, stop = pending[waiting, 0], pending[waiting, 1]
            run, carried = keys[start:stop], payload[start:stop]
            lowest = highest = run[0]
            for i in range(len(run)):
                spare_keys[i], spare_payload[i] = run[i], carried[i]
                lowest, highest = min(lowest, run[i]), max(highest, run[i])
            if lowest == highest:
                continue
            span = np.uint64(highest - lowest)
            shift = np.uint64(max(0, bit_length(span) - min(_RADIX_BITS, bit_length(np.uint64(len(run))) + 1)))
            digits = np.int64(span >> shift) + 1
            for digit in range(digits):
                free[digit] = 0
            for i in range(len(run)):
                free[np.uint64(run[i] - lowest) >> shift] += 1
            filled = 0
            for digit in range(digits):
                size, free[digit] = free[digit], filled
                if size > _INSERTION_RUN:
                    pending[waiting, 0], pending[waiting, 1] = start + filled, start + filled + size
                    waiting += 1
                filled += size
            for i in range(len(run)):
                place = np.uint64(spare_keys[i] - lowest) >> shift
                at = np.uint64(free[place])
                run[at], carried[at] = spare_keys[i], spare_payload[i]
                free[place] += 1
        run, carried = keys[bounds[g] : bounds[g + 1]], payload[bounds[g] : bounds[g + 1]]
        for i in range(1, len(run)):
            key, value, at = run[np.uint64(i)], carried[np.uint64(i)], np.uint64(i)
            while at and run[at - np.uint64(1)] > key:
                run[at], carried[at] = run[at - np.uint64(1)], carried[at - np.uint64(1)]
                at -= np.uint64(1)
            run[at], carried[at] = key, value
