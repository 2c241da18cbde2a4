"""The variance that rare outcomes add. A sample that happens to hold none shows none, and would look certain.

As Agresti and Coull do for a proportion, this imagines a row or two of each outcome. Among many rows it is negligible.
Unless a function says otherwise, `rows` counts a slicing's rows by slice and class.
"""

import numpy as np

from daskeval.core.inference.intervals import Uncertainty
from daskeval.metrics import MetricDefinition, MetricRequest
from daskeval.metrics.group_stats import Counts, GroupStats, SampleSize, total
from daskeval.tasks import Task

IMAGINED_ROWS = 2  # a 95% interval then reaches about 3 events past none, as Poisson's does
_UNSEEN_DISAGREEMENT = 3  # standard deviations of a row, where models have never disagreed
_FOR_THE_OTHER_CLASS = {"tp": "tn", "fn": "fp", "fp": "fn", "tn": "tp"}
_IF_PREDICTED_OTHERWISE = {"tp": "fn", "fn": "tp", "fp": "tn", "tn": "fp"}


def variance_of_value(request: MetricRequest, stats: GroupStats, rows: np.ndarray) -> np.ndarray:
    if not _counts_outcomes(request, stats.task, rows):
        return _variance_at_the_top(request, stats, rows)
    influences = list(_influences(request, stats, rows).values())
    return np.asarray(IMAGINED_ROWS * np.square(influences).sum(axis=0))


def variance_of_difference(
    request: MetricRequest, ours: GroupStats, theirs: GroupStats, rows: np.ndarray
) -> np.ndarray:
    """Here the rare outcome is a row on which the two models disagree."""
    if not _counts_outcomes(request, ours.task, rows):
        return _variance_at_the_top(request, ours, rows)
    on_ours = _influences(request, ours, rows)
    on_theirs = _influences(request, theirs, rows)
    disagreements = [on_ours[outcome] - on_theirs[other] for outcome, other in _IF_PREDICTED_OTHERWISE.items()]
    return np.asarray(np.square(disagreements).sum(axis=0))


def least_error(request: MetricRequest, stats: GroupStats, size: SampleSize) -> np.ndarray:
    """The standard error that the metric's own rare outcome would bring, if it names one."""
    if request.metric.leverage is None:
        return np.zeros(1)
    with np.errstate(all="ignore"):
        leverage = request.metric.leverage(stats, size, *request.parameters)
    lowest, highest = request.metric.limits
    return np.asarray(np.sqrt(IMAGINED_ROWS) * np.fmin(leverage, highest - lowest))


def most_trials(least: np.ndarray) -> np.ndarray:
    """The coin tosses in which one rare outcome has this least error."""
    with np.errstate(all="ignore"):
        return np.asarray(np.sqrt(IMAGINED_ROWS) / least)


def least_error_of_difference(own: Uncertainty, rows: np.ndarray, never_disagree: np.ndarray) -> np.ndarray:
    """For any metric, the rare outcome is a row on which two models differ as much as rows do from each other.

    `rows` counts those that the value rests on. The value's own interval shows how much they differ.
    """
    low, high = own.interval()
    with np.errstate(all="ignore"):
        leverage = (high - low) / 4 / np.sqrt(rows)
    leverage = np.where(never_disagree, _UNSEEN_DISAGREEMENT * leverage, leverage)
    if np.isfinite(own.limits).all():  # one row can do no more than this, and with no disagreement seen, it may
        leverage = np.where(never_disagree, 1 / np.maximum(rows, 1), leverage)
    return np.asarray(np.sqrt(IMAGINED_ROWS) * leverage)


def least_error_of_shares(trials: np.ndarray) -> np.ndarray:
    """For a difference in a mean of rows or queries that each score from 0 to 1."""
    with np.errstate(all="ignore"):
        return np.asarray(np.sqrt(IMAGINED_ROWS + 1) / trials)


def imagines_outcomes(metric: MetricDefinition, task: Task) -> bool:
    """Whether the rare outcome is a cell of a confusion matrix. A row of several labels has one only for each label."""
    counts_classes = metric.family.reading == "classes" and task.name != "custom"
    return counts_classes and (task.name != "multilabel" or metric.per_target or metric.average is not None)


def _counts_outcomes(request: MetricRequest, task: Task, rows: np.ndarray) -> bool:
    return imagines_outcomes(request.metric, task) and rows.shape[1] >= 2


def _variance_at_the_top(request: MetricRequest, stats: GroupStats, rows: np.ndarray) -> np.ndarray:
    """For a top-heavy ranking metric, the rare outcome is a positive with the highest score of all."""
    if not request.metric.is_top_heavy:
        return np.zeros(1)
    positives = rows[:, 1:] if stats.task.name == "binary" else rows
    with np.errstate(all="ignore"):
        return 1 / positives**2


def _influences(request: MetricRequest, stats: GroupStats, rows: np.ndarray) -> dict[str, np.ndarray]:
    """How far one more row of each outcome would move the values."""
    value = request.measure(stats).value
    with np.errstate(all="ignore"):
        row_weight = total(stats.classes.actual) / total(rows)
    if stats.task.reports_each_class and request.metric.per_target:
        own_class = np.ones(rows.shape, bool)
        other_class = np.zeros(rows.shape, bool)
    elif stats.task.name == "multilabel":  # an average is least sure of the label that is least often true or predicted
        seen = np.where(rows > 0, np.minimum(stats.classes.actual, stats.classes.predicted), np.inf)
        own_class = np.arange(rows.shape[1]) == seen.argmin(axis=1, keepdims=True)
        other_class = np.zeros(rows.shape, bool)
    else:  # the row lies between the two largest classes
        largest = np.argsort(rows, axis=1)[:, -2:]
        own_class = np.arange(rows.shape[1]) == largest[:, :1]
        other_class = np.arange(rows.shape[1]) == largest[:, 1:]

    influences = {}
    for outcome, mirrored in _FOR_THE_OTHER_CLASS.items():
        counts = stats.classes._asdict()
        for cell, classes in ((outcome, own_class), (mirrored, other_class), ("tn", ~(own_class | other_class))):
            counts[cell] = counts[cell] + row_weight * classes
        influences[outcome] = np.nan_to_num(request.measure(stats.with_classes(Counts(**counts))).value - value)
    return influences
