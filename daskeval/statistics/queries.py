"""Rows ranked within their query, and the means of what is measured on each."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from daskeval.compiled import pooled, pooled_copy
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.hits import with_negatives
from daskeval.statistics.ordering import order_by_score
from daskeval.statistics.reductions import RankSum, reduce_steps
from daskeval.statistics.steps import Bins, Steps
from daskeval.statistics.tables import CellStatistic, add_at


class Hits(NamedTuple):
    """The sets of tied rows that hold a relevant one, query by query and from the top down."""

    query: np.ndarray
    ties: np.ndarray  # rows in the set
    ahead: np.ndarray  # rows that rank higher
    gain: np.ndarray  # of the whole set


class RelevantItems(NamedTuple):
    """The items whose gain is above 0, whether or not they were retrieved."""

    query: np.ndarray
    gain: np.ndarray  # booleans, unless there are grades


class Queries:
    """Whole queries, numbered from 0, each ranked as a segment. A row is relevant if its gain is above 0.

    The rows are the retrieved items. If others are relevant too, `items` has them all.
    """

    def __init__(
        self, query: np.ndarray, count: int, score: np.ndarray, gain: np.ndarray, items: RelevantItems | None = None
    ) -> None:
        self._is_graded = gain.dtype != bool
        is_relevant = gain.astype(bool, copy=False)
        rows = np.flatnonzero(is_relevant)

        # Only the relevant rows are sorted. The others are counted where they fall among them.
        ones = np.ones(len(rows), np.int8)
        gains = gain.take(rows).astype(np.float64) if self._is_graded else ones
        self._relevant_rows = order_by_score(score.take(rows), query.take(rows), count, gains)
        hits = Bins.of_ordered(self._relevant_rows._replace(payload=ones))
        tag = np.add(query, query, out=pooled(len(query), np.int32))
        tag += is_relevant
        entries = Entries(score, tag, None)
        if 2 * len(rows) > len(query):  # most are relevant, as with ratings, and need not be looked for
            entries = entries.select(np.flatnonzero(~is_relevant))

        self.steps = with_negatives(hits, entries, np.zeros((count, 2)))
        retrieved = np.diff(self._relevant_rows.offsets)
        self.sizes = self.steps.totals[:, 0].astype(np.int64) + retrieved
        self.relevant = retrieved if items is None else np.bincount(items.query, minlength=count)
        self._items = items

    @property
    def depth(self) -> int:
        """The most places that a query's ranking has, be it by score or by gain."""
        return int(max(self.sizes.max(), self.relevant.max()))

    def read(self, reduction: RankSum) -> np.ndarray:
        """Return a ranking metric's value in each query. One that compares pairs of rows knows of no other items."""
        [offsets] = reduce_steps([reduction], self.steps)
        totals = self.steps.totals
        if self._items is not None and not reduction.needs_negatives:
            totals = np.column_stack([totals[:, 0], self.relevant])
        return reduction.read(offsets, totals).value

    @cached_property
    def hits(self) -> Hits:
        """The hits as the scores rank them."""
        return self.hits_gaining(np.positive)

    def hits_gaining(self, gain_of: Callable[[np.ndarray], np.ndarray]) -> Hits:
        """The same, had each row's gain gone through a function that leaves 1 as it is."""
        if not self._is_graded:
            return _hits(self.steps, self.steps.bins.pos)
        rows = self._relevant_rows._replace(payload=gain_of(self._relevant_rows.payload))
        return _hits(self.steps, Bins.of_ordered(rows).pos)

    @cached_property
    def ideal(self) -> Hits:
        """The hits that there would be if all items were ranked by their gain."""
        query = np.arange(len(self.sizes), dtype=np.int32)
        if not self._is_graded:
            ties = np.maximum(self.relevant, 1)
            return Hits(query, ties, np.zeros_like(ties), self.relevant.astype(np.float64))
        items = self._items or RelevantItems(query.repeat(self.relevant), self._relevant_rows.payload)
        gain = items.gain.astype(np.float64, copy=False)
        ordered = order_by_score(gain, items.query, len(query), np.ones(len(gain), np.int8))
        bins = Bins.of_ordered(ordered)
        return _hits(Steps.of(bins), bins.low * bins.pos)

    def add_up(self, hits: Hits, values: np.ndarray) -> np.ndarray:
        """Sum a value of each hit by query."""
        sums = np.zeros(len(self.sizes))
        add_at(sums, hits.query, values)
        return sums


def _hits(steps: Steps, gain: np.ndarray) -> Hits:
    ties = pooled_copy(steps.bins.pos + steps.bins.neg, np.int64)
    ahead = pooled_copy(steps.tp + steps.fp, np.int64)
    ahead -= ties
    return Hits(steps.segment, ties, ahead, gain)


class QueryMeans(CellStatistic):
    """Gathers a measure's weighted sum over queries, the sum of the weights, and the queries used and skipped.

    A query is skipped if its measure is NaN, or if it has no relevant row.
    """

    measure: Callable[..., np.ndarray]
    parameters: tuple[float, ...] = ()
    by_rows: bool = False  # a query weighs as much as it has rows

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (4,)

    def cells(self, queries: Queries) -> np.ndarray:
        """Return the four numbers for each query."""
        with np.errstate(all="ignore"):
            value = self.measure(queries, *self.parameters)
        used = ~np.isnan(value) & (queries.relevant > 0)
        weight = used * (queries.sizes if self.by_rows else 1.0)
        return np.array([np.where(used, value, 0) * weight, weight, used, ~used])
