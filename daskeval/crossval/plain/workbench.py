"""What a worker holds during a search, and the orders that it fills there, each in a lane."""

import math
import time
from typing import Any, NamedTuple

import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from daskeval.compiled.memory import reuse_freed_memory
from daskeval.crossval.data.rows import Rows
from daskeval.crossval.data.splits import Census, Split, Splits
from daskeval.crossval.models.traits import steps_of
from daskeval.crossval.outcomes import Fit
from daskeval.crossval.plain.fitter import Fitter
from daskeval.crossval.plain.leverage import Leverage
from daskeval.crossval.plain.orders import Order, Part, Terms


class Truth(NamedTuple):
    """The held-out rows, split after split."""

    row: np.ndarray
    label: np.ndarray
    weight: np.ndarray | None
    sizes: list[int]


class Workbench:
    def __init__(self, rows: Rows, splits: Splits) -> None:
        reuse_freed_memory()  # solvers make the same temporaries in every iteration
        self.rows, self.splits = rows, splits
        self._fitter: Fitter | None = None
        self._leverage: dict[bool, Leverage] = {}
        self._kinds: set[type] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workbench, (self.rows, self.splits)

    def survey(self) -> tuple[Census, Truth]:
        tests, rows = [split.test for split in self.splits.folds], self.rows
        index = np.concatenate(tests) if tests else self.splits.final.train
        truth = Truth(rows.number[index], rows.label[index], rows.weight_of(index), list(map(len, tests)))
        return self.splits.census, truth

    def fill(self, terms: Terms, order: Order) -> dict[int, Fit]:
        self.splits.census.check_digest(terms.digest)
        # Looking for thread pools takes milliseconds, and only a new kind of estimator can have brought one.
        kinds = {type(step) for recipe in order.recipes for step in steps_of(recipe.estimators.open()[0])}
        if not kinds <= self._kinds:
            self._kinds |= kinds
            self._thread_pools = ThreadpoolController()
        with self._thread_pools.limit(limits=terms.threads), sklearn.config_context(**terms.config):
            if order.part.kind in ("loo", "formula"):
                return self._leave_out(terms, order)
            if self._fitter is None or self._fitter.part != order.part:
                self._fitter = Fitter(terms, self.rows, order.part, self._split(order.part, terms.seed))
            return {index: fit for recipe in order.recipes for index, fit in self._fitter.fits(recipe).items()}

    def _split(self, part: Part, seed: int) -> Split:
        seen = self.splits.final.train
        if part.kind in ("final", "whole"):
            return self.splits.final if part.kind == "final" else Split(seen, seen[:0])
        if part.kind == "fold":
            return self.splits.folds[part.index]
        random = np.random.default_rng(seed)
        if self.splits.folds:
            train, test = self.splits.folds[part.index]
        else:
            is_held = random.permutation(len(seen)) % self.splits.census.curve_folds == part.index
            train, test = seen[~is_held], seen[is_held]
        count = math.ceil(part.share * len(train))
        return Split(train[random.permutation(len(train)) < count] if self.rows.time is None else train[-count:], test)

    def _leave_out(self, terms: Terms, order: Order) -> dict[int, Fit]:
        stretch = range(order.part.index, order.part.stop)
        totals = {index: Fit() for recipe in order.recipes for index in recipe.candidates}
        unsolved = np.ones((len(order.recipes), len(stretch)), bool)
        if order.part.kind == "formula":
            for recipe, own in zip(order.recipes, unsolved, strict=True):
                totals[recipe.candidates[0]] = fit = self._by_formula(steps_of(recipe.estimators.open()[0])[0])
                own[:] = np.isnan(fit.arrays["prediction"]).reshape(len(stretch), -1).any(axis=1)
        for place in np.flatnonzero(unsolved.any(axis=0)).tolist():
            fitter = Fitter(terms, self.rows, Part("loo"), self.splits.leaving_out(stretch[place]))
            for recipe, own in zip(order.recipes, unsolved, strict=True):
                if own[place] and not all(totals[index].error for index in recipe.candidates):
                    for index, fit in fitter.fits(recipe).items():
                        _add_row(totals[index], fit, place, len(stretch))
        return totals

    def _by_formula(self, step: Any) -> Fit:
        began = time.perf_counter()
        if step.fit_intercept not in self._leverage:
            self._leverage[step.fit_intercept] = Leverage(self.rows, self.splits.final.train, step.fit_intercept)
        prediction = self._leverage[step.fit_intercept].predictions(step)
        return Fit(arrays={"prediction": prediction}, fit_time=time.perf_counter() - began)


def _add_row(total: Fit, fit: Fit, place: int, length: int) -> None:
    total.error = total.error or fit.error
    total.fit_time += fit.fit_time
    total.score_time += fit.score_time
    total.warnings += fit.warnings
    for name, values in fit.arrays.items():
        if name not in total.arrays:
            total.arrays[name] = np.zeros((length, *values.shape[1:]), values.dtype)
        total.arrays[name][place] = values[0]
