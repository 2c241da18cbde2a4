"""Counts of true against predicted classes."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from daskeval.compiled import Factorizer, kernel, summing_kernel
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, PlacedState, Shape, State, Statistic
from daskeval.statistics.tables import RUN, TableStatistic, grown_capacity, rows_from, sole_group


class ClassCounts(TableStatistic):
    """True positives, false negatives and false positives of each class: three counts, where a matrix has thousands."""

    weighted: bool
    by_class: ClassVar[bool] = True

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (classes, 3)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        weight = rows.weight if self.weighted else None
        pairs = _tallied(rows, weight) if group is None else (rows.label, rows.prediction, weight)
        _count_classes(*pairs, group, table)

    def by_outcome(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """tp, fn and fp, each groups by classes."""
        return table[..., 0], table[..., 1], table[..., 2]


class TwoClassCounts(ClassCounts):
    """With two classes the matrix itself is smaller, and takes one update a row."""

    by_class: ClassVar[bool] = False

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (4,)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        _count_outcomes(rows.label, rows.prediction, rows.weight if self.weighted else None, group, table)

    def by_outcome(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return table[..., [0, 3]], table[..., [1, 2]], table[..., [2, 1]]


def _tallied(rows: Predictions, weight: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Labels, predictions and weights. Where classes are few, each distinct pair stands for all its rows."""
    if 8 * rows.classes**2 > len(rows):
        return rows.label, rows.prediction, weight
    matrix = np.zeros((rows.classes, rows.classes), np.int64 if weight is None else np.float64)
    _tally(rows.label, rows.prediction, weight, matrix)
    label, prediction = np.array(matrix.nonzero(), np.int32)
    return label, prediction, matrix[label, prediction].astype(np.float64)


@kernel
def _tally(label: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None, matrix: np.ndarray) -> None:
    for i in range(len(label)):
        matrix[np.uint32(label[i]), np.uint32(prediction[i])] += 1 if weight is None else weight[i]


@kernel
def _count_classes(
    label: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None, group: np.ndarray | None, table: np.ndarray
) -> None:
    for i in range(len(label)):
        w = 1.0 if weight is None else weight[i]
        g = np.uint32(0 if group is None else group[i])
        wrong = np.uint32(label[i] != prediction[i])
        table[g, np.uint32(label[i]), wrong] += w
        table[g, np.uint32(prediction[i]), 2] += w * wrong


@summing_kernel
def _count_outcomes(
    label: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None, group: np.ndarray | None, table: np.ndarray
) -> None:
    for start in range(0, len(label), RUN):
        rows, sole = rows_from(start, len(label)), 0 if group is None else sole_group(group[start : start + RUN])
        if sole < 0 and group is not None:
            for i in rows:
                table[np.uint32(group[i]), np.uint32(2 * label[i] + prediction[i])] += (
                    1 if weight is None else weight[i]
                )
        elif weight is None:
            true = flagged = both = np.int32(0)  # narrow, so that more fit in a vector
            for i in rows:
                true, flagged = np.int32(true + label[i]), np.int32(flagged + prediction[i])
                both = np.int32(both + (label[i] & prediction[i]))
            for cell, count in enumerate(
                (min(RUN, len(label) - start) - true - flagged + both, flagged - both, true - both, both + 0)
            ):
                table[sole, cell] += count
        else:
            tn = fp = fn = tp = 0.0
            for i in rows:
                outcome, w = np.int32(2 * label[i] + prediction[i]), weight[i]
                tn, fp = tn + w * (outcome == 0), fp + w * (outcome == 1)
                fn, tp = fn + w * (outcome == 2), tp + w * (outcome == 3)
            for cell, total in enumerate((tn, fp, fn, tp)):
                table[sole, cell] += total


class Confusion(Statistic):
    """The cells of the confusion matrix that are not zero, for all rows together."""

    def accumulator(self) -> "_Cells":
        return _Cells()

    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        cells = _Cells()
        for state, _, classes in parts:
            cells.add_pairs(classes[state["label"]], classes[state["prediction"]], state["weight"])
        return cells.state(shape)


class _Cells:
    def __init__(self) -> None:
        self._pairs = Factorizer()
        self._weight = np.zeros(0)

    def add(self, rows: Predictions, groups: Groups) -> None:
        self.add_pairs(*_tallied(rows, rows.weight))

    def add_pairs(self, label: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None) -> None:
        cell = self._pairs((label.astype(np.int64) << 31) | prediction)
        if spare := grown_capacity(len(self._weight), len(self._pairs)) - len(self._weight):
            self._weight = np.pad(self._weight, (0, spare))
        _add_weights(cell, weight, self._weight)

    def state(self, shape: Shape) -> State:
        order = np.argsort(self._pairs.keys)
        label, prediction = np.divmod(self._pairs.keys[order], 1 << 31)
        return {"label": label, "prediction": prediction, "weight": self._weight[order]}


@kernel
def _add_weights(cell: np.ndarray, weight: np.ndarray | None, totals: np.ndarray) -> None:
    for i in range(len(cell)):
        totals[np.uint32(cell[i])] += 1.0 if weight is None else weight[i]
