"""What an engine is given, and what it must be able to do."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from operator import call
from typing import Any, Protocol, TypeVar

from daskeval.crossval.asked import AskedMetrics
from daskeval.crossval.cache import FitCache
from daskeval.crossval.data.dataset import Dataset
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.splits import SplitInfo
from daskeval.crossval.fits import CandidateResult, FitResult, OutOfFold
from daskeval.crossval.scoring import Scoring
from daskeval.execution import Call, Executor, Kept
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record

T = TypeVar("T")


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
    asked: AskedMetrics
    dataset: Dataset
    split_config: SplitConfig
    estimators: Mapping[int, Any]  # unfitted, the constant predictor included
    executor: Executor
    cache: FitCache
    cleanup: ExitStack  # unwinds when the search ends
    keeps_winner: bool  # its model and predictions are wanted
    held_rows: Callable[[], Kept]  # see `hold_rows`; they are read at the first call

    def threads_for(self, tasks: int) -> int:
        """Return each task's share of this machine. On a cluster a task has one core."""
        return 1 if self.executor.is_cluster else max(1, self.executor.cores // max(tasks, 1))

    def map(self, task: Callable[[Any], T], items: Sequence[Any], title: str) -> Iterator[tuple[int, T]]:
        """Yield each item's index and result as they finish. The rest are cancelled however the search ends."""
        return self.cleanup.enter_context(closing(self.executor.map(task, items, title=title)))  # type: ignore[type-var]

    def keep_each(
        self, task: Callable[[Any], tuple[Any, T]], items: Sequence[Any], title: str
    ) -> Iterator[tuple[int, Kept, T]]:
        """Do as `map` does for a task that gives a pair, whose first part stays where it is until the search ends."""
        results = self.executor.keep_each(task, items, self.cleanup, title=title)
        return self.cleanup.enter_context(closing(results))  # type: ignore[type-var]

    def keep(self, making: Call, title: str) -> tuple[Kept, Any]:
        """Do the same for one call."""
        [(_, kept, answer)] = self.keep_each(call, [making], title)
        return kept, answer
