"""Builds the task graphs that both `dask.threaded.get` and a cluster run."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial, reduce
from itertools import accumulate, pairwise
from operator import call
from typing import Any, TypeVar
from uuid import uuid4

from dask.task_spec import DataNode, List, Task, TaskRef

from daskeval.execution.tasks import Call, Kept, merge_pair, run_and_merge, run_leaf, upstream_of
from daskeval.record import Record

T = TypeVar("T")

# Past this many items, neighbours share a task: it keeps a thousand cores busy and the scheduler's work small.
_MOST_LEAVES = 16_384
# A node takes in its children one at a time, so each level of the tree keeps one partial result alive.
CHILDREN = 4
_COUNTED_STAGES = ("call", "map", "send", "finish")  # their tasks count towards progress


def stretches(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Cut a sequence into at most so many even stretches."""
    count = min(len(items), most)
    edges = [len(items) * index // count for index in range(count)]
    return [items[start:stop] for start, stop in pairwise([*edges, len(items)])]


def leaves(items: Sequence[T]) -> list[Sequence[T]]:
    """Return the items of each task at the bottom of a merge tree."""
    return stretches(items, _MOST_LEAVES)


def merge_along_tree(level: list[T], pair: Callable[[T, T], T]) -> T:
    """Combine leaves along the merge tree. Each aligned stretch of `CHILDREN ** k` leaves is a subtree."""
    while len(level) > 1:
        level = [reduce(pair, level[start : start + CHILDREN]) for start in range(0, len(level), CHILDREN)]
    return level[0]


def subtrees(items: Sequence[T], most: int) -> list[list[Sequence[T]]]:
    """Cut a merge tree into at most so many subtrees of one height, and return the leaves of each."""
    level = leaves(items)
    size = 1
    while size * most < len(level):
        size *= CHILDREN
    return [level[start : start + size] for start in range(0, len(level), size)]


def reduce_subtree(task: Callable[[Any], Any], merge: Any, subtree: Sequence[Sequence[Any]]) -> Any:
    """Do all the work of a subtree in the current task, with the result that its own tasks would have."""
    results = [run_and_merge(task, merge, leaf)[0] for leaf in subtree]
    return merge_along_tree(results, partial(merge_pair, merge))


class Graph:
    """A Dask graph that is being built. Each of its tasks calls `run(function, *arguments)`."""

    def __init__(self, run: Callable[..., Any]) -> None:
        self.tasks: dict[Any, Any] = {}
        self._run = run
        self._token = uuid4().hex  # a scheduler serves the old result for a key that it has seen before
        self._counts: Counter[str] = Counter()
        self._upstream_graphs: dict[int, Any] = {}
        self._calls: dict[int, TaskRef] = {}  # by the identity of the `Call`

    def carried(self, value: Any) -> Any:
        """Return the form in which a caller's object travels to a task."""
        return value

    def shared(self, value: Any) -> Any:
        """Do the same for an object that many tasks need."""
        return value

    @property
    def counted_tasks(self) -> int:
        return sum(self._counts[stage] for stage in _COUNTED_STAGES)

    def new_key(self, stage: str) -> tuple[str, int]:
        self._counts[stage] += 1
        return f"daskeval-{stage}-{self._token}", self._counts[stage] - 1

    def add(self, stage: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        """Add a task. Its stage is the name that Dask's dashboard shows."""
        return self._add_as(self.new_key(stage), function, *arguments)

    def add_cut(self, function: Callable[..., Any], whole: TaskRef, start: int, stop: int) -> TaskRef:
        """Add a task that takes a small part of a large result, named so that Dask runs it where that result is.

        Dask never steals a task whose name starts as its own cuts' do. It spreads many tasks of one name and few inputs
        over all workers, each of which would fetch the whole, so each part has a name of its own.
        """
        _, number = self.new_key("cut")
        return self._add_as((f"split-shuffle-{self._token}-{start}", number), function, whole, start, stop)

    def inputs(self, items: Sequence[Any]) -> list[Any]:
        """Return the last arguments of a task that takes items, and then the results of their upstreams."""
        upstreams = [upstream_of(item) for item in items]
        if all(upstream is None for upstream in upstreams):
            return [self.carried(items)]
        detached = [_detached(item) for item in items]
        return [self.carried(detached), *map(self._add_upstream, upstreams)]

    def reduction(
        self, task: Callable[[Any], Any], items: Sequence[Any], merge: Any, runs: Sequence[int] | None
    ) -> TaskRef:
        """Add the tasks of `Executor.reduce`."""
        edges = list(accumulate(runs or [len(items)], initial=0))
        if edges[-1] != len(items):
            raise ValueError(f"The runs cover {edges[-1]} items of {len(items)}.")
        task = self.shared(task)
        merge = self.shared(merge)
        subtrees = []
        for start, stop in pairwise(edges):
            results = [self.add("map", run_leaf, task, merge, *self.inputs(leaf)) for leaf in leaves(items[start:stop])]
            if results:
                subtrees.append(self.tree(results, merge))
        return self.tree(subtrees, merge)

    def tree(self, results: list[TaskRef], merge: Any) -> TaskRef:
        """Add the tasks that merge results into one."""
        return merge_along_tree(results, partial(self.add, "merge", merge_pair, merge))

    def needs_cluster(self) -> bool:
        """Tell whether an upstream has data that lives on a cluster, or steps that only a cluster can run."""
        for tasks in map(dict, self._upstream_graphs.values()):
            for task in tasks.values():
                if type(task).__module__.startswith("distributed."):
                    return True
                if any(key not in tasks for key in getattr(task, "dependencies", ())):
                    return True
        return False

    def _add_as(self, key: tuple[str, int], function: Callable[..., Any], *arguments: Any) -> TaskRef:
        self.tasks[key] = Task(key, self._run, function, *arguments)
        return TaskRef(key)

    def _add_upstream(self, upstream: Any) -> Any:
        if upstream is None:
            return None
        if isinstance(upstream, tuple):
            return List(*map(self._add_upstream, upstream))
        if isinstance(upstream, Kept):
            return DataNode(None, upstream.value) if upstream.key is None else TaskRef(upstream.key)
        if isinstance(upstream, Call):
            if id(upstream) not in self._calls:
                self._calls[id(upstream)] = self.add("call", run_leaf, call, None, *self.inputs([upstream]))
            return self._calls[id(upstream)]
        graph = upstream.__dask_graph__()
        if id(graph) not in self._upstream_graphs:  # a DataFrame's partitions share one graph
            self._upstream_graphs[id(graph)] = graph
            self.tasks.update(graph)
        return TaskRef(upstream.key)


def _detached(item: Any) -> Any:
    """Return the item without its upstream, which would drag a whole graph into every task."""
    if upstream_of(item) is None:
        return item
    if isinstance(item, Record):
        return item.replace(upstream=None)
    item = copy(item)
    object.__setattr__(item, "upstream", None)
    return item
