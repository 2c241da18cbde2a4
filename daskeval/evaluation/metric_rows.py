"""Findings as the rows of a result. There may be millions, so each field is worked out for a whole finding at once."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from daskeval.evaluation.findings import Finding
from daskeval.evaluation.intervals import FEWEST, Spread
from daskeval.evaluation.names import Names

Row = dict[str, Any]
_NO_INTERVAL = f"no interval: it takes at least {FEWEST} units, and {FEWEST} of each class"
_MOST_EMPTY_CELLS = 100_000  # past this many slices x classes, a slice lists only its own classes


def metric_rows(findings: Sequence[Finding], names: Names, whole_counts: bool) -> list[Row]:
    """Of one slicing, slice by slice."""
    by_finding = [_by_slice(finding, names, whole_counts and finding.request.metric.is_count) for finding in findings]
    columns = [column for columns in by_finding for column in columns]
    return list(filter(None, chain.from_iterable(zip(*columns, strict=True))))


def _by_slice(finding: Finding, names: Names, whole: bool) -> list[list[Row | None]]:
    estimate, labels = finding.estimate, names.columns(finding.request.metric)
    shape, name = estimate.value.shape, finding.request.name
    absent = repeat(None)
    compared: list[Any] = [absent] * 4
    if finding.baseline is not None:
        values = (_listed(finding.baseline.value, whole), _listed(finding.delta, whole), _listed(finding.delta_error))
        compared = [*values, _intervals(finding.delta_spread)]
    rows: list[Any] = [
        {
            "metric": name,
            "slice": slice_,
            "class": class_,
            "output": output,
            "rows": count,
            "value": value,
            "error_bound": bound,
            "interval": interval,
            "threshold": threshold,
            "note": note,
            "baseline": baseline,
            "delta": delta,
            "delta_error_bound": delta_bound,
            "delta_interval": delta_interval,
        }
        for slice_, count, (
            class_,
            output,
        ), value, bound, interval, threshold, note, baseline, delta, delta_bound, delta_interval in zip(
            chain.from_iterable(repeat(names.slices(finding.slicing), shape[1])),
            names.rows(finding.slicing).astype(np.int64).tolist() * shape[1],
            chain.from_iterable(repeat(label, shape[0]) for label in labels),
            _listed(estimate.value, whole),
            _listed(finding.error)
            if estimate.error is not None
            else np.where(np.isnan(estimate.value), None, 0.0).T.flat,
            _intervals(finding.spread),
            absent if estimate.threshold is None or estimate.error is None else _listed(estimate.threshold),
            _notes(finding).T.flat,
            *compared,
            strict=False,
        )
    ]
    for field, counts in estimate.counts.items():
        for row, count in zip(rows, _listed(counts, whole=True), strict=True):
            row[field] = count
    if estimate.counts:
        for row in rows:
            row["note"] = row["note"] and row["note"].format_map(row)
    if finding.slicing and shape[1] > 1 and len(rows) > _MOST_EMPTY_CELLS:
        rows = [row if present else None for row, present in zip(rows, names.present(finding).T.flat, strict=True)]
    return [rows[start : start + shape[0]] for start in range(0, len(rows), shape[0])]


def _listed(values: np.ndarray, whole: bool = False) -> list[Any]:
    flat = values.T.ravel()
    undefined = ~np.isfinite(flat)
    listed: list[Any] = (np.where(undefined, 0, flat).astype(np.int64) if whole else flat).tolist()
    for at in np.flatnonzero(undefined).tolist():
        listed[at] = None
    return listed


def _intervals(spread: Spread | None) -> Any:
    if spread is None:
        return repeat(None)
    low, high = map(_listed, spread.interval())
    return [None if a is None or b is None else [a, b] for a, b in zip(low, high, strict=True)]


def _notes(finding: Finding) -> np.ndarray:
    estimate = finding.estimate
    defined = ~np.isnan(estimate.value)
    remarks = [(~defined, f"undefined: {finding.undefined}")]
    if estimate.caveat is not None:
        remarks.append((defined & estimate.caveat[0], estimate.caveat[1]))
    if finding.baseline is not None:
        remarks.append((defined & np.isnan(finding.baseline.value), "undefined for the baseline"))
    if finding.spread is not None:
        remarks.append((defined & np.isnan(finding.spread.error), _NO_INTERVAL))
    texts = [
        "; ".join(text for bit, (_, text) in enumerate(remarks) if code >> bit & 1) or None
        for code in range(1 << len(remarks))
    ]
    return np.asarray(np.array(texts, object)[sum(where << bit for bit, (where, _) in enumerate(remarks))])
