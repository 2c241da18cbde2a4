"""What a worker holds during a search, and how it runs a task on that."""

import math
import time
from typing import Any, NamedTuple

import numpy as np
import sklearn

from daskeval.crossval.data.folds import Split
from daskeval.crossval.data.splits import SplitInfo, Splits
from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.fits import FitResult
from daskeval.crossval.fitting.fitter import SplitFitter
from daskeval.crossval.fitting.leverage import Leverage
from daskeval.crossval.fitting.tasks import FitConfig, FitRows, FitTask
from daskeval.execution.host import thread_limit


class HeldOutRows(NamedTuple):
    """The held-out rows of every split, one split after another."""

    row_number: np.ndarray
    label: np.ndarray
    weight: np.ndarray | None
    split_sizes: list[int]


class FitContext:
    """The rows and their splits, and the work that one process's tasks have in common."""

    def __init__(self, data: TrainingData, splits: Splits) -> None:
        self._data = data
        self._splits = splits
        self._fitter: SplitFitter | None = None
        self._leverage: dict[bool, Leverage] = {}  # by fit_intercept

    def __reduce__(self) -> tuple[Any, ...]:
        return FitContext, (self._data, self._splits)

    def summary(self) -> tuple[SplitInfo, HeldOutRows]:
        data = self._data
        tests = [split.test for split in self._splits.folds]
        rows = np.concatenate(tests) if tests else self._splits.final.train
        held_out = HeldOutRows(data.row_number[rows], data.label[rows], data.weight_of(rows), list(map(len, tests)))
        return self._splits.info, held_out

    def run(self, config: FitConfig, task: FitTask) -> dict[int, FitResult]:
        """Return the result of each candidate of a task."""
        self._splits.info.check_digest(config.splits_digest)
        for shared in task.fits:
            _ = shared.estimators.value  # unpickling may load a library with threads to limit
        with thread_limit(config.threads), sklearn.config_context(**config.sklearn_config):
            if task.rows.kind in ("loo", "closed form"):
                return self._leave_each_out(config, task)
            if self._fitter is None or self._fitter.rows != task.rows:
                self._fitter = SplitFitter(config, self._data, task.rows, self._split_for(task.rows, config.seed))
            results: dict[int, FitResult] = {}
            for shared in task.fits:
                results |= self._fitter.fit(shared)
            return results

    def _split_for(self, rows: FitRows, seed: int) -> Split:
        final = self._splits.final
        match rows.kind:
            case "fold":
                return self._splits.folds[rows.index]
            case "final":
                return final
            case "all":
                return Split(final.train, final.train[:0])
        return self._learning_curve_split(rows, seed)

    def _learning_curve_split(self, rows: FitRows, seed: int) -> Split:
        random = np.random.default_rng(seed)
        if self._splits.folds:
            train, test = self._splits.folds[rows.index]
        else:
            everything = self._splits.final.train
            is_held_out = random.permutation(len(everything)) % self._splits.info.curve_folds == rows.index
            train = everything[~is_held_out]
            test = everything[is_held_out]
        count = math.ceil(rows.share * len(train))
        if self._data.time is not None:
            return Split(train[-count:], test)
        return Split(train[random.permutation(len(train)) < count], test)

    def _leave_each_out(self, config: FitConfig, task: FitTask) -> dict[int, FitResult]:
        left_out = range(task.rows.index, task.rows.stop)
        totals = {index: FitResult() for shared in task.fits for index in shared.candidates}
        needs_fit = np.ones((len(left_out), len(task.fits)), bool)
        if task.rows.kind == "closed form":
            for column, shared in enumerate(task.fits):
                result = self._in_closed_form(shared.steps[0])
                totals[shared.candidates[0]] = result
                needs_fit[:, column] = np.isnan(result.arrays["prediction"]).reshape(len(left_out), -1).any(axis=1)
        for position in np.flatnonzero(needs_fit.any(axis=1)).tolist():
            fitter = SplitFitter(config, self._data, FitRows("loo"), self._splits.leaving_out(left_out[position]))
            for shared, is_needed in zip(task.fits, needs_fit[position], strict=True):
                if not is_needed or all(totals[index].error for index in shared.candidates):
                    continue
                for index, result in fitter.fit(shared).items():
                    _add_row(totals[index], result, position, len(left_out))
        return totals

    def _in_closed_form(self, model: Any) -> FitResult:
        began = time.perf_counter()
        if model.fit_intercept not in self._leverage:
            self._leverage[model.fit_intercept] = Leverage(self._data, self._splits.final.train, model.fit_intercept)
        prediction = self._leverage[model.fit_intercept].predictions(model)
        return FitResult(arrays={"prediction": prediction}, fit_time=time.perf_counter() - began)


def _add_row(total: FitResult, result: FitResult, position: int, rows: int) -> None:
    """Add the result of leaving one row out to the total for a range of `rows`."""
    total.error = total.error or result.error
    total.fit_time += result.fit_time
    total.score_time += result.score_time
    total.warnings += result.warnings
    for name, values in result.arrays.items():
        if name not in total.arrays:
            total.arrays[name] = np.zeros((rows, *values.shape[1:]), values.dtype)
        total.arrays[name][position] = values[0]
