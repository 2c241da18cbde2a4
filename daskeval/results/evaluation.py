"""The whole result of an evaluation."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from msgspec import field

from daskeval.record import Record
from daskeval.results.comparisons import Explanation, Leaderboard
from daskeval.results.decisions import GateOutcome, Verdict, WorseSlice, worst_verdict
from daskeval.results.joins import JoinCounts
from daskeval.results.measurements import Measurement, MetricInfo, Slices
from daskeval.results.overview import Overview
from daskeval.results.weak_spots import FoundSlice
from daskeval.version import __version__

CANDIDATE = "candidate"  # what result.json's curves call the two models of a run without --model
BASELINE = "baseline"
ALL_ROWS = 0  # the position of the slicing that has no cuts


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Provenance(Record, kw_only=True):
    """How a result was made. The defaults are those of rows that were handed over in memory."""

    command: str = "evaluate"
    version: str = __version__
    created: str = field(default_factory=_now)
    date: str | None = None  # the day that a job was for
    seconds: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # those that were given, as plain data
    inputs: Sequence[str] = ()
    fingerprint: str | None = None
    files: int = 0
    files_read: int = 0  # the others came from the cache
    passes: int = 1


class EvaluationResult(Record, kw_only=True):
    """Everything that an evaluation found, keyed by model, slicing, slice and metric."""

    task: str
    labels: Sequence[str]  # the label's columns
    weight: str | None = None  # the weight's column; without one, counts are integers
    rows: int
    dropped: int = 0
    reference_rows: int | None = None  # None without a reference
    joins: Sequence[JoinCounts] = ()
    positive: str | None = None
    threshold: float | None = None
    largest_class_share: float | None = None
    min_rows: int  # smaller slices are not judged
    notes: Sequence[str] = ()

    models: Sequence[str] = (CANDIDATE,)  # the first is the one that is shown by default
    baseline: str | None = None  # one of the models; its values are in the others' comparisons
    metrics: Sequence[MetricInfo]
    slicings: Sequence[Slices]  # the first is ALL_ROWS
    measurements: Sequence[Measurement]  # those of one slicing are in the order that they are listed
    overviews: Mapping[str, Overview] = field(default_factory=dict)  # by model

    gates: Sequence[GateOutcome] = ()
    worse: Sequence[WorseSlice] | None = None  # largest harm first; None without a baseline
    found: Sequence[FoundSlice] | None = None  # the clearest first; None without --find-slices
    worst: Any = None  # with --worst, a pyarrow.Table of rows, which result.json and the page leave out
    leaderboard: Leaderboard | None = None  # None without --model
    explanations: Sequence[Explanation] = ()
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def verdict(self) -> Verdict | None:
        """The worst of the gates' verdicts, or None without gates."""
        return worst_verdict(gate.verdict for gate in self.gates) if self.gates else None

    @property
    def overview(self) -> Overview:
        """The first model's overview."""
        return self.overviews.get(self.models[0], Overview())

    @cached_property
    def metrics_by_name(self) -> dict[str, MetricInfo]:
        return {metric.name: metric for metric in self.metrics}

    def measured(self, slicing: int, model: str | None = None) -> Mapping[str, Measurement]:
        """Return a slicing's measurements by metric, of the first model unless another is named."""
        return self._index.get((model or self.models[0], slicing), {})

    def is_whole(self, metric: str) -> bool:
        """Say whether a metric's values are integers."""
        return self.metrics_by_name[metric].is_count and self.weight is None

    @cached_property
    def _index(self) -> dict[tuple[str, int], dict[str, Measurement]]:
        index: dict[tuple[str, int], dict[str, Measurement]] = {}
        for measurement in self.measurements:
            index.setdefault((measurement.model, measurement.slicing), {})[measurement.metric] = measurement
        return index
