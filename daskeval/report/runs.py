"""Finds the way round a job's history, whose runs record only each metric's name, value and interval."""

from collections.abc import Sequence

from daskeval.report.numerals import NumberStyle
from daskeval.report.outline import foremost
from daskeval.results.inferred import infer_metric
from daskeval.results.stored import Document

_DELTA = "delta."  # in front of a metric's name, it is the difference from the baseline


def metric_names(runs: Sequence[Document]) -> list[str]:
    """List every metric that any run has, the most telling first, each followed by its delta."""
    names = dict.fromkeys(entry["metric"] for run in reversed(runs) for entry in run["metrics"])
    metrics = foremost(map(infer_metric, dict.fromkeys(name.removeprefix(_DELTA) for name in names)))
    return [name for metric in metrics for name in (metric.name, _DELTA + metric.name) if name in names]


def style_of(name: str) -> NumberStyle:
    return NumberStyle(infer_metric(name.removeprefix(_DELTA)).is_count, is_difference=name.startswith(_DELTA))


def entries_of(run: Document) -> dict[str, Document]:
    """Return a run's values and intervals by the metric's name."""
    return {entry["metric"]: entry for entry in run["metrics"]}
