"""Binary metrics from a binned group-by.

The bins are as few as keep ROC AUC and average precision within daskeval's error bounds on the clicks data:
5e-5 overall, and 1e-3 in a slice. A row's loss is taken in the score's own type, and summed in float64.
Adding epsilon is much faster than clipping at it.
"""

import numpy as np

from benchmarks.peers.curves import Curves, class_metrics
from benchmarks.peers.engines import Columns, Engine, Query
from benchmarks.peers.job import Answers, Job, by_slice, overall

BINS, SLICE_BINS, SMALL_SLICE_BINS, CALIBRATION_BINS = 36_000, 2048, 1 << 20, 10
CLASS_DEFAULTS = ["accuracy", "correct", "balanced_accuracy", "mcc", "precision", "recall", "f1", "fpr"]
RANKING_DEFAULTS = ["roc_auc", "average_precision", "break_even"]
DEFAULTS = [*CLASS_DEFAULTS, "tp", "fp", "fn", "tn", *RANKING_DEFAULTS, "log_loss", "brier"]
COUNTED = {*DEFAULTS[:12], "fnr", "specificity", "fbeta@2", "cohen_kappa"}

PER_ROW = {
    "loss": "ln(abs(p - (1 - y)) + 2.220446e-16::real)",
    "squares": "miss * miss",
    "scores": "p",
    "predicted": "(p >= 0.5)",
    "tp": "(p >= 0.5 and y = 1)",
}
SUMMED = {"log_loss": "loss", "normalized_entropy": "loss", "brier": "squares", "calibration_ratio": "scores"}


def derived(job: Job) -> dict[str, str]:
    label = f"({job.label} = '{job.positive}')::tinyint" if job.positive else job.label
    return {"y": label, "p": job.score, "miss": "abs(p - y)"}


def sums(job: Job, *names: str) -> dict[str, str]:
    """The rows, the positives, and these sums of PER_ROW."""
    weight = f" * {job.weight}" if job.weight else ""
    counts = {"rows": "count(*)", "positives": "sum(y)"}
    if job.weight:
        counts = {"rows": f"sum({job.weight}::double)", "positives": f"sum((y{weight})::double)"}
    return counts | {name: f"sum(({PER_ROW[name]}{weight})::double)" for name in names}


def from_sums(totals: Columns) -> Columns:
    """Every metric that these sums allow."""
    totals = {name: np.asarray(totals.get(name, np.nan), float) for name in ("rows", "positives", *PER_ROW)}
    rows, positives = totals["rows"], totals["positives"]
    share = positives / rows
    return class_metrics(totals["tp"], totals["predicted"], positives, rows) | {
        "log_loss": -totals["loss"] / rows,
        "normalized_entropy": totals["loss"] / rows / (share * np.log(share) + (1 - share) * np.log(1 - share)),
        "brier": totals["squares"] / rows,
        "calibration_ratio": totals["scores"] / positives,
    }


def _from_bins(metrics: list[str], histogram: Columns, bins: int, totals: Columns) -> Columns:
    """A key is slice * 2 * bins + bin. `totals` and the results have the slices from the highest number down."""
    order = np.argsort(histogram["key"])[::-1]
    group, position = np.divmod(histogram["key"][order].astype(np.int64), 2 * bins)
    curves = Curves(group, histogram["rows"][order], histogram["positives"][order])
    above = position >= bins // 2
    values = from_sums(
        totals | {"predicted": curves.sum(curves.rows * above), "tp": curves.sum(curves.positives * above)}
    )
    return {name: values[name] if name in values else curves.metric(name) for name in metrics}


def _first(values: Columns) -> Answers:
    return overall({name: np.ravel(column)[0] for name, column in values.items()})


def from_all_bins(metrics: list[str], histogram: Columns, parts: Columns, bins: int = BINS) -> Answers:
    """The metrics of all rows. Their sums are those of `parts`."""
    totals = {name: column.sum(dtype=float) for name, column in parts.items() if name != "names"}
    return _first(_from_bins(metrics, histogram, bins, totals))


def binary(job: Job, engine: Engine) -> Answers:
    metrics = list(job.metric or DEFAULTS)
    summed = {SUMMED[name] for name in metrics if name in SUMMED}
    if metrics == ["ece"]:
        [bins] = engine.run(derived(job), [Query(sums(job, "scores"), f"floor(p * {CALIBRATION_BINS})::usmallint")])
        return overall({"ece": abs(bins["scores"] - bins["positives"]).sum() / bins["rows"].sum()})
    if all(name in COUNTED or name in SUMMED for name in metrics):
        counted = ["predicted", "tp"] if COUNTED.intersection(metrics) else []
        values = from_sums(*engine.run(derived(job), [Query(sums(job, *summed, *counted))]))
        return _first({name: values[name] for name in metrics})

    if job.score.startswith("saturated"):  # equal bins of the score would be far too coarse at both ends
        logit_bin = "floor(1024 * (32 + ln((p + 2e-14::real) / (1 - p + 2e-14::real))))"
        [histogram] = engine.run(derived(job), [Query(sums(job, *summed), f"{logit_bin}::usmallint")])
        return from_all_bins(metrics, histogram, histogram, 65_536)

    fine = f"floor(p * {BINS})::usmallint"
    if not job.by:
        [histogram] = engine.run(derived(job), [Query(sums(job, *summed), fine)])
        return from_all_bins(metrics, histogram, histogram)

    # Three narrow aggregates are faster than one by slice and fine bin.
    bins = SMALL_SLICE_BINS if job.small_slices else SLICE_BINS
    coarse = f"slice * {2 * bins} + floor(p * {bins})::int"
    queries = [Query(sums(job), fine), Query(sums(job), coarse), Query(sums(job, *summed), per_slice=True)]
    histogram, cells, totals = engine.run(derived(job), queries)
    order = np.argsort(totals["slice"])[::-1]
    totals = {name: column[order] for name, column in totals.items()}
    whole = from_all_bins(metrics, histogram, totals)
    return whole | by_slice(_from_bins(metrics, cells, bins, totals), totals["names"])
