"""Binary metrics from counts, in NumPy."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from benchmarks.peers.job import parameter


def class_metrics(tp: ndarray, predicted: ndarray, positives: ndarray, total: ndarray) -> dict[str, ndarray]:
    fp, fn, negatives = predicted - tp, positives - tp, total - positives
    tn = negatives - fp
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "correct": tp + tn,
        "accuracy": (tp + tn) / total,
        "balanced_accuracy": (tp / positives + tn / negatives) / 2,
        "mcc": (tp * tn - fp * fn) / np.sqrt(predicted * (total - predicted) * positives * negatives),
        "precision": tp / predicted,
        "recall": tp / positives,
        "f1": 2 * tp / (predicted + positives),
        "fpr": fp / negatives,
        "fnr": fn / positives,
        "specificity": tn / negatives,
        "fbeta@2": 5 * tp / (predicted + 4 * positives),
        "cohen_kappa": 2 * (tp * tn - fp * fn) / (predicted * negatives + positives * (total - predicted)),
    }


class Curves:
    """Each group's steps from the highest score down. A step holds `rows`, of which `positives` are positive."""

    def __init__(self, group: ndarray, rows: ndarray, positives: ndarray) -> None:
        self.starts = np.flatnonzero(np.r_[True, group[1:] != group[:-1]])
        self.lengths = np.diff(np.r_[self.starts, len(group)])
        self.groups = group[self.starts]
        self.rows, self.positives = rows.astype(float), positives.astype(float)
        self.predicted, self.tp = self._running(self.rows), self._running(self.positives)
        self.all_positives, self.all_negatives = self.sum(self.positives), self.sum(self.rows - self.positives)

    def sum(self, values: ndarray) -> ndarray:
        return np.add.reduceat(values, self.starts)

    def _running(self, values: ndarray) -> ndarray:
        running = values.cumsum()
        return running - (running - values)[self.starts].repeat(self.lengths)

    def metric(self, metric: str) -> ndarray:
        name, x = parameter(metric)
        if name == "roc_auc":
            pairs = self.sum((self.rows - self.positives) * (self.tp - self.positives / 2))
            return pairs / self.all_positives / self.all_negatives
        precision = self.tp / self.predicted
        if name == "average_precision":
            return self.sum(self.positives * precision) / self.all_positives
        positives = self.all_positives.repeat(self.lengths)
        if name in ("break_even", "precision_at_top"):
            top = positives if name == "break_even" else x
            taken = np.clip((top - self.predicted) / self.rows + 1, 0, 1)
            return self.sum(taken * self.positives) / self.sum(taken * self.rows)
        recall, fpr = self.tp / positives, (self.predicted - self.tp) / self.all_negatives.repeat(self.lengths)
        at_each_threshold: dict[str, Callable[[], ndarray]] = {
            "ks": lambda: abs(recall - fpr),
            "best_f1": lambda: 2 * self.tp / (self.predicted + positives),
            "recall_at_fpr": lambda: recall * (fpr <= x),
            "recall_at_precision": lambda: recall * (precision >= x),
            "precision_at_recall": lambda: precision * (recall >= x),
        }
        return np.maximum.reduceat(at_each_threshold[name](), self.starts)
