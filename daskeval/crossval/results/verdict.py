"""Weighs the outcomes of all candidates."""

from collections.abc import Callable, Sequence
from typing import Any

from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.outcomes import Outcome
from daskeval.crossval.results.complexity import Complexity
from daskeval.crossval.results.document import candidate_entry, validation_curves
from daskeval.crossval.results.selection import Ranking, choose, mean_and_std, standard_error, standings
from daskeval.crossval.scoring import Scoring
from daskeval.errors import InputError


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
    tables = {name: standings(outcomes, name) for name in scoring.fullest.names}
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
    margin = standard_error(selecting[ranking.best].test or scores_by_row(ranking.best))
    winner, reason = choose(ranking, margin, candidates, complexity)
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
