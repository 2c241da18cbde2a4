"""What a worker holds during a search, and how it runs a task on that."""

import sys
import time
from contextlib import nullcontext
from typing import Any

import numpy as np
import sklearn

from daskeval.crossval.data.folds import Split
from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.fits import FitResult
from daskeval.crossval.fitting.fitter import FitConfig, SplitFitter, StepOutputs
from daskeval.crossval.fitting.leverage import Leverage
from daskeval.crossval.fitting.tasks import FitRows, FitTask
from daskeval.execution.host import thread_limit
from daskeval.usercode.serialized import Serialized


class FitContext:
    """The rows, and the work that one process's tasks have in common. Its pool runs one task at a time."""

    def __init__(self, data: TrainingData) -> None:
        self.data = data
        self._latest: tuple[str, FitRows] | None = None  # the splits and the rows that the next two are of
        self._outputs: StepOutputs = {}
        self._leverage: dict[bool, Leverage] = {}  # by fit_intercept

    def __reduce__(self) -> tuple[Any, ...]:
        return FitContext, (self.data,)

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.data)

    def run(
        self,
        sent: Serialized[FitConfig],
        task: FitTask,
        split: Split,
        outputs: StepOutputs | None = None,
        depth: int | None = None,
    ) -> dict[Any, Any]:
        """Return the result of each candidate of a task or, given a `depth`, the output of that many of its steps.

        It starts from these `outputs`, or else from those that the last task left.
        """
        config = sent.value
        if self._latest != (config.splits_digest, task.rows):
            self._latest = (config.splits_digest, task.rows)
            self._outputs = {}
            self._leverage = {}
        for shared in task.fits:
            _ = shared.estimators.value  # unpickling may load a library with threads to limit
        limit = thread_limit(config.threads) if config.threads else nullcontext()
        with limit, sklearn.config_context(**config.sklearn_config):
            if task.rows.kind in ("loo", "closed form"):
                return self._leave_each_out(config, task, split.train)
            start = self._outputs if outputs is None else dict(outputs)
            fitter = SplitFitter(config, self.data, task.rows, split, start)
            if depth is not None:
                return fitter.transform(task.fits[0], depth)
            results: dict[int, Any] = {}
            for shared in task.fits:
                results |= fitter.fit(shared)
            return results

    def _leave_each_out(self, config: FitConfig, task: FitTask, rows: np.ndarray) -> dict[int, FitResult]:
        left_out = range(task.rows.index, task.rows.stop)
        totals = {index: FitResult() for shared in task.fits for index in shared.candidates}
        needs_fit = np.ones((len(left_out), len(task.fits)), bool)
        if task.rows.kind == "closed form":
            for column, shared in enumerate(task.fits):
                result = self._in_closed_form(shared.steps[0], rows)
                totals[shared.candidates[0]] = result
                needs_fit[:, column] = np.isnan(result.arrays["prediction"]).reshape(len(left_out), -1).any(axis=1)
        for position in np.flatnonzero(needs_fit.any(axis=1)).tolist():
            split = Split(np.delete(rows, left_out[position]), rows[[left_out[position]]])
            fitter = SplitFitter(config, self.data, FitRows("loo"), split, outputs={})
            for shared, is_needed in zip(task.fits, needs_fit[position], strict=True):
                if not is_needed or all(totals[index].error for index in shared.candidates):
                    continue
                for index, result in fitter.fit(shared).items():
                    _add_row(totals[index], result, position, len(left_out))
        return totals

    def _in_closed_form(self, model: Any, rows: np.ndarray) -> FitResult:
        began = time.perf_counter()
        if model.fit_intercept not in self._leverage:
            self._leverage[model.fit_intercept] = Leverage(self.data, rows, model.fit_intercept)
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
