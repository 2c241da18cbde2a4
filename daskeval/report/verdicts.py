"""Words for a verdict: which gates gave it, and in which models, slices and classes."""

from collections.abc import Mapping, Sequence

from daskeval.report.text import name_of, slice_name
from daskeval.results import EvaluationResult, GateCheck, GateOutcome

_MOST_CULPRITS = 2  # rules in a verdict's reason, and places for each


def verdict_reason(result: EvaluationResult) -> str:
    """Say which rules gave the run its verdict, and where."""
    rules = by_rule(result.gates)
    if result.verdict == "pass":
        subject = {1: "The gate", 2: "Both gates"}.get(len(rules), f"All {len(rules)} gates")
        return f"{subject} passed."
    culprits = []
    for rule, checks in rules.items():
        places = [check_name(result, *pair) for pair in checks if pair[1].verdict == result.verdict]
        if places:
            culprits.append(culprit(rule, places, len(places)))
    subject = "The gate" if len(rules) == 1 else f"{len(culprits)} of {len(rules)} gates"
    outcome = "failed" if result.verdict == "fail" else "could not be decided"
    return f"{subject} {outcome}: {first_few(culprits, len(culprits))}."


def by_rule(gates: Sequence[GateOutcome]) -> dict[str, list[tuple[GateOutcome, GateCheck]]]:
    """Gather each rule's checks, of all models, with the furthest on the wrong side of the limit first."""

    def standing(pair: tuple[GateOutcome, GateCheck]) -> tuple[bool, float]:
        gate, check = pair
        sign = 1 if gate.operator.startswith(">") else -1
        return check.value is None, sign * (check.value or 0)

    checks: dict[str, list[tuple[GateOutcome, GateCheck]]] = {}
    for gate in gates:
        checks.setdefault(gate.rule, []).extend((gate, check) for check in gate.checks)
    return {rule: sorted(own, key=standing) for rule, own in checks.items()}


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
