"""Several models in several slicings, with jackknife intervals by unit, from binned group-bys.

Bins are equal in the score's logarithm. A slice's are as few as keep ROC AUC within 1e-3, and a bucket's are about as
wide as daskeval's. The label is part of the key, since a bare count is the quickest aggregate. Few slices get one
aggregate for both their values and their buckets. For many, two narrow ones are quicker.
"""

from dataclasses import replace

import numpy as np

from benchmarks.peers import binary
from benchmarks.peers.engines import Columns, Engine, Query
from benchmarks.peers.job import Answers, Job, by_slice

BUCKETS = 32
NATS = 16  # the range of -ln(score)
OVERALL_BINS, SLICE_BINS, BUCKET_BINS = 2048 * NATS, 128 * NATS, 24 * NATS
FEW_SLICES = 50
T_95 = 2.0395  # with 31 degrees of freedom
BUCKET_SQL = {"DuckDB": "(hash({}) & 31)::int", "Polars": '("{}" * 2654435761 % 4294967291 % 32)::int'}
COUNT = {"rows": "count(*)"}


def _histogram(model: str, group: str, bins: int) -> Query:
    return Query(COUNT, f"({group}) * {2 * bins} + floor(ln({model}) * {-bins // NATS})::int * 2 + y")


def _cells(found: Columns, slices: np.ndarray, parts: int, cells: int, column: str = "rows") -> np.ndarray:
    """Lay an aggregate out by slice, part of a slice and cell."""
    slice_number, place = np.divmod(found["key"].astype(np.int64), parts * cells)
    dense = np.zeros((len(slices), parts * cells))
    dense[np.searchsorted(slices, slice_number), place] = found[column]
    return dense.reshape(len(slices), parts, cells)


def _roc_auc(counts: np.ndarray) -> np.ndarray:
    negatives, positives = counts[..., 0::2], counts[..., 1::2]
    pairs = (negatives * (positives.cumsum(axis=-1) - positives / 2)).sum(axis=-1)
    return pairs / positives.sum(axis=-1) / negatives.sum(axis=-1)


def _with_each_left_out(by_bucket: np.ndarray) -> np.ndarray:
    """The total of the buckets, and then the total without each."""
    whole = by_bucket.sum(axis=1, keepdims=True)
    return np.concatenate([whole, whole - by_bucket], axis=1)


def _replicates(values: np.ndarray, buckets: np.ndarray, sums: Columns) -> Columns:
    """Each metric by slice: its value, and then its value without each bucket."""
    metrics = binary.from_sums({name: _with_each_left_out(column)[..., 0] for name, column in sums.items()})
    coarse = _roc_auc(_with_each_left_out(buckets))
    roc_auc = coarse - coarse[:, :1] + _roc_auc(values.sum(axis=1, keepdims=True))
    return {name: metrics[name] for name in ("normalized_entropy", "calibration_ratio")} | {"roc_auc": roc_auc}


def _half_width(replicates: np.ndarray) -> np.ndarray:
    return T_95 * np.sqrt(replicates[:, 1:].var(axis=1) * (BUCKETS - 1))


def _slicing(job: Job, engine: Engine, models: list[str], with_overall: bool) -> Answers:
    derived = {"y": job.label, "bucket": BUCKET_SQL[engine.name].format(job.options["unit"])}
    aggregates = binary.sums(job)
    for model in models:
        aggregates[f"loss {model}"] = f"sum(ln(abs({model} - (1 - y)) + 2.220446e-16::real)::double)"
        aggregates[f"scores {model}"] = f"sum({model}::double)"
    bucket = f"slice * {BUCKETS} + bucket"
    named, totals = engine.run(derived, [Query(COUNT, per_slice=True), Query(aggregates, bucket)])
    order = np.argsort(named["slice"])
    slices = named["slice"][order]

    is_few = len(slices) <= FEW_SLICES
    bins = SLICE_BINS if is_few else BUCKET_BINS
    queries = {("buckets", model): _histogram(model, bucket, bins) for model in models}
    if not is_few:
        queries |= {("slices", model): _histogram(model, "slice", SLICE_BINS) for model in models}
    if with_overall:
        queries |= {("all", model): _histogram(model, "0", OVERALL_BINS) for model in models}
    found = dict(zip(queries, engine.run(derived, list(queries.values())), strict=True))

    sliced, whole = [], []
    for model in models:
        columns = {"rows": "rows", "positives": "positives", "loss": f"loss {model}", "scores": f"scores {model}"}
        sums = {name: _cells(totals, slices, BUCKETS, 1, column) for name, column in columns.items()}
        buckets = _cells(found["buckets", model], slices, BUCKETS, 2 * bins)
        values = buckets if is_few else _cells(found["slices", model], slices, 1, 2 * SLICE_BINS)
        sliced.append(_replicates(values, buckets, sums))
        if with_overall:
            values = _cells(found["all", model], np.zeros(1), 1, 2 * OVERALL_BINS)
            sums = {name: column.sum(axis=0, keepdims=True) for name, column in sums.items()}
            whole.append(_replicates(values, buckets.sum(axis=0, keepdims=True), sums))
    return _answers(sliced, named["names"][order]) | (_answers(whole, [""]) if whole else {})


def _answers(by_model: list[Columns], names: list[str]) -> Answers:
    """The last model is the baseline. Every interval is worked out, and the first model's values are checked."""
    *candidates, baseline = by_model
    for candidate in candidates:
        for metric, replicates in candidate.items():
            _half_width(replicates)
            _half_width(replicates - baseline[metric])
    return by_slice({metric: replicates[:, 0] for metric, replicates in candidates[0].items()}, names)


def nightly(job: Job, engine: type[Engine]) -> Answers:
    models = [job.score, *job.options.get("model", ()), job.options["baseline"]]
    answers: Answers = {}
    for place, by in enumerate(job.slicings):
        one = replace(job, by=by)
        answers |= _slicing(one, engine(one), models, with_overall=place == 0)
    return answers
