"""Classification with a positive class."""

from collections.abc import Iterator, Sequence

import numpy as np

from daskeval import validation
from daskeval.batches import Batch, Column, Kind
from daskeval.compiled import pooled
from daskeval.errors import InputError, listing
from daskeval.spelling import DEFAULT_POSITIVE, has_default_positive, sorted_classes
from daskeval.statistics.classes import ClassCounts, TwoClassCounts
from daskeval.tasks.encoding import ClassEncoder
from daskeval.tasks.profile import Profile
from daskeval.tasks.task import Model, TaskName
from daskeval.tasks.thresholds import Thresholded, reaches


class Binary(Thresholded, kw_only=True, tag="binary"):
    """A positive class against one other. Negatives are encoded as 0, and positives as 1."""

    positive: str = DEFAULT_POSITIVE
    is_positive_assumed: bool = False  # nobody named it, so the labels must be of a kind that has a default
    is_graded: bool = False  # labels are grades of relevance, and those above 0 are positive

    @property
    def name(self) -> TaskName:
        return "binary"

    @property
    def n_classes(self) -> int:
        return 2

    @property
    def has_score(self) -> bool:
        return bool(self.models[0].score)

    @property
    def label_column(self) -> Column:
        return Column(self.label[0], Kind.NUMBER if self.is_graded else Kind.CATEGORY)

    def class_counts(self, weighted: bool = True) -> ClassCounts:
        return TwoClassCounts(weighted and self.weight is not None)

    def threshold_of(self, model: Model) -> float | None:
        """Of two scores the higher predicts its class, unless a threshold is given."""
        return None if self.has_class_scores and self.threshold is None else super().threshold_of(model)

    def _positions(self, profile: Profile, names: Sequence[str]) -> list[int]:
        return [int(name == self.positive) for name in names]

    def _encoded_label(self, batch: Batch, encoder: ClassEncoder) -> np.ndarray:
        if self.is_graded:
            return np.greater(batch.columns[self.label_column], 0, out=pooled(batch.rows, np.int32))
        return super()._encoded_label(batch, encoder)

    def _implied_class(self, model: Model, scores: np.ndarray) -> np.ndarray:
        threshold = self.threshold_of(model)
        if threshold is None:
            return super()._implied_class(model, scores)
        return reaches(self._positive_score(scores), threshold)

    def check_classes(self, found: dict[str, str]) -> None:
        names = listing(sorted_classes(found))
        places = list(found.values())
        validation.check_booleans(found, " and ".join(dict.fromkeys(places)))
        if self.classes:
            self._check_are_scored(found)
        elif len(found) > 2:
            raise InputError(
                f"A binary task has two labels, but {places[2]} brings them to {names}. "
                "Keep two with --where, or give a --score for each class and no --positive."
            )
        elif self.is_positive_assumed and not has_default_positive(found):
            raise InputError(f"The labels in {places[-1]} are {names}. Say which one the score is for with --positive.")
        elif len(found) == 2 and self.positive not in found:
            raise InputError(
                f"--positive {self.positive!r} is not among the labels in {places[-1]}: {names}. Name one of those."
            )

    def settled(self, profile: Profile, rows: int) -> "Binary":
        self.check_classes(profile.classes)
        return self.replace(classes=self.classes or negative_and_positive(profile, self.positive))

    def notes(self, profile: Profile) -> Iterator[str]:
        yield from super().notes(profile)
        if self.is_graded and profile.extents[self.label[0]][1] > 1:
            yield "Labels are grades of relevance. NDCG gains by the grade; for all else, a grade above 0 is positive."
        if not self.is_graded and self.positive not in profile.classes:
            yield f"No row has the positive class, {self.positive!r}."
        for model in self.models:
            if self._scores_its_own_prediction(model, profile):
                yield (
                    f"Every score in {model.score[0]!r} is at least 0.5, yet {model.prediction[0]!r} has negatives. "
                    "If it is the predicted class's confidence, as PyCaret writes it, the metrics of scores are "
                    "meaningless: give the positive class's."
                )

    def _scores_its_own_prediction(self, model: Model, profile: Profile) -> bool:
        if not (model.score and model.prediction) or self.has_class_scores or self.logits:
            return False
        low, high = profile.extents[model.score[0]]
        negatives = profile.classes_by_column[model.prediction[0]] - {self.positive}
        return bool(negatives) and low >= 0.5 and high <= 1


def negative_and_positive(profile: Profile, positive: str) -> tuple[str, str]:
    """The names of both classes, though no row may have the negative one."""
    unseen = {"0": "1", "1": "0"}.get(positive, f"not {positive}")
    negative = next((name for name in profile.classes if name != positive), unseen)
    return negative, positive
