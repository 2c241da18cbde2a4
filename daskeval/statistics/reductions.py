"""A ranking metric is a sum or a maximum over steps, so ranges of scores can be worked out apart and put together.

A bin that holds several values hides their order. So each step gives the least and the most that it could contribute
in any order, and reducing those gives bounds that the exact value must lie between.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel, pooled, summing_kernel
from daskeval.statistics.statistic import Definition
from daskeval.statistics.steps import Steps, Stretch

_SAFE_SHARE = 0.99  # of an allowed error, which leaves room for rounding


class RankBounds(NamedTuple):
    """A reduction of each step, range or segment. The exact result lies between `least` and `most`."""

    least: np.ndarray
    most: np.ndarray
    threshold: np.ndarray  # where a maximum's `least` is reached


class RankValue(NamedTuple):
    """A metric's value in each segment, and the most by which it can differ from the exact one."""

    value: np.ndarray
    error: np.ndarray
    threshold: np.ndarray


class RankReduction(Definition, kw_only=True):
    """A way to reduce the steps of each segment to a metric's value."""

    needs_negatives: bool = False  # or else the value is NaN
    needs_positives: bool = True
    bounded: bool = True  # if not, it only places a threshold, and is resolved only when everything must be exact

    @abstractmethod
    def blank(self, segments: int) -> RankBounds:
        """Return the bounds of segments that have no steps."""

    @abstractmethod
    def of_steps(self, steps: Stretch) -> RankBounds:
        """Return the bounds of each step on its own."""

    @abstractmethod
    def reduce(self, parts: RankBounds, offsets: np.ndarray, into: RankBounds) -> None:
        """Reduce parts[offsets[s]:offsets[s + 1]] into segment s."""

    @abstractmethod
    def _read(self, reduced: RankBounds, totals: np.ndarray) -> RankValue: ...

    @abstractmethod
    def in_doubt(self, steps: Steps, reduced: RankBounds, allowed: np.ndarray) -> np.ndarray:
        """Mark steps which, once resolved, bring each segment's error within what it is allowed."""

    def read(self, reduced: RankBounds, totals: np.ndarray) -> RankValue:
        """Turn each segment's bounds into a value and an error, which are NaN where the metric is undefined."""
        has_negatives, has_positives = totals.T > 0
        defined = has_negatives | has_positives
        if self.needs_negatives:
            defined &= has_negatives
        if self.needs_positives:
            defined &= has_positives
        with np.errstate(all="ignore"):
            return RankValue(*(np.where(defined, column, np.nan) for column in self._read(reduced, totals)))


def reduce_steps(reductions: Sequence[RankReduction], steps: Steps, skip: np.ndarray | None = None) -> list[RankBounds]:
    """Return each reduction's bounds in each segment, leaving out the steps that `skip` marks."""
    results = [reduction.blank(len(steps.totals)) for reduction in reductions]
    with np.errstate(all="ignore"):
        for stretch in steps.stretches():
            for reduction, result in zip(reductions, results, strict=True):
                parts = reduction.of_steps(stretch)
                if skip is not None:
                    columns = zip(reduction.blank(1), parts, strict=True)
                    parts = RankBounds(*(np.where(skip[stretch.span], blank, part) for blank, part in columns))
                into = RankBounds(*(column[stretch.segments] for column in result))
                reduction.reduce(parts, stretch.offsets, into)
    return results


class StepCounts(NamedTuple):
    """One step, as the formulas of a `RankSum` see it. Each count is a sum of weights."""

    neg: float  # in the step
    pos: float
    fp: float  # in the step and above it
    tp: float
    negatives: float  # in the whole segment
    positives: float
    top: float  # the reduction's own


class RankSum(RankReduction):
    """The sum of each step's `share`, over `scale(negatives, positives, top)`. ROC AUC is one.

    `share` takes a step's entries as tied, and is 0 if none is positive. `limits` are the least and most that it could
    be in any other order. Both are `inline` helpers. The value is the middle of the bounds.
    """

    share: Callable[[StepCounts], float]
    limits: Callable[[StepCounts], tuple[float, float]]
    scale: Callable[..., np.ndarray]
    top: float = 0  # the rows that count, for a metric of the first few

    def blank(self, segments: int) -> RankBounds:
        return RankBounds(np.zeros(segments), np.zeros(segments), np.full(segments, np.nan))

    def of_steps(self, steps: Stretch) -> RankBounds:
        least = pooled(len(steps.tp))
        most = least if steps.mixed is None else pooled(len(least))
        find_shares = _share_finder(self.share, self.limits)
        counts = steps.neg, steps.pos, steps.fp, steps.tp, steps.totals
        find_shares(steps.offsets, *counts, float(self.top), steps.mixed, least, most)
        return RankBounds(least, most, steps.low)

    def reduce(self, parts: RankBounds, offsets: np.ndarray, into: RankBounds) -> None:
        sums = np.empty(len(into.least))
        _sum_by_segment(parts.least, offsets, sums)
        into.least[:] += sums
        if parts.most is not parts.least:
            _sum_by_segment(parts.most, offsets, sums)
        into.most[:] += sums

    def _read(self, reduced: RankBounds, totals: np.ndarray) -> RankValue:
        twice_scale = 2 * self.scale(*totals.T, self.top)
        least, most, threshold = reduced
        return RankValue((least + most) / twice_scale, abs(most - least) / twice_scale, threshold)

    def in_doubt(self, steps: Steps, reduced: RankBounds, allowed: np.ndarray) -> np.ndarray:
        error = self.read(reduced, steps.totals).error
        allowance = np.where(error > allowed, allowed, np.inf)
        scale = self.scale(*steps.totals.T, self.top)
        # Each step adds to the error, and together they may add the allowance. Half is shared out by step and half by
        # weight, so that small and crowded steps may both stay.
        by_step = allowance / 2 / np.diff(steps.bins.offsets)
        by_weight = allowance / 2 / steps.totals.sum(axis=1)
        blame = np.empty(len(steps.tp))
        for stretch in steps.stretches():
            least, most, _ = self.of_steps(stretch)
            added = abs(most - least) / stretch.per_step(2 * scale)
            leeway = stretch.per_step(by_step) + stretch.per_step(by_weight) * (stretch.pos + stretch.neg)
            blame[stretch.span] = np.where(added > leeway, added, 0)
        # Not all of the others need go. The highest do, since their entries may be at hand.
        doubtful = np.empty(len(blame), bool)
        excess = np.where(allowed > 0, error - _SAFE_SHARE * allowed, np.inf)
        _mark_highest(blame, steps.bins.offsets, excess, doubtful)
        return doubtful


@kernel
def _mark_highest(blame: np.ndarray, offsets: np.ndarray, excess: np.ndarray, marked: np.ndarray) -> None:
    """Mark steps that are to blame, from the top of each segment down, until they make up for its excess."""
    for segment in range(len(excess)):
        left = excess[segment]
        for i in range(offsets[segment], offsets[segment + 1]):
            marked[i] = blame[i] > 0 and left > 0
            left -= blame[i]


@cache
def _share_finder(share: Callable[..., float], limits: Callable[..., tuple[float, float]]) -> Callable[..., None]:
    """Make the kernel that fills in each step's least and most share. If no step is mixed, it fills only `least`."""

    @kernel
    def find_shares(
        offsets: np.ndarray,
        neg: np.ndarray,
        pos: np.ndarray,
        fp: np.ndarray,
        tp: np.ndarray,
        totals: np.ndarray,
        top: float,
        mixed: np.ndarray | None,
        least: np.ndarray,
        most: np.ndarray,
    ) -> None:
        for segment in range(len(totals)):
            negatives, positives = totals[segment, 0], totals[segment, 1]
            for i in range(np.uint64(offsets[segment]), np.uint64(offsets[segment + 1])):
                step = StepCounts(neg[i], pos[i], fp[i], tp[i], negatives, positives, top)
                tied = share(step)
                if mixed is None:
                    least[i] = tied
                else:
                    low, high = limits(step)
                    is_mixed = mixed[i]
                    least[i] = low if is_mixed else tied
                    most[i] = high if is_mixed else tied

    return find_shares


@summing_kernel
def _sum_by_segment(values: np.ndarray, offsets: np.ndarray, sums: np.ndarray) -> None:
    for segment in range(len(sums)):
        run = values[offsets[segment] : offsets[segment + 1]]
        total = 0.0
        for i in range(len(run)):
            total += run[i]
        sums[segment] = total


class Point(NamedTuple):
    """Thresholds, with the false and true positives at or above each, and their segment's totals."""

    threshold: np.ndarray
    fp: np.ndarray
    tp: np.ndarray
    negatives: np.ndarray
    positives: np.ndarray


class RankMax(RankReduction):
    """The greatest `objective` at any threshold, or 0, and the highest threshold that reaches it. Best F1 is one.

    The objective is NaN where a point does not qualify. Within a bin it must peak where all of one class come first.
    The value is the lower bound, which a threshold at a bin's edge does reach.
    """

    objective: Callable[..., np.ndarray]
    parameters: tuple[float, ...] = ()

    def blank(self, segments: int) -> RankBounds:
        return RankBounds(*np.full((3, segments), -np.inf))

    def of_steps(self, steps: Stretch) -> RankBounds:
        def objective(threshold: np.ndarray, fp: np.ndarray, tp: np.ndarray) -> np.ndarray:
            return self.objective(Point(threshold, fp, tp, steps.negatives, steps.positives), *self.parameters)

        least = objective(steps.low, steps.fp, steps.tp)
        if steps.sizes is None:
            return RankBounds(least, least, steps.low)
        positives_first = objective(steps.high, steps.fp - steps.neg, steps.tp)
        negatives_first = objective(steps.high, steps.fp, steps.tp - steps.pos)
        all_at_the_top = objective(steps.high, steps.fp, steps.tp)
        best_case = np.fmax(np.fmax(positives_first, negatives_first), all_at_the_top)
        return RankBounds(least, np.where(steps.low < steps.high, best_case, least), steps.low)

    def reduce(self, parts: RankBounds, offsets: np.ndarray, into: RankBounds) -> None:
        _keep_best(parts, offsets, into)

    def _read(self, reduced: RankBounds, totals: np.ndarray) -> RankValue:
        is_reached = reduced.least > -np.inf
        least = np.where(is_reached, reduced.least, 0.0)
        most = np.where(reduced.most > -np.inf, reduced.most, 0.0)
        return RankValue(least, most - least, np.where(is_reached, reduced.threshold, np.nan))

    def in_doubt(self, steps: Steps, reduced: RankBounds, allowed: np.ndarray) -> np.ndarray:
        value = self.read(reduced, steps.totals).value
        tolerated = value + allowed if self.bounded else np.inf
        too_high = np.where(allowed == 0, value, tolerated)
        doubtful = np.empty(len(steps.tp), bool)
        for stretch in steps.stretches():
            could_reach = self.of_steps(stretch).most >= stretch.per_step(too_high)
            doubtful[stretch.span] = could_reach & (stretch.low < stretch.high)
        return doubtful

    def contenders(self, steps: Steps, reduced: RankBounds) -> np.ndarray:
        """Mark the steps that could hold the best threshold."""
        could_win = np.empty(len(steps.tp), bool)
        for stretch in steps.stretches():
            could_win[stretch.span] = self.of_steps(stretch).most >= stretch.per_step(reduced.least)
        return could_win


@kernel
def _keep_best(parts: RankBounds, offsets: np.ndarray, into: RankBounds) -> None:
    for segment in range(len(into.least)):
        least = into.least[segment]
        most = into.most[segment]
        threshold = into.threshold[segment]
        for i in range(np.uint64(offsets[segment]), np.uint64(offsets[segment + 1])):
            if parts.least[i] > least or (parts.least[i] == least and parts.threshold[i] > threshold):
                least = parts.least[i]
                threshold = parts.threshold[i]
            if parts.most[i] > most:
                most = parts.most[i]
        into.least[segment] = least
        into.most[segment] = most
        into.threshold[segment] = threshold
