"""The text of a --gate."""

import math
import re

from daskeval.core.slicing import Slicing, parse_slicing
from daskeval.errors import InputError
from daskeval.metrics import MetricRequest, parse_metric
from daskeval.metrics.requests import number_or_nan
from daskeval.record import Record
from daskeval.results import JOIN_COUNTS

_ROW_COUNTS = ("rows", "dropped", *JOIN_COUNTS)  # a gate can test these, though they are no metrics
_RULE = re.compile(
    r"""\s* (?P<delta>delta\.)? (?P<subject>[^\s<>=!]+) \s* (?P<operator>>=|<=|>|<|==?) \s* (?P<limit>\S+)
    (?: \s+ (?i:by) \s+ (?P<by>.+?) )? \s*""",
    re.DOTALL | re.VERBOSE,
)


class Rule(Record):
    """A limit that a metric, its difference from the baseline's, or a count of rows must keep to in each slice."""

    text: str
    subject: str  # the name of the metric or the count
    metric: MetricRequest | None  # None for a count of rows
    of_delta: bool
    operator: str
    limit: float
    slicing: Slicing


def parse_rule(text: str, has_baseline: bool) -> Rule:
    match = _RULE.fullmatch(text)
    if match is None or not math.isfinite(number_or_nan(match["limit"])):
        raise InputError(
            f"--gate {text!r} is not '[delta.]METRIC OP NUMBER [by SPEC]', where OP is >=, <=, > or <. "
            "For example: 'roc_auc >= 0.75 by country'. In a shell, quote it."
        )
    try:
        metric = None if match["subject"] in _ROW_COUNTS else parse_metric(match["subject"])
        rule = Rule(
            text,
            subject=metric.name if metric else match["subject"],
            metric=metric,
            of_delta=bool(match["delta"]),
            operator=match["operator"],
            limit=float(match["limit"]),
            slicing=parse_slicing(match["by"]) if match["by"] else Slicing(),
        )
        _check(rule, has_baseline)
    except InputError as error:
        raise InputError(f"--gate {text!r}: {error}") from None
    return rule


def _check(rule: Rule, has_baseline: bool) -> None:
    if rule.of_delta and rule.metric is None:
        raise InputError("both models are scored on the same rows. Leave out 'delta.'.")
    if rule.of_delta and not has_baseline:
        raise InputError("a delta needs another model. Name its column with --baseline.")
    if rule.metric is None and rule.subject != "rows" and rule.slicing.by:
        raise InputError(f"{rule.subject} rows belong to no slice. Leave out 'by'.")
    if rule.operator.startswith("=") and rule.metric and not rule.metric.metric.is_count:
        raise InputError("only a count can be tested for equality. Use >= or <=.")
