"""What a step adds to a ranking metric that is a sum, and the least and most that a bin of unknown order could."""

import numpy as np

from daskeval.statistics.folds import Total
from daskeval.statistics.steps import Stretch

Limits = tuple[np.ndarray, np.ndarray]
_TINY = np.finfo(np.float64).tiny  # keeps 0 / 0 out of a step that is empty


def _pairs_won(s: Stretch) -> np.ndarray:
    return s.pos * (s.negatives - s.fp + 0.5 * s.neg)


def _pairs_won_limits(s: Stretch) -> Limits:
    least = s.pos * (s.negatives - s.fp)
    return least, least + s.pos * s.neg


def _all_pairs(negatives: np.ndarray, positives: np.ndarray) -> np.ndarray:
    return negatives * positives


def _precision_gained(s: Stretch) -> np.ndarray:
    return s.pos * (s.tp / (s.tp + s.fp + _TINY))


def _precision_gained_limits(s: Stretch) -> Limits:
    """At worst the negatives lead and the positives follow in infinitesimal steps. At best the positives lead, tied."""
    least = s.pos - np.where(s.fp > 0, s.fp * np.log1p(s.pos / (s.tp - s.pos + s.fp)), 0)
    return least, s.pos * (s.tp / (s.tp + (s.fp - s.neg) + _TINY))


def _all_positives(negatives: np.ndarray, positives: np.ndarray, top: float = 0) -> np.ndarray:
    return positives


def _room(s: Stretch, top: float | None) -> np.ndarray:
    """How much of the top is left when the step is reached. With no number, the top is as large as the positives."""
    return (s.positives if top is None else top) - (s.tp - s.pos) - (s.fp - s.neg)


def _hits(s: Stretch, top: float | None = None) -> np.ndarray:
    size = s.pos + s.neg
    return s.pos * (_room(s, top).clip(0, size) / (size + _TINY))


def _hits_limits(s: Stretch, top: float | None = None) -> Limits:
    room = _room(s, top)
    return (room - s.neg).clip(0, s.pos), room.clip(0, s.pos)


def _top_rows(negatives: np.ndarray, positives: np.ndarray, top: float) -> np.ndarray:
    return np.minimum(top, negatives + positives)


ROC_AREA = Total(_pairs_won, _pairs_won_limits, _all_pairs, needs_negatives=True)
PRECISION_AREA = Total(_precision_gained, _precision_gained_limits, _all_positives)
BREAK_EVEN = Total(_hits, _hits_limits, _all_positives)


def precision_in_top(top: float) -> Total:
    return Total(_hits, _hits_limits, _top_rows, (top,), needs_positives=False)


def recall_in_top(top: float) -> Total:
    return Total(_hits, _hits_limits, _all_positives, (top,))
