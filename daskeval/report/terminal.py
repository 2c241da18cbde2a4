"""Results, histories and the list of metrics as text."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TextIO

from daskeval.report.digest import EXCERPT, Decision, digest_of
from daskeval.report.facts import Reportable, facts_of
from daskeval.report.screen import Screen
from daskeval.report.tables.history import history_table, not_passed_table
from daskeval.results.stored import Document

_LINES_IN_VIEW = 40
_MOST_METRICS = 40
_MOST_RUNS = 60
_USUAL_COLUMNS = 80
_FEWEST_COLUMNS = 40
_DIRECTION_WIDTH = len("higher  ")


def print_result(result: Reportable, file: TextIO | None = None) -> None:
    _print(_write_result, result, file)


def print_history(history: Document, file: TextIO | None = None) -> None:
    _print(_write_history, history, file)


def print_catalogue(entries: Sequence[Document], file: TextIO | None = None) -> None:
    _print(_write_catalogue, entries, file)


def as_text(result: Reportable, columns: int = _USUAL_COLUMNS) -> str:
    screen = Screen(columns)
    _write_result(screen, result)
    return str(screen)


def _print(write: Callable[[Screen, Any], None], subject: Any, file: TextIO | None) -> None:
    file = file or sys.stdout
    coloured = file.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    screen = Screen(max(_columns(file), _FEWEST_COLUMNS), coloured)
    write(screen, subject)
    encoding = file.encoding or "utf-8"
    print(str(screen).encode(encoding, "backslashreplace").decode(encoding), file=file)


def _columns(file: TextIO) -> int:
    with suppress(KeyError, ValueError):
        return int(os.environ["COLUMNS"])
    if not file.isatty():
        return _USUAL_COLUMNS
    return os.get_terminal_size(file.fileno()).columns or _USUAL_COLUMNS


def _write_result(screen: Screen, result: Reportable) -> None:
    """The conclusion comes last, where the eye is when the run ends. A long result also opens with it, for a log."""
    facts = facts_of(result)
    digest = digest_of(result, _MOST_METRICS)
    screen.prose(facts.title, "strong")
    screen.prose(facts.extent)
    tables = [*digest.totals, *digest.details, *reversed(digest.grounds)]
    if sum(len(table.rows) for table in tables) > _LINES_IN_VIEW:
        screen.gap()
        _write_decision(screen, digest.decision)
        screen.notes(digest.conclusions, tone="")
    for table in tables:
        screen.table(table)
    screen.gap()
    screen.notes((f"Note: {remark}" for remark in facts.first_remarks(EXCERPT)), tone="doubt")
    screen.gap()
    screen.notes(digest.conclusions, tone="")
    _write_decision(screen, digest.decision)


def _write_decision(screen: Screen, decision: Decision | None) -> None:
    if decision is not None:
        screen.prose(f"{decision.word}: {decision.line}", decision.tone, hanging=2)


def _write_history(screen: Screen, history: Document) -> None:
    if not history["runs"]:
        screen.prose("No runs.")
    runs = history["runs"][-_MOST_RUNS:]
    screen.table(history_table(history, runs, _MOST_METRICS, {}))
    screen.table(not_passed_table(history["runs"], {}, EXCERPT))


def _write_catalogue(screen: Screen, entries: Sequence[Document]) -> None:
    """The metrics are grouped by task, so that each definition has the rest of its line."""
    name_width = max(len(_starred_name(entry)) for entry in entries) + 2
    hanging = min(name_width + _DIRECTION_WIDTH, screen.columns // 2)
    by_task: dict[str, list[Document]] = {}
    for entry in entries:
        by_task.setdefault(entry["task"], []).append(entry)
    for task, own in by_task.items():
        screen.gap()
        screen.prose(task[:1].upper() + task[1:], "strong")
        for entry in own:
            name = _starred_name(entry).ljust(name_width)
            direction = (entry["direction"] or "").ljust(_DIRECTION_WIDTH)
            screen.prose(name + direction + entry["definition"], hanging=hanging)
    screen.gap()
    screen.notes(["* Reported by default. 'higher' and 'lower' say which way is better; @x takes a number."])


def _starred_name(entry: Document) -> str:
    return f"{entry['name']} *" if entry["default"] else str(entry["name"])
