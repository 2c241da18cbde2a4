"""What a worker holds during a search, and the orders that it fills there, each in a lane."""

import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from daskeval.crossval.cells import Layout, lay_out
from daskeval.crossval.dataset import Dataset
from daskeval.crossval.estimators import steps_of
from daskeval.crossval.fitting import Fitter, Terms
from daskeval.crossval.folding import Folding
from daskeval.crossval.leverage import Leverage
from daskeval.crossval.orders import Order, Part
from daskeval.crossval.outcomes import Census, Fit
from daskeval.crossval.rows import Rows
from daskeval.crossval.splits import Split, Splits, split_rows
from daskeval.errors import RunError


@dataclass
class Workbench:
    rows: Rows
    splits: Splits
    seed: int
    names: tuple[str, ...]

    @classmethod
    def load(cls, dataset: Dataset, folding: Folding, threads: int) -> "Workbench":
        rows = dataset.load(threads)
        names = () if dataset.columns.as_frame else dataset.columns.feature_names
        return cls(rows, split_rows(rows, folding), folding.seed, names)

    def __post_init__(self) -> None:
        self._fitter = Fitter(self.rows, self.names)
        self._leverage: dict[bool, Leverage] = {}
        self._kinds: set[type] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workbench, (self.rows, self.splits, self.seed, self.names)

    @cached_property
    def census(self) -> Census:
        rows, (seen, test) = self.rows, self.splits.final
        weight = None if rows.weight is None else rows.weight[seen]
        sizes = np.bincount(rows.label[seen], weight) if rows.classes else None
        return Census(
            rows=len(rows),
            dropped=rows.dropped,
            test_rows=len(test),
            places=self.splits.places(),
            digest=self.splits.digest(),
            notes=self.splits.notes,
            classes=rows.classes,
            class_values=rows.class_values,
            largest_class_share=None if sizes is None else float(sizes.max() / sizes.sum()),
        )

    @cached_property
    def cells(self) -> tuple[Layout, np.ndarray] | None:
        return lay_out(self.splits, len(self.rows))

    def check_splits(self, digest: str) -> None:
        if self.census.digest != digest:
            raise RunError("Two workers split the rows differently. Give the splitter a fixed random_state.")

    def fill(self, request: tuple[Terms, Order]) -> dict[int, Fit]:
        terms, order = request
        self.check_splits(terms.digest)
        # Looking for thread pools takes milliseconds, and only a new kind of estimator can have brought one.
        kinds = {type(step) for recipe in order.recipes for step in steps_of(recipe.estimators.open()[0])}
        if not kinds <= self._kinds:
            self._kinds |= kinds
            self._thread_pools = ThreadpoolController()
        with self._thread_pools.limit(limits=terms.threads), sklearn.config_context(**terms.config):
            if order.part.kind in ("loo", "formula"):
                return self._leave_out(terms, order)
            split, fits = self._split(order.part), dict[int, Fit]()
            for recipe in order.recipes:
                fits |= self._fitter.fits(terms, recipe, order.part, split)
            return fits

    def _split(self, part: Part) -> Split:
        seen = self.splits.final.train
        if part.kind in ("final", "whole"):
            return self.splits.final if part.kind == "final" else Split(seen, seen[:0])
        if part.kind == "fold":
            return self.splits.folds[part.index]
        random = np.random.default_rng(self.seed)
        if self.splits.folds:
            train, test = self.splits.folds[part.index]
        else:
            is_held = random.permutation(len(seen)) % self.census.curve_folds == part.index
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
            split = self.splits.leaving_out(stretch[place])
            for recipe, own in zip(order.recipes, unsolved, strict=True):
                if own[place] and not all(totals[index].error for index in recipe.candidates):
                    for index, fit in self._fitter.fits(terms, recipe, Part("loo", stretch[place]), split).items():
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
