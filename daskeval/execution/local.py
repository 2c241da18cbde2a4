"""Runs on this process's threads. Dask is imported only when there is more than one item to schedule."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

from daskeval.errors import InputError
from daskeval.execution.executor import Executor, Item, T
from daskeval.execution.progress import Progress
from daskeval.execution.shards import Block, Chunk, Shard
from daskeval.execution.spill import Spill
from daskeval.execution.tasks import Supervisor, run_leaf, upstream_of
from daskeval.options.running import RunSpec

if TYPE_CHECKING:
    from daskeval.execution.graph import Graph

_AHEAD = 2  # tasks for each core that `map` starts before their results are taken
_GRACE_SECONDS = 1


class _Step(Supervisor):
    """The threads of one call to the executor."""

    def __init__(self, pool: ThreadPoolExecutor, progress: Progress) -> None:
        self.pool, self.progress = pool, progress
        self.ended = threading.Event()

    def is_cancelled(self) -> bool:
        return self.ended.is_set()

    def report(self, rows: int) -> None:
        self.progress.advance(rows)

    def get(self, graph: "Graph", keys: Any) -> Any:
        from dask.threaded import get

        if graph.needs_cluster():
            raise InputError("This Dask DataFrame is persisted or shuffled on a cluster. Pass its client as client=.")
        return get(graph.tasks, keys, pool=self.pool, callbacks=[], chunksize=1)


class _Kept(NamedTuple):
    rows: int
    blocks: list[Block]


class LocalExecutor(Executor):
    is_cluster = False

    def __init__(self, spec: RunSpec) -> None:
        self._spec = spec

    @property
    def cores(self) -> int:
        if self._spec.workers:
            return self._spec.workers
        from dask.system import CPU_COUNT  # knows of affinity masks and container limits

        return CPU_COUNT

    def reduce(
        self,
        task: Callable[[Item], T],
        items: Sequence[Item],
        merge: Callable[[list[T]], T],
        *,
        title: str,
        runs: Sequence[int] | None = None,
    ) -> T:
        if not len(items):
            return merge([])
        if _is_one_plain(items):
            with Progress(title, 1, shown=self._spec.progress):
                return task(items[0])

        from daskeval.execution.graph import Graph, leaves

        with self._step(title, len(leaves(items))) as step:
            graph = Graph(step.run)
            root = graph.reduction(task, items, merge, runs)
            return step.get(graph, root.key)

    def map(self, task: Callable[[Item], T], items: Sequence[Item], *, title: str) -> Iterator[tuple[int, T]]:
        with self._step(title, len(items)) as step:
            has_upstream = any(upstream_of(item) is not None for item in items)
            yield from (_map_in_graphs if has_upstream else _map_in_threads)(step, task, items, self.cores)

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
        with closing(Spill(self._spec.temp_dir, shards, nbytes)) as spill:
            blocks = self.reduce(partial(_keep, spill, split), items, _joined, title=title).blocks
            return self.reduce(
                lambda index: finish(index, Shard(blocks, index)), range(shards), merge, title=f"{title}, by shard"
            )

    @contextmanager
    def _step(self, title: str, total: int) -> Iterator[_Step]:
        with (
            Progress(title, total, shown=self._spec.progress) as progress,
            ThreadPoolExecutor(self.cores, "daskeval") as pool,
        ):
            step = _Step(pool, progress)
            try:
                yield step
            finally:
                step.ended.set()


def _is_one_plain(items: Sequence[Any]) -> bool:
    return len(items) == 1 and upstream_of(items[0]) is None


def _map_in_threads(step: _Step, task: Callable[[Any], T], items: Sequence[Any], cores: int) -> Iterator[tuple[int, T]]:
    """A model's fit cannot be cancelled. A pool would wait for it, even at exit, so these threads are daemons."""
    waiting = deque(enumerate(items))
    room = threading.Semaphore(_AHEAD * cores)
    finished: SimpleQueue[tuple[int, T] | BaseException] = SimpleQueue()

    def work() -> None:
        while room.acquire():
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                finished.put((index, step.run(run_leaf, task, None, [item])))
            except BaseException as error:
                finished.put(error)
                return

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(cores, len(items)))]
    try:
        for thread in threads:
            thread.start()
        for _ in range(len(items)):
            if isinstance(outcome := finished.get(), BaseException):
                raise outcome
            yield outcome
            room.release()
    finally:
        step.ended.set()
        room.release(cores)
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(deadline - time.monotonic())


def _map_in_graphs(step: _Step, task: Callable[[Any], T], items: Sequence[Any], cores: int) -> Iterator[tuple[int, T]]:
    from daskeval.execution.graph import Graph

    ahead = _AHEAD * cores
    for first in range(0, len(items), ahead):
        graph = Graph(step.run)
        keys = [result.key for result in graph.each(task, items[first : first + ahead])]
        yield from enumerate(step.get(graph, keys), first)


def _keep(spill: Spill, split: Callable[[Any], Iterator[Chunk]], item: Any) -> _Kept:
    blocks = spill.keep(split(item))
    return _Kept(sum(int(block.offsets[-1] - block.offsets[0]) for block in blocks), blocks)


def _joined(parts: list[_Kept]) -> _Kept:
    return _Kept(sum(part.rows for part in parts), [block for part in parts for block in part.blocks])
