"""Metrics that take scores as probabilities."""

import numpy as np

from daskeval.compiled import inline, kernel, pooled
from daskeval.metrics import needs
from daskeval.metrics.catalogue import LOSS, Family
from daskeval.metrics.group_stats import GroupStats, total
from daskeval.statistics.log_loss import LogLossSum
from daskeval.statistics.predictions import TILE, Predictions, highest_class, of_class
from daskeval.statistics.tables import BinnedSums, Terms

PROBABILITIES = Family("Probabilities", "classification", needs.SCORES, reading="probabilities")

_ECE_EDGES = np.linspace(0, 1, 11)[1:-1].copy()


@PROBABILITIES.metric("lower", default=True, limits=LOSS)
def log_loss(stats: GroupStats) -> np.ndarray:
    """The mean of -ln p, for the true class's probability p clipped at float64's epsilon."""
    sums, weights = np.moveaxis(stats.table(LogLossSum()), 2, 0)
    return sums / weights


@kernel
def _square_misses(probabilities: np.ndarray, label: np.ndarray, squares: np.ndarray) -> None:
    for start in range(0, len(label), TILE):
        labels = label[start : start + TILE]
        sums = squares[start : start + TILE]
        for j in range(len(probabilities)):
            own = probabilities[j, start : start + TILE]
            for i in range(len(labels)):
                miss = np.float64(own[i]) - (labels[i] == np.int32(j))
                sums[i] = miss * miss + (sums[i] if j else 0.0)


@inline
def _square_miss(probability: float, label: float, _: None) -> float:
    return (probability - label) ** 2


def _squared_miss(rows: Predictions) -> Terms:
    if not rows.has_class_scores:
        return _square_miss, rows.probability, rows.label
    squares = pooled(len(rows))
    _square_misses(rows.class_scores, rows.label, squares)
    return squares / 2 if rows.classes == 2 else squares


@PROBABILITIES.metric("lower", default=True, limits=LOSS)
def brier(stats: GroupStats) -> np.ndarray:
    """The mean of (p - y)², summed over the classes if there are more than two."""
    return stats.mean(_squared_miss)


@kernel
def _bin_confidence(confidence: np.ndarray, right: np.ndarray, bins: np.ndarray, gaps: np.ndarray) -> None:
    for i in range(len(bins)):
        passed = 0
        for edge in _ECE_EDGES:
            passed += confidence[i] > edge
        bins[i] = passed
        gaps[i] = np.float64(confidence[i]) - right[i]


def _overconfidence(rows: Predictions) -> tuple[np.ndarray, np.ndarray]:
    if len(rows.score):
        confidence = rows.probability
        right = rows.label
    else:
        highest = highest_class(rows.class_scores)
        confidence = of_class(rows.class_scores, highest)
        right = highest == rows.label
    bins = pooled(len(rows), np.int32)
    gaps = pooled(len(rows))
    _bin_confidence(confidence, right, bins, gaps)
    return bins, gaps


@PROBABILITIES.metric("lower", interval=None)
def ece(stats: GroupStats) -> np.ndarray:
    """Expected calibration error: the mean |predicted - observed| in 10 equal bins of the positive (or top) class."""
    bins = stats.table(BinnedSums(_overconfidence, len(_ECE_EDGES) + 1))
    return total(abs(bins[..., 0])) / total(bins[..., 1])


@PROBABILITIES.metric("lower", limits=LOSS, undefined="the rows are all of one class")
def normalized_entropy(stats: GroupStats) -> np.ndarray:
    """Log loss over that of always predicting the classes' shares."""
    share = stats.classes.actual / total(stats.classes.actual)
    return np.asarray(log_loss(stats)) / -total(np.nan_to_num(share * np.log(share)))


def _probability(rows: Predictions) -> np.ndarray:
    return rows.probability


@PROBABILITIES.metric(None, limits=LOSS, undefined="no row is positive", requires=needs.POSITIVE_CLASS)
def calibration_ratio(stats: GroupStats) -> np.ndarray:
    """Predicted over actual positives: sum(p) / sum(y). The best value is 1."""
    return stats.sums(_probability)[0] / stats.reported.actual
