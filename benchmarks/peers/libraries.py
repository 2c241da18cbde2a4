"""Metrics libraries, which take whole columns."""

from benchmarks.peers.curves import class_metrics
from benchmarks.peers.engines import Polars
from benchmarks.peers.job import Answers, Job, by_slice, overall


def scikit_learn(job: Job) -> Answers:
    """The default binary metrics but `break_even`. One confusion matrix serves all that follow from it."""
    from sklearn import metrics

    table = job.source
    if isinstance(table, str):
        import pandas as pd

        table = pd.read_parquet(table, columns=job.columns)
    label, score = table[job.label], table[job.score]
    (tn, fp), (fn, tp) = metrics.confusion_matrix(label, score >= 0.5).astype(float)
    counted = class_metrics(tp, tp + fp, tp + fn, tp + fp + fn + tn)
    return overall(
        {name: counted[name] for name in ("accuracy", "balanced_accuracy", "mcc", "precision", "recall", "f1")}
        | {
            "roc_auc": metrics.roc_auc_score(label, score),
            "average_precision": metrics.average_precision_score(label, score),
            "log_loss": metrics.log_loss(label, score),
            "brier": metrics.brier_score_loss(label, score),
        }
    )


def rapidstats(job: Job) -> Answers:
    """Exact ROC AUC and average precision."""
    from rapidstats.metrics import average_precision, roc_auc

    table = Polars(job).rows.select(job.columns).collect()
    parts = {("",): table} | (table.partition_by(job.by, as_dict=True) if job.by else {})
    areas = {
        metric.__name__: [metric(part[job.label], part[job.score]) for part in parts.values()]
        for metric in (roc_auc, average_precision)
    }
    return by_slice(areas, [name for (name,) in parts])


def bootstrap(job: Job, resamples: int) -> Answers:
    """An interval for ROC AUC alone. Poisson resampling sorts once, and is several times faster than the default."""
    from rapidstats import Bootstrap

    table = Polars(job).rows.select(job.columns).collect()
    resampling = Bootstrap(resamples, method="standard", sampling_method="poisson", seed=0)
    low, value, high = resampling.roc_auc(table[job.label], table[job.score])
    return {"roc_auc": value, "roc_auc low": low, "roc_auc high": high}
