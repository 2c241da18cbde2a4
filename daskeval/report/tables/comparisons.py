"""The leaderboard, where a change came from, and the weak slices that were found."""

from daskeval.report.changes import ChangeSummary
from daskeval.report.numerals import PLAIN, NumberStyle, number, part_of, percent
from daskeval.report.outline import EvaluationOutline
from daskeval.report.tables.table import (
    BLANK,
    INTERVAL,
    THE_REST,
    ReportTable,
    TableCell,
    TableColumn,
    difference_cell,
    model_cell,
    number_cell,
    rows_cell,
    spread_out,
    text_columns,
    verdict_cell,
)
from daskeval.report.text import LONG_NAME, name_of, slice_name, some_of
from daskeval.results import Standing

_MOST_METRICS = 5
_TIES = "A model is tied with the best unless a paired test, corrected over all pairs, shows it to be worse."
_PARTS = (
    "'within' comes from a slice's own value changing, and 'mix' from its share changing. "
    "All add up to the change, and some may be noise."
)


def leaderboard_table(outline: EvaluationOutline, most: int) -> ReportTable:
    board = outline.result.leaderboard
    if board is None:
        return ReportTable("Leaderboard", [], [])
    others = [metric for metric in outline.headline(_MOST_METRICS) if metric.name != board.metric]
    style = NumberStyle(outline.result.metrics_by_name[board.metric].is_count)
    rows = []
    for place, standing in enumerate(board.standings[:most]):
        totals = [outline.total(metric.name, standing.model) for metric in others]
        rows.append(
            [
                TableCell(outline.with_role(standing.model)),
                _standing_cell(standing, is_first=place == 0),
                verdict_cell(standing.verdict),
                *spread_out(number_cell(standing.value, standing.interval, style)),
                difference_cell(outline.total(board.metric, standing.model), "baseline"),
                *(TableCell(number(total.value, total.style)) for total in totals),
            ]
        )
    columns = [*text_columns("model", "standing", "gates"), TableColumn(name_of(board.metric)), INTERVAL]
    columns.append(TableColumn("delta", minor=True))
    columns += [TableColumn(name_of(metric.name), minor=True) for metric in others]
    notes = [_TIES]
    if most < len(board.standings):
        notes.append(f"The best {most:,} of {len(board.standings):,} models. {THE_REST}")
    return ReportTable("Leaderboard", columns, rows, notes, is_list=True).without_blank_columns()


def explanation_table(outline: EvaluationOutline, summary: ChangeSummary, most: int) -> ReportTable:
    """Give a line to each slice of each model, the largest parts first."""
    parts = summary.largest(most)
    rows = []
    for part in parts:
        name = slice_name(part.slice)
        rows.append(
            [
                TableCell(name, tip=name),
                model_cell(outline, part.model),
                *(TableCell(part_of(amount, parts[0].size)) for amount in (part.within, part.mix)),
                *(TableCell(percent(share)) for share in (part.reference_share, part.share)),
            ]
        )
    columns = [*text_columns("slice", "model"), TableColumn("within"), TableColumn("mix")]
    columns += [TableColumn("reference share", minor=True), TableColumn("share", minor=True)]
    notes = [_PARTS]
    if len(rows) < summary.size:
        notes.append(f"The largest {len(rows):,} of {summary.size:,}. {THE_REST}")
    others = dict.fromkeys(each.metric for each in outline.result.explanations if each.metric != summary.metric)
    if others:
        notes.append(f"result.json also explains {some_of(others)}.")
    title = f"The change in {name_of(summary.metric)}, by {summary.name}"
    return ReportTable(title, columns, rows, notes, is_list=True, order="Largest first.").without_blank_columns()


def found_table(outline: EvaluationOutline) -> ReportTable:
    result = outline.result
    title = outline.naming("Weak slices", result.models[0])
    if not result.found:
        return ReportTable(title, [], [])
    rows = [
        [
            TableCell(name_of(found.where, LONG_NAME)),
            TableCell(number(found.value)),
            TableCell(number(found.expected)),
            *spread_out(number_cell(found.value - found.expected, found.interval, PLAIN.of_differences())),
            rows_cell(found.rows),
        ]
        for found in result.found
    ]
    first = result.found[0]
    columns = [*text_columns("where"), TableColumn(first.metric), TableColumn("expected", minor=True)]
    columns += [TableColumn("excess"), INTERVAL._replace(minor=True), TableColumn("rows", minor=True)]
    note = f"Each condition is one that --where takes. 'expected' comes from the {first.compared_with}."
    return ReportTable(title, columns, rows, [note], is_list=True, order="Clearest first." if len(rows) > 1 else "")


def _standing_cell(standing: Standing, *, is_first: bool) -> TableCell:
    if standing.tied_with_best is None:
        return BLANK
    if is_first:
        return TableCell("best", "good")
    return TableCell("tied", "good") if standing.tied_with_best else TableCell("behind", "faint")
