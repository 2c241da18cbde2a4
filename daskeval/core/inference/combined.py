"""Intervals for a sum, a difference or a ratio of two values, made from the intervals of each.

This is Zou and Donner's recovery of variance estimates. It keeps what each interval knows of skew and of rare outcomes.
"""

from abc import abstractmethod
from typing import Protocol

import numpy as np

from daskeval.core.inference.intervals import ALPHA, Interval, Uncertainty
from daskeval.core.state import Counterparts
from daskeval.record import Record
from daskeval.statistics.replicates import Resampling


class HasInterval(Protocol):
    """An `Uncertainty`, or a `Combination` of two."""

    def interval(self, alpha: float = ALPHA) -> Interval: ...

    def strict_interval(self, alpha: float) -> Interval: ...


class Reaches(Record):
    """Some values, with how far their intervals reach on each side."""

    value: np.ndarray
    below: np.ndarray
    above: np.ndarray

    def times(self, sign: np.ndarray | int) -> "Reaches":
        is_kept = np.asarray(sign) > 0
        below = np.where(is_kept, self.below, self.above)
        return Reaches(sign * self.value, below, np.where(is_kept, self.above, self.below))


class Combination(Record):
    """Two uncertain values in each slice. The second may be the reference's, whose slices are in another order."""

    first: Uncertainty
    second: Uncertainty
    correlation: np.ndarray
    counterparts: Counterparts | None = None

    def interval(self, alpha: float = ALPHA) -> Interval:
        return self._of_intervals(self.first.interval(alpha), self.second.interval(alpha))

    def strict_interval(self, alpha: float) -> Interval:
        return self._of_intervals(self.first.strict_interval(alpha), self.second.strict_interval(alpha))

    def _of_intervals(self, first: Interval, second: Interval) -> Interval:
        theirs = [self.second.value, *second]
        if self.counterparts is not None:
            theirs = list(map(self.counterparts.of, theirs))
        with np.errstate(all="ignore"):
            return self._combined(_reaches(self.first.value, *first), _reaches(*theirs))

    @abstractmethod
    def _combined(self, first: Reaches, second: Reaches) -> Interval: ...


class Sum(Combination):
    """The first value plus `sign` times the second, less an offset."""

    sign: int = 1
    offset: float = 0

    def _combined(self, first: Reaches, second: Reaches) -> Interval:
        second = second.times(self.sign)
        value = first.value + second.value - self.offset
        return value - self._reach(first.below, second.below), value + self._reach(first.above, second.above)

    def _reach(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        variance = first**2 + second**2 + 2 * self.sign * self.correlation * first * second
        return np.asarray(np.sqrt(np.maximum(variance, 0)))


class Ratio(Combination):
    """The first value as a share of the second's size. It has no interval where the second may be 0."""

    is_difference: bool = True  # if not, the second is taken from the first beforehand

    def _combined(self, first: Reaches, second: Reaches) -> Interval:
        sign = np.sign(second.value)
        size = second.times(sign)
        low = _least_ratio(first, size, sign * self.correlation)
        high = -_least_ratio(first.times(-1), size, -sign * self.correlation)
        offset = np.where(size.below < size.value, 0 if self.is_difference else sign, np.nan)
        return low - offset, high - offset


def _least_ratio(top: Reaches, bottom: Reaches, correlation: np.ndarray) -> np.ndarray:
    """The r at which the interval of top - r bottom just reaches down to 0, which is a root of Fieller's quadratic."""
    reach = np.where(top.value > top.below, bottom.above, bottom.below)  # a greater divisor lowers a positive ratio
    square = bottom.value**2 - reach**2
    middle = top.value * bottom.value - correlation * top.below * reach
    constant = top.value**2 - top.below**2
    root = np.sqrt(np.maximum(middle**2 - square * constant, 0))
    return np.where(middle > 0, constant / (middle + root), (middle - root) / square)  # whichever does not cancel


def _reaches(value: np.ndarray, low: np.ndarray, high: np.ndarray) -> Reaches:
    return Reaches(value, value - low, high - value)


def correlation(replicates: list[np.ndarray], standard_errors: list[np.ndarray], resampling: Resampling) -> np.ndarray:
    """That of two values whose replicates use the same buckets. Any error that those do not show is independent."""
    first, second = (each - each.mean(axis=1, keepdims=True) for each in replicates)
    scale = resampling.size - 1 if resampling is Resampling.JACKKNIFE else 1
    shown = [np.sqrt(scale * np.mean(each**2, axis=1)) for each in (first, second)]
    with np.errstate(all="ignore"):
        return np.nan_to_num(scale * np.mean(first * second, axis=1) / np.fmax(shown, standard_errors).prod(axis=0))
