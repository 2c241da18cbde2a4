"""An evaluation's metrics by slice, class and output."""

from collections.abc import Iterator, Sequence
from itertools import product

from daskeval.report.breakdown import Breakdown, Criterion, verdict_in
from daskeval.report.numerals import amount
from daskeval.report.outline import EvaluationOutline
from daskeval.report.readout import DIFFERENCES, Readout
from daskeval.report.tables.table import (
    BLANK,
    INTERVAL,
    THE_REST,
    TONES,
    ReportTable,
    TableCell,
    TableColumn,
    binning_note,
    difference_cell,
    footnotes,
    spread_out,
    value_cell,
)
from daskeval.report.text import slice_name, some_of

_FilledColumn = tuple[TableColumn, list[TableCell]]


def breakdown_table(
    outline: EvaluationOutline, breakdown: Breakdown, count: int, most_metrics: int, *, has_small_print: bool = False
) -> ReportTable:
    """Give each of `count` members a line, and each model's metrics a column. The featured ones have differences."""
    members = breakdown.shown(count, breakdown.lead.gated_against)
    featured = len(breakdown.featured)
    criteria = breakdown.criteria[: max(most_metrics // len(outline.models), featured)]
    columns: list[_FilledColumn] = [
        (TableColumn(breakdown.name, is_text=True), [_member_cell(breakdown, member) for member in members]),
        (TableColumn("gates", is_text=True), [_miss_cell(outline, breakdown, member) for member in members]),
        (TableColumn("rows"), [_size_cell(breakdown.size_of(member)) for member in members]),
    ]
    shown: list[Readout] = []
    for position, criterion in enumerate(criteria):
        by_model = {model: criterion.read_all(members, model) for model in outline.models}
        for model, readouts in by_model.items():
            shown += readouts
            cells = list(map(value_cell, readouts))
            heading = outline.naming(criterion.name, model, " ")
            columns.append((TableColumn(heading, optional=position >= featured), cells))
            if position == 0 and not has_small_print and not outline.has_several:
                columns.append((INTERVAL, [spread_out(cell)[1] for cell in cells]))
        if position < featured:
            columns += _difference_columns(outline, by_model, f".{criterion.name}" if featured > 1 else "")

    order = breakdown.selection(len(members), breakdown.lead.gated_against)
    notes = [*_left_out(breakdown, criteria), *_qualifications(shown, outline.has_asked)]
    if len(members) < len(breakdown.members):  # which were picked stays true when a reader sorts them
        notes.insert(0, f"{order} {THE_REST}")
        order = ""
    headings, filled = zip(*columns, strict=True)
    rows = list(zip(*filled, strict=True))
    return ReportTable(f"By {breakdown.name}", headings, rows, notes, is_list=True, order=order).without_blank_columns()


def _difference_columns(
    outline: EvaluationOutline, by_model: dict[str, list[Readout]], suffix: str
) -> Iterator[_FilledColumn]:
    for (against, word), (model, readouts) in product(DIFFERENCES.items(), by_model.items()):
        heading = TableColumn(outline.naming(word + suffix, model, " "), optional=outline.has_several)
        yield heading, [difference_cell(readout, against) for readout in readouts]


def _member_cell(breakdown: Breakdown, member: int) -> TableCell:
    values = dict(zip(breakdown.columns, breakdown.keys[member], strict=True))
    return TableCell(breakdown.name_of(member), tip=slice_name(values) if len(values) > 1 else "")


def _miss_cell(outline: EvaluationOutline, breakdown: Breakdown, member: int) -> TableCell:
    """Show a member's worst verdict unless it passed, with the models that have it."""
    verdict = verdict_in(member, breakdown.misses)
    if verdict == "pass":
        return BLANK
    guilty = (miss.gate.model for miss in breakdown.misses if verdict_in(member, [miss]) == verdict)
    models = dict.fromkeys(outline.model_names[model] for model in guilty)
    return TableCell(f"{verdict}: {some_of(models, 2)}" if outline.has_several else verdict, TONES[verdict])


def _size_cell(size: float | None) -> TableCell:
    return BLANK if size is None else TableCell(amount(size))


def _left_out(breakdown: Breakdown, shown: Sequence[Criterion]) -> Iterator[str]:
    further = dict.fromkeys(criterion.metric.name for criterion in breakdown.criteria[len(shown) :])
    if further:
        yield f"Also in metrics.csv: {some_of(further)}."


def _qualifications(shown: Sequence[Readout], has_asked: bool) -> Iterator[str]:
    """Say what a reader of a breakdown's values should know of their binning, thresholds and notes."""
    yield from binning_note((readout.metric.name, readout.error_bound) for readout in shown)
    choosers = dict.fromkeys(readout.metric.name for readout in shown if readout.threshold is not None)
    if choosers and has_asked:  # one that nobody asked for is far to the right
        yield f"{some_of(choosers)}: each line is at a threshold of its own, which is in metrics.csv."
    yield from footnotes(((readout.metric.name, readout.note) for readout in shown), most=3)
