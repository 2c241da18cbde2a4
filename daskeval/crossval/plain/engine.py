"""Orders the fits that the cache lacks, and gathers them into each candidate's outcome."""

import math
import os
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
import sklearn

from daskeval.crossval.models.traits import ScoreKind, score_kind, steps_of
from daskeval.crossval.outcomes import CONSTANT, Fit, HeldOut, Outcome
from daskeval.crossval.plain.leverage import has_closed_form
from daskeval.crossval.plain.orders import Part, Terms, orders_for, recipes_for
from daskeval.crossval.plain.workbench import Workbench
from daskeval.crossval.scorer import Scorer, Scores
from daskeval.crossval.scoring import Scoring
from daskeval.crossval.setting import Setting
from daskeval.errors import RunError

_IN_MEMORY = 256 << 20  # bytes of predictions; more go to a file
_STRETCHES = 32  # of leave-one-out's rows, each a task
_LONGEST_STRETCH = 500
_CURVE_SHARES = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0)


def _taken(columns: Sequence[np.ndarray | None], rows: Any) -> list[Any]:
    return [None if values is None else values[rows] for values in columns]


class Plain:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._lanes, survey = setting.hold(Workbench, setting.dataset, Workbench.survey)
        self.census, self._truth = survey
        self.scoring = Scoring(setting.spec, self.census.classes)
        # Every candidate's held-out predictions wait here until the winner is known.
        self._shelf = setting.cleanup.enter_context(SpooledTemporaryFile(_IN_MEMORY, dir=setting.spec.temp_dir))  # noqa: SIM115
        self._shelved: dict[tuple[int, Part], int] = {}

    def outcomes(self, indices: list[int]) -> dict[int, Outcome]:
        parts = {index: self._parts(index) for index in indices}
        extra = [] if self.census.places else [Part("whole")]
        fits: dict[int, dict[Part, Fit]] = defaultdict(dict)
        outcomes = {}
        wanted = {index: own + extra for index, own in parts.items()}
        for index, part, fit in self._fits(wanted, "Fitting", self._setting.spec.keep_estimators):
            self._shelve(index, part, fit.arrays)
            fits[index][part] = replace(fit, arrays={})
            if len(fits[index]) == len(wanted[index]):
                outcome = Outcome([fits[index][own] for own in parts[index]], whole=fits[index].get(Part("whole")))
                if outcome.fits and outcome.error is None:
                    outcome.pooled = self._scored(self.scoring.scorer(self._kind(index)), self._pooled(index))
                outcomes[index] = outcome
        return outcomes

    def refit(self, index: int) -> Fit:
        [(_, _, fit)] = self._fits({index: [Part("final")]}, "Refitting the winner", keep_models=True)
        return fit

    def learning_curve(self, index: int) -> list[list[Fit]]:
        """The fits at each share of the training rows."""
        folds = range(self.census.curve_folds)
        parts = [[Part("curve", fold, share=share) for fold in folds] for share in _CURVE_SHARES]
        wanted = {index: [part for own in reversed(parts) for part in own]}
        fits = {part: fit for _, part, fit in self._fits(wanted, "Learning curve", keep_models=False)}
        return [[fits[part] for part in own] for own in parts]

    def held_out(self, index: int) -> Callable[[], Iterable[HeldOut]]:
        truth, found = self._truth, self._pooled(index)
        if self.census.places:
            repeat, fold = np.repeat(np.array(self.census.places, np.int32), truth.sizes, axis=0).T
        else:
            repeat, fold = np.zeros(len(truth.row), np.int32), np.arange(len(truth.row), dtype=np.int32)
        order = np.argsort(truth.row, kind="stable")
        columns = (truth.row, fold, repeat, truth.label, found["prediction"], found.get("score"))
        chunks = [HeldOut(*_taken(columns, order))]
        return lambda: chunks

    def scores_by_row(self, index: int) -> list[float]:
        """Leave-one-out's stand-in for fold scores: each row's, or each tenth's if the metric needs more rows."""
        scorer, found = self.scoring.scorer_of([self.scoring.selecting], scores=self._kind(index)), self._pooled(index)
        count = len(self._truth.row)
        for blocks in (min(count, 1000), min(count, 10)):
            scores = [self._scored(scorer, found, slice(k, None, blocks)).get(scorer.names[0]) for k in range(blocks)]
            if None not in scores:
                break
        return [score for score in scores if score is not None]

    def _parts(self, index: int) -> list[Part]:
        if self.census.places:
            return [Part("fold", fold) for fold in range(len(self.census.places))]
        count = len(self._truth.row)
        if index == CONSTANT:  # without each row it would lean away from that row, and seem worse than it is
            return []
        if has_closed_form(self._setting.estimators[index]) and self._setting.dataset.numeric_width():
            return [Part("formula", 0, count)]
        length = min(math.ceil(count / _STRETCHES), _LONGEST_STRETCH)
        return [Part("loo", start, min(start + length, count)) for start in range(0, count, length)]

    def _fits(self, wanted: dict[int, list[Part]], title: str, keep_models: bool) -> Iterator[tuple[int, Part, Fit]]:
        setting, cache = self._setting, self._setting.cache
        missing: dict[Part, list[int]] = defaultdict(list)
        for index, parts in wanted.items():
            for part in parts:
                if not keep_models and (fit := cache.get(index, self.census, part)):
                    cache.reused += index != CONSTANT
                    yield index, part, fit
                else:
                    missing[part].append(index)
        recipes = {
            indices: recipes_for({index: setting.estimators[index] for index in indices}, share_sizes=not keep_models)
            for indices in set(map(tuple, missing.values()))
        }
        work = [(part, recipes[tuple(indices)]) for part, indices in missing.items()]
        orders = list(orders_for(work, setting.executor.cores))
        real = sum(any(recipe.candidates != (CONSTANT,) for recipe in order.recipes) for order in orders)
        terms = Terms(
            scoring=self.scoring,
            digest=self.census.digest,
            seed=setting.spec.seed,
            names=() if setting.dataset.columns.as_frame else setting.dataset.columns.feature_names,
            threads=setting.threads_for(real),
            keep_models=keep_models,
            keep_scores=setting.products or setting.spec.cache is not None,
            config=sklearn.get_config(),
        )
        fill = partial(self._lanes.run, Workbench.fill, terms)
        with closing(setting.executor.map(fill, orders, title=title)) as filled:  # type: ignore[type-var]
            for place, fits in filled:
                for index, fit in fits.items():
                    if orders[place].part.kind != "final":
                        cache.put(index, self.census, orders[place].part, fit)
                    yield index, orders[place].part, fit

    def _kind(self, index: int) -> ScoreKind:
        return score_kind(steps_of(self._setting.estimators[index])[-1]) if self.census.classes else None

    def _shelve(self, index: int, part: Part, arrays: dict[str, np.ndarray]) -> None:
        try:
            self._shelved[index, part] = self._shelf.seek(0, os.SEEK_END)
            pickle.dump(arrays, self._shelf, protocol=5)
        except OSError as error:
            raise RunError(f"Cannot set predictions aside: {error}. Give --temp-dir a folder with room.") from None

    def _pooled(self, index: int) -> dict[str, np.ndarray]:
        pieces = []
        for part in self._parts(index):
            self._shelf.seek(self._shelved[index, part])
            pieces.append(pickle.load(self._shelf))
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

    def _scored(self, scorer: Scorer, found: dict[str, np.ndarray], rows: slice = slice(None)) -> Scores:
        columns = (self._truth.label, found["prediction"], found.get("score"), self._truth.weight)
        return scorer(*_taken(columns, rows))
