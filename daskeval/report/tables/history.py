"""A job's past runs, one to a line."""

from collections.abc import Sequence
from os.path import abspath, commonpath, relpath

from daskeval.report.outline import Document, Row, foremost
from daskeval.report.tables.table import Cell, Column, Table, footnotes, judged, value_cell
from daskeval.report.text import name_of, some_of

_NOT_DONE = {"failed": Cell("run failed", "bad"), "unfinished": Cell("unfinished", "doubt")}


def metric_names(runs: Sequence[Row]) -> list[str]:
    """Every metric that any run has, the most telling first, each followed by its delta."""
    names = dict.fromkeys(entry["metric"] for run in reversed(runs) for entry in run.get("metrics") or ())
    metrics = foremost(name.removeprefix("delta.") for name in names)
    return [name for metric in metrics for name in (metric, f"delta.{metric}") if name in names]


def history_table(history: Document, runs: Sequence[Row], most_metrics: int) -> Table:
    every_name = metric_names(runs)
    names = every_name[:most_metrics]
    rows = []
    for run, folder in zip(runs, _folders(runs), strict=True):
        entries = {entry["metric"]: entry for entry in run.get("metrics") or ()}
        outcome = _NOT_DONE.get(run["status"]) or judged(run.get("verdict") or "done")
        size = Cell("" if run.get("rows") is None else f"{run['rows']:,}")
        figures = (value_cell(entries[name]) if name in entries else Cell("") for name in names)
        rows.append([Cell(name_of(run["date"])), Cell(folder), outcome, size, *figures])
    columns = [*(Column(name, is_text=True) for name in ("date", "folder", "outcome")), Column("rows")]
    columns += [Column(name_of(name), optional=place > 0) for place, name in enumerate(names)]
    notes = footnotes(((run["date"], run.get("error")) for run in reversed(history["runs"][-len(runs) :])), most=3)
    if len(names) < len(every_name):
        notes.append(f"--metric picks other columns, from {some_of(every_name[most_metrics:])}.")
    if len(runs) < len(history["runs"]):
        notes.insert(0, f"The latest {len(runs):,} of {len(history['runs']):,} runs. --format json has them all.")
    return Table("Runs", columns, rows, notes, is_list=True).without_blank_columns()


def _folders(runs: Sequence[Row]) -> list[str]:
    """What tells the runs apart where their dates do not."""
    if len({run["date"] for run in runs}) == len(runs):
        return [""] * len(runs)
    paths = [abspath(run["location"]) for run in runs]
    shared = commonpath(paths)
    return [name_of(relpath(path, shared), 40) for path in paths]
