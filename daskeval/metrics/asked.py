"""The metrics that a run asks for: those of the catalogue, and the user's own."""

import math
import pkgutil
import re
from collections.abc import Mapping
from typing import Any

from daskeval.errors import InputError, listing, one_line
from daskeval.metrics.catalogue import CATALOGUE, MetricDefinition
from daskeval.metrics.names import own_name
from daskeval.metrics.requests import MetricRequest, number_or_nan, parse_metric
from daskeval.options.table import TableSpec
from daskeval.results import ROW_COUNTS
from daskeval.usercode.importing import importing_from

_NAME = re.compile(r"[^\W\d]\w*")
_IMPORT_PATH = re.compile(r"[^\W\d]\w*([.:][^\W\d]\w*)+")
_BETTER = re.compile(r'\s*"?(?P<name>[^"=]*?)"?\s*=\s*(?P<value>.*?)\s*')


def asked_metrics(spec: TableSpec) -> tuple[MetricRequest, ...]:
    """What --metric names or defines, in order, each with any direction that --better gives it."""
    with importing_from(spec.code_dir):
        given = [_request(item) for item in spec.metric]
    by_name: dict[str, MetricRequest] = {}
    for request in given:
        if by_name.setdefault(request.name, request) != request:
            raise InputError(f"Two metrics are called {request.name!r}. Give each a name of its own.")
    for text in spec.better:
        match = _BETTER.fullmatch(text)
        if match is None or match["name"] not in by_name:
            raise InputError(
                f"--better {text!r} is not NAME=higher, lower or a number, for one of the metrics that --metric names"
                f"{': ' if by_name else ''}{listing(by_name)}."
            )
        request = by_name[match["name"]]
        by_name[request.name] = request.replace(metric=_directed(request.metric, match["value"]))
    return tuple(by_name.values())


def metric_columns(spec: TableSpec) -> list[str]:
    """The columns that the user's own metrics name."""
    return [name for request in asked_metrics(spec) for name in request.metric.columns]


def is_python_metric(item: Any) -> bool:
    """Whether a --metric is a Python object, or the path to one."""
    return not isinstance(item, str) or bool(_IMPORT_PATH.fullmatch(item.strip()))


def metric_text(item: Any) -> str:
    """A --metric as it can be stored. Of a Python object, that is its name."""
    if isinstance(item, Mapping):
        return str(next(iter(item)))
    return item if isinstance(item, str) else str(item.name)


def _request(item: Any) -> MetricRequest:
    if not is_python_metric(item) and "=" not in item and "(" not in item:
        return parse_metric(item)
    definition = _python_metric(item) if is_python_metric(item) else _formula(item)
    _check_name(definition.name)
    return MetricRequest(definition)


def _formula(text: str) -> MetricDefinition:
    from daskeval.metrics.own.formulas import formula_metric

    return formula_metric(text)


def _python_metric(item: Any) -> MetricDefinition:
    from daskeval.metrics.own.functions import Metric, python_metric
    from daskeval.metrics.own.scorers import scorer_metric

    name = None
    if isinstance(item, Mapping):
        ((name, item),) = item.items()
        if callable(item):
            return scorer_metric(str(name), item)
    metric = _imported(item.strip()) if isinstance(item, str) else item
    if not isinstance(metric, Metric):
        advice = " In a search, give a scorer a name: {'name': scorer}." if callable(metric) else ""
        raise InputError(f"--metric takes a name, 'NAME = FORMULA' or a daskeval.Metric, not {metric!r:.60}.{advice}")
    definition = python_metric(metric).replace(name=name or metric.name)
    return definition if metric.better is None else _directed(definition, str(metric.better))


def _imported(path: str) -> Any:
    if path.startswith(("delta.", "change.")):
        raise InputError(f"{path!r} is for a --gate. Ask for {path.partition('.')[2]!r}, and its row will have both.")
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise InputError(
            f"Importing --metric {path!r} failed: {one_line(error)} "
            "Its module must be installed, or lie in the current folder or beside the job file."
        ) from error


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(f"A metric cannot be called {name!r}. Use letters, digits and underscores.")
    taken = {*ROW_COUNTS, *(metric.name for metric in CATALOGUE.values())}
    if own_name(name).partition("@")[0] in taken:
        raise InputError(f"{name!r} already names a built-in metric or count. Call yours otherwise, as in my_{name}.")


def _directed(metric: MetricDefinition, better: str) -> MetricDefinition:
    if better in ("higher", "lower"):
        return metric.replace(better=better, best=None)
    if not math.isfinite(number_or_nan(better)):
        raise InputError(f"What is better for {metric.name} is higher, lower or a number, not {better!r}.")
    return metric.replace(better=None, best=float(better))
