"""Runs the fits that the cache lacks, and gathers them into each candidate's result."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from operator import call

import numpy as np
import sklearn

from daskeval.crossval.context import SearchContext
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.splits import SplitInfo, Splits, make_splits
from daskeval.crossval.fits import CONSTANT, CandidateResult, FitResult, OutOfFold
from daskeval.crossval.fitting.assessment import MetricAssessment
from daskeval.crossval.fitting.calls import fit_calls
from daskeval.crossval.fitting.fitter import FitConfig
from daskeval.crossval.fitting.held_out import Arrays, HeldOutRows, PredictionFile, joined_on_worker, set_arrays_apart
from daskeval.crossval.fitting.leverage import has_closed_form
from daskeval.crossval.fitting.tasks import FitRows, FitTask, SharedFit, pack_tasks, share_fits
from daskeval.crossval.models.params import fit_keywords
from daskeval.crossval.models.traits import steps_of
from daskeval.crossval.scorer import Responses, ScoreKind, Scores
from daskeval.crossval.scoring import Scoring
from daskeval.execution import Call, Kept
from daskeval.execution.local import LocalExecutor
from daskeval.execution.processes import ProcessPool

_LOO_TASKS = 32
_MAX_LOO_ROWS_PER_TASK = 500
_LOO_BLOCK_COUNTS = (1000, 10)
_CURVE_SHARES = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
_ALL_ROWS = FitRows("all")


class FitEngine:
    """The `Engine` for any estimator."""

    def __init__(self, context: SearchContext) -> None:
        self._context = context
        self._rows = context.held_rows()
        splitting = Call(partial(_split, config=context.split_config), (self._rows,))
        self._splits, (self.split_info, self._held_out) = context.keep(splitting, "Splitting rows")
        self.scoring = Scoring(context.spec, context.asked, self.split_info.classes, self.split_info.is_leave_one_out)
        # Predictions stay on a cluster, unless the cache wants them all.
        self._stay_on_cluster = context.executor.is_cluster and context.spec.cache is None
        self._on_cluster: dict[tuple[int, FitRows], Kept] = {}
        self._file = PredictionFile(context.spec.temp_dir, context.cleanup)

    def evaluate_candidates(self, candidates: list[int]) -> dict[int, CandidateResult]:
        wanted = {index: self._held_out_fits(index) for index in candidates}
        if self.split_info.is_leave_one_out:
            wanted = {index: [*rows, _ALL_ROWS] for index, rows in wanted.items()}
        fits = {}
        for index, rows, fit in self._fit(wanted, "Fitting", keep_models=self._context.spec.keep_estimators):
            self._file.put(index, rows, fit.arrays)
            fits[index, rows] = replace(fit, arrays={})
        results = {}
        for index in candidates:
            held_out_fits = [fits[index, rows] for rows in self._held_out_fits(index)]
            results[index] = CandidateResult(held_out_fits, on_all_rows=fits.get((index, _ALL_ROWS)))
        self._add_pooled_scores(
            {index: result for index, result in results.items() if result.fits and not result.error}
        )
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
        spec = replace(self._context.spec, positive=self.scoring.positive)
        asked = self.scoring.asked.replace(requests=self.scoring.asked.requests[:1])
        scoring = Scoring(spec, asked, self.split_info.classes)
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
        is_plain = context.dataset.numeric_width() > 0 and not context.spec.fit_params
        if is_plain and has_closed_form(context.estimators[candidate], weighted):
            return [FitRows("closed form", 0, folds)]
        length = min(math.ceil(folds / _LOO_TASKS), _MAX_LOO_ROWS_PER_TASK)
        return [FitRows("loo", start, min(start + length, folds)) for start in range(0, folds, length)]

    def _add_pooled_scores(self, results: dict[int, CandidateResult]) -> None:
        """Score each candidate's predictions of all splits together, where they are."""
        context = self._context
        held_out = Call(HeldOutRows.of, (self._rows, self._splits)) if self._stay_on_cluster else Kept(self._held_out)
        candidates = list(results)
        calls = []
        for index in candidates:
            joining = self._joining(index)
            score = partial(_pooled_scores, join=joining.function, scoring=self.scoring, kind=self._score_kind(index))
            calls.append(Call(score, (held_out, *(joining.upstream or ()))))
        executor = context.executor if self._stay_on_cluster else LocalExecutor(context.spec)
        for position, scores in executor.map(call, calls, title="Pooling"):
            results[candidates[position]].pooled = scores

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
        config = self._config(tasks, keep_models, thresholds or {})
        calls = fit_calls(tasks, config, self._rows, self._splits, on_cluster=self._context.executor.is_cluster)
        for rows, fits in self._run(tasks, calls, title):
            for index, fit in fits.items():
                if rows.kind != "final":
                    fit_cache.put(index, self.split_info, rows, fit)
                yield index, rows, fit

    def _run(
        self, tasks: list[FitTask], calls: list[Call], title: str
    ) -> Iterator[tuple[FitRows, dict[int, FitResult]]]:
        if not self._stay_on_cluster:
            yield from ((tasks[position].rows, fits) for position, fits in self._context.map(call, calls, title))
            return
        for position, arrays, fits in self._context.keep_each(set_arrays_apart, calls, title):
            self._on_cluster |= {(index, tasks[position].rows): arrays for index in fits}
            yield tasks[position].rows, fits

    def _tasks(self, missing: dict[FitRows, list[int]], keep_models: bool) -> list[FitTask]:
        spec = self._context.spec
        across_sizes = not (keep_models or spec.early_stopping or self.scoring.asked.scorers)

        @cache
        def shared_fits(*candidates: int) -> list[SharedFit]:
            estimators = {index: self._context.estimators[index] for index in candidates}
            return share_fits(estimators, fit_keywords(spec.fit_params), across_sizes=across_sizes)

        wanted = {rows: shared_fits(*candidates) for rows, candidates in missing.items()}
        return list(pack_tasks(wanted, self._context.executor.cores, on_cluster=self._context.executor.is_cluster))

    def _config(self, tasks: list[FitTask], keep_models: bool, thresholds: Scores) -> FitConfig:
        context = self._context
        real_tasks = [task for task in tasks if not all(fit.is_constant for fit in task.fits)]
        share = context.spec.early_stopping
        keep_scores = context.keeps_winner or context.spec.cache is not None
        return FitConfig(
            assessment=MetricAssessment(self.scoring, keep_models, keep_scores, thresholds),
            splits_digest=self.split_info.digest,
            sklearn_config=sklearn.get_config(),
            threads=context.threads_for(len(real_tasks)),
            seed=context.spec.seed,
            column_names=context.dataset.roles.feature_names,
            early_stopping=(share, context.split_config) if share else None,
        )

    def _score_kind(self, candidate: int) -> ScoreKind:
        return self.scoring.kind_of(steps_of(self._context.estimators[candidate])[-1])

    def _joining(self, candidate: int) -> Call:
        """Return the call that joins a candidate's held-out predictions, one split after another."""
        all_rows = self._held_out_fits(candidate)
        if not self._stay_on_cluster:
            return Call(partial(self._file.joined, candidate, all_rows))
        by_task = tuple(self._on_cluster[candidate, rows] for rows in all_rows)
        return Call(partial(joined_on_worker, candidate=candidate), by_task)

    def _pooled(self, candidate: int) -> Responses:
        """Bring a candidate's held-out predictions to this process."""
        joining = self._joining(candidate)
        if not self._stay_on_cluster:
            return self._held_out.beside(joining())
        [(_, arrays)] = self._context.map(call, [joining], "Fetching predictions")
        return self._held_out.beside(arrays)


def _split(pool: ProcessPool, config: SplitConfig) -> tuple[Splits, tuple[SplitInfo, HeldOutRows]]:
    splits = make_splits(pool.value.data, config)
    return splits, (splits.info, HeldOutRows.of(pool, splits))


def _pooled_scores(
    held_out: HeldOutRows, *parts: dict[int, Arrays], join: Callable[..., Arrays], scoring: Scoring, kind: ScoreKind
) -> Scores:
    return scoring.score(kind, held_out.beside(join(*parts)))
