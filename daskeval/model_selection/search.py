"""The searches. They are scikit-learn's own classes, with another `fit`."""

import time
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn import model_selection
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metadata_routing import process_routing

from daskeval.crossval.models.traits import scorer_takes_weights
from daskeval.model_selection.assessments import ScorerAssessment, by_name, is_several
from daskeval.model_selection.fitting import Fitting, Routed, is_routing
from daskeval.model_selection.outcomes import ONLY_SCORE, Outcome, has_named_scores, scores_by_name
from daskeval.model_selection.scoring import print_outcome, scored_outcomes


class _SearchMixin(BaseEstimator):
    """The `fit` of both searches. Their parameters, and all that they do once fitted, are inherited."""

    _has_callbacks = False

    def set_callbacks(self, *callbacks: Any) -> Self:
        """Only scikit-learn's own `fit` can call callbacks, so a search that has some is left to that."""
        self._has_callbacks = bool(callbacks)
        return super().set_callbacks(*callbacks)

    def __sklearn_clone__(self) -> Self:
        cloned = super().__sklearn_clone__()
        if self._has_callbacks:
            cloned._has_callbacks = True
        return cloned

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        tags.array_api_support = False
        return tags

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Cross-validate every candidate and, with `refit`, fit the best on all of X.

        `params` go to the estimator's `fit`, the splitter and the scorers, as scikit-learn sends them.
        """
        if self._has_callbacks:
            return super().fit(X, y, **params)
        assessment = ScorerAssessment.of(self.estimator, self.scoring, self.error_score, self.return_train_score)
        if is_several(self.scoring):
            _check_refit(self.refit, by_name(self.scoring))
        X, y = indexable(X, y)
        routed = _route(self, params)
        splitter = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        candidates = self._list_candidates()
        fitting = Fitting([_with_params(self.estimator, own) for own in candidates], X, y, splitter, routed)
        self.n_splits_ = splitter.get_n_splits(X, y, **routed.split)
        if self.n_splits_ != len(fitting.splits.folds):
            raise ValueError(f"cv.get_n_splits gives {self.n_splits_}, but cv.split gave {len(fitting.splits.folds)}.")
        if self.verbose:
            fits = self.n_splits_ * len(candidates)
            print(f"Fitting {self.n_splits_} folds for each of {len(candidates)} candidates, totalling {fits} fits")
        if self.verbose > 1:
            fitting.announce = partial(print_outcome, candidates, self.n_splits_)
        outcomes = scored_outcomes(fitting, assessment, self.n_jobs)

        results = _cv_results(candidates, outcomes, assessment)
        self.multimetric_ = has_named_scores(outcomes)
        if self.multimetric_:
            _check_refit(self.refit, [key.removeprefix("rank_test_") for key in results if key.startswith("rank_")])
        if self.refit or not self.multimetric_:
            self._choose_best(results)
        if self.refit:
            self._refit_best(X, y, routed)
        scorers = {name: check_scoring(self.estimator, own) for name, own in by_name(self.scoring).items()}
        self.scorer_ = scorers if is_several(self.scoring) else scorers[ONLY_SCORE]
        self.cv_results_ = results
        return self

    def _choose_best(self, results: dict[str, Any]) -> None:
        if callable(self.refit):
            best = self.refit(results)
            if not isinstance(best, Integral):
                raise TypeError("best_index_ returned is not an integer")
            if not 0 <= int(best) < len(results["params"]):
                raise IndexError("best_index_ index out of range")
        else:
            name = self.refit if self.multimetric_ else ONLY_SCORE
            best = results[f"rank_test_{name}"].argmin()
            self.best_score_ = results[f"mean_test_{name}"][best]
        self.best_index_ = best
        self.best_params_ = results["params"][best]

    def _refit_best(self, X: Any, y: Any, routed: Routed) -> None:
        self.best_estimator_ = _with_params(self.estimator, self.best_params_)
        arguments = [X] if y is None else [X, y]
        began = time.perf_counter()
        self.best_estimator_.fit(*arguments, **routed.fit)
        self.refit_time_ = time.perf_counter() - began
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


class GridSearchCV(_SearchMixin, model_selection.GridSearchCV):
    """A search of every candidate in a grid. See `sklearn.model_selection.GridSearchCV` for its parameters."""

    def _list_candidates(self) -> list[dict[str, Any]]:
        return list(model_selection.ParameterGrid(self.param_grid))


class RandomizedSearchCV(_SearchMixin, model_selection.RandomizedSearchCV):
    """A search of candidates drawn at random. See `sklearn.model_selection.RandomizedSearchCV` for its parameters."""

    def _list_candidates(self) -> list[dict[str, Any]]:
        sampler = model_selection.ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )
        return list(sampler)


def _with_params(estimator: Any, params: dict[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(params, safe=False))


def _check_refit(refit: Any, names: Iterable[str]) -> None:
    if refit is not False and not callable(refit) and not (isinstance(refit, str) and refit in names):
        raise ValueError(
            "For multi-metric scoring, the parameter refit must be set to a scorer key, a callable or False, "
            f"not {refit!r}."
        )


def _route(search: Any, params: dict[str, Any]) -> Routed:
    """Send keywords where they were requested. Without routing, the scorers get the weights, if they take them."""
    if is_routing():
        routed = process_routing(search, "fit", **params)
        return Routed(routed.estimator.fit, routed.splitter.split, routed.scorer.score)
    score = {}
    if params.get("sample_weight") is not None:
        for scorer in by_name(search.scoring).values():
            if scorer_takes_weights(search.estimator.score if scorer is None else scorer):
                score["sample_weight"] = params["sample_weight"]
            else:
                message = f"The scoring {scorer} does not support sample_weight, so its scores are not weighted."
                warnings.warn(message, stacklevel=3)
    fit = {name: value for name, value in params.items() if name != "groups"}
    return Routed(fit, {"groups": params.get("groups")}, score)


def _cv_results(
    candidates: list[dict[str, Any]], outcomes: Sequence[Outcome], assessment: ScorerAssessment
) -> dict[str, Any]:
    """Lay the outcomes out as `cv_results_`, with its columns in scikit-learn's order."""

    def summary(key: str, values: Any) -> dict[str, np.ndarray]:
        by_candidate = np.array(values, float).reshape(len(candidates), -1)
        return {f"mean_{key}": by_candidate.mean(axis=1), f"std_{key}": by_candidate.std(axis=1)}

    results: dict[str, Any] = {}
    for key in ("fit_time", "score_time"):
        results |= summary(key, [getattr(outcome, key) for outcome in outcomes])
    for name in dict.fromkeys(name for params in candidates for name in params):
        results[f"param_{name}"] = _param_column(candidates, name)
    results["params"] = candidates
    by_side = {side: scores_by_name(outcomes, side, assessment.error_score) for side in assessment.sides}
    for name in by_side["test"]:
        for side, scores in by_side.items():
            key = f"{side}_{name}"
            for split, column in enumerate(scores[name].astype(float).reshape(len(candidates), -1).T):
                results[f"split{split}_{key}"] = column
            results |= summary(key, scores[name])
            means = results[f"mean_{key}"]
            if not np.isfinite(means).all():
                warnings.warn(f"One or more of the {side} scores are non-finite: {means}", stacklevel=3)
            if side == "test":
                results[f"rank_{key}"] = _ranks(means)
    return results


def _ranks(means: np.ndarray) -> np.ndarray:
    """Rank from 1, with ties alike and NaN last."""
    ranks = rankdata(-means, method="min", nan_policy="omit")
    return np.nan_to_num(ranks, nan=np.isfinite(ranks).sum() + 1).astype(np.int32)


def _param_column(candidates: list[dict[str, Any]], name: str) -> np.ma.MaskedArray:
    """Return one parameter's values, masked for the candidates that do not set it."""
    values = {index: params[name] for index, params in enumerate(candidates) if name in params}
    are_numbers = all(np.isscalar(value) and not isinstance(value, str) for value in values.values())
    column = np.ma.masked_all(len(candidates), np.array(list(values.values())).dtype if are_numbers else object)
    for index, value in values.items():
        column[index] = value
    return column
