"""A pool for tasks that cannot be cancelled, such as a model's fit. ThreadPoolExecutor waits for them, even at exit."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from typing import Any

from daskeval.execution.tasks import Cancelled

_GRACE_SECONDS = 1


class DaemonPool(Executor):
    def __init__(self, threads: int) -> None:
        self._max_workers = threads  # Dask reads this
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._is_open = True
        self._submitting = threading.Lock()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        with self._submitting:
            if not self._is_open:
                raise Cancelled
            if len(self._threads) < self._max_workers:
                self._threads.append(threading.Thread(target=self._work, name="daskeval", daemon=True))
                self._threads[-1].start()
            future: Future[Any] = Future()
            self._calls.put((future, partial(function, *arguments, **keywords)))
            return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Waits a moment for the tasks that are running, and then abandons them."""
        with self._submitting:
            self._is_open = False
            for _ in self._threads:
                self._calls.put(None)
        deadline = time.monotonic() + _GRACE_SECONDS * wait
        for thread in self._threads:
            thread.join(deadline - time.monotonic())

    def _work(self) -> None:
        for future, call in iter(self._calls.get, None):
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
