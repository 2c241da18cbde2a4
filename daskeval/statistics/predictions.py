"""One model's validated rows, and what several statistics derive from them."""

from collections.abc import Callable

import numpy as np

from daskeval.compiled import greater, kernel
from daskeval.compiled.elementary import exp


class Predictions:
    """Classes are int32 positions, and in a binary task the positive one is 1. Numbers are finite.

    For regression, `label` and `prediction` are lists with an array for each output.
    """

    def __init__(
        self,
        label: np.ndarray | list[np.ndarray],
        prediction: np.ndarray | list[np.ndarray] | Callable[[], np.ndarray],
        *,
        classes: int = 0,
        weight: np.ndarray | None = None,
        score: np.ndarray | None = None,
        class_scores: np.ndarray | None = None,
        logits: bool = False,
    ) -> None:
        self.outputs = list(zip(label, prediction, strict=True)) if isinstance(prediction, list) else []
        self.label = label[0] if isinstance(label, list) else label
        self._prediction = prediction[0] if isinstance(prediction, list) else prediction
        self.classes = classes
        self.weight = weight
        self.score = _NONE if score is None else score  # the positive class's
        self.class_scores = _NONE if class_scores is None else class_scores  # rows by classes, past any softmax
        self._probability = None if logits else self.score

    def __len__(self) -> int:
        return len(self.label)

    @property
    def prediction(self) -> np.ndarray:
        if callable(self._prediction):  # a pass that only ranks never asks
            self._prediction = self._prediction()
        return self._prediction

    @property
    def has_class_scores(self) -> bool:
        return self.class_scores is not _NONE

    @property
    def probability(self) -> np.ndarray:
        """Of the positive class."""
        if self._probability is None:
            self._probability = np.empty(len(self))
            _sigmoid(self.score, self._probability)
        return self._probability


_NONE = np.empty(0)


def softmax(logits: np.ndarray) -> np.ndarray:
    probabilities = np.empty(logits.shape)
    _softmax(logits, probabilities, probabilities.ravel())
    return probabilities


def side_by_side(columns: list[np.ndarray]) -> np.ndarray:
    kind = np.result_type(np.float32, *{column.dtype for column in columns})
    by_class = np.array(columns, kind)
    by_row = np.empty(by_class.shape[::-1], kind)
    _transpose(by_class, by_row)
    return by_row


def highest_class(class_scores: np.ndarray) -> np.ndarray:
    highest = np.empty(len(class_scores), np.int32)
    _find_highest(class_scores, highest)
    return highest


def of_class(class_scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's score for the given class."""
    rows, width = class_scores.shape
    return class_scores.ravel().take(np.arange(0, rows * width, width) + classes)


@kernel
def _sigmoid(logits: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(logits)):
        odds = exp(-abs(np.float64(logits[i])))
        out[i] = (1.0 if logits[i] >= 0 else odds) / (1.0 + odds)


@kernel
def _softmax(logits: np.ndarray, out: np.ndarray, flat_out: np.ndarray) -> None:
    rows, classes = logits.shape
    for i in range(rows):
        top = np.float64(logits[i, 0])
        for j in range(classes):
            top = greater(top, logits[i, j])
        for j in range(classes):
            out[i, j] = logits[i, j] - top
    for i in range(len(flat_out)):
        flat_out[i] = exp(flat_out[i])
    for i in range(rows):
        total = 0.0
        for j in range(classes):
            total += out[i, j]
        for j in range(classes):
            out[i, j] /= total


@kernel
def _transpose(by_class: np.ndarray, by_row: np.ndarray) -> None:
    for i in range(len(by_row)):
        for j in range(len(by_class)):
            by_row[i, j] = by_class[j, i]


@kernel
def _find_highest(class_scores: np.ndarray, highest: np.ndarray) -> None:
    for i in range(len(class_scores)):
        best, top = 0, class_scores[i, 0]
        for j in range(1, class_scores.shape[1]):
            best = max(best, j * (class_scores[i, j] > top))  # no branch to mispredict
            top = max(top, class_scores[i, j])
        highest[i] = best
