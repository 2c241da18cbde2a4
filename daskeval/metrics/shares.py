"""What a step adds to a ranking metric that is a sum, and the least and most that a bin of unknown order could."""

import numpy as np

from daskeval.compiled import greater, inline, lesser
from daskeval.compiled.elementary import log1p
from daskeval.statistics.reductions import RankSum, StepCounts

Limits = tuple[float, float]
_TINY = np.finfo(np.float64).tiny  # keeps 0 / 0 out of a step that is empty


@inline
def _pairs_won(s: StepCounts) -> float:
    return s.pos * (s.negatives - s.fp + 0.5 * s.neg)


@inline
def _pairs_won_limits(s: StepCounts) -> Limits:
    least = s.pos * (s.negatives - s.fp)
    return least, least + s.pos * s.neg


def _all_pairs(negatives: np.ndarray, positives: np.ndarray, top: float) -> np.ndarray:
    return negatives * positives


@inline
def _precision_gained(s: StepCounts) -> float:
    return s.pos * (s.tp / (s.tp + s.fp + _TINY))


@inline
def _precision_gained_limits(s: StepCounts) -> Limits:
    """At worst the negatives lead and the positives follow in infinitesimal steps. At best the positives lead, tied."""
    lost = s.fp * log1p(s.pos / (s.tp - s.pos + s.fp))
    return s.pos - (lost if s.fp > 0 else 0.0), s.pos * (s.tp / (s.tp + (s.fp - s.neg) + _TINY))


def _all_positives(negatives: np.ndarray, positives: np.ndarray, top: float) -> np.ndarray:
    return positives


@inline
def _room(s: StepCounts) -> float:
    """How much of the top is left when the step is reached. With no number, the top is as large as the positives."""
    return (s.top if s.top else s.positives) - (s.tp - s.pos) - (s.fp - s.neg)


@inline
def _up_to(most: float, amount: float) -> float:
    return float(lesser(greater(amount, 0.0), most))


@inline
def _hits(s: StepCounts) -> float:
    size = s.pos + s.neg
    return s.pos * (_up_to(size, _room(s)) / (size + _TINY))


@inline
def _hits_limits(s: StepCounts) -> Limits:
    return _up_to(s.pos, _room(s) - s.neg), _up_to(s.pos, _room(s))


def _top_rows(negatives: np.ndarray, positives: np.ndarray, top: float) -> np.ndarray:
    return np.minimum(top, negatives + positives)


ROC_AREA = RankSum(_pairs_won, _pairs_won_limits, _all_pairs, needs_negatives=True)
PRECISION_AREA = RankSum(_precision_gained, _precision_gained_limits, _all_positives)
BREAK_EVEN = RankSum(_hits, _hits_limits, _all_positives)


def precision_in_top(top: float) -> RankSum:
    return RankSum(_hits, _hits_limits, _top_rows, top, needs_positives=False)


def recall_in_top(top: float) -> RankSum:
    return RankSum(_hits, _hits_limits, _all_positives, top)
