"""What is worth showing of a confusion matrix, which may have millions of cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daskeval.results import ConfusionMatrix

_MOST_MISTAKES = 400


class ClassPair(NamedTuple):
    """A cell of the matrix. The classes are given by position."""

    true: int
    predicted: int
    rows: float


class ConfusionSummary:
    """Each class's size, and the commonest mistakes."""

    def __init__(self, matrix: ConfusionMatrix) -> None:
        self.matrix = matrix
        self.classes = matrix.classes
        self.sizes: list[float] = np.bincount(matrix.true, matrix.count, len(matrix.classes)).tolist()
        wrong = np.flatnonzero((matrix.true != matrix.predicted) & (matrix.count > 0))
        order = np.lexsort([matrix.predicted[wrong], matrix.true[wrong], -matrix.count[wrong]])
        self.mistakes = self._pairs(wrong[order[:_MOST_MISTAKES]])

    def most_confused(self, most: int) -> list[int]:
        """Return the positions of all classes if they are few, or else of those in the commonest mistakes."""
        if len(self.classes) <= most or not self.mistakes:
            return list(range(min(most, len(self.classes))))
        positions: set[int] = set()
        for true, predicted, _ in self.mistakes:
            if len(positions | {true, predicted}) > most:
                break
            positions |= {true, predicted}
        return sorted(positions)

    def among(self, positions: Sequence[int]) -> list[ClassPair]:
        """Return the cells of those classes that are not 0."""
        inside = np.isin(self.matrix.true, positions) & np.isin(self.matrix.predicted, positions)
        return self._pairs(np.flatnonzero(inside & (self.matrix.count > 0)))

    def _pairs(self, cells: np.ndarray) -> list[ClassPair]:
        columns = (self.matrix.true, self.matrix.predicted, self.matrix.count)
        return list(map(ClassPair, *(column[cells].tolist() for column in columns)))
