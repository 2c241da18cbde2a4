"""Scores many rows of 0 and 1 with daskeval's own metrics, which are scikit-learn's and several times as fast."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from daskeval.crossval.scorer import Responses, ScoreKind, Scorer
from daskeval.metrics import parse_metric

_FEWEST_ROWS = 10_000  # with fewer, scikit-learn's are as fast
_METRICS: dict[str, tuple[str, int, ScoreKind]] = {  # each scorer's metric, its sign and what it reads
    "accuracy": ("accuracy", 1, None),
    "balanced_accuracy": ("balanced_accuracy", 1, None),
    "f1": ("f1", 1, None),
    "precision": ("precision", 1, None),
    "recall": ("recall", 1, None),
    "roc_auc": ("roc_auc", 1, "margins"),
    "average_precision": ("average_precision", 1, "margins"),
    "neg_log_loss": ("log_loss", -1, "probabilities"),
}


def binary_scores(model: Any, features: Any, y: Any, scorers: Mapping[str, Any]) -> dict[str, float] | None:
    """Return each scorer's score, or None if anything is unusual, which scikit-learn's scorers must then judge."""
    if not all(isinstance(scorer, str) and scorer in _METRICS for scorer in scorers.values()):
        return None
    with suppress(Exception):
        if len(y) >= _FEWEST_ROWS and is_classifier(model) and np.array_equal(model.classes_, [0, 1]):
            found = _measured(model, features, _zeros_and_ones(y), [_METRICS[scorer] for scorer in scorers.values()])
            return {name: found[_METRICS[scorer][0]] for name, scorer in scorers.items()}
    return None


def _measured(model: Any, features: Any, y: np.ndarray, wanted: list[tuple[str, int, ScoreKind]]) -> dict[str, float]:
    found = {}
    for kind in {kind for *_, kind in wanted}:
        signs = {metric: sign for metric, sign, own_kind in wanted if own_kind == kind}
        if kind is None:
            responses = Responses(y, _zeros_and_ones(model.predict(features)))
        elif kind == "margins" and hasattr(model, "decision_function"):
            responses = Responses(y, y, model.decision_function(features))
        else:
            responses = Responses(y, y, model.predict_proba(features)[:, 1])
        if kind == "probabilities" and np.asarray(responses.score).dtype != np.float64:
            raise ValueError("scikit-learn clips probabilities by their precision.")
        for metric, score in _scorer(tuple(signs), kind)(responses).items():
            if score is None:
                raise ValueError("scikit-learn has a value and a warning of its own for an undefined metric.")
            found[metric] = signs[metric] * score
    return found


def _zeros_and_ones(given: Any) -> np.ndarray:
    values = np.asarray(given)
    is_one = values == 1
    if values.ndim != 1 or not 0 < np.count_nonzero(is_one) == np.count_nonzero(values) < len(values):
        raise ValueError("These are not two classes, 0 and 1.")
    return is_one


@cache
def _scorer(metrics: tuple[str, ...], kind: ScoreKind) -> Scorer:
    return Scorer(list(map(parse_metric, metrics)), classes=["0", "1"], scores=kind)
