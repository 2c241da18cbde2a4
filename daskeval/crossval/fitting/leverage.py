"""Leave-one-out for Ridge and LinearRegression from one decomposition: a row's error is its residual over 1 - h."""

from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.least_squares.solving import is_least_squares
from daskeval.crossval.models.traits import steps_of

_LEAST_SLACK = 1e-6  # below this, 1 - h has lost too many digits
_NO_DIRECTION = 1e-13  # a singular value this far below the largest is rounding


def has_closed_form(estimator: Any, weighted: bool) -> bool:
    """Tell whether `Leverage` serves an estimator. It serves none behind a scaler, which changes with each row."""
    steps = steps_of(estimator)
    model = steps[-1]
    if len(steps) > 1 or type(model) not in (Ridge, LinearRegression) or not is_least_squares(model, weighted):
        return False
    if model.positive or not isinstance(model.fit_intercept, bool):
        return False
    return type(model) is LinearRegression or 0 < model.alpha < np.inf


class Leverage:
    """The singular value decomposition of some rows, from which each row's leverage h follows for any penalty."""

    def __init__(self, data: TrainingData, rows: np.ndarray, fit_intercept: bool) -> None:
        features = np.asarray(data.features, float)[rows]
        self._label = data.label[rows]
        self._singular = np.empty(0)
        if not np.isfinite(features).all():
            return
        weight = np.ones(len(rows)) if data.weight is None else data.weight[rows]
        self._centred_label = self._label.reshape(len(rows), -1)
        self._intercept_leverage = np.zeros(len(rows))
        if fit_intercept:
            self._centred_label = self._centred_label - np.average(self._centred_label, axis=0, weights=weight)
            self._intercept_leverage = weight / weight.sum()
            features -= features[0].copy()  # so that a constant column becomes exactly 0
            features -= np.average(features, axis=0, weights=weight)
        triangle = np.linalg.qr(features * np.sqrt(weight)[:, None], mode="r")
        _, singular, directions = np.linalg.svd(triangle, full_matrices=False)
        is_real = singular > _NO_DIRECTION * singular[0]
        self._singular = singular[is_real]
        self._basis = features @ (directions[is_real].T / self._singular)  # orthonormal under the weights
        self._loadings = self._basis.T @ (self._centred_label * weight[:, None])
        self._basis_squares = self._basis**2 * weight[:, None]

    def predictions(self, model: Any) -> np.ndarray:
        """Return each row's prediction by the model fitted without it, or NaN if the row needs a fit of its own."""
        if not len(self._singular):
            return np.full(self._label.shape, np.nan)
        shrinkage = self._singular**2 / (self._singular**2 + getattr(model, "alpha", 0.0))
        slack = 1 - self._intercept_leverage - self._basis_squares @ shrinkage
        is_exact = slack > _LEAST_SLACK
        if type(model) is LinearRegression:  # it ignores weak directions, and leaving a row out may weaken one
            is_exact &= slack * self._singular[-1] ** 2 > (2 * model.tol * self._singular[0]) ** 2
            is_exact &= model.tol > _NO_DIRECTION
        residual = self._centred_label - self._basis @ (self._loadings * shrinkage[:, None])
        error = residual / np.where(is_exact, slack, np.nan)[:, None]
        return self._label - error.reshape(self._label.shape)
