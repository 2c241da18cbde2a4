"""The default metrics on many rows, and on a few."""

from functools import partial

from benchmarks import rows
from benchmarks.case import Case, Race, Stage
from benchmarks.contenders import BINARY, REGRESSION, Evaluation
from benchmarks.targets import (
    faster,
    faster_than_reference,
    memory_added_under,
    memory_under,
    memory_within_reference,
    time_within_decoding,
)

BILLION = 1_000_000_000
COMPARISON = BINARY | {
    "baseline": "baseline",
    "unit": "user",
    "metric": ["roc_auc", "normalized_entropy", "calibration_ratio"],
}
NIGHTLY = COMPARISON | {"by": ["country", "device", "site"]}


def nightly(stage: Stage) -> Race:
    return Evaluation(stage.data(rows.ad_log, BILLION // 10), NIGHTLY).race(["DuckDB", "Polars"])


def nightly_threads(stage: Stage, **options: str) -> Race:
    work = Evaluation(stage.data(rows.ad_log, BILLION // 10), NIGHTLY | options)
    return work.plus(workers=6).race([], reference=work.plus(workers=2).command("two threads"), decode=None)


def skewed_slices(stage: Stage) -> Race:
    """The smallest slices have so few positives that bins cannot bound them. The peers are let off, and keep theirs."""
    work = Evaluation(stage.data(rows.ad_log, BILLION, skew=1.3), BINARY | {"by": "site"})
    return work.race(["DuckDB", "Polars"], tolerance=lambda name: work.tolerance(name) * (10 if " in " in name else 1))


def five_models(stage: Stage) -> Race:
    data = stage.data(rows.ad_log, BILLION // 10, models=4, sites=200)
    options = COMPARISON | {"model": ["score_1", "score_2", "score_3"], "by": "site"}
    return Evaluation(data, options).race(["DuckDB", "Polars"])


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
FOUR_MORE_THREADS = memory_added_under(4 * 120)

CASES = [
    Case("nightly", "Two models, three skewed slicings, intervals by user", nightly, [faster(5), memory_under(700)]),
    Case("nightly-threads", "The same, on six threads", nightly_threads, [FOUR_MORE_THREADS]),
    Case("nightly-weights", "The same, with weights", partial(nightly_threads, weight="weight"), [FOUR_MORE_THREADS]),
    Case("five-models", "Five models, 200 slices, intervals", five_models, [faster(4, "DuckDB"), memory_under(1500)]),
    Case("binary", "Binary", binary, [faster(3), memory_under(500), memory_within_reference(1.25), NEAR_DECODING]),
    Case("binary-sliced", "Binary, by 200 slices", sliced, [faster(3), memory_under(1000), NEAR_DECODING]),
    Case("skewed-slices", "Binary, by 300 slices of Zipf sizes", skewed_slices, [faster(3)]),
    Case("regression", "Regression", regression, [faster(2), NEAR_DECODING]),
    Case("ten-classes", "Ten-class probabilities", ten_classes, [faster(3), NEAR_DECODING]),
    Case("two-cores", "Binary, on two cores", two_cores, [faster_than_reference(1.8)]),
    Case("small", "Binary, against a pandas script", small, [faster(1, "scikit-learn")]),
]
