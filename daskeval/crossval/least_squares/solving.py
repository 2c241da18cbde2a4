"""Fits least-squares candidates on a stand-in for the training rows.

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

from daskeval.crossval.least_squares.factors import Factor
from daskeval.crossval.models.loading import described
from daskeval.crossval.models.parcel import Parcel
from daskeval.crossval.models.traits import steps_of, with_steps
from daskeval.crossval.outcomes import Fit, count_nonzero, noting_warnings
from daskeval.execution.processes import one_thread_each

MOST_FEATURES = 1_000  # a factor grows with the square of this
Problem = tuple[Factor, Parcel[dict[int, Any]]]  # one split's training rows, and some candidates


def is_least_squares(estimator: Any) -> bool:
    *leading, last = steps_of(estimator)
    if len(leading) > 1 or any(type(step) is not StandardScaler for step in leading):
        return False
    if type(last) is Ridge:  # the other solvers iterate, and stop short in ways that depend on the rows
        return last.solver in ("auto", "cholesky", "svd") and last.positive is False and isinstance(last.alpha, Real)
    if type(last) in (Lasso, ElasticNet):
        return isinstance(last.precompute, bool)
    return type(last) is LinearRegression or (type(last) is DummyRegressor and last.strategy == "mean")


@one_thread_each()
def solve(_state: object, outputs: int, names: Any, keep_models: bool, problem: Problem) -> dict[int, Fit]:
    """Runs in a lane. `names` are the features', if the caller gave a DataFrame.

    Each fit's "coefficients" are (outputs, 1 + features): the intercept, and slopes for unscaled features.
    """
    factor, estimators = problem
    rows, weight = factor.stand_in()
    features, label = rows[:, :-outputs], rows[:, -1] if outputs == 1 else rows[:, -outputs:]
    if names is not None:
        import pandas as pd

        features = pd.DataFrame(features, columns=names)
    fits = {}
    for index, estimator in estimators.open().items():
        fit = fits[index] = Fit()
        began = time.perf_counter()
        try:
            with noting_warnings(fit.warnings):
                *scalers, model = steps = [clone(step) for step in steps_of(estimator)]
                scaled = features.copy()
                for scaler in scalers:
                    scaled = scaler.fit_transform(scaled, sample_weight=weight)
                model.fit(scaled, label.copy(), sample_weight=weight)
        except Exception as error:
            fit.error = described(error)
            continue
        fit.fit_time = time.perf_counter() - began
        fit.nonzero = count_nonzero(model)
        fit.arrays = {"coefficients": _coefficients(scalers, model, outputs, features.shape[1])}
        if keep_models:
            fit.model = Parcel(with_steps(estimator, iter(steps)))
    return fits


def _coefficients(scalers: list[Any], model: Any, outputs: int, features: int) -> np.ndarray:
    slopes, intercept = np.zeros((outputs, features)), np.zeros(outputs)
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
