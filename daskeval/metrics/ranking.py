"""Metrics of the order that scores put rows in."""

import sys

import numpy as np

from daskeval.compiled import kernel
from daskeval.metrics import needs, shares
from daskeval.metrics.averages import average, zero_if_undefined
from daskeval.metrics.catalogue import Family, Parameter, fraction_parameter, whole_parameter
from daskeval.metrics.group_stats import Estimate, GroupStats, SampleSize, proportion, total
from daskeval.statistics.binarizers import AllClassesTogether, OneVsOne, OneVsRest
from daskeval.statistics.predictions import Predictions, of_class
from daskeval.statistics.reductions import Point, RankMax, RankReduction

RANKING = Family("Ranking by score", "binary, or per class", needs.SCORES, by_default=needs.ranks_positives)
CLASS_SCORES = Family("Class scores", "multiclass or multilabel", needs.CLASS_SCORES, by_default=needs.is_multilabel)
MULTICLASS = CLASS_SCORES.replace(task="multiclass", by_default=needs.is_multiclass, is_single_label=True)

_ONE_CLASS = "the rows are all of one class"
_NO_POSITIVE = "no row is positive"
_LEFT_OUT = "classes for which it is undefined are left out"
_LABELS_LEFT_OUT = "labels for which it is undefined ({cases:,}) are left out"
_NEARLY = 1 - 1e-12  # so that the rounding in sums of weights cannot put a point just past a limit
_AT_THE_BEST_THRESHOLD = {"per_target": True, "interval": "half-samples"}


@RANKING.metric("higher", default=True, per_target=True, undefined=_ONE_CLASS)
def roc_auc(stats: GroupStats) -> Estimate:
    """The area under the ROC curve: the chance that a positive outscores a negative, with ties counting half."""
    return stats.ranked(shares.ROC_AREA)


_MAX_FPR = Parameter("x", "a number above 0 and up to 1", "0.1", lowest=sys.float_info.min, highest=1)


@RANKING.metric("higher", per_target=True, undefined=_ONE_CLASS, parameter=_MAX_FPR)
def partial_auc(stats: GroupStats, most: float) -> Estimate:
    """The area under the ROC curve up to a false positive rate of x, scaled so that chance is 0.5 and the best is 1."""
    area = stats.ranked(shares.roc_area_within(most))
    return area.replace(value=area.value + (1 - most) / (2 - most))


@RANKING.metric("higher", default=True, per_target=True, is_top_heavy=True, undefined=_NO_POSITIVE)
def average_precision(stats: GroupStats) -> Estimate:
    """The precision at each threshold, weighted by the recall gained there, with no interpolation."""
    return stats.ranked(shares.PRECISION_AREA)


def _reaches_top(point: Point, top: float | None = None) -> np.ndarray:
    size = point.positives if top is None else np.minimum(top, point.positives + point.negatives)
    return np.where(point.tp + point.fp >= size * _NEARLY, point.threshold, np.nan)


def _with_cut(stats: GroupStats, reduction: RankReduction, *top: float) -> Estimate:
    cut = RankMax(_reaches_top, top, needs_positives=False, bounded=False)
    return stats.ranked(reduction).replace(threshold=stats.ranked(cut).threshold)


@RANKING.metric("higher", default=True, per_target=True, undefined=_NO_POSITIVE)
def break_even(stats: GroupStats) -> Estimate:
    """The precision where it equals recall, interpolated within tied scores."""
    return _with_cut(stats, shares.BREAK_EVEN)


def _rate_gap(point: Point) -> np.ndarray:
    return abs(point.tp * point.negatives - point.fp * point.positives) / (point.positives * point.negatives)


def _one_of_the_smaller_class(stats: GroupStats, size: SampleSize) -> np.ndarray:
    return np.asarray(1 / np.minimum(size.negatives, size.positives))


@RANKING.metric("higher", undefined=_ONE_CLASS, leverage=_one_of_the_smaller_class, **_AT_THE_BEST_THRESHOLD)
def ks(stats: GroupStats) -> Estimate:
    """The Kolmogorov-Smirnov distance between the two classes' scores: the greatest |tpr - fpr|."""
    return stats.ranked(RankMax(_rate_gap, needs_negatives=True))


def _f1(point: Point) -> np.ndarray:
    return 2 * point.tp / (point.tp + point.fp + point.positives)


def _one_positive(stats: GroupStats, size: SampleSize) -> np.ndarray:
    return 1 / size.positives


@RANKING.metric("higher", undefined=_NO_POSITIVE, leverage=_one_positive, **_AT_THE_BEST_THRESHOLD)
def best_f1(stats: GroupStats) -> Estimate:
    """The greatest F1 at any threshold."""
    return stats.ranked(RankMax(_f1))


def _recall_within_fpr(point: Point, most: float) -> np.ndarray:
    return np.where(point.fp / point.negatives * _NEARLY <= most, point.tp / point.positives, np.nan)


def _one_false_positive_allowed(stats: GroupStats, size: SampleSize, most: float) -> np.ndarray:
    """The threshold rests on the few negatives above it. An ROC curve bends, so the last brings less than its share."""
    recall = stats.ranked(RankMax(_recall_within_fpr, (most,), needs_negatives=True)).value
    return np.asarray(np.fmax(recall / (2 * most * size.negatives), 1 / size.positives))


@RANKING.metric(
    "higher",
    parameter=fraction_parameter("x", "0.01"),
    undefined=_ONE_CLASS,
    leverage=_one_false_positive_allowed,
    **_AT_THE_BEST_THRESHOLD,
)
def recall_at_fpr(stats: GroupStats, most: float) -> Estimate:
    """The greatest recall at a false positive rate of at most x."""
    return stats.ranked(RankMax(_recall_within_fpr, (most,), needs_negatives=True))


def _recall_with_precision(point: Point, least: float) -> np.ndarray:
    return np.where(point.tp / (point.tp + point.fp) >= least * _NEARLY, point.tp / point.positives, np.nan)


def _one_miss_allowed(stats: GroupStats, size: SampleSize, least: float) -> np.ndarray:
    """The nearer a limit is to 1, the fewer are the mistakes that place the threshold."""
    return np.asarray(1 / ((1 - least) * size.positives))


@RANKING.metric(
    "higher",
    parameter=fraction_parameter("x", "0.9"),
    undefined=_NO_POSITIVE,
    leverage=_one_miss_allowed,
    **_AT_THE_BEST_THRESHOLD,
)
def recall_at_precision(stats: GroupStats, least: float) -> Estimate:
    """The greatest recall at a precision of at least x, or 0 if no threshold is that precise."""
    return stats.ranked(RankMax(_recall_with_precision, (least,)))


def _precision_with_recall(point: Point, least: float) -> np.ndarray:
    return np.where(point.tp / point.positives >= least * _NEARLY, point.tp / (point.tp + point.fp), np.nan)


def _one_positive_at_either_end(stats: GroupStats, size: SampleSize, least: float) -> np.ndarray:
    """The threshold rests on the positives on its emptier side. Each moves the precision by a share of itself."""
    precision = stats.ranked(RankMax(_precision_with_recall, (least,))).value
    return np.asarray(precision / (min(least, 1 - least) * size.positives))


@RANKING.metric(
    "higher",
    parameter=fraction_parameter("x", "0.8"),
    undefined=_NO_POSITIVE,
    leverage=_one_positive_at_either_end,
    **_AT_THE_BEST_THRESHOLD,
)
def precision_at_recall(stats: GroupStats, least: float) -> Estimate:
    """The greatest precision at a recall of at least x."""
    return stats.ranked(RankMax(_precision_with_recall, (least,)))


def _one_of_the_top(stats: GroupStats, size: SampleSize, top: float) -> np.ndarray:
    return np.asarray(1 / (np.minimum(top / size.weight, 1) * size.rows))


@RANKING.metric("higher", parameter=whole_parameter("n", "1000"), per_target=True, leverage=_one_of_the_top)
def precision_at_top(stats: GroupStats, top: float) -> Estimate:
    """The precision of the n highest scores (of all, if there are fewer), interpolated within tied scores."""
    return _with_cut(stats, shares.precision_in_top(top), top)


def _mean_of_defined(ranked: Estimate, weight: np.ndarray, present: np.ndarray, note: str = _LEFT_OUT) -> Estimate:
    assert ranked.error_bound is not None
    defined = ~np.isnan(ranked.value)
    weight = weight * defined
    value = total(np.nan_to_num(ranked.value) * weight) / total(weight)
    error_bound = total(np.nan_to_num(ranked.error_bound) * weight) / total(weight)
    return Estimate(value, error_bound, caveat=(total(present & ~defined), note))


def _over_classes(stats: GroupStats, reduction: RankReduction, by_size: bool = False) -> Estimate:
    ranked = stats.ranked(reduction, OneVsRest(stats.task.n_classes))
    weight = stats.classes.actual if by_size else np.ones(ranked.value.shape)
    if not needs.is_multilabel(stats.task):
        return _mean_of_defined(ranked, weight, np.ones(1, bool))
    if reduction.needs_negatives:
        return _mean_of_defined(ranked, weight, np.ones(1, bool), _LABELS_LEFT_OUT)
    error_bound = average(stats, np.asarray(ranked.error_bound), weight).value
    return average(stats, ranked.value, weight).replace(error_bound=error_bound)


@MULTICLASS.metric("higher", default=True, average="macro", undefined=_ONE_CLASS)
def roc_auc_ovr(stats: GroupStats) -> Estimate:
    """The mean ROC AUC of each class against the rest."""
    return _over_classes(stats, shares.ROC_AREA)


@MULTICLASS.metric("higher", undefined=_ONE_CLASS, average="weighted")
def roc_auc_ovr_weighted(stats: GroupStats) -> Estimate:
    """The mean ROC AUC of each class against the rest, weighted by its true rows."""
    return _over_classes(stats, shares.ROC_AREA, by_size=True)


@CLASS_SCORES.metric("higher", undefined="every label is true of all rows, or none of any")
def roc_auc_micro(stats: GroupStats) -> Estimate:
    """The ROC AUC of all classes' scores, ranked together."""
    return stats.ranked(shares.ROC_AREA, AllClassesTogether())


def _over_pairs(stats: GroupStats, weight: np.ndarray) -> Estimate:
    ranked = stats.ranked(shares.ROC_AREA, OneVsOne(stats.task.n_classes**2))
    return _mean_of_defined(ranked, weight, ~np.eye(stats.task.n_classes, dtype=bool).ravel())


@MULTICLASS.metric("higher", average="macro", undefined=_ONE_CLASS, requires=needs.FEW_CLASSES)
def roc_auc_ovo(stats: GroupStats) -> Estimate:
    """The mean ROC AUC of each class against each other one (Hand and Till)."""
    return _over_pairs(stats, np.ones(1))


@MULTICLASS.metric("higher", average="weighted", undefined=_ONE_CLASS, requires=needs.FEW_CLASSES)
def roc_auc_ovo_weighted(stats: GroupStats) -> Estimate:
    """The mean ROC AUC of each class against each other one, weighted by the two classes' true rows."""
    actual = stats.classes.actual
    of_both = actual[:, :, None] + actual[:, None, :]
    return _over_pairs(stats, of_both.reshape(-1, stats.task.n_classes**2))


@CLASS_SCORES.metric("higher", default=True, average="macro")
def average_precision_macro(stats: GroupStats) -> Estimate:
    """The mean average precision of each class against the rest."""
    return _over_classes(stats, shares.PRECISION_AREA)


@CLASS_SCORES.metric("higher")
def average_precision_micro(stats: GroupStats) -> Estimate:
    """The average precision of all classes' scores, ranked together."""
    return zero_if_undefined(stats, stats.ranked(shares.PRECISION_AREA, AllClassesTogether()))


@CLASS_SCORES.metric("higher", average="weighted")
def average_precision_weighted(stats: GroupStats) -> Estimate:
    """The mean average precision of each class against the rest, weighted by its true rows."""
    return _over_classes(stats, shares.PRECISION_AREA, by_size=True)


@kernel
def _count_ahead(class_scores: np.ndarray, label: np.ndarray, own: np.ndarray, ahead: np.ndarray) -> None:
    for j in range(len(class_scores)):
        for i in range(len(label)):
            ahead[i] += (class_scores[j, i] > own[i]) | ((class_scores[j, i] == own[i]) & (np.int32(j) > label[i]))


def _in_top(rows: Predictions, k: float) -> np.ndarray:
    ahead = np.zeros(len(rows), np.int32)
    _count_ahead(rows.class_scores, rows.label, of_class(rows.class_scores, rows.label), ahead)
    return ahead < k


@MULTICLASS.metric("higher", parameter=whole_parameter("k", "5"), interval="wilson", is_mean=True)
def top_k_accuracy(stats: GroupStats, k: float) -> Estimate:
    """The share of rows whose class is among the k highest scores. A tie goes to the later class."""
    return proportion(*stats.sums(_in_top, k))
