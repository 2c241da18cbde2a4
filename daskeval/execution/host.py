"""Borrows process-wide state, and gives it back as it was however many threads borrow it at once."""

import sys
import threading
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


class SharedChanges:
    """Changes to one piece of process-wide state, which stay until the last thread that needs any of them has left.

    If each thread undid its own, two that overlap would each restore what the other had set.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._undo = ExitStack()
        self._applied: set[Hashable] = set()
        self._holders = 0

    @contextmanager
    def holding(self, change: Callable[..., AbstractContextManager[Any]], *arguments: Hashable) -> Iterator[None]:
        """Enter `change(*arguments)`, unless it is in force already."""
        with self._lock:
            if (change, arguments) not in self._applied:
                self._undo.enter_context(change(*arguments))
                self._applied.add((change, arguments))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._applied.clear()
                    self._undo.close()


_blas_limits = SharedChanges()
_warning_filters = SharedChanges()
_recording = threading.local()


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Hold BLAS and OpenMP to this many threads. BLAS has one limit for the process, and OpenMP one for each thread."""
    pools = _thread_pools(len(sys.modules))
    with _blas_limits.holding(_limit_blas, pools, threads), pools.select(user_api="openmp").limit(limits=threads):
        yield


@lru_cache(1)
def _thread_pools(_imported_modules: int) -> ThreadpoolController:
    """Find the thread pools. That takes milliseconds, so it is done again only after an import may have added one."""
    return ThreadpoolController()


def _limit_blas(pools: ThreadpoolController, threads: int) -> AbstractContextManager[Any]:
    return pools.select(user_api="blas").limit(limits=threads)


@contextmanager
def recorded_warnings() -> Iterator[list[Warning]]:
    """Collect the calling thread's warnings. Those of other threads are filtered and shown as usual."""
    outer = _current_record()
    record: list[Warning] = []
    with _warning_filters.holding(_routing_warnings):
        warnings.simplefilter("always", _RecordedWarning)
        _recording.record = record
        try:
            yield record
        finally:
            _recording.record = outer


def _current_record() -> list[Warning] | None:
    return getattr(_recording, "record", None)


class _MatchesWhileRecording(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _current_record() is not None


class _RecordedWarning(Warning, metaclass=_MatchesWhileRecording):
    """As a filter's category, this matches every warning of a thread that is recording, and no other thread's."""


@contextmanager
def _routing_warnings() -> Iterator[None]:
    show_as_usual = warnings.showwarning

    def route(message: Any, *details: Any, **keywords: Any) -> None:
        record = _current_record()
        if record is None:
            show_as_usual(message, *details, **keywords)
        else:
            record.append(message)

    with warnings.catch_warnings():
        warnings.showwarning = route
        yield
