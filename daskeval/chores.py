"""Parts of a task that spare threads may do. More threads then need no more tasks, and none of the memory of those."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

spare_threads: ContextVar["Executor | None"] = ContextVar("spare_threads", default=None)  # set by what runs the task


class Chores(Generic[T]):
    """Calls that do not depend on each other. Spare threads start on them. With none, they are made at once."""

    def __init__(self, calls: Iterable[Callable[[], T]] = ()) -> None:
        threads = spare_threads.get()
        self._results = [] if threads else [call() for call in calls]
        self._offered = [(call, threads.submit(call)) for call in calls] if threads else []

    def finish(self) -> list[T]:
        """Make the calls that no thread has begun, wait for the others, and return all their results in order."""
        taken_back = {future: call() for call, future in reversed(self._offered) if future.cancel()}
        self._results += [
            taken_back[future] if future in taken_back else future.result() for _, future in self._offered
        ]
        self._offered = []
        return self._results
