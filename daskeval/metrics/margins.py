"""Metrics of how far scores lie on the right side of a decision boundary."""

import numpy as np

from daskeval.compiled import greater, inline, kernel
from daskeval.metrics import needs
from daskeval.metrics.catalogue import LOSS, Family
from daskeval.metrics.group_stats import GroupStats, SampleSize
from daskeval.statistics.predictions import Predictions, of_class
from daskeval.statistics.tables import Terms
from daskeval.tasks import Classification

MARGINS = Family("Margins", "classification", needs.SCORES, is_single_label=True)


@inline
def _hinge(score: float, label: float, _: None) -> float:
    return float(greater(1 - (2 * label - 1) * score, 0.0))


def _hinge_of_sign(rows: Predictions) -> Terms:
    return _hinge, rows.score, rows.label


@kernel
def _find_rivals(class_scores: np.ndarray, label: np.ndarray, rival: np.ndarray) -> None:
    for j in range(len(class_scores)):
        for i in range(len(label)):
            rival[i] = greater(rival[i], -np.inf if j == label[i] else np.float64(class_scores[j, i]))


def _hinge_of_lead(rows: Predictions, were_logits: float) -> np.ndarray:
    own = of_class(rows.class_scores, rows.label)
    rival = np.full(len(rows), -np.inf)
    _find_rivals(rows.class_scores, rows.label, rival)
    lead = np.log(own) - np.log(rival) if were_logits else own - rival  # the logarithm undoes the softmax
    return np.asarray(np.maximum(1 - lead, 0))


def _one_row_on_the_boundary(stats: GroupStats, size: SampleSize) -> np.ndarray:
    return 1 / size.rows


@MARGINS.metric("lower", limits=LOSS, leverage=_one_row_on_the_boundary, is_mean=True)
def hinge_loss(stats: GroupStats) -> np.ndarray:
    """The mean of max(0, 1 - m). The margin m is the score, negated for a negative, or the true class's lead."""
    assert isinstance(stats.task, Classification)
    if stats.task.has_score:
        return stats.mean(_hinge_of_sign)
    return stats.mean(_hinge_of_lead, stats.task.logits)
