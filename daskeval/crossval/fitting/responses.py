"""Turns what a fitted model's `predict` and its like return into arrays that line up with the classes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.models.traits import library_name
from daskeval.crossval.scorer import Responses, ScoreKind

# These predict the class with the highest probability, so `predict` need not do the same work again.
# The first kind do so by argmax. The second decide a near tie in their own way.
_BY_ARGMAX = {f"sklearn.{name}Classifier" for name in ("RandomForest", "ExtraTrees", "DecisionTree")}
_BY_PROBABILITY = {
    "sklearn.GradientBoostingClassifier",
    "sklearn.HistGradientBoostingClassifier",
    "sklearn.KNeighborsClassifier",
    "sklearn.LogisticRegression",
    "sklearn.MLPClassifier",
    "lightgbm.LGBMClassifier",
}
_NEAR_TIE = 1e-6
_METHODS = {"probabilities": "predict_proba", "margins": "decision_function"}


class Predictor(NamedTuple):
    """A fitted model, and the way to call one of its response methods on some features."""

    model: Any
    call: Callable[[str, Any], Any]


def get_responses(
    predictor: Predictor, features: Any, data: TrainingData, rows: np.ndarray, kind: ScoreKind
) -> Responses:
    """Predict some rows from their transformed features, and get their scores too if `kind` is given."""
    score = None
    if data.class_values is None:
        prediction = _finite(predictor.call("predict", features), "predictions").reshape(-1, *data.label.shape[1:])
        if data.classes:
            prediction = prediction.astype(data.label.dtype)
            score = None if kind is None else _label_scores(predictor.call(_METHODS[kind], features), prediction, kind)
    elif kind is None:
        prediction = _class_positions(predictor.call("predict", features), data.class_values)
    else:
        prediction, score = _classes_and_scores(predictor, features, data.class_values, kind)
    for values in (prediction, score):
        if values is not None and len(values) != len(rows):
            raise ValueError(f"It gave {len(values):,} predictions for {len(rows):,} rows")
    return truth_of(data, rows)._replace(prediction=prediction, score=score)


def truth_of(data: TrainingData, rows: np.ndarray) -> Responses:
    """Return all that metrics read of some rows, with the labels in the place of a model's predictions."""
    label = data.label[rows]
    query = None if data.query is None else data.query[rows]
    operands = {column: values.gather(rows) for column, values in data.operands.items()}
    return Responses(label, label, None, data.weight_of(rows), query, operands)


def finer_margins(
    predictor: Predictor, features: Any, class_values: np.ndarray, probability: np.ndarray
) -> np.ndarray | None:
    """Get the margins by which scikit-learn ranks two classes, or None where the probabilities rank the rows alike."""
    if not hasattr(predictor.model, "decision_function"):
        return None
    rises_with_margin = library_name(predictor.model) in _BY_PROBABILITY
    if rises_with_margin and np.diff(np.sort(probability)).all():  # so rounding has tied no rows
        return None
    margins = np.asarray(predictor.call("decision_function", features), float)
    if not np.isfinite(margins).all():
        return None
    return _aligned(margins, _seen_classes(predictor, class_values), len(class_values), "margins")


def _classes_and_scores(
    predictor: Predictor, features: Any, class_values: np.ndarray, kind: str
) -> tuple[np.ndarray, np.ndarray]:
    seen = _seen_classes(predictor, class_values)
    scores = _finite(predictor.call(_METHODS[kind], features), kind)
    name = library_name(predictor.model)
    if len(seen) > 1 and (name in _BY_ARGMAX or (name in _BY_PROBABILITY and _has_clear_winners(scores))):
        prediction = seen[scores.argmax(axis=1)]
    else:
        prediction = _class_positions(predictor.call("predict", features), class_values)
    return prediction, _aligned(scores, seen, len(class_values), kind)


def _label_scores(given: Any, prediction: np.ndarray, kind: str) -> np.ndarray:
    """Give each label a column. Some models give a matrix for each, with one column if the label never varied."""
    if isinstance(given, list):
        by_label = zip(given, prediction.T, strict=True)
        given = np.column_stack([each[:, 1] if each.shape[1] > 1 else constant for each, constant in by_label])
    return _finite(given, kind)


def _has_clear_winners(probabilities: np.ndarray) -> bool:
    if probabilities.shape[1] == 2:
        return bool(abs(probabilities[:, 1] - 0.5).min() > _NEAR_TIE)
    is_near_top = probabilities > probabilities.max(axis=1, keepdims=True) - _NEAR_TIE
    return bool(np.count_nonzero(is_near_top) == len(probabilities))


def _finite(given: Any, what: str) -> np.ndarray:
    values = np.asarray(given, float)
    if not np.isfinite(values).all():
        raise ValueError(f"Some of its {what} are NaN or infinite")
    return values


def _seen_classes(predictor: Predictor, class_values: np.ndarray) -> np.ndarray:
    """Return the positions of the classes that the training rows had, in the order of the model's scores."""
    return _class_positions(getattr(predictor.model, "classes_", class_values), class_values)


def _class_positions(values: Any, class_values: np.ndarray) -> np.ndarray:
    values = np.ravel(values)
    if class_values.dtype.kind == "U":
        values = values.astype(str)
    order = np.argsort(class_values).astype(np.int32)
    positions = order.take(np.searchsorted(class_values[order], values), mode="clip")
    unknown = values[class_values[positions] != values]
    if unknown.size:
        raise ValueError(f"It predicted {unknown[0]!s:.40}, which is none of the classes")
    return positions


def _aligned(given: np.ndarray, seen: np.ndarray, classes: int, kind: str) -> np.ndarray:
    """Give every class a column. One that the training rows lacked has no probability, or a margin below all others.

    The margins of two classes are one array, the second class's.
    """
    if kind == "margins" and given.size == len(given):
        given = np.column_stack([-given, given])[:, -len(seen) :]
    if np.array_equal(seen, np.arange(classes)) and given.shape[1] == classes:
        score = given
    else:
        score = np.full((len(given), classes), 0.0 if kind == "probabilities" else given.min() - 1)
        score[:, seen] = given[:, :1] if len(seen) == 1 else given
    return score[:, 1].copy() if kind == "margins" and classes == 2 else score
