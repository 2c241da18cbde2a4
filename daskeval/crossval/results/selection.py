"""From fold scores to a winner, a reason and a diagnosis."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.outcomes import Outcome
from daskeval.crossval.results.complexity import Complexity
from daskeval.crossval.results.document import Standing, candidate_entry, mean_and_std, validation_curves
from daskeval.crossval.scoring import Scoring
from daskeval.errors import InputError
from daskeval.record import Record

_ROUNDING = 1e-10  # scores this close, relatively, are equal
_CLEAR_GAIN = 0.2  # of the way from the constant predictor's score to a perfect one


def _standings(outcomes: Mapping[int, Outcome], metric: str) -> tuple[dict[int, Standing], int]:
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


def _standard_error(scores: Sequence[float | None]) -> float:
    defined = [score for score in scores if score is not None]
    return (mean_and_std(defined)[1] or 0.0) / math.sqrt(len(defined) - 1) if len(defined) > 1 else 0.0


class Ranking(Record):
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


def _choose(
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


def judge(
    candidates: Sequence[Candidate],
    outcomes: dict[int, Outcome],
    constant: Outcome,
    scoring: Scoring,
    complexity: Complexity | None,
    scores_by_row: Callable[[int], list[float]],
) -> dict[str, Any]:
    """The result's fields on the candidates, the winner and why.

    `complexity` is given to select the simplest. `scores_by_row` stands in for fold scores under leave-one-out.
    """
    metric, notes = scoring.selecting, []
    tables = {name: _standings(outcomes, name) for name in scoring.fullest.names}
    selecting, left_out = tables[metric]
    means = {index: own.mean for index, own in selecting.items() if own.mean is not None}
    if not means:
        raise InputError(
            f"No candidate can be chosen, as {metric} is undefined in some fold for each. "
            "Use fewer --folds or a stratified split, or put another --metric first."
        )
    if left_out:
        notes.append(
            f"{metric} is undefined for every candidate in {left_out} of the folds, which its mean leaves out."
        )
    if len(means) < len(selecting):
        notes.append(
            f"{len(selecting) - len(means)} of the candidates cannot be chosen: {metric} is undefined in a fold."
        )
    ranking = Ranking(metric, scoring.direction, means, {index: selecting[index].train_mean for index in means})
    margin = _standard_error(selecting[ranking.best].test or scores_by_row(ranking.best))
    winner, reason = _choose(ranking, margin, candidates, complexity)
    baseline, baseline_train = _constant_scores(constant, metric, selecting[winner].test)
    diagnoses = ranking.diagnoses(margin, baseline, baseline_train)
    if baseline is not None and ranking.gain(means[winner], baseline) <= 0:
        notes.append(f"The winner does no better than a constant prediction, whose {metric} is {baseline:.4g}.")
    by_rank = sorted(means, key=lambda index: (index != winner, -ranking.direction * means[index]))
    leaders = {candidates[index].model: index for index in reversed(by_rank)}
    entries = [
        candidate_entry(
            candidate,
            outcomes[index],
            {name: table[index] for name, (table, _) in tables.items() if index in table},
            diagnoses.get(index),
        )
        for index, candidate in enumerate(candidates)
    ]
    words = {1: "higher", -1: "lower", 0: None}
    return {
        "metric": metric,
        "directions": {name: words[scoring.fullest.direction(name)] for name, (table, _) in tables.items() if table},
        "best": winner,
        "reason": reason,
        "standard_error": margin,
        "constant": baseline,
        "candidates": entries,
        "validation_curves": validation_curves(candidates, selecting, sorted(leaders.values(), key=by_rank.index)),
        "notes": notes,
    }


def _constant_scores(constant: Outcome, metric: str, folds: list[float | None] | None) -> tuple[float | None, ...]:
    """On held-out rows, in the folds that count, and on training rows."""
    if constant.error:
        return None, None
    if constant.whole or folds is None:
        return (constant.whole.train[metric] if constant.whole else None,) * 2
    counted = [fit for fit, score in zip(constant.fits, folds, strict=True) if score is not None]
    tests, trains = [fit.test[metric] for fit in counted], [fit.train[metric] for fit in counted]
    return mean_and_std(tests)[0], mean_and_std(trains)[0]
