"""Metrics of predicted classes, and their averages over the classes."""

import numpy as np

from daskeval.metrics.catalogue import LOSS, Family, Parameter
from daskeval.metrics.evidence import Counts, Estimate, Evidence, proportion, total

CLASSES = Family("Classes", "classification", lambda p: p.task != "regression", "classes", reads="classes")
AVERAGES = Family("Averages", "classification", CLASSES.applies, "classes", lambda p: p.task == "multiclass", "classes")

_NONE_TRUE, _NONE_PREDICTED = "no row is of this class", "no row is predicted to be of this class"
_ALL_TRUE, _NEITHER = "every row is of this class", "no row is of this class, or predicted to be"
_COUNT = {"default": True, "limits": LOSS, "interval": None, "is_count": True, "is_fact": True}


@CLASSES.metric("higher", default=True, interval="wilson")
def accuracy(e: Evidence) -> Estimate:
    """The share of rows whose class is predicted: correct / rows."""
    return proportion(total(e.classes.tp), total(e.classes.actual))


@CLASSES.metric("higher", **_COUNT)
def correct(e: Evidence) -> np.ndarray:
    """The number of rows whose class is predicted."""
    return total(e.classes.tp)


@CLASSES.metric("higher", default=True, average="macro")
def balanced_accuracy(e: Evidence) -> np.ndarray:
    """The mean recall of the classes that occur."""
    return total(np.nan_to_num(e.classes.tp / e.classes.actual)) / total(e.classes.actual > 0)


def _beyond_chance(c: Counts) -> np.ndarray:
    return total(c.tp * c.tn - c.fp * c.fn)


@CLASSES.metric("higher", default=True, limits=(-1.0, 1.0), undefined="the labels or the predictions are all one class")
def mcc(e: Evidence) -> np.ndarray:
    """Matthews' correlation of true and predicted classes: cov(y, p) / sqrt(cov(y, y) cov(p, p))."""
    c = e.classes
    actual, predicted = (total(side * (total(side) - side)) for side in (c.actual, c.predicted))
    return np.where(
        np.minimum(actual, predicted) > 0,
        (_beyond_chance(c) / np.sqrt(actual) / np.sqrt(predicted)).clip(-1, 1),
        np.nan,
    )


@CLASSES.metric("higher", limits=(-1.0, 1.0), undefined="labels and predictions are all the same class")
def cohen_kappa(e: Evidence) -> np.ndarray:
    """Agreement beyond chance: (accuracy - chance) / (1 - chance)."""
    c = e.classes
    return _beyond_chance(c) / total(c.actual * (total(c.predicted) - c.predicted))


@CLASSES.metric("higher", default=True, each=True, interval="wilson", undefined=_NONE_PREDICTED)
def precision(e: Evidence) -> Estimate:
    """The share of predicted positives that are positive: tp / (tp + fp)."""
    return proportion(e.reported.tp, e.reported.predicted)


@CLASSES.metric("higher", default=True, each=True, interval="wilson", undefined=_NONE_TRUE)
def recall(e: Evidence) -> Estimate:
    """The share of positives that are found: tp / (tp + fn)."""
    return proportion(e.reported.tp, e.reported.actual)


def _f_score(c: Counts, beta: float = 1.0) -> np.ndarray:
    return (1 + beta**2) * c.tp / (beta**2 * c.actual + c.predicted)


@CLASSES.metric("higher", default=True, each=True, undefined=_NEITHER)
def f1(e: Evidence) -> np.ndarray:
    """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn)."""
    return _f_score(e.reported)


_BETA = Parameter("b", "a number from 0 to 1e100", lambda beta: 0 <= beta <= 1e100, "2")


@CLASSES.metric("higher", each=True, undefined=_NEITHER, parameter=_BETA)
def fbeta(e: Evidence, beta: float) -> np.ndarray:
    """F1 with recall counting b times as much as precision: (1 + b²) tp / ((1 + b²) tp + fp + b² fn)."""
    return _f_score(e.reported, beta)


@CLASSES.metric("higher", each=True, interval="wilson", undefined=_ALL_TRUE)
def specificity(e: Evidence) -> Estimate:
    """The share of negatives that are cleared: tn / (tn + fp)."""
    return proportion(e.reported.tn, e.reported.tn + e.reported.fp)


@CLASSES.metric("lower", default=True, each=True, interval="wilson", undefined=_ALL_TRUE)
def fpr(e: Evidence) -> Estimate:
    """The share of negatives that are flagged: fp / (fp + tn)."""
    return proportion(e.reported.fp, e.reported.tn + e.reported.fp)


@CLASSES.metric("lower", each=True, interval="wilson", undefined=_NONE_TRUE)
def fnr(e: Evidence) -> Estimate:
    """The share of positives that are missed: fn / (fn + tp)."""
    return proportion(e.reported.fn, e.reported.actual)


@CLASSES.metric("higher", each=True, **_COUNT)
def tp(e: Evidence) -> np.ndarray:
    """True positives: positives predicted positive."""
    return e.reported.tp


@CLASSES.metric("lower", each=True, **_COUNT)
def fp(e: Evidence) -> np.ndarray:
    """False positives: negatives predicted positive."""
    return e.reported.fp


@CLASSES.metric("lower", each=True, **_COUNT)
def fn(e: Evidence) -> np.ndarray:
    """False negatives: positives predicted negative."""
    return e.reported.fn


@CLASSES.metric("higher", each=True, **_COUNT)
def tn(e: Evidence) -> np.ndarray:
    """True negatives: negatives predicted negative."""
    return e.reported.tn


def _average(by_class: np.ndarray, weight: np.ndarray) -> Estimate:
    zeroed = total(np.isnan(by_class) & (weight > 0)) > 0
    value = total(np.nan_to_num(by_class) * weight) / total(weight)
    return Estimate(value, caveat=(zeroed, "classes for which it is undefined count as 0"))


def _present(c: Counts) -> np.ndarray:
    return c.actual + c.predicted > 0


@AVERAGES.metric("higher", default=True, average="macro")
def precision_macro(e: Evidence) -> Estimate:
    """The mean precision of the classes that are true or predicted."""
    return _average(e.classes.tp / e.classes.predicted, _present(e.classes))


@AVERAGES.metric("higher", default=True, interval="wilson")
def precision_micro(e: Evidence) -> Estimate | np.ndarray:
    """The precision of all classes' counts added up, which equals accuracy."""
    return accuracy(e)


@AVERAGES.metric("higher", default=True, average="weighted")
def precision_weighted(e: Evidence) -> Estimate:
    """The mean precision of the classes, weighted by their true rows."""
    return _average(e.classes.tp / e.classes.predicted, e.classes.actual)


@AVERAGES.metric("higher", default=True, average="macro")
def recall_macro(e: Evidence) -> Estimate:
    """The mean recall of the classes that are true or predicted."""
    return _average(e.classes.tp / e.classes.actual, _present(e.classes))


@AVERAGES.metric("higher", default=True, interval="wilson")
def recall_micro(e: Evidence) -> Estimate | np.ndarray:
    """The recall of all classes' counts added up, which equals accuracy."""
    return accuracy(e)


@AVERAGES.metric("higher", default=True, interval="wilson")
def recall_weighted(e: Evidence) -> Estimate | np.ndarray:
    """The mean recall of the classes, weighted by their true rows, which equals accuracy."""
    return accuracy(e)


@AVERAGES.metric("higher", default=True, average="macro")
def f1_macro(e: Evidence) -> Estimate:
    """The mean F1 of the classes that are true or predicted."""
    return _average(_f_score(e.classes), _present(e.classes))


@AVERAGES.metric("higher", default=True, interval="wilson")
def f1_micro(e: Evidence) -> Estimate | np.ndarray:
    """The F1 of all classes' counts added up, which equals accuracy."""
    return accuracy(e)


@AVERAGES.metric("higher", default=True, average="weighted")
def f1_weighted(e: Evidence) -> Estimate:
    """The mean F1 of the classes, weighted by their true rows."""
    return _average(_f_score(e.classes), e.classes.actual)
