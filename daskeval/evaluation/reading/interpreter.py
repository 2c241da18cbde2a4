"""Turns a batch's columns, with nothing missing, into each model's predictions."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.evaluation.reading.labels import ClassCoder
from daskeval.evaluation.reading.layout import Layout, Model
from daskeval.statistics.predictions import Predictions, by_class, highest_class, softmax

Columns = Mapping[Column, Any]


class Interpreter:
    """One for each task."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._outcome_kind = Kind.NUMBER if layout.regression else Kind.CATEGORY
        self._labels = [Column(name, Kind.NUMBER if layout.graded else self._outcome_kind) for name in layout.label]
        self.classes = ClassCoder(layout)

    @property
    def columns(self) -> list[Column]:
        models = self._layout.models
        return [*self._labels, *(column for model in models for column in self._predicted(model) + _scored(model))]

    def __call__(
        self, columns: Columns, weight: np.ndarray | None, origin: str
    ) -> tuple[list[Predictions], np.ndarray]:
        """Each model's predictions, and each row's label as a number."""
        layout, first = self._layout, self._labels[0]
        if layout.regression:
            labels = [_wide_enough(columns[column]) for column in self._labels]
            predicted = (
                [_wide_enough(columns[column]) for column in self._predicted(model)] for model in layout.models
            )
            return [Predictions(labels, own, weight=weight) for own in predicted], labels[0]
        if layout.graded:
            gain = columns[first]
            label = (gain > 0).astype(np.int32)
        else:
            gain = label = self.classes(first.name, columns[first], origin)
        models = [self._classified(model, columns, label, weight, origin) for model in layout.models]
        for predictions in models:
            predictions.classes = self.classes.count  # only now have all of the batch's classes been seen
        return models, gain

    def _classified(
        self, model: Model, columns: Columns, label: np.ndarray, weight: np.ndarray | None, origin: str
    ) -> Predictions:
        layout = self._layout
        score, class_scores = self._scores(model, columns, origin)
        predicted: Any
        if given := self._predicted(model):
            predicted = self.classes(given[0].name, columns[given[0]], origin)
        elif class_scores is not None and layout.threshold is None:
            predicted = partial(highest_class, class_scores, np.argsort(model.places))
        else:
            predicted = partial(_reaches, score, layout.threshold_in_use)
        return Predictions(
            label,
            predicted,
            weight=weight,
            score=None if score is None else _wide_enough(score),
            class_scores=softmax(class_scores) if layout.logits and class_scores is not None else class_scores,
            logits=layout.logits,
        )

    def _scores(self, model: Model, columns: Columns, origin: str) -> tuple[Any, np.ndarray | None]:
        """The positive class's score, in its own type, and every class's."""
        layout, given = self._layout, [columns[column] for column in _scored(model)]
        if model.is_vector:
            scores: Any = _in_order(given[0], model, origin)
        else:
            scores = [given[place] for place in model.places] if given else []
        if not layout.classes:
            return scores[0] if given else None, None
        class_scores = _wide_enough(np.asarray(scores))
        if not layout.positive:
            return None, class_scores
        return np.subtract(scores[1], scores[0], dtype=np.float64) if layout.logits else scores[1], class_scores

    def _predicted(self, model: Model) -> list[Column]:
        return [Column(name, self._outcome_kind) for name in model.prediction]


def _scored(model: Model) -> list[Column]:
    return [Column(name, Kind.VECTOR if model.is_vector else Kind.NUMBER) for name in model.score]


def _reaches(score: np.ndarray, threshold: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return (score >= threshold).view(np.uint8)  # NumPy rounds the threshold to the scores' type


def _wide_enough(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32) if values.dtype == np.float16 else values


def _in_order(vectors: np.ndarray, model: Model, origin: str) -> np.ndarray:
    if vectors.shape[1] != len(model.places):
        raise InputError(
            f"{origin}: column {model.score[0]!r} has {vectors.shape[1]} scores in a row, and the first file has "
            f"{len(model.places)}. Evaluate each model's files on their own."
        )
    scores = by_class(vectors.view(f"u{vectors.itemsize}")).view(vectors.dtype)
    return scores if model.places == tuple(range(len(scores))) else scores.take(model.places, axis=0)
