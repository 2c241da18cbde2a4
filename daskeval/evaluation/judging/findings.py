"""Each metric's values in each slice, with their intervals and their differences from the baseline's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from daskeval.evaluation.judging.intervals import Spread
from daskeval.evaluation.judging.knowledge import Knowledge
from daskeval.evaluation.judging.sample import Sample
from daskeval.metrics import Request
from daskeval.metrics.evidence import Estimate

_NOT_PROBABILITIES = "some scores lie outside [0, 1]; if they are logits, say so with --logits"
_NO_THRESHOLD = "some scores lie outside [0, 1], so 0.5 is no threshold; give --threshold, --logits or --prediction"


@dataclass(frozen=True)
class Finding:
    """One metric in one slicing. Arrays are slices by classes, by outputs and then their mean, or by one."""

    request: Request
    slicing: int
    estimate: Estimate
    undefined: list[str]  # why each model's value is, where it is
    spread: Spread | None = None
    baseline: Estimate | None = None
    delta_spread: Spread | None = None
    enough: np.ndarray | None = None  # data to judge by, where there is no interval to say so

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
    sample = Sample(knowledge, slicing) if knowledge.layout.bucketed else None
    findings = []
    for request in requests:
        reasons = [ruled_out(knowledge, model, request.metric.family.reads) for model in models]
        estimates = [request.report(own) for own in evidence]
        estimates = [
            Estimate(found.value * np.nan) if why else found for found, why in zip(estimates, reasons, strict=True)
        ]
        baseline = estimates[1] if len(estimates) > 1 else None
        spread, paired = sample.spreads(request, estimates) if sample and request.metric.interval else (None, None)
        enough = sample.has_enough(request.metric) if sample else None
        undefined = [why or request.metric.undefined for why in reasons]
        findings.append(Finding(request, slicing, estimates[0], undefined, spread, baseline, paired, enough))
    return findings
