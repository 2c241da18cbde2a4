"""From fold scores to a winner, a reason and each candidate's diagnosis."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from daskeval.crossval.engines import Engines
from daskeval.crossval.fits import CONSTANT, CandidateResult
from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.results.comparison import AgainstBest, compare_with_best, describe_ties
from daskeval.crossval.results.complexity import Complexity
from daskeval.crossval.results.scores import ROUNDING, CVScores, standard_error, summarize
from daskeval.errors import InputError
from daskeval.metrics.catalogue import MetricDefinition
from daskeval.record import Record

Diagnosis = Literal["underfit", "good fit", "overfit"] | None

_CLEAR_GAIN = 0.2  # of the way from the constant predictor's score to a perfect one
_MEMORISED = 0.5  # the share of its gain on the training rows that an overfitted model loses on held-out rows


class Selection(Record):
    """The winner, and all that was worked out to choose it."""

    winner: int
    reason: str
    ranked: list[int]  # the candidates that could be chosen: the winner, and then the others from best to worst
    scores: dict[str, dict[int, CVScores]]  # by metric and candidate
    standard_error: float
    constant: float | None  # the constant predictor's mean
    diagnoses: dict[int, Diagnosis]
    against_best: dict[int, AgainstBest]
    notes: list[str]


class _MeanScores(Record):
    """The candidates' means on the selecting metric, and how they compare."""

    metric: str
    definition: MetricDefinition
    test: dict[int, float]
    train: dict[int, float | None]

    def merit(self, score: float) -> float:
        """Return a number that is higher the better a score is."""
        if self.definition.best is not None:
            return -abs(score - self.definition.best)
        return score if self.definition.better == "higher" else -score

    def gain(self, score: float, over: float) -> float:
        """Return how much better one score is than another, or 0 if they differ by rounding alone."""
        difference = self.merit(score) - self.merit(over)
        return 0.0 if abs(difference) <= ROUNDING * abs(over) else difference

    @cached_property
    def best(self) -> int:
        """The first of the candidates that tie for the best mean."""
        top = max(self.test.values(), key=self.merit)
        return next(index for index, mean in self.test.items() if not self.gain(mean, top))

    def is_near_best(self, index: int, margin: float) -> bool:
        return self.gain(self.test[index], self.test[self.best]) >= -margin

    def by_fold(self, index: int, scores: CVScores) -> np.ndarray:
        """Return the folds' scores to pair. If the metric has a best value, their mean is the distance from that."""
        values = np.array(scores.test or [], float)
        best = self.definition.best
        return values if best is None else (values - best) * math.copysign(1, self.test[index] - best)


def select(
    candidates: Sequence[Candidate],
    results: dict[int, CandidateResult],
    constant_result: CandidateResult,
    engines: Engines,
    complexity: Complexity | None,
) -> Selection:
    """Choose the best candidate or, given a `complexity`, the simplest within one standard error of it."""
    scoring = engines.scoring
    metric = scoring.selecting
    everyone = results | {CONSTANT: constant_result}
    scores = {name: summarize(everyone, name, scoring.compares_rows(name)) for name in scoring.names}
    constant = scores[metric].get(CONSTANT)
    for by_candidate in scores.values():
        by_candidate.pop(CONSTANT, None)

    means = _mean_scores(metric, scoring.requests[metric].metric, scores[metric])
    margin = _standard_error_of(means.best, scores[metric][means.best], engines)
    if len(means.test) == 1:
        winner, reason = _only_candidate(means, others_failed=len(candidates) > 1)
    elif complexity is None:
        winner, reason = _best_candidate(means, margin)
    else:
        complexity.measure(results)
        winner, reason = _simplest_candidate(means, margin, candidates, complexity)
    paired = {index: means.by_fold(index, scores[metric][index]) for index in means.test}
    against_best = compare_with_best(paired, means.best, engines.split_info, counts_rows=scoring.counts_rows(metric))
    diagnosed = () if scoring.may_grow_with_rows(metric) else means.test
    return Selection(
        winner=winner,
        reason=f"{reason} {describe_ties(against_best, means.best, candidates)}".strip(),
        against_best=against_best,
        ranked=sorted(means.test, key=lambda index: (index != winner, -means.merit(means.test[index]))),
        scores=scores,
        standard_error=margin,
        constant=constant.mean if constant else None,
        diagnoses={index: _diagnose(index, means, margin, constant) for index in diagnosed},
        notes=list(_notes(means, scores[metric], winner, constant)),
    )


def _mean_scores(metric: str, definition: MetricDefinition, scores: dict[int, CVScores]) -> _MeanScores:
    test = {index: own.mean for index, own in scores.items() if own.mean is not None}
    if not test:
        raise InputError(
            f"No candidate can be chosen, as {metric} is undefined in some fold for each. "
            "Use fewer --folds or a stratified split, or put another --metric first."
        )
    return _MeanScores(metric, definition, test, {index: scores[index].train_mean for index in test})


def _standard_error_of(index: int, scores: CVScores, engines: Engines) -> float:
    if scores.test is not None:
        return standard_error(scores.test, engines.split_info.variance_ratio)
    by_row = engines.general.scores_by_row(index)
    return standard_error(by_row, 1 / len(by_row))


def _only_candidate(means: _MeanScores, others_failed: bool) -> tuple[int, str]:
    only = "the only candidate that could be scored" if others_failed else "the only candidate"
    return means.best, f"It is {only}, with {means.metric} {means.test[means.best]:.4g}."


def _best_candidate(means: _MeanScores, margin: float) -> tuple[int, str]:
    reason = f"It has the {_best_score(means)}, of {len(means.test)} candidates"
    if not margin:
        return means.best, f"{reason}."
    rivals = sum(means.is_near_best(index, margin) for index in means.test) - 1
    others = {0: "no other is", 1: "1 other is"}.get(rivals, f"{rivals} others are")
    return means.best, f"{reason}; {others} within one standard error ({margin:.2g})."


def _simplest_candidate(
    means: _MeanScores, margin: float, candidates: Sequence[Candidate], complexity: Complexity
) -> tuple[int, str]:
    """Choose among the candidates of the best one's model, as different models cannot be compared for complexity."""
    same_model = [index for index in means.test if candidates[index].model == candidates[means.best].model]
    keys = complexity.sort_keys(same_model)
    near = [index for index in same_model if means.is_near_best(index, margin)]
    chosen = min(near, key=lambda index: (keys[index], -means.gain(means.test[index], means.test[means.best])))
    within = f"within one standard error ({margin:.2g})"
    if chosen == means.best:
        return chosen, f"It has the {_best_score(means)}, and no simpler candidate is {within}."
    params = " and ".join(complexity.varied(same_model))
    return chosen, (
        f"It is the simplest, by {params}, {within} of the {_best_score(means)}. Its own is {means.test[chosen]:.4g}."
    )


def _best_score(means: _MeanScores) -> str:
    definition = means.definition
    if definition.best is not None:
        return f"{means.metric} nearest to {definition.best:g}, {means.test[means.best]:.4g}"
    return f"{'highest' if definition.better == 'higher' else 'lowest'} {means.metric}, {means.test[means.best]:.4g}"


def _diagnose(index: int, means: _MeanScores, margin: float, constant: CVScores | None) -> Diagnosis:
    """Diagnose a candidate, first against the constant predictor and then against the best candidate."""
    test = means.test[index]
    train = means.train[index]
    if constant is not None and constant.mean is not None:
        train_gain = _clear_gain(means, train, constant.train_mean)
        test_gain = means.gain(test, constant.mean)
        if test_gain <= 0:
            return "overfit" if train_gain else "underfit"
        if train_gain - test_gain > max(_MEMORISED * train_gain, margin):
            return "overfit"
    if means.is_near_best(index, margin):
        return "good fit" if len(means.test) > 1 else None
    best_train = means.train[means.best]
    trains_as_well = train is not None and best_train is not None and means.gain(train, best_train) >= 0
    return "overfit" if trains_as_well else "underfit"


def _clear_gain(means: _MeanScores, score: float | None, constant: float | None) -> float:
    """Return a score's gain over the constant predictor's, or 0 if that is slight."""
    if score is None or constant is None:
        return 0.0
    perfect_is_one = means.definition.better == "higher" and constant <= 1
    room = 1 - constant if perfect_is_one else abs(means.merit(constant))
    gain = means.gain(score, constant)
    return gain if gain > _CLEAR_GAIN * room else 0.0


def _notes(means: _MeanScores, scores: dict[int, CVScores], winner: int, constant: CVScores | None) -> Iterator[str]:
    metric = means.metric
    left_out = (scores[winner].test or []).count(None)
    if left_out:
        yield f"The labels leave {metric} undefined in {left_out} of the folds, which its mean leaves out."
    if len(means.test) < len(scores):
        yield f"{len(scores) - len(means.test)} of the candidates cannot be chosen: {metric} is undefined in a fold."
    if constant and constant.mean is not None and means.gain(means.test[winner], constant.mean) <= 0:
        yield f"The winner does no better than a constant prediction, whose {metric} is {constant.mean:.4g}."
