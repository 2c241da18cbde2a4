"""What happens inside a task, wherever it runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from numbers import Integral
from typing import Any

from daskeval.record import Record

SENT_ROWS = "rows"  # the count, in the tally of a shuffle's sender, that progress shows


class Cancelled(BaseException):
    """This unwinds a task whose result nobody wants. As with KeyboardInterrupt, `except Exception` lets it pass."""


class Supervisor:
    """A supervisor links a running task to its run. This base class serves code that runs outside any."""

    def is_cancelled(self) -> bool:
        return False

    def report_done(self, rows: int) -> None:
        """Count the current task as done."""

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function as a task of this run."""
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


def report_done(rows: int) -> None:
    """Count the current task, and its rows, towards the progress that is shown."""
    _supervisor.get().report_done(rows)


class Kept(Record):
    """A result that stays where it was computed, for later tasks to have as their upstream."""

    value: Any = None  # in a local run
    key: Any = None  # on a cluster, which computes it again if its worker is lost


def upstream_of(item: Any) -> Any:
    """Return what an item's task depends on, if anything: a `dask.delayed`, a `Kept`, or a tuple of those and None."""
    return getattr(item, "upstream", None)


def resolved(items: Iterable[Any], computed: Sequence[Any]) -> Iterator[Any]:
    """Yield the items, ready to run. `computed` is empty, or has each item's upstream result (None if it has none)."""
    for index, item in enumerate(items):
        if computed and computed[index] is not None:
            yield item.resolved(computed[index])
        else:
            yield item


def run_and_merge(task: Callable[[Any], Any], merge: Any, items: Iterable[Any]) -> tuple[Any, int]:
    """Run the task on some neighbouring items, merging as it goes. Return the result, and the rows that it counted."""
    rows = 0
    results: list[Any] = []
    for item in items:
        check_cancelled()
        results.append(task(item))
        rows += _rows_in(results[-1])
        if len(results) > 1:
            results = [merge(results)]
    return results[0], rows


def run_leaf(task: Callable[[Any], Any], merge: Any, items: Iterable[Any], *computed: Any) -> Any:
    """Do a task at the bottom of a merge tree. One item needs no `merge`."""
    result, rows = run_and_merge(task, merge, resolved(items, computed))
    report_done(rows)
    return result


def merge_pair(merge: Callable[[list[Any]], Any], left: Any, right: Any) -> Any:
    return merge([left, right])


def _rows_in(result: Any) -> int:
    """Return a result's `rows`, if that is a count."""
    rows = getattr(result, "rows", 0)
    return int(rows) if isinstance(rows, Integral) else 0
