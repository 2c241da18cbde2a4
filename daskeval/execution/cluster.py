"""Runs on a dask.distributed cluster."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from operator import getitem
from typing import Any
from uuid import uuid4

from dask.task_spec import DataNode, TaskRef
from distributed import Future, KilledWorker
from distributed.client import FutureCancelledError

from daskeval.errors import DaskevalError, RunError
from daskeval.execution.connecting import callers_client, own_client
from daskeval.execution.executor import Build, Executor, Item, Send, Shuffle, T
from daskeval.execution.graph import Graph
from daskeval.execution.host import recorded_warnings
from daskeval.execution.launching import launch
from daskeval.execution.monitor import ClusterMonitor
from daskeval.execution.progress import Progress
from daskeval.execution.remote import PROGRESS_TOPIC, run_on_worker
from daskeval.execution.requirements import Requirements
from daskeval.execution.routing import ShuffleBlock, add_senders, add_shards, add_shuffle
from daskeval.execution.tasks import Kept, run_leaf
from daskeval.options.running import RunSpec
from daskeval.tallies import Tally, merge_tallies
from daskeval.usercode.serialized import Serialized

_MOST_INLINE_BYTES = 1 << 20
_shown_steps: dict[str, Progress] = {}  # a client has one handler for a topic, however many runs share it


@contextmanager
def open_cluster(spec: RunSpec, locations: Sequence[str], packages: Sequence[str]) -> Iterator["ClusterExecutor"]:
    """Connect to the one cluster that the spec names, or start it, and check it."""
    with ExitStack() as stack:
        launched = None
        if spec.client is not None:
            client = callers_client(spec.client)
        elif spec.cluster is not None:
            launched = stack.enter_context(launch(spec.cluster))
            client = stack.enter_context(own_client(spec, launched.cluster))
        else:
            client = stack.enter_context(own_client(spec))
        monitor = ClusterMonitor(client, Requirements.of(locations, packages), launched, spec)
        stack.callback(monitor.close)
        monitor.check_cluster()
        yield ClusterExecutor(spec, monitor)


class _ClusterGraph(Graph):
    """A graph whose callables and items pass through the scheduler without being unpickled."""

    def carried(self, value: Any) -> Serialized:
        serialized = Serialized(value)
        _ = serialized.pickled  # a failure is worded here, and would be buried if Dask met it
        return serialized

    def shared(self, value: Any) -> Serialized | TaskRef:
        serialized = self.carried(value)
        if len(serialized.pickled) <= _MOST_INLINE_BYTES:
            return serialized
        key = self.new_key("shared")  # each worker gets it once. Unlike scattered data, it outlives a lost worker
        self.tasks[key] = DataNode(key, serialized)
        return TaskRef(key)


class ClusterExecutor(Executor):
    """An executor that sends its graphs to a scheduler."""

    is_cluster = True

    def __init__(self, spec: RunSpec, monitor: ClusterMonitor) -> None:
        super().__init__(spec)
        self._monitor = monitor
        if spec.progress:
            monitor.client.subscribe_topic(PROGRESS_TOPIC, _count_progress)

    @property
    def cores(self) -> int:
        return max(sum(self._monitor.threads.values()), 1)

    def map(self, task: Callable[[Item], T], items: Sequence[Item], *, title: str) -> Iterator[tuple[int, T]]:
        def build(graph: Graph) -> list[TaskRef]:
            shared = graph.shared(task)
            return [graph.add("map", run_leaf, shared, None, *graph.inputs([item])) for item in items]

        if len(items):
            yield from self._results(build, title)

    @contextmanager
    def keep(self, task: Callable[[Item, Tally], Any], item: Item) -> Iterator[tuple[Kept, Tally]]:
        def build(graph: Graph) -> list[TaskRef]:
            pair = graph.add("map", run_leaf, graph.shared(partial(_tallied, task)), None, *graph.inputs([item]))
            return [graph.add("pick", getitem, pair, index) for index in range(2)]

        with self._submitted(build, title=None) as (value, tally):
            [(_, tallied)] = self._as_finished([tally])
            yield Kept(key=value.key), tallied

    def keep_each(
        self, task: Callable[[Item], tuple[Any, T]], items: Sequence[Item], until: ExitStack, *, title: str
    ) -> Iterator[tuple[int, Kept, T]]:
        def run(graph: Graph) -> list[TaskRef]:
            shared = graph.shared(task)
            results = [graph.add("map", run_leaf, shared, None, *graph.inputs([item])) for item in items]
            return [*results, *(graph.add("pick", getitem, pair, 1) for pair in results)]

        def keep_firsts(graph: Graph) -> list[TaskRef]:
            return [graph.add("kept", getitem, TaskRef(pair.key), 0) for pair in pairs]

        if not len(items):
            return
        with ExitStack() as running:
            # Dask advises against rows in a graph, but only there do they outlive a lost worker.
            with recorded_warnings():
                futures = running.enter_context(self._submitted(run, title))
            pairs = futures[: len(items)]
            kept = until.enter_context(self._submitted(keep_firsts, title=None))
            for index, answer in self._as_finished(futures[len(items) :]):
                pairs[index].release()
                yield index, Kept(key=kept[index].key), answer

    @contextmanager
    def keep_shards(
        self, to_chunks: Send, items: Sequence[Item], *, shards: int, title: str
    ) -> Iterator[tuple[list[Kept], Tally]]:
        """The blocks are made first, since the way to route them depends on their size."""

        def send(graph: Graph) -> list[TaskRef]:
            blocks = add_senders(graph, to_chunks, items, len(items))
            return [graph.add("merge", _totals, *[graph.add("pick", _contents, block) for block in blocks]), *blocks]

        def route(graph: Graph) -> list[TaskRef]:
            return add_shards(graph, [TaskRef(block.key) for block in blocks], shards, nbytes, self.cores)

        with ExitStack() as keeping:
            with self._submitted(send, title) as (totals, *blocks):
                [(_, (nbytes, tally))] = self._as_finished([totals])
                futures = keeping.enter_context(self._submitted(route, title=None))
            yield [Kept(key=future.key) for future in futures], tally

    def _result(self, build: Build, title: str, at_once: int | None = None) -> Any:
        [(_, result)] = self._results(lambda graph: [build(graph)], title)
        return result

    def _shuffled(self, shuffle: Shuffle, title: str) -> Any:
        return self._result(lambda graph: add_shuffle(graph, shuffle, self.cores), title)

    def _results(self, build: Callable[[Graph], list[TaskRef]], title: str) -> Iterator[tuple[int, Any]]:
        """Submit a graph, and yield the index and result of each task that `build` returns, as they finish."""
        with self._submitted(build, title) as futures:
            yield from self._as_finished(futures)

    @contextmanager
    def _submitted(self, build: Callable[[Graph], list[TaskRef]], title: str | None) -> Iterator[list[Future]]:
        """Submit a graph, and hold the futures of the tasks that `build` returns. With a title, progress is shown."""
        step = uuid4().hex
        shown = self._spec.progress and title is not None
        graph = _ClusterGraph(partial(run_on_worker, self._monitor.requirements, step if shown else None))
        keys = [result.key for result in build(graph)]
        with Progress(title or "", graph.counted_tasks, shown=shown) as progress:
            futures = self._monitor.client.get(graph.tasks, keys, sync=False)
            del graph
            _shown_steps[step] = progress
            try:
                yield futures
            finally:
                del _shown_steps[step]
                for future in futures:
                    future.release()  # the scheduler cancels whatever nobody wants

    def _as_finished(self, futures: list[Future]) -> Iterator[tuple[int, Any]]:
        finished: asyncio.Queue[int] = asyncio.Queue()

        def announce(index: int, _: Future) -> None:
            with suppress(RuntimeError):  # the client has closed
                self._monitor.loop.call_soon_threadsafe(finished.put_nowait, index)

        for index, future in enumerate(futures):
            future.add_done_callback(partial(announce, index))

        async def fetch_next() -> tuple[int, Any]:
            index = await finished.get()
            try:
                return index, await futures[index]
            except FutureCancelledError as error:
                if error.reason == "scheduler-connection-lost":
                    raise self._monitor.lost_scheduler() from error
                raise RunError(f"The run was cancelled on the cluster ({error.reason}).") from error
            finally:
                futures[index].release()

        for _ in futures:
            yield self._explained(fetch_next())

    def _explained(self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for a result, and word the failures that the cluster caused."""
        try:
            return self._monitor.result(work)
        except KilledWorker as error:
            raise RunError(
                f"{error.allowed_failures + 1} workers died while one task was running or queued on them, the last at "
                f"{error.last_worker.address}. See their logs. Give them more memory or, where they are pre-empted, "
                "raise the scheduler's distributed.scheduler.allowed-failures."
            ) from error
        except DaskevalError:
            raise
        except Exception:
            self._monitor.check_workers()  # a new one with other software may be the cause
            raise


def _tallied(task: Callable[[Any, Tally], Any], item: Any) -> tuple[Any, Tally]:
    tally = Tally()
    return task(item, tally), tally


def _contents(block: ShuffleBlock) -> tuple[int, Tally]:
    return block.__sizeof__(), block.tally


def _totals(*contents: tuple[int, Tally]) -> tuple[int, Tally]:
    return sum(nbytes for nbytes, _ in contents), merge_tallies(tally for _, tally in contents)


def _count_progress(event: tuple[float, dict[str, Any]]) -> None:
    _, message = event
    progress = _shown_steps.get(message["step"])
    if progress:
        progress.advance(message["rows"], message["task"])
