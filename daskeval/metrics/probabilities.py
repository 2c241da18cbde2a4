"""Metrics that take scores as probabilities."""

import math

import numpy as np

from daskeval.compiled import inline, kernel, pooled
from daskeval.metrics import needs
from daskeval.metrics.catalogue import LOSS, Family
from daskeval.metrics.group_stats import GroupStats, SampleSize, total
from daskeval.statistics.log_loss import LogLossSum
from daskeval.statistics.predictions import TILE, Predictions
from daskeval.statistics.tables import Terms

PROBABILITIES = Family("Probabilities", "classification", needs.SCORES, reading="probabilities", is_single_label=True)

_ONE_CLASS = "the rows are all of one class"
_SKILL = {"limits": (-math.inf, 1.0), "undefined": _ONE_CLASS}


def _one_confident_mistake(stats: GroupStats, size: SampleSize) -> np.ndarray:
    """A mistake that is made with the confidence that the model usually has in the true class."""
    usual_doubt = -np.expm1(-np.asarray(log_loss(stats)))
    return np.asarray(-np.log(usual_doubt) / size.rows)


@PROBABILITIES.metric("lower", default=True, limits=LOSS, leverage=_one_confident_mistake, is_mean=True)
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


def _one_certain_mistake(stats: GroupStats, size: SampleSize) -> np.ndarray:
    return (2 if stats.task.n_classes > 2 else 1) / size.rows


@PROBABILITIES.metric("lower", default=True, limits=LOSS, leverage=_one_certain_mistake, is_mean=True)
def brier(stats: GroupStats) -> np.ndarray:
    """The mean of (p - y)², summed over the classes if there are more than two."""
    return stats.mean(_squared_miss)


def _entropy(stats: GroupStats) -> np.ndarray:
    share = stats.classes.actual / total(stats.classes.actual)
    return -total(np.nan_to_num(share * np.log(share)))


def _one_normalized_mistake(stats: GroupStats, size: SampleSize) -> np.ndarray:
    return np.asarray(_one_confident_mistake(stats, size) / _entropy(stats))


@PROBABILITIES.metric("lower", limits=LOSS, undefined=_ONE_CLASS, leverage=_one_normalized_mistake)
def normalized_entropy(stats: GroupStats) -> np.ndarray:
    """Log loss over that of always predicting the classes' shares."""
    return np.asarray(log_loss(stats) / _entropy(stats))


@PROBABILITIES.metric("higher", leverage=_one_normalized_mistake, **_SKILL)
def d2_log_loss(stats: GroupStats) -> np.ndarray:
    """The share of log loss that is saved over always predicting the classes' shares: 1 - normalized_entropy."""
    return 1 - np.asarray(normalized_entropy(stats))


def _brier_of_shares(stats: GroupStats) -> np.ndarray:
    share = stats.classes.actual / total(stats.classes.actual)
    return total(share * (1 - share)) / (2 if stats.task.n_classes == 2 else 1)


def _one_relative_miss(stats: GroupStats, size: SampleSize) -> np.ndarray:
    return np.asarray(_one_certain_mistake(stats, size) / _brier_of_shares(stats))


@PROBABILITIES.metric("higher", leverage=_one_relative_miss, **_SKILL)
def d2_brier(stats: GroupStats) -> np.ndarray:
    """The Brier skill score: the share of brier that is saved over always predicting the classes' shares."""
    return np.asarray(1 - brier(stats) / _brier_of_shares(stats))
