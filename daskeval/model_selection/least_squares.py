"""Gives a large least-squares search to the engine that solves every fit from one pass over the rows."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning

from daskeval.crossval.data.dataset import ArrayInput
from daskeval.crossval.fits import FitResult
from daskeval.crossval.least_squares.cells import MAX_SPLITS
from daskeval.crossval.least_squares.engine import LeastSquaresEngine
from daskeval.crossval.least_squares.solving import is_least_squares
from daskeval.crossval.opening import open_search
from daskeval.errors import InputError
from daskeval.execution import Executor
from daskeval.model_selection.assessments import ScorerAssessment, by_name, is_several
from daskeval.model_selection.fitting import Fitting
from daskeval.model_selection.outcomes import ONLY_SCORE, Outcome
from daskeval.options.crossval import CrossvalSpec

_FEWEST_VALUES = 10_000_000  # in X, times the fits; with fewer, plain fits are as fast
_METRICS = {  # and their signs, by the scorer's name
    None: ("r2", 1),
    "r2": ("r2", 1),
    "explained_variance": ("explained_variance", 1),
    "neg_mean_squared_error": ("mse", -1),
    "neg_root_mean_squared_error": ("rmse", -1),
    "neg_mean_absolute_error": ("mae", -1),
}
_WARNINGS = {category.__name__: category for category in (ConvergenceWarning, LinAlgWarning)}


def least_squares_outcomes(fitting: Fitting, assessment: ScorerAssessment, executor: Executor) -> list[Outcome] | None:
    """Return None if the engine cannot take this search, or meets anything amiss, which plain fits then report."""
    if not _suits(fitting, assessment):
        return None
    metrics = [_METRICS[scorer][0] for scorer in by_name(assessment.scoring).values()]
    options: dict[str, Any] = {"estimator": fitting.candidates, "metric": metrics, "split": fitting.splits.folds}
    options["weight"] = fitting.routed.fit.get("sample_weight")
    with suppress(InputError):
        given, options = ArrayInput.of(fitting.data.features, fitting.data.label, options)
        with open_search(given, CrossvalSpec.of(options), fitting.candidates, executor=executor) as (_, context):
            engine = LeastSquaresEngine.open(context)
            if engine is None:
                return None
            results = engine.evaluate_candidates(list(range(len(fitting.candidates))))
        fits = [fit for index in sorted(results) for fit in results[index].fits]
        if not any(fit.error or None in [*fit.test.values(), *fit.train.values()] for fit in fits):
            return [_outcome(fit, assessment) for fit in fits]
    return None


def _suits(fitting: Fitting, assessment: ScorerAssessment) -> bool:
    splits = len(fitting.splits.folds)
    values = np.prod(getattr(fitting.data.features, "shape", 0)) * len(fitting.candidates) * splits
    if values < _FEWEST_VALUES or splits > MAX_SPLITS or assessment.keep_models:
        return False
    if not all(
        isinstance(scorer, str | None) and scorer in _METRICS for scorer in by_name(assessment.scoring).values()
    ):
        return False
    routed = fitting.routed
    weight = routed.fit.get("sample_weight")
    if {*routed.fit, *routed.score} - {"sample_weight"} or routed.score.get("sample_weight") is not weight:
        return False
    # A pipeline has rules of its own for which steps are weighted.
    if weight is not None and any(hasattr(candidate, "steps") for candidate in fitting.candidates):
        return False
    return fitting.data.label is not None and all(is_least_squares(own, weighted=False) for own in fitting.candidates)


def _outcome(fit: FitResult, assessment: ScorerAssessment) -> Outcome:
    outcome = Outcome(fit_time=fit.fit_time, score_time=fit.score_time)
    for side in assessment.sides:
        scores: dict[str, Any] = {}
        for name, scorer in by_name(assessment.scoring).items():
            metric, sign = _METRICS[scorer]
            scores[name] = sign * getattr(fit, side)[metric]
        outcome.scores[side] = scores if is_several(assessment.scoring) else scores[ONLY_SCORE]
    for line in fit.warnings:
        category, _, message = line.partition(": ")
        outcome.warnings.append((_WARNINGS.get(category, UserWarning), message))
    return outcome
