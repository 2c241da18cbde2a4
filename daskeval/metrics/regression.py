"""Metrics of predicted numbers."""

import math

import numpy as np

from daskeval.compiled import difference, inline
from daskeval.compiled.elementary import log1p
from daskeval.metrics import needs
from daskeval.metrics.catalogue import LOSS, UNBOUNDED, Family, fraction_parameter
from daskeval.metrics.group_stats import Estimate, GroupStats, total
from daskeval.statistics.binarizers import AbsoluteErrors
from daskeval.statistics.moments import MomentColumns, SwappedMoments
from daskeval.statistics.reductions import Point, RankMax

REGRESSION = Family("Regression", "regression", needs.REGRESSION)

_ERROR = {"per_target": True, "limits": LOSS}
_GOODNESS_OF_FIT = {"limits": (-math.inf, 1.0), "undefined": "the label is constant"}


def _squared_error(stats: GroupStats) -> np.ndarray:
    moments = stats.moments
    return moments.error_squares + moments.weight * moments.error_mean**2


def label_squares(moments: MomentColumns) -> np.ndarray:
    """The labels' squares about their mean, or NaN if they are constant, where rounding may have left a trace."""
    return np.where(moments.lowest_label < moments.highest_label, moments.label_squares, np.nan)


@REGRESSION.metric("lower", default=True, is_mean=True, **_ERROR)
def mse(stats: GroupStats) -> np.ndarray:
    """Mean squared error: the mean of (p - y)²."""
    return _squared_error(stats) / stats.moments.weight


@REGRESSION.metric("lower", default=True, **_ERROR)
def rmse(stats: GroupStats) -> np.ndarray:
    """The square root of the mean squared error."""
    return np.sqrt(_squared_error(stats) / stats.moments.weight)


@REGRESSION.metric("lower", default=True, is_mean=True, **_ERROR)
def mae(stats: GroupStats) -> np.ndarray:
    """Mean absolute error: the mean of |p - y|."""
    return stats.moments.absolute_error / stats.moments.weight


@REGRESSION.metric("higher", default=True, per_target=True, **_GOODNESS_OF_FIT)
def r2(stats: GroupStats) -> np.ndarray:
    """The coefficient of determination: 1 - sum((p - y)²) / sum((y - mean(y))²)."""
    return 1 - _squared_error(stats) / label_squares(stats.moments)


@REGRESSION.metric("higher", default=True, per_target=True, **_GOODNESS_OF_FIT)
def explained_variance(stats: GroupStats) -> np.ndarray:
    """R² that forgives a constant offset: 1 - var(p - y) / var(y)."""
    return 1 - stats.moments.error_squares / label_squares(stats.moments)


@REGRESSION.metric("lower", default=True, interval=None, overall="max", **_ERROR)
def max_error(stats: GroupStats) -> np.ndarray:
    """The greatest |p - y|."""
    return np.where(stats.moments.weight > 0, stats.moments.largest_error, np.nan)


@REGRESSION.metric(None, best=0.0, default=True, per_target=True, limits=UNBOUNDED, is_mean=True)
def mean_error(stats: GroupStats) -> np.ndarray:
    """The bias: the mean of p - y. The best value is 0."""
    return np.where(stats.moments.weight > 0, stats.moments.error_mean, np.nan)


@REGRESSION.metric(
    "higher",
    default=True,
    per_target=True,
    limits=(-math.inf, 1.0),
    undefined="the label is constant, or the rows are too few for so many features",
    requires=needs.N_FEATURES,
)
def adjusted_r2(stats: GroupStats) -> np.ndarray:
    """R² with a penalty for P features: 1 - (1 - r2) (n - 1) / (n - P - 1)."""
    rows = stats.moments.weight
    df = rows - (needs.n_features(stats.task) or 0) - 1
    return np.where(df > 0, 1 - _squared_error(stats) / label_squares(stats.moments) * (rows - 1) / df, np.nan)


@REGRESSION.metric("higher", **_GOODNESS_OF_FIT)
def r2_variance_weighted(stats: GroupStats) -> np.ndarray:
    """The mean R² of the outputs, weighted by their labels' variance."""
    varies = ~np.isnan(label_squares(stats.moments))
    return 1 - total(_squared_error(stats) * varies) / total(stats.moments.label_squares * varies)


@REGRESSION.metric("higher", per_target=True, limits=(-1.0, 1.0), undefined="the label or the prediction is constant")
def pearson(stats: GroupStats) -> np.ndarray:
    """Pearson's correlation of labels and predictions: cov(y, p) / sqrt(var(y) var(p))."""
    swapped = MomentColumns(*np.moveaxis(stats.table(SwappedMoments(stats.task.n_outputs)), 2, 0))
    of_labels = label_squares(stats.moments)
    of_predictions = label_squares(swapped)
    products = (of_labels + of_predictions - stats.moments.error_squares) / 2
    return np.asarray(products / np.sqrt(of_labels) / np.sqrt(of_predictions)).clip(-1, 1)


@inline
def _relative_error(label: float, prediction: float, _: None) -> float:
    return abs((prediction - label) / label)


@REGRESSION.metric("lower", undefined="a label is zero (wape allows that)", is_mean=True, **_ERROR)
def mape(stats: GroupStats) -> np.ndarray:
    """Mean absolute percentage error, as a fraction: the mean of |p - y| / |y|."""
    return stats.mean(_relative_error)


@inline
def _symmetric_error(label: float, prediction: float, _: None) -> float:
    size = abs(prediction) + abs(label)
    return 2 * abs(prediction - label) / size if size else 0.0


@REGRESSION.metric("lower", per_target=True, limits=(0.0, 2.0), is_mean=True)
def smape(stats: GroupStats) -> np.ndarray:
    """Symmetric MAPE, from 0 to 2: the mean of 2 |p - y| / (|p| + |y|), with 0 / 0 as 0."""
    return stats.mean(_symmetric_error)


@inline
def _label_size(label: float, prediction: float, _: None) -> float:
    return abs(label)


@REGRESSION.metric("lower", undefined="every label is zero", **_ERROR)
def wape(stats: GroupStats) -> np.ndarray:
    """Weighted absolute percentage error, as a fraction: sum(|p - y|) / sum(|y|)."""
    return stats.moments.absolute_error / stats.sums(_label_size)[0]


@REGRESSION.metric(None, best=0.0, per_target=True, limits=UNBOUNDED, undefined="every label is zero")
def relative_bias(stats: GroupStats) -> np.ndarray:
    """The bias as a fraction of the labels' size: sum(p - y) / sum(|y|). The best value is 0."""
    return stats.moments.error_mean / stats.mean(_label_size)


@inline
def _squared_log_error(label: float, prediction: float, _: None) -> float:
    return float(difference(log1p(prediction), log1p(label))) ** 2


@REGRESSION.metric("lower", undefined="a label or prediction is -1 or less", is_mean=True, **_ERROR)
def msle(stats: GroupStats) -> np.ndarray:
    """Mean squared logarithmic error: the mean of (ln(1 + p) - ln(1 + y))²."""
    return stats.mean(_squared_log_error)


@REGRESSION.metric("lower", undefined="a label or prediction is -1 or less", **_ERROR)
def rmsle(stats: GroupStats) -> np.ndarray:
    """The square root of the mean squared logarithmic error."""
    return np.sqrt(stats.mean(_squared_log_error))


@inline
def _pinball_loss(label: float, prediction: float, quantile: float) -> float:
    shortfall = label - prediction
    return max(quantile * shortfall, (quantile - 1) * shortfall)


@REGRESSION.metric("lower", parameter=fraction_parameter("q", "0.9"), is_mean=True, **_ERROR)
def pinball(stats: GroupStats, quantile: float) -> np.ndarray:
    """The loss of a forecast of quantile q: the mean of max(q (y - p), (q - 1) (y - p))."""
    return stats.mean(_pinball_loss, quantile)


def _covers(point: Point, share: float) -> np.ndarray:
    return np.where(point.tp >= share * point.positives, point.threshold, np.nan)


@REGRESSION.metric("lower", interval="half-samples", has_relative_bound=True, **_ERROR)
def median_ae(stats: GroupStats) -> Estimate:
    """The median of |p - y|."""
    # The two middle values. They differ only where half of the weight ends with a step, give or take its rounding.
    errors = AbsoluteErrors(stats.task.n_outputs)
    upper, lower = (stats.ranked(RankMax(_covers, (0.5 + nudge,)), errors) for nudge in (-1e-13, 1e-13))
    assert upper.error_bound is not None and lower.error_bound is not None
    reach = (upper.error_bound + lower.error_bound) / 4  # each lies between its value and that plus its error
    return Estimate((upper.value + lower.value) / 2 + reach, reach)
