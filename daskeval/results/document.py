"""Exports a result as schema 1, the plain data of result.json."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from msgspec import to_builtins
from msgspec.structs import asdict

from daskeval.results.comparisons import EXPLAINED_FIELDS, Explanation, Leaderboard
from daskeval.results.decisions import GATE_COUNTS, GateOutcome, WorseSlice
from daskeval.results.evaluation import BASELINE, CANDIDATE, EvaluationResult
from daskeval.results.measurements import MetricInfo
from daskeval.results.overview import ConfusionMatrix, Overview, RocCurve
from daskeval.results.rows import as_dicts, by_slicing, count_rows, row_blocks
from daskeval.results.weak_spots import FoundSlice

SCHEMA = 1
_LARGEST_DENSE_MATRIX = 1000  # classes; past that, only the cells that are not zero are listed


def to_document(result: EvaluationResult) -> dict[str, Any]:
    """Return all that result.json holds."""
    return _document(result, as_dicts(row_blocks(result)))


def to_lazy_document(result: EvaluationResult) -> dict[str, Any]:
    """Return the same with an iterator as `metrics`, for a writer that need not hold every row."""
    return _document(result, chain.from_iterable(as_dicts([block]) for block in row_blocks(result)))


def _document(result: EvaluationResult, metric_rows: Any) -> dict[str, Any]:
    provenance = result.provenance
    overview = result.overview
    return {
        "schema": SCHEMA,
        "task": result.task,
        "rows": result.rows,
        "dropped": result.dropped,
        "reference_rows": result.reference_rows,
        "joins": to_builtins(list(result.joins)),
        "files": provenance.files,
        "files_read": provenance.files_read,
        "passes": provenance.passes,
        "positive": result.positive,
        "threshold": result.threshold,
        "verdict": result.verdict,
        "notes": list(result.notes),
        "directions": {metric.name: metric.better for metric in result.metrics},
        "metric_info": {metric.name: _metric_info(metric) for metric in result.metrics},
        "models": list(result.models),
        "baseline": result.baseline,
        "slicings": list(_slicings(result)),
        "metrics": metric_rows,
        "gates": [entry for gate in result.gates for entry in _gate_entries(result, gate)],
        "worse": None if result.worse is None else [_worse_entry(result, worse) for worse in result.worse],
        "found": None if result.found is None else [_found_entry(found) for found in result.found],
        "leaderboard": result.leaderboard and _leaderboard(result.leaderboard),
        "explanation": [entry for each in result.explanations for entry in _explanation_entries(result, each)],
        "largest_class_share": result.largest_class_share,
        "confusion": None if overview.confusion is None else _confusion(overview.confusion),
        "thresholds": to_builtins(overview.thresholds),
        "curves": list(_curves(result)),
        "distributions": _distributions(overview),
        "other_models": {model: _other_model(own) for model, own in result.overviews.items() if own is not overview},
        "command": provenance.command,
        "version": provenance.version,
        "created": provenance.created,
        "date": provenance.date,
        "seconds": provenance.seconds,
        "options": dict(provenance.options),
        "inputs": list(provenance.inputs),
        "fingerprint": provenance.fingerprint,
    }


def _metric_info(metric: MetricInfo) -> dict[str, Any]:
    return {field: value for field, value in asdict(metric).items() if field not in ("name", "better")}


def _slicings(result: EvaluationResult) -> Iterator[dict[str, Any]]:
    for slices, measurements in zip(result.slicings, by_slicing(result), strict=True):
        yield {"cuts": to_builtins(list(slices.cuts)), "metric_rows": count_rows(slices.rows, measurements)}


def _gate_entries(result: EvaluationResult, gate: GateOutcome) -> Iterator[dict[str, Any]]:
    slices = result.slicings[gate.slicing]
    shared = {"metric": gate.metric, "model": gate.model, "operator": gate.operator, "limit": gate.limit}
    shared |= {"of_delta": gate.against == "baseline", "of_change": gate.against == "reference"}
    shared["relative"] = gate.is_relative
    shared |= {name: getattr(gate, name) for name in GATE_COUNTS}
    for check in gate.checks:
        rows = None if check.slice is None else int(slices.rows[check.slice])
        yield {
            "rule": gate.rule,
            "slice": {} if check.slice is None else slices.named(check.slice),
            "verdict": check.verdict,
            "class": check.cls,
            "value": check.value,
            "interval": None if check.interval is None else list(check.interval),
            "rows": gate.small_slice_rows if check.is_pooled else rows,
            "note": check.note,
            "pooled": check.is_pooled,
            **shared,
        }


def _worse_entry(result: EvaluationResult, worse: WorseSlice) -> dict[str, Any]:
    slices = result.slicings[worse.slicing]
    return {
        "metric": worse.metric,
        "slice": slices.named(worse.slice),
        "rows": int(slices.rows[worse.slice]),
        "delta": worse.delta,
        "delta_interval": list(worse.delta_interval),
        "harm": worse.harm,
        "model": worse.model,
    }


def _found_entry(found: FoundSlice) -> dict[str, Any]:
    return {**to_builtins(found), "interval": list(found.interval)}


def _leaderboard(leaderboard: Leaderboard) -> list[dict[str, Any]]:
    entries = []
    for standing in leaderboard.standings:
        interval = standing.interval and list(standing.interval)
        entries.append(to_builtins(standing) | {"interval": interval, "metric": leaderboard.metric})
    return entries


def _explanation_entries(result: EvaluationResult, explanation: Explanation) -> Iterator[dict[str, Any]]:
    columns = result.slicings[explanation.slicing].columns
    shared = {"model": explanation.model, "metric": explanation.metric, "slicing": explanation.slicing}
    parts = [getattr(explanation, field).tolist() for field in EXPLAINED_FIELDS]
    for key, *figures in zip(explanation.keys, *parts, strict=True):
        named = dict(zip(columns, key, strict=True))
        yield {**shared, "slice": named, **dict(zip(EXPLAINED_FIELDS, figures, strict=True))}


def _confusion(matrix: ConfusionMatrix) -> dict[str, Any]:
    classes = list(matrix.classes)
    if len(classes) <= _LARGEST_DENSE_MATRIX:
        return {"classes": classes, "counts": matrix.to_dense().tolist(), "cells": None}
    cells = zip(matrix.true.tolist(), matrix.predicted.tolist(), matrix.count.tolist(), strict=True)
    return {"classes": classes, "counts": None, "cells": list(map(list, cells))}


def _curves(result: EvaluationResult) -> Iterator[dict[str, Any]]:
    roles = {} if result.leaderboard else {result.models[0]: CANDIDATE, result.baseline: BASELINE}
    for model, overview in result.overviews.items():
        for curve in overview.curves:
            kind = "roc" if isinstance(curve, RocCurve) else "pr"
            yield {"kind": kind, "model": roles.get(model, model), **to_builtins(curve)}


def _other_model(overview: Overview) -> dict[str, Any]:
    """Return the fields of a model other than the first, whose own are at the top of the document."""
    confusion = None if overview.confusion is None else _confusion(overview.confusion)
    return {"confusion": confusion, "distributions": _distributions(overview)}


def _distributions(overview: Overview) -> dict[str, Any]:
    every = {
        "scores": overview.scores,
        "calibration": overview.calibration,
        "class_sizes": overview.class_sizes,
        "class_auc": overview.class_auc,
        "residuals": list(overview.residuals),
        "fit": list(overview.fit),
    }
    return {name: to_builtins(distribution) for name, distribution in every.items() if distribution}
