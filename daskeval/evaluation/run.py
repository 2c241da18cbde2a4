"""A whole evaluation, from a spec and a source to the result's data."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from daskeval import metrics
from daskeval.errors import InputError
from daskeval.evaluation.by import Slicing, distinct, parse_by
from daskeval.evaluation.findings import Finding, find
from daskeval.evaluation.first_pass import first_pass
from daskeval.evaluation.gates import Gate, gate_entries, overall_verdict
from daskeval.evaluation.knowledge import Knowledge
from daskeval.evaluation.layout import Layout, lay_out
from daskeval.evaluation.metric_rows import metric_rows
from daskeval.evaluation.names import Names
from daskeval.evaluation.notes import notes
from daskeval.evaluation.overview import overview
from daskeval.evaluation.passes import Passes
from daskeval.evaluation.plan import Plan, make_plan
from daskeval.evaluation.provenance import provenance
from daskeval.evaluation.rows import threshold_of
from daskeval.evaluation.rules import Rule, parse_rule
from daskeval.evaluation.worse import worse_slices
from daskeval.execution import open_executor
from daskeval.metrics import Request
from daskeval.metrics.evidence import Problem
from daskeval.metrics.queries import PER_QUERY
from daskeval.options.evaluate import EvaluateSpec
from daskeval.sources import open_source

OVERALL_TOLERANCE, SLICE_TOLERANCE = 5e-5, 1e-3
EXACT_UP_TO = 1_000_000  # scores


def run(source: Any, spec: EvaluateSpec) -> dict[str, Any]:
    started, asked = time.monotonic(), _Asked(spec)
    opened = open_source(source, names=asked.columns, where=spec.where, encoding=spec.encoding)
    layout = lay_out(spec, opened, asked.slicings)
    asked.plan(layout)  # refuses a metric that the task does not have, before any cluster starts
    with open_executor(spec, opened.locations) as executor:
        # A task's fixed cost grows with its histograms, so slices call for fewer, longer tasks.
        packs = opened.packs(2 if spec.score and len(layout.slicings) > 1 else 1)
        passes = Passes(executor, packs, spec.cache)
        plan, summary, problem, classes = first_pass(passes, layout, asked.plan)
        problem = replace(problem, n_features=spec.n_features)
        knowledge = Knowledge(plan, summary, problem, asked.requests(problem), passes)
        names = Names(knowledge, classes)
        findings, gates = _decide(knowledge, asked, names)
        passes.close()

    layout = plan.layout
    entries = [entry for gate in gates for entry in gate_entries(gate, names, spec.min_rows)]
    uses_threshold = problem.score and not spec.prediction and (spec.threshold is not None or not layout.classes)
    return {
        "schema": 1,
        "task": problem.task,
        "rows": summary.rows,
        "dropped": summary.dropped,
        "files": opened.files,
        "files_read": passes.files_read,
        "passes": passes.count,
        "positive": classes[1] if problem.task == "binary" else None,
        "threshold": threshold_of(layout) if uses_threshold else None,
        "verdict": overall_verdict(entries),
        "notes": list(notes(knowledge, classes)),
        "directions": {request.name: request.metric.better for request in asked.requests(problem)},
        "metrics": [row for own in findings for row in metric_rows(own, names, whole_counts=not problem.weighted)],
        "gates": entries,
        "worse": worse_slices([f for own in findings for f in own], names, spec.min_rows) if spec.baseline else None,
        **overview(knowledge, classes),
        **provenance("evaluate", spec, source, opened, started),
    }


class _Asked:
    """The options that have a grammar of their own, parsed before any data is read."""

    def __init__(self, spec: EvaluateSpec) -> None:
        self.spec = spec
        self.rules = [parse_rule(text, bool(spec.baseline)) for text in spec.gate]
        self.slicings = distinct([Slicing(), *map(parse_by, spec.by), *(rule.slicing for rule in self.rules)])
        self._chosen = [metrics.request(text) for text in spec.metric]
        self._named = [*self._chosen, *(rule.subject for rule in self.rules if isinstance(rule.subject, Request))]

    @property
    def columns(self) -> list[str]:
        spec = self.spec
        parts = [*spec.label, *spec.prediction, *spec.score, *spec.baseline, spec.weight, spec.unit, spec.query]
        return list(
            dict.fromkeys(filter(None, [*parts, *(name for slicing in self.slicings for name in slicing.names)]))
        )

    def requests(self, problem: Problem, slicing: int = 0) -> list[Request]:
        unasked = [] if self._chosen else metrics.defaults(problem)
        if slicing and problem.task == "multiclass":
            unasked = [request for request in unasked if not request.metric.each]
        return list(dict.fromkeys([*unasked, *self._named]))

    def plan(self, layout: Layout) -> Plan:
        problem = layout.problem(self.spec.n_features)
        requests = self.requests(problem)
        for request in requests:
            request.check(problem)
            if problem.weighted and request.metric.family is PER_QUERY:
                raise InputError(
                    f"{request.name} is measured per query, and takes no row weights. Leave out --weight or --query."
                )
        figures = self.spec.output is not None or (self.spec.figures and not self._chosen)
        return make_plan(layout, problem, requests, figures)

    def slicing_of(self, rule: Rule) -> int:
        return next(at for at, slicing in enumerate(self.slicings) if slicing.same_as(rule.slicing))


def _decide(knowledge: Knowledge, asked: _Asked, names: Names) -> tuple[list[list[Finding]], list[Gate]]:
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


def _gate(rule: Rule, asked: _Asked, findings: Sequence[Sequence[Finding]], knowledge: Knowledge, names: Names) -> Gate:
    slicing = asked.slicing_of(rule)
    if isinstance(rule.subject, str):
        return Gate.on_count(
            rule, slicing, names.rows(slicing) if rule.subject == "rows" else np.array([knowledge.summary.dropped])
        )
    finding = next(finding for finding in findings[slicing] if finding.request == rule.subject)
    return Gate.on_metric(rule, finding, names, asked.spec.min_rows)
