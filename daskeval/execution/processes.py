"""Lanes for work that may hold the GIL or touch process-wide state, as a model's `fit` does.

Only one such task runs in a process at a time. The first lane is the process that Dask runs the task in, so a short
job starts nothing. Tasks that are kept waiting start helper processes, which map the loaded data instead of copying it.
A helper imports none of the caller's script, so no `__main__` guard is needed.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, TypeVar
from uuid import uuid4

from threadpoolctl import ThreadpoolController

from daskeval.execution.helpers import Helper, Image
from daskeval.execution.tasks import check_cancelled

State = TypeVar("State")
T = TypeVar("T")

PATIENCE = 0.3  # seconds of queuing before helpers are worth starting
_IDLE_LIMIT = 60.0  # a cluster's worker may never hear that a run has ended

_changed = threading.Condition()  # guards everything that decides who runs where
_own_lane = threading.Lock()
_crews: dict[str, "_Crew"] = {}
_limits = ExitStack()
_sharing = 0
_thread_pools = cache(ThreadpoolController)  # finding them takes milliseconds
_standing_by: list[Helper] = []


@dataclass(frozen=True)
class Lanes(Generic[State]):
    """A picklable handle on a state that each process loads once, and on the lanes that work on it."""

    load: Callable[[], State]
    temp_dir: str | None = None
    key: str = field(default_factory=lambda: uuid4().hex)

    def state(self) -> State:
        with self._crew() as crew:
            return crew.state

    def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """`work(state, *arguments)`, in the first lane that is free."""
        with self._crew() as crew:
            return crew.run(work, arguments)

    def close(self, _item: object = None) -> None:
        """Free the state and end the helpers of this process."""
        with _changed:
            crew = _crews.pop(self.key, None)
        if crew is not None:
            crew.close()

    @contextmanager
    def _crew(self) -> Iterator["_Crew"]:
        with _changed:
            if self.key not in _crews:
                _crews[self.key] = _Crew(self.temp_dir)
                threading.Thread(target=self._expire, args=[_crews[self.key]], daemon=True).start()
            crew = _crews[self.key]
            crew.users += 1
        try:
            with crew.preparing:
                if crew.state is None:
                    check_cancelled()
                    crew.state = self.load()
            yield crew
        finally:
            with _changed:
                crew.users -= 1
                crew.last_used = time.monotonic()

    def _expire(self, crew: "_Crew") -> None:
        while not crew.closed.wait(_IDLE_LIMIT / 4):
            with _changed:
                if not crew.users and time.monotonic() - crew.last_used > _IDLE_LIMIT:
                    self.close()


class _Crew:
    def __init__(self, temp_dir: str | None) -> None:
        self.state: Any = None
        self.preparing = threading.Lock()
        self.closed = threading.Event()
        self.users = 0
        self.last_used = time.monotonic()
        self._temp_dir = temp_dir
        self._image: Image | None = None
        self._imaging = threading.Lock()
        self._helpers: list[Helper] = []
        self._idle: list[Helper] = []
        self._waiting = self._starting = 0
        self._queued = 0.0
        self._can_hire = os.name == "posix"
        self._starves_helpers = False

    def run(self, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        helper = self._take_lane()
        if helper is None:
            try:
                return work(self.state, *arguments)
            finally:
                with _changed:
                    _own_lane.release()
                    _changed.notify_all()
        began = time.monotonic()
        failure, result, seconds = helper.ask((work, arguments))
        with _changed:
            # Compiled code that keeps the GIL in this process leaves helpers waiting for their next task.
            self._starves_helpers |= time.monotonic() - began > 1.25 * seconds + 0.25 and _own_lane.locked()
            self._idle.append(helper)
            _changed.notify_all()
        if failure is not None:
            raise failure
        return result

    def _take_lane(self) -> Helper | None:
        with _changed:
            self._waiting += 1
            try:
                while True:
                    check_cancelled()
                    if not (self._starves_helpers and self._can_hire) and _own_lane.acquire(blocking=False):
                        return None
                    if self._idle:
                        return self._idle.pop()
                    is_worth_it = self._queued >= PATIENCE or len(_standing_by) > self._starting
                    if self._can_hire and is_worth_it and self._starting < self._waiting:
                        self._starting += 1
                        threading.Thread(target=self._hire, daemon=True).start()
                    began = time.monotonic()
                    _changed.wait(0.05)
                    self._queued += (time.monotonic() - began) / self._waiting
            finally:
                self._waiting -= 1

    def _hire(self) -> None:
        try:
            with self._imaging:
                self._image = self._image or Image.of(self.state, self._temp_dir)
            with _changed:
                if self.closed.is_set():
                    self._image.file.close()
                    return
                helper = _standing_by.pop() if _standing_by else Helper()
                self._helpers.append(helper)
            helper.load(self._image)
            with _changed:
                self._idle.append(helper)
        except Exception as error:
            if self._can_hire and not self.closed.is_set():
                logging.getLogger("daskeval").warning("Fits will share one process, as no other could start: %r", error)
            self._can_hire = False
        finally:
            with _changed:
                self._starting -= 1
                _changed.notify_all()

    def close(self) -> None:
        with _changed:
            self.closed.set()
        for helper in self._helpers:
            helper.end()
        if self._image:
            self._image.file.close()
        self.state = None


@contextmanager
def standing_by(count: int, warm_up: Callable[[], object]) -> Iterator[None]:
    """Start helpers ahead of need, on cores that would idle while this process imports the same libraries."""
    started = [Helper(warm_up) for _ in range(count if os.name == "posix" else 0)]
    with _changed:
        _standing_by.extend(started)
    try:
        yield
    finally:
        with _changed:
            for helper in set(started) & set(_standing_by):
                _standing_by.remove(helper)
                helper.end()


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Hold BLAS to one thread while any task is in here, for NumPy work that Dask's threads already spread."""
    global _sharing
    with _changed:
        if not _sharing:
            _limits.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _sharing += 1
    try:
        yield
    finally:
        with _changed:
            _sharing -= 1
            if not _sharing:
                _limits.close()
