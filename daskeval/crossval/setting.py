"""What both engines are given."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

from daskeval.crossval.cache import FitCache
from daskeval.crossval.data.dataset import Dataset
from daskeval.crossval.data.folding import Folding
from daskeval.crossval.data.rows import Rows, load_rows
from daskeval.crossval.data.splits import Splits, split_rows
from daskeval.errors import DaskevalError
from daskeval.execution import Executor
from daskeval.execution.processes import Lanes
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record

State = TypeVar("State")
T = TypeVar("T")


class Setting(Record):
    spec: CrossvalSpec
    dataset: Dataset
    folding: Folding
    estimators: Mapping[int, Any]
    executor: Executor
    cache: FitCache
    cleanup: ExitStack  # unwinds when the search ends
    products: bool  # the winner's model and predictions are wanted

    def threads_for(self, tasks: int) -> int:
        """Each task's share of this machine. On a cluster a task has one core."""
        return 1 if self.executor.is_cluster else max(1, self.executor.cores // max(tasks, 1))

    def hold(
        self, kind: Callable[[Rows, Splits], State], dataset: Dataset, survey: Callable[[State], T]
    ) -> tuple[Lanes[State], T]:
        """Lanes whose workers each read and split the rows and keep a `kind` of them, and one worker's survey of it."""
        load = partial(_load, kind, dataset, self.folding, self.threads_for(1))
        lanes = Lanes(load, None if self.executor.is_cluster else self.spec.temp_dir)
        self.cleanup.push(lambda failure, *_: self._release(lanes, failure is not None))
        [(_, answer)] = self.executor.map(lanes.run, [survey], title="Reading rows")
        return lanes, answer

    def _release(self, lanes: Lanes[Any], failed: bool) -> None:
        """Workers that this does not reach let go of the rows by themselves, a minute later."""
        lanes.close()
        if self.executor.is_cluster and not failed:
            with suppress(DaskevalError):
                empty_handle: Lanes[Any] = Lanes(tuple, key=lanes.key)
                list(self.executor.map(empty_handle.close, range(2 * self.executor.cores), title="Freeing memory"))


def _load(kind: Callable[[Rows, Splits], State], dataset: Dataset, folding: Folding, threads: int) -> State:
    rows = dataset.rows or load_rows(dataset.packs, dataset.columns, threads)
    return kind(rows, split_rows(rows, folding))
