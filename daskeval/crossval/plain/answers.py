"""Turns a fitted model's answers into arrays that line up with the classes."""

from typing import Any

import numpy as np

from daskeval.crossval.data.rows import Rows
from daskeval.crossval.models.traits import ScoreKind, library_name
from daskeval.crossval.plain.stages import Step
from daskeval.crossval.plain.support_vectors import predict_by_votes, votes_by_rbf

# These predict the class with the highest probability, so `predict` need not do the same work again.
# The first kind do so by argmax. The second decide a near tie in their own way.
_BY_ARGMAX = {f"sklearn.{name}Classifier" for name in ("RandomForest", "ExtraTrees", "DecisionTree")}
_LIKELIEST = {f"sklearn.{name}Classifier" for name in ("GradientBoosting", "HistGradientBoosting", "KNeighbors", "MLP")}
_LIKELIEST |= {"sklearn.LogisticRegression", "lightgbm.LGBMClassifier"}
_NEAR_TIE = 1e-6


def answers(step: Step, features: Any, rows: Rows, kind: ScoreKind) -> dict[str, np.ndarray]:
    """The prediction, and the score if `kind` is given."""
    if rows.class_values is None:
        prediction = np.asarray(step.call("predict", features), float).reshape(-1, *rows.label.shape[1:])
        return {"prediction": _finite(prediction, "predictions")}
    if kind is None:
        return {"prediction": _predicted(step, features, rows.class_values)}
    seen = _positions(getattr(step.model, "classes_", rows.class_values), rows.class_values)
    method = "predict_proba" if kind == "probabilities" else "decision_function"
    given, name = _finite(np.asarray(step.call(method, features), float), kind), library_name(step.model)
    if len(seen) > 1 and (name in _BY_ARGMAX or (name in _LIKELIEST and _has_clear_winners(given))):
        prediction = seen[given.argmax(axis=1)]
    else:
        prediction = _predicted(step, features, rows.class_values)
    return {"prediction": prediction, "score": _aligned(given, seen, len(rows.class_values), kind)}


def finer_margins(step: Step, features: Any, rows: Rows, probabilities: np.ndarray) -> np.ndarray | None:
    """scikit-learn ranks two classes by decision_function. None where the probabilities are known to rank alike."""
    if rows.class_values is None or not hasattr(step.model, "decision_function"):
        return None
    if library_name(step.model) in _LIKELIEST and 0 < probabilities.min() <= probabilities.max() < 1:
        return None
    seen = _positions(getattr(step.model, "classes_", rows.class_values), rows.class_values)
    margins = np.asarray(step.call("decision_function", features), float)
    return _aligned(margins, seen, 2, "margins") if np.isfinite(margins).all() else None


def _predicted(step: Step, features: Any, class_values: np.ndarray) -> np.ndarray:
    by_votes = votes_by_rbf(step.model, features)
    return _positions(
        predict_by_votes(step.model, features) if by_votes else step.call("predict", features), class_values
    )


def _has_clear_winners(probabilities: np.ndarray) -> bool:
    if probabilities.shape[1] == 2:
        return bool(abs(probabilities[:, 1] - 0.5).min() > _NEAR_TIE)
    return np.count_nonzero(probabilities > probabilities.max(axis=1, keepdims=True) - _NEAR_TIE) == len(probabilities)


def _finite(values: np.ndarray, what: str | None) -> np.ndarray:
    if not np.isfinite(values).all():
        raise ValueError(f"Some of its {what} are NaN or infinite")
    return values


def _positions(values: Any, class_values: np.ndarray) -> np.ndarray:
    values = np.ravel(values)
    values = values.astype(str) if class_values.dtype.kind == "U" else values
    order = np.argsort(class_values).astype(np.int32)
    positions = order.take(np.searchsorted(class_values[order], values), mode="clip")
    if (strange := values[class_values[positions] != values]).size:
        raise ValueError(f"It predicted {strange[0]!s:.40}, which is none of the classes")
    return positions


def _aligned(given: np.ndarray, seen: np.ndarray, classes: int, kind: ScoreKind) -> np.ndarray:
    """A class that the training rows lacked has no probability, or a margin below all others."""
    if kind == "margins" and given.size == len(given):
        given = np.column_stack([-given, given])[:, -len(seen) :]
    if np.array_equal(seen, np.arange(classes)) and given.shape[1] == classes:
        score = given
    else:
        score = np.full((len(given), classes), 0.0 if kind == "probabilities" else given.min() - 1)
        score[:, seen] = given[:, : len(seen)] if len(seen) == 1 else given
    return score[:, 1].copy() if kind == "margins" and classes == 2 else score
