"""Results, histories and the list of metrics as text."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TextIO

from daskeval.report.facts import Reportable, facts_of
from daskeval.report.outline import EvaluationOutline
from daskeval.report.screen import Screen
from daskeval.report.search_outline import SearchOutline
from daskeval.report.tables import decisions, metrics, search
from daskeval.report.tables.history import history_table
from daskeval.report.tables.table import TONES
from daskeval.report.text import SHORT_LIST
from daskeval.results import EvaluationResult
from daskeval.results.stored import Document

_EXCERPT = 10  # of a list that is not short
_MOST_METRICS = 40
_MOST_RUNS = 60
_LARGEST_MATRIX = 10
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


def _list_length(total: int) -> int:
    return total if total <= SHORT_LIST else _EXCERPT


def _write_result(screen: Screen, result: Reportable) -> None:
    """The conclusion comes last, where the eye is when the run ends."""
    facts = facts_of(result)
    screen.prose(facts.title, "strong")
    screen.prose(facts.extent)
    remarks = facts.first_remarks(_EXCERPT)
    if isinstance(result, EvaluationResult):
        _write_evaluation(screen, EvaluationOutline(result), remarks)
    else:
        _write_search(screen, SearchOutline(result), remarks)


def _write_evaluation(screen: Screen, outline: EvaluationOutline, remarks: Sequence[str]) -> None:
    result = outline.result
    screen.table(metrics.totals_table(outline))
    screen.table(metrics.comparison_table(outline))
    _write_confusions(screen, outline)
    for breakdown in (*outline.by_target, *outline.by_slice):
        members = breakdown.shown(_list_length(len(breakdown.members)))
        screen.table(metrics.breakdown_table(outline, breakdown, members, _MOST_METRICS))
    screen.table(decisions.worse_table(result, _EXCERPT))
    screen.table(decisions.gates_table(result, _EXCERPT))
    _write_remarks(screen, remarks)
    screen.notes(decisions.nothing_worse(result), tone="")
    if result.verdict is not None:
        screen.prose(f"{result.verdict.upper()}: {decisions.verdict_reason(result)}", TONES[result.verdict])


def _write_confusions(screen: Screen, outline: EvaluationOutline) -> None:
    confusions = outline.confusions
    if confusions is None:
        return
    is_small = len(confusions.classes) <= _LARGEST_MATRIX
    table = metrics.confusion_table(confusions) if is_small else metrics.mistakes_table(confusions, _EXCERPT)
    threshold = outline.result.threshold
    if threshold is not None:  # or it passes for that of a metric which chose its own
        table = table._replace(title=f"{table.title} at threshold {threshold:g}")
    screen.table(table)


def _write_search(screen: Screen, outline: SearchOutline, remarks: Sequence[str]) -> None:
    shown = outline.shown(_list_length(len(outline.contenders)))
    screen.table(search.candidates_table(outline, shown, _MOST_METRICS))
    screen.table(search.winner_table(outline))
    _write_remarks(screen, remarks)
    screen.prose(f"Chosen: {outline.winner.full_name}", "strong", hanging=2)
    screen.prose(search.choice_reason(outline))


def _write_remarks(screen: Screen, remarks: Sequence[str]) -> None:
    screen.gap()
    screen.notes((f"Note: {remark}" for remark in remarks), tone="doubt")
    screen.gap()


def _write_history(screen: Screen, history: Document) -> None:
    if not history["runs"]:
        screen.prose("No runs.")
    screen.table(history_table(history, history["runs"][-_MOST_RUNS:], _MOST_METRICS))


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
