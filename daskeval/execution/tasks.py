"""What happens inside a task, wherever it runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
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


class Call(Record):
    """A function to call on the results of its upstream. It is an item for `operator.call`, or an upstream itself.

    As an upstream it is computed once for all the tasks of a graph that need it, and freed when they have ended.
    """

    function: Callable[..., Any]
    upstream: tuple[Any, ...] | None = None

    def resolved(self, computed: Sequence[Any]) -> "Call":
        return Call(partial(self.function, *computed))

    def __call__(self) -> Any:
        return self.function()


def total_size(*values: Any) -> int:
    """Estimate the bytes that some values hold, for a `__sizeof__`. Dask places and spills results by their size."""
    from dask.sizeof import sizeof

    return sum(map(sizeof, values))


def upstream_of(item: Any) -> Any:
    """Return what an item's task depends on, if anything: a `dask.delayed`, a `Kept`, a `Call`, or a tuple of those."""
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
