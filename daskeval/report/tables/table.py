"""The description of a table. Its text is already printable and of bounded length."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from daskeval.report.numerals import UNDEFINED, NumberStyle, number, span, upper_bound
from daskeval.report.outline import EvaluationOutline
from daskeval.report.readout import Readout
from daskeval.report.text import sentence, some_of, told_apart
from daskeval.results import Other

Tone = Literal["", "good", "bad", "doubt", "faint", "strong"]

THE_REST = "--format json and --output have them all."
TONES: dict[str | None, Tone] = {
    "pass": "good",
    "better": "good",
    "fail": "bad",
    "worse": "bad",
    "inconclusive": "doubt",
}


class TableColumn(NamedTuple):
    """A column's heading, and how readily it gives way."""

    name: str
    is_text: bool = False
    optional: bool = False  # a narrow terminal may leave it out, and says so
    minor: bool = False  # the same, with no need to say so


class TableCell(NamedTuple):
    """A cell's text and its tone."""

    text: str
    tone: Tone = ""
    detail: str = ""  # small print, where there is room for it
    tip: str = ""  # what the text stands for, which a page shows under the pointer and can be searched by
    link: str = ""


class ReportTable(NamedTuple):
    """A table as both the terminal and the page draw it."""

    title: str
    columns: Sequence[TableColumn]
    rows: Sequence[Sequence[TableCell]]
    notes: Sequence[str] = ()
    is_list: bool = False  # of like things, which a reader may want to sort and search
    order: str = ""  # a sentence on the order of the rows, which holds until a reader sorts them

    def with_names_within(self, most: int) -> "ReportTable":
        """Shorten the cells of text, so that those of a column that differ still do."""
        rows = [list(row) for row in self.rows]
        for position, column in enumerate(self.columns):
            if column.is_text:
                for row, name in zip(rows, told_apart([row[position].text for row in rows], most), strict=True):
                    row[position] = row[position]._replace(text=name)
        return self._replace(rows=rows)

    def without_blank_columns(self) -> "ReportTable":
        kept = [position for position in range(len(self.columns)) if self._has_text(position)]

        def picked(line: Sequence[Any]) -> list[Any]:
            return [line[position] for position in kept]

        return self._replace(columns=picked(self.columns), rows=list(map(picked, self.rows)))

    def _has_text(self, position: int) -> bool:
        return any(row[position].text for row in self.rows)


BLANK = TableCell("")
INTERVAL = TableColumn("95% interval")


def text_columns(*names: str) -> list[TableColumn]:
    return [TableColumn(name, is_text=True) for name in names]


def number_cell(value: float | None, interval: Sequence[float] | None, style: NumberStyle) -> TableCell:
    """Show a number, with its interval in small print."""
    if value is None:
        return TableCell(UNDEFINED, "faint")
    return TableCell(number(value, style), detail=span(interval, style))


def value_cell(readout: Readout) -> TableCell:
    return number_cell(readout.value, readout.interval, readout.style)


def difference_cell(readout: Readout, against: Other) -> TableCell:
    difference = readout.difference(against)
    if difference.value is None:
        return BLANK
    cell = number_cell(difference.value, difference.interval, readout.style.of_differences())
    return cell._replace(tone=TONES.get(difference.judgement, ""))


def model_cell(outline: EvaluationOutline, model: str) -> TableCell:
    """Name a model, where it could be another."""
    return TableCell(outline.model_names[model]) if outline.has_several else BLANK


def rows_cell(rows: int | None) -> TableCell:
    return BLANK if rows is None else TableCell(f"{rows:,}")


def verdict_cell(word: str | None) -> TableCell:
    return TableCell(word or "", TONES.get(word, ""))


def spread_out(cell: TableCell) -> tuple[TableCell, TableCell]:
    """Give a cell's small print a column of its own."""
    return cell._replace(detail=""), TableCell(cell.detail, "faint")


def footnotes(notes: Iterable[tuple[str, str | None]], most: int = 6) -> list[str]:
    """Write each distinct note once, after the names of what it is about."""
    subjects: dict[str, dict[str, None]] = {}
    for subject, note in notes:
        if note:
            subjects.setdefault(note, {})[subject] = None
    lines = [f"{some_of(names)}: {sentence(note)}" for note, names in list(subjects.items())[:most]]
    if len(subjects) > most:
        lines.append(f"{len(subjects) - most:,} more notes are in the JSON result.")
    return lines


def binning_note(error_bounds: Iterable[tuple[str, float | None]], of: str = "") -> list[str]:
    """Say how far binning may have moved the values of some metrics, if at all."""
    largest: dict[str, float] = {}
    for metric, bound in error_bounds:
        if bound:
            largest[metric] = max(bound, largest.get(metric, 0))
    if not largest:
        return []
    return [
        f"Binning moved {of}{some_of(largest)} by at most {upper_bound(max(largest.values()))}; --exact makes that 0."
    ]
