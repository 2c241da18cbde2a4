"""A join and the binary metrics in one query: `python -m benchmarks.peers.joins ENGINE FORM ROWS TABLE`."""

import json
import sys

from benchmarks.peers.binary import binary
from benchmarks.peers.engines import DuckDB, Polars
from benchmarks.peers.job import Job

_SQL = {
    "inner": "select score, label from {rows} join {table} using (id)",
    "left": "select score, (c.id is not null)::tinyint as label from {rows} left join {table} c using (id)",
    "in": "select score, (id in (select id from {table}))::tinyint as label from {rows}",
}


def duckdb(job: Job, form: str, table: str) -> DuckDB:
    engine = DuckDB(job)
    engine.table = f"({_SQL[form].format(rows=engine.table, table=repr(table))})"
    return engine


def polars(job: Job, form: str, table: str) -> Polars:
    import polars as pl

    engine = Polars(job)
    joined = pl.scan_parquet(table)
    if form == "inner":
        engine.rows = engine.rows.join(joined, on="id")
    else:
        clicks = joined.with_columns(label=pl.lit(1, pl.Int8))
        engine.rows = engine.rows.join(clicks, on="id", how="left").with_columns(pl.col("label").fill_null(0))
    return engine


if __name__ == "__main__":
    name, form, rows, table = sys.argv[1:]
    job = Job(rows, ".parquet", "label", "score")
    engine = {"DuckDB": duckdb, "Polars": polars}[name](job, form, f"{table}/*.parquet")
    print(json.dumps({"answers": binary(job, engine)}))
