"""Fits and scores candidates on one split."""

import time
from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from daskeval.crossval.data.rows import Rows
from daskeval.crossval.data.splits import Split
from daskeval.crossval.models.loading import described
from daskeval.crossval.models.parcel import Parcel
from daskeval.crossval.models.traits import ScoreKind, score_kind, steps_of, takes_pairs, with_steps
from daskeval.crossval.outcomes import CONSTANT, Fit, count_nonzero, noting_warnings
from daskeval.crossval.plain.answers import answers, finer_margins
from daskeval.crossval.plain.ensembles import shortened, size_of
from daskeval.crossval.plain.orders import Part, Recipe, Terms
from daskeval.crossval.plain.stages import Stage, Step
from daskeval.crossval.scorer import Scores
from daskeval.errors import InputError
from daskeval.execution import check_cancelled


class Fitter:
    """Keeps the stages of its last fit, for the next one to start from."""

    def __init__(self, terms: Terms, rows: Rows, part: Part, split: Split) -> None:
        self.part = part
        self._terms, self._rows, self._split = terms, rows, split
        self._trail: list[tuple[Hashable, Stage]] = []

    def fits(self, recipe: Recipe) -> dict[int, Fit]:
        failures = []
        for named in (False, True) if self._terms.names else (False,):  # the estimator may look features up by name
            check_cancelled()
            try:
                return self._attempt(recipe, named)
            except Exception as error:
                failures.append(str(error) if isinstance(error, InputError) else described(error))
                if isinstance(error, InputError | MemoryError):
                    break
        if len(recipe.candidates) == 1:
            return {recipe.candidates[0]: Fit(error=" Given a DataFrame instead: ".join(dict.fromkeys(failures)))}
        members = zip(recipe.candidates, recipe.estimators.open(), strict=True)
        singles = [recipe.replace(candidates=(index,), estimators=Parcel([own])) for index, own in members]
        return {index: fit for single in singles for index, fit in self.fits(single).items()}

    def _attempt(self, recipe: Recipe, named: bool) -> dict[int, Fit]:
        estimators = recipe.estimators.open()
        last = steps_of(estimators[-1])[-1]
        kind = score_kind(last) if self._rows.classes else None
        self._terms.scoring.scorer(kind)  # a candidate that cannot be scored fails before it is fitted
        stage = self._stage(recipe, named)
        noted = list(stage.warnings)
        with noting_warnings(noted):
            began = time.perf_counter()
            largest = stage.fit(last, self._terms.threads)
            seconds = time.perf_counter() - began
        fits = {}
        for index, estimator in zip(recipe.candidates, estimators, strict=True):
            step, share = largest, 1.0
            if estimator is not estimators[-1]:
                size = size_of(steps_of(estimator)[-1])
                step, share = shortened(largest, size), size / size_of(last)
            fit = fits[index] = Fit(train_rows=len(self._split.train), fit_time=stage.fit_time + seconds * share)
            with noting_warnings(fit.warnings):
                self._score(fit, step, kind, stage)
            fit.warnings = list(dict.fromkeys(noted + fit.warnings))
            fit.nonzero = count_nonzero(step.model)
            if self._terms.keep_models:
                fit.model = Parcel(with_steps(estimator, (own.released() for own in (*stage.steps, step))))
        return fits

    def _stage(self, recipe: Recipe, named: bool) -> Stage:
        *leading, _ = steps = steps_of(recipe.estimators.open()[-1])
        pairs, is_blind, trail = takes_pairs(steps[0]), recipe.candidates == (CONSTANT,), self._trail
        for depth, key in enumerate([(named, pairs, is_blind), *recipe.leading]):
            if len(trail) <= depth or trail[depth][0] != key:
                del trail[depth:]
                if depth:
                    trail.append((key, trail[-1][1].through(leading[depth - 1], self._terms.threads)))
                else:
                    trail.append((key, self._first_stage(named, pairs, is_blind)))
        return trail[len(leading)][1]

    def _first_stage(self, named: bool, pairs: bool, is_blind: bool) -> Stage:
        rows, split, features = self._rows, self._split, self._rows.features
        if is_blind:
            features = np.empty((len(rows), 0))
        elif named:
            import pandas as pd

            features = pd.DataFrame(features, columns=list(self._terms.names), copy=False)

        def taken(index: np.ndarray) -> Any:
            some = features.take(index, axis=0) if type(features) is np.ndarray else _safe_indexing(features, index)
            return _safe_indexing(some, split.train, axis=1) if pairs else some

        return Stage(
            to_fit=(train := taken(split.train)),
            train=train if self.part.scores_training else None,
            test=taken(split.test) if len(split.test) else None,
            target=rows.target(split.train),
            weight=rows.weight_of(split.train),
        )

    def _score(self, fit: Fit, step: Step, kind: ScoreKind, stage: Stage) -> None:
        rows, split, scoring = self._rows, self._split, self._terms.scoring
        scorer = scoring.scorer(kind)

        def answered(features: Any, index: np.ndarray, with_scores: bool) -> dict[str, np.ndarray]:
            found = answers(step, features, rows, kind if with_scores else None)
            if wrong := [len(values) for values in found.values() if len(values) != len(index)]:
                raise ValueError(f"It gave {wrong[0]:,} predictions for {len(index):,} rows")
            return found

        def scored(features: Any, index: np.ndarray, found: dict[str, np.ndarray]) -> Scores:
            label, weight = rows.label[index], rows.weight_of(index)
            scores = scorer(label, found["prediction"], found.get("score"), weight)
            if scoring.by_margin and kind == "probabilities":
                margins = finer_margins(step, features, rows, found["score"])
                scores |= {} if margins is None else scoring.by_margin(label, found["prediction"], margins, weight)
            return scores

        if stage.test is not None:
            began = time.perf_counter()
            found = answered(stage.test, split.test, self._terms.keep_scores or scorer.needs_scores)
            fit.test = {} if self.part.kind == "loo" else scored(stage.test, split.test, found)
            fit.arrays = found if self.part.kind in ("fold", "loo") else {}
            fit.score_time = stage.score_time + time.perf_counter() - began
        if stage.train is not None:
            fit.train = scored(stage.train, split.train, answered(stage.train, split.train, scorer.needs_scores))
