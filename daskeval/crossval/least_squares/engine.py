"""Gathers each cell's factor, solves every candidate from those, and scores them."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from daskeval.crossval.data.rows import check_some_left
from daskeval.crossval.data.splits import Census, Place, check_sides
from daskeval.crossval.least_squares.blocks import Piece, Stream, table_pieces
from daskeval.crossval.least_squares.cells import FINAL, HELD_OUT, MOST_SPLITS, TRAINS, Cells, Layout
from daskeval.crossval.least_squares.factors import Factor
from daskeval.crossval.least_squares.passes import (
    Errors,
    Factors,
    errors_of,
    gather_errors,
    gather_factors,
    merge_errors,
    predict,
)
from daskeval.crossval.least_squares.solving import MOST_FEATURES, solve
from daskeval.crossval.models.parcel import Parcel
from daskeval.crossval.outcomes import CONSTANT, Fit, HeldOut, Outcome
from daskeval.crossval.scoring import Scoring
from daskeval.crossval.setting import Setting
from daskeval.execution.processes import Lanes, one_thread_each

_SOLVED_TOGETHER = 50
# These metrics see the rows only through their means and cross-products too, so they need no second pass.
_SQUARES_ONLY = {"mse", "rmse", "r2", "r2_variance_weighted", "explained_variance", "mean_error"}


class LeastSquares:
    @classmethod
    def open(cls, setting: Setting) -> "LeastSquares | None":
        """None if these features or splits need the plain fit. A user's own splitter may look at the features."""
        dataset, folding = setting.dataset, setting.folding
        if folding.kind == "loo" or folding.has_own_splitter or not 0 < (dataset.numeric_width() or 0) <= MOST_FEATURES:
            return None
        if folding.kind == "hash" and dataset.rows is None:
            return cls(setting, Layout.hashed(folding)) if folding.folds * folding.repeats <= MOST_SPLITS else None
        lanes, survey = setting.hold(Cells, dataset.without_features(), Cells.survey)
        census, layout = survey
        return cls(setting, layout, lanes, census) if layout else None

    def __init__(
        self, setting: Setting, layout: Layout, lanes: Lanes[Cells] | None = None, census: Census | None = None
    ) -> None:
        dataset = setting.dataset
        self._setting, self._layout = setting, layout
        self.scoring = Scoring(setting.spec, None)
        self._stream = Stream(dataset.columns, setting.folding, lanes, census.digest if census else "")
        self._pieces: list[Piece] = list(enumerate(dataset.packs))
        if dataset.rows:
            self._pieces = table_pieces(len(dataset.rows), dataset.rows.features.shape[1])
        self._solvers: Lanes[Any] = Lanes(tuple)
        setting.cleanup.callback(self._solvers.close)
        began = time.perf_counter()
        task = partial(gather_factors, self._stream, layout)
        self._factors = setting.executor.reduce(task, self._pieces, Factors.merged, title="Gathering cross-products")
        self._reading_time = time.perf_counter() - began
        self.census = census or self._hashed_census()
        self._coefficients: dict[int, list[np.ndarray]] = {}

    def outcomes(self, indices: list[int]) -> dict[int, Outcome]:
        if self._factors.incomplete:
            return {index: Outcome([Fit(error=self._incomplete())]) for index in indices}
        outcomes = {index: outcome for index in indices if (outcome := self._cached(index))}
        fresh = self._fitted([index for index in indices if index not in outcomes])
        for index, outcome in fresh.items():
            fits = [*outcome.fits, Fit(test=outcome.pooled, error=outcome.error)]
            for part, fit in zip([*self._layout.places, "pooled"], fits, strict=True):
                self._setting.cache.put(index, self.census, part, fit)
        outcomes |= fresh
        for index, outcome in outcomes.items():
            self._coefficients[index] = [fit.arrays["coefficients"] for fit in outcome.fits if not fit.error]
        return outcomes

    def refit(self, index: int) -> Fit:
        fit = self._solved([index], [FINAL], keep_models=True)[FINAL][index]
        if fit.error is None and self.census.test_rows:
            errors = self._errors({FINAL: fit.arrays["coefficients"][None]}, [HELD_OUT])
            fit.test = self.scoring.fullest.finish(errors.by_side[FINAL, HELD_OUT])
        return fit

    def held_out(self, index: int) -> Callable[[], Iterable[HeldOut]]:
        """They may not fit in memory, so each call reads the rows again."""
        return partial(self._held_out, index)

    def _held_out(self, index: int) -> Iterator[HeldOut]:
        models = dict(zip(self._layout.places, self._coefficients[index], strict=True))
        first = 0
        try:
            for block in (block for piece in self._pieces for block in self._stream.blocks(piece)):
                lines, found = np.array([np.ones(len(block.place)), *block.lines], float), []
                for (repeat, fold), model in models.items():
                    rows = np.flatnonzero((self._layout.roles[repeat][fold] == HELD_OUT)[block.cells[repeat]])
                    label, [prediction] = predict(model[None], lines.take(rows, axis=1))
                    folds, repeats = np.full((len(rows), 2), [fold, repeat], np.int32).T
                    found.append((block.place[rows] + first, folds, repeats, label, prediction))
                columns = [np.concatenate(values) for values in zip(*found, strict=True)]
                order = np.argsort(columns[0], kind="stable")
                yield HeldOut(*(values[order] for values in columns))
                first += block.read
        finally:
            if self._stream.lanes:
                self._stream.lanes.close()

    def _hashed_census(self) -> Census:
        factors, folding = self._factors, self._setting.folding
        check_some_left(factors.rows, factors.dropped)
        if not factors.incomplete:
            for place in self._layout.places + [FINAL] * bool(folding.test_size):
                check_sides(len(self._parts(place, TRAINS)), len(self._parts(place, HELD_OUT)))
        test_rows = factors.counts.get(folding.folds, 0)
        return Census(factors.rows, factors.dropped, test_rows, self._layout.places, digest=repr(folding))

    def _incomplete(self) -> str:
        name = self._setting.dataset.feature_names[min(self._factors.incomplete)]
        return (
            f"The feature {name!r} has a NaN, missing or infinite value, which least "
            "squares cannot take. Exclude it, or start the pipeline with sklearn.impute.SimpleImputer."
        )

    def _cached(self, index: int) -> Outcome | None:
        cache, parts = self._setting.cache, [*self._layout.places, "pooled"]
        found = [fit for part in parts if (fit := cache.get(index, self.census, part))]
        if len(found) < len(parts):
            return None
        *fits, pooled = found
        cache.reused += len(fits) * (index != CONSTANT)
        return Outcome(fits, pooled.test)

    def _fitted(self, indices: list[int]) -> dict[int, Outcome]:
        places, scorer = self._layout.places, self.scoring.fullest
        solved = self._solved(indices, places, self._setting.spec.keep_estimators)
        outcomes = {index: Outcome([solved[place][index] for place in places]) for index in indices}
        if not (sound := [index for index in indices if outcomes[index].error is None]):
            return outcomes
        began = time.perf_counter()
        models = {place: np.array([solved[place][i].arrays["coefficients"] for i in sound]) for place in places}
        errors = self._errors(models, [HELD_OUT, TRAINS]).by_side
        seconds, count = time.perf_counter() - began, len(sound) * len(places)
        for position, index in enumerate(sound):
            for place, fit in zip(places, outcomes[index].fits, strict=True):
                fit.test, fit.train = (scorer.finish([errors[place, role][position]]) for role in (HELD_OUT, TRAINS))
                fit.fit_time, fit.score_time = fit.fit_time + self._reading_time / count, seconds / count
            outcomes[index].pooled = scorer.finish([errors[place, HELD_OUT][position] for place in places])
        return outcomes

    def _parts(self, place: Place, role: int) -> list[Factor]:
        cells = ((place[0], cell) for cell in self._layout.cells(place, role).tolist())
        return [self._factors.by_cell[cell] for cell in cells if cell in self._factors.by_cell]

    def _solved(self, indices: list[int], places: Sequence[Place], keep_models: bool) -> dict[Place, dict[int, Fit]]:
        setting = self._setting
        groups = [indices[start : start + _SOLVED_TOGETHER] for start in range(0, len(indices), _SOLVED_TOGETHER)]
        parcels = [Parcel({index: setting.estimators[index] for index in group}) for group in groups]
        with one_thread_each():
            factors = [Factor.merged(self._parts(place, TRAINS)) for place in places]
        names = getattr(setting.dataset.rows and setting.dataset.rows.features, "columns", None)
        task = partial(self._solvers.run, solve, len(setting.spec.label), names, keep_models)
        solved: dict[Place, dict[int, Fit]] = {place: {} for place in places}
        for position, fits in setting.executor.map(task, list(product(factors, parcels)), title="Solving"):
            solved[places[position // len(parcels)]] |= fits
        return solved

    def _errors(self, models: dict[Place, np.ndarray], roles: Sequence[int]) -> Errors:
        scorer = self.scoring.fullest
        if _SQUARES_ONLY.issuperset(scorer.names):
            sides = {}
            for place, role in product(models, roles):
                with one_thread_each():
                    rows, weight = Factor.merged(self._parts(place, role)).stand_in()
                    sides[place, role] = errors_of(
                        scorer, models[place], np.vstack([np.ones(len(rows)), rows.T]), weight
                    )
            return Errors(0, sides)
        task = partial(gather_errors, self._stream, self._layout, scorer, models, roles)
        return self._setting.executor.reduce(task, self._pieces, partial(merge_errors, scorer), title="Scoring")
