"""Multiclass metrics from a confusion group-by and a binned group-by for each class.

The bins are as few as keep one-against-rest ROC AUC within 5e-5 on this data.
"""

import numpy as np

from benchmarks.peers.curves import Curves
from benchmarks.peers.engines import Columns, DuckDB, Engine, Query, as_columns
from benchmarks.peers.job import Answers, Job, overall

# Binning the square root needs a third of the bins. That pays in Polars, but not in DuckDB.
BIN = {"Polars": "floor(sqrt({}) * 3500)::usmallint", "DuckDB": "({} * 12000)::usmallint"}
LIST_BINS = 4096
SUMS = {
    "rows": "count(*)",
    "loss": "sum(ln(truth + 2.220446e-16::real)::double)",
    "squares": "sum((norm - 2 * truth)::double)",
}


def _from_confusion(cells: Columns, classes: int) -> dict[str, float]:
    """A key is label * classes + prediction."""
    label, prediction = np.divmod(cells["key"], classes)
    rows = cells["rows"].astype(float)
    true, predicted = np.bincount(label, rows, classes), np.bincount(prediction, rows, classes)
    tp, n = np.bincount(label, rows * (label == prediction), classes), rows.sum()
    values = {
        "accuracy": tp.sum() / n,
        "correct": tp.sum(),
        "balanced_accuracy": np.nanmean(tp / true),
        "mcc": (tp.sum() * n - true @ predicted) / np.sqrt((n * n - true @ true) * (n * n - predicted @ predicted)),
    }
    for name, share in ("precision", tp / predicted), ("recall", tp / true), ("f1", 2 * tp / (true + predicted)):
        values[f"{name}_macro"] = np.nan_to_num(share)[true + predicted > 0].mean()
        values[f"{name}_weighted"] = np.nan_to_num(share) @ true / n
        values[f"{name}_micro"] = values["accuracy"]
    if "loss" in cells:
        values |= {"log_loss": -cells["loss"].sum() / n, "brier": 1 + cells["squares"].sum() / n}
    return values


def _curve(histogram: Columns) -> Curves:
    order = np.argsort(histogram["key"])[::-1]
    return Curves(np.zeros(len(order)), histogram["rows"][order], histogram["positives"][order])


def _area(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """ROC AUC from counts by rising score, along the last axis."""
    below = negatives.cumsum(axis=-1) - negatives / 2
    return (positives * below).sum(axis=-1) / positives.sum(axis=-1) / negatives.sum(axis=-1)


def _dense(histogram: Columns, *shape: int) -> np.ndarray:
    return np.bincount(histogram["key"], histogram["rows"], np.prod(shape)).reshape(shape)


def predicted_classes(job: Job, engine: Engine) -> Answers:
    [cells] = engine.run({}, [Query({"rows": "count(*)"}, f"label * {job.classes} + prediction")])
    return overall(_from_confusion(cells, job.classes))


def score_columns(job: Job, engine: Engine) -> Answers:
    scores = list(enumerate(job.score_columns))
    form = "DuckDB" if "average_precision_macro" in job.metric else engine.name  # which needs fine bins at the top
    bins = [BIN[form].format(column) for _, column in scores]
    derived = {
        "top": f"greatest({', '.join(job.score_columns)})",
        "guess": f"case {' '.join(f'when {column} = top then {index}' for index, column in scores)} end",
        "truth": f"case {' '.join(f'when label = {index} then {column}' for index, column in scores)} end",
        "norm": " + ".join(f"{column} * {column}" for _, column in scores),
    }
    per_class = [
        Query({"rows": "count(*)", "positives": f"sum((label = {index})::int)"}, bins[index]) for index, _ in scores
    ]
    match job.metric:
        case []:
            cells, *histograms = engine.run(derived, [Query(SUMS, f"label * {job.classes} + guess"), *per_class])
            area = np.mean([_curve(histogram).metric("roc_auc") for histogram in histograms])
            return overall(_from_confusion(cells, job.classes) | {"roc_auc_ovr": area})
        case ["top_k_accuracy@3" as metric]:
            ahead = " + ".join(f"({column} > truth)::tinyint" for _, column in scores)
            [totals] = engine.run(derived, [Query({"share": f"avg(({ahead} < 3)::int)"})])
            return overall({metric: totals["share"][0]})
        case ["roc_auc_ovo" as metric]:
            histograms = engine.run(
                {}, [Query({"rows": "count(*)"}, f"{key}::int * {job.classes} + label") for key in bins]
            )
            counts = [_dense(histogram, 12_001, job.classes).T for histogram in histograms]
            return overall({metric: np.mean([np.delete(_area(c[i], c), i) for i, c in enumerate(counts)])})
        case [metric]:
            curves = [_curve(histogram) for histogram in engine.run({}, per_class)]
            if metric == "average_precision_macro":
                return overall({metric: np.mean([curve.metric("average_precision") for curve in curves])})
            areas, sizes = [curve.metric("roc_auc") for curve in curves], [curve.all_positives for curve in curves]
            return overall({metric: np.average(areas, weights=sizes)})
    raise ValueError(f"One metric at a time, not {job.metric}")


def score_lists(job: Job, engine: Engine) -> Answers:
    """A thousand classes' scores are tiny, so the bins are those of their fourth root."""
    cell = f"{{}} * {LIST_BINS} + floor(sqrt(sqrt({{}})) * {LIST_BINS - 1})::int"
    if isinstance(engine, DuckDB):
        lists = "scores[label + 1] truth, list_dot_product(scores, scores) norm"
        rows = engine.fetch(
            f"select label, {lists}, list_position(scores, list_max(scores)) - 1 guess from {engine.table}"
        )
        flat = f"select unnest(scores) p, unnest(range({job.classes})) k from {engine.table}"
        everything = engine.fetch(f'select {cell.format("k", "p")} "key", count(*) "rows" from ({flat}) group by 1')
    else:
        import polars as pl

        scores = pl.col("scores").list.to_array(job.classes)
        norm = (scores * scores).arr.sum()
        each_row = engine.rows.select("label", truth=scores.arr.get("label"), norm=norm, guess=scores.arr.arg_max())
        flat = engine.rows.select(p="scores").explode("p").with_row_index("k").with_columns(pl.col("k") % job.classes)
        histogram = flat.group_by(key=pl.sql_expr(cell.format("k", "p"))).agg(rows=pl.len())
        rows, everything = map(as_columns, pl.collect_all([each_row, histogram], engine="streaming"))
    label, truth = rows["label"].astype(int), rows["truth"]
    ones = np.ones(len(label))
    own = label * LIST_BINS + (np.sqrt(np.sqrt(truth)) * (LIST_BINS - 1)).astype(int)
    positives = _dense({"key": own, "rows": ones}, job.classes, LIST_BINS)
    area = np.nanmean(_area(positives, _dense(everything, job.classes, LIST_BINS) - positives))
    cells = {"key": label * job.classes + rows["guess"], "rows": ones}
    cells |= {"loss": np.log(truth, dtype=float), "squares": rows["norm"] - 2 * truth.astype(float)}
    return overall(_from_confusion(cells, job.classes) | {"roc_auc_ovr": area})
