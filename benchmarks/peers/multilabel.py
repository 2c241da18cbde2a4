"""Multilabel metrics from a binned group-by for each label, or from a count of each tag.

The bins are as few as keep the mean ROC AUC and average precision within 5e-5 on this data.
"""

import numpy as np

from benchmarks.peers.curves import Curves
from benchmarks.peers.engines import Columns, DuckDB, Engine, Query, as_columns
from benchmarks.peers.job import Answers, Job, overall

BINS = 4096


def _f1_scores(tp: np.ndarray, listed: np.ndarray) -> dict[str, float]:
    """`listed` counts each label's true rows and its predicted ones."""
    return {"f1_macro": np.mean(2 * tp / listed), "f1_micro": 2 * tp.sum() / listed.sum()}


def label_columns(job: Job, engine: Engine) -> Answers:
    queries = [
        Query({"rows": "count(*)", "positives": f"sum({label})"}, f"floor({score} * {BINS})::usmallint")
        for label, score in zip(job.label_columns, job.score_columns, strict=True)
    ]
    histograms = engine.run({}, queries)
    label = np.concatenate([np.full(len(each["key"]), index) for index, each in enumerate(histograms)])
    key, rows, positives = (np.concatenate([each[name] for each in histograms]) for name in histograms[0])
    order = np.lexsort([key, label])[::-1]
    curves = Curves(label[order], rows[order], positives[order])
    is_predicted = key[order] >= BINS // 2
    listed = curves.all_positives + curves.sum(curves.rows * is_predicted)
    areas = {f"{name}_macro": curves.metric(name).mean() for name in ("roc_auc", "average_precision")}
    return overall(_f1_scores(curves.sum(curves.positives * is_predicted), listed) | areas)


def _tag_counts(job: Job, engine: Engine) -> list[Columns]:
    """How often each tag is true, predicted, and both. No row is taken to repeat a tag."""
    if isinstance(engine, DuckDB):
        lists = job.label, job.prediction, f"list_filter({job.label}, tag -> list_contains({job.prediction}, tag))"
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
