"""Metrics of how well probabilities match the rates that are observed."""

import math
from typing import ClassVar

import numpy as np

from daskeval.compiled import kernel, pooled
from daskeval.metrics import needs, shares
from daskeval.metrics.catalogue import LOSS
from daskeval.metrics.group_stats import Estimate, GroupStats, SampleSize, total
from daskeval.metrics.probabilities import PROBABILITIES
from daskeval.statistics.binarizers import Binarizer, Entries
from daskeval.statistics.predictions import Predictions, highest_class, of_class
from daskeval.statistics.tables import BinnedSums

_BINS = 10
_EDGES = np.linspace(0, 1, _BINS + 1)[1:-1].copy()
# Each cut between bins of equal mass counts for two bins, and `_Overconfidence` halves its gaps. Reductions are scaled
# by this, so that once each is within a tolerance, the metric is too.
_ERROR_GROWTH = 4 * _BINS


def _confidence(rows: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """The probability of the positive class, or else of the top one, and whether that is the true class."""
    if len(rows.score):
        return rows.probability, rows.label
    highest = highest_class(rows.class_scores)
    return of_class(rows.class_scores, highest), highest == rows.label


@kernel
def _bin_confidence(confidence: np.ndarray, right: np.ndarray, bins: np.ndarray, gaps: np.ndarray) -> None:
    for i in range(len(bins)):
        passed = 0
        for edge in _EDGES:
            passed += confidence[i] > edge
        bins[i] = passed
        gaps[i] = np.float64(confidence[i]) - right[i]


def _binned_gaps(rows: Predictions) -> tuple[np.ndarray, np.ndarray]:
    bins = pooled(len(rows), np.int32)
    gaps = pooled(len(rows))
    _bin_confidence(*_confidence(rows), bins, gaps)
    return bins, gaps


def _one_row(stats: GroupStats, size: SampleSize) -> np.ndarray:
    return 1 / size.rows


# Each bin's noise adds its mean absolute size, which is sqrt(2 / pi) of its standard error.
_SUM_OF_GAPS = {"interval": "half-samples", "leverage": _one_row, "noise_bias": math.sqrt(2 / math.pi * _BINS)}


@PROBABILITIES.metric("lower", **_SUM_OF_GAPS)
def ece(stats: GroupStats) -> np.ndarray:
    """Expected calibration error: the mean |predicted - observed| in 10 equal bins of the positive (or top) class."""
    bins = stats.table(BinnedSums(_binned_gaps, _BINS))
    return total(abs(bins[..., 0])) / total(bins[..., 1])


class _Overconfidence(Binarizer):
    """Ranks rows by confidence. Each is split into a positive and a negative whose weights differ by its gap, p - y.

    The gap down to any rank can then be read from the positives, with the error bound that any ranking has.
    """

    has_own_weights: ClassVar[bool] = True

    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries:
        confidence, right = _confidence(rows)
        gap = confidence.astype(np.float64).clip(0, 1) - right
        parts = np.concatenate([1 - gap, 1 + gap]) / 2
        tags = np.arange(2, dtype=np.int32).repeat(len(rows)).reshape(2, -1)
        entries = self._flattened(np.tile(confidence, 2), tags, rows, group)
        return entries._replace(weight=parts if entries.weight is None else parts * entries.weight)


def _shrunk_weight(negatives: np.ndarray, positives: np.ndarray, top: float) -> np.ndarray:
    return (negatives + positives) / _ERROR_GROWTH


@PROBABILITIES.metric("lower", **_SUM_OF_GAPS)
def ece_equal_mass(stats: GroupStats) -> Estimate:
    """ECE in 10 bins of equal weight, which suits rare positives. Scores that tie at a cut are shared out."""
    cuts = [shares.hits_in_top_share((cut + 1) / _BINS, _shrunk_weight) for cut in range(_BINS)]
    found = [stats.ranked(cut, _Overconfidence()) for cut in cuts]
    positives_above = np.hstack([each.value for each in found]) / _ERROR_GROWTH
    gaps = 2 * np.diff(positives_above, prepend=0) - 1 / _BINS
    error_bounds = np.hstack([np.asarray(each.error_bound) for each in found])
    return Estimate(total(abs(gaps)), total(error_bounds) / _BINS)


def _probability(rows: Predictions) -> np.ndarray:
    return rows.probability


@PROBABILITIES.metric(None, best=1.0, limits=LOSS, undefined="no row is positive", requires=needs.POSITIVE_CLASS)
def calibration_ratio(stats: GroupStats) -> np.ndarray:
    """Predicted over actual positives: sum(p) / sum(y). The best value is 1."""
    return stats.sums(_probability)[0] / stats.reported.actual
