"""Fits and scores candidates on one split."""

import time
from collections.abc import Hashable, Iterable
from typing import Any, Literal

import numpy as np

from daskeval.crossval.data.features import take_columns, take_rows
from daskeval.crossval.data.folds import Split
from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.fits import FitResult, count_nonzero, noting_warnings
from daskeval.crossval.fitting.ensembles import predictors_by_size, size_of
from daskeval.crossval.fitting.responses import Predictor, finer_margins, get_responses
from daskeval.crossval.fitting.steps import PipelineStep, TransformedSplit
from daskeval.crossval.fitting.tasks import FitConfig, FitRows, SharedFit
from daskeval.crossval.models.traits import is_pairwise, score_kind, steps_of, takes_texts, with_fitted_steps
from daskeval.crossval.scorer import ScoreKind, Scores
from daskeval.crossval.scoring import Responses, score_of_class
from daskeval.errors import InputError, one_line
from daskeval.execution import check_cancelled
from daskeval.usercode.pickling import portable

# The forms in which an estimator can be given its features.
_Form = Literal["as read", "a DataFrame", "the column alone", "nothing"]


class SplitFitter:
    """Fits on one split. It keeps the output of each step of its last pipeline, for the next to start from."""

    def __init__(self, config: FitConfig, data: TrainingData, rows: FitRows, split: Split) -> None:
        self.rows = rows
        self._config = config
        self._data = data
        self._split = split
        self._transformed: list[tuple[Hashable, TransformedSplit]] = []  # by depth, with the key of what made it

    def fit(self, shared: SharedFit) -> dict[int, FitResult]:
        """Return each candidate's result. An estimator's failure is a result too."""
        try:
            return self._fit_in_some_form(shared)
        except InputError as error:
            if len(shared.candidates) == 1:
                return {shared.candidates[0]: FitResult(error=str(error))}
        results: dict[int, FitResult] = {}
        for single in shared.separated():  # perhaps only the largest fails
            results |= self.fit(single)
        return results

    def _fit_in_some_form(self, shared: SharedFit) -> dict[int, FitResult]:
        failures: dict[str, _Form] = {}
        for form in self._forms(shared):
            check_cancelled()
            try:
                return self._fit_and_score(shared, form)
            except InputError:
                raise
            except Exception as error:
                failures.setdefault(one_line(error), form)
                if isinstance(error, MemoryError):
                    break
        first, *others = failures
        raise InputError(first + "".join(f" Given {failures[other]} instead: {other}" for other in others))

    def _forms(self, shared: SharedFit) -> list[_Form]:
        """List the forms to try in turn. A function among the steps may want any, and cannot say which."""
        names = self._config.column_names
        first_step = shared.steps[0]
        if shared.is_constant:
            return ["nothing"]
        if not names:
            return ["as read"]
        if isinstance(self._data.features, np.ndarray):
            return ["as read", "a DataFrame"]
        if not takes_texts(first_step):
            return ["as read", "the column alone"] if len(names) == 1 else ["as read"]
        if len(names) > 1:
            raise InputError(
                f"{type(first_step).__name__} takes one column of text, and there are {len(names)} features. "
                "Name the column with --feature, or put the step in a ColumnTransformer."
            )
        return ["the column alone"]

    def _fit_and_score(self, shared: SharedFit, form: _Form) -> dict[int, FitResult]:
        last_step = shared.steps[-1]
        kind = score_kind(last_step) if self._data.classes else None
        self._config.scoring.scorer(kind)  # a candidate that cannot be scored fails before it is fitted
        transformed = self._through_transformers(shared, form)
        fit_warnings = list(transformed.warnings)
        with noting_warnings(fit_warnings):
            began = time.perf_counter()
            fitted = transformed.fit_predictor(last_step, self._config.threads)
            seconds = time.perf_counter() - began

        results = {}
        for index, (predictor, share) in zip(shared.candidates, _predictors(fitted, shared), strict=True):
            result = FitResult(
                train_rows=len(self._split.train),
                widths=[*transformed.widths, transformed.width],
                fit_time=transformed.fit_time + seconds * share,
                nonzero=count_nonzero(predictor.model),
            )
            warnings = list(fit_warnings)
            with noting_warnings(warnings):
                self._add_test_scores(result, predictor, kind, transformed)
                self._add_train_scores(result, predictor, kind, transformed)
            result.warnings = list(dict.fromkeys(warnings))
            if self._config.keep_models:  # then no fit is shared between sizes
                models = (step.model_for_user() for step in (*transformed.steps, fitted))
                result.model = portable(with_fitted_steps(shared.estimators.value[0], models))
            results[index] = result
        return results

    def _through_transformers(self, shared: SharedFit, form: _Form) -> TransformedSplit:
        """Return the rows as the last step gets them, fitting only the steps that differ from the last pipeline's."""
        steps = shared.steps
        pairwise = is_pairwise(steps[0])
        kept = self._transformed
        for depth, key in enumerate([(form, pairwise), *shared.transformer_keys]):
            if depth < len(kept) and kept[depth][0] == key:
                continue
            del kept[depth:]
            if depth == 0:
                kept.append((key, self._untransformed(form, pairwise)))
            else:
                kept.append((key, kept[-1][1].after(steps[depth - 1], self._config.threads)))
        return kept[len(shared.transformer_keys)][1]

    def _untransformed(self, form: _Form, pairwise: bool) -> TransformedSplit:
        data = self._data
        split = self._split
        features = self._features_as(form)
        if pairwise and np.shape(features)[1:] != (data.rows_read,):
            raise InputError(f"A precomputed kernel must be square: give each of the {data.rows_read:,} rows a column.")

        def features_of(rows: np.ndarray) -> Any:
            taken = take_rows(features, rows)
            # A kernel keeps the columns of rows that were dropped.
            return take_columns(taken, data.row_number[split.train]) if pairwise else taken

        train = features_of(split.train)
        return TransformedSplit(
            to_fit=train,
            train=train if self.rows.has_train_score else None,
            test=features_of(split.test) if len(split.test) else None,
            target=data.target(split.train),
            weight=data.weight_of(split.train),
        )

    def _features_as(self, form: _Form) -> Any:
        features = self._data.features
        match form:
            case "nothing":
                return np.empty((len(self._data), 0))
            case "the column alone":
                return features.iloc[:, 0]
            case "a DataFrame":
                import pandas as pd

                return pd.DataFrame(features, columns=list(self._config.column_names), copy=False)
        return features

    def _add_test_scores(
        self, result: FitResult, predictor: Predictor, kind: ScoreKind, transformed: TransformedSplit
    ) -> None:
        if transformed.test is None:
            return
        config = self._config
        began = time.perf_counter()
        wants_scores = config.keep_scores or config.scoring.scorer(kind).needs_scores
        responses = get_responses(
            predictor, transformed.test, self._data, self._split.test, kind if wants_scores else None
        )
        if self.rows.kind != "loo":
            result.test = self._scores(predictor, transformed.test, responses, kind)
        if config.thresholds:
            result.thresholds = {name: at for name, at in config.thresholds.items() if result.test[name] is not None}
            result.test |= config.scoring.score_at_thresholds(result.thresholds, responses)
        if self.rows.kind in ("fold", "loo"):
            result.arrays["prediction"] = responses.prediction
            if responses.score is not None:
                result.arrays["score"] = responses.score
        result.score_time = transformed.score_time + time.perf_counter() - began

    def _add_train_scores(
        self, result: FitResult, predictor: Predictor, kind: ScoreKind, transformed: TransformedSplit
    ) -> None:
        if transformed.train is None:
            return
        wants_scores = self._config.scoring.scorer(kind).needs_scores
        responses = get_responses(
            predictor, transformed.train, self._data, self._split.train, kind if wants_scores else None
        )
        result.train = self._scores(predictor, transformed.train, responses, kind)

    def _scores(self, predictor: Predictor, features: Any, responses: Responses, kind: ScoreKind) -> Scores:
        scoring = self._config.scoring
        scores = scoring.score(kind, responses)
        if scoring.margin_scorer and kind == "probabilities":
            assert responses.score is not None and self._data.class_values is not None
            probability = score_of_class(responses.score, scoring.positive_position)
            margins = finer_margins(predictor, features, self._data.class_values, probability)
            if margins is not None:
                scores |= scoring.margin_scorer(*responses._replace(score=margins))
        return scores


def _predictors(fitted: PipelineStep, shared: SharedFit) -> Iterable[tuple[Predictor, float]]:
    """Pair each candidate's predictor with the share of the fit's time that it would have taken alone."""
    if len(shared.candidates) == 1:
        return [(Predictor(fitted.model, fitted.call), 1.0)]
    sizes = [size_of(steps_of(estimator)[-1]) for estimator in shared.estimators.value]
    return zip(predictors_by_size(fitted, sizes), [size / sizes[-1] for size in sizes], strict=True)
