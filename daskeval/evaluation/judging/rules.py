"""The text of a --gate."""

import math
import re
from typing import NamedTuple

from daskeval.errors import InputError
from daskeval.evaluation.reading.by import Slicing, parse_by
from daskeval.metrics import Request, request

COUNTS = ("rows", "dropped")
_RULE = re.compile(r"\s*(delta\.)?([^\s<>=!]+)\s*(>=|<=|>|<|==?)\s*(\S+)(?:\s+(?i:by)\s+(.+?))?\s*", re.DOTALL)


class Rule(NamedTuple):
    text: str
    subject: Request | str  # a metric, or one of COUNTS
    of_delta: bool
    operator: str
    limit: float
    slicing: Slicing


def parse_rule(text: str, has_baseline: bool) -> Rule:
    match = _RULE.fullmatch(text)
    try:
        limit = float(match[4]) if match else math.nan
    except ValueError:
        limit = math.nan
    if match is None or not math.isfinite(limit):
        raise InputError(
            f"--gate {text!r} is not '[delta.]METRIC OP NUMBER [by SPEC]', where OP is >=, <=, > or <. "
            "For example: 'roc_auc >= 0.75 by country'. In a shell, quote it."
        )
    delta, name, operator, _, by = match.groups()
    try:
        rule = Rule(
            text,
            name if name in COUNTS else request(name),
            bool(delta),
            operator,
            limit,
            parse_by(by) if by else Slicing(),
        )
    except InputError as error:
        raise InputError(f"--gate {text!r}: {error}") from None
    if fault := _fault(rule, has_baseline):
        raise InputError(f"--gate {text!r}: {fault}")
    return rule


def _fault(rule: Rule, has_baseline: bool) -> str | None:
    if rule.of_delta and rule.subject in COUNTS:
        return "both models are scored on the same rows. Leave out 'delta.'."
    if rule.of_delta and not has_baseline:
        return "a delta needs another model. Name its column with --baseline."
    if rule.subject == "dropped" and rule.slicing.cuts:
        return "dropped rows belong to no slice. Leave out 'by'."
    if rule.operator.startswith("=") and isinstance(rule.subject, Request) and not rule.subject.metric.is_count:
        return "only a count can be tested for equality. Use >= or <=."
    return None
