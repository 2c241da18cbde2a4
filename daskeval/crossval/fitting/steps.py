"""Fits a pipeline a step at a time, as Pipeline does, so that candidates can share the steps that they begin with."""

import copy
import time
from typing import Any

import numpy as np
from msgspec import field
from sklearn.base import TransformerMixin, clone

from daskeval.crossval.fitting.boosters import EvaluationSet, prepare_to_stop, query_sizes
from daskeval.crossval.models.traits import (
    accepts_weights,
    is_sampler,
    may_write_to_input,
    names_weights,
    parallel_params,
    weight_request,
)
from daskeval.errors import InputError
from daskeval.execution import total_size
from daskeval.record import Record


class PipelineStep:
    """A fresh copy of an estimator, held to its share of the cores and kept from changing the rows that others use."""

    def __init__(self, estimator: Any, threads: int | None) -> None:
        """With no number of `threads`, the estimator keeps its own."""
        self.model = clone(estimator)
        self._may_write = may_write_to_input(self.model)
        self._own_n_jobs = parallel_params(self.model) if threads else {}
        if self._own_n_jobs:
            self.model.set_params(**dict.fromkeys(self._own_n_jobs, threads))

    def call(self, method: str, features: Any, *arguments: Any, **keywords: Any) -> Any:
        """Call a method of the model, unless there are no features to call it on."""
        if features is None:
            return None
        return getattr(self.model, method)(self.guarded(features), *arguments, **keywords)

    def guarded(self, features: Any) -> Any:
        """Return features that the model may be given: a copy, if it might write to them."""
        return copy.deepcopy(features) if self._may_write else features

    def model_for_user(self) -> Any:
        """Return the fitted model with the user's own n_jobs."""
        return copy.deepcopy(self.model).set_params(**self._own_n_jobs) if self._own_n_jobs else self.model


class TransformedSplit(Record):
    """One split's rows after a pipeline's first steps, each of which was fitted on the training rows alone."""

    rows: np.ndarray  # the training rows, less any evaluation set
    to_fit: Any  # the training rows from fit_transform or fit_resample, which the next step is fitted on
    train: Any  # the training rows from transform, for the training score; None if that is not wanted
    test: Any  # None if there are no held-out rows
    target: Any  # of `to_fit`; None if the estimator is unsupervised
    weight: np.ndarray | None  # of `to_fit`
    query: np.ndarray | None = None  # of `to_fit`, if the last step is a ranker
    evaluation_set: EvaluationSet | None = None
    steps: tuple[PipelineStep, ...] = ()
    widths: tuple[int, ...] = ()  # the number of features that reached each of the steps
    fit_time: float = 0.0
    score_time: float = 0.0
    warnings: list[Warning] = field(default_factory=list)

    def __sizeof__(self) -> int:
        train = None if self.train is self.to_fit else self.train
        return total_size(self.to_fit, train, self.test, self.target, self.weight, self.evaluation_set)

    @property
    def width(self) -> int:
        """The number of features, or 0 if the rows are no table."""
        shape: tuple[int, ...] = getattr(self.to_fit, "shape", ())
        return shape[1] if len(shape) == 2 else 0

    def after(self, step: PipelineStep, params: dict[str, Any]) -> "TransformedSplit":
        """Fit one more transformer or sampler, and return the rows as it leaves them."""
        changed = self._resampled(step, params) if is_sampler(step.model) else self._transformed(step, params)
        return changed.replace(steps=(*self.steps, step), widths=(*self.widths, self.width))

    def fit_predictor(self, step: PipelineStep, params: dict[str, Any], watched_params: dict[str, Any]) -> None:
        """Fit the last step. `watched_params` are its fit parameters as they are for any evaluation set."""
        weights = self._weights_for(step.model, by_default=True)
        if weights and not accepts_weights(step.model):
            raise InputError(f"{type(step.model).__name__} takes no weights. Leave --weight out, or use another model.")
        ours = dict(weights)
        if self.query is not None:
            ours["group"] = query_sizes(self.query)
        if self.evaluation_set is not None:
            rows = self.evaluation_set._replace(features=step.guarded(self.evaluation_set.features))
            ours |= prepare_to_stop(step.model, rows, watched_params)
        twice = sorted(params.keys() & ours.keys())
        if twice:
            raise InputError(f"--fit-params has {twice[0]!r}, which another option fills in. Leave one of them out.")
        target = [] if self.target is None else [copy.copy(self.target)]
        step.call("fit", self.to_fit, *target, **params, **ours)

    def _transformed(self, step: PipelineStep, params: dict[str, Any]) -> "TransformedSplit":
        params = params | self._weights_for(step.model, self.weight is not None and names_weights(step.model))
        began = time.perf_counter()
        if hasattr(step.model, "fit_transform"):
            to_fit = step.call("fit_transform", self.to_fit, copy.copy(self.target), **params)
        else:
            step.call("fit", self.to_fit, copy.copy(self.target), **params)
            to_fit = step.call("transform", self.to_fit)
        fitted = time.perf_counter()
        test = step.call("transform", self.test)
        tested = time.perf_counter()
        # A fit_transform of its own may give other rows than transform does, as TargetEncoder's does.
        has_usual_fit_transform = getattr(type(step.model), "fit_transform", None) is TransformerMixin.fit_transform
        train = to_fit if self.train is self.to_fit and has_usual_fit_transform else step.call("transform", self.train)
        evaluation_set = self.evaluation_set
        if evaluation_set is not None:
            evaluation_set = evaluation_set._replace(features=step.call("transform", evaluation_set.features))
        return self.replace(
            to_fit=to_fit,
            evaluation_set=evaluation_set,
            train=train,
            test=test,
            fit_time=self.fit_time + fitted - began,
            score_time=self.score_time + tested - fitted,
        )

    def _resampled(self, step: PipelineStep, params: dict[str, Any]) -> "TransformedSplit":
        """Resample the rows that later steps are fitted on. The rows that are scored stay as they are."""
        if self.query is not None:
            raise InputError(f"{type(step.model).__name__} would break up a ranker's queries. Leave it out.")
        began = time.perf_counter()
        to_fit, target = step.call("fit_resample", self.to_fit, copy.copy(self.target), **params)
        weight = self.weight
        if weight is not None:
            if not hasattr(step.model, "sample_indices_"):
                raise InputError(
                    f"{type(step.model).__name__} does not say which rows it kept, so they have no weights. "
                    "Leave --weight out, or use a sampler that picks rows, such as RandomOverSampler."
                )
            weight = weight[step.model.sample_indices_]
        fit_time = self.fit_time + time.perf_counter() - began
        return self.replace(to_fit=to_fit, target=np.asarray(target), weight=weight, fit_time=fit_time)

    def _weights_for(self, estimator: Any, by_default: bool) -> dict[str, np.ndarray]:
        """Return the keywords that weight a fit. `set_fit_request` overrides the default."""
        if self.weight is None:
            return {}
        request = weight_request(estimator)
        is_weighted = by_default if request is None else request
        return {"sample_weight": self.weight.copy()} if is_weighted else {}
