"""An RBF SVM's classes from matrix products. libsvm takes a pair of rows at a time, and as long as it does to fit."""

from itertools import combinations, pairwise
from typing import Any

import numpy as np

from daskeval.crossval.models.traits import library_name

_MOST_CLASSES = 12  # each row has a margin for every pair
_PAIRS_AT_ONCE = 1 << 17
_ROUNDING = 1e-11  # of a kernel value, for each unit of its exponent's terms; far more than there can be


def votes_by_rbf(model: Any, features: Any) -> bool:
    if library_name(model) not in ("sklearn.SVC", "sklearn.NuSVC") or model.kernel != "rbf" or model.break_ties:
        return False
    if type(features) is not np.ndarray or features.dtype.kind != "f" or type(model.support_vectors_) is not np.ndarray:
        return False
    # libsvm leaves out a class whose rows all have weight 0.
    return len(model.n_support_) == len(model.classes_) <= _MOST_CLASSES and hasattr(model, "_gamma")


def predict_by_votes(model: Any, features: np.ndarray) -> np.ndarray:
    """What `model.predict` gives. It is left to decide the rows in which rounding could change a vote."""
    with np.errstate(all="ignore"):
        margins, doubt = _margins(model, features)
    votes = np.zeros((len(model.classes_), len(features)), np.int32)
    for (first, second), margin in zip(combinations(range(len(votes)), 2), margins.T, strict=True):
        votes[first] += margin > 0
        votes[second] += margin <= 0
    classes = model.classes_[votes.argmax(axis=0)]
    if (is_near := ~(abs(margins).min(axis=1) > doubt)).any():
        classes[is_near] = model.predict(features[is_near])
    return classes


def _margins(model: Any, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the first class's margin in each pair of classes, and a bound on the error of those."""
    centre = model.support_vectors_.mean(axis=0)
    rows, vectors = ((points - centre) * np.sqrt(model._gamma) for points in (features, model.support_vectors_))
    row_squares, vector_squares = (np.einsum("ij,ij->i", points, points) for points in (rows, vectors))
    # With these columns, a product is minus a squared distance.
    rows = np.column_stack([2 * rows, -row_squares, np.ones(len(rows))])
    vectors = np.column_stack([vectors, np.ones(len(vectors)), -vector_squares])
    of_class = [slice(*span) for span in pairwise([0, *np.cumsum(model.n_support_)])]
    first, second = np.triu_indices(len(of_class), 1)
    margins, length = np.empty((len(rows), len(first))), max(16, _PAIRS_AT_ONCE // len(vectors))
    for start in range(0, len(rows), length):
        kernel = rows[start : start + length] @ vectors.T
        np.exp(kernel, out=kernel)
        sums = np.array([model.dual_coef_[:, own] @ kernel[:, own].T for own in of_class])
        margins[start : start + length] = (sums[first, second - 1] + sums[second, first]).T
    margins += model.intercept_
    doubt = _ROUNDING * abs(model.dual_coef_).sum() * (1 + row_squares + vector_squares.max())
    return margins if len(first) > 1 else -margins, doubt  # scikit-learn turns the signs of a lone pair
