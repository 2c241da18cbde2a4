"""Rows ranked within their query, and the means of what is measured on each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from daskeval.statistics.contests import Entries
from daskeval.statistics.folds import Total, fold_steps
from daskeval.statistics.hits import with_negatives
from daskeval.statistics.ordering import order_by_score
from daskeval.statistics.steps import Bins
from daskeval.statistics.tables import Cells


class Hits(NamedTuple):
    """The sets of tied rows that hold a relevant one, query by query and from the top down."""

    query: np.ndarray
    ties: np.ndarray
    ahead: np.ndarray  # rows that rank higher
    relevant: np.ndarray
    relevant_ahead: np.ndarray
    gain: np.ndarray


class Queries:
    """Whole queries, numbered from 0. A row is relevant if its gain is above 0."""

    def __init__(self, query: np.ndarray, count: int, score: np.ndarray, gain: np.ndarray) -> None:
        is_relevant = gain.astype(bool, copy=False)
        rows = np.flatnonzero(is_relevant)
        self._is_graded = gain.dtype != bool
        gain = gain.take(rows).astype(np.float64)
        self._ordered = counted = order_by_score(score.take(rows), query.take(rows), count, gain)
        if self._is_graded:
            counted = counted._replace(payload=np.ones(len(rows)))
        entries = Entries(score, query + query + is_relevant, None)
        self.steps = with_negatives(Bins.of_ordered(counted), entries, np.zeros((count, 2)))
        negatives, self.relevant = self.steps.totals.T
        self.sizes = (negatives + self.relevant).astype(np.int64)

    def read(self, fold: Total) -> np.ndarray:
        return fold.read(fold_steps([fold], self.steps)[0], self.steps.totals).value

    @cached_property
    def hits(self) -> Hits:
        steps, relevant = self.steps, self.steps.bins.pos
        ties = (relevant + steps.bins.neg).astype(np.int64)
        ahead = (steps.tp + steps.fp).astype(np.int64) - ties
        gain = Bins.of_ordered(self._ordered).pos if self._is_graded else relevant
        return Hits(steps.lane, ties, ahead, relevant, steps.tp - relevant, gain)

    def add_up(self, by_hit: np.ndarray) -> np.ndarray:
        return np.bincount(self.hits.query, by_hit, len(self.sizes))

    @cached_property
    def ideal(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The relevant rows in their best order: each one's query, place from 0, and gain."""
        _, gain, bounds = self._ordered
        query = np.repeat(np.arange(len(self.sizes), dtype=np.int32), np.diff(bounds))
        if self._is_graded:
            gain = order_by_score(gain, query, len(self.sizes), gain).payload
        return query, np.arange(len(gain)) - bounds[query], gain


@dataclass(frozen=True, repr=False)
class QueryMeans(Cells):
    """A measure's weighted sum over queries, the sum of the weights, and the queries used and skipped (as NaN)."""

    measure: Callable[..., np.ndarray]
    parameters: tuple[float, ...] = ()
    by_rows: bool = False

    def __repr__(self) -> str:
        return f"QueryMeans({self.measure.__name__}, {self.parameters})"

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (4,)

    def cells(self, queries: Queries) -> np.ndarray:
        """The four numbers, for each query."""
        with np.errstate(all="ignore"):
            value = self.measure(queries, *self.parameters)
        used = ~np.isnan(value) & (queries.relevant > 0)
        weight = used * (queries.sizes if self.by_rows else 1.0)
        return np.array([np.where(used, value, 0) * weight, weight, used, ~used])
