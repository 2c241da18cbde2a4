"""Waits for a cluster, but not for ever. Dask itself would, once the workers are gone or the scheduler is silent."""

import asyncio
import time
from collections.abc import Awaitable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar, cast
from uuid import uuid4

from distributed import Client

from daskeval.errors import RunError
from daskeval.execution.launching import Launched
from daskeval.execution.progress import FIRST_LINE_SECONDS, LINE_SECONDS, log
from daskeval.execution.requirements import Requirements
from daskeval.options.running import RunSpec

T = TypeVar("T")
Workers = dict[str, dict[str, Any]]  # the scheduler's description of each, by address

LEAST_PATIENCE_SECONDS = 2.0  # even with --wait 0, a scheduler gets this long to answer
_LOOK_SECONDS = 0.2


class Watch:
    """Everything asked of the cluster runs on the client's event loop, while the calling thread keeps the time."""

    def __init__(self, client: Client, requirements: Requirements, launched: Launched | None, spec: RunSpec) -> None:
        self.threads: dict[str, int] = {}  # by worker
        self.loop: asyncio.AbstractEventLoop = cast(Any, client.loop).asyncio_loop
        self.client, self.requirements, self._launched, self._spec = client, requirements, launched, spec
        self._address = client.scheduler.address
        self._checked: set[str] = set()
        self._checks: list[Future[None]] = []

    def check_cluster(self) -> None:
        self.result(self._connected(self.requirements.check_scheduler(self.client)))
        demand = self.client.submit(int, key=f"daskeval-start-{uuid4().hex}")  # an adaptive cluster waits for a task
        try:
            self.check_workers(at_least=1)
        finally:
            demand.release()

    def check_workers(self, at_least: int = 0) -> None:
        """Wait until there are so many, and check those that are new."""
        self._note(self.result(self._census(at_least=at_least)))
        while self._checks:
            self._wait(self._checks.pop())

    def result(self, work: Coroutine[Any, Any, T]) -> T:
        return self._wait(self._start(work))

    def close(self) -> None:
        for check in self._checks:
            check.cancel()

    def lost_scheduler(self) -> RunError:
        return RunError(f"The connection to the scheduler at {self._address} was lost. Restart it, and run again.")

    def _wait(self, wanted: Future[T]) -> T:
        census = None
        heard = staffed = moving = time.monotonic()
        next_line = heard + FIRST_LINE_SECONDS
        try:
            while not wait([wanted], _LOOK_SECONDS).done:
                now = time.monotonic()
                if census and census.done():
                    workers, heard, census = census.result(), now, None
                    self._note(workers)
                    if not _is_stalled(workers):
                        moving = now
                    elif now - moving > max(self._spec.wait, LEAST_PATIENCE_SECONDS):
                        raise self._out_of_memory(workers)
                    if self.threads or (self._launched and self._launched.is_queued(had_workers=bool(self._checked))):
                        staffed = now
                    elif now - staffed > self._spec.wait:
                        raise self._no_workers()
                    if self._spec.progress and not self.threads and now > next_line:
                        log(f"Waiting for a worker at {self._address}")
                        next_line = now + 2 * LINE_SECONDS
                elif census and now - heard > max(self._spec.wait, LEAST_PATIENCE_SECONDS):
                    raise RunError(
                        f"The scheduler at {self._address} has not answered for {now - heard:.0f} s. "
                        "Check that it is running, or raise --wait."
                    )
                census = census or self._start(self._census(min(len(self.threads) / 200, 1)))  # a large one costs
                for check in [check for check in self._checks if check.done()]:
                    self._checks.remove(check)
                    check.result()
            return wanted.result()
        finally:
            for future in filter(None, [wanted, census]):
                future.cancel()

    def _no_workers(self) -> RunError:
        advice = self._launched.advice if self._launched else "Start some with `dask worker`, or raise --wait."
        return RunError(f"The cluster at {self._address} has had no worker for {self._spec.wait:g} s. {advice}")

    def _out_of_memory(self, workers: Workers) -> RunError:
        paused = next(address for address, worker in workers.items() if worker["status"] == "paused")
        return RunError(
            f"Worker {paused} is paused for lack of memory, and no other has anything to do. "
            "Restart it with a higher --memory-limit."
        )

    def _note(self, workers: Workers) -> None:
        self.threads = {address: worker["nthreads"] for address, worker in workers.items()}
        if newcomers := set(workers) - self._checked:
            self._checked |= newcomers
            self._checks.append(self._start(self._connected(self.requirements.check_workers(self.client, newcomers))))

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    async def _connected(self, request: Awaitable[T]) -> T:
        try:
            return await request
        except OSError as error:
            raise self.lost_scheduler() from error

    async def _census(self, delay: float = 0, at_least: int = 0) -> Workers:
        while True:
            await asyncio.sleep(delay)
            if self.client.status != "running":
                raise self.lost_scheduler()
            workers = (await self._connected(self.client.scheduler.identity(n_workers=-1)))["workers"]
            if len(workers) >= at_least:
                return workers
            delay = _LOOK_SECONDS / 2


def _is_stalled(workers: Workers) -> bool:
    """A worker that Dask has paused keeps its tasks, and stays paused if it has nothing to spill."""
    return any(worker["status"] == "paused" for worker in workers.values()) and not any(
        worker["metrics"].get("task_counts", {}).get("executing") for worker in workers.values()
    )
