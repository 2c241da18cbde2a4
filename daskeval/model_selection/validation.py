"""The functions that cross-validate one estimator."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from daskeval.model_selection.assessments import PredictionAssessment, ScorerAssessment, is_several
from daskeval.model_selection.fitting import Fitting, Routed, is_routing, open_workers
from daskeval.model_selection.outcomes import ONLY_SCORE, ErrorScore, scores_by_name
from daskeval.model_selection.scoring import print_outcome, scored_outcomes

_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: ErrorScore = np.nan,
) -> dict[str, Any]:
    """Return each split's scores and times. See `sklearn.model_selection.cross_validate` for the parameters."""
    X, y = indexable(X, y)
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    assessment = ScorerAssessment.of(estimator, scoring, error_score, return_train_score)
    routed = _route("cross_validate", params or {}, groups, estimator, splitter, assessment.scorer)
    fitting = Fitting([clone(estimator)], X, y, splitter, routed)
    if verbose > 1:
        fitting.announce = partial(print_outcome, [{}], len(fitting.splits.folds))
    outcomes = scored_outcomes(fitting, assessment.replace(keep_models=return_estimator), n_jobs)

    results: dict[str, Any] = {}
    for key in ("fit_time", "score_time"):
        results[key] = np.array([getattr(outcome, key) for outcome in outcomes])
    if return_estimator:
        results["estimator"] = [outcome.model.value if outcome.model else clone(estimator) for outcome in outcomes]
    if return_indices:
        folds = fitting.splits.folds
        results["indices"] = {
            "train": tuple(split.train.astype(np.intp) for split in folds),
            "test": tuple(split.test.astype(np.intp) for split in folds),
        }
    by_side = {side: scores_by_name(outcomes, side, error_score) for side in assessment.sides}
    for name in by_side["test"]:
        results |= {f"{side}_{name}": scores[name] for side, scores in by_side.items()}
    return results


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    error_score: ErrorScore = np.nan,
) -> np.ndarray:
    """Return each split's score. See `sklearn.model_selection.cross_val_score` for the parameters."""
    if is_several(scoring):
        raise ValueError("cross_val_score takes one scorer. For several, use cross_validate.")
    results = cross_validate(
        estimator,
        X,
        y,
        groups=groups,
        scoring={ONLY_SCORE: scoring},
        cv=cv,
        n_jobs=n_jobs,
        verbose=verbose,
        params=params,
        error_score=error_score,
    )
    return results[f"test_{ONLY_SCORE}"]


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Return each row's out-of-fold prediction. See `sklearn.model_selection.cross_val_predict` for the parameters."""
    if method not in _METHODS:
        raise ValueError(f"method is one of {', '.join(_METHODS)}, not {method!r}.")
    X, y = indexable(X, y)
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    routed = _route("cross_val_predict", params or {}, groups, estimator, splitter, scorer=None)
    fitting = Fitting([clone(estimator)], X, y, splitter, routed)
    held_out = np.concatenate([split.test for split in fitting.splits.folds])
    if not np.array_equal(np.sort(held_out), fitting.data.row_number):
        raise ValueError("cross_val_predict only works for partitions: each row must be held out exactly once.")
    is_by_class = method != "predict" and y is not None
    if is_by_class:
        fitting.data.label = np.apply_along_axis(_class_positions, 0, np.asarray(y))
    with open_workers(n_jobs) as executor:
        outcomes = fitting.outcomes(PredictionAssessment(method), executor)

    parts = []
    for outcome in outcomes:
        outcome.warn()
        predictions, classes = outcome.predictions
        parts.append(_for_all_classes(predictions, classes, fitting.data.label, method) if is_by_class else predictions)
    order = np.argsort(held_out)
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, format=parts[0].format)[order]
    if is_by_class and isinstance(parts[0], list):
        return [np.concatenate(output)[order] for output in zip(*parts, strict=True)]
    return np.concatenate(parts)[order]


def _route(caller: str, params: Mapping[str, Any], groups: Any, estimator: Any, splitter: Any, scorer: Any) -> Routed:
    """Send keywords where they were requested. Without routing, they all go to `fit`."""
    if not is_routing():
        return Routed(params, {"groups": groups}, {})
    if groups is not None:
        raise ValueError("`groups` can only be passed if metadata routing is off. With it on, put them in `params`.")
    router = MetadataRouter(owner=caller)
    for name, consumer, method in [
        ("splitter", splitter, "split"),
        ("estimator", estimator, "fit"),
        ("scorer", scorer, "score"),
    ]:
        router.add(**{name: consumer}, method_mapping=MethodMapping().add(caller="fit", callee=method))
    routed = process_routing(router, "fit", **params)
    return Routed(routed.estimator.fit, routed.splitter.split, routed.scorer.score)


def _class_positions(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _for_all_classes(scores: Any, seen: Any, y: np.ndarray, method: str) -> Any:
    """Give the lowest score to the classes that a fold did not train on. Several outputs have a list of scores."""
    if isinstance(scores, list):
        return [_for_all_classes(*output, method) for output in zip(scores, seen, y.T, strict=True)]
    classes = y.max() + 1 if y.ndim == 1 else y.shape[1]
    if len(seen) == classes:
        return scores
    problem = f"Number of classes in training fold ({len(seen)}) does not match total number of classes ({classes})."
    warnings.warn(f"{problem} Use stratified folds.", RuntimeWarning, stacklevel=3)
    if method == "decision_function" and (len(seen) <= 2 or scores.shape[1] != len(seen)):
        raise ValueError(f"{problem} Its decision_function has no column for each class. Use stratified folds.")
    lowest = 0 if method == "predict_proba" else np.finfo(scores.dtype).min
    widened = np.full((len(scores), classes), lowest, scores.dtype)
    widened[:, seen] = scores
    return widened
