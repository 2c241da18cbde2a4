"""From fold scores to a winner, a reason and a diagnosis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.outcomes import Outcome
from daskeval.crossval.results.complexity import Complexity

_ROUNDING = 1e-10  # scores this close, relatively, are equal
_CLEAR_GAIN = 0.2  # of the way from the constant predictor's score to a perfect one

REMEDIES = {
    "underfit": "Try a more flexible model, weaker regularisation or better features.",
    "overfit": "Try stronger regularisation, a simpler model, early stopping or more rows.",
}


@dataclass(frozen=True)
class Standing:
    """One candidate's scores on one metric. Leave-one-out has no lists, and its mean is the pooled value."""

    test: list[float | None] | None
    train: list[float | None] | None
    mean: float | None
    std: float | None
    train_mean: float | None
    pooled: float | None


def standings(outcomes: Mapping[int, Outcome], metric: str) -> tuple[dict[int, Standing], int]:
    """Of the candidates that have the metric; and the count of folds left out, as it is undefined there for all."""
    scored = {index: own for index, own in outcomes.items() if own.error is None and metric in own.pooled}
    if any(own.whole for own in scored.values()):
        return {
            index: Standing(None, None, own.pooled[metric], None, own.whole.train[metric], own.pooled[metric])
            for index, own in scored.items()
            if own.whole
        }, 0
    tests = {index: [fit.test[metric] for fit in own.fits] for index, own in scored.items()}
    usable = [k for k, scores in enumerate(zip(*tests.values(), strict=True)) if set(scores) != {None}]
    found = {}
    for index, own in scored.items():
        train = [fit.train[metric] for fit in own.fits]
        mean, std = mean_and_std([tests[index][k] for k in usable])
        found[index] = Standing(tests[index], train, mean, std, mean_and_std(train)[0], own.pooled[metric])
    return found, max(map(len, tests.values()), default=0) - len(usable)


def mean_and_std(scores: Sequence[float | None]) -> tuple[float | None, float | None]:
    if not scores or None in scores:
        return None, None
    values = np.array(scores, float)
    with np.errstate(over="ignore", invalid="ignore"):
        mean, std = float(values.mean()), float(values.std())
    return mean if math.isfinite(mean) else None, std if math.isfinite(std) else None


def standard_error(scores: Sequence[float | None]) -> float:
    defined = [score for score in scores if score is not None]
    return (mean_and_std(defined)[1] or 0.0) / math.sqrt(len(defined) - 1) if len(defined) > 1 else 0.0


@dataclass(frozen=True)
class Ranking:
    """The candidates that have a score on the selecting metric."""

    metric: str
    direction: int
    means: dict[int, float]
    trains: dict[int, float | None]

    def gain(self, score: float, over: float) -> float:
        difference = (score - over) * self.direction
        return 0.0 if abs(difference) <= _ROUNDING * abs(over) else difference

    @property
    def best(self) -> int:
        """The first of those that tie."""
        top = self.direction * max(mean * self.direction for mean in self.means.values())
        return next(index for index, mean in self.means.items() if not self.gain(mean, top))

    def near_best(self, margin: float) -> list[int]:
        edge = self.means[self.best] - margin * self.direction
        return [index for index, mean in self.means.items() if self.gain(mean, edge) >= 0]

    def diagnoses(self, margin: float, constant: float | None, constant_train: float | None) -> dict[int, str | None]:
        near, best_train = set(self.near_best(margin)), self.trains[self.best]
        found: dict[int, str | None] = {}
        for index, mean in self.means.items():
            train = self.trains[index]
            if constant is not None and self.gain(mean, constant) <= 0:
                found[index] = "overfit" if self._clearly_beats(train, constant_train) else "underfit"
            elif index in near:
                found[index] = "good fit" if len(self.means) > 1 else None
            else:
                beats_best = train is not None and best_train is not None and self.gain(train, best_train) > 0
                found[index] = "overfit" if beats_best else "underfit"
        return found

    def _clearly_beats(self, score: float | None, constant: float | None) -> bool:
        if score is None or constant is None:
            return False
        room = 1 - constant if self.direction > 0 and constant <= 1 else abs(constant)
        return self.gain(score, constant) > _CLEAR_GAIN * room


def choose(
    ranking: Ranking, margin: float, candidates: Sequence[Candidate], complexity: Complexity | None
) -> tuple[int, str]:
    """The winner, and why. With a `complexity`, the simplest of the best one's model within the margin."""
    best, means = ranking.best, ranking.means
    score = f"{'highest' if ranking.direction > 0 else 'lowest'} {ranking.metric}, {means[best]:.4g}"
    if len(means) == 1:
        others = "that could be scored" if candidates[1:] else ""
        return best, f"It is the only candidate {others}".strip() + f", with {ranking.metric} {means[best]:.4g}."
    near = ranking.near_best(margin)
    if complexity is None:
        rivals = f"{len(near) - 1} other{'s are' if near[2:] else ' is'}" if near[1:] else "no other is"
        within = f"; {rivals} within one standard error ({margin:.2g})" if margin else ""
        return best, f"It has the {score}, of {len(means)} candidates{within}."
    kin = [index for index, own in enumerate(candidates) if own.model == candidates[best].model]
    order = complexity.order(kin)
    chosen = min(
        (index for index in near if index in order), key=lambda i: (order[i], -ranking.gain(means[i], means[best]))
    )
    if chosen == best:
        return best, f"It has the {score}, and no simpler candidate is within one standard error ({margin:.2g})."
    return chosen, (
        f"It is the simplest, by {' and '.join(complexity.known(kin))}, within one standard error ({margin:.2g}) "
        f"of the {score}. Its own is {means[chosen]:.4g}."
    )
