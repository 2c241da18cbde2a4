"""Fits candidates as scikit-learn would, on workers that hold the rows in memory."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sklearn

from daskeval.crossval.estimators import ScoreKind, score_kind, steps_of
from daskeval.crossval.fitting import Terms
from daskeval.crossval.leverage import has_closed_form
from daskeval.crossval.orders import Order, Part, orders_for, recipes_for
from daskeval.crossval.outcomes import Census, Fit, HeldOut, Outcome, Scores
from daskeval.crossval.scoring import Scoring
from daskeval.crossval.setting import Setting
from daskeval.crossval.store import Shelf
from daskeval.crossval.workbench import Workbench
from daskeval.evaluation.scoring import Scorer
from daskeval.execution.processes import Lanes

CONSTANT = -1  # the index of the constant predictor, which is fitted beside the candidates

_STRETCHES = 32  # of leave-one-out's rows, each a task
_LONGEST_STRETCH = 500
_CURVE_SHARES = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0)


class _Truth(NamedTuple):
    """The held-out rows, split after split."""

    row: np.ndarray
    label: np.ndarray
    weight: np.ndarray | None
    sizes: list[int]


def _survey(bench: Workbench) -> tuple[Census, _Truth]:
    tests, rows = [split.test for split in bench.splits.folds], bench.rows
    index = np.concatenate(tests) if tests else bench.splits.final.train
    weight = None if rows.weight is None else rows.weight[index]
    return bench.census, _Truth(rows.number[index], rows.label[index], weight, list(map(len, tests)))


def _fill(lanes: Lanes[Workbench], terms: Terms, order: Order) -> dict[int, Fit]:
    return lanes.run(Workbench.fill, (terms, order))


def _taken(columns: Sequence[np.ndarray | None], rows: Any) -> list[Any]:
    return [None if values is None else values[rows] for values in columns]


class Plain:
    def __init__(self, setting: Setting, cleanup: ExitStack) -> None:
        self._setting = setting
        self._lanes = setting.lanes(setting.dataset)
        cleanup.push(lambda failure, *_: setting.release(self._lanes, failure is not None))
        self.census, self._truth = setting.ask(self._lanes, _survey)
        self.scoring = Scoring(setting.spec, self.census.classes)
        self._cache = setting.cache(self.census)
        self._shelf = cleanup.enter_context(closing(Shelf(setting.spec.temp_dir)))
        self.reused = 0

    def outcomes(self, indices: list[int]) -> dict[int, Outcome]:
        parts = {index: self._parts(index) for index in indices}
        extra = [] if self.census.places else [Part("whole")]
        fits: dict[int, dict[Part, Fit]] = defaultdict(dict)
        outcomes = {}
        wanted = {index: own + extra for index, own in parts.items()}
        for index, part, fit in self._fits(wanted, "Fitting", self._setting.spec.keep_estimators):
            self._shelf.put((index, part), fit.arrays)
            fits[index][part] = replace(fit, arrays={})
            if len(fits[index]) == len(wanted[index]):
                outcome = Outcome([fits[index][own] for own in parts[index]], whole=fits[index].get(Part("whole")))
                if outcome.fits and outcome.error is None:
                    outcome.pooled = self._scored(self.scoring.scorer(self._kind(index)), self._pooled(index))
                outcomes[index] = outcome
        if self._cache:
            self._cache.expire()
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

    def held_out(self, index: int) -> Iterator[HeldOut]:
        truth, found = self._truth, self._pooled(index)
        if self.census.places:
            repeat, fold = np.repeat(np.array(self.census.places, np.int32), truth.sizes, axis=0).T
        else:
            repeat, fold = np.zeros(len(truth.row), np.int32), np.arange(len(truth.row), dtype=np.int32)
        order = np.argsort(truth.row, kind="stable")
        columns = (truth.row, fold, repeat, truth.label, found["prediction"], found.get("score"))
        return iter([HeldOut(*_taken(columns, order))])

    def scores_by_row(self, index: int) -> list[float]:
        """Leave-one-out's stand-in for fold scores: each row's, or each tenth's if the metric needs more rows."""
        scorer, found = self.scoring.selecting_scorer(self._kind(index)), self._pooled(index)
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
        setting = self._setting
        missing: dict[Part, list[int]] = defaultdict(list)
        for index, parts in wanted.items():
            for part in parts:
                if self._cache and not keep_models and (fit := self._cache.get(index, part)):
                    self.reused += index != CONSTANT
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
        keep_scores = setting.products or self._cache is not None
        terms = Terms(
            self.scoring, self.census.digest, setting.threads_for(real), keep_models, keep_scores, sklearn.get_config()
        )
        with closing(setting.executor.map(partial(_fill, self._lanes, terms), orders, title=title)) as filled:  # type: ignore[type-var]
            for place, fits in filled:
                for index, fit in fits.items():
                    if self._cache and orders[place].part.kind != "final":
                        self._cache.put(index, orders[place].part, fit)
                    yield index, orders[place].part, fit

    def _kind(self, index: int) -> ScoreKind:
        return score_kind(steps_of(self._setting.estimators[index])[-1]) if self.census.classes else None

    def _pooled(self, index: int) -> dict[str, np.ndarray]:
        pieces: Sequence[dict[str, np.ndarray]] = [self._shelf.get((index, part)) for part in self._parts(index)]
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

    def _scored(self, scorer: Scorer, found: dict[str, np.ndarray], rows: slice = slice(None)) -> Scores:
        columns = (self._truth.label, found["prediction"], found.get("score"), self._truth.weight)
        return scorer(*_taken(columns, rows))
