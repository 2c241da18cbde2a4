"""The default metrics on many rows, and on a few."""

from benchmarks import rows
from benchmarks.case import Case, Race, Stage
from benchmarks.contenders import BINARY, REGRESSION, Evaluation
from benchmarks.targets import (
    faster,
    faster_than_reference,
    memory_under,
    memory_within_reference,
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


NEAR_DECODING = time_within_decoding(1.5)

CASES = [
    Case("binary", "Binary", binary, [faster(3), memory_under(500), memory_within_reference(1.25), NEAR_DECODING]),
    Case("binary-sliced", "Binary, by 200 slices", sliced, [faster(3), memory_under(1000), NEAR_DECODING]),
    Case("regression", "Regression", regression, [faster(2), NEAR_DECODING]),
    Case("ten-classes", "Ten-class probabilities", ten_classes, [faster(3), NEAR_DECODING]),
    Case("two-cores", "Binary, on two cores", two_cores, [faster_than_reference(1.8)]),
    Case("small", "Binary, against a pandas script", small, [faster(1, "scikit-learn")]),
]
