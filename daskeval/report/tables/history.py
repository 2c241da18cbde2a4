"""A job's past runs, one to a line."""

from collections.abc import Sequence
from os.path import abspath, commonpath, relpath

from daskeval.report.runs import entries_of, metric_names, style_of
from daskeval.report.tables.table import (
    BLANK,
    ReportTable,
    TableCell,
    TableColumn,
    footnotes,
    number_cell,
    rows_cell,
    text_columns,
    verdict_cell,
)
from daskeval.report.text import name_of, some_of
from daskeval.results.stored import Document

_NOT_DONE = {"failed": TableCell("run failed", "bad"), "unfinished": TableCell("unfinished", "doubt")}


def history_table(history: Document, runs: Sequence[Document], most_metrics: int) -> ReportTable:
    """Tabulate `runs`, which are the latest of the history's, in either order."""
    every_name = metric_names(runs)
    names = every_name[:most_metrics]
    rows = [_run_line(run, folder, names) for run, folder in zip(runs, _folders(runs), strict=True)]
    columns = [*text_columns("date", "folder", "outcome"), TableColumn("rows")]
    columns += [TableColumn(name_of(name), optional=position > 0) for position, name in enumerate(names)]
    notes = []
    if len(runs) < len(history["runs"]):
        notes.append(f"The latest {len(runs):,} of {len(history['runs']):,} runs. --format json has them all.")
    latest_first = reversed(history["runs"][-len(runs) :])
    notes += footnotes(((run["date"], run["error"]) for run in latest_first), most=3)
    if len(names) < len(every_name):
        notes.append(f"--metric picks other columns, from {some_of(every_name[most_metrics:])}.")
    return ReportTable("Runs", columns, rows, notes, is_list=True).without_blank_columns()


def entry_cell(entry: Document | None) -> TableCell:
    return BLANK if entry is None else number_cell(entry["value"], entry["interval"], style_of(entry["metric"]))


def _run_line(run: Document, folder: str, names: Sequence[str]) -> list[TableCell]:
    entries = entries_of(run)
    return [
        TableCell(name_of(run["date"])),
        TableCell(folder),
        _NOT_DONE.get(run["status"], verdict_cell(run["verdict"] or "done")),
        rows_cell(run["rows"]),
        *(entry_cell(entries.get(name)) for name in names),
    ]


def _folders(runs: Sequence[Document]) -> list[str]:
    """Return what tells the runs apart where their dates do not."""
    if len({run["date"] for run in runs}) == len(runs):
        return ["" for _ in runs]
    paths = [abspath(run["location"]) for run in runs]
    shared = commonpath(paths)
    return [name_of(relpath(path, shared), 40) for path in paths]
