"""An evaluation's metrics: for all rows, against the baseline, and by class, output and slice."""

from collections.abc import Iterable, Iterator, Sequence

from daskeval.report.breakdown import Breakdown
from daskeval.report.confusions import ConfusionSummary
from daskeval.report.numerals import amount, number, percent, upper_bound
from daskeval.report.outline import EvaluationOutline
from daskeval.report.readout import Readout
from daskeval.report.tables.table import (
    BLANK,
    INTERVAL,
    THE_REST,
    ReportTable,
    TableCell,
    TableColumn,
    delta_cell,
    footnotes,
    spread_out,
    text_columns,
    value_cell,
    verdict_cell,
)
from daskeval.report.text import counted, name_of, some_of

_MOST_METRICS = 200


def totals_table(outline: EvaluationOutline) -> ReportTable:
    totals = list(outline.totals.values())[:_MOST_METRICS]
    rows = [[TableCell(name_of(total.metric.name)), *spread_out(value_cell(total))] for total in totals]
    notes = []
    share = outline.result.largest_class_share
    if share is not None:
        notes.append(f"The largest class has {percent(share)} of rows: the accuracy of always guessing it.")
    notes += _binning((total.metric.name, total.error_bound) for total in totals)
    notes += footnotes(((total.metric.name, _remark(total)) for total in totals), _MOST_METRICS)
    if len(totals) < len(outline.totals):
        notes.append(f"The first {len(totals)} of {len(outline.totals):,} metrics. {THE_REST}")
    columns = [*text_columns("metric"), TableColumn("value"), INTERVAL]
    return ReportTable("All rows", columns, rows, notes).without_blank_columns()


def comparison_table(outline: EvaluationOutline) -> ReportTable:
    compared = [total for total in list(outline.totals.values())[:_MOST_METRICS] if total.baseline is not None]
    if not outline.has_asked:  # the rates already say what the counts would
        compared = [total for total in compared if not total.metric.is_count]
    rows = [
        [
            TableCell(name_of(total.metric.name)),
            TableCell(number(total.value, total.style)),
            TableCell(number(total.baseline, total.style)),
            *spread_out(delta_cell(total)),
            verdict_cell(total.change),
        ]
        for total in compared
    ]
    columns = [*text_columns("metric"), TableColumn("value", minor=True), TableColumn("baseline")]
    columns += [TableColumn("delta"), INTERVAL, *text_columns("")]
    notes = _binning(((total.metric.name, total.delta_error_bound) for total in compared), of="the delta of ")
    return ReportTable("Against the baseline", columns, rows, notes).without_blank_columns()


def breakdown_table(
    outline: EvaluationOutline,
    breakdown: Breakdown,
    members: Sequence[int],
    most_metrics: int,
    *,
    has_small_print: bool = False,
) -> ReportTable:
    """Give each member a line and each metric a column. Without small print, only the lead shows its interval."""
    criteria = breakdown.criteria[:most_metrics]
    rows = []
    shown: list[Readout] = []
    for member in members:
        readouts = [criterion.read(member) for criterion in criteria]
        shown += readouts
        lead, *others = map(value_cell, readouts)
        size = breakdown.size_of(member)
        rows.append(
            [
                TableCell(breakdown.name_of(member)),
                BLANK if size is None else TableCell(amount(size)),
                *((lead, BLANK) if has_small_print else spread_out(lead)),
                delta_cell(readouts[0]),
                *others,
            ]
        )
    columns = [*text_columns(breakdown.name), TableColumn("rows"), TableColumn(breakdown.lead.name)]
    columns += [INTERVAL, TableColumn("delta")]
    columns += [TableColumn(criterion.name, optional=True) for criterion in criteria[1:]]
    notes = [*_left_out(breakdown, len(members), most_metrics), *_qualifications(shown, outline.has_asked)]
    return ReportTable(f"By {breakdown.name}", columns, rows, notes, is_list=True).without_blank_columns()


def confusion_table(confusions: ConfusionSummary) -> ReportTable:
    names = [name_of(name, 14) for name in confusions.classes]
    rows = []
    for true, counts in enumerate(confusions.matrix.to_dense().tolist()):
        cells = [TableCell(amount(count)) for count in counts]
        cells[true] = cells[true]._replace(tone="strong")
        rows.append([TableCell(names[true]), *cells])
    return ReportTable("Confusion matrix", [*text_columns("true \\ predicted"), *map(TableColumn, names)], rows)


def mistakes_table(confusions: ConfusionSummary, most: int) -> ReportTable:
    classes = confusions.classes
    rows = [
        [
            TableCell(name_of(classes[mistake.true])),
            TableCell(name_of(classes[mistake.predicted])),
            TableCell(amount(mistake.rows)),
            TableCell(percent(mistake.rows / confusions.sizes[mistake.true])),
        ]
        for mistake in confusions.mistakes[:most]
    ]
    columns = [*text_columns("true", "predicted"), TableColumn("rows"), TableColumn("of true class")]
    notes = []
    if len(confusions.mistakes) > most:
        notes.append(f"The {most:,} commonest, among {len(classes):,} classes. {THE_REST}")
    return ReportTable("Worst confusions", columns, rows, notes, is_list=True)


def _left_out(breakdown: Breakdown, members_shown: int, metrics_shown: int) -> Iterator[str]:
    """Say which members and metrics a table has, if it lacks some or has them in another order."""
    selection = breakdown.selection(members_shown)
    if members_shown < len(breakdown.members):
        yield f"{selection} {THE_REST}"
    elif selection:
        yield selection
    further = dict.fromkeys(criterion.metric.name for criterion in breakdown.criteria[metrics_shown:])
    if further:
        yield f"Also in metrics.csv: {some_of(further)}."


def _qualifications(shown: Sequence[Readout], has_asked: bool) -> Iterator[str]:
    """Say what a reader of a breakdown's values should know of their binning, thresholds and notes."""
    yield from _binning((readout.metric.name, readout.error_bound) for readout in shown)
    choosers = dict.fromkeys(readout.metric.name for readout in shown if readout.threshold is not None)
    if choosers and has_asked:  # one that nobody asked for is far to the right
        yield f"{some_of(choosers)}: each line is at a threshold of its own, which is in metrics.csv."
    yield from footnotes(((readout.metric.name, readout.note) for readout in shown), most=3)


def _binning(error_bounds: Iterable[tuple[str, float | None]], of: str = "") -> list[str]:
    largest: dict[str, float] = {}
    for metric, bound in error_bounds:
        if bound:
            largest[metric] = max(bound, largest.get(metric, 0))
    if not largest:
        return []
    return [
        f"Binning moved {of}{some_of(largest)} by at most {upper_bound(max(largest.values()))}; --exact makes that 0."
    ]


def _remark(total: Readout) -> str:
    parts = []
    if total.threshold is not None and total.value is not None:
        parts.append(f"at threshold {total.threshold!r}")
    if total.queries is not None:
        parts.append(f"over {counted(int(total.queries), 'query', 'queries')}")  # its note counts those skipped
    if total.note:
        parts.append(total.note)
    return "; ".join(parts)
