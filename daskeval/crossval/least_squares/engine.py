"""Gathers each cell's factor, solves every candidate from those, and scores them."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from operator import call

import numpy as np

from daskeval.crossval.context import SearchContext
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.splits import SplitId, SplitInfo, check_both_sides
from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.fits import CONSTANT, CandidateResult, FitResult, OutOfFold
from daskeval.crossval.least_squares.cells import FINAL, MAX_SPLITS, CellAssignment, CellSides, Side
from daskeval.crossval.least_squares.factors import GramFactor
from daskeval.crossval.least_squares.passes import (
    CellFactors,
    ErrorStates,
    errors_of,
    gather_errors,
    gather_factors,
    merge_errors,
    predict,
)
from daskeval.crossval.least_squares.reading import CellBatch, CellReader, row_ranges
from daskeval.crossval.least_squares.solving import MAX_FEATURES, Solver, SolveTask
from daskeval.crossval.scoring import Scoring
from daskeval.execution import Call, Executor, Kept
from daskeval.execution.host import thread_limit
from daskeval.execution.local import LocalExecutor
from daskeval.execution.processes import ProcessPool, keep_pool
from daskeval.sources import check_marks
from daskeval.usercode.pickling import portable
from daskeval.validation import check_some_rows

_CANDIDATES_PER_TASK = 50
_POOLED = "pooled"  # names a candidate's pooled scores in the cache
# These metrics see the rows only through their means and cross-products too, so they need no second pass.
_SQUARES_ONLY = {"mse", "rmse", "r2", "r2_variance_weighted", "explained_variance", "mean_error"}


class LeastSquaresEngine:
    """The `Engine` for estimators that `is_least_squares` accepts. Opening it runs the first pass."""

    @classmethod
    def open(cls, context: SearchContext) -> "LeastSquaresEngine | None":
        """Return None if these features, splits or options need the general engine."""
        dataset = context.dataset
        config = context.split_config
        if config.strategy == "loo" or config.splitter_kind == "custom":  # which may look at the features
            return None
        if context.spec.fit_params or context.asked.scorers or dataset.roles.query or dataset.roles.operands:
            return None
        if not 0 < dataset.numeric_width() <= MAX_FEATURES:
            return None
        if config.strategy == "hash" and dataset.in_memory is None and config.outer_fold is None:
            if config.folds * config.repeats > MAX_SPLITS:
                return None
            return cls(context, CellReader(dataset.roles, config), CellSides.of_hash_split(config))
        assignment, (info, sides) = context.keep(_assigning(context, context.executor), "Reading rows")
        if sides is None:
            return None
        return cls(context, CellReader(dataset.roles, config, info.digest), sides, assignment, info)

    def __init__(
        self,
        context: SearchContext,
        reader: CellReader,
        sides: CellSides,
        assignment: Kept | None = None,
        split_info: SplitInfo | None = None,
    ) -> None:
        self._context = context
        self._reader = reader
        self._sides = sides
        self._ranges = row_ranges(context.dataset, assignment)
        self._coefficients: dict[int, list[np.ndarray]] = {}  # by candidate and split
        self.scoring = Scoring(context.spec, context.asked, classes=None)

        table = context.dataset.in_memory.features if context.dataset.in_memory else None
        solver = Call(partial(Solver, len(context.spec.label), getattr(table, "columns", None)))
        self._solver = keep_pool(solver, context.executor, context.cleanup, context.spec.temp_dir, title="Preparing")

        began = time.perf_counter()
        task = partial(gather_factors, reader, sides)
        self._cells = context.executor.reduce(task, self._ranges, CellFactors.merged, title="Gathering cross-products")
        check_marks(self._cells.tally)
        self._reading_time = time.perf_counter() - began
        self.split_info = split_info or self._hash_split_info()

    def evaluate_candidates(self, candidates: list[int]) -> dict[int, CandidateResult]:
        if self._cells.incomplete_features:
            return {index: CandidateResult([FitResult(error=self._incomplete_message())]) for index in candidates}
        results = {}
        for index in candidates:
            cached = self._from_cache(index)
            if cached:
                results[index] = cached
        for index, result in self._fit_and_score([index for index in candidates if index not in results]).items():
            self._to_cache(index, result)
            results[index] = result
        for index, result in results.items():
            self._coefficients[index] = [fit.arrays["coefficients"] for fit in result.fits if not fit.error]
        return results

    def refit(self, candidate: int) -> FitResult:
        fit = self._solve([candidate], [FINAL], keep_models=True)[FINAL][candidate]
        if fit.error is None and self.split_info.test_rows:
            errors = self._errors({FINAL: fit.arrays["coefficients"][None]}, [Side.TEST])
            fit.test = self.scoring.fullest.finish(errors.by_side[FINAL, Side.TEST])
        return fit

    def out_of_fold(self, candidate: int) -> Callable[[], Iterable[OutOfFold]]:
        """The predictions may not fit in memory, so each call of the function reads the rows again."""
        return partial(self._predict_again, self._coefficients[candidate])

    def _predict_again(self, models: list[np.ndarray]) -> Iterator[OutOfFold]:
        assignment = None
        if self._ranges[0].upstream:  # the search has let go of it
            here = LocalExecutor(self._context.spec)
            [(_, (assignment, _))] = here.map(call, [_assigning(self._context, here)], title="Reading rows")
        first_number = 0
        for rows in self._ranges:
            for batch in self._reader.batches(rows.resolved(assignment)):
                yield self._predict_batch(models, batch, first_number)
                first_number += batch.rows_read

    def _predict_batch(self, models: list[np.ndarray], batch: CellBatch, first_number: int) -> OutOfFold:
        design = np.array([np.ones(len(batch.offsets)), *batch.columns], float)
        by_split = []
        for split, model in zip(self._sides.split_ids, models, strict=True):
            rows = np.flatnonzero(self._sides.is_on(split, Side.TEST)[batch.cells[split.repeat]])
            label, [prediction] = predict(model[None], design.take(rows, axis=1))
            fold = np.full(len(rows), split.fold, np.int32)
            repeat = np.full(len(rows), split.repeat, np.int32)
            by_split.append((batch.offsets[rows] + first_number, fold, repeat, label, prediction))
        return OutOfFold(*map(np.concatenate, zip(*by_split, strict=True))).sorted_by_row()

    def _hash_split_info(self) -> SplitInfo:
        """Describe a hash split of files, whose rows the first pass has counted."""
        cells = self._cells
        config = self._context.split_config
        split_ids = self._sides.split_ids
        check_some_rows(cells.rows, cells.dropped)
        if not cells.incomplete_features:
            for split in [*split_ids, FINAL] if config.test_size else split_ids:
                check_both_sides(len(self._factors_on(split, Side.TRAIN)), len(self._factors_on(split, Side.TEST)))
        return SplitInfo(
            rows=cells.rows,
            dropped=cells.dropped,
            test_rows=cells.rows_by_cell[config.folds],
            split_ids=split_ids,
            digest=repr(config),
            variance_ratio=1 / config.folds,
            held_out_rows=(cells.rows - cells.rows_by_cell[config.folds]) / config.folds,
            held_out_ratio=1 / (config.folds - 1),
        )

    def _incomplete_message(self) -> str:
        name = self._context.dataset.feature_names[min(self._cells.incomplete_features)]
        return (
            f"The feature {name!r} has a NaN, missing or infinite value, which least "
            "squares cannot take. Exclude it, or start the pipeline with sklearn.impute.SimpleImputer."
        )

    def _from_cache(self, candidate: int) -> CandidateResult | None:
        cache = self._context.cache
        entries = [cache.get(candidate, self.split_info, name) for name in [*self._sides.split_ids, _POOLED]]
        found = [fit for fit in entries if fit]
        if len(found) < len(entries):
            return None
        *fits, pooled = found
        if candidate != CONSTANT:
            cache.reused += len(fits)
        return CandidateResult(fits, pooled.test)

    def _to_cache(self, candidate: int, result: CandidateResult) -> None:
        if result.error:
            return
        cache = self._context.cache
        for split, fit in zip(self._sides.split_ids, result.fits, strict=True):
            cache.put(candidate, self.split_info, split, fit)
        cache.put(candidate, self.split_info, _POOLED, FitResult(test=result.pooled))

    def _fit_and_score(self, candidates: list[int]) -> dict[int, CandidateResult]:
        splits = self._sides.split_ids
        solved = self._solve(candidates, splits, self._context.spec.keep_estimators)
        results = {}
        for index in candidates:
            results[index] = CandidateResult([solved[split][index] for split in splits])
        fitted = [result for result in results.values() if result.error is None]
        if fitted:
            self._add_scores(fitted)
        return results

    def _add_scores(self, results: list[CandidateResult]) -> None:
        splits = self._sides.split_ids
        scorer = self.scoring.fullest
        began = time.perf_counter()
        models = {}
        for position, split in enumerate(splits):
            models[split] = np.array([result.fits[position].arrays["coefficients"] for result in results])
        states = self._errors(models, [Side.TEST, Side.TRAIN]).by_side
        scoring_time = time.perf_counter() - began
        fit_count = len(results) * len(splits)
        for model, result in enumerate(results):
            for split, fit in zip(splits, result.fits, strict=True):
                fit.test = scorer.finish([states[split, Side.TEST][model]])
                fit.train = scorer.finish([states[split, Side.TRAIN][model]])
                fit.fit_time += self._reading_time / fit_count
                fit.score_time = scoring_time / fit_count
            result.pooled = scorer.finish([states[split, Side.TEST][model] for split in splits])

    def _factors_on(self, split: SplitId, side: Side) -> list[GramFactor]:
        """List the factors of the cells on one side of a split. An empty cell has none."""
        keys = [(split.repeat, cell) for cell in np.flatnonzero(self._sides.is_on(split, side)).tolist()]
        return [self._cells.factors[key] for key in keys if key in self._cells.factors]

    def _solve(
        self, candidates: list[int], splits: Sequence[SplitId], keep_models: bool
    ) -> dict[SplitId, dict[int, FitResult]]:
        context = self._context
        groups = []
        for start in range(0, len(candidates), _CANDIDATES_PER_TASK):
            members = candidates[start : start + _CANDIDATES_PER_TASK]
            groups.append(portable({index: context.estimators[index] for index in members}))
        with thread_limit(1):
            factors = [GramFactor.merged(self._factors_on(split, Side.TRAIN)) for split in splits]
        tasks = [SolveTask(factor, group, keep_models) for factor, group in product(factors, groups)]
        solved: dict[SplitId, dict[int, FitResult]] = {split: {} for split in splits}
        calls = [Call(partial(_solve_in, task=task), (self._solver,)) for task in tasks]
        for position, fits in context.map(call, calls, "Solving"):
            solved[splits[position // len(groups)]] |= fits
        return solved

    def _errors(self, models: dict[SplitId, np.ndarray], sides: Sequence[Side]) -> ErrorStates:
        """Score each split's models from the factors if the metrics allow, and else in a second pass."""
        scorer = self.scoring.fullest
        if not _SQUARES_ONLY.issuperset(scorer.requests):
            task = partial(gather_errors, self._reader, self._sides, scorer, models, sides)
            return self._context.executor.reduce(task, self._ranges, partial(merge_errors, scorer), title="Scoring")
        errors = ErrorStates()
        with thread_limit(1):
            for split, side in product(models, sides):
                rows, weight = GramFactor.merged(self._factors_on(split, side)).equivalent_rows()
                design = np.vstack([np.ones(len(rows)), rows.T])
                errors.by_side[split, side] = errors_of(scorer, models[split], design, weight)
        return errors


def _assigning(context: SearchContext, executor: Executor) -> Call:
    """Return the call that reads all but the files' features, and sorts the rows into cells."""
    return Call(
        partial(_assigned, config=context.split_config), (context.dataset.without_features().loading(executor),)
    )


def _assigned(data: TrainingData, config: SplitConfig) -> tuple[CellAssignment, tuple[SplitInfo, CellSides | None]]:
    assignment = CellAssignment(data, config)
    return assignment, (assignment.split_info, assignment.sides)


def _solve_in(pool: ProcessPool, task: SolveTask) -> dict[int, FitResult]:
    return pool.run(Solver.solve, task)
