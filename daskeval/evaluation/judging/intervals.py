"""Confidence intervals from leaving out one bucket of rows at a time."""

from typing import NamedTuple

import numpy as np

from daskeval.evaluation.judging import student
from daskeval.metrics.catalogue import UNBOUNDED

ALPHA = 0.05
FEWEST = 10  # units, and members of a class
_FEW_EVENTS = 5


class Uncertainty(NamedTuple):
    """How much some values would vary from sample to sample. The arrays broadcast to slices by columns."""

    value: np.ndarray
    error: np.ndarray  # the standard error; NaN where there is too little data for one
    freedom: np.ndarray
    limits: tuple[float, float] = UNBOUNDED
    trials: np.ndarray | None = None  # between two limits: how many coin tosses would vary as much
    bias: np.ndarray | float = 0  # the interval lies about the value less this, and reaches to the value

    def where(self, enough: np.ndarray) -> "Uncertainty":
        return self._replace(error=np.where(enough, self.error, np.nan))

    def interval(self, alpha: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
        """Skewed away from a near limit, as the value's own distribution is."""
        quantile = student.quantiles(alpha, self.freedom)
        (lowest, highest), reach = self.limits, quantile * self.error
        centre = (self.value - self.bias).clip(lowest, highest)
        with np.errstate(all="ignore"):
            if self.trials is not None:
                shares = _wilson((centre - lowest) / (highest - lowest), self.trials, quantile, alpha)
                low, high = (np.where(np.isnan(reach), np.nan, lowest + share * (highest - lowest)) for share in shares)
            elif self.limits == UNBOUNDED:
                low, high = centre - reach, centre + reach
            else:
                limit = lowest if np.isfinite(lowest) else highest
                gap = centre - limit
                factor = np.exp(np.minimum(np.where(gap == 0, 0 * reach, reach / abs(gap)), 50))
                low, high = np.sort([limit + gap / factor, limit + gap * factor], axis=0)
        return np.minimum(low, self.value), np.maximum(high, self.value)

    def strict_interval(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """No narrower than Clopper and Pearson's, since with rare events Wilson's is too narrow far in the tails."""
        low, high = self.interval(alpha)
        if self.trials is None:
            return low, high
        from scipy.special import betaincinv

        lowest, highest = self.limits
        with np.errstate(all="ignore"):
            share = ((self.value - lowest) / (highest - lowest)).clip(0, 1)
            hits, misses = share * self.trials, (1 - share) * self.trials
        below, above = betaincinv(hits, misses + 1, alpha / 2), betaincinv(misses, hits + 1, alpha / 2)
        exact_low, exact_high = lowest + below * (highest - lowest), highest - above * (highest - lowest)
        return np.where(exact_low < low, exact_low, low), np.where(exact_high > high, exact_high, high)

    def chance_of_zero(self, margin: np.ndarray) -> np.ndarray:
        """The two-sided p-value of the values, each first moved towards 0 by its margin."""
        distance = np.minimum(abs(self.value), abs(self.value - self.bias)) - margin
        with np.errstate(all="ignore"):
            return student.tails(np.maximum(distance, 0) / self.error, self.freedom)


def _wilson(share: np.ndarray, trials: np.ndarray, quantile: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """With Brown, Cai and DasGupta's correction, since it stops short of 0 after one or two events."""

    def lowest(share: np.ndarray) -> np.ndarray:
        weight, events = quantile**2 / trials, share * trials
        low = (share + weight / 2 - np.sqrt(weight * (share * (1 - share) + weight / 4))) / (1 + weight)
        if (few := (events > 0) & (events < 2.5)).any():
            from scipy.special import gammaincinv

            low[few] = np.minimum(low[few], gammaincinv(events[few], alpha) / events[few] * share[few])
        return np.asarray(low.clip(0, 1))

    return lowest(share), 1 - lowest(1 - share)


def jackknife(
    value: np.ndarray,
    replicates: np.ndarray,
    occupied: np.ndarray,
    unseen: np.ndarray | float = 0,
    biased: bool = False,
) -> Uncertainty:
    """From values by slice, bucket left out and column, and the buckets of each slice that have rows."""
    count = occupied.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        shifts = np.where(occupied[..., None], replicates - value[:, None], 0)
        mean = shifts.sum(axis=1) / count
        error = np.sqrt(np.maximum((shifts**2).sum(axis=1) - count * mean**2, 0) * (count - 1) / count + unseen)
    error = np.where((count > 1) & ~np.isnan(value), error, np.nan)
    return Uncertainty(value, error, np.maximum(count - 1.0, 1), bias=(count - 1) * mean if biased else 0)


def within(spread: Uncertainty, limits: tuple[float, float], fewest_trials: np.ndarray) -> Uncertainty:
    """`fewest_trials` stands in where a value is at a limit, and so no bucket can move it."""
    if not np.isfinite(limits).all():
        return spread._replace(limits=limits)
    room = (spread.value - limits[0]) * (limits[1] - spread.value)
    with np.errstate(all="ignore"):
        return spread._replace(limits=limits, trials=np.where(room > 1e-12, room / spread.error**2, fewest_trials))


def of_proportion(
    spread: Uncertainty, trials: np.ndarray, replicate_trials: np.ndarray, independent: bool
) -> Uncertainty:
    """Wilson's interval on the effective sample size, after Korn and Graubard."""
    if independent:
        error = np.where((trials >= FEWEST) & ~np.isnan(spread.value), np.nan_to_num(spread.error), np.nan)
        return Uncertainty(spread.value, error, np.full_like(spread.freedom, np.inf), (0.0, 1.0), trials)
    by_bucket = trials[:, None] - replicate_trials
    occupied = (by_bucket > 1e-12 * trials[:, None]).sum(axis=1)
    with np.errstate(all="ignore"):
        # Units fall into buckets at random, so the buckets' sizes vary by the sum of the units' squared sizes.
        units = trials**2 / (by_bucket.var(axis=1, ddof=1) * by_bucket.shape[1])
    spread = within(spread.where(occupied >= FEWEST), (0.0, 1.0), units)
    effective = np.asarray(spread.trials)
    # So few hits or misses say little about their own variance: take a unit's rows to stand or fall together.
    few = np.minimum(spread.value, 1 - spread.value) * effective < _FEW_EVENTS
    return spread._replace(trials=np.where(few, np.minimum(effective, units), effective))
