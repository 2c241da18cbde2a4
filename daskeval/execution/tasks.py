"""What happens inside a task, wherever it runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any


class Cancelled(BaseException):
    """Unwinds a task whose result nobody wants. As with KeyboardInterrupt, `except Exception` lets it pass."""


class Supervisor:
    """A running task's link to the run that it belongs to. This one is for code that runs outside any."""

    def is_cancelled(self) -> bool:
        return False

    def report(self, rows: int) -> None:
        """Count the current task as done."""

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        token = _supervisor.set(self)
        try:
            check_cancelled()
            return function(*arguments)
        finally:
            _supervisor.reset(token)


_UNSUPERVISED = Supervisor()
_supervisor = ContextVar("supervisor", default=_UNSUPERVISED)


def check_cancelled() -> None:
    """Stop the current task if its run was interrupted or has failed. Tasks call it between batches."""
    if _supervisor.get().is_cancelled():
        raise Cancelled


def report(rows: int) -> None:
    _supervisor.get().report(rows)


def upstream_of(item: Any) -> Any:
    return getattr(item, "upstream", None)


def resolved(items: Iterable[Any], partitions: Sequence[Any]) -> Iterator[Any]:
    """The items, ready to run. `partitions` is empty, or has each item's computed upstream (None if it has none)."""
    for index, item in enumerate(items):
        yield item.resolved(partitions[index]) if partitions and partitions[index] is not None else item


def fold(task: Callable[[Any], Any], merge: Any, items: Iterable[Any]) -> tuple[Any, int]:
    """Run the task on some neighbouring items, merging as it goes. Returns the result, and the rows that it counted."""
    rows = 0
    results: list[Any] = []
    for item in items:
        check_cancelled()
        results.append(task(item))
        rows += _rows_in(results[-1])
        if len(results) > 1:
            results = [merge(results)]
    return results[0], rows


def run_leaf(task: Callable[[Any], Any], merge: Any, items: Iterable[Any], *partitions: Any) -> Any:
    """A task at the bottom of a merge tree. One item needs no `merge`."""
    result, rows = fold(task, merge, resolved(items, partitions))
    report(rows)
    return result


def merge_pair(merge: Callable[[list[Any]], Any], left: Any, right: Any) -> Any:
    return merge([left, right])


def _rows_in(result: Any) -> int:
    rows = getattr(result, "rows", 0)
    return int(rows) if getattr(rows, "ndim", 0) == 0 and hasattr(rows, "__index__") else 0
