"""Words for a verdict: which gates gave it, and in which models, slices and classes."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from daskeval.report.text import name_of, slice_name
from daskeval.results import VERDICTS, EvaluationResult, GateCheck, GateOutcome, Verdict

_MOST_CULPRITS = 2  # rules in a verdict's reason, and places for each


class RuleSummary(NamedTuple):
    """One rule, over all the models that it was applied to."""

    rule: str
    counts: Counter[Verdict]  # of its checks
    worst: list[tuple[GateOutcome, GateCheck]]  # by verdict, and then by how far they are on the wrong side

    @property
    def verdict(self) -> Verdict:
        return self.worst[0][1].verdict


def rule_summaries(gates: Sequence[GateOutcome], most_checks: int) -> list[RuleSummary]:
    """Sum up each rule, with the worst first."""
    by_rule: dict[str, list[GateOutcome]] = {}
    for gate in gates:
        by_rule.setdefault(gate.rule, []).append(gate)
    summaries = []
    for rule, own in by_rule.items():
        counts = Counter(check.verdict for gate in own for check in gate.checks)
        worst = heapq.nsmallest(most_checks, ((gate, check) for gate in own for check in gate.checks), key=_standing)
        summaries.append(RuleSummary(rule, counts, worst))
    return sorted(summaries, key=lambda summary: -VERDICTS.index(summary.verdict))


def _standing(pair: tuple[GateOutcome, GateCheck]) -> tuple[int, bool, float]:
    gate, check = pair
    sign = 1 if gate.operator.startswith(">") else -1
    return -VERDICTS.index(check.verdict), check.value is None, sign * (check.value or 0)


def verdict_reason(result: EvaluationResult) -> str:
    """Say which rules gave the run its verdict, and where."""
    rules = rule_summaries(result.gates, _MOST_CULPRITS)
    if result.verdict == "pass":
        subject = {1: "The gate", 2: "Both gates"}.get(len(rules), f"All {len(rules)} gates")
        return f"{subject} passed."
    culprits = []
    for summary in rules:
        if summary.verdict == result.verdict:
            count = summary.counts[summary.verdict]
            places = [check_name(result, gate, check) for gate, check in summary.worst[:count]]
            culprits.append(culprit(summary.rule, places, count))
    subject = "The gate" if len(rules) == 1 else f"{len(culprits)} of {len(rules)} gates"
    outcome = "failed" if result.verdict == "fail" else "could not be decided"
    return f"{subject} {outcome}: {first_few(culprits, len(culprits))}."


def culprit(rule: str, places: Sequence[str], count: int) -> str:
    """Name a rule that was not passed, with the first of the `count` places in which it was not."""
    named = [name_of(place) for place in places[:_MOST_CULPRITS] if place]
    return f"{name_of(rule)} ({first_few(named, count)})" if named else name_of(rule)


def check_name(result: EvaluationResult, gate: GateOutcome, check: GateCheck) -> str:
    values = {} if check.slice is None else result.slicings[gate.slicing].named(check.slice)
    model = gate.model if len(result.models) - (result.baseline is not None) > 1 else None
    return place_name(model, values, check.cls, gate.small_slices if check.is_pooled else 0)


def place_name(model: str | None, values: Mapping[str, str | None], cls: str | None, pooled_slices: int) -> str:
    """Name what a gate checked. The only model over all rows needs no name."""
    parts = [slice_name(values)]
    if pooled_slices:
        parts.append(f"{pooled_slices:,} small slices together" if pooled_slices > 1 else "1 small slice")
    if cls is not None:
        parts.append(f"class {name_of(cls)}")
    place = ", ".join(filter(None, parts))
    if model is None:
        return place
    return f"{name_of(model)} in {place}" if place else name_of(model)


def first_few(texts: Sequence[str], count: int) -> str:
    """List the first of `count` rules or places. Semicolons part them, since each may hold commas."""
    shown = "; ".join(texts[:_MOST_CULPRITS])
    return shown if count <= _MOST_CULPRITS else f"{shown}; and {count - _MOST_CULPRITS:,} more"
