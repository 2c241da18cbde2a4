"""What is known of a model over all rows, beyond its metrics: its confusions, curves and distributions."""

from collections.abc import Sequence

import numpy as np
from msgspec import field

from daskeval.record import Record


class ConfusionMatrix(Record):
    """The cells of a confusion matrix, as three arrays of one length. A cell that is left out is 0."""

    classes: Sequence[str]
    true: np.ndarray  # positions in classes
    predicted: np.ndarray
    count: np.ndarray  # integers, unless rows have weights

    @staticmethod
    def from_dense(classes: Sequence[str], counts: np.ndarray) -> "ConfusionMatrix":
        """Take a square array that has the truth in rows."""
        true, predicted = np.nonzero(counts)
        return ConfusionMatrix(classes, true, predicted, counts[true, predicted])

    def to_dense(self) -> np.ndarray:
        counts = np.zeros((len(self.classes), len(self.classes)), self.count.dtype)
        counts[self.true, self.predicted] = self.count
        return counts


class RocCurve(Record):
    """The ROC curve of one class against the rest, or of a binary score. It starts at (0, 0), with no threshold."""

    cls: str | None = field(name="class")
    fpr: list[float]
    tpr: list[float]
    threshold: list[float | None]


class PrecisionRecallCurve(Record):
    """The precision and recall of one class, or of a binary score, from the highest threshold down."""

    cls: str | None = field(name="class")
    precision: list[float]
    recall: list[float]
    threshold: list[float | None]


class ClassAuc(Record):
    """The ROC AUC against the rest of each class that has one. These are the terms of `roc_auc_ovr`."""

    classes: list[str]
    value: list[float]
    error_bound: list[float]


class ThresholdCounts(Record):
    """A binary score's confusion counts, from the highest threshold down. Without weights they are integers."""

    threshold: list[float]
    tp: list[int | float]
    fp: list[int | float]
    fn: list[int | float]
    tn: list[int | float]

    def stops(self) -> list[tuple[float, ...]]:
        """Return each threshold with its tp, fp, fn and tn."""
        return list(zip(self.threshold, self.tp, self.fp, self.fn, self.tn, strict=True))


class ScoreHistogram(Record):
    """The weight of each true class between each two edges of a binary score."""

    edges: list[float]
    negative: list[float]
    positive: list[float]


class CalibrationCurve(Record):
    """The mean probability and the share of positives, in bins from the lowest score up."""

    predicted: list[float]
    observed: list[float]
    weight: list[float]


class ResidualHistogram(Record):
    """The weight of rows by the prediction less the label."""

    output: str | None  # None if there is only one
    edges: list[float]
    counts: list[float]
    outside: float  # the weight beyond the edges


class FitHistogram(Record):
    """The weight of rows by label and then by prediction."""

    output: str | None
    label_edges: list[float]
    prediction_edges: list[float]
    counts: list[list[float]]
    outside: float


class Overview(Record, kw_only=True):
    """The data of one model's figures. Each is there only if the task and the options call for it."""

    confusion: ConfusionMatrix | None = None
    curves: Sequence[RocCurve | PrecisionRecallCurve] = ()
    class_sizes: dict[str, float] | None = None  # the weight of each class's true rows, where metrics are by class
    class_auc: ClassAuc | None = None
    thresholds: ThresholdCounts | None = None
    scores: ScoreHistogram | None = None
    calibration: CalibrationCurve | None = None
    residuals: Sequence[ResidualHistogram] = ()
    fit: Sequence[FitHistogram] = ()
