"""DuckDB and Polars behind one small interface: a scan, and aggregates over it written in SQL.

Polars compiles SQL expressions to its own, and runs all of a job's queries as one streaming plan. Slices are grouped
by an integer, which both engines do much faster than by text.
"""

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from benchmarks.peers.job import Job

Columns = dict[str, Any]


class Query(NamedTuple):
    aggregates: Mapping[str, str]
    key: str | None = None  # an integer, returned as "key". It may use the column `slice`.
    per_slice: bool = False  # instead of by key; returns "slice" and "names"


def _select(expressions: Mapping[str, str]) -> list[str]:
    return [f'{sql} as "{name}"' for name, sql in expressions.items()]


class DuckDB:
    name = "DuckDB"

    def __init__(self, job: Job) -> None:
        import duckdb

        self.job = job
        self.connection = duckdb.connect(
            config={
                "perfect_ht_threshold": 17,  # a 16-bit key then indexes an array
                "preserve_insertion_order": False,
                "autoinstall_known_extensions": False,
                "temp_directory": os.environ.get("TMPDIR", "."),
            }
        )
        self.connection.execute("set enable_progress_bar = false")
        self.table = "held"
        if not isinstance(job.source, str):
            self.connection.register(self.table, job.source)
        elif job.suffix == ".arrow":
            import pyarrow.dataset

            self.connection.register(self.table, pyarrow.dataset.dataset(job.source, format="ipc"))
        else:
            self.table = f"'{job.source}/*{job.suffix}'"

    def fetch(self, sql: str) -> Columns:
        return self.connection.execute(sql).fetchnumpy()

    def run(self, derived: Mapping[str, str], queries: Sequence[Query]) -> list[Columns]:
        """`derived` names per-row values, for the queries to use."""
        job = self.job
        slices = [f"{name}::date" if job.by.endswith(":day") else name for name in job.slice_columns]
        number = f"(hash({', '.join(slices)}) >> 22)::bigint"
        selected = ["*", *_select({**derived, **({"slice": number} if slices else {})})]
        kept = f"where {job.score} is not null" if job.missing == "drop" else ""
        rows = f"(select {', '.join(selected)} from {self.table} {kept})"
        results = []
        for query in queries:
            keys = {"key": query.key} if query.key else {}
            if query.per_slice:
                keys = {f"name{index}": sql for index, sql in enumerate(slices)}
            sql = f"select {', '.join(_select({**keys, **query.aggregates}))} from {rows} group by all"
            if query.per_slice:
                number, names = f"(hash({', '.join(keys)}) >> 22)::bigint", f"concat_ws(',', {', '.join(keys)})"
                sql = f"select * exclude ({', '.join(keys)}), {number} as slice, {names} as names from ({sql})"
            results.append(self.fetch(sql))
        return results


class Polars:
    name = "Polars"

    def __init__(self, job: Job) -> None:
        import polars as pl

        self.job = job
        if isinstance(job.source, str):
            scans = {".parquet": pl.scan_parquet, ".jsonl": pl.scan_ndjson, ".arrow": pl.scan_ipc}
            self.rows = scans.get(job.suffix, pl.scan_csv)(f"{job.source}/*{job.suffix}")
        else:
            self.rows = pl.DataFrame(job.source).lazy()
        if job.missing == "drop":
            self.rows = self.rows.drop_nulls(job.score)
        if job.by:
            self.rows = self.rows.with_columns(
                pl.col(name).cast(pl.Date if job.by.endswith(":day") else pl.Categorical(pl.Categories(name)))
                for name in job.slice_columns
            )
            codes = (pl.col(name).to_physical() for name in job.slice_columns)
            self.slice = reduce(lambda left, right: left * 16 + right, codes)  # crosses end in a small column
            self.rows = self.rows.with_columns(slice=self.slice)

    def run(self, derived: Mapping[str, str], queries: Sequence[Query]) -> list[Columns]:
        import polars as pl

        rows = self.rows
        for expression in _select(derived):
            rows = rows.with_columns(pl.sql_expr(expression))
        plans = []
        for query in queries:
            aggregates = pl.sql_expr(_select(query.aggregates))
            if query.per_slice:
                names = pl.concat_str(self.job.slice_columns, separator=",")
                plan = rows.group_by(self.job.slice_columns).agg(aggregates)
                plans.append(plan.select(*query.aggregates, slice=self.slice, names=names))
            else:
                plans.append(
                    rows.group_by(key=pl.sql_expr(query.key)).agg(aggregates) if query.key else rows.select(aggregates)
                )
        return [as_columns(frame) for frame in pl.collect_all(plans, engine="streaming")]


def as_columns(frame: Any) -> Columns:
    return {column.name: column.to_numpy() for column in frame}


Engine = DuckDB | Polars
