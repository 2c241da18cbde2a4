"""Rows ranked within their query, and the means of what is measured on each."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.hits import with_negatives
from daskeval.statistics.ordering import order_by_score
from daskeval.statistics.reductions import RankSum, reduce_steps
from daskeval.statistics.steps import Bins, Steps
from daskeval.statistics.tables import CellStatistic


class Hits(NamedTuple):
    """The sets of tied rows that hold a relevant one, query by query and from the top down."""

    query: np.ndarray
    ties: np.ndarray
    ahead: np.ndarray  # rows that rank higher
    gain: np.ndarray


class Queries:
    """Whole queries, numbered from 0. A row is relevant if its gain is above 0."""

    def __init__(self, query: np.ndarray, count: int, score: np.ndarray, gain: np.ndarray) -> None:
        self._is_graded, is_relevant = gain.dtype != bool, gain.astype(bool, copy=False)
        rows = np.flatnonzero(is_relevant)
        gain = gain.take(rows).astype(np.float64) if self._is_graded else np.ones(len(rows), np.int8)
        self._relevant_rows = counted = order_by_score(score.take(rows), query.take(rows), count, gain)
        if self._is_graded:
            counted = counted._replace(payload=np.ones(len(rows), np.int8))
        entries = Entries(score, query + query + is_relevant, None)
        if 2 * len(rows) > len(query):  # as with ratings
            entries = entries.select(np.flatnonzero(~is_relevant))
        self.steps = with_negatives(Bins.of_ordered(counted), entries, np.zeros((count, 2)))
        self.relevant = np.diff(counted.bounds)
        self.sizes = self.steps.totals[:, 0].astype(np.int64) + self.relevant

    def read(self, reduction: RankSum) -> np.ndarray:
        return reduction.read(reduce_steps([reduction], self.steps)[0], self.steps.totals).value

    @cached_property
    def hits(self) -> Hits:
        return _hits(self.steps, (Bins.of_ordered(self._relevant_rows) if self._is_graded else self.steps.bins).pos)

    @cached_property
    def ideal(self) -> Hits:
        """The hits that there would be if rows were ranked by their gain."""
        query = np.arange(len(self.sizes), dtype=np.int32)
        if not self._is_graded:
            return Hits(query, np.maximum(self.relevant, 1), np.zeros_like(self.relevant), self.relevant * 1.0)
        gain = self._relevant_rows.payload
        bins = Bins.of_ordered(
            order_by_score(gain, query.repeat(self.relevant), len(query), np.ones(len(gain), np.int8))
        )
        return _hits(Steps.of(bins), bins.low * bins.pos)

    def add_up(self, hits: Hits, values: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(self.sizes))
        _add_by_query(hits.query, values, sums)
        return sums


def _hits(steps: Steps, gain: np.ndarray) -> Hits:
    ties = (steps.bins.pos + steps.bins.neg).astype(np.int64)
    return Hits(steps.segment, ties, (steps.tp + steps.fp).astype(np.int64) - ties, gain)


@kernel
def _add_by_query(query: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(query)):
        sums[np.uint32(query[i])] += values[i]


class QueryMeans(CellStatistic):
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
