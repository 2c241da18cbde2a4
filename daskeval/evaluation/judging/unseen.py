"""The variance that rare outcomes add. A sample that happens to hold none shows none, and would look certain.

As Agresti and Coull do for a proportion, this imagines a row or two of each outcome. Among many rows it is negligible.
"""

from collections.abc import Sequence

import numpy as np

from daskeval.metrics import Request
from daskeval.metrics.evidence import Counts, Evidence, total

_IMAGINED = 2  # a 95% interval then reaches about 3 events past none, as Poisson's does
_FOR_THE_OTHER_CLASS = {"tp": "tn", "fn": "fp", "fp": "fn", "tn": "tp"}
_IF_PREDICTED_OTHERWISE = {"tp": "fn", "fn": "tp", "fp": "tn", "tn": "fp"}


def unseen_variances(request: Request, models: Sequence[Evidence], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the candidate's values, and of their differences from the baseline's. `rows` is by slice and class."""
    with np.errstate(all="ignore"):
        if request.metric.top_heavy:  # the rare outcome is a positive at the very top
            variance = 1 / (rows[:, 1:] if models[0].problem.task == "binary" else rows) ** 2
            return variance, variance
        if request.metric.family.reads != "classes" or rows.shape[1] < 2:
            return np.zeros(1), np.zeros(1)
        own, other = (_influences(request, evidence, rows) for evidence in (models[0], models[-1]))
    disagreements = [own[outcome] - other[otherwise] for outcome, otherwise in _IF_PREDICTED_OTHERWISE.items()]
    return _IMAGINED * np.square([*own.values()]).sum(axis=0), np.square(disagreements).sum(axis=0)


def least_error_of_difference(trials: np.ndarray) -> np.ndarray:
    """For a mean of rows or queries that each score from 0 to 1, on which the models may seldom disagree."""
    with np.errstate(all="ignore"):
        return np.asarray(np.sqrt(_IMAGINED + 1) / trials)


def _influences(request: Request, evidence: Evidence, rows: np.ndarray) -> dict[str, np.ndarray]:
    """How far one more row of each outcome would move the values."""
    counts, value = evidence.classes, request.measure(evidence).value
    weight = total(counts.actual) / total(rows)
    if evidence.problem.task == "multiclass" and request.metric.each:
        own_class, other_class = np.ones(rows.shape, bool), np.zeros(rows.shape, bool)
    else:  # the row lies between the two largest classes
        largest, classes = np.argsort(rows, axis=1)[:, -2:], np.arange(rows.shape[1])
        own_class, other_class = classes == largest[:, :1], classes == largest[:, 1:]
    influences = {}
    for outcome, mirrored in _FOR_THE_OTHER_CLASS.items():
        more = counts._asdict()
        for cell, where in ((outcome, own_class), (mirrored, other_class), ("tn", ~(own_class | other_class))):
            more[cell] = more[cell] + weight * where
        influences[outcome] = np.nan_to_num(request.measure(evidence.with_classes(Counts(**more))).value - value)
    return influences
