"""One model's validated rows, and what several statistics derive from them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from daskeval.compiled import greater, kernel, pooled
from daskeval.compiled.elementary import exp

T = TypeVar("T")

TILE = 1024  # rows whose running results stay in the nearest cache while a loop goes over the classes
_TRANSPOSE_TILE = 16  # rows that fill a cache line with each class's scores
_ROWS_PER_PAIR = 8  # with fewer rows for each possible pair of classes, a tally saves nothing
_NO_SCORES = np.empty(0)


class ClassPairs(NamedTuple):
    """True and predicted classes, with the weight of the rows that each pair stands for, or None for one row each."""

    label: np.ndarray
    prediction: np.ndarray
    weight: np.ndarray | None


class Predictions:
    """A batch of one model's rows. Numbers are finite.

    Classes are int32 positions, and in a binary task the positive one is 1. For regression, `label` and `prediction`
    are given as lists with an array for each output, and `outputs` has them in pairs.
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
        self.score = _NO_SCORES if score is None else score  # the positive class's
        self.class_scores = _NO_SCORES if class_scores is None else class_scores  # classes by rows, past any softmax
        self._are_logits = logits
        self._derived: dict[object, Any] = {}
        # For the user's own metrics, and the worst rows:
        self.is_prediction_implied = callable(prediction)
        self.model = 0  # its position
        self.columns: Mapping[Any, Any] = {}  # the batch's
        self.class_names: Sequence[str] = ()  # where none of them is the positive class

    def __len__(self) -> int:
        return len(self.label)

    @property
    def prediction(self) -> np.ndarray:
        """The predicted class or number. A class is worked out when it is asked for, which a ranking never does."""
        prediction = self._prediction  # read once, as another thread may replace it
        if callable(prediction):
            prediction = self._prediction = prediction()
        return prediction

    @property
    def has_class_scores(self) -> bool:
        return self.class_scores is not _NO_SCORES

    @property
    def probability(self) -> np.ndarray:
        """The probability of the positive class."""
        return self.derived("probability", _probabilities) if self._are_logits else self.score

    def derived(self, key: object, derive: Callable[[Self], T]) -> T:
        """Work something out of these rows once, however many statistics read it."""
        if key not in self._derived:
            self._derived[key] = derive(self)
        found: T = self._derived[key]
        return found

    def class_pairs(self, weighted: bool) -> ClassPairs:
        """Return the rows' classes. Where classes are few, each distinct pair stands for all its rows."""
        weighted = weighted and self.weight is not None
        return self.derived((_class_pairs, weighted), partial(_class_pairs, weighted=weighted))


def _class_pairs(rows: Predictions, weighted: bool) -> ClassPairs:
    classes = rows.classes
    pairs = ClassPairs(rows.label, rows.prediction, rows.weight if weighted else None)
    if len(rows) < _ROWS_PER_PAIR * classes**2:
        return pairs
    matrix = np.zeros((classes, classes), np.int64 if pairs.weight is None else np.float64)
    _tally(*pairs, matrix)
    label, prediction = np.array(matrix.nonzero(), np.int32)
    return ClassPairs(label, prediction, matrix[label, prediction].astype(np.float64))


@kernel
def _tally(label: np.ndarray, prediction: np.ndarray, weight: np.ndarray | None, matrix: np.ndarray) -> None:
    for i in range(len(label)):
        matrix[np.uint32(label[i]), np.uint32(prediction[i])] += 1 if weight is None else weight[i]


def by_class(by_row: np.ndarray) -> np.ndarray:
    """Transpose rows by classes. With the rows last, every loop over class scores runs on vectors."""
    transposed = pooled(by_row.shape[::-1], by_row.dtype)
    _transpose(by_row, transposed)
    return transposed


@kernel
def _transpose(by_row: np.ndarray, transposed: np.ndarray) -> None:
    for start in range(0, len(by_row), _TRANSPOSE_TILE):
        tile = by_row[start : start + _TRANSPOSE_TILE]
        for j in range(len(transposed)):
            for i in range(len(tile)):
                transposed[j, np.uint64(start + i)] = tile[i, j]


def _probabilities(rows: Predictions) -> np.ndarray:
    probability = pooled(len(rows))
    _sigmoid(rows.score, probability)
    return probability


@kernel
def _sigmoid(logits: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(logits)):
        odds = exp(-abs(np.float64(logits[i])))  # of the less likely class, so that nothing overflows
        out[i] = (1.0 if logits[i] >= 0 else odds) / (1.0 + odds)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Turn logits, classes by rows, into float64 probabilities."""
    probabilities = pooled(logits.shape)
    totals = np.zeros(logits.shape[1])
    _exponentiate(logits, logits.max(axis=0), probabilities, totals)
    probabilities /= totals
    return probabilities


@kernel
def _exponentiate(logits: np.ndarray, top: np.ndarray, powers: np.ndarray, totals: np.ndarray) -> None:
    for j in range(len(logits)):
        for i in range(len(top)):
            powers[j, i] = exp(np.float64(logits[j, i]) - np.float64(top[i]))
            totals[i] += powers[j, i]


def highest_class(class_scores: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """Return each row's class with the highest score. A tie goes to the class that comes first in `order`."""
    if order is None:
        order = np.arange(len(class_scores))
    highest = pooled(class_scores.shape[1], np.int32)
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
                score = scores[i]
                leader = leaders[i]
                overtakes = -np.int32(score > top[i])  # all ones or all zeros, to choose without a branch
                top[i] = greater(top[i], score)
                leaders[i] = leader ^ ((leader ^ j) & overtakes)


def of_class(class_scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each row's score for the class that is given for it."""
    picked = pooled(len(classes), class_scores.dtype)
    _pick(class_scores, classes, picked)
    return picked


@kernel
def _pick(class_scores: np.ndarray, classes: np.ndarray, picked: np.ndarray) -> None:
    for i in range(len(classes)):
        picked[i] = class_scores[np.uint32(classes[i]), i]
