"""The steps of a ranking: what each lowering of the threshold lets in. Every ranking metric is read off them."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel
from daskeval.record import Record
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.grid import edges
from daskeval.statistics.ordering import Ordered, order_by_score, score_of
from daskeval.statistics.statistic import State

_STRETCH = 1 << 16  # steps whose temporaries stay in the processor's cache


class Bins(NamedTuple):
    """Ranges of scores, segment by segment and from the highest down, with the weight of each class in them."""

    bounds: np.ndarray  # segment l is bounds[l]:bounds[l + 1]
    low: np.ndarray
    high: np.ndarray  # the same array as `low` if every bin holds one value
    neg: np.ndarray
    pos: np.ndarray
    rows: np.ndarray | None = None  # known where bins may hold several values

    @staticmethod
    def of_state(state: State, segments: int) -> "Bins":
        """From a `Histogram`'s state."""
        if "counts" not in state:
            return Bins.of_entries(Entries.of(state), segments)
        rows = np.add(state["counts"][..., 0], state["counts"][..., 1], dtype=np.int64)
        cell, size = np.flatnonzero(rows), rows.shape[1]
        bounds = np.searchsorted(cell, np.arange(segments + 1) * size)
        at = cell - np.repeat(np.arange(segments) * size, np.diff(bounds))
        low, high = (edge.take(at) for edge in edges(state))
        weights = state.get("weights", state["counts"]).reshape(-1, 2).take(cell, axis=0)
        neg, pos = np.ascontiguousarray(weights.T, np.float64)
        return Bins(bounds, low, high, neg, pos, rows.take(cell))

    @staticmethod
    def of_entries(entries: Entries, segments: int) -> "Bins":
        return Bins.of_ordered(order_by_score(entries.score, entries.tag >> 1, segments, _signed(entries)))

    @staticmethod
    def of_ordered(ordered: Ordered) -> "Bins":
        """A bin for each distinct score. The payload is a positive's weight, or minus a negative's."""
        bounds, columns = np.zeros_like(ordered.bounds), np.empty((3, len(ordered.keys)))
        _collapse_ties(*ordered, bounds, *columns)
        score, neg, pos = columns[:, : bounds[-1]]
        return Bins(bounds, score, score, neg, pos)


def _signed(entries: Entries) -> np.ndarray:
    sign = (entries.tag.astype(np.int8) & 1) * np.int8(2) - np.int8(1)
    return sign if entries.weight is None else sign * entries.weight


@kernel
def _collapse_ties(
    keys: np.ndarray,
    signed: np.ndarray,
    row_bounds: np.ndarray,
    bounds: np.ndarray,
    score: np.ndarray,
    neg: np.ndarray,
    pos: np.ndarray,
) -> None:
    at = -1
    for segment in range(len(bounds) - 1):
        run, weights = (
            keys[row_bounds[segment] : row_bounds[segment + 1]],
            signed[row_bounds[segment] : row_bounds[segment + 1]],
        )
        negative = positive = 0.0
        previous = ~run[0] if len(run) else 0
        for i in range(len(run)):
            tied = run[i] == previous
            at += 1 - tied
            size = abs(weights[i])
            negative = negative * tied + 0.5 * (size - weights[i])
            positive = positive * tied + 0.5 * (size + weights[i])
            previous, place = run[i], np.uint64(at)
            score[place], neg[place], pos[place] = score_of(~previous), negative, positive
        bounds[segment + 1] = at + 1


class Steps(Record):
    """Bins, with the false and true positives that are at or above each."""

    bins: Bins
    fp: np.ndarray
    tp: np.ndarray
    totals: np.ndarray  # each segment's negatives and positives

    @staticmethod
    def of(bins: Bins, above: np.ndarray | None = None, totals: np.ndarray | None = None) -> "Steps":
        """Where a segment is only part of a ranking, `above` is what ranks higher and `totals` are the whole ranking's."""
        running = np.zeros((len(bins.bounds) - 1, 2)) if above is None else above.copy()
        fp, tp = np.empty((2, len(bins.pos)))
        _cumulate(bins.bounds, bins.neg, bins.pos, running, fp, tp)
        return Steps(bins, fp, tp, running if totals is None else totals)

    @cached_property
    def segment(self) -> np.ndarray:
        segment = np.zeros(len(self.tp) + 1, np.int32)
        _number_segments(self.bins.bounds, segment)
        return segment[:-1]

    def of_segments(self, wanted: np.ndarray) -> tuple["Steps", np.ndarray | slice]:
        """The same segments, of which only the wanted ones have their steps, and where those steps are here."""
        if wanted.all():
            return self, slice(None)
        sizes = np.diff(self.bins.bounds) * wanted
        bounds = np.append(0, np.cumsum(sizes))
        at = np.arange(bounds[-1]) + np.repeat((self.bins.bounds - bounds)[:-1], sizes)
        bins = Bins(bounds, *(np.take(column, at) for column in self.bins[1:5]))
        rows = None if self.bins.rows is None else self.bins.rows.take(at)
        return Steps(bins._replace(rows=rows), self.fp.take(at), self.tp.take(at), self.totals), at

    def stretches(self) -> Iterator["Stretch"]:
        for start in range(0, len(self.tp), _STRETCH):
            yield Stretch(self, slice(start, min(start + _STRETCH, len(self.tp))))


@kernel
def _number_segments(bounds: np.ndarray, segment: np.ndarray) -> None:
    """With no loop over each segment's steps, whose end the processor could not foresee where segments are short."""
    for stop in bounds[1:]:
        segment[stop] += 1
    passed = 0
    for i in range(len(segment)):
        segment[i] = passed = passed + segment[i]


@kernel
def _cumulate(
    bounds: np.ndarray, neg: np.ndarray, pos: np.ndarray, running: np.ndarray, fp: np.ndarray, tp: np.ndarray
) -> None:
    for segment in range(len(running)):
        negatives, positives = running[segment, 0], running[segment, 1]
        for i in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
            negatives += neg[i]
            positives += pos[i]
            fp[i], tp[i] = negatives, positives
        running[segment, 0], running[segment, 1] = negatives, positives


class Stretch:
    """Consecutive steps, as a metric's formula sees them."""

    def __init__(self, steps: Steps, span: slice) -> None:
        bins = steps.bins
        first = int(np.searchsorted(bins.bounds, span.start, "right")) - 1
        self.span, self.segments = span, slice(first, int(np.searchsorted(bins.bounds, span.stop)))
        self.bounds = bins.bounds[first : self.segments.stop + 1].clip(span.start, span.stop) - span.start
        self.low, self.high, self.neg, self.pos = bins.low[span], bins.high[span], bins.neg[span], bins.pos[span]
        self.fp, self.tp = steps.fp[span], steps.tp[span]
        self.rows = None if bins.rows is None else bins.rows[span]
        self.totals, self._totals = steps.totals[self.segments], steps.totals

    def per_step(self, by_segment: np.ndarray) -> np.ndarray:
        mine = by_segment[self.segments]
        return mine if len(mine) == 1 else np.repeat(mine, np.diff(self.bounds))

    @cached_property
    def mixed(self) -> np.ndarray | None:
        """Whether each bin hides an order, if any can."""
        return None if self.rows is None else (self.low < self.high) & (self.rows > 1)

    @cached_property
    def negatives(self) -> np.ndarray:
        return self.per_step(self._totals[:, 0])

    @cached_property
    def positives(self) -> np.ndarray:
        return self.per_step(self._totals[:, 1])
