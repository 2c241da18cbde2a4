"""The page of a job's history: the last run, each metric's trend, and the list of runs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from daskeval.report.figures import trends
from daskeval.report.figures.trends import LONGEST_TREND
from daskeval.report.numerals import number
from daskeval.report.page.markup import Content, Html
from daskeval.report.page.shell import whole_page
from daskeval.report.page.svg import figure
from daskeval.report.page.widgets import (
    MOST_HEADLINES,
    MOST_LINES,
    banner,
    grid,
    header,
    headline,
    link,
    note,
    section,
    table_within,
)
from daskeval.report.runs import RunKey, culprits_of, entries_of, key_name, metric_names, run_keys, style_of
from daskeval.report.tables.history import entry_cell, history_table, not_passed_table
from daskeval.report.tables.table import TONES, ReportTable, TableCell
from daskeval.report.text import counted, name_of, sentence
from daskeval.results.stored import Document

_TITLE = "History"
_MOST_TRENDS = 12
_MOST_COLUMNS = 8
_RUN_BYTES = 1_000_000
_GATE_BYTES = 300_000


def history_page(history: Document, links: Mapping[str, str]) -> str:
    """`links` lead to the runs' reports, by their locations."""
    runs = history["runs"]
    if not runs:
        return whole_page(_TITLE, header(_TITLE, "No runs."))

    def latest_first(count: int) -> ReportTable:
        return history_table(history, runs[::-1][:count], _MOST_COLUMNS, links)

    models = {model for run in runs for _, model in entries_of(run)}
    recent = runs[-(LONGEST_TREND // max(len(models), 1)) :]
    names = metric_names(recent)
    figures = grid(map(figure, trends.history(recent, names[:_MOST_TRENDS])))
    extent = f"{counted(len(runs), 'run')}, from {name_of(runs[0]['date'])} to {name_of(runs[-1]['date'])}"
    return whole_page(
        _TITLE,
        header(_TITLE, extent),
        _last_run(runs, run_keys(runs[-1:], names)[:MOST_HEADLINES], links),
        section("Decisions", table_within(_GATE_BYTES, partial(not_passed_table, runs, links), MOST_LINES)),
        section("Trends", figures, map(note, _trend_notes(runs, recent, names))),
        section("Run by run", table_within(_RUN_BYTES, latest_first, len(runs))),
    )


def _trend_notes(runs: Sequence[Document], recent: Sequence[Document], names: Sequence[str]) -> Iterator[str]:
    if any(entry["interval"] for run in recent for entry in run["metrics"]):
        yield "Bands are 95% intervals."
    if len(recent) < len(runs):
        yield f"The latest {len(recent):,} runs are drawn."
    if len(names) > _MOST_TRENDS:
        yield f"The first {_MOST_TRENDS} of {len(names):,} metrics; --metric picks others."


def _last_run(runs: Sequence[Document], keys: Sequence[RunKey], links: Mapping[str, str]) -> Iterator[Content]:
    """Say how the last run went."""
    last = runs[-1]
    date = name_of(last["date"])
    if last["status"] == "unfinished":
        yield banner("doubt", f"The run of {date} has not finished", sentence(last["error"]))
    elif last["status"] != "done":
        yield banner("bad", f"The run of {date} failed", sentence(last["error"] or "It gave no reason"))
    else:
        verdict = last["verdict"]
        if verdict:
            run = link(date, links[last["location"]]) if last["location"] in links else date
            reason = f": {culprits_of(last)}." if last["gates"] else "."
            yield banner(TONES[verdict], verdict.capitalize(), ["The verdict of the last run, ", run, reason])
        yield grid(_headlines(runs, keys), "tiles")


def _headlines(runs: Sequence[Document], keys: Sequence[RunKey]) -> Iterator[Html]:
    """Yield the last run's values, each with its change from the finished run before."""
    now = entries_of(runs[-1])
    before = next((entries_of(run) for run in reversed(runs[:-1]) if run["status"] == "done"), {})
    for key in keys:
        value = now[key]["value"]
        if value is None:
            continue
        earlier = before.get(key, {}).get("value")
        change = "" if earlier is None else f"{number(value - earlier, style_of(key[0]).of_differences())} vs previous"
        yield headline(key_name(key), entry_cell(now[key]), TableCell(change))
