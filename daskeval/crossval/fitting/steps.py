"""Fits a pipeline a step at a time, as Pipeline does, so that candidates can share the steps that they begin with."""

import copy
import time
from typing import Any

import numpy as np
from msgspec import field
from sklearn.base import TransformerMixin, clone

from daskeval.crossval.fits import noting_warnings
from daskeval.crossval.models.traits import (
    accepts_weights,
    is_sampler,
    may_write_to_input,
    names_weights,
    parallel_params,
    weight_request,
)
from daskeval.errors import InputError
from daskeval.record import Record


class PipelineStep:
    """A fresh copy of an estimator, held to its share of the cores and kept from changing the rows that others use."""

    def __init__(self, estimator: Any, threads: int) -> None:
        self.model = clone(estimator)
        self._may_write = may_write_to_input(self.model)
        self._own_n_jobs = parallel_params(self.model)
        if self._own_n_jobs:
            self.model.set_params(**dict.fromkeys(self._own_n_jobs, threads))

    def call(self, method: str, features: Any, *arguments: Any, **keywords: Any) -> Any:
        """Call a method of the model, unless there are no features to call it on."""
        if features is None:
            return None
        if self._may_write:
            features = copy.deepcopy(features)
        return getattr(self.model, method)(features, *arguments, **keywords)

    def model_for_user(self) -> Any:
        """Return the fitted model with the user's own n_jobs."""
        return copy.deepcopy(self.model).set_params(**self._own_n_jobs) if self._own_n_jobs else self.model


class TransformedSplit(Record):
    """One split's rows after a pipeline's first steps, each of which was fitted on the training rows alone."""

    to_fit: Any  # the training rows from fit_transform or fit_resample, which the next step is fitted on
    train: Any  # the training rows from transform, for the training score; None if that is not wanted
    test: Any  # None if there are no held-out rows
    target: np.ndarray  # of `to_fit`
    weight: np.ndarray | None  # of `to_fit`
    steps: tuple[PipelineStep, ...] = ()
    widths: tuple[int, ...] = ()  # the number of features that reached each of the steps
    fit_time: float = 0.0
    score_time: float = 0.0
    warnings: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        """The number of features, or 0 if the rows are no table."""
        shape: tuple[int, ...] = getattr(self.to_fit, "shape", ())
        return shape[1] if len(shape) == 2 else 0

    def after(self, estimator: Any, threads: int) -> "TransformedSplit":
        """Fit one more transformer or sampler, and return the rows as it leaves them."""
        step = PipelineStep(estimator, threads)
        warnings = list(self.warnings)
        with noting_warnings(warnings):
            changed = self._resampled(step) if is_sampler(estimator) else self._transformed(step)
        return changed.replace(steps=(*self.steps, step), widths=(*self.widths, self.width), warnings=warnings)

    def fit_predictor(self, estimator: Any, threads: int) -> PipelineStep:
        weights = self._weights_for(estimator, by_default=True)
        if weights and not accepts_weights(estimator):
            raise InputError(f"{type(estimator).__name__} takes no weights. Leave --weight out, or use another model.")
        step = PipelineStep(estimator, threads)
        step.call("fit", self.to_fit, self.target.copy(), **weights)
        return step

    def _transformed(self, step: PipelineStep) -> "TransformedSplit":
        weights = self._weights_for(step.model, by_default=self.weight is not None and names_weights(step.model))
        began = time.perf_counter()
        if hasattr(step.model, "fit_transform"):
            to_fit = step.call("fit_transform", self.to_fit, self.target.copy(), **weights)
        else:
            step.call("fit", self.to_fit, self.target.copy(), **weights)
            to_fit = step.call("transform", self.to_fit)
        fitted = time.perf_counter()
        test = step.call("transform", self.test)
        tested = time.perf_counter()
        # A fit_transform of its own may give other rows than transform does, as TargetEncoder's does.
        has_usual_fit_transform = getattr(type(step.model), "fit_transform", None) is TransformerMixin.fit_transform
        train = to_fit if self.train is self.to_fit and has_usual_fit_transform else step.call("transform", self.train)
        return self.replace(
            to_fit=to_fit,
            train=train,
            test=test,
            fit_time=self.fit_time + fitted - began,
            score_time=self.score_time + tested - fitted,
        )

    def _resampled(self, step: PipelineStep) -> "TransformedSplit":
        """Resample the rows that later steps are fitted on. The rows that are scored stay as they are."""
        began = time.perf_counter()
        to_fit, target = step.call("fit_resample", self.to_fit, self.target.copy())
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
