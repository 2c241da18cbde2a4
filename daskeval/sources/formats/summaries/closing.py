"""Finds a summary among the rows that close a file, even if it has no label."""

import re
from collections.abc import Sequence
from itertools import accumulate

from daskeval.sources.blocks import Notation
from daskeval.sources.formats.cells import fitted, rows_of
from daskeval.sources.formats.dialect import Dialect
from daskeval.sources.formats.lines import after_last_line, line_end
from daskeval.sources.formats.shapes import Row, has_number, holds_numbers, is_word
from daskeval.sources.formats.summaries.sums import (
    FEWEST_TERMS,
    RowRun,
    is_near,
    is_precise,
    number_in,
    sums_up,
)
from daskeval.sources.formats.summaries.words import (
    IS_SUMMARY,
    IS_TOTAL,
    SAYS_MEAN,
)

TAIL = 1 << 17  # bytes that a closing row is compared with

_SUMMARY = re.compile(IS_SUMMARY)
_LAST_LINES = 6
_LAST_BYTES = 4096
_MANY_TERMS = 8


def find_closing_row(tail: bytes, is_whole: bool, dialect: Dialect, notation: Notation) -> tuple[int, Row] | None:
    """Return a summary row at the end of a file's tail, and its offset. `is_whole` if the tail has all the rows."""
    starts, rows = _last_rows(tail, dialect)
    with_numbers = [index for index, row in enumerate(rows) if has_number(row)]
    for index, row in enumerate(rows):
        later = [rows[each] for each in with_numbers if each > index]
        labels = [column for column, cell in enumerate(row) if _SUMMARY.match(cell)]
        labels = [column for column in labels if _all_say_summary(later, column)]
        may_be_unnamed = [index] == with_numbers[-1:] and _stands_out(row, rows[:index], notation.mark)
        if not (labels or may_be_unnamed):
            continue
        above = RowRun(tail[: starts[index]], dialect, notation)
        is_named = any(_is_closing_label(row, column, above, later, is_whole) for column in labels)
        if is_named or (may_be_unnamed and _is_unnamed_total(row, above, is_whole)):
            return starts[index], row
    return None


def _last_rows(tail: bytes, dialect: Dialect) -> tuple[list[int], list[Row]]:
    """Return the offsets and the cells of the last few rows, each made as wide as the header."""
    end = len(tail.rstrip(b' \t\r\n,;|"'))
    start = after_last_line(tail[: max(end - _LAST_BYTES, 0)])
    lines = tail[start : line_end(tail, end)].splitlines(keepends=True)
    line_starts = list(accumulate(map(len, lines), initial=start))[:-1][-_LAST_LINES:]
    found = list(rows_of(b"".join(lines[-_LAST_LINES:]), dialect))
    return [line_starts[lines_above] for lines_above, _ in found], [fitted(row, dialect) for _, row in found]


def _all_say_summary(rows: Sequence[Row], column: int) -> bool:
    return all(_SUMMARY.match(row[column]) for row in rows)


def _is_closing_label(row: Row, column: int, above: RowRun, later: Sequence[Row], is_whole: bool) -> bool:
    """Tell whether a word like `Total` or `Median`, in one of a file's last rows, labels a summary."""
    word = row[column]
    if above.holds(column, word) or any(word == each[column] for each in later):  # as a class or a slice would be
        return False
    if re.match(IS_TOTAL, word):
        is_alone = sum(map(bool, row)) == 1 < len(row)
        return len(above.columns[0]) > 0 and (has_number(row) or is_alone)
    if not has_number(row):
        return False
    if re.match(SAYS_MEAN, word) and sums_up(above.beside(row), is_mean=True):
        return True
    return not is_whole or above.holds_numbers(column)


def _stands_out(row: Row, above: Sequence[Row], mark: str) -> bool:
    """Test quickly whether a last row has a gap, a word among numbers, or a fraction as large as those above it."""
    for column, cell in enumerate(row):
        value = number_in(cell, mark)
        if not cell and all(each[column] for each in above):
            return True
        if is_word(cell) and holds_numbers(above, column):
            return True
        if value and value % 1 and abs(value) >= sum(abs(number_in(each[column], mark) or 0) for each in above):
            return True
    return False


def _is_unnamed_total(row: Row, above: RowRun, is_whole: bool) -> bool:
    """Tell whether a last row holds sums, though its label is blank or in a language that is not listed."""
    if len(above.columns[0]) <= FEWEST_TERMS:
        return False
    has_gap = any(not cell and not cells.null_count for cell, cells in zip(row, above.columns, strict=True))
    is_odd = has_gap or any(is_word(cell) and above.holds_numbers(column) for column, cell in enumerate(row))
    pairs = [(value, terms[terms != 0]) for value, terms in above.beside(row)]
    pairs = [(value, terms) for value, terms in pairs if len(terms) >= FEWEST_TERMS]
    if not is_whole:
        return is_odd and any(terms.min() > 0 and value >= terms.sum() for value, terms in pairs)
    is_telling = any(is_precise(value) and len(terms) >= _MANY_TERMS for value, terms in pairs)
    are_sums = [is_near(value, terms.sum()) for value, terms in pairs]
    return (is_odd or is_telling) and bool(are_sums) and all(are_sums)
