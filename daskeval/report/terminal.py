"""Results as text. This is on every run's clock, so it imports nothing heavy."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TextIO

from daskeval.report import facts
from daskeval.report.outline import SHORT_LIST, Document, Outline, Row
from daskeval.report.ranking import Ranking, full_name
from daskeval.report.screen import Screen
from daskeval.report.tables import decisions, metrics, search
from daskeval.report.tables.history import history_table
from daskeval.report.tables.table import TONES

_EXCERPT = 10  # of a list that is not short
_MOST_METRICS = 40
_LARGEST_MATRIX = 10


def print_result(document: Document, file: TextIO | None = None) -> None:
    _print(_write_result, document, file)


def print_history(history: Document, file: TextIO | None = None) -> None:
    _print(_write_history, history, file)


def print_catalogue(entries: Sequence[Row], file: TextIO | None = None) -> None:
    _print(_write_catalogue, entries, file)


def as_text(document: Document, columns: int = 80) -> str:
    screen = Screen(columns)
    _write_result(screen, document)
    return str(screen)


def _print(write: Callable[[Screen, Any], None], subject: Any, file: TextIO | None) -> None:
    file = file or sys.stdout
    coloured = file.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    screen = Screen(max(_columns(file), 40), coloured)
    write(screen, subject)
    encoding = file.encoding or "utf-8"
    print(str(screen).encode(encoding, "backslashreplace").decode(encoding), file=file)


def _columns(file: TextIO) -> int:
    with suppress(KeyError, ValueError):
        return int(os.environ["COLUMNS"])
    return (file.isatty() and os.get_terminal_size(file.fileno()).columns) or 80


def _list_length(total: int) -> int:
    return total if total <= SHORT_LIST else _EXCERPT


def _write_result(screen: Screen, document: Document) -> None:
    """The conclusion comes last, where the eye is when the run ends."""
    screen.prose(facts.title(document), "strong")
    screen.prose(facts.extent(document))
    if document.get("command") == "cv":
        _write_search(screen, document)
    else:
        _write_evaluation(screen, document)


def _write_evaluation(screen: Screen, document: Document) -> None:
    outline = Outline(document)
    screen.table(metrics.totals_table(outline))
    screen.table(metrics.comparison_table(outline))
    if matrix := outline.confusions:
        is_small = len(matrix.classes) <= _LARGEST_MATRIX
        table = metrics.confusion_table(matrix) if is_small else metrics.mistakes_table(matrix, _EXCERPT)
        if document.get("threshold") is not None:  # or it passes for that of a metric which chose its own
            table = table._replace(title=f"{table.title} at threshold {document['threshold']:g}")
        screen.table(table)
    for breakdown in filter(None, (outline.parts("class"), outline.parts("output"), *outline.slicings)):
        groups = breakdown.shown(_list_length(len(breakdown.groups)))
        screen.table(metrics.breakdown_table(document, breakdown, groups, _MOST_METRICS))
    screen.table(decisions.worse_table(document, _EXCERPT))
    screen.table(decisions.gates_table(document, _EXCERPT))
    _write_remarks(screen, document)
    screen.gap()
    screen.notes(decisions.nothing_worse(document, bool(outline.slicings)), tone="")
    if verdict := document.get("verdict"):
        screen.prose(f"{verdict.upper()}: {decisions.verdict_reason(document)}", TONES[verdict])


def _write_search(screen: Screen, document: Document) -> None:
    ranking = Ranking(document)
    shown = ranking.shown(_list_length(len(ranking.contenders)))
    screen.table(search.candidates_table(ranking, shown, _MOST_METRICS))
    screen.table(search.winner_table(ranking))
    _write_remarks(screen, document)
    screen.gap()
    screen.prose(f"Chosen: {full_name(ranking.winner.candidate)}", "strong", hanging=2)
    screen.prose(search.choice_reason(ranking))


def _write_remarks(screen: Screen, document: Document) -> None:
    screen.gap()
    screen.notes((f"Note: {remark}" for remark in facts.remarks(document, _EXCERPT)), tone="doubt")


def _write_history(screen: Screen, history: Document) -> None:
    if not history["runs"]:
        screen.prose("No runs.")
    screen.table(history_table(history, history["runs"][-60:], _MOST_METRICS))


def _write_catalogue(screen: Screen, entries: Sequence[Row]) -> None:
    """Grouped by task, so that each definition has the rest of its line."""
    name_width = max(len(entry["name"]) + 2 * bool(entry["default"]) for entry in entries) + 2
    indent = name_width + len("higher  ")
    for task in dict.fromkeys(entry["task"] for entry in entries):
        screen.gap()
        screen.prose(task[:1].upper() + task[1:], "strong")
        for entry in entries:
            if entry["task"] == task:
                name = entry["name"] + (" *" if entry["default"] else "")
                head = f"{name:<{name_width}}{entry['direction'] or '':<8}"
                screen.prose(head + entry["definition"], hanging=min(indent, screen.columns // 2))
    screen.gap()
    screen.notes(["* Reported by default. 'higher' and 'lower' say which way is better; @x takes a number."])
