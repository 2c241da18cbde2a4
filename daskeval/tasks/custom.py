"""Rows that pose none of the usual problems, as they lack a label or a model, or only the user's metrics are wanted."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from daskeval.batches import Batch, Column, Kind
from daskeval.errors import InputError, listing
from daskeval.spelling import has_default_positive, sorted_classes
from daskeval.statistics.classes import ClassCounts, TwoClassCounts
from daskeval.statistics.predictions import Predictions
from daskeval.tasks.classification import in_unit_interval
from daskeval.tasks.encoding import ClassEncoder
from daskeval.tasks.profile import Profile
from daskeval.tasks.task import Model, Reading, Task, TaskName, wide_enough
from daskeval.tasks.thresholds import NO_THRESHOLD, reaches


class Custom(Task, kw_only=True, tag="custom"):
    """Labels and predictions are taken as they are, or as 1 and 0 if there is a positive class. Any may be absent."""

    positive: str | None = None
    is_positive_assumed: bool = False
    threshold: float | None = None
    logits: bool = False

    @property
    def name(self) -> TaskName:
        return "custom"

    @property
    def n_classes(self) -> int:
        return 0 if self.positive is None else 2

    def class_counts(self, weighted: bool = True) -> ClassCounts:
        return TwoClassCounts(weighted and self.weight is not None)

    @property
    def columns(self) -> list[Column]:
        columns = list(map(self._column, self.label))
        for model in self.models:
            columns += map(self._column, model.prediction)
            columns += [Column(name, Kind.NUMBER) for name in model.score]
        return columns

    def _column(self, name: str) -> Column:
        is_amount = self.positive is None and self.holds_numbers(name)
        return Column(name, Kind.NUMBER if is_amount else Kind.CATEGORY)

    def predictions(self, batch: Batch, weight: np.ndarray | None, encoder: ClassEncoder) -> list[Predictions]:
        absent = np.zeros(batch.rows, np.int32)
        label = self._values(self.label[0], batch, encoder) if self.label else absent
        every = []
        for model in self.models:
            score = batch.columns[Column(model.score[0], Kind.NUMBER)] if model.score else None
            prediction = absent if score is None else partial(reaches, score, self._threshold)
            every.append(
                Predictions(
                    label,
                    self._values(model.prediction[0], batch, encoder) if model.prediction else prediction,
                    classes=self.n_classes,
                    weight=weight,
                    score=None if score is None else wide_enough(score),
                )
            )
        return every

    @property
    def _threshold(self) -> float:
        usual = 0.0 if self.logits else 0.5
        return usual if self.threshold is None else self.threshold

    def _values(self, name: str, batch: Batch, encoder: ClassEncoder) -> np.ndarray:
        column = self._column(name)
        values = batch.columns[column]
        if column.kind is Kind.NUMBER:
            return wide_enough(values)
        if self.positive is None:  # a metric reads the text itself
            return np.asarray(values.codes)
        return encoder.encode(name, values, batch.origin, lambda names: [int(each == self.positive) for each in names])

    def settled(self, profile: Profile, rows: int) -> "Custom":
        found = listing(sorted_classes(profile.classes))
        if self.is_positive_assumed and not has_default_positive(profile.classes):
            raise InputError(f"The classes are {found}. Say which one to count with --positive.")
        if len(profile.classes) > 1 and self.positive not in profile.classes:
            raise InputError(f"--positive {self.positive!r} is not among the classes: {found}. Name one of those.")
        return self

    def unreadable(self, model: Model, reading: Reading, profile: Profile, rows: int) -> str | None:
        has_usual_threshold = model.score and not (model.prediction or self.logits or self.threshold is not None)
        is_unfit = reading == "classes" and has_usual_threshold and not in_unit_interval(model, profile)
        return NO_THRESHOLD if is_unfit else None

    def notes(self, profile: Profile) -> Iterator[str]:
        if profile.classes and self.positive not in profile.classes:
            yield f"No row has the positive class, {self.positive!r}."
