"""Nightly windows and clusters."""

import os
import shutil
import subprocess
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from benchmarks import rows
from benchmarks.case import Case, Program, Race, Stage
from benchmarks.cases.headline import NIGHTLY
from benchmarks.contenders import BINARY, Evaluation
from benchmarks.datasets import Data
from benchmarks.measure import ENVIRONMENT
from benchmarks.services import cluster
from benchmarks.targets import faster_than_reference, memory_under, time_within_reference

BILLION = 1_000_000_000
DAYS = 28
REFERENCE_DAYS = 7
TONIGHT = date(2025, 1, 31)


def _days_of(stage: Stage, day: Data, count: int, options: dict[str, Any]) -> Evaluation:
    for back in range(count + 1):
        shutil.copytree(day.path, stage.scratch / f"dt={TONIGHT - timedelta(back)}", copy_function=os.link)
    return Evaluation(day, options, url=str(stage.scratch / "dt={date}"))


def _tonight(stage: Stage, work: Evaluation, name: str, top: str) -> Program:
    """Tonight's run of a job, with the cache as last night's left it. `top` has the job file's first lines."""
    cache, last_nights = stage.scratch / f"{name} cache", stage.scratch / f"{name} last night"

    def night(folder: Path, day: date) -> Program:
        return work.plus(cache=str(folder)).job_file(
            folder.with_suffix(".toml"), "--date", str(day), name=name, top=top
        )

    def restore_cache() -> None:
        if not last_nights.exists():
            last_night = night(last_nights, TONIGHT - timedelta(1))
            subprocess.run(last_night.argv, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
        shutil.rmtree(cache, ignore_errors=True)
        shutil.copytree(last_nights, cache)

    return replace(night(cache, TONIGHT), before=restore_cache)


def cached_window(stage: Stage) -> Race:
    day = stage.data(rows.clicks, 100_000_000)
    work = _days_of(stage, day, DAYS, BINARY)
    top = f"days = {DAYS}\n"
    cold = work.job_file(stage.scratch / "cold.toml", "--date", str(TONIGHT), name="no cache", top=top)
    return Race(DAYS * day.rows, _tonight(stage, work, "daskeval", top), reference=cold)


def cached_reference(stage: Stage) -> Race:
    day = stage.data(rows.ad_log, 100_000_000)
    work = _days_of(stage, day, REFERENCE_DAYS + 1, NIGHTLY)
    compared = _tonight(stage, work, "daskeval", f"reference_days = {REFERENCE_DAYS}\n")
    return Race(day.rows, compared, reference=_tonight(stage, work, "no reference", top=""))


def on_cluster(stage: Stage) -> Race:
    work = Evaluation(stage.data(rows.clicks, BILLION), BINARY)
    return work.plus(scheduler_file=cluster(stage)).race([], reference=work.command("local"), decode=None)


def many_files(stage: Stage) -> Race:
    work = Evaluation(stage.data(rows.clicks, 10_000_000, file_rows=100, distinct=100_000), BINARY)
    return work.plus(scheduler_file=cluster(stage)).race([], decode=None)


CASES = [
    Case("cached-reference", "The nightly job, against 7 cached days", cached_reference, [time_within_reference(1.3)]),
    Case("cached-window", "A 28-day window with one new day", cached_window, [faster_than_reference(10)]),
    Case("cluster-billion", "On a running two-worker cluster", on_cluster, [time_within_reference(1.3)]),
    Case("cluster-files", "100,000 files on that cluster", many_files, [memory_under(1000)]),
]
