"""Metrics of predicted numbers."""

import math

import numpy as np

from daskeval.compiled import difference, inline
from daskeval.compiled.elementary import log1p
from daskeval.metrics.catalogue import LOSS, UNBOUNDED, Family, fraction
from daskeval.metrics.evidence import Estimate, Evidence, total
from daskeval.statistics.binarizers import AbsoluteErrors
from daskeval.statistics.reductions import Point, RankMax

REGRESSION = Family("Regression", "regression", lambda p: p.task == "regression", "a regression (--task regression)")

_ERROR = {"each": True, "limits": LOSS}
_FIT = {"limits": (-math.inf, 1.0), "undefined": "the label is constant"}


def _squared_error(e: Evidence) -> np.ndarray:
    m = e.moments
    return m.error_squares + m.weight * m.error_mean**2


def _label_squares(e: Evidence) -> np.ndarray:
    m = e.moments
    return np.where(m.lowest_label < m.highest_label, m.label_squares, np.nan)


@REGRESSION.metric("lower", default=True, **_ERROR)
def mse(e: Evidence) -> np.ndarray:
    """Mean squared error: the mean of (p - y)²."""
    return _squared_error(e) / e.moments.weight


@REGRESSION.metric("lower", default=True, **_ERROR)
def rmse(e: Evidence) -> np.ndarray:
    """The square root of the mean squared error."""
    return np.sqrt(_squared_error(e) / e.moments.weight)


@REGRESSION.metric("lower", default=True, **_ERROR)
def mae(e: Evidence) -> np.ndarray:
    """Mean absolute error: the mean of |p - y|."""
    return e.moments.absolute_error / e.moments.weight


@REGRESSION.metric("higher", default=True, each=True, **_FIT)
def r2(e: Evidence) -> np.ndarray:
    """The coefficient of determination: 1 - sum((p - y)²) / sum((y - mean(y))²)."""
    return 1 - _squared_error(e) / _label_squares(e)


@REGRESSION.metric("higher", default=True, each=True, **_FIT)
def explained_variance(e: Evidence) -> np.ndarray:
    """R² that forgives a constant offset: 1 - var(p - y) / var(y)."""
    return 1 - e.moments.error_squares / _label_squares(e)


@REGRESSION.metric("lower", default=True, interval=None, overall=np.max, is_fact=True, **_ERROR)
def max_error(e: Evidence) -> np.ndarray:
    """The greatest |p - y|."""
    return np.where(e.moments.weight > 0, e.moments.largest_error, np.nan)


@REGRESSION.metric(None, default=True, each=True, limits=UNBOUNDED)
def mean_error(e: Evidence) -> np.ndarray:
    """The bias: the mean of p - y. The best value is 0."""
    return np.where(e.moments.weight > 0, e.moments.error_mean, np.nan)


@REGRESSION.metric(
    "higher",
    default=True,
    each=True,
    limits=(-math.inf, 1.0),
    undefined="the label is constant, or the rows are too few for so many features",
    requires=(lambda p: p.n_features is not None, "--n-features"),
)
def adjusted_r2(e: Evidence) -> np.ndarray:
    """R² with a penalty for P features: 1 - (1 - r2) (n - 1) / (n - P - 1)."""
    rows = e.moments.weight
    freedom = rows - (e.problem.n_features or 0) - 1
    return np.where(freedom > 0, 1 - _squared_error(e) / _label_squares(e) * (rows - 1) / freedom, np.nan)


@REGRESSION.metric("higher", **_FIT)
def r2_variance_weighted(e: Evidence) -> np.ndarray:
    """The mean R² of the outputs, weighted by their labels' variance."""
    varies = ~np.isnan(_label_squares(e))
    return 1 - total(_squared_error(e) * varies) / total(e.moments.label_squares * varies)


@inline
def _relative_error(label: float, prediction: float, _: None) -> float:
    return abs((prediction - label) / label)


@REGRESSION.metric("lower", undefined="a label is zero (wape allows that)", **_ERROR)
def mape(e: Evidence) -> np.ndarray:
    """Mean absolute percentage error, as a fraction: the mean of |p - y| / |y|."""
    return e.mean(_relative_error)


@inline
def _label_size(label: float, prediction: float, _: None) -> float:
    return abs(label)


@REGRESSION.metric("lower", undefined="every label is zero", **_ERROR)
def wape(e: Evidence) -> np.ndarray:
    """Weighted absolute percentage error, as a fraction: sum(|p - y|) / sum(|y|)."""
    return e.moments.absolute_error / e.sums(_label_size)[0]


@inline
def _squared_log_error(label: float, prediction: float, _: None) -> float:
    return float(difference(log1p(prediction), log1p(label))) ** 2


@REGRESSION.metric("lower", undefined="a label or prediction is -1 or less", **_ERROR)
def msle(e: Evidence) -> np.ndarray:
    """Mean squared logarithmic error: the mean of (ln(1 + p) - ln(1 + y))²."""
    return e.mean(_squared_log_error)


@inline
def _pinball_loss(label: float, prediction: float, quantile: float) -> float:
    shortfall = label - prediction
    return max(quantile * shortfall, (quantile - 1) * shortfall)


@REGRESSION.metric("lower", parameter=fraction("q", "0.9"), **_ERROR)
def pinball(e: Evidence, quantile: float) -> np.ndarray:
    """The loss of a forecast of quantile q: the mean of max(q (y - p), (q - 1) (y - p))."""
    return e.mean(_pinball_loss, quantile)


def _covers(p: Point, share: float) -> np.ndarray:
    return np.where(p.tp >= share * p.positives, p.threshold, np.nan)


@REGRESSION.metric("lower", interval=None, relative_error=True, **_ERROR)
def median_ae(e: Evidence) -> Estimate:
    """The median of |p - y|."""
    # The two middle values. They differ only where half of the weight ends with a step, give or take its rounding.
    errors = AbsoluteErrors(e.problem.outputs)
    upper, lower = (e.ranked(RankMax(_covers, (0.5 + nudge,)), errors) for nudge in (-1e-13, 1e-13))
    assert upper.error is not None and lower.error is not None
    reach = (upper.error + lower.error) / 4  # each lies between its value and that plus its error
    return Estimate((upper.value + lower.value) / 2 + reach, reach)
