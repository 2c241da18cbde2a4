"""Averages of the class metrics over the classes, or over the labels of a multilabel task."""

from collections.abc import Callable
from functools import partial

import numpy as np

from daskeval.metrics import needs
from daskeval.metrics.catalogue import Family
from daskeval.metrics.classes import BETA, accuracy
from daskeval.metrics.group_stats import Counts, Estimate, GroupStats, total

AVERAGES = Family("Averages", "classification", needs.CLASSES, reading="classes", by_default=needs.reports_each_class)

_OfCounts = Callable[[Counts], np.ndarray]


def average(stats: GroupStats, by_class: np.ndarray, weight: np.ndarray) -> Estimate:
    """The weighted mean over the classes, in which one that is undefined counts as 0."""
    zeroed = total(np.isnan(by_class) & (weight > 0))
    value = total(np.nan_to_num(by_class) * weight) / total(weight)
    if not needs.is_multilabel(stats.task):
        return Estimate(value, caveat=(zeroed, "classes for which it is undefined count as 0"))
    zeroed = np.where(np.isnan(value), by_class.shape[1], zeroed)  # no label is ever true
    value = np.where(stats.weight > 0, np.nan_to_num(value), np.nan)
    return Estimate(value, caveat=(zeroed, "labels for which it is 0/0 ({cases:,}) count as 0"))


def zero_if_undefined(stats: GroupStats, pooled: Estimate) -> Estimate:
    """A value of all labels together, which is 0 where rows have left it 0/0."""
    is_zeroed = np.isnan(pooled.value) & (stats.weight > 0)
    error_bound = None if pooled.error_bound is None else np.nan_to_num(pooled.error_bound)
    return Estimate(
        np.where(is_zeroed, 0, pooled.value), error_bound, caveat=(is_zeroed, "it is 0/0, which counts as 0")
    )


def _macro(stats: GroupStats, of_counts: _OfCounts) -> Estimate:
    counts = stats.classes
    is_counted = counts.actual + counts.predicted > 0
    if needs.is_multilabel(stats.task):
        is_counted = np.broadcast_to(stats.task.own_classes(is_counted.shape[1]), is_counted.shape)
    return average(stats, of_counts(counts), is_counted)


def _weighted(stats: GroupStats, of_counts: _OfCounts) -> Estimate:
    return average(stats, of_counts(stats.classes), stats.classes.actual)


def _pooled(stats: GroupStats, of_counts: _OfCounts) -> Estimate:
    pooled = Estimate(of_counts(Counts(*map(total, stats.classes))))
    return zero_if_undefined(stats, pooled) if needs.is_multilabel(stats.task) else pooled


def _micro(stats: GroupStats, of_counts: _OfCounts) -> Estimate | np.ndarray:
    """With one class a row these are all accuracy, which is a proportion of rows and so has a better interval."""
    return _pooled(stats, of_counts) if needs.is_multilabel(stats.task) else accuracy(stats)


@AVERAGES.metric("higher", default=True, average="macro")
def precision_macro(stats: GroupStats) -> Estimate:
    """The mean precision of the classes."""
    return _macro(stats, Counts.precision)


@AVERAGES.metric("higher", default=True, interval="wilson")
def precision_micro(stats: GroupStats) -> Estimate | np.ndarray:
    """The precision of all classes' counts added up. With one class a row, it equals accuracy."""
    return _micro(stats, Counts.precision)


@AVERAGES.metric("higher", default=True, average="weighted")
def precision_weighted(stats: GroupStats) -> Estimate:
    """The mean precision of the classes, weighted by their true rows."""
    return _weighted(stats, Counts.precision)


@AVERAGES.metric("higher", default=True, average="macro")
def recall_macro(stats: GroupStats) -> Estimate:
    """The mean recall of the classes."""
    return _macro(stats, Counts.recall)


@AVERAGES.metric("higher", default=True, interval="wilson")
def recall_micro(stats: GroupStats) -> Estimate | np.ndarray:
    """The recall of all classes' counts added up. With one class a row, it equals accuracy."""
    return _micro(stats, Counts.recall)


@AVERAGES.metric("higher", default=True, interval="wilson")
def recall_weighted(stats: GroupStats) -> Estimate | np.ndarray:
    """The mean recall of the classes, weighted by their true rows, which equals `recall_micro`."""
    return _micro(stats, Counts.recall)


@AVERAGES.metric("higher", default=True, average="macro")
def f1_macro(stats: GroupStats) -> Estimate:
    """The mean F1 of the classes."""
    return _macro(stats, Counts.f_score)


@AVERAGES.metric("higher", default=True, interval="wilson")
def f1_micro(stats: GroupStats) -> Estimate | np.ndarray:
    """The F1 of all classes' counts added up. With one class a row, it equals accuracy."""
    return _micro(stats, Counts.f_score)


@AVERAGES.metric("higher", default=True, average="weighted")
def f1_weighted(stats: GroupStats) -> Estimate:
    """The mean F1 of the classes, weighted by their true rows."""
    return _weighted(stats, Counts.f_score)


@AVERAGES.metric("higher", average="macro", parameter=BETA)
def fbeta_macro(stats: GroupStats, beta: float) -> Estimate:
    """The mean F-beta of the classes."""
    return _macro(stats, partial(Counts.f_score, beta=beta))


@AVERAGES.metric("higher", interval="wilson", parameter=BETA)
def fbeta_micro(stats: GroupStats, beta: float) -> Estimate | np.ndarray:
    """The F-beta of all classes' counts added up. With one class a row, it equals accuracy."""
    return _micro(stats, partial(Counts.f_score, beta=beta))


@AVERAGES.metric("higher", average="weighted", parameter=BETA)
def fbeta_weighted(stats: GroupStats, beta: float) -> Estimate:
    """The mean F-beta of the classes, weighted by their true rows."""
    return _weighted(stats, partial(Counts.f_score, beta=beta))


@AVERAGES.metric("higher", average="macro")
def jaccard_macro(stats: GroupStats) -> Estimate:
    """The mean Jaccard index of the classes."""
    return _macro(stats, Counts.jaccard)


@AVERAGES.metric("higher")
def jaccard_micro(stats: GroupStats) -> Estimate:
    """The Jaccard index of all classes' counts added up."""
    return _pooled(stats, Counts.jaccard)


@AVERAGES.metric("higher", average="weighted")
def jaccard_weighted(stats: GroupStats) -> Estimate:
    """The mean Jaccard index of the classes, weighted by their true rows."""
    return _weighted(stats, Counts.jaccard)
