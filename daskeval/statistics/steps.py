"""The steps of a ranking: what each lowering of the threshold lets in. Every ranking metric is read off them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from daskeval.compiled import kernel, mapped_zeros, pooled
from daskeval.record import Record
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.grid import edges, is_binned
from daskeval.statistics.ordering import Ordered, order_by_score, score_of
from daskeval.statistics.statistic import State

_STRETCH = 1 << 16  # steps whose temporaries stay in the processor's cache


class Bins(NamedTuple):
    """Ranges of scores, segment by segment and from the highest down, with the weight of each class in them."""

    offsets: np.ndarray  # segment s has bins offsets[s]:offsets[s + 1]
    low: np.ndarray
    high: np.ndarray  # the same array as `low` if every bin holds one value
    neg: np.ndarray
    pos: np.ndarray
    sizes: np.ndarray | None = None  # the number of entries, known where bins may hold several values

    @staticmethod
    def of_state(state: State, segments: int) -> "Bins":
        """List the bins of a `Histogram`'s state, leaving out those that are empty in a segment."""
        if not is_binned(state):
            return Bins.of_entries(Entries.of(state), segments)
        counts = state["counts"]
        room = min(int(np.count_nonzero(counts)), counts.size // 2) + 1
        low, high, neg, pos = mapped_zeros((4, room))
        bins = Bins(np.zeros(segments + 1, np.int64), low, high, neg, pos, mapped_zeros((room,), np.int64))
        _list_cells(counts, state.get("weights", counts), *edges(state), bins)
        return Bins(bins.offsets, *(np.asarray(column)[: bins.offsets[-1]] for column in bins[1:]))

    @staticmethod
    def of_entries(entries: Entries, segments: int) -> "Bins":
        """Sort entries into a bin for each distinct score."""
        return Bins.of_ordered(order_by_score(entries.score, entries.tag >> 1, segments, _signed_weights(entries)))

    @staticmethod
    def of_ordered(ordered: Ordered) -> "Bins":
        """Make a bin for each distinct score. The payload is a positive's weight, or minus a negative's."""
        offsets = np.zeros_like(ordered.offsets)
        columns = pooled((3, len(ordered.keys)))
        _collapse_ties(*ordered, offsets, *columns)
        score, neg, pos = columns[:, : offsets[-1]]
        return Bins(offsets, score, score, neg, pos)


@kernel
def _list_cells(counts: np.ndarray, weights: np.ndarray, low: np.ndarray, high: np.ndarray, bins: Any) -> None:
    """Fill in `Bins` with the cells that are not empty."""
    at = np.uint64(0)
    for segment in range(len(counts)):
        for i in range(len(low)):
            size = np.int64(counts[segment, i, 0]) + np.int64(counts[segment, i, 1])
            bins.low[at], bins.high[at] = low[i], high[i]
            bins.neg[at], bins.pos[at] = weights[segment, i, 0], weights[segment, i, 1]
            bins.sizes[at] = size
            at += np.uint64(size > 0)  # an empty bin is written over, which is quicker than a branch
        bins.offsets[segment + 1] = at


def _signed_weights(entries: Entries) -> np.ndarray:
    is_positive = entries.tag.astype(np.int8) & 1
    sign = is_positive * np.int8(2) - np.int8(1)
    return sign if entries.weight is None else sign * entries.weight


@kernel
def _collapse_ties(
    keys: np.ndarray,
    signed_weights: np.ndarray,
    row_offsets: np.ndarray,
    offsets: np.ndarray,
    score: np.ndarray,
    neg: np.ndarray,
    pos: np.ndarray,
) -> None:
    """Sum each run of equal keys into a bin. Ties cannot be foreseen, so arithmetic takes the place of branches."""
    last_bin = -1
    for segment in range(len(offsets) - 1):
        start, stop = row_offsets[segment], row_offsets[segment + 1]
        run = keys[start:stop]
        weights = signed_weights[start:stop]
        negative = positive = 0.0
        previous = ~run[0] if len(run) else 0  # anything but the first key
        for i in range(len(run)):
            tied = run[i] == previous
            previous = run[i]
            last_bin += 1 - tied
            size = abs(weights[i])
            negative = negative * tied + 0.5 * (size - weights[i])
            positive = positive * tied + 0.5 * (size + weights[i])
            at = np.uint64(last_bin)
            score[at] = score_of(~previous)
            neg[at] = negative
            pos[at] = positive
        offsets[segment + 1] = last_bin + 1


class Steps(Record):
    """Bins, with the false and true positives that are at or above each: the points of an ROC curve."""

    bins: Bins
    fp: np.ndarray
    tp: np.ndarray
    totals: np.ndarray  # each segment's negatives and positives

    @staticmethod
    def of(bins: Bins, above: np.ndarray | None = None, totals: np.ndarray | None = None) -> "Steps":
        """Add up bins from the top down.

        Where a segment is only part of a ranking, `above` has the negatives and positives that rank higher, and
        `totals` has those of the whole ranking.
        """
        running = np.zeros((len(bins.offsets) - 1, 2)) if above is None else above.copy()
        fp, tp = pooled((2, len(bins.pos)))
        _cumulate(bins.offsets, bins.neg, bins.pos, running, fp, tp)
        return Steps(bins, fp, tp, running if totals is None else totals)

    @cached_property
    def segment(self) -> np.ndarray:
        """The segment of each step."""
        segment = np.zeros(len(self.tp) + 1, np.int32)
        _number_segments(self.bins.offsets, segment)
        return segment[:-1]

    def of_segments(self, wanted: np.ndarray) -> tuple["Steps", np.ndarray | slice]:
        """Empty the segments that are not wanted. Return the steps that are left, and their indices here."""
        if wanted.all():
            return self, slice(None)
        bins = self.bins
        sizes = np.where(wanted, np.diff(bins.offsets), 0)
        offsets = np.append(0, np.cumsum(sizes))
        kept = np.arange(offsets[-1]) + np.repeat((bins.offsets - offsets)[:-1], sizes)
        columns = [column.take(kept) for column in (bins.low, bins.high, bins.neg, bins.pos)]
        if bins.sizes is not None:
            columns.append(bins.sizes.take(kept))
        return Steps(Bins(offsets, *columns), self.fp.take(kept), self.tp.take(kept), self.totals), kept

    def stretches(self) -> Iterator["Stretch"]:
        for start in range(0, len(self.tp), _STRETCH):
            yield Stretch(self, slice(start, min(start + _STRETCH, len(self.tp))))


@kernel
def _number_segments(offsets: np.ndarray, segment: np.ndarray) -> None:
    """Mark the segments' ends and add up the marks, which is quicker than a loop over each of many short segments."""
    for stop in offsets[1:]:
        segment[stop] += 1
    passed = 0
    for i in range(len(segment)):
        passed += segment[i]
        segment[i] = passed


@kernel
def _cumulate(
    offsets: np.ndarray, neg: np.ndarray, pos: np.ndarray, running: np.ndarray, fp: np.ndarray, tp: np.ndarray
) -> None:
    """Fill in `fp` and `tp`. Each segment starts from its row of `running`, and leaves its totals there."""
    for segment in range(len(running)):
        negatives, positives = running[segment, 0], running[segment, 1]
        for i in range(np.uint64(offsets[segment]), np.uint64(offsets[segment + 1])):
            negatives += neg[i]
            positives += pos[i]
            fp[i], tp[i] = negatives, positives
        running[segment, 0], running[segment, 1] = negatives, positives


class Stretch:
    """Consecutive steps, few enough for the processor's cache, as a metric's formula sees them."""

    def __init__(self, steps: Steps, span: slice) -> None:
        bins = steps.bins
        first_segment = int(np.searchsorted(bins.offsets, span.start, "right")) - 1
        end_segment = int(np.searchsorted(bins.offsets, span.stop))
        self.span = span
        self.segments = slice(first_segment, end_segment)
        self.offsets = bins.offsets[first_segment : end_segment + 1].clip(span.start, span.stop) - span.start
        self.low, self.high = bins.low[span], bins.high[span]
        self.neg, self.pos = bins.neg[span], bins.pos[span]
        self.fp, self.tp = steps.fp[span], steps.tp[span]
        self.sizes = None if bins.sizes is None else bins.sizes[span]
        self.totals = steps.totals[self.segments]
        self._all_totals = steps.totals

    def per_step(self, by_segment: np.ndarray) -> np.ndarray:
        """Spread a value of each of the ranking's segments over the steps here, or leave one to be broadcast."""
        values = by_segment[self.segments]
        return values if len(values) == 1 else np.repeat(values, np.diff(self.offsets))

    @cached_property
    def mixed(self) -> np.ndarray | None:
        """Whether each bin hides an order, or None if none can."""
        return None if self.sizes is None else (self.low < self.high) & (self.sizes > 1)

    @cached_property
    def negatives(self) -> np.ndarray:
        return self.per_step(self._all_totals[:, 0])

    @cached_property
    def positives(self) -> np.ndarray:
        return self.per_step(self._all_totals[:, 1])
