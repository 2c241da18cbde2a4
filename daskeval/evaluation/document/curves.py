"""Curves and distributions, read off a ranking's steps."""

from typing import Any, NamedTuple

import numpy as np

from daskeval.statistics.steps import Steps

_MOST_POINTS = 1000
_SCORE_BINS, _CALIBRATION_BINS = 50, 20


class Sweep(NamedTuple):
    """The counts of one lane at some of its thresholds, from the highest down."""

    threshold: np.ndarray
    fp: np.ndarray
    tp: np.ndarray
    negatives: float
    positives: float

    @staticmethod
    def of(steps: Steps, lane: int) -> "Sweep":
        span = slice(*steps.bins.bounds[lane : lane + 2])
        fp, tp = steps.fp[span], steps.tp[span]
        kept = _thinned(fp, tp)
        return Sweep(steps.bins.low[span][kept], fp[kept], tp[kept], *steps.totals[lane])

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


def score_distribution(steps: Steps) -> dict[str, list[float]]:
    bins = steps.bins
    middle = bins.low / 2 + bins.high / 2
    low, high = bins.low[-1], bins.high[0]
    if low < 0 or high > 1:  # a few outliers would squeeze all other scores into one bar
        passed = (steps.tp + steps.fp) / steps.totals.sum()
        high, low = middle[np.searchsorted(passed, [0.0005, 0.9995]).clip(0, len(middle) - 1)]
    edges = np.linspace(low / 2, high / 2, _SCORE_BINS + 1) * 2 if high > low else low + np.array([-0.5, 0.5])
    bar = (np.searchsorted(edges, middle, "right") - 1).clip(0, len(edges) - 2)
    negative, positive = (np.bincount(bar, side, len(edges) - 1).tolist() for side in (bins.neg, bins.pos))
    return {"edges": edges.tolist(), "negative": negative, "positive": positive}


def calibration(steps: Steps, logits: bool) -> dict[str, list[float]]:
    """In bins of equal weight."""
    bins = steps.bins
    weight, middle = bins.neg + bins.pos, bins.low / 2 + bins.high / 2
    probability = (1 + np.tanh(middle / 2)) / 2 if logits else middle
    share = ((1 - (steps.tp + steps.fp - weight / 2) / steps.totals.sum()) * _CALIBRATION_BINS).astype(np.intp)
    share = share.clip(0, _CALIBRATION_BINS - 1)
    total, predicted, observed = (np.bincount(share, column) for column in (weight, weight * probability, bins.pos))
    used = total > 0
    means = {
        "predicted": predicted[used] / total[used],
        "observed": observed[used] / total[used],
        "weight": total[used],
    }
    return {name: column.tolist() for name, column in means.items()}
