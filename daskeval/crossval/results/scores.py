"""Summarises fold scores: their mean, their spread and the standard error of the mean."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from daskeval.crossval.fits import CandidateResult
from daskeval.record import Record

ROUNDING = 1e-10  # scores this close, relatively, are equal


class CVScores(Record):
    """One candidate's scores on one metric. Leave-one-out has no lists, and its mean is the pooled value."""

    test: list[float | None] | None
    train: list[float | None] | None
    mean: float | None
    std: float | None
    train_mean: float | None
    pooled: float | None


def summarize(results: Mapping[int, CandidateResult], metric: str, compares_rows: bool) -> dict[int, CVScores]:
    """Summarise a metric for each candidate that has it. A fold in which it is undefined for all is left out.

    The results include the constant predictor's, so that no model's own predictions can leave a fold out.
    """
    scored = {index: result for index, result in results.items() if _has_metric(result, metric)}
    if any(result.on_all_rows for result in scored.values()):
        return {index: _leave_one_out_scores(result, metric) for index, result in scored.items()}
    tests = {index: [fit.test[metric] for fit in result.fits] for index, result in scored.items()}
    by_fold = zip(*tests.values(), strict=True)
    counted = [fold for fold, scores in enumerate(by_fold) if set(scores) != {None}]
    # If no fold holds both classes, pooling would only compare one model's scores with another's.
    can_pool = bool(counted) or not compares_rows
    summaries = {}
    for index, result in scored.items():
        train = [fit.train[metric] for fit in result.fits]
        mean, std = mean_and_std([tests[index][fold] for fold in counted])
        pooled = result.pooled.get(metric) if can_pool else None
        summaries[index] = CVScores(tests[index], train, mean, std, mean_and_std(train)[0], pooled)
    return summaries


def _has_metric(result: CandidateResult, metric: str) -> bool:
    return any(metric in fit.train for fit in result.training_fits)


def _leave_one_out_scores(result: CandidateResult, metric: str) -> CVScores:
    train = result.training_fits[0].train[metric]
    pooled = result.pooled.get(metric, train)  # the constant predictor is only fitted on all rows
    return CVScores(test=None, train=None, mean=pooled, std=None, train_mean=train, pooled=pooled)


def mean_and_std(scores: Sequence[float | None]) -> tuple[float | None, float | None]:
    """Return None for either if a score is undefined, or if it would overflow."""
    if not scores or None in scores:
        return None, None
    values = np.array(scores, float)
    with np.errstate(over="ignore", invalid="ignore"):
        return _if_finite(values.mean()), _if_finite(values.std())


def _if_finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def standard_error(scores: Sequence[float | None], variance_ratio: float) -> float:
    """Return the standard error of the mean of some folds' scores, or 0 if they give none.

    Of one fold's variance, the mean has the share `variance_ratio`, and the spread about the mean has the rest.
    """
    defined = [score for score in scores if score is not None]
    if len(defined) < 2:
        return 0.0
    ratio = variance_ratio * len(scores) / len(defined)
    std = mean_and_std(defined)[1]
    if std is None or ratio >= 1:
        return 0.0
    return std * math.sqrt(ratio / (1 - ratio))
