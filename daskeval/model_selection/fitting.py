"""Runs a drop-in function's fits: in the caller's thread, on several processes, or on the active Dask client."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import product
from operator import call
from typing import Any

import joblib
import sklearn
from sklearn.pipeline import Pipeline

from daskeval.crossval.data.metadata import Metadata
from daskeval.crossval.data.splits import Splits
from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.fitting.calls import fit_calls, hold_rows
from daskeval.crossval.fitting.context import FitContext
from daskeval.crossval.fitting.fitter import Assessment, FitConfig
from daskeval.crossval.fitting.tasks import FitRows, FitTask, SharedFit, pack_tasks, share_fits
from daskeval.crossval.models.traits import is_pairwise, prefixed_steps
from daskeval.execution import Call, Executor, open_executor
from daskeval.execution.local import LocalExecutor
from daskeval.execution.processes import is_in_pool
from daskeval.model_selection.outcomes import Outcome
from daskeval.options.running import RunSpec
from daskeval.record import Record
from daskeval.usercode.pickling import portable

_Run = Callable[[list[FitTask]], Iterator[tuple[int, dict[int, Outcome]]]]  # gives each task's index and outcomes


class Routed(Record):
    """The user's keywords, by where each goes."""

    fit: Mapping[str, Any]
    split: Mapping[str, Any]
    score: Mapping[str, Any]


def is_routing() -> bool:
    return sklearn.get_config()["enable_metadata_routing"]


@contextmanager
def open_workers(n_jobs: int | None) -> Iterator[Executor]:
    """Open the active client, or else as many cores as joblib would use. Within a parallel fit, that is one."""
    if is_in_pool():
        yield LocalExecutor(RunSpec(workers=1))
        return
    cores = joblib.effective_n_jobs(n_jobs)
    with open_executor(RunSpec(), packages=["scikit-learn"], use_active_client=True) as executor:
        yield executor if executor.is_cluster else LocalExecutor(RunSpec(workers=cores))


class Fitting:
    """The fits of some candidates on every split of X and y."""

    def __init__(self, candidates: Sequence[Any], X: Any, y: Any, splitter: Any, routed: Routed) -> None:
        self.candidates = candidates
        self.routed = routed
        self.announce: Callable[[int, int, Outcome], None] = lambda *_: None  # takes each candidate's index and split
        self.data = TrainingData.of_arrays(X, y)
        self.data.fit_params = Metadata(routed.fit, len(self.data))
        self.data.score_params = Metadata(routed.score, len(self.data))
        self.splits = Splits.as_given(self.data, splitter.split(X, y, **routed.split))
        if not candidates or not self.splits.folds:
            raise ValueError("No fits were performed, as there are no candidates or no splits.")
        if any(map(is_pairwise, candidates)) and getattr(X, "shape", ())[1:] != (len(self.data),):
            raise ValueError("A precomputed kernel must be a square array or sparse matrix.")

    def outcomes(
        self, assessment: Assessment, executor: Executor, *, train_scores: bool = False, across_sizes: bool = False
    ) -> list[Outcome]:
        """Fit every candidate on every split, and return the outcomes of one candidate after another."""
        candidates = dict(enumerate(self.candidates))
        folds = [FitRows("fold", index) for index in range(len(self.splits.folds))]
        whole = [SharedFit((index,), portable([own]), is_whole=True) for index, own in candidates.items()]
        shares = self._can_share_work()
        fits = share_fits(candidates, self.routed.fit, across_sizes=across_sizes) if shares else whole
        config = FitConfig(
            assessment, self.splits.info.digest, sklearn.get_config(), threads=None, scores_training_rows=train_scores
        )

        with self._running(config, executor) as run:
            found = self._outcomes(dict.fromkeys(folds, fits), run, executor)
            # Where a step failed, the pipeline's own `fit` tells a failure to fit from a failure to score.
            again = defaultdict(list)
            for (index, rows), outcome in found.items():
                if outcome.error and shares and isinstance(candidates[index], Pipeline):
                    again[rows].append(whole[index])
            if again:
                found |= self._outcomes(again, run, executor)
        return [found[key] for key in product(candidates, folds)]

    def _can_share_work(self) -> bool:
        """Tell whether there is any to share, and no keyword that only a pipeline itself can route."""
        if len(self.candidates) == 1:
            return False
        if not any(isinstance(candidate, Pipeline) for candidate in self.candidates):
            return True
        if is_routing():
            return not self.routed.fit and not self.routed.score
        prefixes = [tuple(prefix for prefix, _ in prefixed_steps(own) if prefix) for own in self.candidates]
        return all(name.startswith(own) for name in self.routed.fit for own in prefixes)

    @contextmanager
    def _running(self, config: FitConfig, executor: Executor) -> Iterator[_Run]:
        """Hold the rows where the fits will run."""
        data = self.data
        splits = self.splits
        if executor.cores == 1 and not executor.is_cluster:
            run = partial(FitContext(data).run, portable(config))
            yield lambda tasks: enumerate(run(task, splits.folds[task.rows.index]) for task in tasks)
            return

        def run_in_parallel(tasks: list[FitTask]) -> Iterator[tuple[int, dict[int, Outcome]]]:
            threads = 1 if executor.is_cluster else max(1, joblib.cpu_count() // min(executor.cores, len(tasks)))
            calls = fit_calls(tasks, config.replace(threads=threads), rows, kept_splits, on_cluster=executor.is_cluster)
            return cleanup.enter_context(closing(executor.map(call, calls, title="Fitting")))  # type: ignore[type-var]

        with ExitStack() as cleanup:
            rows = hold_rows(Call(lambda: data), executor, cleanup, temp_dir=None)
            [(_, kept_splits, _)] = executor.keep_each(lambda own: (own, None), [splits], cleanup, title="Splitting")
            yield run_in_parallel
            if not executor.is_cluster:
                rows.value.spare_its_workers()  # as joblib keeps its own for the next search

    def _outcomes(
        self, wanted: Mapping[FitRows, Sequence[SharedFit]], run: _Run, executor: Executor
    ) -> dict[tuple[int, FitRows], Outcome]:
        tasks = list(pack_tasks(wanted, executor.cores, on_cluster=executor.is_cluster))
        found = {}
        for position, outcomes in run(tasks):
            rows = tasks[position].rows
            for index, outcome in outcomes.items():
                self.announce(index, rows.index, outcome)
                found[index, rows] = outcome
        return found
