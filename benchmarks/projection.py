"""Projects the costs that `clusters` measures to a trillion rows. The tasks are those that daskeval would plan."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.datasets import Data
from benchmarks.tables import figure, markdown
from daskeval.core.passes.shuffling import rows_per_shard
from daskeval.execution.executor import Shuffle
from daskeval.execution.graph import Graph
from daskeval.execution.routing import add_shuffle, round_count

ROWS = 10**12
CORES = 1000
PARTITION_BYTES = 256 << 20  # or up to 4 times that, which gives as many tasks at this size
QUERY_ROW_BYTES = 20  # as `QueryPass.nbytes` expects, for one model with no slices


class Costs(NamedTuple):
    """What one job cost on one cluster."""

    job: str
    data: Data
    workers: int
    passes: int
    tasks: int
    scheduler_seconds: float
    worker_seconds: float
    moved_bytes: int


def projection(measured: Sequence[Costs]) -> str:
    return markdown([_nightly(measured), _queries(measured)])


def _nightly(measured: Sequence[Costs]) -> dict[str, str]:
    """Only summaries move, so the bytes follow the tasks."""
    few, many = _largest_runs(measured, "Nightly")
    tasks = many.passes * _reduction_tasks(many.data)
    return _line(measured, few, tasks, tasks * many.moved_bytes / many.tasks)


def _queries(measured: Sequence[Costs]) -> dict[str, str]:
    """Each row moves once in each round. The measured runs have one."""
    few, many = _largest_runs(measured, "`--query`")
    graph = Graph(print)
    shards = math.ceil(ROWS / rows_per_shard(ROWS))
    add_shuffle(graph, Shuffle(print, _partitions(many.data), print, sum, shards, ROWS * QUERY_ROW_BYTES), CORES)
    rounds = round_count(sum(name.startswith("daskeval-finish") for name, _ in graph.tasks))
    tasks = len(graph.tasks) + (many.passes - 1) * _reduction_tasks(many.data)
    line = _line(measured, few, tasks, rounds * ROWS * many.moved_bytes / many.data.rows)
    line["Moved"] += f", in {rounds} rounds"
    return line


def _largest_runs(measured: Sequence[Costs], job: str) -> tuple[Costs, Costs]:
    """Return a job's runs on the most rows, with the fewest workers and with the most."""
    own = [costs for costs in measured if costs.job == job]
    few = max(own, key=lambda costs: (costs.data.rows, -costs.workers))
    many = max(own, key=lambda costs: (costs.data.rows, costs.workers))
    return few, many


def _partitions(data: Data) -> range:
    row_bytes = sum(file.stat().st_size for file in data.files) / data.rows
    return range(math.ceil(ROWS * row_bytes / PARTITION_BYTES))


def _reduction_tasks(data: Data) -> int:
    graph = Graph(print)
    graph.reduction(print, _partitions(data), sum, runs=None)
    return len(graph.tasks)


def _line(measured: Sequence[Costs], few: Costs, tasks: int, moved_bytes: float) -> dict[str, str]:
    """The scheduler's cost for a task is the join's, whose tasks are so many that a run's fixed costs matter least."""
    least, most = sorted(tasks * costs.scheduler_seconds / costs.tasks for costs in _largest_runs(measured, "Join"))
    return {
        "Projected, not run": f"{few.job}, 1T rows",
        "Tasks": f"{tasks:,}",
        "Workers' CPU": f"{figure(few.worker_seconds * ROWS / few.data.rows / 3600)} hours",
        "Scheduler's CPU": f"{figure(least / 60)} to {figure(most / 60)} minutes",
        "Moved": f"{figure(moved_bytes / 1e12)} TB",
    }
