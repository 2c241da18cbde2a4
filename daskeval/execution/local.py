"""Runs on this process's threads. Dask is imported only when there is something to schedule."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from operator import itemgetter
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from daskeval.chores import spare_threads
from daskeval.errors import InputError
from daskeval.execution.executor import THREAD_BYTES, Build, Executor, Item, Send, Shuffle, T
from daskeval.execution.progress import Progress
from daskeval.execution.shards import Shard, StoredChunk
from daskeval.execution.spill import Spill
from daskeval.execution.tasks import SENT_ROWS, Kept, Supervisor, run_leaf
from daskeval.record import Record
from daskeval.tallies import Tally, merge_tallies

if TYPE_CHECKING:
    from daskeval.execution.graph import Graph

_MOST_SHARDS_IN_ONE_ROUND = 2048  # each then reads 16 KB from a chunk
_PROCESS_BYTES = 500_000_000  # of memory, besides each thread's
_CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


class _ThreadSupervisor(Supervisor):
    """The supervisor of the threads of one call to the executor."""

    def __init__(self, pool: futures.Executor, progress: Progress) -> None:
        self.pool = pool
        self.progress = progress
        self.ended = threading.Event()

    def is_cancelled(self) -> bool:
        return self.ended.is_set()

    def report_done(self, rows: int) -> None:
        self.progress.advance(rows)

    def get(self, graph: "Graph", keys: list[Any]) -> Any:
        """Compute the keys. Those that wait for no other task start in the order given."""
        from dask.threaded import get

        places = {key: place for place, key in enumerate(keys)}

        def line_up(_tasks: Any, state: dict[str, Any]) -> None:
            state["ready"].sort(key=lambda key: -places.get(key, -1))  # Dask takes from the end

        if graph.needs_cluster():
            raise InputError(
                "This Dask DataFrame is persisted or shuffled on a cluster, so it cannot be computed locally. "
                "Pass its client as client=."
            )
        self.progress.total = graph.counted_tasks
        callbacks = (None, line_up, None, None, None)  # start, start_state, pretask, posttask, finish
        return get(graph.tasks, keys, pool=self.pool, callbacks=[callbacks], chunksize=1)


class _SentChunks(Record):
    """The chunks of some items of a shuffle, once the spill has taken them."""

    chunks: list[StoredChunk]
    tally: Tally

    @property
    def rows(self) -> int:
        """Progress counts these."""
        return self.tally.counts.get(SENT_ROWS, 0)


class LocalExecutor(Executor):
    """An executor that runs tasks on threads of its own."""

    is_cluster = False

    @property
    def cores(self) -> int:
        if self._spec.workers:
            return self._spec.workers
        from dask.system import CPU_COUNT  # knows of affinity masks and container limits

        return max(min(CPU_COUNT, (_memory_limit() - _PROCESS_BYTES) // THREAD_BYTES), 1)

    def map(self, task: Callable[[Item], T], items: Sequence[Item], *, title: str) -> Iterator[tuple[int, T]]:
        finished: SimpleQueue[tuple[int, T] | BaseException] = SimpleQueue()
        room = threading.Semaphore(self.cores)  # threads pause once this many results wait to be taken

        def hand_over(index: int, *inputs: Any) -> None:
            finished.put((index, run_leaf(task, None, *inputs)))
            room.acquire()

        def schedule() -> None:
            try:
                supervisor.get(graph, keys)
            except BaseException as error:
                finished.put(error)

        with self._supervised(title, futures.ThreadPoolExecutor(self.cores, "daskeval")) as (supervisor, graph):
            keys = [graph.add("map", hand_over, index, *graph.inputs([item])).key for index, item in enumerate(items)]
            try:
                threading.Thread(target=schedule, daemon=True).start()
                for _ in keys:
                    outcome = finished.get()
                    if isinstance(outcome, BaseException):
                        raise outcome
                    yield outcome
                    room.release()
            finally:
                supervisor.ended.set()
                room.release(self.cores)

    @contextmanager
    def keep(self, task: Callable[[Item, Tally], Any], item: Item) -> Iterator[tuple[Kept, Tally]]:
        tally = Tally()
        kept = self.reduce(lambda ready: Kept(task(ready, tally)), [item], itemgetter(0), title="Preparing")
        yield kept, tally

    @contextmanager
    def keep_shards(
        self, to_chunks: Send, items: Sequence[Item], *, shards: int, title: str
    ) -> Iterator[tuple[list[Kept], Tally]]:
        with closing(Spill(self._spec.temp_dir, nbytes=None)) as spill:
            sent = self.reduce(partial(_send, spill, to_chunks), items, _joined, title=title)
            try:
                yield [Kept(Shard(sent.chunks, index)) for index in range(shards)], sent.tally
            finally:
                sent.chunks.clear()  # frees the memory, whoever still has a shard

    def _result(self, build: Build, title: str, at_once: int | None = None) -> Any:
        at_once = min(at_once or self.cores, self.cores)
        with ExitStack() as pools:
            spare = None
            if at_once < self.cores:
                spare = pools.enter_context(futures.ThreadPoolExecutor(self.cores - at_once, "daskeval"))
            pool = futures.ThreadPoolExecutor(at_once, "daskeval", initializer=spare_threads.set, initargs=(spare,))
            supervisor, graph = pools.enter_context(self._supervised(title, pool))
            return supervisor.get(graph, [build(graph).key])[0]

    def _shuffled(self, shuffle: Shuffle, title: str) -> Any:
        if shuffle.shards > _MOST_SHARDS_IN_ONE_ROUND:
            from daskeval.execution.regrouping import by_groups

            shuffle = by_groups(shuffle, self._spec.temp_dir)
        with closing(Spill(self._spec.temp_dir, shuffle.nbytes)) as spill:
            sent = self.reduce(partial(_send, spill, shuffle.to_chunks), shuffle.items, _joined, title=title)

            def finish_shard(index: int) -> Any:
                return shuffle.finish(index, Shard(sent.chunks, index))

            return self.reduce(finish_shard, range(shuffle.shards), shuffle.merge, title=f"{title}, by shard")

    @contextmanager
    def _supervised(self, title: str, pool: futures.Executor) -> Iterator[tuple[_ThreadSupervisor, "Graph"]]:
        from daskeval.execution.graph import Graph

        with Progress(title, 0, shown=self._spec.progress) as progress, pool:
            supervisor = _ThreadSupervisor(pool, progress)
            try:
                yield supervisor, Graph(supervisor.run)
            finally:
                supervisor.ended.set()


def _memory_limit() -> int:
    """Return the machine's memory in bytes, or its container's. Dask's own function would take a second to import."""
    import psutil

    limits = [int(psutil.virtual_memory().total)]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _send(spill: Spill, to_chunks: Send, item: Any) -> _SentChunks:
    tally = Tally()
    return _SentChunks(spill.keep(to_chunks(item, tally)), tally)


def _joined(parts: list[_SentChunks]) -> _SentChunks:
    return _SentChunks([chunk for part in parts for chunk in part.chunks], merge_tallies(part.tally for part in parts))
