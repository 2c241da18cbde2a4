"""The gates, their verdict, and the slices that got worse."""

from daskeval.report.numerals import NumberStyle, percent
from daskeval.report.outline import EvaluationOutline
from daskeval.report.tables.table import (
    BLANK,
    INTERVAL,
    THE_REST,
    ReportTable,
    TableCell,
    TableColumn,
    footnotes,
    model_cell,
    number_cell,
    rows_cell,
    spread_out,
    text_columns,
    verdict_cell,
)
from daskeval.report.text import name_of, slice_name
from daskeval.report.verdicts import RuleSummary, check_name, rule_summaries
from daskeval.results import VERDICTS, EvaluationResult, GateCheck, GateOutcome, WorseSlice

_WORST_FIRST = VERDICTS[::-1]
_MOST_GATES = 40


def gates_table(result: EvaluationResult, most_slices: int) -> ReportTable:
    """Give each rule a line, and under it the models, slices and classes that did not pass."""
    rules = rule_summaries(result.gates, most_slices)
    rows = []
    tallies = []
    notes = []
    for summary in rules[:_MOST_GATES]:
        rule = summary.rule
        gate, check = summary.worst[0]
        if summary.counts.total() == 1 and not check_name(result, gate, check):
            rows.append(_check_line(result, gate, check, name_of(rule)))
            notes.append((rule, check.note))
            continue
        rows.append([TableCell(name_of(rule)), verdict_cell(summary.verdict), BLANK, BLANK, BLANK])
        for gate, check in summary.worst:
            if check.verdict != "pass":
                name = check_name(result, gate, check) or "all rows"
                rows.append(_check_line(result, gate, check, f"  {name}"))
                notes.append((name, check.note))
        tallies.append(_tally(summary, most_slices))
    if len(rules) > _MOST_GATES:
        tallies.append(f"The first {_MOST_GATES} of {len(rules):,} gates. {THE_REST}")
    columns = [*text_columns("gate", "verdict"), TableColumn("value"), INTERVAL, TableColumn("rows", minor=True)]
    return ReportTable("Gates", columns, rows, tallies + footnotes(notes)).without_blank_columns()


def worse_table(outline: EvaluationOutline, most: int) -> ReportTable:
    worse = outline.result.worse or []
    rows = [_worse_line(outline, each) for each in worse[:most]]
    columns = [*text_columns("slice", "model", "metric"), TableColumn("delta"), INTERVAL]
    columns += [TableColumn("rows", minor=True), TableColumn("harm", minor=True)]
    notes = [f"The {most:,} most harmful of {len(worse):,}. {THE_REST}"] if len(worse) > most else []
    order = "Largest harm first." if len(worse) > 1 else ""
    title = "Significantly worse than the baseline"
    return ReportTable(title, columns, rows, notes, is_list=True, order=order).without_blank_columns()


def _tally(summary: RuleSummary, most_shown: int) -> str:
    counts = summary.counts
    outcomes = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in _WORST_FIRST if counts[verdict])
    text = f"{name_of(summary.rule)}: {counts.total():,} tested, {outcomes}."
    if counts.total() - counts["pass"] > most_shown:
        text += f" The worst {most_shown} are shown; result.json and --format json have them all."
    return text


def _check_line(result: EvaluationResult, gate: GateOutcome, check: GateCheck, name: str) -> list[TableCell]:
    metric = result.metrics_by_name.get(gate.metric)
    style = NumberStyle(
        metric is None or metric.is_count, is_difference=gate.against is not None, is_relative=gate.is_relative
    )
    rows = None if check.slice is None else result.slicings[gate.slicing].rows.item(check.slice)
    return [
        TableCell(name),
        verdict_cell(check.verdict),
        *spread_out(number_cell(check.value, check.interval, style)),
        rows_cell(gate.small_slice_rows if check.is_pooled else rows),
    ]


def _worse_line(outline: EvaluationOutline, worse: WorseSlice) -> list[TableCell]:
    slices = outline.result.slicings[worse.slicing]
    style = NumberStyle(outline.result.metrics_by_name[worse.metric].is_count, is_difference=True)
    name = slice_name(slices.named(worse.slice))
    return [
        TableCell(name, tip=name),
        model_cell(outline, worse.model),
        TableCell(name_of(worse.metric)),
        *spread_out(number_cell(worse.delta, worse.delta_interval, style)._replace(tone="bad")),
        rows_cell(slices.rows.item(worse.slice)),
        TableCell(percent(worse.harm)),
    ]
