"""Runs the fits that the cache lacks, and gathers them into each candidate's result."""

import math
import os
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from tempfile import SpooledTemporaryFile

import numpy as np
import sklearn

from daskeval.crossval.context import SearchContext
from daskeval.crossval.fits import CONSTANT, CandidateResult, FitResult, OutOfFold
from daskeval.crossval.fitting.context import FitContext
from daskeval.crossval.fitting.leverage import has_closed_form
from daskeval.crossval.fitting.tasks import FitConfig, FitRows, FitTask, SharedFit, pack_tasks, share_fits
from daskeval.crossval.models.traits import score_kind, steps_of
from daskeval.crossval.scorer import ScoreKind, Scores
from daskeval.crossval.scoring import Responses, Scoring
from daskeval.errors import RunError

_PREDICTION_BYTES_IN_MEMORY = 256 << 20  # more go to a file
_LOO_TASKS = 32
_MAX_LOO_ROWS_PER_TASK = 500
_LOO_BLOCK_COUNTS = (1000, 10)
_CURVE_SHARES = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
_ALL_ROWS = FitRows("all")


class FitEngine:
    """The `Engine` for any estimator."""

    def __init__(self, context: SearchContext) -> None:
        self._context = context
        self._on_workers, summary = context.load_on_workers(context.dataset, FitContext, FitContext.summary)
        self.split_info, self._held_out = summary
        self.scoring = Scoring(context.spec, self.split_info.classes, self.split_info.is_leave_one_out)
        self._predictions = context.cleanup.enter_context(closing(_PredictionStore(context.spec.temp_dir)))

    def evaluate_candidates(self, candidates: list[int]) -> dict[int, CandidateResult]:
        wanted = {index: self._held_out_fits(index) for index in candidates}
        if self.split_info.is_leave_one_out:
            wanted = {index: [*rows, _ALL_ROWS] for index, rows in wanted.items()}
        finished: dict[int, dict[FitRows, FitResult]] = defaultdict(dict)
        results = {}
        for index, rows, fit in self._fit(wanted, "Fitting", keep_models=self._context.spec.keep_estimators):
            self._predictions.put(index, rows, fit.arrays)
            finished[index][rows] = replace(fit, arrays={})
            if len(finished[index]) == len(wanted[index]):  # so it is pooled while other candidates are being fitted
                results[index] = self._candidate_result(index, finished[index])
        return results

    def refit(self, candidate: int) -> FitResult:
        thresholds: Scores = {}
        if self.split_info.test_rows and self.scoring.thresholded:
            thresholds = self.scoring.choose_thresholds(self._score_kind(candidate), self._pooled(candidate))
        wanted = {candidate: [FitRows("final")]}
        [(_, _, fit)] = self._fit(wanted, "Refitting the winner", keep_models=True, thresholds=thresholds)
        return fit

    def out_of_fold(self, candidate: int) -> Callable[[], Iterable[OutOfFold]]:
        row_number = self._held_out.row_number
        if self.split_info.is_leave_one_out:
            repeat = np.zeros(len(row_number), np.int32)
            fold = np.arange(len(row_number), dtype=np.int32)
        else:
            split_ids = np.array(self.split_info.split_ids, np.int32)
            repeat, fold = np.repeat(split_ids, self._held_out.split_sizes, axis=0).T
        pooled = self._pooled(candidate)
        chunks = [OutOfFold(row_number, fold, repeat, pooled.label, pooled.prediction, pooled.score).sorted_by_row()]
        return lambda: chunks

    def learning_curve_fits(self, candidate: int) -> list[list[FitResult]]:
        """Fit a candidate on growing shares of the training rows. The results are by share, and then by fold."""
        by_share = []
        for share in _CURVE_SHARES:
            by_share.append([FitRows("curve", fold, share=share) for fold in range(self.split_info.curve_folds)])
        largest_first = [rows for folds in reversed(by_share) for rows in folds]
        fits = {rows: fit for _, rows, fit in self._fit({candidate: largest_first}, "Learning curve")}
        return [list(map(fits.__getitem__, folds)) for folds in by_share]

    def scores_by_row(self, candidate: int) -> list[float | None]:
        """Stand in for leave-one-out's fold scores: score each row, or each tenth if the metric needs more rows."""
        spec = replace(self._context.spec, metric=(self.scoring.selecting,), positive=self.scoring.positive)
        scoring = Scoring(spec, self.split_info.classes)
        kind = self._score_kind(candidate)
        pooled = self._pooled(candidate)
        for most_blocks in _LOO_BLOCK_COUNTS:
            count = min(len(pooled.label), most_blocks)
            blocks = (pooled.take(slice(first, None, count)) for first in range(count))
            scores = [scoring.score(kind, block)[scoring.selecting] for block in blocks]
            if None not in scores:
                break
        return scores

    def _held_out_fits(self, candidate: int) -> list[FitRows]:
        """List the fits that together predict every held-out row."""
        context = self._context
        folds = self.split_info.folds
        if not self.split_info.is_leave_one_out:
            return [FitRows("fold", index) for index in range(len(self.split_info.split_ids))]
        if candidate == CONSTANT:  # without each row it would lean away from that row, and seem worse than it is
            return []
        weighted = context.spec.weight_column is not None
        if has_closed_form(context.estimators[candidate], weighted) and context.dataset.numeric_width():
            return [FitRows("closed form", 0, folds)]
        length = min(math.ceil(folds / _LOO_TASKS), _MAX_LOO_ROWS_PER_TASK)
        return [FitRows("loo", start, min(start + length, folds)) for start in range(0, folds, length)]

    def _candidate_result(self, candidate: int, fits: dict[FitRows, FitResult]) -> CandidateResult:
        held_out_fits = [fits[rows] for rows in self._held_out_fits(candidate)]
        result = CandidateResult(held_out_fits, on_all_rows=fits.get(_ALL_ROWS))
        if held_out_fits and result.error is None:
            result.pooled = self.scoring.score(self._score_kind(candidate), self._pooled(candidate))
        return result

    def _fit(
        self, wanted: dict[int, list[FitRows]], title: str, keep_models: bool = False, thresholds: Scores | None = None
    ) -> Iterator[tuple[int, FitRows, FitResult]]:
        """Yield each wanted fit of each candidate: those in the cache, and then the others as they finish."""
        fit_cache = self._context.cache
        missing: dict[FitRows, list[int]] = defaultdict(list)
        for index, all_rows in wanted.items():
            for rows in all_rows:
                fit = None if keep_models else fit_cache.get(index, self.split_info, rows)
                if fit is None:
                    missing[rows].append(index)
                    continue
                if index != CONSTANT:
                    fit_cache.reused += 1
                yield index, rows, fit

        tasks = self._tasks(missing, keep_models)
        run = partial(self._on_workers.run, FitContext.run, self._config(tasks, keep_models, thresholds or {}))
        for position, fits in self._context.map(run, tasks, title):
            rows = tasks[position].rows
            for index, fit in fits.items():
                if rows.kind != "final":
                    fit_cache.put(index, self.split_info, rows, fit)
                yield index, rows, fit

    def _tasks(self, missing: dict[FitRows, list[int]], keep_models: bool) -> list[FitTask]:
        @cache
        def shared_fits(*candidates: int) -> list[SharedFit]:
            estimators = {index: self._context.estimators[index] for index in candidates}
            return share_fits(estimators, across_sizes=not keep_models)

        wanted = {rows: shared_fits(*candidates) for rows, candidates in missing.items()}
        return list(pack_tasks(wanted, self._context.executor.cores))

    def _config(self, tasks: list[FitTask], keep_models: bool, thresholds: Scores) -> FitConfig:
        context = self._context
        real_tasks = [task for task in tasks if not all(fit.is_constant for fit in task.fits)]
        return FitConfig(
            scoring=self.scoring,
            splits_digest=self.split_info.digest,
            seed=context.spec.seed,
            column_names=context.dataset.roles.feature_names,
            threads=context.threads_for(len(real_tasks)),
            keep_models=keep_models,
            keep_scores=context.keeps_winner or context.spec.cache is not None,
            thresholds=thresholds,
            sklearn_config=sklearn.get_config(),
        )

    def _score_kind(self, candidate: int) -> ScoreKind:
        return score_kind(steps_of(self._context.estimators[candidate])[-1]) if self.split_info.classes else None

    def _pooled(self, candidate: int) -> Responses:
        """Join a candidate's held-out predictions, one split after another."""
        arrays = self._predictions.joined(candidate, self._held_out_fits(candidate))
        return Responses(self._held_out.label, arrays["prediction"], arrays.get("score"), self._held_out.weight)


class _PredictionStore:
    """Holds every candidate's held-out predictions until the winner is known."""

    def __init__(self, temp_dir: str | None) -> None:
        self._file = SpooledTemporaryFile(_PREDICTION_BYTES_IN_MEMORY, dir=temp_dir)  # noqa: SIM115 (see `close`)
        self._offsets: dict[tuple[int, FitRows], int] = {}

    def put(self, candidate: int, rows: FitRows, arrays: dict[str, np.ndarray]) -> None:
        try:
            self._offsets[candidate, rows] = self._file.seek(0, os.SEEK_END)
            pickle.dump(arrays, self._file, protocol=5)
        except OSError as error:
            raise RunError(f"Cannot set predictions aside: {error}. Give --temp-dir a folder with room.") from None

    def joined(self, candidate: int, all_rows: list[FitRows]) -> dict[str, np.ndarray]:
        parts = defaultdict(list)
        for rows in all_rows:
            self._file.seek(self._offsets[candidate, rows])
            for name, values in pickle.load(self._file).items():
                parts[name].append(values)
        return {name: np.concatenate(arrays) for name, arrays in parts.items()}

    def close(self) -> None:
        self._file.close()
