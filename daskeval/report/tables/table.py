"""The description of a table. Its text is already printable and of bounded length."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from daskeval.report.numerals import UNDEFINED, delta_of, number, span
from daskeval.report.outline import Row
from daskeval.report.text import sentence, some_of

THE_REST = "--format json and --output have them all."
TONES = {"pass": "good", "better": "good", "fail": "bad", "worse": "bad", "inconclusive": "doubt"}


class Column(NamedTuple):
    name: str
    is_text: bool = False
    optional: bool = False  # a narrow terminal may leave it out, and says so
    minor: bool = False  # the same, with no need to say so


class Cell(NamedTuple):
    text: str
    tone: str = ""  # good, bad, doubt, faint or strong
    detail: str = ""  # small print, where there is room for it


class Table(NamedTuple):
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    is_list: bool = False  # of like things, which a reader may want to sort and search

    def without_blank_columns(self) -> "Table":
        kept = [place for place in range(len(self.columns)) if any(row[place].text for row in self.rows)]
        rows = [[row[place] for place in kept] for row in self.rows]
        return self._replace(columns=[self.columns[place] for place in kept], rows=rows)


def value_cell(row: Row | None) -> Cell:
    """With its interval in small print."""
    if row is None or row["value"] is None:
        return Cell(UNDEFINED, "faint")
    return Cell(number(row["value"], row["metric"]), detail=span(row["interval"], row["metric"]))


def delta_cell(row: Row | None, change: str) -> Cell:
    if row is None or row["delta"] is None:
        return Cell("")
    metric = delta_of(row["metric"])
    return Cell(number(row["delta"], metric), TONES.get(change, ""), span(row["delta_interval"], metric))


def spread_out(cell: Cell) -> tuple[Cell, Cell]:
    """A cell and its small print as two columns."""
    return cell._replace(detail=""), Cell(cell.detail, "faint")


def judged(word: str | None) -> Cell:
    return Cell(word or "", TONES.get(word or "", ""))


def footnotes(notes: Iterable[tuple[str, str | None]], most: int = 6) -> list[str]:
    """Each distinct note once, after the names of what it is about."""
    subjects: dict[str, dict[str, None]] = {}
    for subject, note in notes:
        if note:
            subjects.setdefault(note, {})[subject] = None
    lines = [f"{some_of(names)}: {sentence(note)}" for note, names in list(subjects.items())[:most]]
    return lines if len(subjects) <= most else [*lines, f"{len(subjects) - most:,} more notes are in the JSON result."]
