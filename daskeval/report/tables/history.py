"""A job's past runs, one to a line."""

from collections.abc import Mapping, Sequence
from os.path import abspath, commonpath, relpath

from daskeval.report.runs import RunKey, culprits_of, entries_of, key_name, metric_names, places_of, run_keys, style_of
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
from daskeval.report.text import name_of, sentence, some_of
from daskeval.report.verdicts import first_few
from daskeval.results.stored import Document

_NOT_DONE = {"failed": TableCell("run failed", "bad"), "unfinished": TableCell("unfinished", "doubt")}


def history_table(
    history: Document, runs: Sequence[Document], most_columns: int, links: Mapping[str, str]
) -> ReportTable:
    """Tabulate `runs`, which are the latest of the history's, in either order. `links` lead to their reports."""
    every_key = run_keys(runs, metric_names(runs))
    keys = every_key[:most_columns]
    rows = [_run_line(run, folder, keys, links) for run, folder in zip(runs, _folders(runs), strict=True)]
    columns = [*text_columns("date", "folder", "outcome"), TableColumn("rows")]
    columns += [TableColumn(key_name(key), optional=position > 0) for position, key in enumerate(keys)]
    notes = []
    if len(runs) < len(history["runs"]):
        notes.append(f"The latest {len(runs):,} of {len(history['runs']):,} runs. --format json has them all.")
    latest_first = reversed(history["runs"][-len(runs) :])
    notes += footnotes(((run["date"], run["error"]) for run in latest_first), most=3)
    further = dict.fromkeys(name for name, _ in every_key[most_columns:])
    if further:
        notes.append(f"--metric picks other columns, from {some_of(further)}.")
    return ReportTable("Runs", columns, rows, notes, is_list=True).without_blank_columns()


def not_passed_table(runs: Sequence[Document], links: Mapping[str, str], most: int) -> ReportTable:
    """Give a line to each gate that kept a run from passing, the latest first."""
    missed = [(run, gate) for run in reversed(runs) for gate in run["gates"]]
    rows = [
        [
            _date_cell(run, links),
            verdict_cell(run["verdict"]),
            TableCell(name_of(gate["rule"])),
            TableCell(first_few(places_of(gate), gate["count"])),
        ]
        for run, gate in missed[:most]
    ]
    columns = text_columns("date", "verdict", "gate", "where")
    notes = [f"The latest {most:,} of {len(missed):,}. --format json has them all."] if most < len(missed) else []
    return ReportTable("Gates that were not passed", columns, rows, notes, is_list=True).without_blank_columns()


def entry_cell(entry: Document | None) -> TableCell:
    return BLANK if entry is None else number_cell(entry["value"], entry["interval"], style_of(entry["metric"]))


def _date_cell(run: Document, links: Mapping[str, str]) -> TableCell:
    return TableCell(name_of(run["date"]), link=links.get(run["location"], ""))


def _run_line(run: Document, folder: str, keys: Sequence[RunKey], links: Mapping[str, str]) -> list[TableCell]:
    entries = entries_of(run)
    outcome = _NOT_DONE.get(run["status"], verdict_cell(run["verdict"] or "done"))
    return [
        _date_cell(run, links),
        TableCell(folder),
        outcome._replace(tip=sentence(run["error"]) if run["error"] else culprits_of(run)),
        rows_cell(run["rows"]),
        *(entry_cell(entries.get(key)) for key in keys),
    ]


def _folders(runs: Sequence[Document]) -> list[str]:
    """Return what tells the runs apart where their dates do not."""
    if len({run["date"] for run in runs}) == len(runs):
        return ["" for _ in runs]
    paths = [abspath(run["location"]) for run in runs]
    shared = commonpath(paths)
    return [name_of(relpath(path, shared), 40) for path in paths]
