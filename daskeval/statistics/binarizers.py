"""The ways in which rows are ranked: which scores compete, and which of them count as positive."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from daskeval.compiled import kernel, pooled, pooled_copy
from daskeval.statistics.predictions import Predictions, of_class
from daskeval.statistics.statistic import Definition


class Entries(NamedTuple):
    """Scores to rank, each a positive or a negative. Each belongs to a segment, and segments are ranked apart."""

    score: np.ndarray
    tag: np.ndarray  # int32: twice the segment, plus one for a positive
    weight: np.ndarray | None

    @staticmethod
    def of(columns: dict[str, np.ndarray]) -> "Entries":
        tag = columns["tag"]
        if tag.dtype != np.int32:  # it was narrowed for a shuffle
            tag = pooled_copy(tag, np.int32)
        return Entries(columns["score"], tag, columns.get("weight"))

    @staticmethod
    def joined(parts: Sequence["Entries"]) -> "Entries":
        columns = [part.columns() for part in parts if len(part.score)]
        if not columns:
            return Entries(np.empty(0), np.empty(0, np.int32), None)
        joined = {}
        for name in columns[0]:
            joined[name] = np.concatenate([part[name] for part in columns])
        return Entries.of(joined)

    def columns(self) -> dict[str, np.ndarray]:
        return {name: column for name, column in self._asdict().items() if column is not None}

    def select(self, rows: np.ndarray | slice) -> "Entries":
        return Entries(self.score[rows], self.tag[rows], None if self.weight is None else self.weight[rows])

    def in_groups(self, group: np.ndarray | None) -> "Entries":
        """Move the entries of a lone segment to their groups' segments."""
        if group is None:
            return self
        tags = pooled(len(group), np.int32)
        _tag_groups(group, self.tag, tags)
        return self._replace(tag=tags)

    def in_segments(self, segments: np.ndarray) -> "Entries":
        """Move the entries of each segment s to `segments[s]`."""
        if np.array_equal(segments, np.arange(len(segments))):
            return self
        new_tags = (2 * segments[:, None] + np.arange(2)).astype(np.int32)
        return self._replace(tag=new_tags.take(self.tag))


@kernel
def _tag_groups(group: np.ndarray, label: np.ndarray, tags: np.ndarray) -> None:
    for i in range(len(tags)):
        tags[i] = 2 * group[i] + label[i]


class Binarizer(Definition):
    """Turns a task's rows into one or more binary rankings, as scikit-learn's `label_binarize` does."""

    segments: int = 1  # for each group; segment s of group g is number g * segments + s
    has_own_weights: ClassVar[bool] = False  # its entries have weights even if the rows have none

    @abstractmethod
    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries: ...

    def _flattened(self, score: np.ndarray, tag: np.ndarray, rows: Predictions, group: np.ndarray | None) -> Entries:
        """Make entries from arrays that have a column for each row, and tags that take no account of groups yet."""
        if group is not None:
            tag += np.multiply(group, np.int32(2 * self.segments), out=pooled(len(group), np.int32))
        if rows.weight is None:
            return Entries(score.ravel(), tag.ravel(), None)
        weight = pooled(tag.shape, rows.weight.dtype)
        weight[:] = rows.weight
        return Entries(score.ravel(), tag.ravel(), weight.ravel())


class PositiveClass(Binarizer):
    """Ranks the rows of a binary task by their score."""

    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries:
        return Entries(rows.score, rows.label, rows.weight).in_groups(group)


class OneVsRest(Binarizer):
    """Has a segment for each class, which ranks all rows by their score for it."""

    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries:
        tags = pooled(rows.class_scores.shape, np.int32)
        segment = np.arange(len(tags), dtype=np.int32) % self.segments  # of each class
        if rows.label.ndim == 1:
            _tag_classes(rows.label, segment, tags)
        else:  # a multilabel task's indicators
            np.add(rows.label, 2 * segment[:, None], out=tags)
        return self._flattened(rows.class_scores, tags, rows, group)


class AllClassesTogether(OneVsRest):
    """Ranks every score of every row in one segment."""


@kernel
def _tag_classes(label: np.ndarray, segment: np.ndarray, tags: np.ndarray) -> None:
    for j in range(len(tags)):
        negative = 2 * segment[j]
        for i in range(len(label)):
            tags[j, i] = negative + (np.int32(j) == label[i])


class OneVsOne(Binarizer):
    """Segment a * classes + b ranks the rows of classes a and b by their score for a. It is empty where a is b."""

    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries:
        shape = 2 * (len(rows.class_scores) - 1), len(rows)
        score = pooled(shape, rows.class_scores.dtype)
        tags = pooled(shape, np.int32)
        _pair_classes(rows.class_scores, rows.label, of_class(rows.class_scores, rows.label), score, tags)
        return self._flattened(score, tags, rows, group)


@kernel
def _pair_classes(
    class_scores: np.ndarray, label: np.ndarray, own_score: np.ndarray, score: np.ndarray, tags: np.ndarray
) -> None:
    """Against each other class, a row is a positive with its own class's score, and a negative with that class's.

    A row's j-th other class is class j, or class j + 1 once its own has been passed.
    """
    classes = len(class_scores)
    for j in range(classes - 1):
        for i in range(len(label)):
            other = j + (np.int32(j) >= label[i])
            score[2 * j, i] = own_score[i]
            tags[2 * j, i] = 2 * (label[i] * classes + other) + 1
        for i in range(len(label)):
            passed = np.int32(j) >= label[i]
            this, following = class_scores[j, i], class_scores[j + 1, i]  # reading both lets the loop use vectors
            score[2 * j + 1, i] = following if passed else this
            tags[2 * j + 1, i] = 2 * ((j + passed) * classes + label[i])


class AbsoluteErrors(Binarizer):
    """Has a segment for each output of a regression, which ranks the absolute errors. Every entry is a positive."""

    def entries(self, rows: Predictions, group: np.ndarray | None) -> Entries:
        errors = pooled((len(rows.outputs), len(rows)))
        tags = pooled(errors.shape, np.int32)
        for output, (label, prediction) in enumerate(rows.outputs):
            np.subtract(prediction, label, dtype=np.float64, out=errors[output])
            tags[output] = 2 * output + 1
        return self._flattened(np.abs(errors, out=errors), tags, rows, group)
