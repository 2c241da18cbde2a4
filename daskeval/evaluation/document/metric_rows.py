"""Findings as the rows of a result. There may be millions, so each field is worked out for a whole finding at once."""

import gc
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from daskeval.evaluation.judging.findings import NO_WEIGHT, Finding
from daskeval.evaluation.judging.intervals import FEWEST, Uncertainty
from daskeval.evaluation.judging.names import Names

Row = dict[str, Any]
_FIELDS = "metric slice class output rows value error_bound interval threshold note"
_FIELDS += " baseline delta delta_error_bound delta_interval"
_NO_INTERVAL = f"no interval: it takes at least {FEWEST} units, and {FEWEST} of each class"
_MOST_EMPTY_CELLS = 100_000  # past this many slices x classes, a slice lists only its own classes


def metric_rows(findings: Sequence[Finding], names: Names, whole_counts: bool) -> list[Row]:
    """Of one slicing, slice by slice. They lie in memory in that order too, which speeds up whatever reads them."""
    collecting = gc.isenabled()
    gc.disable()  # or the collector would search the rows for cycles again and again
    try:
        columns = [column for finding in findings for column in _columns(finding, names, whole_counts)]
        slices, sizes = names.slices(findings[0].slicing), names.rows(findings[0].slicing).astype(np.int64)
        blanks, by_slice = [column.blank for column in columns], zip(*(c.values for c in columns), strict=True)
        rows = []
        for where, size, values in zip(slices, sizes.tolist(), by_slice, strict=True):
            for blank, value in zip(blanks, values, strict=False):
                row = blank.copy()
                row["slice"], row["rows"], row["value"] = where, size, value
                rows.append(row)
        for at, column in enumerate(columns):
            for field, listed in column.details.items():
                for row, detail in zip(rows[at :: len(columns)], listed, strict=True):
                    row[field] = detail
        kept = np.hstack([_worth_a_row(finding, names) for finding in findings]) & (sizes > 0)[:, None]
        return rows if kept.all() else list(compress(rows, kept.flat))
    finally:
        if collecting:
            gc.enable()


class _Fields:
    """Copies of an instance's dict share their keys, and so take a third of the memory of plain ones."""

    def __init__(self, given: Row) -> None:
        for field in _FIELDS.split():
            setattr(self, field, given.get(field))


class _Column(NamedTuple):
    """One metric of one class or output. The lists have an item for each slice."""

    blank: Row
    values: list[float | None]
    details: dict[str, list[Any]]


def _columns(finding: Finding, names: Names, whole_counts: bool) -> Iterator[_Column]:
    estimate, whole = finding.estimate, whole_counts and finding.request.metric.is_count
    details = {field: _listed(counts, whole=True) for field, counts in estimate.counts.items()}
    if (notes := _notes(finding)) is not None:
        if details:  # a note may quote the counts
            counts = (dict(zip(details, own, strict=True)) for own in zip(*details.values(), strict=True))
            notes = [note and note.format_map(own) for note, own in zip(notes, counts, strict=True)]
        details["note"] = notes
    if finding.error.any():
        details["error_bound"] = _listed(finding.error)
    if estimate.threshold is not None:
        details["threshold"] = _listed(estimate.threshold)
    if finding.baseline is not None:
        details["baseline"], details["delta"] = _listed(finding.baseline.value, whole), _listed(finding.delta, whole)
        details["delta_error_bound"] = _listed(finding.delta_error)
    for field, spread in (("interval", finding.spread), ("delta_interval", finding.delta_spread)):
        if spread is not None:
            details[field] = _intervals(spread)

    values, slices = _listed(estimate.value, whole), len(estimate.value)
    for at, (name, output) in enumerate(names.columns(finding.request.metric)):
        blank = vars(_Fields({"metric": finding.request.name, "class": name, "output": output, "error_bound": 0.0}))
        span = slice(at * slices, (at + 1) * slices)
        yield _Column(blank, values[span], {field: listed[span] for field, listed in details.items()})


def _worth_a_row(finding: Finding, names: Names) -> np.ndarray:
    every = np.ones(finding.estimate.value.shape, bool)
    return names.present(finding) if finding.slicing and every.size > _MOST_EMPTY_CELLS else every


def _listed(values: np.ndarray, whole: bool = False) -> list[Any]:
    flat = values.T.ravel()
    undefined = ~np.isfinite(flat)
    listed: list[Any] = (np.where(undefined, 0, flat).astype(np.int64) if whole else flat).tolist()
    for at in np.flatnonzero(undefined).tolist():
        listed[at] = None
    return listed


def _intervals(spread: Uncertainty) -> list[list[float] | None]:
    low, high = map(_listed, spread.interval())
    return [None if a is None or b is None else [a, b] for a, b in zip(low, high, strict=True)]


def _notes(finding: Finding) -> list[str | None] | None:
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
    codes = np.sum([where << bit for bit, (where, _) in enumerate(remarks)], axis=0)
    return list(np.array(texts, object)[codes.T.ravel()])
