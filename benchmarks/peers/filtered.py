"""A filter, a derived slice and the binary metrics in one query: `python -m benchmarks.peers.filtered ENGINE FOLDER`.

There are so few slices that one group-by, by slice and fine bin, serves them and all rows together.
"""

import json
import sys

import numpy as np

from benchmarks.peers import binary, engines
from benchmarks.peers.job import Answers, Job, answer_name

CONDITION = "country IN ('US', 'GB', 'DE', 'FR') AND is_bot IS NOT TRUE AND score > 0.01"
SLICE = "split_part(agent, '/', 1)"
BIN = f"floor(p * {binary.BINS})::usmallint"


def with_duckdb(job: Job, sums: list[str]) -> engines.Columns:
    engine = engines.DuckDB(job)
    derived = ", ".join(f"{sql} as {name}" for name, sql in binary.derived(job).items())
    rows = f"select {derived}, {SLICE} as os from {engine.table} where {CONDITION}"
    return engine.fetch(f"select os, {BIN} as key, {', '.join(sums)} from ({rows}) group by all")


def with_polars(job: Job, sums: list[str]) -> engines.Columns:
    import polars as pl

    rows = engines.Polars(job).rows.filter(pl.sql_expr(CONDITION))
    for name, sql in binary.derived(job).items():
        rows = rows.with_columns(pl.sql_expr(sql).alias(name))
    system = pl.col("agent").str.split_exact("/", 0).struct[0].cast(pl.Categorical)  # quicker than split_part
    cells = rows.group_by(os=system, key=pl.sql_expr(BIN)).agg(pl.sql_expr(sums))
    return engines.as_columns(cells.collect(engine="streaming"))


def metrics(cells: engines.Columns) -> Answers:
    """Return the metrics of the rows in these cells."""
    keys, places = np.unique(cells["key"], return_inverse=True)
    histogram = {name: np.bincount(places, column) for name, column in cells.items()} | {"key": keys}
    return binary.from_all_bins(binary.DEFAULTS, histogram, histogram)


def evaluate(engine: str, folder: str) -> Answers:
    job = Job(folder, ".parquet", label="label", score="score")
    sums = [f'{sql} as "{name}"' for name, sql in binary.sums(job, "loss", "squares").items()]
    cells = {"DuckDB": with_duckdb, "Polars": with_polars}[engine](job, sums)
    systems = cells.pop("os")
    answers = metrics(cells) | {"rows": int(cells["rows"].sum())}
    for system in set(systems):
        is_own = systems == system
        own = metrics({name: column[is_own] for name, column in cells.items()})
        answers |= {answer_name(metric, system): value for metric, value in own.items()}
    return answers


if __name__ == "__main__":
    print(json.dumps({"answers": evaluate(*sys.argv[1:])}))
