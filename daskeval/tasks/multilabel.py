"""Classification in which a row has any number of labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from daskeval import validation
from daskeval.batches import Batch, Column, Kind
from daskeval.compiled import pooled
from daskeval.errors import InputError, listing
from daskeval.spelling import sorted_classes
from daskeval.statistics.classes import ClassCounts
from daskeval.statistics.labels import LabelCounts, LabelLists, LabelPredictions, LabelSets, find_indicators
from daskeval.statistics.predictions import Predictions
from daskeval.tasks.encoding import ClassEncoder
from daskeval.tasks.profile import Profile, widen
from daskeval.tasks.task import Model, TaskName, number_columns, numbers_in, wide_enough
from daskeval.tasks.thresholds import Thresholded, reaches


class Multilabel(Thresholded, kw_only=True, tag="multilabel"):
    """The label, and each model's output, is a column for each class, in their order, or else one column of lists.

    A list has a number for each class, unless it is one of tags. Where all are, the classes are those that turn up.
    """

    tag_columns: tuple[str, ...] = ()

    @property
    def name(self) -> TaskName:
        return "multilabel"

    @property
    def columns(self) -> list[Column]:
        outputs = [names for model in self.models for names in (model.prediction, model.score)]
        return [column for names in (self.label, *outputs) for column in self._columns_of(names)]

    def _columns_of(self, names: Sequence[str]) -> list[Column]:
        if names and names[0] in self.tag_columns:
            return [Column(names[0], Kind.TAGS)]
        return number_columns(names, self.n_classes)

    def class_counts(self, weighted: bool = True) -> ClassCounts:
        return LabelCounts(weighted and self.weight is not None)

    def class_axis(self, profile: Profile) -> Sequence[object]:
        return self.classes or list(profile.classes)

    def predictions(self, batch: Batch, weight: np.ndarray | None, encoder: ClassEncoder) -> list[Predictions]:
        true = self._label_sets(self.label, batch, encoder)
        predicted = [self._predicted(model, batch, encoder) for model in self.models]
        scores = [self._class_scores(model, batch) for model in self.models]
        if any(column.kind is not Kind.TAGS for column in self.columns):
            true = self._as_indicators(true)
            predicted = list(map(self._as_indicators, predicted))
        classes = len(self.class_axis(encoder.profile))
        return [
            LabelPredictions(true, own_labels, classes=classes, weight=weight, class_scores=own_scores)
            for own_labels, own_scores in zip(predicted, scores, strict=True)
        ]

    def _as_indicators(self, sets: LabelSets) -> np.ndarray:
        return sets.to_indicators(self.n_classes) if isinstance(sets, LabelLists) else sets

    def _class_scores(self, model: Model, batch: Batch) -> np.ndarray | None:
        if not model.score:
            return None
        scores = numbers_in(batch, model.score, self.n_classes)
        dtype = np.result_type(np.float32, *{each.dtype for each in scores})
        return np.stack(scores, out=pooled((self.n_classes, batch.rows), dtype))

    def _predicted(self, model: Model, batch: Batch, encoder: ClassEncoder) -> LabelSets:
        threshold = self.threshold_of(model)
        if threshold is None:
            return self._label_sets(model.prediction, batch, encoder)
        indicators = pooled((self.n_classes, batch.rows), np.uint8)
        for scores, out in zip(numbers_in(batch, model.score, self.n_classes), indicators, strict=True):
            reaches(scores, threshold, out)
        return indicators

    def _label_sets(self, names: Sequence[str], batch: Batch, encoder: ClassEncoder) -> LabelSets:
        if names[0] in self.tag_columns:
            sizes, tags = batch.columns[Column(names[0], Kind.TAGS)]
            widen(encoder.profile.extents, names[0], (int(sizes.min()), int(sizes.max())))
            return LabelLists(sizes, self._as_positions(names[0], tags, batch.origin, encoder))
        indicators = pooled((self.n_classes, batch.rows), np.uint8)
        for place, values in enumerate(numbers_in(batch, names, self.n_classes)):
            if not find_indicators(wide_enough(values), indicators[place]):
                name = names[place] if len(names) > 1 else names[0]
                stray = values[(values != 0) & (values != 1)][0]
                remedy = "Make it one of those." if name in self.label else "Name scores with --score."
                raise InputError(f"{batch.origin}: column {name!r} holds {stray:g}, where 0 or 1 is needed. {remedy}")
        return indicators

    def check_classes(self, found: dict[str, str]) -> None:
        if self.classes:
            self._check_are_known(found)
        validation.check_classes(len(found), next(reversed(found.values())))

    def _check_are_known(self, found: dict[str, str]) -> None:
        strays = sorted_classes(found.keys() - self.classes)
        if strays:
            raise InputError(
                f"The tag {strays[0]!r}, in {found[strays[0]]}, is none of the labels: {listing(self.classes)}. "
                "Give each label a column or a place in the lists, and name those with --classes."
            )

    def settled(self, profile: Profile, rows: int) -> "Multilabel":
        for name in self.tag_columns:
            shortest, longest = profile.extents[name]
            if shortest == longest > 1 and profile.classes_by_column[name] <= {"0", "1"}:
                raise InputError(
                    f"Column {name!r} holds lists of 0/1, but its first rows have none, so they were read as tags. "
                    "Put a file that has some first."
                )
        if self.classes:
            return self
        if not profile.classes:
            raise InputError(f"Every list in {listing(self.tag_columns)} is empty, so there is nothing to evaluate.")
        return self.replace(classes=tuple(sorted_classes(profile.classes)))

    def notes(self, profile: Profile) -> Iterator[str]:
        yield from super().notes(profile)
        true = profile.classes_by_column.get(self.label[0])
        for name in self.tag_columns:
            strays = sorted_classes(profile.classes_by_column.get(name, set()) - true) if true else []
            if strays:
                yield f"Tags in {name!r} that are never true count as labels too: {listing(strays)}."
