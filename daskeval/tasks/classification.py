"""What all classification tasks share: reading classes and scores, and checking the scores' scale."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count

import numpy as np

from daskeval.batches import Batch, Categories, Column, Kind
from daskeval.compiled import pooled
from daskeval.errors import InputError, listing
from daskeval.spelling import sorted_classes
from daskeval.statistics.extents import extent
from daskeval.statistics.predictions import Predictions, highest_class, softmax
from daskeval.tasks.encoding import ClassEncoder
from daskeval.tasks.lookalikes import spelt_alike
from daskeval.tasks.profile import Profile, widen
from daskeval.tasks.task import Model, Reading, Task, by_position, wide_enough

_ROUNDING = 0.05  # the most that rounding to one decimal adds to a probability
_MAX_EXCESS = 0.5  # over a total of 1, however many classes there are to round
_ROWS_TO_TELL_LOGITS = 20  # fewer logits could all lie in [0, 1] by chance

_NOT_PROBABILITIES = "some scores lie outside [0, 1]; if they are logits, say so with --logits"
_NOT_LOGITS = "all scores lie within [0, 1], as probabilities do; give --logits only if every model's are logits"
_NO_DISTRIBUTION = "the class scores of a row add up to as much as {:.3g}, so they are not probabilities"


class Classification(Task, kw_only=True):
    """A task whose label is a class."""

    classes: tuple[str, ...] = ()  # empty until they are known; a positive class comes second
    logits: bool = False
    na_is_missing: bool = False  # NA and its like are no classes, since the classes are numbers

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def columns(self) -> list[Column]:
        columns = [self.label_column]
        for model in self.models:
            columns += [Column(name, Kind.CATEGORY) for name in model.prediction]
            columns += _score_columns(model)
        return columns

    @property
    def label_column(self) -> Column:
        return Column(self.label[0], Kind.CATEGORY)

    def predictions(self, batch: Batch, weight: np.ndarray | None, encoder: ClassEncoder) -> list[Predictions]:
        label = self._encoded_label(batch, encoder)
        models = [self._predictions_of(model, batch, label, weight, encoder) for model in self.models]
        for predictions in models:  # only now have all of the batch's classes been seen
            predictions.classes = len(self.class_axis(encoder.profile))
        return models

    @abstractmethod
    def check_classes(self, found: dict[str, str]) -> None:
        """Refuse classes that the task has no place for. `found` says where each was first seen."""

    def _positions(self, profile: Profile, names: Sequence[str]) -> list[int]:
        """Where these classes lie along the `class_axis`."""
        position_by_class = dict(zip(self.classes or profile.classes, count()))
        return [position_by_class.get(name, 0) for name in names]  # a stray class is about to be refused

    def _encoded_label(self, batch: Batch, encoder: ClassEncoder) -> np.ndarray:
        return self._encoded(self.label[0], batch, encoder)

    def _encoded(self, name: str, batch: Batch, encoder: ClassEncoder) -> np.ndarray:
        return self._as_positions(name, batch.columns[Column(name, Kind.CATEGORY)], batch.origin, encoder)

    def _as_positions(self, name: str, values: Categories, origin: str, encoder: ClassEncoder) -> np.ndarray:
        profile = encoder.profile
        known = len(profile.classes)
        positions = encoder.encode(name, values, origin, partial(self._positions, profile))
        if len(profile.classes) > known:
            self.check_classes(profile.classes)
        return positions

    def _predictions_of(
        self, model: Model, batch: Batch, label: np.ndarray, weight: np.ndarray | None, encoder: ClassEncoder
    ) -> Predictions:
        scores = _scores(model, batch)
        prediction: np.ndarray | Callable[[], np.ndarray]
        if model.prediction:
            prediction = self._encoded(model.prediction[0], batch, encoder)
        else:
            prediction = partial(self._implied_class, model, scores)
        class_scores = None
        if self.has_class_scores and self.logits:
            class_scores = softmax(wide_enough(scores))
        elif self.has_class_scores:
            class_scores = wide_enough(scores)
            totals = class_scores.sum(axis=0, out=pooled(batch.rows, class_scores.dtype))
            widen(encoder.profile.score_totals, model.name, extent(totals))
        score = wide_enough(self._positive_score(scores)) if self.has_score else None
        return Predictions(label, prediction, weight=weight, score=score, class_scores=class_scores, logits=self.logits)

    def _implied_class(self, model: Model, scores: np.ndarray) -> np.ndarray:
        """The class with the highest score. A tie goes to the score that the model gives first."""
        return highest_class(wide_enough(scores), np.argsort(model.score_order))

    def _positive_score(self, scores: np.ndarray) -> np.ndarray:
        """The score of the last class, which is the positive one if any is. Of two logits, it is their difference."""
        if self.logits and len(scores) == 2:
            return np.asarray(np.subtract(scores[1], scores[0], dtype=np.float64))
        return np.asarray(scores[-1])

    def unreadable(self, model: Model, reading: Reading, profile: Profile, rows: int) -> str | None:
        if reading != "probabilities" or not model.score:
            return None
        if self.logits:
            return self._not_logits(model, profile, rows)
        if not in_unit_interval(model, profile):
            return _NOT_PROBABILITIES
        lowest, highest = profile.score_totals.get(model.name, (1, 1))
        # Rounding can lift some rows' totals by a lot, but not every row's.
        if lowest > 1 + _ROUNDING or highest > 1.001 + min(_ROUNDING * self.n_classes, _MAX_EXCESS):
            return _NO_DISTRIBUTION.format(highest)
        return None

    def _not_logits(self, model: Model, profile: Profile, rows: int) -> str | None:
        are_zero = all(profile.extents[name] == (0, 0) for name in model.score)
        if rows >= _ROWS_TO_TELL_LOGITS and in_unit_interval(model, profile) and not are_zero:
            return _NOT_LOGITS
        return None

    def notes(self, profile: Profile) -> Iterator[str]:
        alike = spelt_alike(self.classes)
        if alike:
            yield f"Classes that differ only in letter case, spaces or the like are kept apart: {listing(alike)}."
        scores = dict.fromkeys(name for model in self.models for name in model.score)
        mixed = [name for name in scores if len(profile.float_bits[name]) > 1]
        if mixed:
            yield (
                f"The scores in {listing(mixed)} are floats of different widths in different files, "
                "so a value such as 0.1 does not tie with itself across them."
            )

    def _check_are_scored(self, found: dict[str, str]) -> None:
        strays = sorted_classes(found.keys() - self.classes)
        if strays:
            raise InputError(
                f"{strays[0]!r}, in {found[strays[0]]}, is none of the scores' classes: {listing(self.classes)}. "
                "Name the class of each score with --classes."
            )


def in_unit_interval(model: Model, profile: Profile) -> bool:
    """Whether all of a model's scores lie within [0, 1]."""
    extents = [profile.extents[name] for name in model.score]
    return all(low >= 0 and high <= 1 for low, high in extents)


def _score_columns(model: Model) -> list[Column]:
    return [Column(name, Kind.VECTOR if model.is_vector else Kind.NUMBER) for name in model.score]


def _scores(model: Model, batch: Batch) -> np.ndarray:
    """A model's scores in their own type, as classes by rows. A single score has one line, and no score has none."""
    given = [batch.columns[column] for column in _score_columns(model)]
    if not given:
        return np.empty((0, batch.rows))
    if model.is_vector:
        return _vectors_by_class(given[0], model, batch.origin)
    if len(given) == 1:
        return np.asarray(given[0][None])
    ordered = [given[place] for place in model.score_order]
    return np.stack(ordered, out=pooled((len(ordered), batch.rows), np.result_type(*{each.dtype for each in given})))


def _vectors_by_class(vectors: np.ndarray, model: Model, origin: str) -> np.ndarray:
    scores = by_position(vectors, len(model.score_order), model.score[0], origin)
    is_in_order = model.score_order == tuple(range(len(scores)))
    return scores if is_in_order else scores.take(model.score_order, axis=0)
