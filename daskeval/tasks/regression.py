"""Predicting one number or several."""

from collections.abc import Collection, Iterator

import numpy as np

from daskeval.batches import Batch, Column, Kind
from daskeval.errors import InputError, listing
from daskeval.spelling import MISSING_SPELLINGS, is_fraction, is_number
from daskeval.statistics.predictions import Predictions
from daskeval.tasks.encoding import ClassEncoder
from daskeval.tasks.profile import Profile
from daskeval.tasks.task import Task, TaskName, wide_enough

MAX_WHOLE_CLASSES = 20  # more whole numbers than this could as well be amounts
_FIRST_LOOK = 64  # rows, in which a column of fractions nearly always shows one


class Regression(Task, kw_only=True, tag="regression"):
    """Each label is an amount, with a prediction from each model."""

    n_features: int | None = None
    is_guessed: bool = False  # no option named the task, so it takes a fraction to show that these are no classes

    @property
    def name(self) -> TaskName:
        return "regression"

    @property
    def n_outputs(self) -> int:
        return len(self.label)

    @property
    def columns(self) -> list[Column]:
        predicted = [name for model in self.models for name in model.prediction]
        return [Column(name, Kind.NUMBER) for name in (*self.label, *predicted)]

    def predictions(self, batch: Batch, weight: np.ndarray | None, encoder: ClassEncoder) -> list[Predictions]:
        values = {column.name: wide_enough(batch.columns[column]) for column in self.columns}
        if self.is_guessed and not self._is_confirmed(encoder.profile):
            encoder.profile.fractional.update(name for name in values if _has_fraction(values[name]))
        labels = [values[name] for name in self.label]
        return [
            Predictions(labels, [values[name] for name in model.prediction], weight=weight) for model in self.models
        ]

    def settled(self, profile: Profile, rows: int) -> "Regression":
        if not self.is_guessed or self._is_confirmed(profile):
            return self
        if profile.fractional:
            raise InputError(
                f"--baseline {listing(sorted(profile.fractional))} holds fractions, but the labels and predictions are "
                "whole numbers. Compare scores with --score, or amounts with --task regression."
            )
        if len(self.label) > 1:
            raise InputError(
                f"{listing(self.label)} hold whole numbers, which could be classes or amounts. Give --task regression."
            )
        raise InputError(
            f"{self.label[0]!r} holds over {MAX_WHOLE_CLASSES} distinct whole numbers, which could be classes or "
            "amounts. Give --task classification or --task regression."
        )

    def notes(self, profile: Profile) -> Iterator[str]:
        low, high = profile.extents[self.label[0]]
        if self.is_guessed and self.label[0] not in profile.fractional and low >= -1 and high <= 1:
            yield "Labels of 0 and 1 were taken as amounts. If the predictions are probabilities, use --score."

    def _is_confirmed(self, profile: Profile) -> bool:
        return not profile.fractional.isdisjoint([*self.label, *self.models[0].prediction])


def are_amounts(values: Collection[str]) -> bool:
    """Whether these distinct values are numbers that are too many or too fine to be classes."""
    present = set(values) - MISSING_SPELLINGS
    if not all(map(is_number, present)):
        return False
    return len(present) > MAX_WHOLE_CLASSES or any(map(is_fraction, present))


def _has_fraction(values: np.ndarray) -> bool:
    return any((part != np.floor(part)).any() for part in (values[:_FIRST_LOOK], values))
