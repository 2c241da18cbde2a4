"""Counts of true against predicted classes."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from daskeval.compiled import Factorizer, kernel, summing_kernel
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, PlacedState, Shape, State, Statistic
from daskeval.statistics.tables import RUN, TableStatistic, add_at, grown_capacity, run_from, sole_group

_CLASS_BITS = 31  # two classes share an int64 key


class ClassCounts(TableStatistic):
    """Counts each class's true positives, false negatives and false positives, which is far less than a matrix."""

    weighted: bool
    class_axes: ClassVar[int] = 1

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (classes, 3)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        if group is None:
            _count_classes(*rows.class_pairs(self.weighted), None, table)
        else:
            _count_classes(rows.label, rows.prediction, rows.weight if self.weighted else None, group, table)

    def by_outcome(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return tp, fn and fp, each as groups by classes."""
        return table[..., 0], table[..., 1], table[..., 2]


@kernel
def _count_classes(
    label: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None, group: np.ndarray | None, table: np.ndarray
) -> None:
    for i in range(len(label)):
        w = 1.0 if weight is None else weight[i]
        g = np.uint32(0 if group is None else group[i])
        wrong = np.uint32(label[i] != prediction[i])
        table[g, np.uint32(label[i]), wrong] += w  # tp or fn
        table[g, np.uint32(prediction[i]), 2] += w * wrong


class TwoClassCounts(ClassCounts):
    """Counts tn, fp, fn and tp. With two classes the matrix itself is smaller, and takes one update a row."""

    class_axes: ClassVar[int] = 0

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (4,)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        _count_outcomes(rows.label, rows.prediction, rows.weight if self.weighted else None, group, table)

    def by_outcome(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return table[..., [0, 3]], table[..., [1, 2]], table[..., [2, 1]]


@summing_kernel
def _count_outcomes(
    label: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None, group: np.ndarray | None, table: np.ndarray
) -> None:
    for start in range(0, len(label), RUN):
        rows = run_from(start, len(label))
        sole = 0 if group is None else sole_group(group[start : start + RUN])
        if sole < 0 and group is not None:
            for i in rows:
                cell = np.uint32(2 * label[i] + prediction[i])
                table[np.uint32(group[i]), cell] += 1 if weight is None else weight[i]
        elif weight is None:
            actual = predicted = both = np.int32(0)  # narrow, so that more fit in a vector
            for i in rows:
                actual = np.int32(actual + label[i])
                predicted = np.int32(predicted + prediction[i])
                both = np.int32(both + (label[i] & prediction[i]))
            table[sole, 0] += min(RUN, len(label) - start) - actual - predicted + both
            table[sole, 1] += predicted - both
            table[sole, 2] += actual - both
            table[sole, 3] += both
        else:
            tn = fp = fn = tp = 0.0
            for i in rows:
                outcome = np.int32(2 * label[i] + prediction[i])
                tn += weight[i] * (outcome == 0)
                fp += weight[i] * (outcome == 1)
                fn += weight[i] * (outcome == 2)
                tp += weight[i] * (outcome == 3)
            for column, total in enumerate((tn, fp, fn, tp)):
                table[sole, column] += total


class ConfusionByGroup(TableStatistic):
    """Gathers each group's whole confusion matrix, as true by predicted classes."""

    class_axes: ClassVar[int] = 2

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (classes, classes)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        room = table.shape[1]
        cells = Groups(group, 1).split(rows.label, room).split(rows.prediction, room)
        add_at(table.reshape(-1), np.asarray(cells.of_rows), rows.weight)


class Confusion(Statistic):
    """Gathers the cells of the confusion matrix that are not zero, for all rows together."""

    def accumulator(self) -> "_SparseMatrix":
        return _SparseMatrix()

    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        matrix = _SparseMatrix()
        for state, _, classes in parts:
            matrix.add_pairs(classes[state["label"]], classes[state["prediction"]], state["weight"])
        return matrix.state(shape)


class _SparseMatrix:
    """Adds up the weight of each pair of a true and a predicted class."""

    def __init__(self) -> None:
        self._pairs = Factorizer()
        self._weight = np.zeros(0)

    def add(self, rows: Predictions, groups: Groups) -> None:
        self.add_pairs(*rows.class_pairs(weighted=True))

    def add_pairs(self, label: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None) -> None:
        cell = self._pairs((label.astype(np.int64) << _CLASS_BITS) | prediction)
        capacity = len(self._weight)
        if len(self._pairs) > capacity:
            self._weight = np.pad(self._weight, (0, grown_capacity(capacity, len(self._pairs)) - capacity))
        add_at(self._weight, cell, weight)

    def state(self, shape: Shape) -> State:
        order = np.argsort(self._pairs.keys)
        label, prediction = np.divmod(self._pairs.keys[order], 1 << _CLASS_BITS)
        return {"label": label, "prediction": prediction, "weight": self._weight[order]}
