"""Ensembles whose first n members are exactly the ensemble of size n, so that one fit serves several sizes."""

import copy
from collections.abc import Iterator
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any

from daskeval.crossval.fitting.responses import Predictor
from daskeval.crossval.fitting.steps import PipelineStep
from daskeval.crossval.models.traits import library_name

_HISTOGRAM_BOOSTING = "sklearn.HistGradientBoosting"
_LIGHTGBM = "lightgbm.LGBM"
_SIZE_PARAMETERS = {
    "sklearn.RandomForest": "n_estimators",
    "sklearn.ExtraTrees": "n_estimators",
    "sklearn.GradientBoosting": "n_estimators",
    _HISTOGRAM_BOOSTING: "max_iter",
    _LIGHTGBM: "n_estimators",
}


def _family(estimator: Any) -> str:
    return library_name(estimator).removesuffix("Classifier").removesuffix("Regressor")


def size_parameter(estimator: Any) -> str | None:
    """Return the parameter in which fits of this estimator may differ and still be one fit."""
    name = _SIZE_PARAMETERS.get(_family(estimator))
    if name is None:
        return None
    params = estimator.get_params()
    if not isinstance(params[name], Integral) or params[name] < 1:
        return None
    if not isinstance(params["random_state"], Integral | None):
        return None
    if _family(estimator) == _LIGHTGBM:
        # DART reweights earlier trees, and extra parameters may be other names for it or for the size.
        extra = params.keys() - type(estimator)().get_params().keys() - {"verbose", "verbosity"}
        if extra or params["boosting_type"] != "gbdt":
            return None
    return name


def size_of(estimator: Any) -> int:
    return estimator.get_params()[size_parameter(estimator)]


def predictors_by_size(fitted: PipelineStep, sizes: list[int]) -> Iterator[Predictor]:
    """Yield a predictor that acts as the ensemble of each size would. They must be used in this, ascending, order."""
    family = _family(fitted.model)
    stages = _StagedResponses(fitted)
    for size in sizes:
        if family == _HISTOGRAM_BOOSTING:
            yield Predictor(fitted.model, partial(stages.at, size))
        elif family == _LIGHTGBM:
            yield Predictor(fitted.model, partial(fitted.call, num_iteration=size))
        else:
            smaller = copy.copy(fitted)
            smaller.model = copy.copy(fitted.model)
            smaller.model.estimators_ = fitted.model.estimators_[:size]
            smaller.model.n_estimators = len(smaller.model.estimators_)
            yield Predictor(smaller.model, smaller.call)


class _StagedResponses:
    """Follows a booster's `staged_predict` and its like, so that each tree predicts each set of rows only once."""

    def __init__(self, fitted: PipelineStep) -> None:
        self._fitted = fitted
        self._stages: dict[tuple[str, int], Iterator[Any]] = {}
        self._latest: dict[tuple[str, int], tuple[int, Any]] = {}  # a size, and the response at it

    def at(self, size: int, method: str, features: Any) -> Any:
        key = (method, id(features))
        if key not in self._stages:
            self._stages[key] = enumerate(self._fitted.call(f"staged_{method}", features), start=1)
            self._latest[key] = next(self._stages[key])
        reached, _ = self._latest[key]
        for stage in islice(self._stages[key], size - reached):  # early stopping may end them sooner
            self._latest[key] = stage
        return self._latest[key][1]
