"""A large value that each process loads once and keeps for the tasks of one run."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from uuid import uuid4

from daskeval.execution.processes import ProcessPool
from daskeval.execution.tasks import check_cancelled

Value = TypeVar("Value")
T = TypeVar("T")

_IDLE_SECONDS = 60.0  # a cluster's worker may never hear that a run has ended


@dataclass
class _Holding:
    """What this process keeps for one `ProcessLocal`."""

    pool: ProcessPool | None = None
    loading: threading.Lock = field(default_factory=threading.Lock)
    released: threading.Event = field(default_factory=threading.Event)
    users: int = 0
    last_used: float = field(default_factory=time.monotonic)


_holdings: dict[str, _Holding] = {}
_entries_lock = threading.RLock()


@dataclass(frozen=True)
class ProcessLocal(Generic[Value]):
    """A picklable handle on the value that `load` gives in whichever process uses it."""

    load: Callable[[], Value]
    temp_dir: str | None = None
    key: str = field(default_factory=lambda: uuid4().hex)

    def get(self) -> Value:
        with self._pool() as pool:
            return pool.value

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(value, *arguments)`, called in a process that runs no other such call meanwhile."""
        with self._pool() as pool:
            return pool.run(function, *arguments)

    @contextmanager
    def _pool(self) -> Iterator[ProcessPool]:
        with _entries_lock:
            if self.key not in _holdings:
                _holdings[self.key] = _Holding()
                threading.Thread(target=_release_when_idle, args=[self.key, _holdings[self.key]], daemon=True).start()
            holding = _holdings[self.key]
            holding.users += 1
        try:
            with holding.loading:
                if holding.pool is None:
                    check_cancelled()
                    holding.pool = ProcessPool(self.load(), self.temp_dir)
            yield holding.pool
        finally:
            with _entries_lock:
                holding.users -= 1
                holding.last_used = time.monotonic()


def release(key: str) -> None:
    """Free this process's value of the `ProcessLocal` with this key, and end its workers."""
    with _entries_lock:
        holding = _holdings.pop(key, None)
    if holding is None:
        return
    holding.released.set()
    if holding.pool is not None:
        holding.pool.close()


def _release_when_idle(key: str, holding: _Holding) -> None:
    while not holding.released.wait(_IDLE_SECONDS / 4):
        with _entries_lock:
            if not holding.users and time.monotonic() - holding.last_used > _IDLE_SECONDS:
                release(key)
