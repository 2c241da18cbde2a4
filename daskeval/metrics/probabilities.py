"""Metrics that take scores as probabilities."""

import numpy as np

from daskeval.compiled import greater, kernel, lesser, summing_kernel
from daskeval.compiled.elementary import log
from daskeval.metrics.catalogue import LOSS, Family
from daskeval.metrics.evidence import Evidence, total
from daskeval.statistics.predictions import Predictions, highest_class, of_class
from daskeval.statistics.tables import BinnedSums

PROBABILITIES = Family(
    "Probabilities", "classification", lambda p: p.score or p.class_scores, "--score", reads="probabilities"
)

_EPSILON = float(np.finfo(np.float64).eps)
_ECE_EDGES = np.linspace(0, 1, 11)


@kernel
def _find_surprise(probability: np.ndarray, label: np.ndarray | None, out: np.ndarray) -> None:
    for i in range(len(probability)):
        p = np.float64(probability[i])
        if label is not None:
            p = p if label[i] else 1.0 - p
        out[i] = -log(lesser(greater(p, _EPSILON), 1.0 - _EPSILON))


def _surprise(rows: Predictions) -> np.ndarray:
    out = np.empty(len(rows))
    if rows.has_class_scores:
        _find_surprise(of_class(rows.class_scores, rows.label), None, out)
    else:
        _find_surprise(rows.probability, rows.label, out)
    return out


@PROBABILITIES.metric("lower", default=True, limits=LOSS)
def log_loss(e: Evidence) -> np.ndarray:
    """The mean of -ln p, for the true class's probability p clipped at float64's epsilon."""
    return e.mean(_surprise)


@kernel
def _square_misses(probability: np.ndarray, label: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(label)):
        out[i] = (np.float64(probability[i]) - label[i]) ** 2


@summing_kernel
def _square_class_misses(class_scores: np.ndarray, label: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(label)):
        squares = 0.0
        for j in range(class_scores.shape[1]):
            squares += (np.float64(class_scores[i, j]) - (j == label[i])) ** 2
        out[i] = squares


def _squared_miss(rows: Predictions) -> np.ndarray:
    out = np.empty(len(rows))
    if rows.has_class_scores:
        _square_class_misses(rows.class_scores, rows.label, out)
        return out / 2 if rows.classes == 2 else out
    _square_misses(rows.probability, rows.label, out)
    return out


@PROBABILITIES.metric("lower", default=True, limits=LOSS)
def brier(e: Evidence) -> np.ndarray:
    """The mean of (p - y)², summed over the classes if there are more than two."""
    return e.mean(_squared_miss)


def _overconfidence(rows: Predictions) -> tuple[np.ndarray, np.ndarray]:
    if len(rows.score):
        confidence, right = rows.probability, rows.label
    else:
        highest = highest_class(rows.class_scores)
        confidence, right = of_class(rows.class_scores, highest), highest == rows.label
    confidence, bins = confidence.astype(np.float64, copy=False), np.zeros(len(rows), np.int8)
    for edge in _ECE_EDGES[1:-1]:
        bins += (confidence > edge).view(np.int8)
    return bins.astype(np.int32), confidence - right


@PROBABILITIES.metric("lower", interval=None)
def ece(e: Evidence) -> np.ndarray:
    """Expected calibration error: the mean |predicted - observed| in 10 equal bins of the positive (or top) class."""
    bins = e.table(BinnedSums(_overconfidence, len(_ECE_EDGES) - 1))
    return total(abs(bins[..., 0])) / total(bins[..., 1])


@PROBABILITIES.metric("lower", limits=LOSS, undefined="the rows are all of one class")
def normalized_entropy(e: Evidence) -> np.ndarray:
    """Log loss over that of always predicting the classes' shares."""
    share = e.classes.actual / total(e.classes.actual)
    return e.mean(_surprise) / -total(np.nan_to_num(share * np.log(share)))


def _probability(rows: Predictions) -> np.ndarray:
    return rows.probability


@PROBABILITIES.metric(
    None, limits=LOSS, undefined="no row is positive", requires=(lambda p: p.score, "a positive class")
)
def calibration_ratio(e: Evidence) -> np.ndarray:
    """Predicted over actual positives: sum(p) / sum(y). The best value is 1."""
    return e.sums(_probability)[0] / e.reported.actual
