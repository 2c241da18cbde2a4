"""What is known of a ranking so far, and which of its steps a further pass should resolve."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from daskeval.statistics.binarizers import Entries
from daskeval.statistics.hits import hit_steps
from daskeval.statistics.ranges import Ranges
from daskeval.statistics.reductions import RankBounds, RankMax, RankReduction, RankSum, RankValue, reduce_steps
from daskeval.statistics.steps import Bins, Steps

F = TypeVar("F", bound=RankReduction)


class Ranking:
    def __init__(self, bins: Bins, reductions: Sequence[RankReduction]) -> None:
        self.reductions = list(reductions)
        self._start(bins)

    def _start(self, bins: Bins) -> None:
        self.steps = Steps.of(bins)
        self.resolved = np.zeros(len(bins.pos), bool)
        self._outcomes = _reduced(self.reductions, self.steps)
        self._coarse = self._outcomes

    @property
    def is_exact(self) -> bool:
        return self.steps.bins.rows is None

    def read(self, reduction: RankReduction) -> RankValue:
        return reduction.read(self._outcomes[reduction], self.steps.totals)

    def in_doubt(self, reduction: RankReduction, allowed: np.ndarray) -> np.ndarray:
        (steps, at), doubtful = self.steps.of_segments(allowed < np.inf), np.zeros_like(self.resolved)
        with np.errstate(all="ignore"):
            doubtful[at] = reduction.in_doubt(steps, self._coarse[reduction], allowed)
        return doubtful

    def split(self, chosen: np.ndarray, finer: Bins) -> None:
        """Put each segment of `finer` in the place of one chosen step."""
        bins = self.steps.bins
        pieces = np.ones(len(bins.pos), np.int64)
        pieces[chosen] = np.diff(finer.bounds)
        new = np.repeat(np.isin(np.arange(len(pieces)), chosen), pieces)
        columns = [np.repeat(np.asarray(column), pieces) for column in bins[1:]]
        for column, replacement in zip(columns, finer[1:], strict=True):
            column[new] = replacement
        self._start(Bins(np.concatenate([[0], np.cumsum(pieces)])[bins.bounds], *columns))

    def plan(self, chosen: np.ndarray, shard_rows: int) -> "Resolution":
        """Join neighbouring chosen steps into ranges, and cut those into shards."""
        rows, at = np.asarray(self.steps.bins.rows), np.flatnonzero(chosen)
        contested = self._contested(chosen)[at]
        new_shard = np.diff((np.cumsum(rows[at]) - rows[at]) // shard_rows, prepend=-1) > 0
        new_range = new_shard | (np.diff(at, prepend=-2) > 1) | (np.diff(self.steps.segment[at], prepend=-1) > 0)
        starts = np.flatnonzero(new_range | np.diff(contested, prepend=False))
        ranges = Ranges.of(self.steps, at[starts], at[np.append(starts[1:], len(at)) - 1])
        cuts = np.append(np.flatnonzero(new_shard[starts]), len(starts))
        return Resolution(self.reductions, ranges, contested[starts], cuts)

    def resolve(self, chosen: np.ndarray, ranges: Ranges, exact: Sequence[RankBounds]) -> None:
        """Take each reduction's exact outcome in each range for that of the chosen steps."""
        touched = self._segments_with(chosen)
        steps, at = self.steps.of_segments(touched)
        outcomes = _reduced(_of_kind(RankSum, self.reductions), steps, chosen[at])
        outcomes |= _reduced(_of_kind(RankMax, self.reductions), steps, self._contested(chosen)[at])
        for reduction, parts in zip(self.reductions, exact, strict=True):
            reduction.reduce(parts, ranges.bounds, outcomes[reduction])
            outcomes[reduction] = RankBounds(*np.where(touched, outcomes[reduction], self._coarse[reduction]))
        self.resolved, self._outcomes = chosen, outcomes

    def _segments_with(self, chosen: np.ndarray) -> np.ndarray:
        return np.diff(np.searchsorted(np.flatnonzero(chosen), self.steps.bins.bounds)) > 0

    def _contested(self, chosen: np.ndarray) -> np.ndarray:
        """Those of the chosen steps that could hold a best threshold."""
        (steps, at), contested = self.steps.of_segments(self._segments_with(chosen)), np.zeros_like(chosen)
        with np.errstate(all="ignore"):
            for reduction in _of_kind(RankMax, self.reductions):
                contested[at] |= reduction.contenders(steps, self._coarse[reduction])
        return contested & chosen


class Resolution(NamedTuple):
    """How a pass works out the chosen steps of a ranking exactly, shard by shard."""

    reductions: list[RankReduction]
    ranges: Ranges
    contested: np.ndarray  # whether a range could hold a best threshold. Only there are the negatives sorted too.
    cuts: np.ndarray  # shard s has ranges cuts[s]:cuts[s + 1]

    def reduce_shard(self, ranges: slice, entries: Entries) -> list[RankBounds]:
        """Each reduction's outcome in each of a shard's ranges, which are the entries' segments."""
        above, totals, contested = self.ranges.above[ranges], self.ranges.totals[ranges], self.contested[ranges]
        if contested.all():
            return reduce_steps(self.reductions, Steps.of(Bins.of_entries(entries, len(above)), above, totals))
        outcomes = {reduction: reduction.blank(len(above)) for reduction in self.reductions}
        if sums := _of_kind(RankSum, self.reductions):
            outcomes |= _reduced(sums, hit_steps(entries, above, totals))
        if contested.any():
            bins = Bins.of_entries(entries.select(np.flatnonzero(contested.repeat(2).take(entries.tag))), len(above))
            outcomes |= _reduced(_of_kind(RankMax, self.reductions), Steps.of(bins, above, totals))
        return list(outcomes.values())


def _of_kind(kind: type[F], reductions: Sequence[RankReduction]) -> list[F]:
    return [reduction for reduction in reductions if isinstance(reduction, kind)]


def _reduced(
    reductions: Sequence[RankReduction], steps: Steps, skip: np.ndarray | None = None
) -> dict[RankReduction, RankBounds]:
    return dict(zip(reductions, reduce_steps(reductions, steps, skip), strict=True))
