"""What the rest of daskeval may ask of threads or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from daskeval.execution.shards import Chunk, Shard

Item = TypeVar("Item")
T = TypeVar("T")


class Executor(ABC):
    """Runs picklable callables. An exception in one cancels the others and reaches the caller as it was raised.

    An item whose `upstream` is a `dask.delayed` reaches its task as `item.resolved(computed_upstream)`.
    A cluster may run a task twice, so neither a task nor a merge may change its arguments.
    """

    is_cluster: bool

    @property
    @abstractmethod
    def cores(self) -> int:
        """How many tasks can run at once."""

    @abstractmethod
    def reduce(
        self,
        task: Callable[[Item], T],
        items: Sequence[Item],
        merge: Callable[[list[T]], T],
        *,
        title: str,
        runs: Sequence[int] | None = None,
    ) -> T:
        """Merge the tasks' results, in order, along a tree that depends on the number of items alone.

        One item's result is returned as it is, and no items give `merge([])`. Progress counts the results' `rows`.
        `runs` are the lengths of runs of items that are merged first, so that one stored result can stand for a run.
        """

    @abstractmethod
    def map(self, task: Callable[[Item], T], items: Sequence[Item], *, title: str) -> Iterator[tuple[int, T]]:
        """Each item's index and result, as they finish. Closing the iterator cancels the rest."""

    @abstractmethod
    def shuffle(
        self,
        split: Callable[[Item], Iterator[Chunk]],
        items: Sequence[Item],
        finish: Callable[[int, Shard], T],
        merge: Callable[[list[T]], T],
        *,
        shards: int,
        nbytes: int,
        title: str,
    ) -> T:
        """Bring each shard's rows together, finish every shard (empty ones too), and merge as `reduce` does.

        `nbytes` is the expected size of all chunks. A chunk's arrays are kept, so `split` must not reuse them.
        """
