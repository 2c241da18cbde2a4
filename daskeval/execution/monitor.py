"""Waits for a cluster, but not for ever. Dask itself would, once the workers are gone or the scheduler is silent."""

import asyncio
import time
from collections.abc import Awaitable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar, cast
from uuid import uuid4

from distributed import Client

from daskeval.errors import RunError
from daskeval.execution.launching import LaunchedCluster
from daskeval.execution.progress import FIRST_LINE_SECONDS, LINE_SECONDS, log
from daskeval.execution.requirements import Requirements
from daskeval.options.running import RunSpec

T = TypeVar("T")
Workers = dict[str, dict[str, Any]]  # the scheduler's description of each, by address

LEAST_PATIENCE_SECONDS = 2.0  # even with --wait 0, a scheduler gets this long to answer
_LOOK_SECONDS = 0.2
_POLL_SECONDS_PER_WORKER = 0.005  # the list of a large cluster's workers costs its scheduler time
_LONGEST_POLL_SECONDS = 1


class _LastSigns:
    """The times at which a cluster last gave each sign of life, during one wait."""

    def __init__(self) -> None:
        now = time.monotonic()
        self.answered = now
        self.had_workers = now  # or had jobs in a queue
        self.could_work = now
        self.next_log_line = now + FIRST_LINE_SECONDS


class ClusterMonitor:
    """A monitor runs requests on the client's event loop, while the calling thread keeps the time."""

    def __init__(
        self, client: Client, requirements: Requirements, launched: LaunchedCluster | None, spec: RunSpec
    ) -> None:
        self.client = client
        self.requirements = requirements
        self.loop: asyncio.AbstractEventLoop = cast(Any, client.loop).asyncio_loop
        self.threads: dict[str, int] = {}  # by worker
        self._launched = launched
        self._spec = spec
        self._patience = max(spec.wait, LEAST_PATIENCE_SECONDS)
        self._address = client.scheduler.address
        self._seen_workers: set[str] = set()
        self._checks: list[Future[None]] = []

    def check_cluster(self) -> None:
        """Check the scheduler, wait for a worker, and check the workers."""
        self.result(self._connected(self.requirements.check_scheduler(self.client)))
        demand = self.client.submit(int, key=f"daskeval-start-{uuid4().hex}")  # an adaptive cluster waits for a task
        try:
            self.check_workers(at_least=1)
        finally:
            demand.release()

    def check_workers(self, at_least: int = 0) -> None:
        """Wait until there are so many workers, and check those that are new."""
        self._note_workers(self.result(self._poll(at_least=at_least)))
        while self._checks:
            self._wait(self._checks.pop())

    def result(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine to its end, unless the cluster fails first."""
        return self._wait(self._start(work))

    def close(self) -> None:
        for check in self._checks:
            check.cancel()

    def lost_scheduler(self) -> RunError:
        return RunError(f"The connection to the scheduler at {self._address} was lost. Restart it, and run again.")

    def _wait(self, wanted: Future[T]) -> T:
        signs = _LastSigns()
        poll = None
        try:
            while not wait([wanted], _LOOK_SECONDS).done:
                if poll is None:
                    poll = self._start_poll()
                elif poll.done():
                    self._check_health(poll.result(), signs)
                    poll = self._start_poll()
                else:
                    self._check_silence(signs)
                self._raise_failed_checks()
            return wanted.result()
        finally:
            wanted.cancel()
            if poll is not None:
                poll.cancel()

    def _check_silence(self, signs: _LastSigns) -> None:
        silence = time.monotonic() - signs.answered
        if silence > self._patience:
            raise RunError(
                f"The scheduler at {self._address} has not answered for {silence:.0f} s. "
                "Check that it is running, or raise --wait."
            )

    def _check_health(self, workers: Workers, signs: _LastSigns) -> None:
        """Raise if the workers have been stalled, or absent, for too long."""
        now = time.monotonic()
        signs.answered = now
        self._note_workers(workers)

        stalled = _stalled_worker(workers)
        if stalled is None:
            signs.could_work = now
        elif now - signs.could_work > self._patience:
            raise RunError(
                f"Worker {stalled} is paused for lack of memory, and no other has anything to do. "
                "Restart it with a higher --memory-limit."
            )

        if workers or (self._launched and self._launched.is_queued(had_workers=bool(self._seen_workers))):
            signs.had_workers = now
        elif now - signs.had_workers > self._spec.wait:
            advice = self._launched.advice if self._launched else "Start some with `dask worker`, or raise --wait."
            raise RunError(f"The cluster at {self._address} has had no worker for {self._spec.wait:g} s. {advice}")

        if self._spec.progress and not workers and now > signs.next_log_line:
            log(f"Waiting for a worker at {self._address}")
            signs.next_log_line = now + 2 * LINE_SECONDS

    def _note_workers(self, workers: Workers) -> None:
        """Count the threads, and begin to check each worker that is new."""
        self.threads = {address: worker["nthreads"] for address, worker in workers.items()}
        newcomers = set(workers) - self._seen_workers
        if newcomers:
            self._seen_workers |= newcomers
            check = self.requirements.check_workers(self.client, newcomers)
            self._checks.append(self._start(self._connected(check)))

    def _raise_failed_checks(self) -> None:
        for check in [check for check in self._checks if check.done()]:
            self._checks.remove(check)
            check.result()

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def _start_poll(self) -> Future[Workers]:
        delay = min(len(self.threads) * _POLL_SECONDS_PER_WORKER, _LONGEST_POLL_SECONDS)
        return self._start(self._poll(delay))

    async def _poll(self, delay: float = 0, at_least: int = 0) -> Workers:
        """Ask the scheduler for its workers, until it has so many."""
        while True:
            await asyncio.sleep(delay)
            if self.client.status != "running":
                raise self.lost_scheduler()
            identity = await self._connected(self.client.scheduler.identity(n_workers=-1))
            if len(identity["workers"]) >= at_least:
                return identity["workers"]
            delay = _LOOK_SECONDS / 2

    async def _connected(self, request: Awaitable[T]) -> T:
        try:
            return await request
        except OSError as error:
            raise self.lost_scheduler() from error


def _stalled_worker(workers: Workers) -> str | None:
    """Name a paused worker, if none is running a task. It keeps its tasks, and with nothing to spill stays paused."""
    if any(worker["metrics"].get("task_counts", {}).get("executing") for worker in workers.values()):
        return None
    return next((address for address, worker in workers.items() if worker["status"] == "paused"), None)
