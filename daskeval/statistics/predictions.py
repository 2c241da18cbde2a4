"""One model's validated rows, and what several statistics derive from them."""

import numpy as np

from daskeval.compiled import kernel


class Predictions:
    """Classes are int32 positions, and in a binary task the positive one is 1. Numbers are finite.

    For regression, `label` and `prediction` are lists with an array for each output.
    """

    def __init__(
        self,
        label: np.ndarray | list[np.ndarray],
        prediction: np.ndarray | list[np.ndarray],
        *,
        classes: int = 0,
        weight: np.ndarray | None = None,
        score: np.ndarray | None = None,
        class_scores: np.ndarray | None = None,
        logits: bool = False,
    ) -> None:
        self.outputs = list(zip(label, prediction, strict=True)) if isinstance(label, list) else []
        self.label = label[0] if isinstance(label, list) else label
        self.prediction = prediction[0] if isinstance(prediction, list) else prediction
        self.classes = classes
        self.weight = weight
        self.score = _NONE if score is None else score  # the positive class's
        self.class_scores = _NONE if class_scores is None else class_scores  # rows by classes, past any softmax
        self._probability = None if logits else self.score

    def __len__(self) -> int:
        return len(self.label)

    @property
    def has_class_scores(self) -> bool:
        return self.class_scores is not _NONE

    @property
    def probability(self) -> np.ndarray:
        """Of the positive class."""
        if self._probability is None:
            with np.errstate(over="ignore"):
                self._probability = 1 / (1 + np.exp(-self.score, dtype=np.float64))
        return self._probability


_NONE = np.empty(0)


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.subtract(logits, of_class(logits, highest_class(logits))[:, None], dtype=np.float64)
    np.exp(powers, out=powers)
    powers /= np.einsum("ij->i", powers)[:, None]
    return powers


def highest_class(class_scores: np.ndarray) -> np.ndarray:
    highest = np.empty(len(class_scores), np.int32)
    _find_highest(class_scores, highest)
    return highest


def of_class(class_scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's score for the given class."""
    rows, width = class_scores.shape
    return class_scores.ravel().take(np.arange(0, rows * width, width) + classes)


@kernel
def _find_highest(class_scores: np.ndarray, highest: np.ndarray) -> None:
    for i in range(len(class_scores)):
        best, top = 0, class_scores[i, 0]
        for j in range(1, class_scores.shape[1]):
            best = max(best, j * (class_scores[i, j] > top))  # no branch to mispredict
            top = max(top, class_scores[i, j])
        highest[i] = best
