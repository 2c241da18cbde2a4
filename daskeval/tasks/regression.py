"""Predicting one number or several."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from daskeval.batches import Batch, Column
from daskeval.errors import InputError, listing
from daskeval.spelling import MISSING_SPELLINGS, is_fraction, is_number
from daskeval.statistics.predictions import Predictions
from daskeval.tasks.encoding import ClassEncoder
from daskeval.tasks.profile import Profile
from daskeval.tasks.task import Task, TaskName, number_columns, numbers_in, wide_enough

MAX_WHOLE_CLASSES = 20  # more whole numbers than this could as well be amounts
_FIRST_LOOK = 64  # rows, in which a column of fractions nearly always shows one


class Regression(Task, kw_only=True, tag="regression"):
    """Each label is an amount, with a prediction from each model. Several may be columns, or one column of lists."""

    list_length: int = 0  # of the label, if it is a list
    n_features: int | None = None
    is_guessed: bool = False  # no option named the task, so it takes a fraction to show that these are no classes

    @property
    def name(self) -> TaskName:
        return "regression"

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.list_length))) or self.label

    @property
    def columns(self) -> list[Column]:
        sides = [self.label, *(model.prediction for model in self.models)]
        return [column for names in sides for column in number_columns(names, self.n_outputs)]

    def predictions(self, batch: Batch, weight: np.ndarray | None, encoder: ClassEncoder) -> list[Predictions]:
        if self.is_guessed and not self._is_confirmed(encoder.profile):
            encoder.profile.fractional.update(each.name for each in self.columns if _has_fraction(batch.columns[each]))
        labels = self._amounts(self.label, batch)
        return [Predictions(labels, self._amounts(model.prediction, batch), weight=weight) for model in self.models]

    def _amounts(self, names: Sequence[str], batch: Batch) -> list[np.ndarray]:
        return list(map(wide_enough, numbers_in(batch, names, self.n_outputs)))

    def settled(self, profile: Profile, rows: int) -> "Regression":
        if not self.is_guessed or self._is_confirmed(profile):
            return self
        if profile.fractional:
            raise InputError(
                f"Column {listing(sorted(profile.fractional))} holds fractions, but the labels and predictions are "
                "whole numbers. Compare scores with --score, or amounts with --task regression."
            )
        if self.n_outputs > 1:
            raise InputError(
                f"There are only whole numbers in {listing(self.label)}, which could be labels or amounts. "
                "Give --task multilabel or --task regression."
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


def are_amounts(values: Collection[str], may_be_many: bool = False) -> bool:
    """Whether these distinct values are numbers that are too many or too fine to be classes."""
    present = set(values) - MISSING_SPELLINGS
    if not all(map(is_number, present)):
        return False
    return (len(present) > MAX_WHOLE_CLASSES and not may_be_many) or any(map(is_fraction, present))


def _has_fraction(values: np.ndarray) -> bool:
    return any((part != np.floor(part)).any() for part in (values[:_FIRST_LOOK], values))
