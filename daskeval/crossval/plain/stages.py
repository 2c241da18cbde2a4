"""Fits a pipeline a step at a time, as Pipeline does, so that candidates can share the steps that they begin with."""

import copy
import time
from typing import Any

import numpy as np
from msgspec import field
from sklearn.base import TransformerMixin, clone

from daskeval.crossval.models.traits import (
    library_name,
    may_write_to_input,
    refuses_weights,
    takes_weights,
    thread_settings,
)
from daskeval.crossval.outcomes import noting_warnings
from daskeval.errors import InputError
from daskeval.record import Record


class Stage(Record):
    """One split's rows after some leading steps, each of which was fitted on the training rows alone."""

    to_fit: Any  # the training rows from fit_transform, which a step such as TargetEncoder treats specially
    train: Any  # the same rows from transform, for the training score; None if that is not wanted
    test: Any  # None if there are no held-out rows
    target: np.ndarray
    weight: np.ndarray | None
    steps: tuple[Any, ...] = ()
    fit_time: float = 0.0
    score_time: float = 0.0
    warnings: list[str] = field(default_factory=list)

    def through(self, transformer: Any, threads: int) -> "Stage":
        step = Step(transformer, threads)
        noted = list(self.warnings)
        with noting_warnings(noted):
            began = time.perf_counter()
            if hasattr(step.model, "fit_transform"):
                to_fit = self._learn(step, "fit_transform", weighted=takes_weights(step.model))
            else:
                self._learn(step, "fit", weighted=takes_weights(step.model))
                to_fit = step.call("transform", self.to_fit)
            fitted = time.perf_counter()
            test = step.call("transform", self.test)
            tested = time.perf_counter()
            is_same = self.train is self.to_fit and _transforms_as_it_fits(step.model)
            train = to_fit if is_same else step.call("transform", self.train)
        return self.replace(
            to_fit=to_fit,
            train=train,
            test=test,
            steps=(*self.steps, step),
            fit_time=self.fit_time + fitted - began,
            score_time=self.score_time + tested - fitted,
            warnings=noted,
        )

    def fit(self, predictor: Any, threads: int) -> "Step":
        if self.weight is not None and refuses_weights(predictor):
            raise InputError(f"{type(predictor).__name__} takes no weights. Leave --weight out, or use another model.")
        step = Step(predictor, threads)
        self._learn(step, "fit", weighted=True)
        return step

    def _learn(self, step: "Step", method: str, weighted: bool) -> Any:
        weights = {"sample_weight": self.weight.copy()} if weighted and self.weight is not None else {}
        return step.call(method, self.to_fit, self.target.copy(), **weights)


def _transforms_as_it_fits(fitted: Any) -> bool:
    """Whether fit_transform gave what transform would."""
    if library_name(fitted) == "sklearn.PCA":
        return getattr(fitted, "_fit_svd_solver", None) == "covariance_eigh"
    return getattr(type(fitted), "fit_transform", None) is TransformerMixin.fit_transform


class Step:
    """A fresh copy of an estimator, held to its share of the cores and kept from changing the rows that others use."""

    def __init__(self, estimator: Any, threads: int) -> None:
        self.model = clone(estimator)
        self.keywords: dict[str, Any] = {}  # for every call
        self._may_write = may_write_to_input(self.model)
        self._thread_settings = thread_settings(self.model)
        if self._thread_settings:
            self.model.set_params(**dict.fromkeys(self._thread_settings, threads))

    def call(self, method: str, features: Any, *arguments: Any, **keywords: Any) -> Any:
        if features is None:
            return None
        features = copy.deepcopy(features) if self._may_write else features
        return getattr(self.model, method)(features, *arguments, **self.keywords, **keywords)

    def released(self) -> Any:
        """The fitted model with the user's own n_jobs."""
        return copy.deepcopy(self.model).set_params(**self._thread_settings) if self._thread_settings else self.model
