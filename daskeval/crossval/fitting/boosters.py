"""How each library's boosters are given an evaluation set to stop early on, and its rankers their queries."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, metrics
from sklearn.base import is_classifier
from sklearn.utils.validation import has_fit_parameter

_PATIENCE = 10  # rounds without a gain, unless the model has a number of its own
_HISTOGRAM_BOOSTING = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_GRADIENT_BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_PATIENCE_PARAMS = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")
_OFFSETS = {"init_score": "eval_init_score", "base_margin": "base_margin_eval_set"}


class EvaluationSet(NamedTuple):
    """Training rows that no step is fitted on, and by whose loss a booster stops."""

    rows: np.ndarray
    features: Any
    target: np.ndarray
    weight: np.ndarray | None
    query: np.ndarray | None


def can_stop_early(model: Any) -> bool:
    return isinstance(model, _HISTOGRAM_BOOSTING + _GRADIENT_BOOSTING) or has_fit_parameter(model, "eval_set")


def by_query(rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Bring each query's rows together where its first one is, as a ranker needs them."""
    _, first, position = np.unique(query[rows], return_index=True, return_inverse=True)
    return rows[np.argsort(first[position], kind="stable")]


def query_sizes(query: np.ndarray) -> np.ndarray:
    """Count the rows of each query, which are together."""
    starts = np.flatnonzero(query[1:] != query[:-1]) + 1
    return np.diff([0, *starts, len(query)])


def prepare_to_stop(model: Any, rows: EvaluationSet, fit_params: dict[str, Any]) -> dict[str, Any]:
    """Turn a fresh booster's early stopping on, and return the keywords that make its `fit` watch these rows.

    The `fit_params` are cut to these rows, so that it stops on the loss that it trains on.
    """
    rows = rows._replace(weight=fit_params.get("sample_weight", rows.weight))
    if isinstance(model, _HISTOGRAM_BOOSTING):
        model.set_params(early_stopping=True)
        return {"X_val": rows.features, "y_val": rows.target, "sample_weight_val": rows.weight}
    if isinstance(model, _GRADIENT_BOOSTING):
        monitor = _Monitor(rows, model.n_iter_no_change or _PATIENCE)
        model.set_params(n_iter_no_change=None)  # or it would set rows of its own aside, at random
        return {"monitor": monitor}

    if not _has_patience(model.get_params() | fit_params):
        model.set_params(early_stopping_rounds=_PATIENCE)
    # LightGBM 4.7 would rather have eval_X and eval_y, but does not encode the classes in those.
    keywords: dict[str, Any] = {"eval_set": [(rows.features, rows.target)]}
    keywords |= {watched: [fit_params[name]] for name, watched in _OFFSETS.items() if name in fit_params}
    if rows.weight is not None:
        name = "eval_sample_weight" if has_fit_parameter(model, "eval_sample_weight") else "sample_weight_eval_set"
        keywords[name] = [rows.weight]
    if rows.query is not None:
        keywords["eval_group"] = [query_sizes(rows.query)]
    if has_fit_parameter(model, "verbose") and "verbose" not in fit_params:  # XGBoost would print every round
        keywords["verbose"] = False
    return keywords


def is_about_our_keywords(warning: Warning) -> bool:
    """Tell whether a warning is one that the user can do nothing about."""
    return "'eval_set' is deprecated" in str(warning)


def _has_patience(params: dict[str, Any]) -> bool:
    has_callback = any("EarlyStopping" in type(callback).__name__ for callback in params.get("callbacks") or ())
    return has_callback or any(params.get(name) for name in _PATIENCE_PARAMS)


class _Monitor:
    """Stops scikit-learn's GradientBoosting, which takes no evaluation set, once the loss on one stops falling."""

    def __init__(self, rows: EvaluationSet, patience: int) -> None:
        self._rows = rows
        self._patience = patience
        self._losses: Iterator[float] | None = None
        self._least_loss = np.inf
        self._best_round = 0

    def __call__(self, round_number: int, model: Any, _locals: dict[str, Any]) -> bool:
        if self._losses is None:
            self._losses = self._staged_losses(model)
        loss = next(self._losses)
        if loss < self._least_loss - model.tol:
            self._least_loss = loss
            self._best_round = round_number
        return round_number - self._best_round >= self._patience

    def _staged_losses(self, model: Any) -> Iterator[float]:
        """Yield the loss after each round, as soon as its trees are there."""
        _, features, target, weight, _ = self._rows
        if is_classifier(model):
            for probabilities in model.staged_predict_proba(features):
                yield metrics.log_loss(target, probabilities, sample_weight=weight, labels=model.classes_)
            return
        for prediction in model.staged_predict(features):
            if model.loss == "squared_error":
                yield metrics.mean_squared_error(target, prediction, sample_weight=weight)
            else:
                quantile = model.alpha if model.loss == "quantile" else 0.5
                yield metrics.mean_pinball_loss(target, prediction, sample_weight=weight, alpha=quantile)
