"""The default metrics on each file format and shape of data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from benchmarks import forms, rows
from benchmarks.case import Case, Race, Stage
from benchmarks.contenders import BINARY, REGRESSION, Evaluation
from benchmarks.datasets import MakeRows
from benchmarks.services import object_store
from benchmarks.targets import Target, faster

M = 1_000_000


def shape(
    name: str,
    work: str,
    size: int,
    make: MakeRows = rows.clicks,
    options: dict[str, Any] = BINARY,
    targets: Sequence[Target] = (),
    **layout: Any,
) -> Case:
    def setup(stage: Stage) -> Race:
        data = stage.data(make, size, **{"distinct": 20 * M, **layout})
        evaluation = Evaluation(data, options, classes=layout.get("classes", 2))
        return evaluation.race(every_peer_finishes=bool(targets))

    return Case(name, work, setup, [faster(1), *targets])


def logged(name: str, work: str, size: int, **options: str) -> Case:
    return shape(name, work, size, rows.click_log, BINARY | options)


def one_file(name: str, work: str, size: int, form: forms.Form, *targets: Target) -> Case:
    return shape(name, work, size, form=form, file_rows=size, targets=targets)


def many_slices(stage: Stage) -> Race:
    slices = stage.scaled(100_000)
    work = Evaluation(stage.data(rows.clicks, 20 * M, slices=slices), BINARY | {"by": "segment"}, small_slices=True)
    return work.race(ours=work.script("daskeval"))  # as JSON text, the results would be hundreds of megabytes


def slow_storage(stage: Stage) -> Race:
    work = Evaluation(stage.data(rows.clicks, 100 * M), BINARY)
    url, env = object_store(stage, work.data, latency=0.03)
    return replace(work, url=url, env=env).race(["Polars"])


CSV_TARGET = faster(1.3, "DuckDB")

CASES = [
    shape("csv", "CSV, 20 files", 20 * M, form=forms.CSV, file_rows=M, targets=[CSV_TARGET]),
    one_file("csv-huge", "CSV, one file", 20 * M, forms.CSV, CSV_TARGET),
    shape("csv-gzip", "CSV with gzip, 10 files", 10 * M, form=forms.GZIP, file_rows=M, distinct=2 * M),
    shape("json-lines", "JSON Lines, 10 files", 10 * M, form=forms.JSON_LINES, file_rows=M),
    shape("arrow", "Arrow IPC", 80 * M, form=forms.ARROW),
    shape("zstd", "Parquet with zstd", 80 * M, form=forms.ZSTD),
    one_file("giant-row-group", "Parquet, one row group", 60 * M, forms.ONE_GROUP),
    shape("tiny-row-groups", "Parquet, row groups of 1,000", 30 * M, form=forms.TINY_GROUPS),
    shape("small-files", "Parquet, 10,000 files", 10 * M, file_rows=1000, targets=[faster(0.8)]),
    Case("s3", "Parquet on S3, 30 ms a request", slow_storage, [faster(1)]),
    logged("text-labels", "Text labels", 80 * M, label="outcome", positive="clicked"),
    shape("float64", "Float64 scores", 80 * M, rows.precise_clicks),
    logged("saturated", "Saturated scores", 80 * M, score="saturated_score"),
    logged("weights", "Weights", 80 * M, weight="weight"),
    logged("nulls", "Null scores, dropped", 80 * M, score="gappy_score", missing="drop"),
    shape("regression-float64", "Regression, float64", 300 * M, rows.prices, REGRESSION, dtype="float64"),
    shape(
        "thousand-classes",
        "1,000 classes in a list column",
        100_000,
        rows.class_lists,
        {"label": "label", "score": "scores"},
        classes=1000,
        file_rows=10_000,
    ),
    Case("many-slices", "100,000 slices, from Python", many_slices, [faster(1)]),
    logged("crossed-slices", "200 x 4 crossed slices", 40 * M, by="segment,device"),
    logged("time-slices", "28 slices by day", 60 * M, by="ts:day"),
]
