"""Curves and distributions, read off a ranking's steps."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from daskeval.statistics.steps import Bins, Steps

_MOST_POINTS = 1000
_SCORE_BINS, _CALIBRATION_BINS = 50, 20


class Sweep(NamedTuple):
    """The counts of one segment at some of its thresholds, from the highest down."""

    threshold: np.ndarray
    fp: np.ndarray
    tp: np.ndarray
    negatives: float
    positives: float

    @staticmethod
    def of(steps: Steps, segment: int) -> "Sweep":
        span = slice(*steps.bins.bounds[segment : segment + 2])
        fp, tp = steps.fp[span], steps.tp[span]
        kept = _thinned(fp, tp)
        return Sweep(steps.bins.low[span][kept], fp[kept], tp[kept], *steps.totals[segment])

    def curves(self, model: str, class_: str | None) -> list[dict[str, Any]]:
        if not self.positives:
            return []
        about, thresholds = {"model": model, "class": class_}, self.threshold.tolist()
        recall = (self.tp / self.positives).tolist()
        precision = (self.tp / (self.tp + self.fp)).tolist()
        curves = [{"kind": "pr", **about, "precision": precision, "recall": recall, "threshold": thresholds}]
        if self.negatives:
            fpr = (self.fp / self.negatives).tolist()
            curves.insert(
                0, {"kind": "roc", **about, "fpr": [0.0, *fpr], "tpr": [0.0, *recall], "threshold": [None, *thresholds]}
            )
        return curves

    def table(self, whole: bool) -> dict[str, list[float]]:
        counts = {"tp": self.tp, "fp": self.fp, "fn": self.positives - self.tp, "tn": self.negatives - self.fp}
        listed = {name: column.astype(np.int64 if whole else float).tolist() for name, column in counts.items()}
        return {"threshold": self.threshold.tolist(), **listed}


def _thinned(fp: np.ndarray, tp: np.ndarray) -> np.ndarray:
    """Evenly along the ROC curve, and in geometric steps from each end, where operating points are chosen."""
    if len(tp) <= _MOST_POINTS:
        return np.arange(len(tp))
    path = sum(side / side[-1] for side in (fp, tp) if side[-1])
    kept: list[Any] = [np.searchsorted(path, np.linspace(0, np.max(path), _MOST_POINTS // 2 - 2)), [0, len(tp) - 1]]
    for side in (fp, tp):
        if side[-1]:
            from_end = np.geomspace(side[np.argmax(side > 0)], side[-1], _MOST_POINTS // 8)
            kept += [np.searchsorted(side, from_end), np.searchsorted(side, side[-1] - from_end)]
    return np.flatnonzero(np.bincount(np.concatenate(kept).clip(0, len(tp) - 1)))  # np.unique would import numpy.ma


def _middles(bins: Bins) -> np.ndarray:
    return bins.low if bins.high is bins.low else bins.low / 2 + bins.high / 2


def score_distribution(steps: Steps) -> dict[str, list[float]]:
    middle, low, high = _middles(steps.bins), steps.bins.low[-1], steps.bins.high[0]
    if low < 0 or high > 1:  # a few outliers would squeeze all other scores into one bar
        tails = np.array([0.0005, 0.9995]) * steps.totals.sum()
        high, low = middle[np.searchsorted(steps.tp + steps.fp, tails).clip(0, len(middle) - 1)]
    edges = np.linspace(low / 2, high / 2, _SCORE_BINS + 1) * 2 if high > low else low + np.array([-0.5, 0.5])
    cuts = [len(middle), *(len(middle) - np.searchsorted(middle[::-1], edges[1:-1])), 0]
    bars = [slice(start, stop) for stop, start in pairwise(cuts)]
    negative, positive = ([float(side[bar].sum()) for bar in bars] for side in (steps.bins.neg, steps.bins.pos))
    return {"edges": edges.tolist(), "negative": negative, "positive": positive}


def calibration(steps: Steps, logits: bool) -> dict[str, list[float]]:
    """In bins of equal weight, from the lowest up. A step goes to the bin that its middle is in."""
    bins, passed = steps.bins, steps.tp + steps.fp
    shares = np.linspace(passed[-1], 0, _CALIBRATION_BINS + 1)
    cuts = np.searchsorted(passed, shares)
    cuts += passed[cuts] - (bins.neg[cuts] + bins.pos[cuts]) / 2 <= shares
    cuts[0], middle, rows = len(passed), _middles(bins), []
    for span in (slice(start, stop) for stop, start in pairwise(cuts) if start < stop):
        weight = bins.neg[span] + bins.pos[span]
        probability = (1 + np.tanh(middle[span] / 2)) / 2 if logits else middle[span]
        total = weight.sum()
        rows.append([(weight * probability).sum() / total, bins.pos[span].sum() / total, total])
    return dict(zip(("predicted", "observed", "weight"), np.transpose(rows).tolist(), strict=True))
