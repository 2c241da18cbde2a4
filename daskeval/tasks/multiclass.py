"""Classification with no positive class named."""

import re
from collections.abc import Collection, Iterator, Sequence

from daskeval import validation
from daskeval.errors import InputError, listing
from daskeval.spelling import (
    DEFAULT_POSITIVE,
    EXCEL_ERRORS,
    MISSING_SPELLINGS,
    has_default_positive,
    is_number,
    sorted_classes,
    spells_missing,
)
from daskeval.tasks.binary import negative_and_positive
from daskeval.tasks.classification import Classification
from daskeval.tasks.profile import Profile
from daskeval.tasks.regression import MAX_WHOLE_CLASSES, Regression, are_amounts
from daskeval.tasks.task import Task, TaskName

_DECORATED_AMOUNT = re.compile(r"[-+(]?[$€£¥]? ?-?\d[\d ,.']*[.,]\d+([eE][-+]?\d+)? ?[%$€£]?\)?")
_ROWS_TO_TELL_NOTATION = 10  # for each class; with fewer, a class could go unpredicted by chance


class Multiclass(Classification, kw_only=True, tag="multiclass"):
    """Classes that are known before any row is read, as those with a score each are."""

    @property
    def name(self) -> TaskName:
        return "multiclass"

    def class_names(self, profile: Profile) -> Sequence[str]:
        return self.classes

    def check_classes(self, found: dict[str, str]) -> None:
        self._check_are_scored(found)

    def settled(self, profile: Profile, rows: int) -> "Multiclass":
        return self


class PredictedClasses(Classification, kw_only=True, tag="predicted classes"):
    """Predicted classes without scores. The classes are those that turn up, and may prove to be a binary task's."""

    is_guessed: bool = False  # no option named the task, so later rows may show that it is a regression
    has_class_metric: bool = False  # one was asked for, so whole numbers are classes, however many
    is_stored_as_text: bool = False
    n_features: int | None = None  # for that regression

    @property
    def name(self) -> TaskName:
        return "binary" if self.classes and has_default_positive(self.classes) else "multiclass"

    def class_axis(self, profile: Profile) -> Sequence[object]:
        return self.class_names(profile)

    def class_names(self, profile: Profile) -> Sequence[str]:
        return self.classes or list(profile.classes)

    def check_classes(self, found: dict[str, str]) -> None:
        if self._are_amounts(found):
            return
        if self.is_guessed:
            self._check_are_not_damaged_amounts(found)
        error = next((name for name in EXCEL_ERRORS if name in found), None)
        if error:
            raise InputError(f"There is a failed formula, {error}, in {found[error]}. Correct it, or leave it empty.")
        validation.check_classes(len(found), next(reversed(found.values())))

    def is_refuted(self, profile: Profile) -> bool:
        return self._are_amounts(profile.classes)

    def revised(self, profile: Profile) -> Task | None:
        if self.is_refuted(profile):
            return Regression(
                label=self.label, models=self.models, weight=self.weight, n_features=self.n_features, is_guessed=True
            )
        if spells_missing(profile.classes):
            return self.replace(na_is_missing=True)
        return None

    def settled(self, profile: Profile, rows: int) -> "PredictedClasses":
        self.check_classes(profile.classes)
        for model in self.models:
            self._check_notation(model.prediction[0], profile, rows)
        validation.check_booleans(profile.classes, " and ".join(dict.fromkeys(profile.classes.values())))
        if has_default_positive(profile.classes):
            return self.replace(classes=negative_and_positive(profile, DEFAULT_POSITIVE))
        return self.replace(classes=tuple(sorted_classes(profile.classes)))

    def notes(self, profile: Profile) -> Iterator[str]:
        yield from super().notes(profile)
        labels = profile.classes_by_column[self.label[0]]
        for model in self.models:
            if self.name == "multiclass" and labels.isdisjoint(profile.classes_by_column[model.prediction[0]]):
                yield f"No class in {model.prediction[0]!r} is ever a label. Are the two columns spelt alike?"

    def _are_amounts(self, found: Collection[str]) -> bool:
        return self.is_guessed and not self.is_stored_as_text and are_amounts(found, self.has_class_metric)

    def _check_are_not_damaged_amounts(self, found: dict[str, str]) -> None:
        """Amounts with a stray cell of text, or with currency signs, would pass for so many classes."""
        amounts = {name for name in found if _DECORATED_AMOUNT.fullmatch(name) and name.count(".") < 2}
        text = [name for name in found if not is_number(name) and name not in MISSING_SPELLINGS]
        are_mostly_amounts = len(amounts) > 2 * max(len(set(text) - amounts), 1)
        if are_mostly_amounts and (text or len(amounts) > MAX_WHOLE_CLASSES):
            oddity = f"but {text[0]!r}, in {found[text[0]]}, is no plain number" if text else "but are stored as text"
            raise InputError(
                f"The values of column {self.label[0]!r} look like amounts, {oddity}. "
                "Make them numbers and give --task regression, or if they are classes, give --task classification."
            )

    def _check_notation(self, column: str, profile: Profile, rows: int) -> None:
        """A model that writes its classes otherwise than the labels do would score as rubbish."""
        labels = profile.classes_by_column[self.label[0]]
        predicted = profile.classes_by_column[column]
        if len(labels) < 2 or labels == predicted:
            return
        positions = set(map(str, range(len(labels))))
        one_side_is_positions = len(labels) == len(predicted) and positions in (labels, predicted)
        if labels.isdisjoint(predicted) or (one_side_is_positions and rows >= _ROWS_TO_TELL_NOTATION * len(labels)):
            raise InputError(
                f"Column {column!r} predicts {listing(sorted_classes(predicted))}, but the labels in "
                f"{self.label[0]!r} are {listing(sorted_classes(labels))}. Write the classes alike in both."
            )
