"""An evaluation's metrics: for all rows, against the baseline, and by class, output and slice."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product

from daskeval.report.breakdown import Breakdown, Criterion
from daskeval.report.numerals import amount, number, percent, upper_bound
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
    difference_cell,
    footnotes,
    model_cell,
    spread_out,
    text_columns,
    value_cell,
    verdict_cell,
)
from daskeval.report.text import LONG_NAME, counted, name_of, slice_name, some_of, told_apart
from daskeval.results import Other

_MOST_METRICS = 200
_MOST_COMPARED = 4  # of the default metrics, where each has a line for each of several models


def totals_table(outline: EvaluationOutline) -> ReportTable:
    """Give each metric a line, with its value and interval for each model."""
    metrics = outline.metrics[:_MOST_METRICS]
    columns = text_columns("metric")
    rows = [[TableCell(name_of(metric.name))] for metric in metrics]
    bounds = []
    remarks = []
    for model in outline.models:
        columns.append(TableColumn(outline.model_names[model] if outline.has_several else "value"))
        columns.append(INTERVAL._replace(minor=outline.has_several))
        for metric, row in zip(metrics, rows, strict=True):
            total = outline.total(metric.name, model)
            row += spread_out(value_cell(total))
            bounds.append((metric.name, total.error_bound))
            remarks.append((outline.naming(metric.name, model), _remark(total)))
    notes = []
    share = outline.result.largest_class_share
    if share is not None:
        notes.append(f"The largest class has {percent(share)} of rows: the accuracy of always guessing it.")
    notes += _binning(bounds)
    notes += footnotes(remarks, _MOST_METRICS)
    if len(metrics) < len(outline.metrics):
        notes.append(f"The first {len(metrics)} of {len(outline.metrics):,} metrics. {THE_REST}")
    if len(outline.models) < len(outline.candidates):
        notes.append(f"Tables and figures have {len(outline.models)} of {len(outline.candidates):,} models. {THE_REST}")
    return ReportTable("All rows", columns, rows, notes).without_blank_columns()


def comparison_tables(outline: EvaluationOutline) -> list[ReportTable]:
    """Compare all rows with the baseline, and with the reference. Without one, its table has no lines."""
    return [_comparison_table(outline, against) for against in DIFFERENCES]


def _comparison_table(outline: EvaluationOutline, against: Other) -> ReportTable:
    metrics = outline.metrics[:_MOST_METRICS]
    if not outline.has_asked:  # the rates already say what the counts would
        metrics = outline.headline(_MOST_COMPARED) if outline.has_several else metrics
        metrics = [metric for metric in metrics if not metric.is_count]
    rows = []
    bounds = []
    for metric, model in product(metrics, outline.models):
        total = outline.total(metric.name, model)
        difference = total.difference(against)
        if difference.other is None:
            continue
        bounds.append((metric.name, difference.error_bound))
        rows.append(
            [
                TableCell(name_of(metric.name)),
                model_cell(outline, model),
                TableCell(number(total.value, total.style)),
                TableCell(number(difference.other, total.style)),
                *spread_out(difference_cell(total, against)),
                verdict_cell(difference.judgement),
            ]
        )
    columns = [*text_columns("metric", "model"), TableColumn("value", minor=True), TableColumn(against)]
    columns += [TableColumn(DIFFERENCES[against]), INTERVAL, *text_columns("")]
    notes = _binning(bounds, of=f"the {DIFFERENCES[against]} of ")
    return ReportTable(f"Against the {against}", columns, rows, notes).without_blank_columns()


def breakdown_table(
    outline: EvaluationOutline, breakdown: Breakdown, count: int, most_metrics: int, *, has_small_print: bool = False
) -> ReportTable:
    """Give each of `count` members a line, and each model's metrics a column. The featured ones have differences."""
    members = breakdown.shown(count, breakdown.lead.gated_against)
    featured = breakdown.featured
    criteria = breakdown.criteria[: max(most_metrics // len(outline.models), len(featured))]
    readouts = [
        {model: [each.read(member, model) for member in members] for model in outline.models} for each in criteria
    ]
    columns = [
        (TableColumn(breakdown.name, is_text=True), [_member_cell(breakdown, member) for member in members]),
        (TableColumn("gates", is_text=True), [_miss_cell(outline, breakdown, member) for member in members]),
        (TableColumn("rows"), [_size_cell(breakdown.size_of(member)) for member in members]),
    ]
    for position, (criterion, by_model) in enumerate(zip(criteria, readouts, strict=True)):
        is_featured = position < len(featured)
        for model, own in by_model.items():
            heading = TableColumn(outline.naming(criterion.name, model, " "), optional=not is_featured)
            columns.append((heading, list(map(value_cell, own))))
        if position == 0 and not has_small_print and not outline.has_several:
            columns.append((INTERVAL, [spread_out(cell)[1] for cell in columns[-1][1]]))
        if is_featured:
            columns += _difference_columns(outline, criterion, by_model, is_named=len(featured) > 1)

    selection = breakdown.selection(len(members), breakdown.lead.gated_against)
    is_whole = len(members) == len(breakdown.members)
    notes = [] if is_whole else [f"{selection} {THE_REST}"]
    further = dict.fromkeys(criterion.metric.name for criterion in breakdown.criteria[len(criteria) :])
    if further:
        notes.append(f"Also in metrics.csv: {some_of(further)}.")
    shown = [readout for by_model in readouts for readout in chain(*by_model.values())]
    notes += _qualifications(shown, outline.has_asked)
    headings, cells = zip(*columns, strict=True)
    table = ReportTable(f"By {breakdown.name}", headings, list(zip(*cells, strict=True)), notes, is_list=True)
    return table._replace(order=selection if is_whole else "").without_blank_columns()


def _difference_columns(
    outline: EvaluationOutline, criterion: Criterion, by_model: Mapping[str, Sequence[Readout]], *, is_named: bool
) -> Iterator[tuple[TableColumn, list[TableCell]]]:
    for (against, word), (model, readouts) in product(DIFFERENCES.items(), by_model.items()):
        name = outline.naming(f"{word}.{criterion.name}" if is_named else word, model, " ")
        yield TableColumn(name, optional=outline.has_several), [difference_cell(each, against) for each in readouts]


def _member_cell(breakdown: Breakdown, member: int) -> TableCell:
    values = dict(zip(breakdown.columns, breakdown.keys[member], strict=True))
    return TableCell(breakdown.name_of(member), tip=slice_name(values) if len(values) > 1 else "")


def _miss_cell(outline: EvaluationOutline, breakdown: Breakdown, member: int) -> TableCell:
    """Show a member's worst verdict unless it passed, with the models that have it."""
    misses = breakdown.misses.get(member)
    if not misses:
        return BLANK
    verdict = misses[0].verdict
    models = dict.fromkeys(outline.model_names[miss.gate.model] for miss in misses)
    return TableCell(f"{verdict}: {some_of(models, 2)}" if outline.has_several else verdict, TONES[verdict])


def _size_cell(size: float | None) -> TableCell:
    return BLANK if size is None else TableCell(amount(size))


def confusion_table(outline: EvaluationOutline, model: str) -> ReportTable:
    confusions = outline.confusions[model]
    names = told_apart([name_of(name, LONG_NAME) for name in confusions.classes], 16)
    rows = []
    for true, counts in enumerate(confusions.matrix.to_dense().tolist()):
        cells = [TableCell(amount(count)) for count in counts]
        cells[true] = cells[true]._replace(tone="strong")
        rows.append([TableCell(names[true]), *cells])
    columns = [*text_columns("true \\ predicted"), *map(TableColumn, names)]
    return ReportTable(outline.confusion_title(model), columns, rows)


def mistakes_table(outline: EvaluationOutline, model: str, most: int) -> ReportTable:
    confusions = outline.confusions[model]
    classes = confusions.classes
    rows = [
        [
            TableCell(name_of(classes[mistake.true], LONG_NAME)),
            TableCell(name_of(classes[mistake.predicted], LONG_NAME)),
            TableCell(amount(mistake.rows)),
            TableCell(percent(mistake.rows / confusions.sizes[mistake.true])),
        ]
        for mistake in confusions.mistakes[:most]
    ]
    columns = [*text_columns("true", "predicted"), TableColumn("rows"), TableColumn("of true class")]
    notes = []
    if len(confusions.mistakes) > most:
        notes.append(f"The {most:,} commonest, among {len(classes):,} classes. {THE_REST}")
    return ReportTable(outline.naming("Worst confusions", model), columns, rows, notes, is_list=True)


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
