"""Confidence intervals and p-values, from a standard error and the shape of the noise."""

import numpy as np

from daskeval.metrics.catalogue import UNBOUNDED
from daskeval.record import Record

ALPHA = 0.05
_LEAST_ROOM = 2  # standard errors: a limit that is nearer bends an interval no further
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
    skew: Interval | None = None  # how much longer the noise's tail is below, and above, than a normal one
    slack: Interval | None = None  # how far beyond noise the truth may lie below, and above

    def only_where(self, is_known: np.ndarray) -> "Uncertainty":
        return self.replace(standard_error=np.where(is_known, self.standard_error, np.nan))

    def interval(self, alpha: float = ALPHA) -> Interval:
        """The two-sided interval."""
        quantile = _t_quantile(alpha, self.df)
        centre = (self.value - self.bias).clip(*self.limits)
        with np.errstate(all="ignore"):
            below, above = self._reaches(centre, quantile, alpha)
        low = (centre - below).clip(*self.limits)
        high = (centre + above).clip(*self.limits)
        return np.minimum(low, self.value), np.maximum(high, self.value)

    def _reaches(self, centre: np.ndarray, quantile: np.ndarray, alpha: float) -> Interval:
        """How far the interval reaches below and above. It leans away from a near limit, as the value's noise does."""
        reach = quantile * self.standard_error
        if self.slack is not None:  # such a value can be at a limit in truth, so the interval must be able to reach it
            return reach + self.slack[0], reach + self.slack[1]
        bend = self._bend(centre)
        below, above = (_stretch(quantile, skew) for skew in self._skew_left(bend))
        if self.trials is None:
            return _on_log_scale(reach, below, -bend), _on_log_scale(reach, above, bend)
        lowest, highest = self.limits
        share = (centre - lowest) / (highest - lowest)
        low, high = _wilson(share, self.trials, quantile, alpha)
        span = np.where(np.isnan(reach), np.nan, highest - lowest)
        return (share - low) * span * below, (high - share) * span * above

    def _bend(self, centre: np.ndarray) -> np.ndarray:
        """One over the distance to the lower limit, less that for the upper."""
        lowest, highest = self.limits
        least = np.maximum(_LEAST_ROOM * self.standard_error, np.finfo(float).tiny)
        return np.asarray(1 / np.maximum(centre - lowest, least) - 1 / np.maximum(highest - centre, least))

    def _skew_left(self, bend: np.ndarray) -> Interval:
        """The skew on each side that leaning away from a limit has not already allowed for."""
        if self.skew is None:
            return np.zeros(1), np.zeros(1)
        # A bend b adds b z² / 2 to a reach, and a skew s adds s z² / 3.
        allowed_for = 1.5 * self.standard_error * bend
        return np.maximum(self.skew[0] + allowed_for, 0), np.maximum(self.skew[1] - allowed_for, 0)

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
        """The two-sided p-value of differences being 0, each first moved towards 0 by its margin."""
        from scipy.special import stdtr

        def towards_zero(sides: Interval | None) -> np.ndarray | float:
            return 0 if sides is None else np.where(self.value > 0, *sides)

        distance = np.minimum(abs(self.value), abs(self.value - self.bias)) - margin - towards_zero(self.slack)
        skew = np.maximum(towards_zero(self.skew), 0)
        with np.errstate(all="ignore"):
            excess = np.maximum(distance / self.standard_error - skew / 6, 0)
            quantile = 2 / (1 / excess + np.sqrt(1 / excess**2 + 4 / 3 * skew / excess))  # undoes `_stretch`
        return np.asarray(2 * stdtr(self.df, -np.where(excess == 0, 0, quantile)))


def _stretch(quantile: np.ndarray, skew: np.ndarray) -> np.ndarray:
    """How many times further an interval must reach into a skewed tail, by Cornish and Fisher's expansion for t."""
    return np.asarray(1 + skew * (2 * quantile**2 + 1) / (6 * quantile))


def _t_quantile(alpha: float, df: np.ndarray) -> np.ndarray:
    """The standard errors that a two-sided interval reaches. Each distinct df is worked out once."""
    from scipy.special import stdtrit

    distinct, inverse = np.unique(df, return_inverse=True)
    return np.asarray(-stdtrit(distinct, alpha / 2)[inverse].reshape(df.shape))


def _on_log_scale(reach: np.ndarray, stretch: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """A reach that is taken in the logarithm of the distance from a limit, which lies ahead if the bend is negative.

    Away from the limit it is stretched afterwards, or it would grow beyond all reason.
    """
    towards_limit = np.expm1(reach * stretch * bend) / bend
    away = stretch * np.expm1(np.minimum(reach * bend, _MAX_LOG_REACH)) / bend
    return np.select([bend < 0, bend > 0], [towards_limit, away], reach * stretch)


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
