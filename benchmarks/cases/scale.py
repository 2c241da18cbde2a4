"""Nightly windows and clusters."""

import os
import shutil
import subprocess
from dataclasses import replace
from datetime import date, timedelta

from benchmarks import rows
from benchmarks.case import Case, Program, Race, Stage, python
from benchmarks.contenders import BINARY, Evaluation
from benchmarks.measure import ENVIRONMENT
from benchmarks.services import cluster
from benchmarks.targets import faster_than_reference, memory_under, time_within_reference

BILLION = 1_000_000_000
DAYS = 28
TONIGHT = date(2025, 1, 31)


def cached_window(stage: Stage) -> Race:
    """Tonight's run, with the cache as last night's left it, against the same run with no cache."""
    day = stage.data(rows.clicks, 100_000_000)
    for back in range(DAYS + 1):
        shutil.copytree(day.path, stage.scratch / f"dt={TONIGHT - timedelta(back)}", copy_function=os.link)
    work = Evaluation(day, BINARY, url=str(stage.scratch / "dt={date}"))
    cache, last_nights = stage.scratch / "cache", stage.scratch / "last-nights-cache"

    def night(work: Evaluation, file: str, day: date, name: str = "daskeval") -> Program:
        return work.job_file(stage.scratch / file, "--days", str(DAYS), "--date", str(day), name=name)

    def restore_cache() -> None:
        if not last_nights.exists():
            last_night = night(work.plus(cache=str(last_nights)), "last-night.toml", TONIGHT - timedelta(1))
            subprocess.run(last_night.argv, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
        shutil.rmtree(cache, ignore_errors=True)
        shutil.copytree(last_nights, cache)

    cached = replace(night(work.plus(cache=str(cache)), "cached.toml", TONIGHT), before=restore_cache)
    return Race(DAYS * day.rows, cached, reference=night(work, "cold.toml", TONIGHT, "no cache"))


def on_cluster(stage: Stage) -> Race:
    work = Evaluation(stage.data(rows.clicks, BILLION), BINARY)
    return work.plus(scheduler_file=cluster(stage)).race([], reference=work.command("local"), decode=None)


def many_files(stage: Stage) -> Race:
    work = Evaluation(stage.data(rows.clicks, 10_000_000, file_rows=100, distinct=100_000), BINARY)
    return work.plus(scheduler_file=cluster(stage)).race([], decode=None)


def task_costs(stage: Stage) -> Race:
    data = stage.data(rows.clicks, BILLION // 2)
    return Race(data.rows, Program("daskeval", python("benchmarks.programs.task_costs", data.path, cluster(stage))))


CASES = [
    Case("cached-window", "A 28-day window with one new day", cached_window, [faster_than_reference(10)]),
    Case("cluster-billion", "On a running two-worker cluster", on_cluster, [time_within_reference(1.3)]),
    Case("cluster-files", "100,000 files on that cluster", many_files, [memory_under(1000)]),
    Case("task-costs", "On that cluster, with each task recorded", task_costs),
]
