"""Fits and scores candidates on rows in memory."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from daskeval.crossval.estimators import ScoreKind, described, score_kind, steps_of, takes_pairs, with_steps
from daskeval.crossval.orders import Part, Recipe
from daskeval.crossval.outcomes import Fit, Scores, count_nonzero, noting_warnings
from daskeval.crossval.parcel import Parcel
from daskeval.crossval.rows import Rows
from daskeval.crossval.scoring import Scoring, answers, finer_margins
from daskeval.crossval.sizes import shortened, size_of
from daskeval.crossval.splits import Split
from daskeval.crossval.stages import Stage, Step
from daskeval.errors import InputError
from daskeval.execution import check_cancelled


@dataclass(frozen=True)
class Terms:
    """What all fits of one pass have in common."""

    scoring: Scoring
    digest: str  # of the splits
    threads: int
    keep_models: bool
    keep_scores: bool  # of held-out rows, even if no metric needs them
    config: dict[str, Any]  # scikit-learn's, which belongs to the caller's thread


class Fitter:
    """Keeps the stages of its last fit, for the next one to start from."""

    def __init__(self, rows: Rows, names: Sequence[str]) -> None:
        self._rows = rows
        self._names = names  # of the features, if they are an array made from named columns
        self._origin: tuple[Any, ...] = ()
        self._trail: list[tuple[str, Stage]] = []

    def fits(self, terms: Terms, recipe: Recipe, part: Part, split: Split) -> dict[int, Fit]:
        failures = []
        for named in (False, True) if self._names else (False,):  # the estimator may look its features up by name
            check_cancelled()
            try:
                return self._attempt(terms, recipe, part, split, named)
            except Exception as error:
                failures.append(str(error) if isinstance(error, InputError) else described(error))
                if isinstance(error, InputError | MemoryError):
                    break
        if len(recipe.candidates) == 1:
            return {recipe.candidates[0]: Fit(error=" Given a DataFrame instead: ".join(dict.fromkeys(failures)))}
        members = zip(recipe.candidates, recipe.estimators.open(), strict=True)
        singles = [replace(recipe, candidates=(index,), estimators=Parcel([own])) for index, own in members]
        return {index: fit for single in singles for index, fit in self.fits(terms, single, part, split).items()}

    def _attempt(self, terms: Terms, recipe: Recipe, part: Part, split: Split, named: bool) -> dict[int, Fit]:
        estimators = recipe.estimators.open()
        last = steps_of(estimators[-1])[-1]
        kind = score_kind(last) if self._rows.classes else None
        terms.scoring.scorer(kind)  # a candidate that cannot be scored fails before it is fitted
        stage = self._stage(terms, recipe, part, split, named)
        noted = list(stage.warnings)
        with noting_warnings(noted):
            began = time.perf_counter()
            step = stage.fit(last, terms.threads)
            seconds = time.perf_counter() - began
        fits = {}
        for index, estimator in zip(recipe.candidates, estimators, strict=True):
            predictor, share = _Predictor(step, step.model, {}, kind), 1.0
            if estimator is not estimators[-1]:
                size = size_of(steps_of(estimator)[-1])
                predictor, share = _Predictor(step, *shortened(step.model, size), kind), size / size_of(last)
            fit = fits[index] = Fit(train_rows=len(split.train), fit_time=stage.fit_time + seconds * share)
            with noting_warnings(fit.warnings):
                self._score(fit, terms, predictor, stage, part, split)
            fit.warnings = list(dict.fromkeys(noted + fit.warnings))
            fit.nonzero = count_nonzero(step.model)
            if terms.keep_models:
                fit.model = Parcel(with_steps(estimator, (own.released() for own in (*stage.steps, step))))
        return fits

    def _stage(self, terms: Terms, recipe: Recipe, part: Part, split: Split, named: bool) -> Stage:
        *leading, _ = steps = steps_of(recipe.estimators.open()[-1])
        pairs = takes_pairs(steps[0])
        if self._origin != (part, named, pairs):
            self._origin, self._trail = (), []
            features = self._frame if named else self._rows.features
            first = Stage.first(features, self._rows, split, pairs=pairs, scores_training=part.scores_training)
            self._origin, self._trail = (part, named, pairs), [("", first)]
        for depth, (key, transformer) in enumerate(zip(recipe.leading, leading, strict=True), start=1):
            if len(self._trail) <= depth or self._trail[depth][0] != key:
                del self._trail[depth:]
                self._trail.append((key, self._trail[-1][1].through(transformer, terms.threads)))
        return self._trail[len(leading)][1]

    @cached_property
    def _frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self._rows.features, columns=list(self._names), copy=False)

    def _score(self, fit: Fit, terms: Terms, predictor: "_Predictor", stage: Stage, part: Part, split: Split) -> None:
        rows, scorer = self._rows, terms.scoring.scorer(predictor.kind)

        def scored(features: Any, index: np.ndarray, found: dict[str, np.ndarray]) -> Scores:
            label, weight = rows.label[index], None if rows.weight is None else rows.weight[index]
            scores = scorer(label, found["prediction"], found.get("score"), weight)
            if (by_margin := terms.scoring.by_margin) and predictor.kind == "probabilities":
                margins = finer_margins(predictor.model, partial(predictor.ask, features), rows, found["score"])
                scores |= {} if margins is None else by_margin(label, found["prediction"], margins, weight)
            return scores

        if stage.test is not None:
            began = time.perf_counter()
            found = predictor.answers(
                stage.test, len(split.test), rows, with_scores=terms.keep_scores or scorer.needs_scores
            )
            fit.test = {} if part.kind == "loo" else scored(stage.test, split.test, found)
            fit.arrays = found if part.kind in ("fold", "loo") else {}
            fit.score_time = stage.score_time + time.perf_counter() - began
        if stage.train is not None:
            found = predictor.answers(stage.train, len(split.train), rows, with_scores=scorer.needs_scores)
            fit.train = scored(stage.train, split.train, found)


@dataclass(frozen=True)
class _Predictor:
    step: Step
    model: Any
    keywords: dict[str, Any]
    kind: ScoreKind

    def ask(self, features: Any, method: str) -> Any:
        return getattr(self.model, method)(self.step.input(features), **self.keywords)

    def answers(self, features: Any, count: int, rows: Rows, with_scores: bool) -> dict[str, np.ndarray]:
        found = answers(self.model, partial(self.ask, features), rows, self.kind if with_scores else None)
        if wrong := [len(values) for values in found.values() if len(values) != count]:
            raise ValueError(f"It gave {wrong[0]:,} predictions for {count:,} rows")
        return found
