"""Refines values until their error bounds are small enough, for the result and for its gates."""

from collections.abc import Sequence

import numpy as np

from daskeval.evaluation.asked import Asked
from daskeval.evaluation.judging.findings import Finding, find
from daskeval.evaluation.judging.gates import Gate
from daskeval.evaluation.judging.knowledge import Knowledge
from daskeval.evaluation.judging.names import Names
from daskeval.evaluation.judging.rules import Rule
from daskeval.metrics import Request

OVERALL_TOLERANCE, SLICE_TOLERANCE = 5e-5, 1e-3
EXACT_UP_TO = 1_000_000  # scores


def decide(knowledge: Knowledge, asked: Asked, names: Names) -> tuple[list[list[Finding]], list[Gate]]:
    """Refine to the usual error bounds, and then to none wherever a bound is all that leaves a verdict open."""
    problem, summary = knowledge.problem, knowledge.summary
    scores = summary.rows * max(problem.classes * problem.class_scores, problem.outputs, 1)
    exact = asked.spec.exact or scores <= EXACT_UP_TO
    requests = [asked.requests(problem, slicing) for slicing in range(len(summary.slices))]
    tolerances = {
        (request, slicing): np.full(len(keys), 0.0 if exact else SLICE_TOLERANCE if slicing else OVERALL_TOLERANCE)
        for slicing, keys in enumerate(summary.slices)
        for request in requests[slicing]
    }
    while True:
        knowledge.refine(tolerances)
        findings = [find(knowledge, slicing, own) for slicing, own in enumerate(requests)]
        gates = [_gate(rule, asked, findings, knowledge, names) for rule in asked.rules]
        settled = True
        for gate in gates:
            if isinstance(gate.rule.subject, Request):
                tolerance, open_slices = tolerances[gate.rule.subject, gate.slicing], gate.hinges_on_error_bound()
                settled &= not tolerance[open_slices].any()
                tolerance[open_slices] = 0
        if settled:
            return findings, gates


def _gate(rule: Rule, asked: Asked, findings: Sequence[Sequence[Finding]], knowledge: Knowledge, names: Names) -> Gate:
    slicing = asked.slicing_of(rule)
    if isinstance(rule.subject, str):
        counts = names.rows(slicing) if rule.subject == "rows" else np.array([knowledge.summary.dropped])
        return Gate.on_count(rule, slicing, counts)
    finding = next(finding for finding in findings[slicing] if finding.request == rule.subject)
    return Gate.on_metric(rule, finding, names, asked.spec.min_rows)
