"""Metrics of the order that scores put rows in."""

import numpy as np

from daskeval.compiled import kernel
from daskeval.metrics import shares
from daskeval.metrics.catalogue import Family, fraction, whole
from daskeval.metrics.evidence import Estimate, Evidence, proportion, total
from daskeval.statistics.binarizers import OneVsOne, OneVsRest
from daskeval.statistics.predictions import Predictions, of_class
from daskeval.statistics.reductions import Point, RankMax, RankReduction

RANKING = Family(
    "Ranking by score", "binary, or per class", lambda p: p.score or p.class_scores, "--score", lambda p: p.score
)
MULTICLASS = Family(
    "Multiclass scores", "multiclass", lambda p: p.class_scores, "a --score for each class", lambda p: not p.score
)

_ONE_CLASS, _NO_POSITIVE = "the rows are all of one class", "no row is positive"
_NEARLY = 1 - 1e-12  # so that the rounding in sums of weights cannot put a point just past a limit
_AT_A_THRESHOLD = {"each": True, "interval": None}  # the jackknife's intervals are too narrow for a chosen threshold


@RANKING.metric("higher", default=True, each=True, undefined=_ONE_CLASS)
def roc_auc(e: Evidence) -> Estimate:
    """The area under the ROC curve: the chance that a positive outscores a negative, with ties counting half."""
    return e.ranked(shares.ROC_AREA)


@RANKING.metric("higher", default=True, each=True, top_heavy=True, undefined=_NO_POSITIVE)
def average_precision(e: Evidence) -> Estimate:
    """The precision at each threshold, weighted by the recall gained there, with no interpolation."""
    return e.ranked(shares.PRECISION_AREA)


def _reaches_top(p: Point, top: float | None = None) -> np.ndarray:
    size = p.positives if top is None else np.minimum(top, p.positives + p.negatives)
    return np.where(p.tp + p.fp >= size * _NEARLY, p.threshold, np.nan)


def _with_cut(e: Evidence, reduction: RankReduction, *top: float) -> Estimate:
    cut = RankMax(_reaches_top, top, needs_positives=False, bounded=False)
    return e.ranked(reduction).replace(threshold=e.ranked(cut).threshold)


@RANKING.metric("higher", default=True, each=True, undefined=_NO_POSITIVE)
def break_even(e: Evidence) -> Estimate:
    """The precision where it equals recall, interpolated within tied scores."""
    return _with_cut(e, shares.BREAK_EVEN)


def _rate_gap(p: Point) -> np.ndarray:
    return abs(p.tp * p.negatives - p.fp * p.positives) / (p.positives * p.negatives)


@RANKING.metric("higher", undefined=_ONE_CLASS, **_AT_A_THRESHOLD)
def ks(e: Evidence) -> Estimate:
    """The Kolmogorov-Smirnov distance between the two classes' scores: the greatest |tpr - fpr|."""
    return e.ranked(RankMax(_rate_gap, needs_negatives=True))


def _f1(p: Point) -> np.ndarray:
    return 2 * p.tp / (p.tp + p.fp + p.positives)


@RANKING.metric("higher", undefined=_NO_POSITIVE, **_AT_A_THRESHOLD)
def best_f1(e: Evidence) -> Estimate:
    """The greatest F1 at any threshold."""
    return e.ranked(RankMax(_f1))


def _recall_within_fpr(p: Point, most: float) -> np.ndarray:
    return np.where(p.fp / p.negatives * _NEARLY <= most, p.tp / p.positives, np.nan)


@RANKING.metric("higher", parameter=fraction("x", "0.01"), undefined=_ONE_CLASS, **_AT_A_THRESHOLD)
def recall_at_fpr(e: Evidence, most: float) -> Estimate:
    """The greatest recall at a false positive rate of at most x."""
    return e.ranked(RankMax(_recall_within_fpr, (most,), needs_negatives=True))


def _recall_with_precision(p: Point, least: float) -> np.ndarray:
    return np.where(p.tp / (p.tp + p.fp) >= least * _NEARLY, p.tp / p.positives, np.nan)


@RANKING.metric("higher", parameter=fraction("x", "0.9"), undefined=_NO_POSITIVE, **_AT_A_THRESHOLD)
def recall_at_precision(e: Evidence, least: float) -> Estimate:
    """The greatest recall at a precision of at least x, or 0 if no threshold is that precise."""
    return e.ranked(RankMax(_recall_with_precision, (least,)))


def _precision_with_recall(p: Point, least: float) -> np.ndarray:
    return np.where(p.tp / p.positives >= least * _NEARLY, p.tp / (p.tp + p.fp), np.nan)


@RANKING.metric("higher", parameter=fraction("x", "0.8"), undefined=_NO_POSITIVE, **_AT_A_THRESHOLD)
def precision_at_recall(e: Evidence, least: float) -> Estimate:
    """The greatest precision at a recall of at least x."""
    return e.ranked(RankMax(_precision_with_recall, (least,)))


@RANKING.metric("higher", parameter=whole("n", "1000"), **_AT_A_THRESHOLD)
def precision_at_top(e: Evidence, top: float) -> Estimate:
    """The precision of the n highest scores (of all, if there are fewer), interpolated within tied scores."""
    return _with_cut(e, shares.precision_in_top(top), top)


def _mean_of_defined(ranked: Estimate, weight: np.ndarray, present: np.ndarray) -> Estimate:
    assert ranked.error is not None
    defined = ~np.isnan(ranked.value)
    weight = weight * defined
    value, error = (total(np.nan_to_num(column) * weight) / total(weight) for column in (ranked.value, ranked.error))
    left_out = total(present & ~defined) > 0
    return Estimate(value, error, caveat=(left_out, "classes for which it is undefined are left out"))


def _over_classes(e: Evidence, reduction: RankReduction, by_size: bool = False) -> Estimate:
    ranked = e.ranked(reduction, OneVsRest(e.problem.classes))
    return _mean_of_defined(ranked, e.classes.actual if by_size else np.ones(1), np.ones(1, bool))


@MULTICLASS.metric("higher", default=True, average="macro", undefined=_ONE_CLASS)
def roc_auc_ovr(e: Evidence) -> Estimate:
    """The mean ROC AUC of each class against the rest."""
    return _over_classes(e, shares.ROC_AREA)


@MULTICLASS.metric("higher", undefined=_ONE_CLASS, average="weighted")
def roc_auc_ovr_weighted(e: Evidence) -> Estimate:
    """The mean ROC AUC of each class against the rest, weighted by its true rows."""
    return _over_classes(e, shares.ROC_AREA, by_size=True)


_FEW_CLASSES = (lambda p: p.classes <= 1000, "at most 1,000 classes (roc_auc_ovr takes more)")


@MULTICLASS.metric("higher", average="macro", undefined=_ONE_CLASS, requires=_FEW_CLASSES)
def roc_auc_ovo(e: Evidence) -> Estimate:
    """The mean ROC AUC of each class against each other one (Hand and Till)."""
    ranked = e.ranked(shares.ROC_AREA, OneVsOne(e.problem.classes**2))
    return _mean_of_defined(ranked, np.ones(1), ~np.eye(e.problem.classes, dtype=bool).ravel())


@MULTICLASS.metric("higher", average="macro")
def average_precision_macro(e: Evidence) -> Estimate:
    """The mean average precision of each class against the rest."""
    return _over_classes(e, shares.PRECISION_AREA)


@kernel
def _count_ahead(class_scores: np.ndarray, label: np.ndarray, own: np.ndarray, ahead: np.ndarray) -> None:
    for j in range(len(class_scores)):
        for i in range(len(label)):
            ahead[i] += (class_scores[j, i] > own[i]) | ((class_scores[j, i] == own[i]) & (np.int32(j) > label[i]))


def _in_top(rows: Predictions, k: float) -> np.ndarray:
    ahead = np.zeros(len(rows), np.int32)
    _count_ahead(rows.class_scores, rows.label, of_class(rows.class_scores, rows.label), ahead)
    return ahead < k


@MULTICLASS.metric("higher", parameter=whole("k", "5"), interval="wilson")
def top_k_accuracy(e: Evidence, k: float) -> Estimate:
    """The share of rows whose class is among the k highest scores. A tie goes to the later class."""
    return proportion(*e.sums(_in_top, k))
