"""What a step adds to a ranking metric that is a sum, and the least and most that a bin of unknown order could."""

from collections.abc import Callable

import numpy as np

from daskeval.compiled import greater, inline, lesser
from daskeval.compiled.elementary import log1p
from daskeval.statistics.reductions import RankSum, StepCounts

Limits = tuple[float, float]
_TINY = np.finfo(np.float64).tiny  # keeps 0 / 0 out of a step that is empty


@inline
def _pairs_won(step: StepCounts) -> float:
    return step.pos * (step.negatives - step.fp + 0.5 * step.neg)


@inline
def _pairs_won_limits(step: StepCounts) -> Limits:
    least = step.pos * (step.negatives - step.fp)
    return least, least + step.pos * step.neg


def _all_pairs(negatives: np.ndarray, positives: np.ndarray, top: float) -> np.ndarray:
    return negatives * positives


@inline
def _precision_gained(step: StepCounts) -> float:
    return step.pos * (step.tp / (step.tp + step.fp + _TINY))


@inline
def _precision_gained_limits(step: StepCounts) -> Limits:
    """At worst the negatives lead and the positives follow in infinitesimal steps. At best the positives lead, tied."""
    lost = step.fp * log1p(step.pos / (step.tp - step.pos + step.fp))
    least = step.pos - (lost if step.fp > 0 else 0.0)
    most = step.pos * (step.tp / (step.tp + (step.fp - step.neg) + _TINY))
    return least, most


def _all_positives(negatives: np.ndarray, positives: np.ndarray, top: float) -> np.ndarray:
    return positives


@inline
def _room(step: StepCounts) -> float:
    """How much of the top is left when the step is reached. With no number, the top is as large as the positives."""
    return (step.top if step.top else step.positives) - (step.tp - step.pos) - (step.fp - step.neg)


@inline
def _up_to(most: float, amount: float) -> float:
    return float(lesser(greater(amount, 0.0), most))


@inline
def _hits(step: StepCounts) -> float:
    size = step.pos + step.neg
    return step.pos * (_up_to(size, _room(step)) / (size + _TINY))


@inline
def _hits_limits(step: StepCounts) -> Limits:
    return _up_to(step.pos, _room(step) - step.neg), _up_to(step.pos, _room(step))


def _top_rows(negatives: np.ndarray, positives: np.ndarray, top: float) -> np.ndarray:
    return np.minimum(top, negatives + positives)


@inline
def _with_top_as_share(step: StepCounts) -> StepCounts:
    top = step.top * (step.negatives + step.positives)
    return StepCounts(step.neg, step.pos, step.fp, step.tp, step.negatives, step.positives, top)


@inline
def _hits_in_share(step: StepCounts) -> float:
    return _hits(_with_top_as_share(step))


@inline
def _hits_in_share_limits(step: StepCounts) -> Limits:
    return _hits_limits(_with_top_as_share(step))


@inline
def _negatives_left(step: StepCounts) -> float:
    """How many more negatives may come, when the step is reached, before they pass `top` as a share of all."""
    return step.top * step.negatives - (step.fp - step.neg)


@inline
def _early_pairs_won(step: StepCounts) -> float:
    left = _negatives_left(step)
    tied = _up_to(step.neg, left)
    return step.pos * (float(greater(left - step.neg, 0.0)) + 0.5 * tied * (tied / (step.neg + _TINY)))


@inline
def _early_pairs_won_limits(step: StepCounts) -> Limits:
    left = _negatives_left(step)
    return step.pos * float(greater(left - step.neg, 0.0)), step.pos * float(greater(left, 0.0))


def _twice_the_early_pairs_past_chance(negatives: np.ndarray, positives: np.ndarray, top: float) -> np.ndarray:
    return negatives * positives * top * (2 - top)


ROC_AREA = RankSum(_pairs_won, _pairs_won_limits, _all_pairs, needs_negatives=True)
PRECISION_AREA = RankSum(_precision_gained, _precision_gained_limits, _all_positives)
BREAK_EVEN = RankSum(_hits, _hits_limits, _all_positives)


def roc_area_within(fpr: float) -> RankSum:
    """The area under the ROC curve up to this false positive rate, over twice the area above the diagonal there."""
    return RankSum(
        _early_pairs_won, _early_pairs_won_limits, _twice_the_early_pairs_past_chance, fpr, needs_negatives=True
    )


def precision_in_top(top: float) -> RankSum:
    return RankSum(_hits, _hits_limits, _top_rows, top, needs_positives=False)


def recall_in_top(top: float) -> RankSum:
    return RankSum(_hits, _hits_limits, _all_positives, top)


def hits_in_top_share(share: float, scale: Callable[..., np.ndarray]) -> RankSum:
    """The positives within this share of the weight, counted from the top."""
    return RankSum(_hits_in_share, _hits_in_share_limits, scale, share, needs_positives=False)
