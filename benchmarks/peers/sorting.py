"""Exact ranking metrics and per-query metrics, from a sort.

Polars sorts one integer that packs the group, the score's bits and the label. That is several times faster than
sorting by columns, grouping by score or ranking over a window. Within a query, ties are left in any order.
"""

from typing import Any

import numpy as np

from benchmarks.peers import binary
from benchmarks.peers.curves import Curves
from benchmarks.peers.engines import DuckDB, Engine, Polars, Query, as_columns
from benchmarks.peers.job import Answers, Job, by_slice, overall

# Over each positive's `place` in its query, and its place `among` the positives.
PER_QUERY = {
    "gauc": "sum(place)",
    "ndcg@10": "sum(case when place <= 10 then 1 / log2(place + 1) else 0 end)",
    "mrr": "min(place)",
    "mean_ap": "sum(among::double / place)",
    **dict.fromkeys(["precision@5", "recall@5", "hit_rate@5"], "sum((place <= 5)::int)"),
}


def _sorted(engine: Polars, group: str | None) -> Any:
    """Rows by falling group and score, with their `row` number and the running count of positives, `tp`."""
    import polars as pl

    job = engine.job
    bits = pl.UInt32 if engine.rows.collect_schema()[job.score] == pl.Float32 else pl.UInt64
    key = pl.col(job.score).reinterpret(dtype=bits) * 2 + pl.col(job.label).cast(bits)
    if group:
        key = pl.col(group).cast(pl.UInt64) * 2**32 + key
    ordered = engine.rows.select(key=key.sort(descending=True))
    return ordered.with_columns(tp=(pl.col("key") & 1).cum_sum()).with_row_index("row", 1)


def _steps(engine: Polars, group: str | None) -> Any:
    """A row for each distinct score."""
    import polars as pl

    score = pl.col("key") // 2
    ends = _sorted(engine, group).filter(score.ne_missing(score.shift(-1)))
    row, tp = pl.col("row"), pl.col("tp")
    return ends.with_columns(rows=row - row.shift(fill_value=0), positives=tp - tp.shift(fill_value=0))


AREAS = [
    'sum(("rows" - positives) * (tp - positives / 2)) / sum(positives) / sum("rows" - positives) as roc_auc',
    'sum(positives * tp / "row") / sum(positives) as average_precision',
]


def _exact_in_duckdb(job: Job, engine: DuckDB) -> Answers:
    def areas(group: str) -> Any:
        counts = f'select {group} g, score, count(*)::double "rows", sum(label)::double positives from {engine.table}'
        # Over rows that are already in order, a window without an order of its own is streamed.
        steps = f"{counts} group by all" + ("" if group != "''" else " order by score desc")
        window = ("" if group == "''" else "partition by g order by score desc") + " rows unbounded preceding"
        running = f'select *, sum("rows") over w "row", sum(positives) over w tp from ({steps}) window w as ({window})'
        columns = engine.fetch(f"select g, {', '.join(AREAS)} from ({running}) group by g")
        return by_slice(columns, columns.pop("g"))

    engine.connection.execute("set preserve_insertion_order = true")
    return areas("''") | (areas(job.by) if job.by else {})


def exact(job: Job, engine: Engine) -> Answers:
    """ROC AUC and average precision."""
    if isinstance(engine, DuckDB):
        return _exact_in_duckdb(job, engine)
    import polars as pl

    counts = pl.col("row", "tp", "rows", "positives")
    whole = _steps(engine, None).select(counts.cast(pl.Float64)).select(pl.sql_expr(AREAS))
    answers = overall(whole.collect(engine="streaming").row(0, named=True))
    if job.by:
        # Counts run on across slices, so each slice's are taken from where it starts.
        steps = _steps(engine, "slice").select(counts.cast(pl.Float64), slice=(pl.col("key") // 2**32).cast(pl.UInt32))
        starts = pl.col("slice").ne_missing(pl.col("slice").shift())
        steps = steps.with_columns(
            pl.col(running) - pl.when(starts).then(pl.col(running) - pl.col(step)).forward_fill()
            for running, step in (("row", "rows"), ("tp", "positives"))
        )
        areas = as_columns(steps.group_by("slice").agg(pl.sql_expr(AREAS)).collect(engine="streaming"))
        names = pl.Categories(job.by)
        answers |= by_slice(areas, [names[int(code)] for code in areas.pop("slice")])
    return answers


def small_slices(job: Job, engine: Polars) -> Answers:
    """The default binary metrics, where slices have fewer rows than a histogram would have bins."""
    import polars as pl

    counts = Query(binary.sums(job), f"floor(p * {binary.BINS})::usmallint")
    sums = Query(binary.sums(job, "loss", "squares", "predicted", "tp"), per_slice=True)
    histogram, totals = engine.run(binary.derived(job), [counts, sums])
    steps = (
        _steps(engine, "slice").select("rows", "positives", slice=pl.col("key") // 2**32).collect(engine="streaming")
    )
    curves = Curves(*(steps[name].to_numpy() for name in ("slice", "rows", "positives")))
    order = np.argsort(totals["slice"])[::-1]
    values = binary.from_sums({name: column[order] for name, column in totals.items()})
    values = {name: values[name] if name in values else curves.metric(name) for name in binary.DEFAULTS}
    return binary.from_all_bins(binary.DEFAULTS, histogram, totals) | by_slice(values, totals["names"][order])


def per_query(job: Job, engine: Engine) -> Answers:
    aggregates = [f'{PER_QUERY[metric]} as "{metric}"' for metric in job.metric]
    if isinstance(engine, DuckDB):
        window = "window w as (partition by query order by score desc rows unbounded preceding)"
        among = "sum(label) over w" if "mean_ap" in job.metric else "0"
        ranked = f"select query, label, row_number() over w place, {among} among from {engine.table} {window}"
        only_positives = ", ".join(sql.replace(" as ", " filter (label = 1) as ") for sql in aggregates)
        sizes = "max(place) size, sum(label)::int positives"
        queries = engine.fetch(f"select {sizes}, {only_positives} from ({ranked}) group by query having positives > 0")
    else:
        queries = _queries_in_polars(engine, aggregates)
    positives, size = queries["positives"].astype(float), queries["size"].astype(float)
    mixed = positives < size
    ideal = np.cumsum(1 / np.log2(np.arange(2, 12)))
    formulas = {
        "gauc": lambda x: np.average(
            (1 - (x / positives - (positives + 1) / 2) / (size - positives))[mixed], weights=size[mixed]
        ),
        "ndcg@10": lambda x: np.mean(x / ideal[np.minimum(positives, 10).astype(int) - 1]),
        "mrr": lambda x: np.mean(1 / x),
        "mean_ap": lambda x: np.mean(x / positives),
        "precision@5": lambda x: np.mean(x / 5),
        "recall@5": lambda x: np.mean(x / positives),
        "hit_rate@5": lambda x: np.mean(x > 0),
    }
    return overall({metric: formulas[metric](np.asarray(queries[metric], float)) for metric in job.metric})


def _queries_in_polars(engine: Polars, aggregates: list[str]) -> Any:
    import polars as pl

    query, label = (pl.col("key") // 2**32).cast(pl.UInt32), pl.col("key") & 1
    starts, ends = query.ne_missing(query.shift()), query.ne_missing(query.shift(-1))
    # Only the positives and the two ends of each query matter.
    rows = (
        _sorted(engine, "query")
        .with_columns(starts=starts, ends=ends)
        .filter((label == 1) | pl.col("starts") | pl.col("ends"))
    )
    row, tp = pl.col("row"), pl.col("tp")
    rows = rows.select(
        query=query,
        label=label,
        place=row - pl.when("starts").then(row - 1).forward_fill(),
        among=tp - pl.when("starts").then(tp - label).forward_fill(),
        size=pl.when("ends").then(row).backward_fill() - pl.when("starts").then(row - 1).forward_fill(),
    )
    queries = rows.filter(pl.col("label") == 1).set_sorted("query", descending=True).group_by("query")
    return as_columns(
        queries.agg(*pl.sql_expr(aggregates), pl.first("size"), positives=pl.len()).collect(engine="streaming")
    )
