"""The gates, their verdict, and the slices that got worse."""

import heapq
from collections import Counter

from daskeval.report.numerals import NumberStyle, percent
from daskeval.report.tables.table import (
    BLANK,
    INTERVAL,
    THE_REST,
    ReportTable,
    TableCell,
    TableColumn,
    footnotes,
    number_cell,
    rows_cell,
    spread_out,
    text_columns,
    verdict_cell,
)
from daskeval.report.text import name_of, shortened, slice_name, some_of
from daskeval.results import VERDICTS, EvaluationResult, GateCheck, GateOutcome, WorseSlice

_WORST_FIRST = VERDICTS[::-1]
_MOST_GATES = 40


def verdict_reason(result: EvaluationResult) -> str:
    total = len(result.gates)
    if result.verdict == "pass":
        subject = {1: "The gate", 2: "Both gates"}.get(total, f"All {total} gates")
        return f"{subject} passed."
    culprits = [gate.rule for gate in result.gates if gate.verdict == result.verdict]
    subject = "The gate" if total == 1 else f"{len(culprits)} of {total} gates"
    outcome = "failed" if result.verdict == "fail" else "could not be decided"
    return f"{subject} {outcome}: {some_of(culprits, 2)}."


def gates_table(result: EvaluationResult, most_slices: int) -> ReportTable:
    """Give each gate a line, and under it the slices and classes that did not pass."""
    gates = sorted(result.gates, key=lambda gate: _WORST_FIRST.index(gate.verdict))
    rows = []
    tallies = []
    notes = []
    for gate in gates[:_MOST_GATES]:
        if _is_single(result, gate):
            rows.append(_check_line(result, gate, gate.checks[0], name_of(gate.rule)))
            notes.append((gate.rule, gate.checks[0].note))
            continue
        rows.append([TableCell(name_of(gate.rule)), verdict_cell(gate.verdict), BLANK, BLANK, BLANK])
        for check in _worst_checks(gate, most_slices):
            name = _check_name(result, gate, check)
            rows.append(_check_line(result, gate, check, f"  {name}"))
            notes.append((name, check.note))
        tallies.append(_tally(gate, most_slices))
    if len(gates) > _MOST_GATES:
        tallies.append(f"The first {_MOST_GATES} of {len(gates):,} gates. {THE_REST}")
    columns = [*text_columns("gate", "verdict"), TableColumn("value"), INTERVAL, TableColumn("rows", minor=True)]
    return ReportTable("Gates", columns, rows, tallies + footnotes(notes)).without_blank_columns()


def worse_table(result: EvaluationResult, most: int) -> ReportTable:
    worse = result.worse or []
    rows = [_worse_line(result, each) for each in worse[:most]]
    columns = [*text_columns("slice", "metric"), TableColumn("rows", minor=True)]
    columns += [TableColumn("delta"), INTERVAL, TableColumn("harm", minor=True)]
    notes = [f"The {most:,} most harmful of {len(worse):,}. {THE_REST}"] if len(worse) > most else []
    return ReportTable("Significantly worse than the baseline, largest harm first", columns, rows, notes, is_list=True)


def nothing_worse(result: EvaluationResult) -> list[str]:
    """Say so if slices were compared with a baseline, and none was worse."""
    if result.worse is None or result.worse or len(result.slicings) == 1:
        return []
    return [f"No slice of {result.min_rows:,} rows or more is significantly worse than the baseline."]


def _is_single(result: EvaluationResult, gate: GateOutcome) -> bool:
    """Say whether a gate has one check, which needs no name of its own."""
    first = gate.checks[0]
    return len(gate.checks) == 1 and first.cls is None and _slices_checked(result, gate, first) is None


def _worst_checks(gate: GateOutcome, most: int) -> list[GateCheck]:
    sign = 1 if gate.operator.startswith(">") else -1

    def standing(check: GateCheck) -> tuple[int, bool, float]:
        return _WORST_FIRST.index(check.verdict), check.value is None, sign * (check.value or 0)

    return heapq.nsmallest(most, (check for check in gate.checks if check.verdict != "pass"), key=standing)


def _tally(gate: GateOutcome, most_shown: int) -> str:
    counts = Counter(check.verdict for check in gate.checks)
    outcomes = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in _WORST_FIRST if counts[verdict])
    text = f"{name_of(gate.rule)}: {len(gate.checks):,} tested, {outcomes}."
    if len(gate.checks) - counts["pass"] > most_shown:
        text += f" The worst {most_shown} are shown; result.json and --format json have them all."
    return text


def _slices_checked(result: EvaluationResult, gate: GateOutcome, check: GateCheck) -> str | None:
    """Name the slice or slices that a check is about, if it is about any."""
    slices = result.slicings[gate.slicing]
    if check.is_pooled:
        return f"{gate.small_slices:,} small slices together" if gate.small_slices > 1 else "1 small slice"
    if check.slice is None or not slices.cuts:
        return None
    return slice_name(slices.named(check.slice))


def _check_name(result: EvaluationResult, gate: GateOutcome, check: GateCheck) -> str:
    class_name = None if check.cls is None else f"class {name_of(check.cls)}"
    return ", ".join(filter(None, [_slices_checked(result, gate, check), class_name])) or "all rows"


def _check_line(result: EvaluationResult, gate: GateOutcome, check: GateCheck, name: str) -> list[TableCell]:
    metric = result.metrics_by_name.get(gate.metric)
    style = NumberStyle(is_count=metric is None or metric.is_count, is_difference=gate.against is not None)
    rows = None if check.slice is None else result.slicings[gate.slicing].rows.item(check.slice)
    return [
        TableCell(shortened(name, 150)),
        verdict_cell(check.verdict),
        *spread_out(number_cell(check.value, check.interval, style)),
        rows_cell(gate.small_slice_rows if check.is_pooled else rows),
    ]


def _worse_line(result: EvaluationResult, worse: WorseSlice) -> list[TableCell]:
    slices = result.slicings[worse.slicing]
    style = NumberStyle(result.metrics_by_name[worse.metric].is_count, is_difference=True)
    return [
        TableCell(slice_name(slices.named(worse.slice))),
        TableCell(name_of(worse.metric)),
        rows_cell(slices.rows.item(worse.slice)),
        *spread_out(number_cell(worse.delta, worse.delta_interval, style)._replace(tone="bad")),
        TableCell(percent(worse.harm)),
    ]
