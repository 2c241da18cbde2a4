"""Rows ranked within their query, and the means of what is measured on each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from daskeval.statistics.folds import Fold, fold_steps
from daskeval.statistics.ordering import order_by_score
from daskeval.statistics.steps import Bins, Steps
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
        self._query, self._gain, self._is_graded = query, gain, gain.dtype != bool
        self._ordered = order_by_score(score, query, count, np.subtract(gain, gain == 0, dtype=np.float64))
        self.sizes = np.diff(self._ordered.bounds)
        counted = self._ordered._replace(payload=np.sign(self._ordered.payload)) if self._is_graded else self._ordered
        self.steps = Steps.of(Bins.of_ordered(counted))
        self.relevant = self.steps.totals[:, 1]

    def read(self, fold: Fold) -> np.ndarray:
        return fold.read(fold_steps([fold], self.steps)[0], self.steps.totals).value

    @cached_property
    def hits(self) -> Hits:
        bins = self.steps.bins
        at = np.flatnonzero(bins.pos > 0)
        relevant, so_far = bins.pos[at], self.steps.tp[at]
        ties = (relevant + bins.neg[at]).astype(np.int64)
        ahead = (so_far + self.steps.fp[at]).astype(np.int64) - ties
        gain = Bins.of_ordered(self._ordered).pos[at] if self._is_graded else relevant
        return Hits(self.steps.lane[at], ties, ahead, relevant, so_far - relevant, gain)

    def add_up(self, by_hit: np.ndarray) -> np.ndarray:
        return np.bincount(self.hits.query, by_hit, len(self.sizes))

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
