"""Finds the way round a job's history, whose runs record only each metric's name, value and interval."""

import re
from collections.abc import Sequence

from daskeval.report.numerals import NumberStyle
from daskeval.report.outline import foremost
from daskeval.report.readout import DIFFERENCES
from daskeval.report.text import name_of
from daskeval.report.verdicts import culprit, first_few, place_name
from daskeval.results.inferred import infer_metric
from daskeval.results.stored import Document

RunKey = tuple[str, str | None]  # a metric's name, and its model's if the run had several

_PREFIXES = [f"{word}." for word in DIFFERENCES.values()]  # in front of a metric's name, each makes it a difference
_PREFIX = re.compile("^(" + "|".join(map(re.escape, _PREFIXES)) + ")")


def metric_names(runs: Sequence[Document]) -> list[str]:
    """List every metric that any run has, the most telling first, each followed by its differences."""
    names = dict.fromkeys(entry["metric"] for run in reversed(runs) for entry in run["metrics"])
    metrics = foremost(map(infer_metric, dict.fromkeys(_PREFIX.sub("", name) for name in names)))
    every = [prefix + metric.name for metric in metrics for prefix in ("", *_PREFIXES)]
    return [name for name in every if name in names]


def run_keys(runs: Sequence[Document], names: Sequence[str]) -> list[RunKey]:
    """Pair each metric with each model that some run has it for."""
    keys = dict.fromkeys(key for run in reversed(runs) for key in entries_of(run))
    return [key for name in names for key in keys if key[0] == name]


def key_name(key: RunKey) -> str:
    return " ".join(name_of(part) for part in key if part is not None)


def style_of(name: str) -> NumberStyle:
    metric = _PREFIX.sub("", name)
    return NumberStyle(infer_metric(metric).is_count, is_difference=metric != name)


def entries_of(run: Document) -> dict[RunKey, Document]:
    """Return a run's values and intervals."""
    return {(entry["metric"], entry.get("model")): entry for entry in run["metrics"]}


def verdict_of(run: Document, model: str | None) -> str | None:
    """Return a run's verdict, unless it had several models and is not this one's doing."""
    is_own = model is None or any(model in gate["models"] for gate in run["gates"])
    return run["verdict"] if is_own else None


def places_of(gate: Document) -> list[str]:
    return [place_name(each["model"], each["slice"], each["class"], each["pooled_slices"]) for each in gate["checks"]]


def culprits_of(run: Document) -> str:
    """Name the gates that kept a run from passing, and where."""
    return first_few(
        [culprit(gate["rule"], places_of(gate), gate["count"]) for gate in run["gates"]], len(run["gates"])
    )
