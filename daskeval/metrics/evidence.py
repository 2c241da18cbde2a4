"""What a metric reads, and what it gives back. Both have a row for each group, so no metric knows about slices."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import field

from daskeval.record import Record
from daskeval.statistics.binarizers import Binarizer, OneVsRest, PositiveClass
from daskeval.statistics.classes import ClassCounts, TwoClassCounts
from daskeval.statistics.moments import MomentColumns, Moments
from daskeval.statistics.reductions import RankReduction, RankValue
from daskeval.statistics.tables import CellStatistic, Sums

Task = Literal["binary", "multiclass", "regression"]


class Problem(Record):
    task: Task
    classes: int = 0
    outputs: int = 0
    score: bool = False  # the positive class has one
    class_scores: bool = False  # every class has one
    two_classes: bool = False  # known before any row is read
    weighted: bool = False
    queries: bool = False
    n_features: int | None = None

    def class_counts(self, weighted: bool = True) -> ClassCounts:
        return (TwoClassCounts if self.two_classes else ClassCounts)(weighted and self.weighted)

    @property
    def binarizer(self) -> Binarizer:
        return PositiveClass() if self.score else OneVsRest(self.classes)


class Estimate(Record):
    """Arrays of groups by classes, by outputs, or by one. NaN is undefined."""

    value: np.ndarray
    error: np.ndarray | None = None
    threshold: np.ndarray | None = None
    caveat: tuple[np.ndarray, str] | None = None  # a note, and where it applies
    trials: np.ndarray | None = None  # the denominator of a proportion
    counts: dict[str, np.ndarray] = field(default_factory=dict)  # more fields for the result's rows


def proportion(hits: np.ndarray, trials: np.ndarray) -> Estimate:
    return Estimate(hits / trials, trials=trials)


def total(by_column: np.ndarray) -> np.ndarray:
    return by_column.sum(axis=1, keepdims=True)


class Counts(NamedTuple):
    """Each class against the rest."""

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


@dataclass
class Evidence:
    """Whatever a metric asks of this gets gathered: its needs are found by running it on no groups."""

    problem: Problem
    table: Callable[[CellStatistic], np.ndarray]
    ranking: Callable[[Binarizer, RankReduction], RankValue]  # a value for each group's each segment

    @cached_property
    def classes(self) -> Counts:
        statistic = self.problem.class_counts()
        tp, fn, fp = statistic.by_outcome(self.table(statistic))
        tn = tp[:, ::-1] if tp.shape[1] == 2 else np.maximum(total(tp + fn) - (tp + fn) - fp, 0)
        return Counts(tp, fn, fp, tn)

    @cached_property
    def reported(self) -> Counts:
        """The positive class, or without one, every class."""
        return Counts(*(count[:, 1:] for count in self.classes)) if self.problem.task == "binary" else self.classes

    @cached_property
    def moments(self) -> MomentColumns:
        return MomentColumns(*np.moveaxis(self.table(Moments(self.problem.outputs)), 2, 0))

    def with_classes(self, counts: Counts) -> "Evidence":
        other = replace(self)
        other.classes = counts  # in place of the cached property
        return other

    def sums(self, term: Callable[..., Any], parameter: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum of a term of each row, and that of the weights."""
        table = self.table(Sums(term, parameter, self.problem.outputs))
        return table[..., 0], table[..., 1]

    def mean(self, term: Callable[..., Any], parameter: float | None = None) -> np.ndarray:
        return np.divide(*self.sums(term, parameter))

    def ranked(self, reduction: RankReduction, binarizer: Binarizer | None = None) -> Estimate:
        binarizer = binarizer or self.problem.binarizer
        value, error, threshold = (
            column.reshape(-1, binarizer.segments) for column in self.ranking(binarizer, reduction)
        )
        return Estimate(value, error, threshold)
