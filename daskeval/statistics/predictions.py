"""One model's validated rows, and what several statistics derive from them."""

from collections.abc import Callable

import numpy as np

from daskeval.compiled import greater, kernel
from daskeval.compiled.elementary import exp

TILE = 1024  # rows whose running results stay in the nearest cache while a loop goes over the classes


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
        self.class_scores = _NONE if class_scores is None else class_scores  # classes by rows, past any softmax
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


def by_class(by_row: np.ndarray) -> np.ndarray:
    """With the rows last, every loop over class scores runs on vectors."""
    turned = np.empty(by_row.shape[::-1], by_row.dtype)
    _transpose(by_row, turned)
    return turned


@kernel
def _transpose(by_row: np.ndarray, turned: np.ndarray) -> None:
    for start in range(0, len(by_row), 16):
        tile = by_row[start : start + 16]
        for j in range(len(turned)):
            for i in range(len(tile)):
                turned[j, np.uint64(start + i)] = tile[i, j]


@kernel
def _sigmoid(logits: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(logits)):
        odds = exp(-abs(np.float64(logits[i])))
        out[i] = (1.0 if logits[i] >= 0 else odds) / (1.0 + odds)


def softmax(logits: np.ndarray) -> np.ndarray:
    probabilities = np.empty(logits.shape)
    _exponentiate(logits, logits.max(axis=0), probabilities, totals := np.zeros(logits.shape[1]))
    probabilities /= totals
    return probabilities


@kernel
def _exponentiate(logits: np.ndarray, top: np.ndarray, powers: np.ndarray, totals: np.ndarray) -> None:
    for j in range(len(logits)):
        for i in range(len(top)):
            powers[j, i] = exp(np.float64(logits[j, i]) - np.float64(top[i]))
            totals[i] += powers[j, i]


def highest_class(class_scores: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """A tie goes to the class that comes first in `order`."""
    order = np.arange(len(class_scores)) if order is None else order
    highest = np.empty(class_scores.shape[1], np.int32)
    _find_highest(class_scores, order, np.empty(TILE), highest)
    return highest


@kernel
def _find_highest(class_scores: np.ndarray, order: np.ndarray, top: np.ndarray, highest: np.ndarray) -> None:
    for start in range(0, len(highest), TILE):
        leaders = highest[start : start + TILE]
        for i in range(len(leaders)):
            top[i] = -np.inf
        for j in order:
            scores = class_scores[j, start : start + TILE]
            for i in range(len(leaders)):
                score, best, leader = scores[i], top[i], leaders[i]
                top[i], leaders[i] = greater(best, score), leader ^ ((leader ^ j) & -np.int32(score > best))


def of_class(class_scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's score for the given class."""
    picked = np.empty(len(classes), class_scores.dtype)
    _pick(class_scores, classes, picked)
    return picked


@kernel
def _pick(class_scores: np.ndarray, classes: np.ndarray, picked: np.ndarray) -> None:
    for i in range(len(classes)):
        picked[i] = class_scores[np.uint32(classes[i]), i]
