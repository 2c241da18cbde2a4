"""What the rest of daskeval may ask of threads or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from daskeval.chunks import Chunk
from daskeval.execution.progress import Progress
from daskeval.execution.shards import Shard
from daskeval.execution.tasks import SENT_ROWS, Kept, upstream_of
from daskeval.options.running import RunSpec
from daskeval.record import Record
from daskeval.tallies import Tally

if TYPE_CHECKING:
    from dask.task_spec import TaskRef

    from daskeval.execution.graph import Graph

THREAD_BYTES = 120_000_000  # the memory that each local thread may add

Item = TypeVar("Item")
T = TypeVar("T")
Merge = Callable[[list[T]], T]
Send = Callable[[Any, Tally], Iterator[Chunk]]  # turns an item into chunks, and counts what it sends
Build = Callable[["Graph"], "TaskRef"]  # adds tasks to a graph, and gives the one that has the result


class Shuffle(Record):
    """The arguments of one call to `Executor.shuffle`."""

    to_chunks: Send
    items: Sequence[Any]
    finish: Callable[[int, Shard], Any]
    merge: Merge[Any]
    shards: int
    nbytes: int


class Executor(ABC):
    """An executor runs picklable callables. An exception in one cancels the others, and reaches the caller as it is.

    An item whose `upstream` is not None reaches its task as `item.resolved(computed_upstream)`.
    A cluster may run a task twice, so neither a task nor a merge may change its arguments.
    """

    is_cluster: bool

    def __init__(self, spec: RunSpec) -> None:
        self._spec = spec

    @property
    @abstractmethod
    def cores(self) -> int:
        """This many tasks can run at once."""

    def reduce(
        self,
        task: Callable[[Item], T],
        items: Sequence[Item],
        merge: Merge[T],
        *,
        title: str,
        runs: Sequence[int] | None = None,
        task_bytes: int | None = None,
    ) -> T:
        """Merge the tasks' results, in order, along a tree that depends on the number of items alone.

        One item's result is returned as it is, and no items give `merge([])`. Progress counts the results' `rows`.
        `runs` are the lengths of runs of items that are merged first, so that one stored result can stand for a run.
        Tasks that have `Chores` say about how much memory each takes, and threads may then share one.
        """
        if not len(items):
            return merge([])
        if len(items) == 1 and upstream_of(items[0]) is None and not self.is_cluster:  # spares importing Dask
            with Progress(title, 1, shown=self._spec.progress):
                return task(items[0])
        at_once = None
        if task_bytes is not None:
            at_once = max(min(self.cores * THREAD_BYTES // task_bytes, len(items)), 1)
        return self._result(lambda graph: graph.reduction(task, items, merge, runs), title, at_once)

    @abstractmethod
    def map(self, task: Callable[[Item], T], items: Sequence[Item], *, title: str) -> Iterator[tuple[int, T]]:
        """Yield each item's index and result, as they finish. Closing the iterator cancels the rest."""

    def shuffle(
        self,
        to_chunks: Callable[[Item], Iterator[Chunk]],
        items: Sequence[Item],
        finish: Callable[[int, Shard], T],
        merge: Merge[T],
        *,
        shards: int,
        nbytes: int,
        title: str,
    ) -> T:
        """Bring each shard's rows together, finish every shard (empty ones too), and merge as `reduce` does.

        `nbytes` is the expected size of all chunks. A chunk's arrays are kept, so `to_chunks` must not reuse them.
        """
        return self._shuffled(Shuffle(partial(_counted, to_chunks), items, finish, merge, shards, nbytes), title)

    @abstractmethod
    def keep(self, task: Callable[[Item, Tally], Any], item: Item) -> AbstractContextManager[tuple[Kept, Tally]]:
        """Run one task, and keep its result for as long as `with` lasts. Only what it tallied reaches the caller."""

    def keep_each(
        self, task: Callable[[Item], tuple[Any, T]], items: Sequence[Item], until: ExitStack, *, title: str
    ) -> Iterator[tuple[int, Kept, T]]:
        """Do as `map` does for a task that gives a pair, and keep each first part until the stack is closed."""
        for index, (value, answer) in self.map(task, items, title=title):
            yield index, Kept(value), answer

    @abstractmethod
    def keep_shards(
        self, to_chunks: Send, items: Sequence[Item], *, shards: int, title: str
    ) -> AbstractContextManager[tuple[list[Kept], Tally]]:
        """Bring each shard's rows together as `shuffle` does, and keep each `Shard` for as long as `with` lasts."""

    @abstractmethod
    def _result(self, build: Build, title: str, at_once: int | None = None) -> Any:
        """Build a graph, and compute its result. Local threads beyond `at_once` run no tasks, and do their chores."""

    @abstractmethod
    def _shuffled(self, shuffle: Shuffle, title: str) -> Any:
        """Compute a shuffle's result."""


def _counted(to_chunks: Callable[[Any], Iterator[Chunk]], item: Any, tally: Tally) -> Iterator[Chunk]:
    for chunk in to_chunks(item):
        tally.count(SENT_ROWS, chunk.rows)
        yield chunk
        del chunk  # free the rows before the next ones are made
