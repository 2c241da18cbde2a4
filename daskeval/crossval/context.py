"""What an engine is given, and what it must be able to do."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any, Protocol, TypeVar

from daskeval.crossval.cache import FitCache
from daskeval.crossval.data.dataset import Dataset
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.splits import SplitInfo, Splits, make_splits
from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.fits import CandidateResult, FitResult, OutOfFold
from daskeval.crossval.scoring import Scoring
from daskeval.errors import DaskevalError
from daskeval.execution import Executor
from daskeval.execution.process_local import ProcessLocal, release
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record

Held = TypeVar("Held")
T = TypeVar("T")

_RELEASES_PER_CORE = 2  # tasks, so that one is likely to reach every worker


class Engine(Protocol):
    """A way to fit and score candidates, which are known by their index in `SearchContext.estimators`."""

    split_info: SplitInfo
    scoring: Scoring

    def evaluate_candidates(self, candidates: list[int]) -> dict[int, CandidateResult]:
        """Fit and score these candidates on every split, starting them in this order."""

    def refit(self, candidate: int) -> FitResult:
        """Fit an evaluated candidate on all but the test rows, and score it on those."""

    def out_of_fold(self, candidate: int) -> Callable[[], Iterable[OutOfFold]]:
        """Return a function that gives an evaluated candidate's predictions, even after the search has ended."""


class SearchContext(Record):
    """The rows, the estimators and the resources of one search."""

    spec: CrossvalSpec
    dataset: Dataset
    split_config: SplitConfig
    estimators: Mapping[int, Any]  # unfitted, the constant predictor included
    executor: Executor
    cache: FitCache
    cleanup: ExitStack  # unwinds when the search ends
    keeps_winner: bool  # its model and predictions are wanted

    def threads_for(self, tasks: int) -> int:
        """Return each task's share of this machine. On a cluster a task has one core."""
        return 1 if self.executor.is_cluster else max(1, self.executor.cores // max(tasks, 1))

    def map(self, task: Callable[[Any], T], items: Sequence[Any], title: str) -> Iterator[tuple[int, T]]:
        """Yield each item's index and result as they finish. The rest are cancelled however the search ends."""
        return self.cleanup.enter_context(closing(self.executor.map(task, items, title=title)))  # type: ignore[type-var]

    def load_on_workers(
        self, dataset: Dataset, build: Callable[[TrainingData, Splits], Held], summarize: Callable[[Held], T]
    ) -> tuple[ProcessLocal[Held], T]:
        """Have each worker, when it first needs them, read and split the rows and keep what `build` makes of them.

        Returns the handle by which tasks reach that, and one worker's summary of it.
        """
        load = partial(_load, dataset, self.split_config, build, self.threads_for(1))
        held = ProcessLocal(load, None if self.executor.is_cluster else self.spec.temp_dir)
        self.cleanup.push(lambda error_type, *_: self._release(held.key, failed=error_type is not None))
        [(_, summary)] = self.map(partial(_summary, held), [summarize], "Reading rows")
        return held, summary

    def _release(self, key: str, failed: bool) -> None:
        """Free the rows. Workers that this does not reach let go of them by themselves, a minute later."""
        release(key)
        if self.executor.is_cluster and not failed:
            keys = [key] * (_RELEASES_PER_CORE * self.executor.cores)
            with suppress(DaskevalError):
                list(self.executor.map(release, keys, title="Freeing memory"))


def _load(dataset: Dataset, config: SplitConfig, build: Callable[[TrainingData, Splits], Held], threads: int) -> Held:
    data = dataset.load(threads)
    return build(data, make_splits(data, config))


def _summary(held: ProcessLocal[Held], summarize: Callable[[Held], T]) -> T:
    return summarize(held.get())
