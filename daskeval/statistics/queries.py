"""Rows ranked within their query, and the means of what is measured on each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from daskeval.statistics.folds import Fold, fold_steps
from daskeval.statistics.ordering import order_by_score
from daskeval.statistics.steps import Bins, Steps
from daskeval.statistics.tables import Cells


class Queries:
    """Whole queries, numbered from 0. A row is relevant if its gain is above 0."""

    def __init__(self, query: np.ndarray, count: int, score: np.ndarray, gain: np.ndarray) -> None:
        self._query, self._gain, self._is_graded = query, gain, not np.array_equal(gain, gain > 0)
        self._ordered = order_by_score(score, query, count, np.subtract(gain, gain == 0, dtype=np.float64))
        self.sizes = np.diff(self._ordered.bounds)
        self.steps = Steps.of(Bins.of_ordered(self._ordered._replace(payload=np.sign(self._ordered.payload))))
        self.relevant = self.steps.totals[:, 1]

    def read(self, fold: Fold) -> np.ndarray:
        return fold.read(fold_steps([fold], self.steps)[0], self.steps.totals).value

    def add_up(self, by_step: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_step, self.steps.bins.bounds[:-1])

    @cached_property
    def ties(self) -> np.ndarray:
        """The rows in each step."""
        return (self.steps.bins.pos + self.steps.bins.neg).astype(np.int64)

    @cached_property
    def ahead(self) -> np.ndarray:
        """The rows of its query that rank above each step."""
        return (self.steps.tp + self.steps.fp).astype(np.int64) - self.ties

    @cached_property
    def gains(self) -> np.ndarray:
        """The sum of each step's gains."""
        return Bins.of_ordered(self._ordered).pos if self._is_graded else self.steps.bins.pos

    @cached_property
    def ideal(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The relevant rows in their best order: each one's query, place from 0, and gain."""
        bounds = np.concatenate([[0], np.cumsum(self.relevant, dtype=np.int64)])
        gain = np.ones(bounds[-1])
        if self._is_graded:
            rows = np.flatnonzero(self._gain)
            gain = self._gain[rows].astype(np.float64)
            gain = order_by_score(gain, self._query[rows], len(self.sizes), gain).payload
        query = np.repeat(np.arange(len(self.sizes)), np.diff(bounds))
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
