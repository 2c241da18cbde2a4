"""Fits least-squares candidates on a few rows that are equivalent to the training rows.

These estimators see the rows only through their total weight, means and cross-products. So scikit-learn's own `fit`,
given a few rows that have the same, arrives at the same model.
"""

import time
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
from sklearn.preprocessing import StandardScaler

from daskeval.crossval.fits import FitResult, count_nonzero, warning_lines
from daskeval.crossval.least_squares.factors import GramFactor
from daskeval.crossval.models.traits import steps_of, weight_request, with_fitted_steps
from daskeval.errors import one_line
from daskeval.execution.host import recorded_warnings, thread_limit
from daskeval.record import Record
from daskeval.usercode.pickling import portable
from daskeval.usercode.serialized import Serialized

MAX_FEATURES = 1_000  # a factor grows with the square of this
_DIRECT_SOLVERS = ("auto", "cholesky", "svd")  # the others iterate, and stop short in ways that depend on the rows


def is_least_squares(estimator: Any, weighted: bool) -> bool:
    """Tell whether an estimator can be fitted from the factor of its training rows."""
    *transformers, model = steps = steps_of(estimator)
    if [type(step) for step in transformers] not in ([], [StandardScaler]) or not _sees_only_moments(model):
        return False
    return not weighted or all(weight_request(step) is not False for step in steps)


def _sees_only_moments(model: Any) -> bool:
    if type(model) is Ridge:
        return model.solver in _DIRECT_SOLVERS and model.positive is False and isinstance(model.alpha, Real)
    if type(model) in (Lasso, ElasticNet):
        return isinstance(model.precompute, bool)
    if type(model) is DummyRegressor:
        return model.strategy == "mean"
    return type(model) is LinearRegression


class SolveTask(Record):
    """Some candidates to fit on one split's training rows."""

    factor: GramFactor
    estimators: Serialized[dict[int, Any]]
    keep_models: bool


class Solver(Record):
    """Fits candidates from factors."""

    outputs: int
    column_names: Any  # of the features, if the caller gave a DataFrame

    def solve(self, task: SolveTask) -> dict[int, FitResult]:
        """Return each candidate's fit, with an array "coefficients" of shape (outputs, 1 + features)."""
        rows, weight = task.factor.equivalent_rows()
        features = rows[:, : -self.outputs]
        label = rows[:, -1] if self.outputs == 1 else rows[:, -self.outputs :]
        if self.column_names is not None:
            import pandas as pd

            features = pd.DataFrame(features, columns=self.column_names)
        with thread_limit(1):
            return {
                index: self._fit(estimator, features.copy(), label.copy(), weight, task.keep_models)
                for index, estimator in task.estimators.value.items()
            }

    def _fit(self, estimator: Any, features: Any, label: np.ndarray, weight: np.ndarray, keep: bool) -> FitResult:
        fit = FitResult()
        began = time.perf_counter()
        try:
            with recorded_warnings() as warned:
                *scalers, model = map(clone, steps_of(estimator))
                for scaler in scalers:
                    features = scaler.fit(features, sample_weight=weight).transform(features)
                model.fit(features, label, sample_weight=weight)
        except Exception as error:
            return FitResult(error=one_line(error))
        fit.fit_time = time.perf_counter() - began
        fit.warnings = warning_lines(warned)
        fit.nonzero = count_nonzero(model)
        fit.arrays = {"coefficients": _coefficients(scalers, model, self.outputs, features.shape[1])}
        if keep:
            fit.model = portable(with_fitted_steps(estimator, iter([*scalers, model])))
        return fit


def _coefficients(scalers: list[Any], model: Any, outputs: int, features: int) -> np.ndarray:
    """Return each output's intercept, and its slopes for the unscaled features."""
    slopes = np.zeros((outputs, features))
    intercept = np.zeros(outputs)
    if type(model) is DummyRegressor:
        intercept += model.constant_[0]
    else:
        slopes += model.coef_
        intercept += model.intercept_
    for scaler in scalers:
        if scaler.with_std:
            slopes /= scaler.scale_
        if scaler.with_mean:
            intercept -= slopes @ scaler.mean_
    return np.column_stack([intercept, slopes])
