"""What is known of a ranking so far, and which of its steps a further pass should resolve."""

from collections.abc import Sequence

import numpy as np

from daskeval.statistics.folds import Fold, Outcome, Ranked, fold_steps
from daskeval.statistics.ranges import Ranges
from daskeval.statistics.steps import Bins, Steps


class Ranking:
    def __init__(self, bins: Bins, folds: Sequence[Fold]) -> None:
        self.folds = list(folds)
        self._start(bins)

    def _start(self, bins: Bins) -> None:
        self.steps = Steps.of(bins)
        self.resolved = np.zeros(len(bins.pos), bool)
        self._outcomes = dict(zip(self.folds, fold_steps(self.folds, self.steps), strict=True))
        self._coarse = self._outcomes

    @property
    def is_exact(self) -> bool:
        return self.steps.bins.rows is None

    def read(self, fold: Fold) -> Ranked:
        return fold.read(self._outcomes[fold], self.steps.totals)

    def in_doubt(self, fold: Fold, allowed: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return fold.in_doubt(self.steps, self._coarse[fold], allowed)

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

    def ranges(self, chosen: np.ndarray, shard_rows: int) -> tuple[Ranges, np.ndarray]:
        """Join neighbouring chosen steps into ranges, and cut those into shards: s has cuts[s]:cuts[s + 1]."""
        rows, at = np.asarray(self.steps.bins.rows), np.flatnonzero(chosen)
        new_shard = np.diff((np.cumsum(rows[at]) - rows[at]) // shard_rows, prepend=-1) > 0
        new_range = new_shard | (np.diff(at, prepend=-2) > 1) | (np.diff(self.steps.lane[at], prepend=-1) > 0)
        starts = np.flatnonzero(new_range)
        ranges = Ranges.of(self.steps, at[starts], at[np.append(starts[1:], len(at)) - 1])
        return ranges, np.append(np.flatnonzero(new_shard[starts]), len(starts))

    def resolve(self, chosen: np.ndarray, ranges: Ranges, exact: Sequence[Outcome]) -> None:
        """Take each fold's exact outcome in each range for that of the chosen steps."""
        outcomes = fold_steps(self.folds, self.steps, skip=chosen)
        for fold, parts, outcome in zip(self.folds, exact, outcomes, strict=True):
            fold.reduce(parts, ranges.bounds, outcome)
        self.resolved, self._outcomes = chosen, dict(zip(self.folds, outcomes, strict=True))
