"""Curves and distributions, read off a ranking's steps."""

from itertools import pairwise

import numpy as np

from daskeval.record import Record
from daskeval.results import CalibrationCurve, PrecisionRecallCurve, RocCurve, ScoreHistogram, ThresholdCounts
from daskeval.statistics.steps import Bins, Steps

_MAX_POINTS = 1000
_SCORE_BINS = 50
_CALIBRATION_BINS = 20
_OUTLIERS = 0.0005  # the share of the weight that a histogram of unbounded scores may fold into each of its end bars


class ThresholdSweep(Record):
    """The counts of one segment at some of its thresholds, from the highest down."""

    threshold: np.ndarray
    fp: np.ndarray
    tp: np.ndarray
    negatives: float
    positives: float

    @staticmethod
    def of(steps: Steps, segment: int) -> "ThresholdSweep":
        span = slice(steps.bins.offsets[segment], steps.bins.offsets[segment + 1])
        fp = steps.fp[span]
        tp = steps.tp[span]
        kept = _thinned(fp, tp)
        return ThresholdSweep(steps.bins.low[span][kept], fp[kept], tp[kept], *steps.totals[segment])

    def curves(self, cls: str | None) -> list[RocCurve | PrecisionRecallCurve]:
        """Those of the two curves that are defined."""
        if not self.positives:
            return []
        thresholds = self.threshold.tolist()
        recall = (self.tp / self.positives).tolist()
        precision = (self.tp / (self.tp + self.fp)).tolist()
        precision_recall = PrecisionRecallCurve(cls, precision, recall, thresholds)
        if not self.negatives:
            return [precision_recall]
        fpr = (self.fp / self.negatives).tolist()
        return [RocCurve(cls, [0.0, *fpr], [0.0, *recall], [None, *thresholds]), precision_recall]

    def counts(self, are_whole: bool) -> ThresholdCounts:
        columns = [self.tp, self.fp, self.positives - self.tp, self.negatives - self.fp]
        tp, fp, fn, tn = np.array(columns).astype(np.int64 if are_whole else np.float64).tolist()
        return ThresholdCounts(self.threshold.tolist(), tp, fp, fn, tn)


def _thinned(fp: np.ndarray, tp: np.ndarray) -> np.ndarray:
    """The steps to keep: evenly along the ROC curve, and densely at each end, where operating points are chosen."""
    last = len(tp) - 1
    if last < _MAX_POINTS:
        return np.arange(len(tp))
    sides = [side for side in (fp, tp) if side[-1]]
    path = np.sum([side / side[-1] for side in sides], axis=0)
    kept = [np.array([0, last]), np.searchsorted(path, np.linspace(0, path[-1], _MAX_POINTS // 2 - 2))]
    for side in sides:
        from_end = np.geomspace(side[np.argmax(side > 0)], side[-1], _MAX_POINTS // 8)
        kept += [np.searchsorted(side, from_end), np.searchsorted(side, side[-1] - from_end)]
    return np.unique(np.concatenate(kept).clip(0, last))


def _middles(bins: Bins) -> np.ndarray:
    return bins.low if bins.high is bins.low else bins.low / 2 + bins.high / 2


def score_histogram(steps: Steps) -> ScoreHistogram:
    """The weight of each class in equal ranges of a binary score."""
    bins = steps.bins
    middles = _middles(bins)
    low = bins.low[-1]
    high = bins.high[0]
    if low < 0 or high > 1:  # a few outliers would squeeze all other scores into one bar
        tails = np.array([_OUTLIERS, 1 - _OUTLIERS]) * steps.totals.sum()
        high, low = middles[np.searchsorted(steps.tp + steps.fp, tails).clip(0, len(middles) - 1)]
    if high > low:
        edges = np.linspace(low / 2, high / 2, _SCORE_BINS + 1) * 2  # halved, as their difference may overflow
    else:
        edges = low + np.array([-0.5, 0.5])

    # Steps run from the highest score down, and bars from the lowest up.
    steps_above_edges = len(middles) - np.searchsorted(middles[::-1], edges[1:-1])
    bars = [slice(start, stop) for stop, start in pairwise([len(middles), *steps_above_edges, 0])]
    negative = [float(bins.neg[bar].sum()) for bar in bars]
    positive = [float(bins.pos[bar].sum()) for bar in bars]
    return ScoreHistogram(edges.tolist(), negative, positive)


def calibration_curve(steps: Steps, logits: bool) -> CalibrationCurve:
    """The curve in bins of equal weight, from the lowest up. A step goes to the bin that its middle is in."""
    bins = steps.bins
    passed = steps.tp + steps.fp
    shares = np.linspace(passed[-1], 0, _CALIBRATION_BINS + 1)
    cuts = np.searchsorted(passed, shares)
    cuts += passed[cuts] - (bins.neg[cuts] + bins.pos[cuts]) / 2 <= shares
    cuts[0] = len(passed)

    middles = _middles(bins)
    curve = CalibrationCurve([], [], [])
    for stop, start in pairwise(cuts):
        if start < stop:
            span = slice(start, stop)
            weight = bins.neg[span] + bins.pos[span]
            probability = (1 + np.tanh(middles[span] / 2)) / 2 if logits else middles[span]
            curve.predicted.append(float((weight * probability).sum() / weight.sum()))
            curve.observed.append(float(bins.pos[span].sum() / weight.sum()))
            curve.weight.append(float(weight.sum()))
    return curve
