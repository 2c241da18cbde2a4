"""Runs on this process's threads. Dask is imported only when there is something to schedule."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import closing, contextmanager
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

from daskeval.errors import InputError
from daskeval.execution.daemons import DaemonPool
from daskeval.execution.executor import Build, Executor, Item, Shuffle, T
from daskeval.execution.progress import Progress
from daskeval.execution.shards import Block, Chunk, Shard
from daskeval.execution.spill import Spill
from daskeval.execution.tasks import Supervisor, run_leaf

if TYPE_CHECKING:
    from daskeval.execution.graph import Graph


class _Step(Supervisor):
    """The threads of one call to the executor."""

    def __init__(self, pool: futures.Executor, progress: Progress) -> None:
        self.pool, self.progress = pool, progress
        self.ended = threading.Event()

    def is_cancelled(self) -> bool:
        return self.ended.is_set()

    def report(self, rows: int) -> None:
        self.progress.advance(rows)

    def get(self, graph: "Graph", keys: list[Any]) -> Any:
        """Those of the keys that wait for no other task start in the order given."""
        from dask.threaded import get

        places = {key: place for place, key in enumerate(keys)}

        def line_up(_tasks: Any, state: dict[str, Any]) -> None:
            state["ready"].sort(key=lambda key: -places.get(key, -1))  # Dask takes from the end

        if graph.needs_cluster():
            raise InputError("This Dask DataFrame is persisted or shuffled on a cluster. Pass its client as client=.")
        self.progress.total = graph.reporting
        return get(graph.tasks, keys, pool=self.pool, callbacks=[(None, line_up, None, None, None)], chunksize=1)


class _Kept(NamedTuple):
    rows: int
    blocks: list[Block]


class LocalExecutor(Executor):
    is_cluster = False

    @property
    def cores(self) -> int:
        if self._spec.workers:
            return self._spec.workers
        from dask.system import CPU_COUNT  # knows of affinity masks and container limits

        return CPU_COUNT

    def map(self, task: Callable[[Item], T], items: Sequence[Item], *, title: str) -> Iterator[tuple[int, T]]:
        finished: SimpleQueue[tuple[int, T] | BaseException] = SimpleQueue()
        room = threading.Semaphore(self.cores)  # threads pause once this many results wait to be taken

        def hand_over(index: int, *inputs: Any) -> None:
            finished.put((index, run_leaf(task, None, *inputs)))
            room.acquire()

        def schedule() -> None:
            try:
                step.get(graph, keys)
            except BaseException as error:
                finished.put(error)

        with self._step(title, DaemonPool(self.cores)) as (step, graph):
            keys = [graph.add("map", hand_over, index, *graph.inputs([item])).key for index, item in enumerate(items)]
            try:
                threading.Thread(target=schedule, daemon=True).start()
                for _ in keys:
                    if isinstance(outcome := finished.get(), BaseException):
                        raise outcome
                    yield outcome
                    room.release()
            finally:
                step.ended.set()
                room.release(self.cores)

    def _result(self, build: Build, title: str) -> Any:
        with self._step(title, futures.ThreadPoolExecutor(self.cores, "daskeval")) as (step, graph):
            return step.get(graph, [build(graph).key])[0]

    def _shuffled(self, shuffle: Shuffle, title: str) -> Any:
        split, items, finish, merge, shards, nbytes = shuffle
        with closing(Spill(self._spec.temp_dir, nbytes)) as spill:
            blocks = self.reduce(partial(_keep, spill, split), items, _joined, title=title).blocks
            return self.reduce(
                lambda index: finish(index, Shard(blocks, index)), range(shards), merge, title=f"{title}, by shard"
            )

    @contextmanager
    def _step(self, title: str, pool: futures.Executor) -> Iterator[tuple[_Step, "Graph"]]:
        from daskeval.execution.graph import Graph

        with Progress(title, 0, shown=self._spec.progress) as progress, pool:
            step = _Step(pool, progress)
            try:
                yield step, Graph(step.run)
            finally:
                step.ended.set()


def _keep(spill: Spill, split: Callable[[Any], Iterator[Chunk]], item: Any) -> _Kept:
    blocks = spill.keep(split(item))
    return _Kept(sum(int(block.offsets[-1] - block.offsets[0]) for block in blocks), blocks)


def _joined(parts: list[_Kept]) -> _Kept:
    return _Kept(sum(part.rows for part in parts), [block for part in parts for block in part.blocks])
