"""Metrics of predicted classes, and their averages over the classes."""

from collections.abc import Callable

import numpy as np

from daskeval.metrics import needs
from daskeval.metrics.catalogue import LOSS, Family, Parameter
from daskeval.metrics.group_stats import Counts, Estimate, GroupStats, proportion, total
from daskeval.statistics.classes import ConfusionByGroup

CLASSES = Family("Classes", "classification", needs.CLASSES, reading="classes")
LABELS = CLASSES.replace(reading="numbers")  # whatever a model's scale, the labels can be read
AVERAGES = Family("Averages", "classification", needs.CLASSES, reading="classes", by_default=needs.is_multiclass)

_NONE_TRUE = "no row is of this class"
_NONE_PREDICTED = "no row is predicted to be of this class"
_ALL_TRUE = "every row is of this class"
_NEITHER = "no row is of this class, or predicted to be"
_COUNT = {"default": True, "limits": LOSS, "interval": None, "is_count": True}
_KAPPA = {"limits": (-1.0, 1.0), "undefined": "labels and predictions are all the same class"}


@CLASSES.metric("higher", default=True, interval="wilson", is_mean=True)
def accuracy(stats: GroupStats) -> Estimate:
    """The share of rows whose class is predicted: correct / rows."""
    return proportion(total(stats.classes.tp), total(stats.classes.actual))


@CLASSES.metric("lower", interval="wilson", is_mean=True)
def zero_one_loss(stats: GroupStats) -> Estimate:
    """The share of rows whose class is not predicted: 1 - accuracy."""
    return proportion(total(stats.classes.fn), total(stats.classes.actual))


@CLASSES.metric("higher", **_COUNT)
def correct(stats: GroupStats) -> np.ndarray:
    """The number of rows whose class is predicted."""
    return total(stats.classes.tp)


@CLASSES.metric("higher", default=True, average="macro")
def balanced_accuracy(stats: GroupStats) -> np.ndarray:
    """The mean recall of the classes that occur."""
    return total(np.nan_to_num(stats.classes.tp / stats.classes.actual)) / total(stats.classes.actual > 0)


def _beyond_chance(counts: Counts) -> np.ndarray:
    return total(counts.tp * counts.tn - counts.fp * counts.fn)


@CLASSES.metric("higher", default=True, limits=(-1.0, 1.0), undefined="the labels or the predictions are all one class")
def mcc(stats: GroupStats) -> np.ndarray:
    """Matthews' correlation of true and predicted classes: cov(y, p) / sqrt(cov(y, y) cov(p, p))."""
    counts = stats.classes
    label_variance = total(counts.actual * (total(counts.actual) - counts.actual))
    prediction_variance = total(counts.predicted * (total(counts.predicted) - counts.predicted))
    correlation = _beyond_chance(counts) / np.sqrt(label_variance) / np.sqrt(prediction_variance)
    both_vary = np.minimum(label_variance, prediction_variance) > 0
    return np.where(both_vary, correlation.clip(-1, 1), np.nan)


@CLASSES.metric("higher", **_KAPPA)
def cohen_kappa(stats: GroupStats) -> np.ndarray:
    """Agreement beyond chance: (accuracy - chance) / (1 - chance)."""
    counts = stats.classes
    return _beyond_chance(counts) / total(counts.actual * (total(counts.predicted) - counts.predicted))


def _weighted_kappa(stats: GroupStats, cost_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    counts = stats.classes
    places = np.arange(counts.tp.shape[1])
    cost = cost_of(places[:, None] - places)
    # Each mistake's first step is taken from the counts, which are where an interval imagines the unseen ones.
    further_steps = stats.table(ConfusionByGroup()) * np.maximum(cost - 1, 0)
    observed = total(counts.fn) + total(further_steps.sum(axis=2))
    by_chance = total(counts.actual @ cost * counts.predicted) / total(counts.actual)
    return np.asarray(1 - observed / by_chance)


@CLASSES.metric("higher", **_KAPPA)
def kappa_linear(stats: GroupStats) -> np.ndarray:
    """Cohen's kappa in which a mistake costs the steps between the two classes, among all the run's in sorted order."""
    return _weighted_kappa(stats, np.abs)


@CLASSES.metric("higher", **_KAPPA)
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


def _f_score(counts: Counts, beta: float = 1.0) -> np.ndarray:
    return (1 + beta**2) * counts.tp / (beta**2 * counts.actual + counts.predicted)


@CLASSES.metric("higher", default=True, per_target=True, undefined=_NEITHER)
def f1(stats: GroupStats) -> np.ndarray:
    """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn)."""
    return _f_score(stats.reported)


_BETA = Parameter("b", "a number from 0 to 1e100", "2", lowest=0, highest=1e100)


@CLASSES.metric("higher", per_target=True, undefined=_NEITHER, parameter=_BETA)
def fbeta(stats: GroupStats, beta: float) -> np.ndarray:
    """F1 with recall counting b times as much as precision: (1 + b²) tp / ((1 + b²) tp + fp + b² fn)."""
    return _f_score(stats.reported, beta)


def _overlap(counts: Counts) -> Estimate:
    return proportion(counts.tp, counts.actual + counts.fp)


@CLASSES.metric("higher", per_target=True, interval="wilson", undefined=_NEITHER)
def jaccard(stats: GroupStats) -> Estimate:
    """The intersection of the true and the predicted positives over their union: tp / (tp + fp + fn)."""
    return _overlap(stats.reported)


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


@LABELS.metric(None, per_target=True, interval="wilson", is_mean=True)
def base_rate(stats: GroupStats) -> Estimate:
    """The share of rows that are positive."""
    counts = stats.reported
    return proportion(counts.actual, counts.actual + counts.fp + counts.tn)


@CLASSES.metric(None, per_target=True, interval="wilson", is_mean=True)
def flag_rate(stats: GroupStats) -> Estimate:
    """The share of rows that are predicted positive."""
    counts = stats.reported
    return proportion(counts.predicted, counts.predicted + counts.fn + counts.tn)


@CLASSES.metric(None, per_target=True, limits=LOSS, interval=None, is_count=True)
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


def _average(by_class: np.ndarray, weight: np.ndarray) -> Estimate:
    zeroed = total(np.isnan(by_class) & (weight > 0)) > 0
    value = total(np.nan_to_num(by_class) * weight) / total(weight)
    return Estimate(value, caveat=(zeroed, "classes for which it is undefined count as 0"))


def _present(counts: Counts) -> np.ndarray:
    return counts.actual + counts.predicted > 0


@AVERAGES.metric("higher", default=True, average="macro")
def precision_macro(stats: GroupStats) -> Estimate:
    """The mean precision of the classes that are true or predicted."""
    return _average(stats.classes.tp / stats.classes.predicted, _present(stats.classes))


@AVERAGES.metric("higher", default=True, interval="wilson")
def precision_micro(stats: GroupStats) -> Estimate | np.ndarray:
    """The precision of all classes' counts added up, which equals accuracy."""
    return accuracy(stats)


@AVERAGES.metric("higher", default=True, average="weighted")
def precision_weighted(stats: GroupStats) -> Estimate:
    """The mean precision of the classes, weighted by their true rows."""
    return _average(stats.classes.tp / stats.classes.predicted, stats.classes.actual)


@AVERAGES.metric("higher", default=True, average="macro")
def recall_macro(stats: GroupStats) -> Estimate:
    """The mean recall of the classes that are true or predicted."""
    return _average(stats.classes.tp / stats.classes.actual, _present(stats.classes))


@AVERAGES.metric("higher", default=True, interval="wilson")
def recall_micro(stats: GroupStats) -> Estimate | np.ndarray:
    """The recall of all classes' counts added up, which equals accuracy."""
    return accuracy(stats)


@AVERAGES.metric("higher", default=True, interval="wilson")
def recall_weighted(stats: GroupStats) -> Estimate | np.ndarray:
    """The mean recall of the classes, weighted by their true rows, which equals accuracy."""
    return accuracy(stats)


@AVERAGES.metric("higher", default=True, average="macro")
def f1_macro(stats: GroupStats) -> Estimate:
    """The mean F1 of the classes that are true or predicted."""
    return _average(_f_score(stats.classes), _present(stats.classes))


@AVERAGES.metric("higher", default=True, interval="wilson")
def f1_micro(stats: GroupStats) -> Estimate | np.ndarray:
    """The F1 of all classes' counts added up, which equals accuracy."""
    return accuracy(stats)


@AVERAGES.metric("higher", default=True, average="weighted")
def f1_weighted(stats: GroupStats) -> Estimate:
    """The mean F1 of the classes, weighted by their true rows."""
    return _average(_f_score(stats.classes), stats.classes.actual)


@AVERAGES.metric("higher", average="macro", parameter=_BETA)
def fbeta_macro(stats: GroupStats, beta: float) -> Estimate:
    """The mean F-beta of the classes that are true or predicted."""
    return _average(_f_score(stats.classes, beta), _present(stats.classes))


@AVERAGES.metric("higher", interval="wilson", parameter=_BETA)
def fbeta_micro(stats: GroupStats, beta: float) -> Estimate | np.ndarray:
    """The F-beta of all classes' counts added up, which equals accuracy."""
    return accuracy(stats)


@AVERAGES.metric("higher", average="weighted", parameter=_BETA)
def fbeta_weighted(stats: GroupStats, beta: float) -> Estimate:
    """The mean F-beta of the classes, weighted by their true rows."""
    return _average(_f_score(stats.classes, beta), stats.classes.actual)


@AVERAGES.metric("higher", average="macro")
def jaccard_macro(stats: GroupStats) -> Estimate:
    """The mean Jaccard index of the classes that are true or predicted."""
    return _average(_overlap(stats.classes).value, _present(stats.classes))


@AVERAGES.metric("higher")
def jaccard_micro(stats: GroupStats) -> np.ndarray:
    """The Jaccard index of all classes' counts added up."""
    return _overlap(Counts(*map(total, stats.classes))).value


@AVERAGES.metric("higher", average="weighted")
def jaccard_weighted(stats: GroupStats) -> Estimate:
    """The mean Jaccard index of the classes, weighted by their true rows."""
    return _average(_overlap(stats.classes).value, stats.classes.actual)
