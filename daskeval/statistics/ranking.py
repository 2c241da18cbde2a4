"""What is known of a ranking so far, and how a further pass narrows its bounds.

`Ranking.in_doubt` marks the steps that leave a metric's bounds too wide. A step that is too large to sort is replaced
by finer bins (`split`). The rest are joined into ranges of scores and dealt into shards (`plan`). Each shard is sorted
and reduced on its own (`Resolution.reduce_shard`), and the exact results take the place of the steps' (`resolve`).
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from daskeval.statistics.binarizers import Entries
from daskeval.statistics.hits import hit_steps
from daskeval.statistics.ranges import Ranges
from daskeval.statistics.reductions import RankBounds, RankMax, RankReduction, RankSum, RankValue, reduce_steps
from daskeval.statistics.steps import Bins, Steps

R = TypeVar("R", bound=RankReduction)

_MOST_KEPT_STEPS = 1 << 19  # steps are far larger than their histogram, and most are read only once


class Ranking:
    """The steps of one histogram, and the bounds of each reduction that is read off them."""

    def __init__(self, list_bins: Callable[[], Bins], reductions: Sequence[RankReduction]) -> None:
        self.reductions = list(reductions)
        self._start(list_bins)

    def _start(self, list_bins: Callable[[], Bins]) -> None:
        self._list_bins = list_bins
        steps = Steps.of(list_bins())
        self._steps = steps if len(steps.tp) <= _MOST_KEPT_STEPS else None
        self.totals = steps.totals
        self.is_unbinned = steps.bins.sizes is None  # the bins were made from sorted entries, and so hide no order
        self.resolved = np.zeros(len(steps.tp), bool)
        self._coarse = _reduced(self.reductions, steps)  # from the bins alone
        self._refined = self._coarse  # with the resolved steps exact

    @property
    def steps(self) -> Steps:
        if self._steps is None:
            self._steps = Steps.of(self._list_bins())
        return self._steps

    def read(self, reduction: RankReduction) -> RankValue:
        return reduction.read(self._refined[reduction], self.totals)

    def in_doubt(self, reduction: RankReduction, allowed: np.ndarray) -> np.ndarray:
        """Mark steps which, once resolved, bring each segment's error within what it is allowed."""
        steps, indices = self.steps.of_segments(allowed < np.inf)
        doubtful = np.zeros_like(self.resolved)
        with np.errstate(all="ignore"):
            doubtful[indices] = reduction.in_doubt(steps, self._coarse[reduction], allowed)
        return doubtful

    def split(self, chosen: np.ndarray, finer: Bins) -> None:
        """Put each segment of `finer` in the place of one step. `chosen` has those steps' indices."""
        bins = self.steps.bins
        pieces = np.ones(len(bins.pos), np.int64)
        pieces[chosen] = np.diff(finer.offsets)
        is_new = np.repeat(np.isin(np.arange(len(pieces)), chosen), pieces)
        columns = []
        for old, new in zip(bins[1:], finer[1:], strict=True):
            column = np.repeat(np.asarray(old), pieces)
            column[is_new] = new
            columns.append(column)
        pieces_before = np.append(0, np.cumsum(pieces))
        self._start(partial(Bins, pieces_before[bins.offsets], *columns))

    def plan_resolution(self, chosen: np.ndarray, shard_rows: int) -> "Resolution":
        """Join neighbouring chosen steps into ranges, and cut those into shards of about so many entries."""
        indices = np.flatnonzero(chosen)
        sizes = np.asarray(self.steps.bins.sizes)[indices]
        contested = self._contested(chosen)[indices]
        shard = (np.cumsum(sizes) - sizes) // shard_rows

        starts_shard = np.diff(shard, prepend=-1) > 0
        starts_segment = np.diff(self.steps.segment[indices], prepend=-1) > 0
        follows_gap = np.diff(indices, prepend=-2) > 1
        changes_kind = np.diff(contested, prepend=False)
        firsts = np.flatnonzero(starts_shard | starts_segment | follows_gap | changes_kind)
        lasts = np.append(firsts[1:], len(indices)) - 1

        ranges = Ranges.of(self.steps, indices[firsts], indices[lasts])
        cuts = np.append(np.flatnonzero(starts_shard[firsts]), len(firsts))
        return Resolution(self.reductions, ranges, contested[firsts], cuts)

    def resolve(self, chosen: np.ndarray, ranges: Ranges, exact: Sequence[RankBounds]) -> None:
        """Put each reduction's exact result in each range in the place of the chosen steps' bounds."""
        touched = self._segments_with(chosen)
        steps, indices = self.steps.of_segments(touched)
        refined = _reduced(_of_kind(RankSum, self.reductions), steps, skip=chosen[indices])
        refined |= _reduced(_of_kind(RankMax, self.reductions), steps, skip=self._contested(chosen)[indices])
        for reduction, of_ranges in zip(self.reductions, exact, strict=True):
            reduction.reduce(of_ranges, ranges.offsets, refined[reduction])
            refined[reduction] = RankBounds(*np.where(touched, refined[reduction], self._coarse[reduction]))
        self.resolved = chosen
        self._refined = refined

    def _segments_with(self, chosen: np.ndarray) -> np.ndarray:
        chosen_before = np.searchsorted(np.flatnonzero(chosen), self.steps.bins.offsets)
        return np.diff(chosen_before) > 0

    def _contested(self, chosen: np.ndarray) -> np.ndarray:
        """Mark those of the chosen steps that could hold a best threshold."""
        steps, indices = self.steps.of_segments(self._segments_with(chosen))
        contested = np.zeros_like(chosen)
        with np.errstate(all="ignore"):
            for reduction in _of_kind(RankMax, self.reductions):
                contested[indices] |= reduction.contenders(steps, self._coarse[reduction])
        return contested & chosen


class Resolution(NamedTuple):
    """The plan by which a pass works out the chosen steps of a ranking exactly, shard by shard."""

    reductions: list[RankReduction]
    ranges: Ranges
    contested: np.ndarray  # whether a range could hold a best threshold. Only there are the negatives sorted too.
    cuts: np.ndarray  # shard s has ranges cuts[s]:cuts[s + 1]

    def reduce_shard(self, ranges: slice, entries: Entries) -> list[RankBounds]:
        """Return each reduction's exact result in each of a shard's ranges, which are the entries' segments."""
        above = self.ranges.above[ranges]
        totals = self.ranges.totals[ranges]
        contested = self.contested[ranges]

        def sorted_steps(entries: Entries) -> Steps:
            return Steps.of(Bins.of_entries(entries, len(above)), above, totals)

        if contested.all():
            return reduce_steps(self.reductions, sorted_steps(entries))
        results = {reduction: reduction.blank(len(above)) for reduction in self.reductions}
        sums = _of_kind(RankSum, self.reductions)
        if sums:
            results |= _reduced(sums, hit_steps(entries, above, totals))
        if contested.any():
            by_tag = contested.repeat(2)
            contenders = entries.select(np.flatnonzero(by_tag.take(entries.tag)))
            results |= _reduced(_of_kind(RankMax, self.reductions), sorted_steps(contenders))
        return list(results.values())


def _of_kind(kind: type[R], reductions: Sequence[RankReduction]) -> list[R]:
    return [reduction for reduction in reductions if isinstance(reduction, kind)]


def _reduced(
    reductions: Sequence[RankReduction], steps: Steps, skip: np.ndarray | None = None
) -> dict[RankReduction, RankBounds]:
    return dict(zip(reductions, reduce_steps(reductions, steps, skip), strict=True))
