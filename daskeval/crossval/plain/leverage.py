"""Leave-one-out for Ridge and LinearRegression from one decomposition: a row's error is its residual over 1 - h."""

from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from daskeval.crossval.data.rows import Rows
from daskeval.crossval.least_squares.solving import is_least_squares
from daskeval.crossval.models.traits import steps_of

_LEAST_SLACK = 1e-6  # below this, 1 - h has lost too many digits
_NO_DIRECTION = 1e-13  # a singular value this far below the largest is rounding


def has_closed_form(estimator: Any) -> bool:
    """Not behind a scaler, which would change with each row that is left out."""
    step, *more = steps_of(estimator)
    if more or type(step) not in (Ridge, LinearRegression) or not is_least_squares(estimator) or step.positive:
        return False
    return isinstance(step.fit_intercept, bool) and (type(step) is not Ridge or 0 < step.alpha < np.inf)


class Leverage:
    def __init__(self, rows: Rows, index: np.ndarray, intercept: bool) -> None:
        features = np.asarray(rows.features, float)[index]
        self._label = rows.label[index]
        self._is_finite = bool(np.isfinite(features).all())
        if not self._is_finite:
            return
        weight = np.ones(len(index)) if rows.weight is None else rows.weight[index]
        label = self._label.reshape(len(index), -1)
        self._mean = np.average(label, axis=0, weights=weight) * intercept
        if intercept:
            features -= features[0].copy()
            features -= np.average(features, axis=0, weights=weight)
        root = np.sqrt(weight)[:, None]
        _, singular, directions = np.linalg.svd(np.linalg.qr(features * root, mode="r"), full_matrices=False)
        is_real = singular > _NO_DIRECTION * singular[0]
        self._singular = singular[is_real]
        self._basis = features @ (directions[is_real].T / self._singular)  # orthonormal under the weights
        self._loadings = self._basis.T @ ((label - self._mean) * weight[:, None])
        self._basis_squares = self._basis**2 * weight[:, None]
        self._base_leverage = weight / weight.sum() * intercept

    def predictions(self, step: Any) -> np.ndarray:
        """NaN for a row that needs a fit of its own."""
        if not self._is_finite or not len(self._singular):
            return np.full(self._label.shape, np.nan)
        shrinkage = self._singular**2 / (self._singular**2 + getattr(step, "alpha", 0.0))
        slack = 1 - self._base_leverage - self._basis_squares @ shrinkage
        is_sound = slack > _LEAST_SLACK
        if type(step) is LinearRegression:  # it ignores weak directions, and leaving a row out may weaken one
            is_sound &= slack * self._singular[-1] ** 2 > (2 * step.tol * self._singular[0]) ** 2
            is_sound &= step.tol > _NO_DIRECTION
        label = self._label.reshape(len(slack), -1)
        residual = label - self._mean - self._basis @ (self._loadings * shrinkage[:, None])
        return (label - residual / np.where(is_sound, slack, np.nan)[:, None]).reshape(self._label.shape)
