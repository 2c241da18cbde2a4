"""Multilabel metrics from a binned group-by for each label, or from a count of each tag.

The bins are as few as keep the mean ROC AUC and average precision within 5e-5 on this data.
"""

import numpy as np

from benchmarks.peers.curves import Curves
from benchmarks.peers.engines import Columns, DuckDB, Engine, Query, as_columns
from benchmarks.peers.job import Answers, Job, overall

BINS = 13_000


def _f1_scores(tp: np.ndarray, listed: np.ndarray) -> dict[str, float]:
    """`listed` counts each label's true rows and its predicted ones."""
    return {"f1_macro": np.mean(2 * tp / listed), "f1_micro": 2 * tp.sum() / listed.sum()}


def _histograms(job: Job, engine: Engine) -> np.ndarray:
    """The rows by label, bin and truth."""
    pairs = zip(job.label_columns, job.score_columns, strict=True)
    keys = [f"floor({score} * {BINS})::usmallint * 2 + {label}::usmallint" for label, score in pairs]
    counts = np.zeros((job.classes, 2 * (BINS + 1)))
    if isinstance(engine, DuckDB):
        each = (
            f'select {at} "at", {key} "key", count(*) n from {engine.table} group by 2' for at, key in enumerate(keys)
        )
        found = engine.fetch(" union all ".join(each))
        counts[found["at"], found["key"]] = found["n"]
    else:
        for at, found in enumerate(engine.run({}, [Query({"n": "count(*)"}, key) for key in keys])):
            counts[at, found["key"]] = found["n"]
    return counts.reshape(job.classes, -1, 2)


def label_columns(job: Job, engine: Engine) -> Answers:
    counts = _histograms(job, engine)
    predicted = counts[:, BINS // 2 :]
    listed = counts[..., 1].sum(axis=1) + predicted.sum(axis=(1, 2))
    from_top = counts[:, ::-1]
    label, place = from_top.any(axis=2).nonzero()
    curves = Curves(label, from_top[label, place].sum(axis=1), from_top[label, place, 1])
    areas = {f"{name}_macro": curves.metric(name).mean() for name in ("roc_auc", "average_precision")}
    return overall(_f1_scores(predicted[..., 1].sum(axis=1), listed) | areas)


def _tag_counts(job: Job, engine: Engine) -> list[Columns]:
    """How often each tag is true, predicted, and both. No row is taken to repeat a tag."""
    if isinstance(engine, DuckDB):
        lists = job.label, job.prediction, f"list_filter({job.label}, lambda tag: list_contains({job.prediction}, tag))"
        counted = 'select tag, count(*) "rows" from (select unnest({}) tag from {}) group by 1'
        return [engine.fetch(counted.format(each, engine.table)) for each in lists]
    import polars as pl

    true, predicted = pl.col(job.label), pl.col(job.prediction)
    plans = [
        engine.rows.select(tag=each).explode("tag").drop_nulls().group_by("tag").agg(rows=pl.len())
        for each in (true, predicted, true.list.set_intersection(predicted))
    ]
    return list(map(as_columns, pl.collect_all(plans, engine="streaming")))


def tag_lists(job: Job, engine: Engine) -> Answers:
    true, predicted, tp = (np.bincount(each["tag"], each["rows"], job.classes) for each in _tag_counts(job, engine))
    is_seen = true + predicted > 0
    return overall(_f1_scores(tp[is_seen], (true + predicted)[is_seen]))


def scikit_learn(job: Job) -> Answers:
    """One count of each label's outcomes serves both F1 scores."""
    import pandas as pd
    from sklearn import metrics

    table = pd.read_parquet(job.source)
    true, scores = table[job.label_columns].to_numpy(), table[job.score_columns].to_numpy()
    (_, fp), (fn, tp) = metrics.multilabel_confusion_matrix(true, scores >= 0.5).transpose(1, 2, 0)
    return overall(
        _f1_scores(tp, 2 * tp + fp + fn)
        | {
            "roc_auc_macro": metrics.roc_auc_score(true, scores),
            "average_precision_macro": metrics.average_precision_score(true, scores),
        }
    )
