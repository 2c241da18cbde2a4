"""Metrics that only rows with several labels have, most of them means of what each row scores by itself."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from daskeval.metrics import needs
from daskeval.metrics.catalogue import LOSS, Family
from daskeval.metrics.classes import BETA
from daskeval.metrics.group_stats import Counts, Estimate, GroupStats, total
from daskeval.metrics.ranking import roc_auc_ovr, roc_auc_ovr_weighted
from daskeval.statistics.labels import LabelPredictions
from daskeval.statistics.tables import DefinedSums

LABEL_SETS = Family("Multilabel", "multilabel", needs.MULTILABEL, reading="classes")
LABEL_SCORES = LABEL_SETS.replace(reading="numbers")

_SCORED = {"requires": needs.SCORES}
_LEFT_OUT = "rows for which it is undefined ({cases:,}) are left out"
_ZERO_BY_ZERO = "rows for which it is 0/0 ({cases:,})"
_ALL_OR_NONE = "each label is true of all rows or of none"


def _mean_of_rows(
    stats: GroupStats, term: Callable[..., Any], beta: float | None = None, undefined_as: float = 0
) -> Estimate:
    """The mean of a term of each row. Where that is 0/0 it counts as `undefined_as`, or is left out if that is NaN."""
    sums, weight, undefined_weight, undefined_rows = np.hsplit(stats.table(DefinedSums(term, beta)), 4)
    if math.isnan(undefined_as):
        return Estimate(sums / weight, weight=weight, caveat=(undefined_rows, _LEFT_OUT))
    value = (sums + undefined_as * undefined_weight) / (weight + undefined_weight)
    return Estimate(value, caveat=(undefined_rows, f"{_ZERO_BY_ZERO} count as {undefined_as:g}"))


@LABEL_SETS.metric("lower", default=True, is_mean=True)
def hamming_loss(stats: GroupStats) -> np.ndarray:
    """The share of all rows' labels that are wrong: (fp + fn) / (rows x labels)."""
    counts = stats.classes
    cells = (counts.actual + counts.fp + counts.tn) * stats.task.own_classes(counts.tp.shape[1])
    return total(counts.fp + counts.fn) / total(cells)


def _counts(rows: LabelPredictions) -> Counts:
    tp, fn, fp = rows.row_counts
    return Counts(tp, fn, fp, tn=rows.classes - tp - fn - fp)


def _precision(rows: LabelPredictions) -> np.ndarray:
    return _counts(rows).precision()


def _recall(rows: LabelPredictions) -> np.ndarray:
    return _counts(rows).recall()


def _f_score(rows: LabelPredictions, beta: float) -> np.ndarray:
    return _counts(rows).f_score(beta)


def _jaccard(rows: LabelPredictions) -> np.ndarray:
    return _counts(rows).jaccard()


@LABEL_SETS.metric("higher", default=True, is_trade_off=True, is_mean=True)
def precision_samples(stats: GroupStats) -> Estimate:
    """The mean share of a row's predicted labels that are true."""
    return _mean_of_rows(stats, _precision)


@LABEL_SETS.metric("higher", default=True, is_trade_off=True, is_mean=True)
def recall_samples(stats: GroupStats) -> Estimate:
    """The mean share of a row's true labels that are predicted."""
    return _mean_of_rows(stats, _recall)


@LABEL_SETS.metric("higher", default=True, is_mean=True)
def f1_samples(stats: GroupStats) -> Estimate:
    """The mean F1 of a row's labels."""
    return _mean_of_rows(stats, _f_score, 1.0)


@LABEL_SETS.metric("higher", parameter=BETA, is_mean=True)
def fbeta_samples(stats: GroupStats, beta: float) -> Estimate:
    """The mean F-beta of a row's labels."""
    return _mean_of_rows(stats, _f_score, beta)


@LABEL_SETS.metric("higher", default=True, is_mean=True)
def jaccard_samples(stats: GroupStats) -> Estimate:
    """The mean Jaccard index of a row's true and predicted labels."""
    return _mean_of_rows(stats, _jaccard)


@LABEL_SCORES.metric("higher", default=True, average="macro", undefined=_ALL_OR_NONE, **_SCORED)
def roc_auc_macro(stats: GroupStats) -> Estimate | np.ndarray:
    """The mean ROC AUC of the labels."""
    return roc_auc_ovr(stats)


@LABEL_SCORES.metric("higher", average="weighted", undefined=_ALL_OR_NONE, **_SCORED)
def roc_auc_weighted(stats: GroupStats) -> Estimate | np.ndarray:
    """The mean ROC AUC of the labels, weighted by their true rows."""
    return roc_auc_ovr_weighted(stats)


def _pairs(rows: LabelPredictions) -> np.ndarray:
    """The pairs of a true and a false label in each row."""
    positives = rows.row_ranks.positives
    return np.asarray(positives * (rows.classes - positives))


def _roc_area(rows: LabelPredictions) -> np.ndarray:
    ranks = rows.row_ranks
    return np.asarray(1 - (ranks.inversions - ranks.ties / 2) / _pairs(rows))


def _precision_area(rows: LabelPredictions) -> np.ndarray:
    return np.asarray(rows.row_ranks.precisions / rows.row_ranks.positives)


def _inverted_share(rows: LabelPredictions) -> np.ndarray:
    return np.asarray(rows.row_ranks.inversions / _pairs(rows))


def _deepest_rank(rows: LabelPredictions) -> np.ndarray:
    return rows.row_ranks.deepest


@LABEL_SCORES.metric("higher", undefined="each row has all labels or none", is_mean=True, **_SCORED)
def roc_auc_samples(stats: GroupStats) -> Estimate:
    """The mean ROC AUC of a row's own scores."""
    return _mean_of_rows(stats, _roc_area, undefined_as=math.nan)


@LABEL_SCORES.metric("higher", is_mean=True, **_SCORED)
def average_precision_samples(stats: GroupStats) -> Estimate:
    """The mean average precision of a row's own scores."""
    return _mean_of_rows(stats, _precision_area)


@LABEL_SCORES.metric("higher", default=True, is_mean=True, **_SCORED)
def label_ranking_ap(stats: GroupStats) -> Estimate:
    """The same, but that a row with no true label counts as 1."""
    return _mean_of_rows(stats, _precision_area, undefined_as=1)


@LABEL_SCORES.metric("lower", default=True, is_mean=True, **_SCORED)
def label_ranking_loss(stats: GroupStats) -> Estimate:
    """The mean share of a row's pairs of a true and a false label in which the true one does not score higher."""
    return _mean_of_rows(stats, _inverted_share)


@LABEL_SCORES.metric("lower", default=True, limits=LOSS, is_mean=True, **_SCORED)
def coverage_error(stats: GroupStats) -> np.ndarray:
    """The mean number of a row's highest scores that it takes to include all its true labels, with any that tie."""
    return stats.mean(_deepest_rank)
