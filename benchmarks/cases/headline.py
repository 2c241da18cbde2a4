"""The default metrics on many rows, and start-up."""

import shutil
from dataclasses import replace

from benchmarks import rows
from benchmarks.case import DASKEVAL, Case, Program, Race, Stage, no_answers
from benchmarks.contenders import BINARY, REGRESSION, Evaluation
from benchmarks.targets import (
    adds_under,
    faster,
    faster_than_reference,
    memory_under,
    memory_within_reference,
    seconds_under,
    time_within_decoding,
)

BILLION = 1_000_000_000


def binary(stage: Stage) -> Race:
    tenth = Evaluation(stage.data(rows.clicks, BILLION // 10), BINARY).command("a tenth of the rows")
    return Evaluation(stage.data(rows.clicks, BILLION), BINARY).race(["DuckDB", "Polars"], reference=tenth)


def sliced(stage: Stage) -> Race:
    return Evaluation(stage.data(rows.clicks, BILLION), BINARY | {"by": "segment"}).race()


def regression(stage: Stage) -> Race:
    return Evaluation(stage.data(rows.prices, BILLION), REGRESSION).race()


def ten_classes(stage: Stage) -> Race:
    data = stage.data(rows.class_columns, 100_000_000, distinct=25_000_000)
    return Evaluation(data, {"label": "label", "score": "p_*"}, classes=10).race()


def two_cores(stage: Stage) -> Race:
    work = Evaluation(stage.data(rows.clicks, BILLION), BINARY)
    return work.plus(workers=2).race([], reference=work.plus(workers=1).command("one core"), decode=None)


def small(stage: Stage) -> Race:
    return Evaluation(stage.data(rows.clicks, 1000), BINARY).race(["scikit-learn"])


def help_text(_stage: Stage) -> Race:
    return Race(None, Program("daskeval", [DASKEVAL, "--help"], no_answers))


def first_run(stage: Stage) -> Race:
    work, kernels = Evaluation(stage.data(rows.clicks, 1000), BINARY), stage.scratch / "kernels"
    cold = replace(
        work.command(), env={"NUMBA_CACHE_DIR": str(kernels)}, before=lambda: shutil.rmtree(kernels, ignore_errors=True)
    )
    return Race(work.data.rows, cold, reference=work.command("already compiled"))


NEAR_DECODING = time_within_decoding(1.5)

CASES = [
    Case("binary", "Binary", binary, [faster(3), memory_under(500), memory_within_reference(1.25), NEAR_DECODING]),
    Case("binary-sliced", "Binary, by 200 slices", sliced, [faster(3), memory_under(1000), NEAR_DECODING]),
    Case("regression", "Regression", regression, [faster(2), NEAR_DECODING]),
    Case("ten-classes", "Ten-class probabilities", ten_classes, [faster(3), NEAR_DECODING]),
    Case("two-cores", "Binary, on two cores", two_cores, [faster_than_reference(1.8)]),
    Case("small", "Binary, against a pandas script", small, [faster(1, "scikit-learn")]),
    Case("help", "`daskeval --help`", help_text, [seconds_under(0.2)]),
    Case("first-run", "The first run, which compiles", first_run, [adds_under(10)]),
]
