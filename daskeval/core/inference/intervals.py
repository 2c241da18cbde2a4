"""Confidence intervals from leaving out one bucket of rows at a time."""

import numpy as np

from daskeval.metrics.catalogue import UNBOUNDED
from daskeval.record import Record

ALPHA = 0.05
MIN_UNITS = 10  # for an interval; it also takes so many members of a class
_FEW_EVENTS = 5
_MAX_LOG_REACH = 50  # keeps an interval's end finite

Interval = tuple[np.ndarray, np.ndarray]  # the low ends and the high ends


class Uncertainty(Record):
    """How much some values would vary from sample to sample. The arrays broadcast to slices by targets."""

    value: np.ndarray
    standard_error: np.ndarray  # NaN where there is too little data for one
    df: np.ndarray
    limits: tuple[float, float] = UNBOUNDED
    trials: np.ndarray | None = None  # between two limits: how many coin tosses would vary as much
    bias: np.ndarray | float = 0  # the interval lies about the value less this, and reaches to the value

    def only_where(self, is_known: np.ndarray) -> "Uncertainty":
        return self.replace(standard_error=np.where(is_known, self.standard_error, np.nan))

    def interval(self, alpha: float = ALPHA) -> Interval:
        """The two-sided interval. It is skewed away from a near limit, as the value's own distribution is."""
        quantile = _t_quantile(alpha, self.df)
        reach = quantile * self.standard_error
        lowest, highest = self.limits
        centre = (self.value - self.bias).clip(lowest, highest)
        with np.errstate(all="ignore"):
            if self.trials is not None:
                span = highest - lowest
                shares = _wilson((centre - lowest) / span, self.trials, quantile, alpha)
                low, high = (np.where(np.isnan(reach), np.nan, lowest + share * span) for share in shares)
            elif self.limits == UNBOUNDED:
                low, high = centre - reach, centre + reach
            else:
                low, high = _on_log_scale(centre, reach, lowest if np.isfinite(lowest) else highest)
        return np.minimum(low, self.value), np.maximum(high, self.value)

    def strict_interval(self, alpha: float) -> Interval:
        """An interval that covers Clopper and Pearson's, as with rare events Wilson's is too narrow in the tails."""
        from scipy.special import betaincinv

        low, high = self.interval(alpha)
        if self.trials is None:
            return low, high
        lowest, highest = self.limits
        span = highest - lowest
        with np.errstate(all="ignore"):
            share = ((self.value - lowest) / span).clip(0, 1)
            hits = share * self.trials
            misses = (1 - share) * self.trials
        exact_low = lowest + span * betaincinv(hits, misses + 1, alpha / 2)
        exact_high = highest - span * betaincinv(misses, hits + 1, alpha / 2)
        return np.where(exact_low < low, exact_low, low), np.where(exact_high > high, exact_high, high)

    def p_value(self, margin: np.ndarray) -> np.ndarray:
        """The two-sided p-value of the values being 0, each first moved towards 0 by its margin."""
        from scipy.special import stdtr

        distance = np.minimum(abs(self.value), abs(self.value - self.bias)) - margin
        with np.errstate(all="ignore"):
            return np.asarray(2 * stdtr(self.df, -np.maximum(distance, 0) / self.standard_error))


def _t_quantile(alpha: float, df: np.ndarray) -> np.ndarray:
    """The standard errors that a two-sided interval reaches. Each distinct df is worked out once."""
    from scipy.special import stdtrit

    distinct, inverse = np.unique(df, return_inverse=True)
    return np.asarray(-stdtrit(distinct, alpha / 2)[inverse].reshape(df.shape))


def _on_log_scale(centre: np.ndarray, reach: np.ndarray, limit: float) -> Interval:
    """An interval that is symmetric in the logarithm of the distance from a value's only limit."""
    gap = centre - limit
    log_reach = np.where(gap == 0, 0 * reach, reach / abs(gap))
    factor = np.exp(np.minimum(log_reach, _MAX_LOG_REACH))
    low, high = np.sort([limit + gap / factor, limit + gap * factor], axis=0)
    return low, high


def _wilson(share: np.ndarray, trials: np.ndarray, quantile: np.ndarray, alpha: float) -> Interval:
    return _wilson_low(share, trials, quantile, alpha), 1 - _wilson_low(1 - share, trials, quantile, alpha)


def _wilson_low(share: np.ndarray, trials: np.ndarray, quantile: np.ndarray, alpha: float) -> np.ndarray:
    """The low end, with Brown, Cai and DasGupta's correction, since it stops short of 0 after one or two events."""
    from scipy.special import gammaincinv

    weight = quantile**2 / trials
    low = (share + weight / 2 - np.sqrt(weight * (share * (1 - share) + weight / 4))) / (1 + weight)
    events = share * trials
    few = (events > 0) & (events < 2.5)
    poisson_low = gammaincinv(events[few], alpha) / events[few] * share[few]
    low[few] = np.minimum(low[few], poisson_low)
    return np.asarray(low.clip(0, 1))


def jackknife(
    value: np.ndarray,
    replicates: np.ndarray,
    occupied: np.ndarray,
    unseen_variance: np.ndarray | float = 0,
    is_biased: bool = False,
) -> Uncertainty:
    """The uncertainty that `replicates` show: values by slice, bucket left out and target.

    `occupied` tells which buckets of each slice have rows.
    """
    n_buckets = occupied.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        shifts = np.where(occupied[..., None], replicates - value[:, None], 0)
        mean_shift = shifts.sum(axis=1) / n_buckets
        squares = np.maximum((shifts**2).sum(axis=1) - n_buckets * mean_shift**2, 0)
        standard_error = np.sqrt(squares * (n_buckets - 1) / n_buckets + unseen_variance)
    bias = (n_buckets - 1) * mean_shift if is_biased else 0
    uncertainty = Uncertainty(value, standard_error, df=np.maximum(n_buckets - 1.0, 1), bias=bias)
    return uncertainty.only_where((n_buckets > 1) & ~np.isnan(value))


def within_limits(uncertainty: Uncertainty, limits: tuple[float, float], trials_at_limit: np.ndarray) -> Uncertainty:
    """The same for a value that cannot pass these limits. At a limit no bucket can move it, so trials are given."""
    if not np.isfinite(limits).all():
        return uncertainty.replace(limits=limits)
    room = (uncertainty.value - limits[0]) * (limits[1] - uncertainty.value)
    with np.errstate(all="ignore"):
        trials = np.where(room > 1e-12, room / uncertainty.standard_error**2, trials_at_limit)
    return uncertainty.replace(limits=limits, trials=trials)


def of_independent_trials(value: np.ndarray, trials: np.ndarray) -> Uncertainty:
    """The uncertainty of a proportion of independent rows, which gives Wilson's interval."""
    with np.errstate(all="ignore"):
        standard_error = np.sqrt(value * (1 - value) / trials)
    uncertainty = Uncertainty(value, standard_error, np.full((1, 1), np.inf), (0.0, 1.0), trials)
    return uncertainty.only_where(trials >= MIN_UNITS)


def of_dependent_trials(uncertainty: Uncertainty, trials: np.ndarray, replicate_trials: np.ndarray) -> Uncertainty:
    """That of a proportion of weighted or clustered rows: Wilson's on an effective size, after Korn and Graubard."""
    by_bucket = trials[:, None] - replicate_trials
    n_buckets = (by_bucket > 1e-12 * trials[:, None]).sum(axis=1)
    with np.errstate(all="ignore"):
        # Units fall into buckets at random, so the buckets' sizes vary by the sum of the units' squared sizes.
        units = trials**2 / (by_bucket.var(axis=1, ddof=1) * by_bucket.shape[1])
    uncertainty = within_limits(uncertainty.only_where(n_buckets >= MIN_UNITS), (0.0, 1.0), units)
    effective = np.asarray(uncertainty.trials)
    # So few hits or misses say little about their own variance: take a unit's rows to stand or fall together.
    few = np.minimum(uncertainty.value, 1 - uncertainty.value) * effective < _FEW_EVENTS
    return uncertainty.replace(trials=np.where(few, np.minimum(effective, units), effective))
