"""Each metric's values in each slice, with their intervals and their differences from the baseline's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from daskeval.evaluation.intervals import FEWEST, Spread, jackknife, of_proportion, within
from daskeval.evaluation.knowledge import Knowledge
from daskeval.evaluation.plan import support
from daskeval.metrics import Metric, Request
from daskeval.metrics.evidence import Estimate, Evidence, Problem
from daskeval.statistics.classes import ClassCounts
from daskeval.statistics.replicates import BUCKETS

_NOT_PROBABILITIES = "some scores lie outside [0, 1]; if they are logits, say so with --logits"
_NO_THRESHOLD = "some scores lie outside [0, 1], so 0.5 is no threshold; give --threshold, --logits or --prediction"


@dataclass(frozen=True)
class Finding:
    """One metric in one slicing. Arrays are slices by classes, by outputs and then their mean, or by one."""

    request: Request
    slicing: int
    estimate: Estimate
    undefined: str  # why, where it is
    spread: Spread | None = None
    baseline: Estimate | None = None
    delta_spread: Spread | None = None

    @property
    def error(self) -> np.ndarray:
        return _error(self.estimate)

    @property
    def delta(self) -> np.ndarray:
        assert self.baseline is not None
        return np.asarray(self.estimate.value - self.baseline.value)

    @property
    def delta_error(self) -> np.ndarray:
        assert self.baseline is not None
        return np.asarray(_error(self.estimate) + _error(self.baseline))


def _error(estimate: Estimate) -> np.ndarray:
    return estimate.value * 0.0 + (0.0 if estimate.error is None else estimate.error)


def measure(request: Request, evidence: Evidence) -> Estimate:
    """With several outputs, the last column is over all of them."""
    estimate = request.measure(evidence)
    if evidence.problem.outputs < 2 or not request.metric.each:
        return estimate

    def with_overall(columns: np.ndarray) -> np.ndarray:
        return np.column_stack([columns, request.metric.overall(columns, axis=1)])

    return Estimate(with_overall(estimate.value), None if estimate.error is None else with_overall(estimate.error))


def ruled_out(knowledge: Knowledge, model: int, reads: str) -> str | None:
    """Why a model's scores cannot be read as classes or as probabilities. Their scale is never guessed."""
    layout = knowledge.layout
    own = layout.models[model]
    extents = [knowledge.summary.extents[name] for name in own.score if name in knowledge.summary.extents]
    if layout.logits or all(low >= 0 and high <= 1 for low, high in extents):
        return None
    if reads == "classes" and not (own.prediction or layout.classes or layout.threshold is not None):
        return _NO_THRESHOLD
    return _NOT_PROBABILITIES if reads == "probabilities" else None


def find(knowledge: Knowledge, slicing: int, requests: Sequence[Request]) -> list[Finding]:
    models = range(len(knowledge.layout.models))
    evidence = [knowledge.evidence(model, slicing) for model in models]
    sample = _Sample(knowledge, slicing) if knowledge.layout.bucketed else None
    findings = []
    for request in requests:
        reasons = [ruled_out(knowledge, model, request.metric.family.reads) for model in models]
        estimates = [measure(request, own) for own in evidence]
        estimates = [
            Estimate(found.value * np.nan) if why else found for found, why in zip(estimates, reasons, strict=True)
        ]
        baseline = estimates[1] if len(estimates) > 1 else None
        finding = Finding(request, slicing, estimates[0], reasons[0] or request.metric.undefined, baseline=baseline)
        findings.append(sample.with_spreads(finding) if sample and request.metric.interval else finding)
    return findings


class _Sample:
    """The buckets of one slicing, and whether each slice has enough in them for an interval."""

    def __init__(self, knowledge: Knowledge, slicing: int) -> None:
        layout, self._problem = knowledge.layout, knowledge.problem
        self._independent = layout.unit is None and layout.weight is None
        self._left_out = [knowledge.jackknife_evidence(model, slicing) for model in range(len(layout.models))]
        counter = support(knowledge.problem)
        rows = knowledge.by_bucket(0, slicing, counter)
        by_class = sum(counter.by_outcome(rows)[:2]) if isinstance(counter, ClassCounts) else rows[..., None]
        self._occupied = np.sum(by_class, axis=2) > 0
        # Units are known only by the buckets that they fill, which undercounts them a little.
        self._members = np.sum(np.greater(by_class, 0) if layout.unit else by_class, axis=1)
        self._has_unit = layout.unit is not None

    def with_spreads(self, finding: Finding) -> Finding:
        metric, estimate = finding.request.metric, finding.estimate
        left_out = [measure(finding.request, evidence) for evidence in self._left_out]
        replicates = [self._by_bucket(own.value) for own in left_out]
        occupied, members = self._occupied, _fewest_members(metric, self._problem, self._members)
        if "queries" in estimate.counts:
            occupied = (estimate.counts["queries"][:, None] > self._by_bucket(left_out[0].counts["queries"]))[..., 0]
            members = occupied.sum(axis=1, keepdims=True) if self._has_unit else estimate.counts["queries"]
        elif metric.interval == "wilson":
            members = np.array(FEWEST)  # its own denominator decides
        spread = jackknife(estimate.value, replicates[0], occupied, members >= FEWEST)
        if estimate.trials is not None and left_out[0].trials is not None:
            spread = of_proportion(spread, estimate.trials, self._by_bucket(left_out[0].trials), self._independent)
        else:
            spread = within(spread, metric.limits, members)
        if finding.baseline is None:
            return replace(finding, spread=spread)
        paired = jackknife(finding.delta, replicates[0] - replicates[1], occupied, ~np.isnan(spread.error))
        return replace(finding, spread=spread, delta_spread=paired)

    def _by_bucket(self, by_group: np.ndarray) -> np.ndarray:
        return by_group.reshape(-1, BUCKETS, by_group.shape[1])


def _fewest_members(metric: Metric, problem: Problem, members: np.ndarray) -> np.ndarray:
    """The size of the smallest class that a metric leans on."""
    if members.shape[1] == 1 or problem.task == "binary":
        return np.asarray(members.min(axis=1, keepdims=True))
    if metric.each:
        return np.asarray(np.minimum(members, members.sum(axis=1, keepdims=True) - members))
    if metric.every_class:
        return np.asarray(np.where(members > 0, members, np.inf).min(axis=1, keepdims=True))
    return np.sort(members, axis=1)[:, -2:-1]
