"""Nested cross-validation: the whole search is repeated in each outer fold, whose held-out rows judge its winner."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from daskeval.crossval.context import SearchContext
from daskeval.crossval.engines import Engines
from daskeval.crossval.fits import FitResult
from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.models.params import as_json
from daskeval.crossval.results.scores import mean_and_std
from daskeval.errors import InputError

WINNERS = "winners"


def nested_scores(
    context: SearchContext, candidates: Sequence[Candidate], run: Callable[[Engines], tuple[int, FitResult]]
) -> dict[str, Any]:
    """Return the result's `nested`. `run` does a search, and gives its winner and that one's refit."""
    winners = []
    scores = []
    for fold in range(context.spec.outer_folds or 0):
        with ExitStack() as cleanup:
            config = context.split_config.replace(outer_fold=fold)
            try:
                winner, fit = run(Engines(context.replace(split_config=config, cleanup=cleanup, keeps_winner=False)))
            except InputError as error:
                raise InputError(f"In outer fold {fold + 1}: {error}") from error
        candidate = candidates[winner]
        winners.append({"candidate": winner, "model": candidate.model, "params": as_json(candidate.params)})
        scores.append(fit.test)

    nested: dict[str, Any] = {}
    for name in scores[0]:
        if all(name in own for own in scores):  # a default metric may be one that some winner cannot have
            test = [own[name] for own in scores]
            mean, std = mean_and_std(test)
            nested[name] = {"test": test, "mean": mean, "std": std}
    if WINNERS in nested:
        raise InputError(f"With --outer-folds, no metric can be named {WINNERS!r}. Rename it.")
    return nested | {WINNERS: winners}
