"""Run five jobs on clusters of small workers, check each result against a local run's, and record what they cost.

The workers are in three network namespaces with delay between them, so this needs root, on Linux.
"""

import argparse
import json
import os
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import logs, rows
from benchmarks.case import DASKEVAL, Stage, python
from benchmarks.cases.crossval import two_classes
from benchmarks.cases.headline import NIGHTLY
from benchmarks.cases.ranking import EXACT
from benchmarks.contenders import BINARY, flags
from benchmarks.datasets import Data
from benchmarks.measure import MB, measure
from benchmarks.network import namespaces
from benchmarks.page import PERFORMANCE, fill
from benchmarks.projection import Costs, projection
from benchmarks.services import Site, cluster
from benchmarks.tables import count, figure, markdown

WORKERS = (2, 8, 32)
ROWS = (25_000_000, 100_000_000)
# Left as they are, the clocks and profilers of 32 idle workers take most of a core.
DASK_SETTINGS = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "5s",
    "MALLOC_TRIM_THRESHOLD_": "65536",  # as a nanny would set it
}
WORKER_MEMORY = "3GB"
SEARCH = {
    "label": "y",
    "estimator": "sklearn.ensemble.RandomForestClassifier",
    "param": ["n_estimators=10", "max_depth=3,5,7", "min_samples_leaf=1,5,25"],
}
ROWS_PER_SEARCHED_ROW = 5000
_MOST_SECONDS = 1800
_CIRCUMSTANCES = {"created", "seconds", "options", "fit_time", "score_time"}  # the keys that may differ in a result


class Job(NamedTuple):
    name: str
    command: str
    data: Data
    options: Mapping[str, Any]

    def argv(self, output: Path) -> list[str]:
        return [DASKEVAL, self.command, str(self.data.path), *flags(self.options), "--output", str(output)]


def jobs(stage: Stage, size: int) -> list[Job]:
    impressions = stage.data(logs.impressions, size, ids="int64")
    labels = stage.data(logs.impression_labels, size, ids="int64", total=impressions.rows)
    searches = stage.data(rows.searches, size, queries=stage.scaled(size) // 20)
    return [
        Job("Nightly", "evaluate", stage.data(rows.ad_log, 4 * size), NIGHTLY),  # its partitions are 4 times larger
        Job("Join", "evaluate", impressions, BINARY | {"join": labels.path, "on": "id"}),
        Job("`--exact`", "evaluate", stage.data(rows.clicks, size), EXACT),
        Job("`--query`", "evaluate", searches, BINARY | {"query": "query", "metric": ["gauc", "ndcg@10"]}),
        Job("`cv`, 45 fits", "cv", stage.data(two_classes, size // ROWS_PER_SEARCHED_ROW, features=20), SEARCH),
    ]


@contextmanager
def _stage(scale: float = 1) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as services:
        yield Stage(scale, Path(scratch), services)


def _run(job: Job, prefix: Sequence[str] = ()) -> tuple[dict[str, Any], str]:
    """Return the job's result.json, less its circumstances, and what was printed. Numbers stay as they were written."""
    with _stage() as stage:
        output = stage.scratch / "output"
        run = measure([*prefix, *job.argv(output)], {}, stage.scratch, _MOST_SECONDS, memory_mb=float("inf"))
        if run.status:
            sys.exit(f"{job.name} failed: {run.stopped or (stage.scratch / 'stderr').read_text()}")
        result = json.loads(
            (output / "result.json").read_text(),
            parse_float=str,
            object_hook=lambda fields: {key: value for key, value in fields.items() if key not in _CIRCUMSTANCES},
        )
        return result, (stage.scratch / "stdout").read_text()


def on_cluster(workers: int, chosen: Sequence[Job], local: Sequence[dict[str, Any]]) -> Iterator[Costs]:
    """Yield what each job costs on one cluster. A result that is not the local one ends the run."""
    with _stage() as stage:
        settings = [f"{name}={value}" for name, value in DASK_SETTINGS.items()]
        sites = [Site(site.host, (*site.prefix, "env", *settings)) for site in namespaces(stage)]
        scheduler_file = cluster(stage, workers, sites, WORKER_MEMORY)
        recording = [*sites[0].prefix, *python("benchmarks.programs.task_costs", scheduler_file, workers)]
        for job, expected in zip(chosen, local, strict=True):
            result, printed = _run(job, recording)
            if result != expected:
                keys = [key for key in expected | result if result.get(key) != expected.get(key)]
                sys.exit(f"{job.name} on {workers} workers differs from the local run, in {', '.join(keys)}.")
            costs = Costs(job.name, job.data, workers, result.get("passes", 1), **json.loads(printed))
            print(f"{workers} workers, {job.name}, {count(job.data.rows)} rows: {_cell(costs)}", end=", ")
            print(f"{figure(costs.worker_seconds)} s of the workers' CPU", flush=True)
            yield costs


def _cell(costs: Costs) -> str:
    return f"{costs.tasks:,} tasks, {figure(costs.scheduler_seconds)} s, {figure(costs.moved_bytes / MB)} MB"


def table(measured: Sequence[Costs]) -> str:
    lines: dict[tuple[str, int], dict[str, str]] = {}
    for costs in measured:
        line = lines.setdefault((costs.job, costs.data.rows), {"Job": costs.job, "Rows": count(costs.data.rows)})
        line[f"{costs.workers} workers"] = _cell(costs)
    return markdown(list(lines.values()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.clusters", description=__doc__)
    parser.add_argument("words", nargs="?", default="", help="only the jobs with these words")
    parser.add_argument("--workers", type=int, nargs="+", default=WORKERS)
    parser.add_argument("--scale", type=float, default=1, help="of the rows. With any argument, the page is left alone")
    arguments = parser.parse_args()
    if os.geteuid():
        parser.error("making network namespaces needs root")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was made is removed

    with _stage(arguments.scale) as stage:
        by_kind = zip(*(jobs(stage, size) for size in ROWS), strict=True)
    chosen = [job for sizes in by_kind for job in sizes if arguments.words in job.name]
    local = [_run(job)[0] for job in chosen]
    measured = [costs for workers in arguments.workers for costs in on_cluster(workers, chosen, local)]
    print(f"Every result is the local one.\n\n{table(measured)}")
    if not sys.argv[1:]:
        fill(PERFORMANCE, {"clusters": table(measured), "projection": projection(measured)})


if __name__ == "__main__":
    main()
