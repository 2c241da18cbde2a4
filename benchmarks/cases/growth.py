"""Ten times the job, and the limits. Every run here is ended if it passes the memory cap."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from benchmarks import rows
from benchmarks.case import Case, Race, Stage
from benchmarks.contenders import BINARY, Evaluation
from benchmarks.targets import memory_under, memory_within_reference, seconds_under, time_within_reference

M = 1_000_000
CAP_MB = 4000
BAD_INPUT = 2
GUESSES = {"label": "label", "prediction": "prediction", "task": "classification"}

Job = Callable[[Stage, int], Evaluation]


def of_rows(stage: Stage, count: int) -> Evaluation:
    return Evaluation(stage.data(rows.clicks, count), BINARY | {"by": "segment"})


def of_slices(stage: Stage, count: int) -> Evaluation:
    return Evaluation(stage.data(rows.clicks, 200 * count, slices=stage.scaled(count)), BINARY | {"by": "segment"})


def of_classes(stage: Stage, count: int) -> Evaluation:
    return Evaluation(stage.data(rows.class_guesses, 1000 * count, classes=stage.scaled(count)), GUESSES)


def of_scored_classes(stage: Stage, count: int) -> Evaluation:
    data = stage.data(rows.class_lists, 100_000, classes=count, file_rows=10_000)
    return Evaluation(data, {"label": "label", "score": "scores"})


def of_files(stage: Stage, count: int) -> Evaluation:
    return Evaluation(stage.data(rows.clicks, 100 * count, file_rows=100, distinct=100_000), BINARY)


def tenfold(stage: Stage, job: Job, count: int) -> Race:
    large, small = job(stage, count), job(stage, count // 10)
    reference = small.table_command("a tenth", memory_cap_mb=CAP_MB)
    return Race(large.data.rows, large.table_command(memory_cap_mb=CAP_MB), reference=reference)


def at_limit(stage: Stage, job: Job, count: int) -> Race:
    work = job(stage, count)
    return Race(work.data.rows, work.table_command(memory_cap_mb=CAP_MB))


def refusal(stage: Stage, options: dict[str, str]) -> Race:
    """The `user` column has a million values."""
    whole = replace(stage, scale=1)
    work = Evaluation(whole.data(rows.click_log, 80 * M, distinct=20 * M), options)
    return Race(work.data.rows, work.table_command(memory_cap_mb=CAP_MB, statuses=[BAD_INPUT]))


def growth(name: str, work: str, job: Job, count: int) -> Case:
    targets = [time_within_reference(10), memory_within_reference(10), memory_under(CAP_MB)]
    return Case(f"grow-{name}", work, partial(tenfold, job=job, count=count), targets)


QUICK = [seconds_under(5), memory_under(CAP_MB)]

CASES = [
    growth("rows", "Rows, in 200 slices", of_rows, 100 * M),
    growth("slices", "100,000 slices of 200 rows", of_slices, 100_000),
    growth("classes", "20,000 predicted classes of 1,000 rows", of_classes, 20_000),
    growth("scored-classes", "1,000 classes with scores", of_scored_classes, 1000),
    growth("files", "20,000 files of 100 rows", of_files, 20_000),
    Case("limit-files", "1,000,000 files", partial(at_limit, job=of_files, count=M), [memory_under(CAP_MB)]),
    Case("refuse-slices", "Refusing to slice by an id", partial(refusal, options=BINARY | {"by": "user"}), QUICK),
    Case(
        "refuse-classes",
        "Refusing an id as the class",
        partial(refusal, options=GUESSES | {"label": "user", "prediction": "label"}),
        QUICK,
    ),
]
