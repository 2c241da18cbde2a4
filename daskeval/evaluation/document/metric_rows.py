"""Findings as the rows of a result. There may be millions, so each field is worked out for a whole finding at once."""

import gc
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from daskeval.evaluation.judging.findings import NO_WEIGHT, Finding
from daskeval.evaluation.judging.intervals import FEWEST, Spread
from daskeval.evaluation.judging.names import Names

Row = dict[str, Any]
_FIELDS = "metric slice class output rows value error_bound interval threshold note"
_FIELDS += " baseline delta delta_error_bound delta_interval"
_NO_INTERVAL = f"no interval: it takes at least {FEWEST} units, and {FEWEST} of each class"
_MOST_EMPTY_CELLS = 100_000  # past this many slices x classes, a slice lists only its own classes


def metric_rows(findings: Sequence[Finding], names: Names, whole_counts: bool) -> list[Row]:
    """Of one slicing, slice by slice."""
    collecting = gc.isenabled()
    gc.disable()  # or the collector would search the rows for cycles again and again
    try:
        columns = [column for finding in findings for column in _by_slice(finding, names, whole_counts)]
        has_rows = names.rows(findings[0].slicing) > 0 if findings else ()
        return list(filter(None, chain.from_iterable(compress(zip(*columns, strict=True), has_rows))))
    finally:
        if collecting:
            gc.enable()


class _Fields:
    """Copies of an instance's dict share their keys, and so take a third of the memory of plain ones."""

    def __init__(self, given: Row) -> None:
        for field in _FIELDS.split():
            setattr(self, field, given.get(field))


def _by_slice(finding: Finding, names: Names, whole_counts: bool) -> list[list[Row | None]]:
    estimate, labels = finding.estimate, names.columns(finding.request.metric)
    shape, whole = estimate.value.shape, whole_counts and finding.request.metric.is_count
    fields = {
        "slice": names.slices(finding.slicing) * shape[1],
        "rows": names.rows(finding.slicing).astype(np.int64).tolist() * shape[1],
        "value": _listed(estimate.value, whole),
        **{field: _listed(counts, whole=True) for field, counts in estimate.counts.items()},
    }
    constants: Row = {"metric": finding.request.name, "error_bound": 0.0}
    if finding.error.any():
        fields["error_bound"] = _listed(finding.error)
    if (notes := _notes(finding)) is not None:
        fields["note"] = notes.T.ravel().tolist()
    if estimate.threshold is not None:
        fields["threshold"] = _listed(estimate.threshold)
    if finding.baseline is not None:
        fields["baseline"], fields["delta"] = _listed(finding.baseline.value, whole), _listed(finding.delta, whole)
        fields["delta_error_bound"] = _listed(finding.delta_error)
    for field, spread in (("interval", finding.spread), ("delta_interval", finding.delta_spread)):
        if spread is not None:
            fields[field] = _intervals(spread)

    blanks = [vars(_Fields(constants | {"class": name, "output": output})) for name, output in labels]
    rows: list[Any] = [blank.copy() for blank in blanks for _ in range(shape[0])]
    for field, values in fields.items():
        for row, value in zip(rows, values, strict=True):
            row[field] = value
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


def _intervals(spread: Spread) -> list[list[float] | None]:
    low, high = map(_listed, spread.interval())
    return [None if a is None or b is None else [a, b] for a, b in zip(low, high, strict=True)]


def _notes(finding: Finding) -> np.ndarray | None:
    estimate = finding.estimate
    defined = ~np.isnan(estimate.value)
    remarks = [
        (~defined & ~finding.weightless, f"undefined: {finding.undefined[0]}"),
        (~defined & finding.weightless, f"undefined: {NO_WEIGHT}"),
    ]
    if estimate.caveat is not None:
        remarks.append((defined & estimate.caveat[0], estimate.caveat[1]))
    if finding.baseline is not None:
        remarks.append(
            (defined & np.isnan(finding.baseline.value), f"undefined for the baseline: {finding.undefined[1]}")
        )
    if finding.spread is not None:
        remarks.append((defined & np.isnan(finding.spread.error), _NO_INTERVAL))
    if not any(where.any() for where, _ in remarks):
        return None
    texts = [
        "; ".join(text for bit, (_, text) in enumerate(remarks) if code >> bit & 1) or None
        for code in range(1 << len(remarks))
    ]
    return np.asarray(np.array(texts, object)[sum(where << bit for bit, (where, _) in enumerate(remarks))])
