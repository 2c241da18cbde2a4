"""Runs calls that may hold the GIL, such as a model's `fit`, one to a process.

The first process is this one, so a short job starts no other. Calls that are kept waiting each start a loky worker.
"""

import logging
import os
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from operator import call
from typing import Any, TypeVar

import joblib

from daskeval.errors import RunError
from daskeval.execution import executor as executors
from daskeval.execution.tasks import Call, Kept, check_cancelled
from daskeval.execution.workers import forget_values, in_call, kill, may_start_processes, new_worker, timed_call

T = TypeVar("T")

PATIENCE = 0.1  # the seconds for which calls queue before a worker is worth starting
_START_SECONDS = 1.0  # about what a worker takes to start
_POLL_SECONDS = 0.05
# A worker is starved if handing a call over and back takes this long, and this share of the call's own time besides.
_STARVED_SECONDS = 0.25
_STARVED_SHARE = 0.25

_changed = threading.Condition()  # guards everything that decides which call runs where
_this_process = threading.Lock()  # held by the one call, of any pool, that runs here
_spare_workers: set[Executor] = set()


class ProcessPool:
    """Calls functions on one large value, which workers map from a file instead of each holding a copy.

    It can be a task's result. Then each Dask worker that gets it has a pool of its own, which closes when it is freed.
    """

    _all_queued_seconds = 0.0  # in all pools so far

    def __init__(self, value: Any, temp_dir: str | None, is_nested: bool = False) -> None:
        """A pool that is nested in another's call has that call's process alone."""
        self.value = value
        self._is_nested = is_nested
        self._temp_dir = temp_dir
        self._path = ""
        self._resources = ExitStack()
        self._resources_lock = threading.Lock()
        self._workers: list[Executor] = []
        self._idle: list[Executor] = []
        self._waiting_calls = 0
        self._starting_workers = 0
        self._queued_seconds = 0.0
        self._can_start_workers = True
        self._starves_workers = False
        self._end = weakref.finalize(self, _end, self._workers, self._resources)

    def __reduce__(self) -> tuple[Any, ...]:
        return ProcessPool, (self.value, self._temp_dir)

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.value)

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(value, *arguments)`, from the first process that is free."""
        if self._is_nested:
            return function(self.value, *arguments)
        worker = self._acquire()
        if worker is None:
            return _awaited(_start_here(partial(function, self.value, *arguments)))
        return self._run_on(worker, function, arguments)

    def close(self) -> None:
        """Kill the workers, and delete the file."""
        self._can_start_workers = False
        with self._resources_lock:
            self._end()

    def spare_its_workers(self) -> None:
        """Leave the workers, which must have no calls, for later pools to take.

        Python's exit would wait for one that is still starting. So that is kept only once calls have queued as long.
        """
        self._can_start_workers = False
        with self._resources_lock, _changed:
            for worker in list(self._workers):
                if worker in self._idle or ProcessPool._all_queued_seconds > _START_SECONDS:
                    with suppress(BrokenExecutor):
                        worker.submit(forget_values)
                        self._workers.remove(worker)
                        _spare_workers.add(worker)

    def _acquire(self) -> Executor | None:
        """Wait for an idle worker, or for this process, which is None."""
        with _changed:
            self._waiting_calls += 1
            try:
                while True:
                    check_cancelled()
                    may_run_here = not (self._starves_workers and self._can_start_workers)
                    if may_run_here and _this_process.acquire(blocking=False):
                        return None
                    if self._idle:
                        return self._idle.pop()
                    self._queue_for_a_moment()
            finally:
                self._waiting_calls -= 1

    def _queue_for_a_moment(self) -> None:
        is_worth_it = self._queued_seconds >= PATIENCE or len(_spare_workers) > self._starting_workers
        if is_worth_it and self._can_start_workers and self._starting_workers < self._waiting_calls:
            self._starting_workers += 1
            threading.Thread(target=self._add_worker, daemon=True).start()
        began = time.monotonic()
        _changed.wait(_POLL_SECONDS)
        queued = (time.monotonic() - began) / self._waiting_calls
        self._queued_seconds += queued
        ProcessPool._all_queued_seconds += queued

    def _run_on(self, worker: Executor, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        began = time.monotonic()
        try:
            result, seconds = _awaited(worker.submit(timed_call, self._path, function, *arguments))
        except BrokenExecutor as error:
            raise RunError("A process died while fitting. If memory ran out, try fewer --workers.") from error
        handover = time.monotonic() - began - seconds
        with _changed:
            # Compiled code that keeps the GIL in this process leaves workers waiting for their next call.
            if handover > _STARVED_SECONDS + _STARVED_SHARE * seconds and _this_process.locked():
                self._starves_workers = True
            self._idle.append(worker)
            _changed.notify_all()
        return result

    def _add_worker(self) -> None:
        worker = None
        loaded: Future[Any] = Future()
        try:
            with self._resources_lock:
                if not self._can_start_workers:
                    raise RunError("The pool has closed.")
                if not self._path:
                    self._share_value()
                with _changed:
                    spare = _spare_workers.pop() if _spare_workers else None
                self._resources.enter_context(may_start_processes())
                worker = spare or new_worker()
                self._workers.append(worker)
                loaded = worker.submit(timed_call, self._path, id)
        except Exception as error:
            loaded.set_exception(error)
        # A worker that is starting must not keep alive a pool that has been freed.
        loaded.add_done_callback(partial(_call_if_alive, weakref.WeakMethod(self._welcome), worker))

    def _welcome(self, worker: Any, loaded: Future[Any]) -> None:
        """Put a worker to work once it has loaded the value, or else start no more."""
        with _changed:
            if loaded.exception():
                if self._can_start_workers:
                    logging.getLogger("daskeval").warning(
                        "Fits will share one process, as no other could start: %r", loaded.exception()
                    )
                self._can_start_workers = False
            else:
                self._idle.append(worker)
            self._starting_workers -= 1
            _changed.notify_all()

    def _share_value(self) -> None:
        """Write the value to the file that workers map."""
        folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="daskeval-", dir=self._temp_dir))
        [self._path] = joblib.dump(self.value, os.path.join(folder, "value"))


def keep_pool(
    making: Call, executor: executors.Executor, until: ExitStack, temp_dir: str | None, *, title: str
) -> Kept:
    """Keep a pool of the value that a call makes, for tasks to have as their upstream until the stack is closed."""
    settings = {"temp_dir": None} if executor.is_cluster else {"temp_dir": temp_dir, "is_nested": is_in_pool()}
    pooling = Call(partial(_pooled, **settings), (making,))
    [(_, pool, _)] = executor.keep_each(call, [pooling], until, title=title)
    if not executor.is_cluster:
        until.callback(pool.value.close)
    return pool


def _pooled(value: Any, **settings: Any) -> tuple[ProcessPool, None]:
    return ProcessPool(value, **settings), None


def is_in_pool() -> bool:
    """Tell whether the caller is itself a call of some pool, so that the other cores are in use."""
    return in_call.get()


@contextmanager
def spare_workers(count: int, warm_up: Callable[[], object]) -> Iterator[None]:
    """Start workers for any pool to take. They call `warm_up` meanwhile, on cores that would be idle."""
    workers = [new_worker() for _ in range(count)]
    try:
        for worker in workers:
            with may_start_processes():
                worker.submit(warm_up)
        with _changed:
            _spare_workers.update(workers)
        yield
    finally:
        with _changed:
            _spare_workers.difference_update(workers)
        kill(workers)


def _call_if_alive(reference: weakref.WeakMethod, *arguments: Any) -> None:
    method = reference()
    if method is not None:
        method(*arguments)


def _end(workers: list[Executor], resources: ExitStack) -> None:
    kill(workers)
    resources.close()


def _start_here(function: Callable[[], T]) -> Future[T]:
    """Start a call on a daemon thread. A fit cannot be interrupted, and Ctrl-C must not wait for it."""
    future: Future[T] = Future()

    def work() -> None:
        in_call.set(True)
        try:
            try:
                result = function()
            finally:
                with _changed:
                    _this_process.release()
                    _changed.notify_all()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    threading.Thread(target=copy_context().run, args=[work], name="daskeval-fit", daemon=True).start()
    return future


def _awaited(future: Future[T]) -> T:
    while wait([future], _POLL_SECONDS).not_done:
        check_cancelled()
    return future.result()
