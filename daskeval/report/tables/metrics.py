"""An evaluation's metrics: for all rows, against the baseline and the reference, and its confusions."""

from itertools import product

from daskeval.report.numerals import amount, number, percent
from daskeval.report.outline import EvaluationOutline
from daskeval.report.readout import DIFFERENCES, Readout
from daskeval.report.tables.table import (
    INTERVAL,
    THE_REST,
    ReportTable,
    TableCell,
    TableColumn,
    binning_note,
    difference_cell,
    footnotes,
    model_cell,
    spread_out,
    text_columns,
    value_cell,
    verdict_cell,
)
from daskeval.report.text import LONG_NAME, counted, name_of, told_apart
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
    defined = [metric for metric in outline.result.metrics[:_MOST_METRICS] if metric.definition]
    notes = [f"{name_of(metric.name)} = {name_of(metric.definition, LONG_NAME)}" for metric in defined]
    share = outline.result.largest_class_share
    if share is not None:
        notes.append(f"The largest class has {percent(share)} of rows: the accuracy of always guessing it.")
    notes += binning_note(bounds)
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
    notes = binning_note(bounds, of=f"the {DIFFERENCES[against]} of ")
    return ReportTable(f"Against the {against}", columns, rows, notes).without_blank_columns()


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


def _remark(total: Readout) -> str:
    parts = []
    if total.threshold is not None and total.value is not None:
        parts.append(f"at threshold {total.threshold!r}")
    if total.queries is not None:
        parts.append(f"over {counted(int(total.queries), 'query', 'queries')}")  # its note counts those skipped
    if total.note:
        parts.append(total.note)
    return "; ".join(parts)
