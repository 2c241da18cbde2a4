"""What is known of a ranking so far, and which of its steps a further pass should resolve."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from daskeval.statistics.contests import Entries
from daskeval.statistics.folds import Best, Fold, Outcome, Ranked, Total, fold_steps
from daskeval.statistics.hits import hit_steps
from daskeval.statistics.ranges import Ranges
from daskeval.statistics.steps import Bins, Steps

F = TypeVar("F", bound=Fold)


class Ranking:
    def __init__(self, bins: Bins, folds: Sequence[Fold]) -> None:
        self.folds = list(folds)
        self._start(bins)

    def _start(self, bins: Bins) -> None:
        self.steps = Steps.of(bins)
        self.resolved = np.zeros(len(bins.pos), bool)
        self._outcomes = _folded(self.folds, self.steps)
        self._coarse = self._outcomes

    @property
    def is_exact(self) -> bool:
        return self.steps.bins.rows is None

    def read(self, fold: Fold) -> Ranked:
        return fold.read(self._outcomes[fold], self.steps.totals)

    def in_doubt(self, fold: Fold, allowed: np.ndarray) -> np.ndarray:
        (steps, at), doubtful = self.steps.of_lanes(allowed < np.inf), np.zeros_like(self.resolved)
        with np.errstate(all="ignore"):
            doubtful[at] = fold.in_doubt(steps, self._coarse[fold], allowed)
        return doubtful

    def split(self, chosen: np.ndarray, finer: Bins) -> None:
        """Put each lane of `finer` in the place of one chosen step."""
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
        new_range = new_shard | (np.diff(at, prepend=-2) > 1) | (np.diff(self.steps.lane[at], prepend=-1) > 0)
        starts = np.flatnonzero(new_range | np.diff(contested, prepend=False))
        ranges = Ranges.of(self.steps, at[starts], at[np.append(starts[1:], len(at)) - 1])
        cuts = np.append(np.flatnonzero(new_shard[starts]), len(starts))
        return Resolution(self.folds, ranges, contested[starts], cuts)

    def resolve(self, chosen: np.ndarray, ranges: Ranges, exact: Sequence[Outcome]) -> None:
        """Take each fold's exact outcome in each range for that of the chosen steps."""
        touched = self._lanes_with(chosen)
        steps, at = self.steps.of_lanes(touched)
        outcomes = _folded(_of_kind(Total, self.folds), steps, chosen[at])
        outcomes |= _folded(_of_kind(Best, self.folds), steps, self._contested(chosen)[at])
        for fold, parts in zip(self.folds, exact, strict=True):
            fold.reduce(parts, ranges.bounds, outcomes[fold])
            outcomes[fold] = Outcome(*np.where(touched, outcomes[fold], self._coarse[fold]))
        self.resolved, self._outcomes = chosen, outcomes

    def _lanes_with(self, chosen: np.ndarray) -> np.ndarray:
        return np.diff(np.searchsorted(np.flatnonzero(chosen), self.steps.bins.bounds)) > 0

    def _contested(self, chosen: np.ndarray) -> np.ndarray:
        """Those of the chosen steps that could hold a best threshold."""
        (steps, at), contested = self.steps.of_lanes(self._lanes_with(chosen)), np.zeros_like(chosen)
        with np.errstate(all="ignore"):
            for fold in _of_kind(Best, self.folds):
                contested[at] |= fold.contenders(steps, self._coarse[fold])
        return contested & chosen


class Resolution(NamedTuple):
    """How a pass works out the chosen steps of a ranking exactly, shard by shard."""

    folds: list[Fold]
    ranges: Ranges
    contested: np.ndarray  # whether a range could hold a best threshold. Only there are the negatives sorted too.
    cuts: np.ndarray  # shard s has ranges cuts[s]:cuts[s + 1]

    def fold(self, ranges: slice, entries: Entries) -> list[Outcome]:
        """Each fold's outcome in each of a shard's ranges, which are the entries' lanes."""
        above, totals, contested = self.ranges.above[ranges], self.ranges.totals[ranges], self.contested[ranges]
        if contested.all():
            return fold_steps(self.folds, Steps.of(Bins.of_entries(entries, len(above)), above, totals))
        outcomes = {fold: fold.blank(len(above)) for fold in self.folds}
        if sums := _of_kind(Total, self.folds):
            outcomes |= _folded(sums, hit_steps(entries, above, totals))
        if contested.any():
            bins = Bins.of_entries(entries.select(np.flatnonzero(contested.repeat(2).take(entries.tag))), len(above))
            outcomes |= _folded(_of_kind(Best, self.folds), Steps.of(bins, above, totals))
        return list(outcomes.values())


def _of_kind(kind: type[F], folds: Sequence[Fold]) -> list[F]:
    return [fold for fold in folds if isinstance(fold, kind)]


def _folded(folds: Sequence[Fold], steps: Steps, skip: np.ndarray | None = None) -> dict[Fold, Outcome]:
    return dict(zip(folds, fold_steps(folds, steps, skip), strict=True))
