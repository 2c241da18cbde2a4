"""A formula by slice, as one group-by: `python -m benchmarks.peers.formula ENGINE FOLDER`."""

import json
import sys

from benchmarks.peers import engines
from benchmarks.peers.job import Answers, Job, answer_name

THRESHOLD = 0.05
FORMULA = "sum(model.prediction * (weight * label - 0.1))"
_SQL = f"sum(CASE WHEN score >= {THRESHOLD} THEN weight::double * label - 0.1::double ELSE 0 END)"


def evaluate(engine: str, folder: str) -> Answers:
    job = Job(folder, ".parquet", label="label", score="score")
    if engine == "DuckDB":
        duckdb = engines.DuckDB(job)
        sums = duckdb.fetch(f"select site, {_SQL} as saved from {duckdb.table} group by site")
    else:
        import polars as pl

        grouped = engines.Polars(job).rows.group_by("site").agg(saved=pl.sql_expr(_SQL))
        sums = engines.as_columns(grouped.collect(engine="streaming"))
    answers = {
        answer_name("saved", site): float(saved) for site, saved in zip(sums["site"], sums["saved"], strict=True)
    }
    return answers | {"saved": float(sums["saved"].sum())}


if __name__ == "__main__":
    print(json.dumps({"answers": evaluate(*sys.argv[1:])}))
