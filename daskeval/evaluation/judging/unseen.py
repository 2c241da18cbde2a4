"""The variance that rare outcomes add. A sample that happens to hold none shows none, and would look certain.

As Agresti and Coull do for a proportion, this imagines a row or two of each outcome. Among many rows it is negligible.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from daskeval.metrics import Request
from daskeval.metrics.evidence import Counts, Evidence, total

_TP, _FN, _FP, _TN = range(4)
_IMAGINED = 2  # a 95% interval then reaches about 3 events past none, as Poisson's does


def unseen_variances(request: Request, models: Sequence[Evidence], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the candidate's values, and of their differences from the baseline's. `rows` is by slice and class."""
    metric = request.metric
    with np.errstate(all="ignore"):
        if metric.top_heavy:  # the rare outcome is a positive at the very top
            variance = 1 / (rows[:, 1:] if models[0].problem.task == "binary" else rows) ** 2
            return variance, variance
        if metric.family.reads != "classes" or rows.shape[1] < 2:
            return np.zeros(1), np.zeros(1)
        own, other = (_influences(request, evidence, rows) for evidence in (models[0], models[-1]))
    disagreements = [(_TP, _FN), (_FN, _TP), (_FP, _TN), (_TN, _FP)]
    return _IMAGINED * np.square(own).sum(axis=0), np.sum([(own[a] - other[b]) ** 2 for a, b in disagreements], axis=0)


def _influences(request: Request, evidence: Evidence, rows: np.ndarray) -> np.ndarray:
    """How far one more row of each outcome would move the values."""
    counts, classes = evidence.classes, np.arange(rows.shape[1])
    weight = total(counts.actual) / total(rows)
    if evidence.problem.task == "multiclass" and request.metric.each:
        positive, negative = np.ones(rows.shape, bool), np.zeros(rows.shape, bool)
    else:  # the row lies between the two largest classes
        largest = np.argsort(rows, axis=1)[:, -2:]
        positive, negative = classes == largest[:, :1], classes == largest[:, 1:]
    values = []
    for outcome in (_TP, _FN, _FP, _TN):
        more = list(counts)
        for cell, where in ((outcome, positive), (_TN - outcome, negative), (_TN, ~(positive | negative))):
            more[cell] = more[cell] + weight * where
        imagined = replace(evidence)
        imagined.classes = Counts(*more)
        values.append(request.measure(imagined).value)
    return np.asarray(np.nan_to_num(np.array(values) - request.measure(evidence).value))
