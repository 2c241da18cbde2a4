"""The text of a --gate."""

import math
import re
from collections.abc import Sequence

from daskeval.core.slicing import Slicing, parse_slicing
from daskeval.errors import InputError
from daskeval.metrics import MetricRequest, parse_metric
from daskeval.metrics.requests import number_or_nan
from daskeval.record import Record
from daskeval.results import ROW_COUNTS, Other

_OTHERS: dict[str, Other] = {"delta": "baseline", "change": "reference"}
_RULE = re.compile(
    r"""\s* (?: (?P<comparison>delta|change) \. )? (?P<subject>[^\s<>=!]+)
    \s* (?P<operator>>=|<=|>|<|==?) \s* (?P<limit>[^\s%]+) (?P<percent>\s*%)?
    (?: \s+ (?i:by) \s+ (?P<by>.+?) )? \s*""",
    re.DOTALL | re.VERBOSE,
)


class Rule(Record):
    """A limit that a metric, a difference in one, or a count of rows must keep to in each slice."""

    text: str
    subject: str  # the name of the metric or the count
    metric: MetricRequest | None  # None for a count of rows
    against: Other | None  # what the metric's difference is taken from
    is_relative: bool  # the difference is taken as a share of the other value
    operator: str
    limit: float
    slicing: Slicing


def parse_rule(text: str, has_baseline: bool, has_reference: bool, asked: Sequence[MetricRequest] = ()) -> Rule:
    match = _RULE.fullmatch(text)
    if match is None or not math.isfinite(number_or_nan(match["limit"])):
        raise InputError(
            f"--gate {text!r} is not '[delta.|change.]METRIC OP NUMBER[%] [by SPEC]', where OP is >=, <=, > or <. "
            "For example: 'roc_auc >= 0.75 by country'. In a shell, quote it."
        )
    try:
        metric = None if match["subject"] in ROW_COUNTS else _metric(match["subject"], asked)
        rule = Rule(
            text,
            subject=metric.name if metric else match["subject"],
            metric=metric,
            against=_OTHERS.get(match["comparison"]),
            is_relative=bool(match["percent"]),
            operator=match["operator"],
            limit=float(match["limit"]) / (100 if match["percent"] else 1),
            slicing=parse_slicing(match["by"]) if match["by"] else Slicing(),
        )
        _check(rule, has_baseline, has_reference)
    except InputError as error:
        raise InputError(f"--gate {text!r}: {error}") from None
    return rule


def _metric(text: str, asked: Sequence[MetricRequest]) -> MetricRequest:
    """One that was asked for has the definition and the direction that it was given there."""
    by_name = {request.name: request for request in asked}
    request = by_name.get(text) or parse_metric(text, also_known=by_name)
    return by_name.get(request.name, request)


def _check(rule: Rule, has_baseline: bool, has_reference: bool) -> None:
    if rule.against == "baseline" and not (rule.metric and rule.metric.metric.reads_model):
        raise InputError(
            f"both models are scored on the same rows, and {rule.subject} reads neither. Leave out 'delta.'."
        )
    if rule.against == "baseline" and not has_baseline:
        raise InputError("a delta needs another model. Name its column with --baseline.")
    if rule.against == "reference" and rule.metric is None:
        raise InputError(f"a change is that of a metric, and {rule.subject} is none. Try --metric 'n = count(*)'.")
    if rule.against == "reference" and not has_reference:
        raise InputError("a change needs other rows. Name them with --reference, or with reference_days in a job.")
    if rule.is_relative and rule.against is None:
        raise InputError(f"a limit in % is a share of a baseline or a reference. For the value, write {rule.limit:g}.")
    if rule.metric is None and rule.subject != "rows" and rule.slicing.by:
        raise InputError(f"{rule.subject} rows belong to no slice. Leave out 'by'.")
    if rule.operator.startswith("=") and rule.metric and not rule.metric.metric.is_count:
        raise InputError("only a count can be tested for equality. Use >= or <=.")
