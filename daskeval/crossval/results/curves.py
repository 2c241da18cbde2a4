"""The points of the validation curves and the learning curve."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from daskeval.crossval.fits import FitResult
from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.models.params import as_json
from daskeval.crossval.results.scores import CVScores, mean_and_std


def validation_curves(
    candidates: Sequence[Candidate], scores: Mapping[int, CVScores], ranked: Sequence[int]
) -> list[dict[str, Any]]:
    """Draw a curve through each model's first-ranked candidate, along each parameter that varies."""
    leaders: dict[str | None, Candidate] = {}
    for index in ranked:
        leaders.setdefault(candidates[index].model, candidates[index])
    curves = []
    for leader in leaders.values():
        for name in leader.params:
            points = _points_along(name, leader, candidates, scores)
            if len(points) > 1:
                curves.append(_validation_curve(leader.model, name, points))
    return curves


def _points_along(
    name: str, leader: Candidate, candidates: Sequence[Candidate], scores: Mapping[int, CVScores]
) -> list[tuple[Any, CVScores]]:
    by_value = {}
    for index, own_scores in scores.items():
        if _differs_only_in(name, candidates[index], leader):
            value = candidates[index].params[name]
            by_value[repr(value)] = (value, own_scores)
    points = list(by_value.values())
    if all(value is None or isinstance(value, Real) for value, _ in points):
        points.sort(key=lambda point: math.inf if point[0] is None else point[0])
    return points


def _differs_only_in(name: str, candidate: Candidate, other: Candidate) -> bool:
    """Compare by identity: the candidates of a grid share their values, which `==` may not take."""
    if candidate.model != other.model or candidate.params.keys() != other.params.keys():
        return False
    return all(value is other.params[key] for key, value in candidate.params.items() if key != name)


def _validation_curve(model: str | None, name: str, points: list[tuple[Any, CVScores]]) -> dict[str, Any]:
    return {
        "model": model,
        "param": name,
        "values": [as_json(value) for value, _ in points],
        "train": [scores.train_mean for _, scores in points],
        "test": [scores.mean for _, scores in points],
        "test_std": [scores.std for _, scores in points],
    }


def learning_curve(fits_by_share: Sequence[Sequence[FitResult]], metric: str) -> dict[str, list[Any]]:
    """Summarise the fits at each share of the training rows. A share too small to fit on is left out."""
    fits_by_rows = {}
    for fits in fits_by_share:
        if not any(fit.error for fit in fits):
            fits_by_rows[round(np.mean([fit.train_rows for fit in fits]))] = fits
    curve: dict[str, list[Any]] = {"rows": list(fits_by_rows), "train": [], "test": [], "test_std": []}
    for fits in fits_by_rows.values():
        train_mean, _ = mean_and_std([fit.train[metric] for fit in fits])
        test_mean, test_std = mean_and_std([fit.test[metric] for fit in fits])
        curve["train"].append(train_mean)
        curve["test"].append(test_mean)
        curve["test_std"].append(test_std)
    return curve
