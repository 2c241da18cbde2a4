"""Judges by their shape whether lines are rows of data: where they have numbers, and where words."""

import re
from collections.abc import Sequence

from daskeval.spelling import NULL_SPELLINGS

Row = Sequence[str]

_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[$€£]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)? ?%?|(?i:[-+]?inf\w*|true|false)")
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_RULER = re.compile(r":?[-=]+:?")  # under the headings, as Markdown and database shells draw it
_FEWEST_NUMBERS = 2  # that show what a column holds


def looks_numeric(cell: str) -> bool:
    """Tell whether a cell is a number in any notation, even one that cannot be read."""
    return _NUMERIC.fullmatch(cell) is not None


def has_number(row: Row) -> bool:
    return any(map(looks_numeric, row))


def is_word(cell: str) -> bool:
    return cell not in NULL_SPELLINGS and not looks_numeric(cell)


def holds_numbers(rows: Sequence[Row], column: int) -> bool:
    cells = [row[column] for row in rows if row[column] not in NULL_SPELLINGS]
    return len(cells) >= _FEWEST_NUMBERS and all(map(looks_numeric, cells))


def is_units(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a first row, which has no numbers, says what the columns are measured in, or is a ruler."""
    words = [column for column, cell in enumerate(row) if is_word(cell)]
    if not words or not below:
        return False

    if any(holds_numbers(below, column) for column in words):
        return True

    def has_form(each: Row, form: re.Pattern[str]) -> bool:
        return all(form.fullmatch(each[column]) for column in words)

    is_ruler = has_form(row, _RULER) and any(len(row[column]) > 1 for column in words)  # a lone - may be a class
    form = _RULER if is_ruler else _BRACKETED
    return has_form(row, form) and not any(has_form(each, form) for each in below)


def are_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Tell whether the lines that a quoted cell spans would be rows, if its quotes were ordinary characters.

    The first must be as wide as the header, and most of the others must be that wide and have the same shape.
    """
    first, *others = (line.split(separator) for line in lines if line.strip())
    if len(first) != width:
        return False
    alike = 0
    for row in others:
        pairs = [pair for pair in zip(first, row, strict=False) if all(map(_shows_shape, pair))]
        has_evidence = bool(pairs) or len(others) > 1
        alike += len(row) == width and has_evidence and all(_are_alike(*pair) for pair in pairs)
    return 2 * alike > len(others)


def _shows_shape(cell: str) -> bool:
    return '"' not in cell and cell.strip() not in NULL_SPELLINGS


def _are_alike(one: str, other: str) -> bool:
    """Tell whether two cells could be of one column. Prose gives itself away by the space after a comma."""
    if looks_numeric(one.strip()) or looks_numeric(other.strip()):
        return looks_numeric(one.strip()) and looks_numeric(other.strip())
    return one.startswith(" ") == other.startswith(" ")
