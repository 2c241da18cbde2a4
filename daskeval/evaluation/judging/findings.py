"""Each metric's values in each slice, with their intervals and their differences from the baseline's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daskeval.evaluation.judging.intervals import Uncertainty
from daskeval.evaluation.judging.knowledge import Knowledge
from daskeval.evaluation.judging.sample import Sample
from daskeval.evaluation.passes.rereading import Ranks
from daskeval.metrics import Request
from daskeval.metrics.evidence import Estimate

NO_WEIGHT = "every weight in the slice is 0"
_NOT_PROBABILITIES = "some scores lie outside [0, 1]; if they are logits, say so with --logits"
_NO_THRESHOLD = "some scores lie outside [0, 1], so 0.5 is no threshold; give --threshold, --logits or --prediction"


class Finding(NamedTuple):
    """One metric in one slicing. Arrays are slices by classes, by outputs and then their mean, or by one."""

    request: Request
    slicing: int
    estimate: Estimate
    undefined: list[str]  # why each model's value is, where it is
    weightless: np.ndarray  # the slices in which `NO_WEIGHT` is the reason instead
    spread: Uncertainty | None = None
    baseline: Estimate | None = None
    delta_spread: Uncertainty | None = None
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
    weightless = _weightless(knowledge, slicing, requests[0])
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
        causes = [why or request.metric.undefined for why in reasons]
        findings.append(Finding(request, slicing, estimates[0], causes, weightless, spread, baseline, paired, enough))
    return findings


def _weightless(knowledge: Knowledge, slicing: int, request: Request) -> np.ndarray:
    """Rows of weight 0 reach no statistic, so these are the slices in which any one metric's are empty."""
    weightless = np.full((len(knowledge.summary.slices[slicing]), 1), knowledge.problem.weighted)
    if knowledge.problem.weighted:
        needs = request.needs(knowledge.problem)
        gathered = [knowledge.by_bucket(0, slicing, cells) for cells in needs.tables]
        gathered += [knowledge.rankings[Ranks(0, slicing, binarizer)].steps.totals for binarizer, _ in needs.reductions]
        for sums in gathered:
            weightless[sums.reshape(len(weightless), -1).any(axis=1)] = False
    return weightless
