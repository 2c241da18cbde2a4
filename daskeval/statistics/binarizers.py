"""The ways in which rows are ranked: which scores compete, and which of them count as positive."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel
from daskeval.record import Record
from daskeval.statistics.predictions import Predictions, of_class


class Entries(NamedTuple):
    """Scores to rank. Each belongs to a segment, and segments are ranked apart."""

    score: np.ndarray
    tag: np.ndarray  # int32: twice the segment, plus one for a positive
    weight: np.ndarray | None

    def select(self, rows: np.ndarray | slice) -> "Entries":
        return Entries(self.score[rows], self.tag[rows], None if self.weight is None else self.weight[rows])

    def in_segments(self, segments: np.ndarray) -> "Entries":
        """With each segment renumbered."""
        if np.array_equal(segments, np.arange(len(segments))):
            return self
        return self._replace(tag=(2 * segments[:, None] + np.arange(2)).astype(np.int32).take(self.tag))

    def columns(self) -> dict[str, np.ndarray]:
        return {name: column for name, column in self._asdict().items() if column is not None}

    @staticmethod
    def of(columns: dict[str, np.ndarray]) -> "Entries":
        return Entries(columns["score"], columns["tag"].astype(np.int32, copy=False), columns.get("weight"))

    @staticmethod
    def joined(parts: Sequence["Entries"]) -> "Entries":
        columns = [part.columns() for part in parts if len(part.score)] or [_NO_ENTRIES.columns()]
        return Entries.of({name: np.concatenate([part[name] for part in columns]) for name in columns[0]})


_NO_ENTRIES = Entries(np.empty(0), np.empty(0, np.int32), None)


class Binarizer(Record):
    segments: int = 1  # for each group; segment l of group g is number g * segments + l

    @abstractmethod
    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries: ...

    def _spread(self, score: np.ndarray, tag: np.ndarray, rows: Predictions, group: np.ndarray | None) -> Entries:
        """Entries from arrays with a column for each row."""
        if group is not None:
            tag += group * np.int32(2 * self.segments)
        weight = None if rows.weight is None else np.tile(rows.weight, len(tag))
        return Entries(score.ravel(), tag.ravel(), weight)


class PositiveClass(Binarizer):
    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries:
        return Entries(rows.score, rows.label if group is None else group + group + rows.label, rows.weight)


class OneVsRest(Binarizer):
    """A segment for each class."""

    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries:
        tags = np.empty(rows.class_scores.shape, np.int32)
        _tag_classes(rows.label, tags)
        return self._spread(rows.class_scores, tags, rows, group)


@kernel
def _tag_classes(label: np.ndarray, tags: np.ndarray) -> None:
    for j in range(len(tags)):
        for i in range(len(label)):
            tags[j, i] = 2 * j + (np.int32(j) == label[i])


class OneVsOne(Binarizer):
    """Segment a * classes + b ranks the rows of classes a and b by their score for a. Where a is b it means nothing."""

    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries:
        shape = 2 * (len(rows.class_scores) - 1), len(rows)
        score, tags = np.empty(shape, rows.class_scores.dtype), np.empty(shape, np.int32)
        _pair_classes(rows.class_scores, rows.label, of_class(rows.class_scores, rows.label), score, tags)
        return self._spread(score, tags, rows, group)


@kernel
def _pair_classes(
    class_scores: np.ndarray, label: np.ndarray, own: np.ndarray, score: np.ndarray, tags: np.ndarray
) -> None:
    """Against each other class, a row is a positive with its own class's score, and a negative with that class's."""
    classes = len(class_scores)
    for j in range(classes - 1):
        for i in range(len(label)):
            score[2 * j, i], tags[2 * j, i] = own[i], 2 * (label[i] * classes + j + (np.int32(j) >= label[i])) + 1
        for i in range(len(label)):
            this, following, passed = class_scores[j, i], class_scores[j + 1, i], np.int32(j) >= label[i]
            score[2 * j + 1, i] = following if passed else this
            tags[2 * j + 1, i] = 2 * ((j + passed) * classes + label[i])


class AbsoluteErrors(Binarizer):
    """A segment for each output of a regression, in which every entry is positive."""

    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries:
        errors = np.array([np.subtract(predicted, true, dtype=np.float64) for true, predicted in rows.outputs])
        tag = np.arange(1, 2 * self.segments, 2, dtype=np.int32).repeat(len(rows)).reshape(errors.shape)
        return self._spread(np.abs(errors, out=errors), tag, rows, group)
