"""The life of one loky worker of a `ProcessPool`, from both sides: starting it, calling it and ending it."""

import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import joblib

from daskeval.execution.host import SharedChanges

T = TypeVar("T")

_IDLE_SECONDS = 300  # after this long without a call, a worker's process ends until there is one
_PARENT_POLL_SECONDS = 0.5
# loky would take a large fit's memory for a leak, and start its worker again and again.
_WORKER_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(sys.maxsize)}

in_call = ContextVar("in_call", default=False)  # true while a call of some pool runs
_daemon_flag = SharedChanges()
_mapped_values: dict[str, Any] = {}  # in a worker, by path


def new_worker() -> Executor:
    """Make a loky pool of one process, as one that is at work cannot grow. The process starts with its first call."""
    import loky

    return loky.ProcessPoolExecutor(
        1, timeout=_IDLE_SECONDS, initializer=_prepare_worker, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
    )


def kill(workers: list[Any]) -> None:
    for worker in workers:
        worker.shutdown(kill_workers=True)


def may_start_processes() -> AbstractContextManager[None]:
    return _daemon_flag.holding(_allowing_children)


@contextmanager
def _allowing_children() -> Iterator[None]:
    """Let a Dask worker start processes. It is a daemon, which may not lest they outlive it, but ours end with it."""
    process = multiprocessing.current_process()
    was_daemon = process.daemon
    process.daemon = False
    try:
        yield
    finally:
        process.daemon = was_daemon


def _prepare_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
    threading.Thread(target=_exit_with_parent, args=[parent], daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    """Leave nothing behind if the parent is killed."""
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_SECONDS)
    for path in _mapped_values:
        shutil.rmtree(os.path.dirname(path), ignore_errors=True)
    os._exit(1)


def forget_values() -> None:
    _mapped_values.clear()


def timed_call(path: str, function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """Call a function, in a worker, on the value in a file. Return its result and the seconds that it took."""
    began = time.monotonic()
    in_call.set(True)
    if path not in _mapped_values:
        _mapped_values[path] = joblib.load(path, mmap_mode="c")
    result = function(_mapped_values[path], *arguments)
    return result, time.monotonic() - began
