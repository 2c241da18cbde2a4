"""The uncertainty that a value's replicates show. Replicates are arrays of slices by replicates by targets."""

import numpy as np

from daskeval.core.inference.intervals import Interval, Uncertainty
from daskeval.metrics.catalogue import UNBOUNDED
from daskeval.record import Record

MIN_UNITS = 10  # for an interval; it also takes so many members of a class
MIN_EFFECTIVE_BUCKETS = 5
_FEW_EVENTS = 5

# A sample understates a heavy tail, and most of all when it has missed it. So skew past the first of these, and
# kurtosis past the second, count several times over. The figures are those at which simulated coverage holds.
_MILD_SKEW = 0.18
_MILD_KURTOSIS = 5
_HEAVY_TAIL_GAIN = 4.5
_CHANCE_SKEW = 0.04  # of a slice's own is passed over, as normal noise usually shows more
_LIKE_SIZE = 4  # slices within this factor of each other's rows show each other their skew

# A maximum's bias falls at least as fast as one over the root of the rows, so halving them adds this share of it.
_BIAS_FROM_HALVING = np.sqrt(2) - 1
_FURTHEST_HALF = 2.5  # standard errors, which is about where the furthest lies if the noise is normal
_STUCK_SHARE = 0.25  # of the halves


class Buckets(Record):
    """The buckets that some values rest on. Arrays have a row for each slice."""

    occupied: np.ndarray  # by bucket
    effective: np.ndarray  # how many equal buckets would tell as much
    rows: np.ndarray

    @property
    def count(self) -> np.ndarray:
        return np.asarray(self.occupied.sum(axis=1, keepdims=True))

    @property
    def df(self) -> np.ndarray:
        return np.asarray(np.fmax(np.round(self.effective) - 1, 1))


def effective_buckets(weight: np.ndarray) -> np.ndarray:
    """Kish's effective number, from weights by slice, bucket and target."""
    with np.errstate(all="ignore"):
        shares = weight / weight.sum(axis=1, keepdims=True)
        return np.asarray(1 / (shares**2).sum(axis=1))


def effective_units(weight: np.ndarray) -> np.ndarray:
    """The same for units. They fall into buckets at random, so the buckets vary by the sum of their squared sizes."""
    with np.errstate(all="ignore"):
        return np.asarray(weight.sum(axis=1) ** 2 / (weight.var(axis=1, ddof=1) * weight.shape[1]))


def jackknife(
    value: np.ndarray,
    replicates: np.ndarray,
    buckets: Buckets,
    limits: tuple[float, float] = UNBOUNDED,
    added_variance: np.ndarray | float = 0,
    least_error: np.ndarray | float = 0,
    is_biased: bool = False,
) -> Uncertainty:
    """The uncertainty that values with each bucket left out show."""
    count = buckets.count
    occupied = buckets.occupied[..., None]
    with np.errstate(all="ignore"):
        shifts = np.where(occupied, replicates - value[:, None], 0)
        mean_shift = shifts.sum(axis=1) / count
        influences = np.where(occupied, mean_shift[:, None] - shifts, 0)
        variance = (influences**2).sum(axis=1) * (count - 1) / count + added_variance
        standard_error = np.where(count > 1, np.maximum(np.sqrt(variance), least_error), np.nan)
        scale = standard_error * np.sqrt(count / (count - 1))
        skew = _skew(influences / scale[:, None], buckets, is_two_tailed=limits == UNBOUNDED)
    bias = (count - 1) * mean_shift if is_biased else 0
    return Uncertainty(value, standard_error, buckets.df, limits, bias=bias, skew=skew).only_where(~np.isnan(value))


def _skew(influences: np.ndarray, buckets: Buckets, is_two_tailed: bool) -> Interval:
    """The skew to allow for on each side, given each bucket's influence in standard errors."""
    squares = influences * influences
    own = (squares * influences).sum(axis=1)
    usual = _mean_of_like_sizes(own, buckets)
    own -= own.clip(-_CHANCE_SKEW, _CHANCE_SKEW)
    sides = np.nan_to_num([np.fmax(-own, -usual), np.fmax(own, usual)])
    sides += _HEAVY_TAIL_GAIN * np.maximum(sides - _MILD_SKEW, 0)
    if is_two_tailed:  # a huge error one way shows that there may be some the other way
        excess = (squares * squares).sum(axis=1) - _MILD_KURTOSIS / buckets.count
        sides = np.fmax(sides, _HEAVY_TAIL_GAIN * np.fmax(excess, _mean_of_like_sizes(excess, buckets)))
    return sides[0], sides[1]


def _mean_of_like_sizes(values: np.ndarray, buckets: Buckets) -> np.ndarray:
    """For each slice, the mean of the known values of the slices that have about as many rows."""
    rows = buckets.rows
    order = np.argsort(rows)
    first = np.searchsorted(rows[order], rows / _LIKE_SIZE)
    stop = np.searchsorted(rows[order], rows * _LIKE_SIZE, "right")

    def summed(terms: np.ndarray) -> np.ndarray:
        running = np.pad(terms[order].cumsum(axis=0), ((1, 0), (0, 0)))
        return np.asarray(running[stop] - running[first])

    is_known = np.isfinite(values) & (buckets.count >= MIN_UNITS)
    return np.asarray(summed(np.where(is_known, values, 0)) / summed(is_known))


def half_samples(
    value: np.ndarray,
    replicates: np.ndarray,
    buckets: Buckets,
    limits: tuple[float, float] = UNBOUNDED,
    added_variance: np.ndarray | float = 0,
    noise_bias: float = 0,
) -> Uncertainty:
    """The uncertainty that values on halves of the buckets show. A half varies about the whole as that does in truth.

    Unlike the jackknife, this holds for quantiles and maxima. The halves' drift shows the bias of picking the best.
    """
    shifts = replicates - value[:, None]
    known = (~np.isnan(shifts)).sum(axis=1)
    with np.errstate(all="ignore"):
        drift = np.nansum(shifts, axis=1) / known
        variance = np.nansum(shifts**2, axis=1) / known - drift**2
        # Among ties a value moves seldom but far, and two standard errors must reach as far.
        is_stuck = (shifts == 0).mean(axis=1) > _STUCK_SHARE
        furthest = np.fmax.reduce(abs(shifts - drift[:, None]), axis=1)
        least_error = np.where(is_stuck, (furthest + abs(drift)) / 2, furthest / _FURTHEST_HALF)
        standard_error = np.sqrt(np.maximum(variance, least_error**2) + added_variance)
    bias = drift / _BIAS_FROM_HALVING
    slack = np.maximum(bias, noise_bias * standard_error), np.maximum(-bias, 0)
    return Uncertainty(value, standard_error, buckets.df, limits, slack=slack)


def with_trials(uncertainty: Uncertainty, at_limit: np.ndarray, most: np.ndarray | float = np.inf) -> Uncertainty:
    """Treat a value between two limits as a proportion. At a limit no bucket can move it, so trials are given."""
    lowest, highest = uncertainty.limits
    room = (uncertainty.value - lowest) * (highest - uncertainty.value)
    with np.errstate(all="ignore"):
        trials = np.where(room > 1e-12, room / uncertainty.standard_error**2, at_limit)
    return uncertainty.replace(trials=np.minimum(trials, most))


def of_independent_trials(value: np.ndarray, trials: np.ndarray) -> Uncertainty:
    """The uncertainty of a proportion of independent rows, which gives Wilson's interval."""
    with np.errstate(all="ignore"):
        standard_error = np.sqrt(value * (1 - value) / trials)
    uncertainty = Uncertainty(value, standard_error, np.full((1, 1), np.inf), (0.0, 1.0), trials)
    return uncertainty.only_where(trials >= MIN_UNITS)


def of_dependent_trials(uncertainty: Uncertainty, trials_by_bucket: np.ndarray) -> Uncertainty:
    """That of a proportion of weighted or clustered rows: Wilson's on an effective size, after Korn and Graubard."""
    trials = trials_by_bucket.sum(axis=1)
    n_buckets = (trials_by_bucket > 1e-12 * trials[:, None]).sum(axis=1)
    units = effective_units(trials_by_bucket)
    uncertainty = with_trials(uncertainty.only_where(n_buckets >= MIN_UNITS), units)
    effective = np.asarray(uncertainty.trials)
    # So few hits or misses say little about their own variance: take a unit's rows to stand or fall together.
    few = np.minimum(uncertainty.value, 1 - uncertainty.value) * effective < _FEW_EVENTS
    return uncertainty.replace(trials=np.where(few, np.minimum(effective, units), effective))
