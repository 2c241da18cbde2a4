"""What a metric's formula reads, and what it gives back.

Both have a row for each group of rows. A group may be all rows, a slice, or some of a slice's buckets, so no
formula knows about slices or intervals.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec import field

from daskeval.record import Record
from daskeval.statistics.binarizers import Binarizer
from daskeval.statistics.moments import MomentColumns, Moments
from daskeval.statistics.reductions import RankReduction, RankValue
from daskeval.statistics.tables import CellStatistic, Sums, WeightSum
from daskeval.tasks import Task

_ROUNDING = 1e-12  # of a sum of weights, which a subtraction leaves where a count is 0


class Estimate(Record):
    """A metric's values, as arrays of groups by targets. A target is a class, an output, or the task as a whole."""

    value: np.ndarray  # NaN where it is undefined
    error_bound: np.ndarray | None = None  # how far binning may have moved it
    threshold: np.ndarray | None = None
    caveat: tuple[np.ndarray, str] | None = None  # the cases that a note is about, and the note, which may quote them
    trials: np.ndarray | None = None  # the denominator of a proportion
    weight: np.ndarray | None = None  # that of a mean over something other than the rows
    members: np.ndarray | None = None  # the rows that it rests on, where those may be few of a group's
    counts: dict[str, np.ndarray] = field(default_factory=dict)  # more fields for the result's rows


def proportion(hits: np.ndarray, trials: np.ndarray) -> Estimate:
    return Estimate(hits / trials, trials=trials)


def total(by_target: np.ndarray) -> np.ndarray:
    """Each group's sum over its targets, as one target."""
    return by_target.sum(axis=1, keepdims=True)


class SampleSize(NamedTuple):
    """How many rows each group has, whatever their weights. Arrays broadcast to groups by targets."""

    rows: np.ndarray
    negatives: np.ndarray  # the rows that are not of the target's class
    positives: np.ndarray
    weight: np.ndarray  # of all the rows


class Counts(NamedTuple):
    """The confusion counts of each class against the rest, as arrays of groups by classes."""

    tp: np.ndarray
    fn: np.ndarray
    fp: np.ndarray
    tn: np.ndarray

    @property
    def actual(self) -> np.ndarray:
        return self.tp + self.fn

    @property
    def predicted(self) -> np.ndarray:
        return self.tp + self.fp

    def precision(self) -> np.ndarray:
        return self.tp / self.predicted

    def recall(self) -> np.ndarray:
        return self.tp / self.actual

    def f_score(self, beta: float = 1.0) -> np.ndarray:
        return (1 + beta**2) * self.tp / (beta**2 * self.actual + self.predicted)

    def jaccard(self) -> np.ndarray:
        return self.tp / (self.actual + self.fp)


@dataclass
class GroupStats:
    """The sufficient statistics of some groups. Whatever a formula asks of this is what gets gathered."""

    task: Task
    table: Callable[[CellStatistic], np.ndarray]
    ranking: Callable[[Binarizer, RankReduction], RankValue]  # with a value for each segment of each group
    scale: float = 1  # makes a sum over some of the buckets stand for that over all

    @property
    def weight(self) -> np.ndarray:
        """The weight of each group's rows."""
        return self.table(WeightSum())[:, None]

    @property
    def outcomes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tp, fn and fp of every class, which is all that the class counts hold by themselves."""
        statistic = self.task.class_counts()
        return statistic.by_outcome(self.table(statistic))

    @cached_property
    def classes(self) -> Counts:
        """The counts of every class."""
        tp, fn, fp = self.outcomes
        if self.task.name == "multilabel":
            tn = self.weight - tp - fn - fp
            return Counts(tp, fn, fp, np.where(tn > _ROUNDING * self.weight, tn, 0))
        if tp.shape[1] == 2:  # a subtraction would leave rounding where a weighted count is 0
            return Counts(tp, fn, fp, tn=tp[:, ::-1])
        return Counts(tp, fn, fp, tn=np.maximum(total(tp + fn) - (tp + fn) - fp, 0))

    @cached_property
    def reported(self) -> Counts:
        """The counts of the positive class, or without one, of every class."""
        if not self.task.reports_each_class:
            return Counts(*(count[:, 1:] for count in self.classes))
        return self.classes

    @cached_property
    def moments(self) -> MomentColumns:
        """The moments of a regression's labels and errors, by output."""
        return MomentColumns(*np.moveaxis(self.table(Moments(self.task.n_outputs)), 2, 0))

    def with_classes(self, counts: Counts) -> "GroupStats":
        """The same groups, had they these counts."""
        other = replace(self)
        other.classes = counts  # in place of the cached property
        return other

    def sums(self, term: Callable[..., Any], parameter: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum of a term of each row, and the sum of the weights."""
        table = self.table(Sums(term, parameter, self.task.n_outputs))
        return table[..., 0], table[..., 1]

    def mean(self, term: Callable[..., Any], parameter: float | None = None) -> np.ndarray:
        """The weighted mean of a term of each row."""
        return np.divide(*self.sums(term, parameter))

    def ranked(self, reduction: RankReduction, binarizer: Binarizer | None = None) -> Estimate:
        """A sum or a maximum along the ranking of scores."""
        binarizer = binarizer or self.task.binarizer
        found = self.ranking(binarizer, reduction)
        value, error_bound, threshold = (flat.reshape(-1, binarizer.segments) for flat in found)
        return Estimate(value, error_bound, threshold)
