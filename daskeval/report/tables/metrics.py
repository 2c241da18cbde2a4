"""An evaluation's metrics: for all rows, against the baseline, and by class, output and slice."""

from collections.abc import Sequence

from daskeval.report.confusions import Confusions
from daskeval.report.facts import guessing
from daskeval.report.numerals import COUNTS, amount, number, percent, span
from daskeval.report.outline import Breakdown, Document, Group, Key, Outline, Row, change_of, key_name, key_of
from daskeval.report.tables.table import (
    THE_REST,
    Cell,
    Column,
    Table,
    delta_cell,
    footnotes,
    judged,
    spread_out,
    value_cell,
)
from daskeval.report.text import counted, name_of, some_of

INTERVAL = Column("95% interval")
_MOST_METRICS = 200


def totals_table(outline: Outline) -> Table:
    totals = outline.totals[:_MOST_METRICS]
    rows = [[Cell(name_of(row["metric"])), *spread_out(value_cell(row))] for row in totals]
    notes = [*guessing(outline.document), *_binning(totals)]
    notes += footnotes(((row["metric"], _remark(row)) for row in totals), _MOST_METRICS)
    if len(totals) < len(outline.totals):
        notes.append(f"The first {len(totals)} of {len(outline.totals):,} metrics. {THE_REST}")
    columns = [Column("metric", is_text=True), Column("value"), INTERVAL]
    return Table("All rows", columns, rows, notes).without_blank_columns()


def comparison_table(outline: Outline) -> Table:
    compared = [row for row in outline.totals[:_MOST_METRICS] if row.get("baseline") is not None]
    if not outline.document.get("options", {}).get("metric"):  # the rates already say what the counts would
        compared = [row for row in compared if row["metric"] not in COUNTS]
    rows = [
        [
            Cell(name_of(row["metric"])),
            Cell(number(row["value"], row["metric"])),
            Cell(number(row["baseline"], row["metric"])),
            *spread_out(delta_cell(row, change := change_of(outline.document, row))),
            judged(change),
        ]
        for row in compared
    ]
    columns = [Column("metric", is_text=True), Column("value", minor=True), Column("baseline"), Column("delta")]
    columns += [INTERVAL, Column("", is_text=True)]
    notes = _binning(compared, "delta_error_bound", "the delta of ")
    return Table("Against the baseline", columns, rows, notes).without_blank_columns()


def breakdown_table(
    document: Document, breakdown: Breakdown, groups: Sequence[Group], most_metrics: int, *, has_details: bool = False
) -> Table:
    """A line for each group and a column for each metric. Without details, only the leading one shows its interval."""
    lead, *others = keys = breakdown.keys[:most_metrics]
    rows, shown = [], []
    for group in groups:
        by_key = {key_of(row): row for row in group.rows}
        first = by_key.get(lead)
        rows.append(
            [
                Cell(group.name),
                Cell("" if group.size is None else amount(group.size)),
                value_cell(first),
                Cell(span(first["interval"], lead[0]) if first and not has_details else "", "faint"),
                delta_cell(first, change_of(document, first) if first else ""),
                *(value_cell(by_key.get(key)) for key in others),
            ]
        )
        shown += [by_key[key] for key in keys if key in by_key]
    columns = [Column(breakdown.name, is_text=True), Column("rows"), Column(key_name(lead)), INTERVAL, Column("delta")]
    columns += [Column(key_name(key), optional=True) for key in others]
    selection = breakdown.selection(len(groups)) + f" {THE_REST}" * (len(groups) < len(breakdown.groups))
    notes = [selection] if selection else []
    notes += _further_metrics(breakdown.keys[most_metrics:]) + _binning(shown)
    asked = document.get("options", {}).get("metric")  # by default it is only break_even, far to the right
    if asked and (choosers := dict.fromkeys(row["metric"] for row in shown if row["threshold"] is not None)):
        notes.append(f"{some_of(choosers)}: each line is at a threshold of its own, which is in metrics.csv.")
    notes += footnotes(((row["metric"], row["note"]) for row in shown), most=3)
    return Table(f"By {breakdown.name}", columns, rows, notes, is_list=True).without_blank_columns()


def confusion_table(matrix: Confusions) -> Table:
    names = [name_of(name, 14) for name in matrix.classes]
    rows = [
        [Cell(name), *(Cell(amount(count), "strong" if guess == truth else "") for guess, count in enumerate(counts))]
        for truth, (name, counts) in enumerate(zip(names, matrix.counts, strict=True))
    ]
    return Table("Confusion matrix", [Column("true \\ predicted", is_text=True), *map(Column, names)], rows)


def mistakes_table(matrix: Confusions, most: int) -> Table:
    classes, mistakes = matrix.classes, matrix.mistakes
    rows = [
        [
            Cell(name_of(classes[truth])),
            Cell(name_of(classes[guess])),
            Cell(amount(count)),
            Cell(percent(count / matrix.sizes[truth])),
        ]
        for truth, guess, count in mistakes[:most]
    ]
    columns = [Column("true", is_text=True), Column("predicted", is_text=True), Column("rows"), Column("of true class")]
    notes = [f"The {most:,} commonest, among {len(classes):,} classes. {THE_REST}"] if len(mistakes) > most else []
    return Table("Worst confusions", columns, rows, notes, is_list=True)


def _further_metrics(keys: Sequence[Key]) -> list[str]:
    return [f"Also in metrics.csv: {some_of(dict.fromkeys(key[0] for key in keys))}."] if keys else []


def _binning(rows: Sequence[Row], field: str = "error_bound", of: str = "") -> list[str]:
    binned = [row for row in rows if row.get(field)]
    if not binned:
        return []
    names, bound = dict.fromkeys(row["metric"] for row in binned), max(row[field] for row in binned)
    if float(rounded := f"{bound:.1e}") < bound:  # a guarantee is never rounded down
        rounded = f"{float(rounded) + 10 ** (int(rounded.partition('e')[2]) - 1):.1e}"
    return [f"Binning moved {of}{some_of(names)} by at most {rounded}; --exact makes that 0."]


def _remark(row: Row) -> str:
    parts = [] if row["threshold"] is None or row["value"] is None else [f"at threshold {row['threshold']!r}"]
    if row.get("queries") is not None:
        parts.append(f"over {counted(row['queries'], 'query', 'queries')}")  # its note counts those skipped
    return "; ".join(filter(None, [*parts, row["note"]]))
