"""Fits candidates on one split, and hands each to whatever measures it."""

import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import filterfalse
from typing import Any, Literal, Protocol

import numpy as np

from daskeval.crossval.data.features import take_columns, take_rows
from daskeval.crossval.data.folds import Split, split_off
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.fitting.boosters import EvaluationSet, by_query, can_stop_early, is_about_our_keywords
from daskeval.crossval.fitting.ensembles import predictors_by_size, size_of
from daskeval.crossval.fitting.responses import Predictor
from daskeval.crossval.fitting.steps import PipelineStep, TransformedSplit
from daskeval.crossval.fitting.tasks import FitRows, SharedFit
from daskeval.crossval.models.traits import is_pairwise, is_ranker, steps_of, takes_texts, with_fitted_steps
from daskeval.errors import InputError
from daskeval.execution import check_cancelled
from daskeval.execution.host import recorded_warnings
from daskeval.record import Record

# The forms in which an estimator can be given its features.
Form = Literal["as read", "a DataFrame", "the column alone", "nothing"]
StepOutputs = dict[tuple[Hashable, ...], TransformedSplit]  # by the form of the rows and the steps that they have met


class Fitted(Record):
    """A candidate that has been fitted on one split, with the rows that it can be measured on."""

    config: "FitConfig"
    shared: SharedFit
    last_step: PipelineStep
    predictor: Predictor  # the last step, at this candidate's size
    transformed: TransformedSplit  # as the last step takes them
    features_of: Callable[[np.ndarray], Any]  # gives some rows as the first step takes them
    data: TrainingData
    rows: FitRows
    split: Split
    fit_time: float
    warnings: list[Warning]

    def model(self) -> Any:
        """Put the fitted steps together as the user's estimator. The fit must have served this candidate alone."""
        [estimator] = self.shared.estimators.value
        models = (step.model_for_user() for step in (*self.transformed.steps, self.last_step))
        return next(models) if self.shared.is_whole else with_fitted_steps(estimator, models)


class Assessment(Protocol):
    """What is measured of each fit. Its results are small, as they go back to the caller."""

    def check(self, last_step: Any) -> None:
        """Raise if a candidate could not be measured, before it is fitted."""

    def of_fit(self, fitted: Fitted) -> Any:
        """Return the result of a fit."""

    def of_failure(self, errors: dict[Form, Exception]) -> Any:
        """Return the result of a candidate that failed in each form that it was given, or raise."""


class FitConfig(Record):
    """What all tasks of one round of fitting have in common."""

    assessment: Assessment
    splits_digest: str
    sklearn_config: dict[str, Any]  # which belongs to the caller's thread
    threads: int | None  # None for fits in the caller's own thread, which are not limited, and warn as usual
    scores_training_rows: bool = True
    seed: int = 0
    column_names: tuple[str, ...] = ()  # of the features, if they were read from a table and not given as X
    early_stopping: tuple[float, SplitConfig] | None = None  # a share of the training rows, and how it is split off

    def recorded_warnings(self) -> AbstractContextManager[list[Warning]]:
        return recorded_warnings() if self.threads else nullcontext([])


class SplitFitter:
    """Fits on one split. It keeps the `outputs` of the steps of its last pipeline, for the next to start from."""

    def __init__(
        self, config: FitConfig, data: TrainingData, rows: FitRows, split: Split, outputs: StepOutputs
    ) -> None:
        self._config = config
        self._data = data
        self._rows = rows
        self._split = split
        self._outputs = outputs

    def fit(self, shared: SharedFit) -> dict[int, Any]:
        """Return each candidate's result. An estimator's failure is a result too."""
        errors: dict[Form, Exception] = {}
        for form in self._forms(shared):
            check_cancelled()
            try:
                return self._fit_and_assess(shared, form)
            except Exception as error:
                errors[form] = error
                if isinstance(error, InputError | MemoryError):
                    break
        if len(shared.candidates) == 1:
            return {shared.candidates[0]: self._config.assessment.of_failure(errors)}
        results: dict[int, Any] = {}
        for single in shared.separated():  # perhaps only the largest fails
            results |= self.fit(single)
        return results

    def transform(self, shared: SharedFit, depth: int) -> StepOutputs:
        """Return the output of a pipeline's first steps. If they fail, it is left to each fit to meet the error."""
        form = self._forms(shared)[0]
        try:
            return {self._output_key(shared, form, depth): self._output(shared, form, depth)}
        except Exception:
            return {}

    def _forms(self, shared: SharedFit) -> list[Form]:
        """List the forms to try in turn. A function among the steps may want any, and cannot say which."""
        names = self._config.column_names
        if shared.is_constant:
            return ["nothing"]
        if not names:
            return ["as read"]
        if isinstance(self._data.features, np.ndarray):
            return ["as read", "a DataFrame"]
        if takes_texts(shared.steps[0]):
            return ["the column alone"]
        return ["as read", "the column alone"] if len(names) == 1 else ["as read"]

    def _fit_and_assess(self, shared: SharedFit, form: Form) -> dict[int, Any]:
        config = self._config
        prefix, estimator = shared.prefixed_steps[-1]
        config.assessment.check(estimator)
        transformed = self._output(shared, form, len(shared.transformer_keys))
        params = {} if shared.is_constant else self._fit_params(prefix, transformed.rows, is_last=True)
        watched = transformed.evaluation_set
        watched_params = self._fit_params(prefix, watched.rows, is_last=True) if watched else {}
        with config.recorded_warnings() as warned:
            began = time.perf_counter()
            last_step = PipelineStep(estimator, config.threads)
            transformed.fit_predictor(last_step, params, watched_params)
            seconds = time.perf_counter() - began

        results = {}
        for index, (predictor, share) in zip(shared.candidates, _predictors(last_step, shared), strict=True):
            fitted = Fitted(
                config=config,
                shared=shared,
                last_step=last_step,
                predictor=predictor,
                transformed=transformed,
                features_of=partial(self._features_of, shared, form, transformed.rows),
                data=self._data,
                rows=self._rows,
                split=Split(transformed.rows, self._split.test),
                fit_time=transformed.fit_time + seconds * share,
                warnings=[*transformed.warnings, *filterfalse(is_about_our_keywords, warned)],
            )
            results[index] = config.assessment.of_fit(fitted)
        return results

    def _output(self, shared: SharedFit, form: Form, depth: int) -> TransformedSplit:
        """Return the rows after `depth` steps, fitting only those steps whose output is not at hand."""
        key = self._output_key(shared, form, depth)
        if key in self._outputs:
            return self._outputs[key]
        for other in [other for other in self._outputs if other != key[: len(other)]]:
            del self._outputs[other]
        if depth == 0:
            self._outputs[key] = self._untransformed(shared, form)
        else:
            before = self._output(shared, form, depth - 1)
            prefix, transformer = shared.prefixed_steps[depth - 1]
            params = self._fit_params(prefix, before.rows)
            with self._config.recorded_warnings() as warned:
                after = before.after(PipelineStep(transformer, self._config.threads), params)
            self._outputs[key] = after.replace(warnings=[*before.warnings, *warned])
        return self._outputs[key]

    def _fit_params(self, prefix: str, rows: np.ndarray, is_last: bool = False) -> dict[str, Any]:
        """Return the fit parameters that have a step's prefix. The last step also gets those that have none."""
        if self._data.fit_params is None:
            return {}
        params = self._data.fit_params.of_rows(self._data.row_number[rows])
        return {
            name.removeprefix(prefix): value
            for name, value in params.items()
            if name.startswith(prefix) or (is_last and "__" not in name)
        }

    def _output_key(self, shared: SharedFit, form: Form, depth: int) -> tuple[Hashable, ...]:
        rows = (form, is_pairwise(shared.steps[0]), self._stops_early(shared), self._ranks(shared))
        return (rows, *shared.transformer_keys[:depth])

    def _stops_early(self, shared: SharedFit) -> bool:
        return self._config.early_stopping is not None and can_stop_early(shared.steps[-1])

    def _ranks(self, shared: SharedFit) -> bool:
        return self._data.query is not None and is_ranker(shared.steps[-1])

    def _untransformed(self, shared: SharedFit, form: Form) -> TransformedSplit:
        data = self._data
        train, test = self._split
        query = data.query if self._ranks(shared) else None
        to_stop_on = train[:0]
        if self._config.early_stopping and self._stops_early(shared):
            train, to_stop_on = split_off(data, train, *self._config.early_stopping)
        if query is not None:
            train = by_query(train, query)
            to_stop_on = by_query(to_stop_on, query)

        def side(rows: np.ndarray) -> EvaluationSet:
            features = self._features_of(shared, form, train, rows)
            return EvaluationSet(
                rows, features, data.target(rows), data.weight_of(rows), None if query is None else query[rows]
            )

        to_fit = side(train)
        return TransformedSplit(
            rows=train,
            to_fit=to_fit.features,
            train=to_fit.features if self._config.scores_training_rows and self._rows.has_train_score else None,
            test=self._features_of(shared, form, train, test) if len(test) else None,
            target=to_fit.target,
            weight=to_fit.weight,
            query=to_fit.query,
            evaluation_set=side(to_stop_on) if len(to_stop_on) else None,
        )

    def _features_of(self, shared: SharedFit, form: Form, train: np.ndarray, rows: np.ndarray) -> Any:
        data = self._data
        features = self._features_as(form, shared.steps[0])
        if not is_pairwise(shared.steps[0]):
            return take_rows(features, rows)
        if np.shape(features)[1:] != (data.rows_read,):
            raise InputError(f"A precomputed kernel must be square: give each of the {data.rows_read:,} rows a column.")
        # A kernel keeps the columns of rows that were dropped.
        return take_columns(take_rows(features, rows), data.row_number[train])

    def _features_as(self, form: Form, first_step: Any) -> Any:
        features = self._data.features
        names = self._config.column_names
        match form:
            case "nothing":
                return np.empty((len(self._data), 0))
            case "the column alone" if len(names) > 1:
                raise InputError(
                    f"{type(first_step).__name__} takes one column of text, and there are {len(names)} features. "
                    "Name the column with --feature, or put the step in a ColumnTransformer."
                )
            case "the column alone":
                return features.iloc[:, 0]
            case "a DataFrame":
                import pandas as pd

                return pd.DataFrame(features, columns=list(names), copy=False)
        return features


def _predictors(fitted: PipelineStep, shared: SharedFit) -> Iterable[tuple[Predictor, float]]:
    """Pair each candidate's predictor with the share of the fit's time that it would have taken alone."""
    if len(shared.candidates) == 1:
        return [(Predictor(fitted.model, fitted.call), 1.0)]
    sizes = [size_of(steps_of(estimator)[-1]) for estimator in shared.estimators.value]
    return zip(predictors_by_size(fitted, sizes), [size / sizes[-1] for size in sizes], strict=True)
