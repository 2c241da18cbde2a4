"""Metrics of predicted classes."""

from collections.abc import Callable

import numpy as np

from daskeval.metrics import needs
from daskeval.metrics.catalogue import LOSS, Family, Parameter
from daskeval.metrics.group_stats import Counts, Estimate, GroupStats, proportion, total
from daskeval.statistics.classes import ConfusionByGroup
from daskeval.statistics.labels import LabelPredictions

CLASSES = Family("Classes", "classification", needs.CLASSES, reading="classes")
LABELS = CLASSES.replace(reading="numbers")  # whatever a model's scale, the labels can be read
ONE_CLASS = CLASSES.replace(is_single_label=True)

_NONE_TRUE = "no row is of this class"
_NONE_PREDICTED = "no row is predicted to be of this class"
_ALL_TRUE = "every row is of this class"
_NEITHER = "no row is of this class, or predicted to be"
_COUNT = {"default": True, "limits": LOSS, "interval": None, "is_count": True}
_KAPPA = {"limits": (-1.0, 1.0), "undefined": "labels and predictions are all the same class"}


def _has_mistake(rows: LabelPredictions) -> np.ndarray:
    _, fn, fp = rows.row_counts
    return np.asarray(fn + fp > 0)


def _right_and_wrong(stats: GroupStats) -> tuple[np.ndarray, np.ndarray]:
    if needs.is_multilabel(stats.task):
        wrong, weight = stats.sums(_has_mistake)
        return weight - wrong, wrong
    return total(stats.classes.tp), total(stats.classes.fn)


@CLASSES.metric("higher", default=True, interval="wilson", is_mean=True)
def accuracy(stats: GroupStats) -> Estimate:
    """The share of rows whose class, or whole set of labels, is predicted: correct / rows."""
    right, wrong = _right_and_wrong(stats)
    return proportion(right, right + wrong)


@CLASSES.metric("lower", interval="wilson", is_mean=True)
def zero_one_loss(stats: GroupStats) -> Estimate:
    """The share of rows with a mistake: 1 - accuracy."""
    right, wrong = _right_and_wrong(stats)
    return proportion(wrong, right + wrong)


@CLASSES.metric("higher", **_COUNT)
def correct(stats: GroupStats) -> np.ndarray:
    """The number of rows without a mistake."""
    right, _ = _right_and_wrong(stats)
    return right


@ONE_CLASS.metric("higher", default=True, average="macro")
def balanced_accuracy(stats: GroupStats) -> np.ndarray:
    """The mean recall of the classes that occur."""
    return total(np.nan_to_num(stats.classes.tp / stats.classes.actual)) / total(stats.classes.actual > 0)


def _beyond_chance(counts: Counts) -> np.ndarray:
    return total(counts.tp * counts.tn - counts.fp * counts.fn)


@ONE_CLASS.metric(
    "higher", default=True, limits=(-1.0, 1.0), undefined="the labels or the predictions are all one class"
)
def mcc(stats: GroupStats) -> np.ndarray:
    """Matthews' correlation of true and predicted classes: cov(y, p) / sqrt(cov(y, y) cov(p, p))."""
    counts = stats.classes
    label_variance = total(counts.actual * (total(counts.actual) - counts.actual))
    prediction_variance = total(counts.predicted * (total(counts.predicted) - counts.predicted))
    correlation = _beyond_chance(counts) / np.sqrt(label_variance) / np.sqrt(prediction_variance)
    both_vary = np.minimum(label_variance, prediction_variance) > 0
    return np.where(both_vary, correlation.clip(-1, 1), np.nan)


@ONE_CLASS.metric("higher", **_KAPPA)
def cohen_kappa(stats: GroupStats) -> np.ndarray:
    """Agreement beyond chance: (accuracy - chance) / (1 - chance)."""
    counts = stats.classes
    return _beyond_chance(counts) / total(counts.actual * (total(counts.predicted) - counts.predicted))


def _weighted_kappa(stats: GroupStats, cost_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    counts = stats.classes
    places = stats.task.own_classes(counts.tp.shape[1]).cumsum()
    cost = cost_of(places[:, None] - places)
    # Each mistake's first step is taken from the counts, which are where an interval imagines the unseen ones.
    further_steps = stats.table(ConfusionByGroup()) * np.maximum(cost - 1, 0)
    observed = total(counts.fn) + total(further_steps.sum(axis=2))
    by_chance = total(counts.actual @ cost * counts.predicted) / total(counts.actual)
    return np.asarray(1 - observed / by_chance)


@ONE_CLASS.metric("higher", **_KAPPA)
def kappa_linear(stats: GroupStats) -> np.ndarray:
    """Cohen's kappa in which a mistake costs the steps between the two classes, among all the run's in sorted order."""
    return _weighted_kappa(stats, np.abs)


@ONE_CLASS.metric("higher", **_KAPPA)
def kappa_quadratic(stats: GroupStats) -> np.ndarray:
    """Cohen's kappa in which a mistake costs the square of those steps."""
    return _weighted_kappa(stats, np.square)


@CLASSES.metric(
    "higher", default=True, per_target=True, interval="wilson", undefined=_NONE_PREDICTED, is_trade_off=True
)
def precision(stats: GroupStats) -> Estimate:
    """The share of predicted positives that are positive: tp / (tp + fp)."""
    return proportion(stats.reported.tp, stats.reported.predicted)


@CLASSES.metric("higher", default=True, per_target=True, interval="wilson", undefined=_NONE_TRUE, is_trade_off=True)
def recall(stats: GroupStats) -> Estimate:
    """The share of positives that are found: tp / (tp + fn)."""
    return proportion(stats.reported.tp, stats.reported.actual)


@CLASSES.metric("higher", default=True, per_target=True, undefined=_NEITHER)
def f1(stats: GroupStats) -> np.ndarray:
    """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn)."""
    return stats.reported.f_score()


BETA = Parameter("b", "a number from 0 to 1e100", "2", lowest=0, highest=1e100)


@CLASSES.metric("higher", per_target=True, undefined=_NEITHER, parameter=BETA)
def fbeta(stats: GroupStats, beta: float) -> np.ndarray:
    """F1 with recall counting b times as much as precision: (1 + b²) tp / ((1 + b²) tp + fp + b² fn)."""
    return stats.reported.f_score(beta)


@CLASSES.metric("higher", per_target=True, interval="wilson", undefined=_NEITHER)
def jaccard(stats: GroupStats) -> Estimate:
    """The intersection of the true and the predicted positives over their union: tp / (tp + fp + fn)."""
    return proportion(stats.reported.tp, stats.reported.actual + stats.reported.fp)


@CLASSES.metric("higher", per_target=True, interval="wilson", undefined=_ALL_TRUE, is_trade_off=True)
def specificity(stats: GroupStats) -> Estimate:
    """The share of negatives that are cleared: tn / (tn + fp)."""
    return proportion(stats.reported.tn, stats.reported.tn + stats.reported.fp)


@CLASSES.metric("lower", default=True, per_target=True, interval="wilson", undefined=_ALL_TRUE, is_trade_off=True)
def fpr(stats: GroupStats) -> Estimate:
    """The share of negatives that are flagged: fp / (fp + tn)."""
    return proportion(stats.reported.fp, stats.reported.tn + stats.reported.fp)


@CLASSES.metric("lower", per_target=True, interval="wilson", undefined=_NONE_TRUE, is_trade_off=True)
def fnr(stats: GroupStats) -> Estimate:
    """The share of positives that are missed: fn / (fn + tp)."""
    return proportion(stats.reported.fn, stats.reported.actual)


@CLASSES.metric("higher", per_target=True, limits=LOSS, undefined="no row is positive, or no negative is flagged")
def positive_likelihood_ratio(stats: GroupStats) -> np.ndarray:
    """How many times a flag raises the odds of being positive: recall / fpr."""
    counts = stats.reported
    return np.asarray(counts.tp / counts.actual * ((counts.fp + counts.tn) / counts.fp))


@CLASSES.metric("lower", per_target=True, limits=LOSS, undefined="no row is positive, or no negative is cleared")
def negative_likelihood_ratio(stats: GroupStats) -> np.ndarray:
    """What the lack of a flag multiplies those odds by: fnr / specificity."""
    counts = stats.reported
    return np.asarray(counts.fn / counts.actual * ((counts.fp + counts.tn) / counts.tn))


@LABELS.metric(None, per_target=True, interval="wilson", is_mean=True, reads_model=False)
def base_rate(stats: GroupStats) -> Estimate:
    """The share of rows that are positive."""
    counts = stats.reported
    return proportion(counts.actual, counts.actual + counts.fp + counts.tn)


@CLASSES.metric(None, per_target=True, interval="wilson", is_mean=True, reads_label=False)
def flag_rate(stats: GroupStats) -> Estimate:
    """The share of rows that are predicted positive."""
    counts = stats.reported
    return proportion(counts.predicted, counts.predicted + counts.fn + counts.tn)


@CLASSES.metric(None, per_target=True, limits=LOSS, interval=None, is_count=True, reads_label=False)
def flagged(stats: GroupStats) -> np.ndarray:
    """The number of rows that are predicted positive: tp + fp."""
    return stats.reported.predicted


@CLASSES.metric("higher", per_target=True, **_COUNT)
def tp(stats: GroupStats) -> np.ndarray:
    """True positives: positives predicted positive."""
    return stats.reported.tp


@CLASSES.metric("lower", per_target=True, **_COUNT)
def fp(stats: GroupStats) -> np.ndarray:
    """False positives: negatives predicted positive."""
    return stats.reported.fp


@CLASSES.metric("lower", per_target=True, **_COUNT)
def fn(stats: GroupStats) -> np.ndarray:
    """False negatives: positives predicted negative."""
    return stats.reported.fn


@CLASSES.metric("higher", per_target=True, **_COUNT)
def tn(stats: GroupStats) -> np.ndarray:
    """True negatives: negatives predicted negative."""
    return stats.reported.tn
