"""Exact ranking metrics, and per-query metrics."""

from functools import partial

from benchmarks import rows
from benchmarks.case import Case, Race, Stage
from benchmarks.contenders import BINARY, Evaluation
from benchmarks.datasets import MakeRows
from benchmarks.targets import faster, memory_under, memory_within_peer, time_within_reference

ROWS = 100_000_000
EXACT = BINARY | {"exact": True, "metric": ["roc_auc", "average_precision"]}


def exact(stage: Stage, make: MakeRows = rows.clicks, count: int = ROWS, **options: str) -> Race:
    return Evaluation(stage.data(make, count, distinct=count), EXACT | options).race(["Polars", "rapidstats", "DuckDB"])


def exact_billion(stage: Stage) -> Race:
    tenth = Evaluation(stage.data(rows.clicks, ROWS), EXACT).command("a tenth of the rows")
    return Evaluation(stage.data(rows.clicks, 10 * ROWS), EXACT).race([], reference=tenth)


def queries(stage: Stage, count: int = ROWS) -> Race:
    data = stage.data(rows.searches, count, distinct=count, queries=stage.scaled(count) // 20)
    return Evaluation(data, BINARY | {"query": "query", "metric": ["gauc", "ndcg@10"]}).race()


CASES = [
    Case("exact", "Exact ROC AUC and average precision, float32", exact, [faster(4), memory_within_peer(1 / 3)]),
    Case("exact-float64", "The same, float64", partial(exact, make=rows.precise_clicks), [faster(3)]),
    Case("exact-300m", "Exact ROC AUC and average precision", partial(exact, count=3 * ROWS), [faster(2)]),
    Case("exact-billion", "The same, float32", exact_billion, [memory_under(2000), time_within_reference(12)]),
    Case("exact-sliced", "The same, by 200 slices", partial(exact, by="segment"), [faster(3)]),
    Case("queries", "`gauc` and `ndcg@10`, 20 rows a query", queries, [faster(2)]),
    Case("queries-300m", "`gauc` and `ndcg@10`", partial(queries, count=3 * ROWS), [faster(2)]),
]
