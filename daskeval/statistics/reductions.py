"""A ranking metric is a sum or a maximum over steps, so ranges of scores can be worked out apart and put together.

A bin that holds several values hides their order. A reduction says how far that could move its result.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel, summing_kernel
from daskeval.record import Record
from daskeval.statistics.steps import Steps, Stretch


class RankBounds(NamedTuple):
    """A reduction over some steps of each segment. The exact result lies between `least` and `most`."""

    least: np.ndarray
    most: np.ndarray
    threshold: np.ndarray


class RankValue(NamedTuple):
    value: np.ndarray
    error: np.ndarray
    threshold: np.ndarray


class RankReduction(Record, kw_only=True):
    needs_negatives: bool = False
    needs_positives: bool = True
    bounded: bool = True  # if not, it only places a threshold, and is resolved only when everything must be exact

    @abstractmethod
    def blank(self, segments: int) -> RankBounds: ...

    @abstractmethod
    def of_steps(self, steps: Stretch) -> RankBounds:
        """Each step on its own."""

    @abstractmethod
    def reduce(self, parts: RankBounds, bounds: np.ndarray, into: RankBounds) -> None:
        """RankReduction parts[bounds[l]:bounds[l + 1]] into segment l."""

    @abstractmethod
    def _read(self, outcome: RankBounds, totals: np.ndarray) -> RankValue: ...

    @abstractmethod
    def in_doubt(self, steps: Steps, outcome: RankBounds, allowed: np.ndarray) -> np.ndarray:
        """Steps which, once resolved, bring each segment's error within what it is allowed."""

    def read(self, outcome: RankBounds, totals: np.ndarray) -> RankValue:
        negatives, positives = totals.T > 0
        defined = (negatives | positives) & (negatives >= self.needs_negatives) & (positives >= self.needs_positives)
        with np.errstate(all="ignore"):
            return RankValue(*(np.where(defined, column, np.nan) for column in self._read(outcome, totals)))


def reduce_steps(reductions: Sequence[RankReduction], steps: Steps, skip: np.ndarray | None = None) -> list[RankBounds]:
    outcomes = [reduction.blank(len(steps.totals)) for reduction in reductions]
    with np.errstate(all="ignore"):
        for stretch in steps.stretches():
            for reduction, outcome in zip(reductions, outcomes, strict=True):
                parts = reduction.of_steps(stretch)
                if skip is not None:
                    pairs = zip(reduction.blank(1), parts, strict=True)
                    parts = RankBounds(*(np.where(skip[stretch.span], nothing, part) for nothing, part in pairs))
                reduction.reduce(parts, stretch.bounds, RankBounds(*(column[stretch.segments] for column in outcome)))
    return outcomes


class StepCounts(NamedTuple):
    """As a sum's formulas see it."""

    neg: float
    pos: float
    fp: float
    tp: float
    negatives: float
    positives: float
    top: float


class RankSum(RankReduction):
    """The sum of each step's `share`, over `scale(negatives, positives, top)`.

    `share` takes a step's entries as tied, and is 0 if none is positive. `limits` are the least and most that it could
    be in any other order. Both are `inline` steps.
    """

    share: Callable[[StepCounts], float]
    limits: Callable[[StepCounts], tuple[float, float]]
    scale: Callable[..., np.ndarray]
    top: float = 0  # the rows that count, for a metric of the first few

    def __repr__(self) -> str:
        return f"RankSum({self.share.__name__}, {self.scale.__name__}, {self.top})"

    def blank(self, segments: int) -> RankBounds:
        return RankBounds(np.zeros(segments), np.zeros(segments), np.full(segments, np.nan))

    def of_steps(self, steps: Stretch) -> RankBounds:
        least = np.empty(len(steps.tp))
        most = least if steps.mixed is None else np.empty_like(least)
        counts = steps.bounds, steps.neg, steps.pos, steps.fp, steps.tp, steps.totals
        _share_finder(self.share, self.limits)(*counts, float(self.top), steps.mixed, least, most)
        return RankBounds(least, most, steps.low)

    def reduce(self, parts: RankBounds, bounds: np.ndarray, into: RankBounds) -> None:
        sums = np.empty(len(into.least))
        _add_by_segment(parts.least, bounds, sums)
        into.least[:] += sums
        if parts.most is not parts.least:
            _add_by_segment(parts.most, bounds, sums)
        into.most[:] += sums

    def _read(self, outcome: RankBounds, totals: np.ndarray) -> RankValue:
        twice = 2 * self.scale(*totals.T, self.top)
        least, most, threshold = outcome
        return RankValue((least + most) / twice, abs(most - least) / twice, threshold)

    def in_doubt(self, steps: Steps, outcome: RankBounds, allowed: np.ndarray) -> np.ndarray:
        # Half of a segment's allowance is shared out by step and half by weight, so small and crowded steps may both stay.
        allowed = np.where(self.read(outcome, steps.totals).error > allowed, allowed, np.inf)
        allowed = allowed * self.scale(*steps.totals.T, self.top)
        by_step, by_weight = allowed / np.diff(steps.bins.bounds), allowed / steps.totals.sum(axis=1)
        doubtful = np.empty(len(steps.tp), bool)
        for part in steps.stretches():
            least, most, _ = self.of_steps(part)
            leeway = part.per_step(by_step) + part.per_step(by_weight) * (part.pos + part.neg)
            doubtful[part.span] = abs(most - least) > leeway
        return doubtful


@cache
def _share_finder(share: Callable[..., float], limits: Callable[..., tuple[float, float]]) -> Callable[..., None]:
    @kernel
    def find_shares(
        bounds: np.ndarray,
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
            for i in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
                step = StepCounts(neg[i], pos[i], fp[i], tp[i], negatives, positives, top)
                tied = share(step)
                if mixed is None:
                    least[i] = tied
                else:
                    low, high = limits(step)
                    least[i], most[i] = low if mixed[i] else tied, high if mixed[i] else tied

    return find_shares


@summing_kernel
def _add_by_segment(values: np.ndarray, bounds: np.ndarray, sums: np.ndarray) -> None:
    for segment in range(len(sums)):
        run, total = values[bounds[segment] : bounds[segment + 1]], 0.0
        for i in range(len(run)):
            total += run[i]
        sums[segment] = total


class Point(NamedTuple):
    """Where a threshold leaves a ranking."""

    threshold: np.ndarray
    fp: np.ndarray
    tp: np.ndarray
    negatives: np.ndarray
    positives: np.ndarray


class RankMax(RankReduction):
    """The greatest `objective` at any threshold, or 0, and the highest threshold that reaches it.

    The objective is NaN where a point does not qualify. Within a bin it must peak where all of one class come first.
    """

    objective: Callable[..., np.ndarray]
    parameters: tuple[float, ...] = ()

    def __repr__(self) -> str:
        return f"RankMax({self.objective.__name__}, {self.parameters})"

    def blank(self, segments: int) -> RankBounds:
        return RankBounds(*np.full((3, segments), -np.inf))

    def of_steps(self, steps: Stretch) -> RankBounds:
        def at(threshold: np.ndarray, fp: np.ndarray, tp: np.ndarray) -> np.ndarray:
            return self.objective(Point(threshold, fp, tp, steps.negatives, steps.positives), *self.parameters)

        least = most = at(steps.low, steps.fp, steps.tp)
        if steps.rows is not None:
            corners = np.fmax(
                at(steps.high, steps.fp - steps.neg, steps.tp), at(steps.high, steps.fp, steps.tp - steps.pos)
            )
            most = np.where(steps.low < steps.high, np.fmax(corners, at(steps.high, steps.fp, steps.tp)), least)
        return RankBounds(least, most, steps.low)

    def reduce(self, parts: RankBounds, bounds: np.ndarray, into: RankBounds) -> None:
        _keep_best(*parts, bounds, *into)

    def _read(self, outcome: RankBounds, totals: np.ndarray) -> RankValue:
        least, most = (np.where(side > -np.inf, side, 0.0) for side in outcome[:2])
        return RankValue(least, most - least, np.where(outcome.least > -np.inf, outcome.threshold, np.nan))

    def in_doubt(self, steps: Steps, outcome: RankBounds, allowed: np.ndarray) -> np.ndarray:
        value = self.read(outcome, steps.totals).value
        enough = np.where(allowed == 0, value, value + allowed if self.bounded else np.inf)
        doubtful = np.empty(len(steps.tp), bool)
        for part in steps.stretches():
            doubtful[part.span] = (self.of_steps(part).most >= part.per_step(enough)) & (part.low < part.high)
        return doubtful

    def contenders(self, steps: Steps, outcome: RankBounds) -> np.ndarray:
        """The steps that could hold the best threshold."""
        could = np.empty(len(steps.tp), bool)
        for part in steps.stretches():
            could[part.span] = self.of_steps(part).most >= part.per_step(outcome.least)
        return could


@kernel
def _keep_best(
    least: np.ndarray,
    most: np.ndarray,
    threshold: np.ndarray,
    bounds: np.ndarray,
    best: np.ndarray,
    ceiling: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for segment in range(len(best)):
        value, limit, place = best[segment], ceiling[segment], chosen[segment]
        for i in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
            if least[i] > value or (least[i] == value and threshold[i] > place):
                value, place = least[i], threshold[i]
            if most[i] > limit:
                limit = most[i]
        best[segment], ceiling[segment], chosen[segment] = value, limit, place
