"""A job's past runs, one to a line."""

from collections.abc import Sequence

from daskeval.report.numerals import number, span
from daskeval.report.outline import Document, Row, foremost
from daskeval.report.tables.table import Cell, Column, Table, footnotes, judged
from daskeval.report.text import name_of, some_of


def metric_names(runs: Sequence[Row]) -> list[str]:
    """Every metric that any run has, the most telling first."""
    return foremost(entry["metric"] for run in reversed(runs) for entry in run.get("metrics") or ())


def history_table(history: Document, runs: Sequence[Row], most_metrics: int) -> Table:
    every_name = metric_names(runs)
    names = every_name[:most_metrics]
    rows = []
    for run in runs:
        entries = {entry["metric"]: entry for entry in run.get("metrics") or ()}
        outcome = judged(run.get("verdict") or "done") if run["status"] == "done" else Cell("run failed", "bad")
        size = Cell("" if run.get("rows") is None else f"{run['rows']:,}")
        rows.append([Cell(name_of(run["date"])), outcome, size, *(_entry_cell(entries.get(name)) for name in names)])
    columns = [Column("date", is_text=True), Column("outcome", is_text=True), Column("rows")]
    columns += [Column(name_of(name), optional=place > 0) for place, name in enumerate(names)]
    notes = footnotes(((run["date"], run.get("error")) for run in reversed(history["runs"][-len(runs) :])), most=3)
    if len(names) < len(every_name):
        notes.append(f"--metric picks other columns, from {some_of(every_name[most_metrics:])}.")
    if len(runs) < len(history["runs"]):
        notes.insert(0, f"The latest {len(runs):,} of {len(history['runs']):,} runs. --format json has them all.")
    return Table("Runs", columns, rows, notes, is_list=True).without_blank_columns()


def _entry_cell(entry: Row | None) -> Cell:
    if entry is None:
        return Cell("")
    return Cell(number(entry["value"], entry["metric"]), detail=span(entry.get("interval"), entry["metric"]))
