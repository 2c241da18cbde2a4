"""Decides which rows are summaries.

A word alone proves little, since `total` may be a class and `Total` a company. So a row in the middle of a file must
also hold the sums or the means of its neighbours. Less is asked of the rows that close a file.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import pyarrow.compute as pc

from daskeval.sources.blocks import Notation
from daskeval.sources.formats.cells import first_row, fitted, rows_of
from daskeval.sources.formats.dialect import Dialect
from daskeval.sources.formats.lines import after_last_line, count_lines, line_end
from daskeval.sources.formats.scanning import PaddedBytes, line_start
from daskeval.sources.formats.shapes import Row, has_number, holds_numbers, is_word
from daskeval.sources.formats.summaries.sums import RowRun, is_precise, number_in
from daskeval.sources.formats.summaries.words import IS_SUMMARY, IS_TOTAL, SAYS_MEAN, SAYS_TOTAL, possible_labels
from daskeval.sources.values.buffers import flags, stored

NEARBY = 1 << 17  # bytes beside a row that show what ordinary rows are like

_JUDGED_PER_CHUNK = 5
_ENOUGH_DATA_ROWS = 16  # after so many rows with a wording have proved to be data, the wording is data
_LAST_BYTES = 4096
_LAST_LINES = 6  # those that are searched for a closing row


class SummarySearch:
    """Searches the chunks of one part of a file, in order. All text is in standard quoting."""

    def __init__(self, dialect: Dialect, notation: Notation) -> None:
        self._dialect = dialect
        self._notation = notation
        self._summaries: Counter[str] = Counter()  # the rows of each wording that seemed to be summaries
        self._data_rows: Counter[str] = Counter()  # and those that did not

    def labelled_row(self, rows: PaddedBytes, previous: np.ndarray) -> tuple[int, Row] | None:
        """Return a summary row of a chunk, and its offset. `previous` is the text of the chunk before."""
        offsets, cells = possible_labels(rows, self._dialect.separator)
        if not len(cells):
            return None
        cells = cells.dictionary_encode()
        for wording in (IS_TOTAL, SAYS_TOTAL, SAYS_MEAN):
            if self._data_rows[wording] >= _ENOUGH_DATA_ROWS:
                continue
            is_label = flags(pc.match_substring_regex(cells.dictionary, wording))[stored(cells.indices)]
            first_labels = np.unique(offsets[is_label])[: _JUDGED_PER_CHUNK + 1].tolist()
            starts = sorted({line_start(rows.data, label) for label in first_labels})
            found = self._judge(wording, rows.data.tobytes(), starts, previous) if starts else None
            if found:
                return found
        return None

    def closing_row(self, tail: bytes, is_whole: bool) -> tuple[int, Row] | None:
        """Return a summary that closes a file, and its offset. `is_whole` if the tail has all of the file's rows."""
        lines = self._last_lines(tail)
        later_cells: set[str] = set()
        while lines:
            start, row = lines.pop()
            if not (has_number(row) or _is_bare_total(row)):  # a note
                continue
            labels = [column for column, cell in enumerate(row) if re.match(IS_SUMMARY, cell)]
            if not labels:
                just_above = [each for _, each in lines]
                return (start, row) if self._is_unnamed_total(row, just_above, tail[:start], is_whole) else None
            above = self._run(tail[:start])
            for column in labels:
                is_class = row[column] in later_cells or above.holds(column, row[column])
                if not is_class and _is_closing_label(row, column, above, is_whole):
                    return start, row
            later_cells.update(row)
        return None

    def _judge(self, wording: str, text: bytes, starts: list[int], previous: np.ndarray) -> tuple[int, Row] | None:
        """Judge the rows that have a label. One may match by chance, so most such rows of the file must agree."""
        above = previous.tobytes() + text[: starts[0]]
        first_summary = None
        for start, following in zip(starts[:_JUDGED_PER_CHUNK], [*starts[1:], len(text)], strict=False):
            end = line_end(text, start)
            row = first_row(text[start:end], self._dialect)
            below = text[end:following]
            has_figures = len(row) == self._dialect.width and has_number(row)
            if has_figures and self._sums_up(row, wording, above, below):
                self._summaries[wording] += 1
                first_summary = first_summary or (start, row)
            elif has_figures and max(map(count_lines, (above, below))) > 1:  # one row proves nothing
                self._data_rows[wording] += 1
            above = below
        return first_summary if self._summaries[wording] > self._data_rows[wording] else None

    def _sums_up(self, row: Row, wording: str, above: bytes, below: bytes) -> bool:
        """Compare a labelled row with the runs up to the next such rows."""
        is_mean = wording == SAYS_MEAN
        if any(self._run(text).is_summed_up_by(row, is_mean) for text in (above, below)):
            return True
        if is_mean:
            return False
        around = self._run(above[-NEARBY:] + below[:NEARBY])
        labels = [column for column, cell in enumerate(row) if re.match(wording, cell)]
        return any(map(around.holds_numbers, labels)) or around.is_dwarfed_by(row)

    def _last_lines(self, tail: bytes) -> list[tuple[int, Row]]:
        """Return the offsets and the cells of the last few lines, each made as wide as the header."""
        end = len(tail.rstrip(b' \t\r\n,;|"'))
        start = after_last_line(tail[: max(end - _LAST_BYTES, 0)])
        lines = tail[start : line_end(tail, end)].splitlines(keepends=True)
        starts = list(accumulate(map(len, lines), initial=start))[:-1][-_LAST_LINES:]
        rows = rows_of(b"".join(lines[-_LAST_LINES:]), self._dialect)
        return [(starts[lines_above], fitted(row, self._dialect)) for lines_above, row in rows]

    def _is_unnamed_total(self, row: Row, just_above: Sequence[Row], text: bytes, is_whole: bool) -> bool:
        """Tell whether a last row holds the sums of `text`, though its label is blank or in another language."""
        is_odd = _is_odd(row, just_above)
        if not is_whole:
            return is_odd and self._run(text).is_outweighed_by(row)
        stands_out = is_odd or self._is_large(row, just_above)  # this spares most files a second parse
        return stands_out and self._run(text).has_unnamed_total(row, is_odd)

    def _is_large(self, row: Row, above: Sequence[Row]) -> bool:
        """Tell whether a row has a fraction that is as large as those just above it together."""
        for column, cell in enumerate(row):
            value = number_in(cell, self._notation.mark)
            terms = (number_in(each[column], self._notation.mark) or 0 for each in above)
            if value and is_precise(value) and abs(value) >= sum(map(abs, terms)):
                return True
        return False

    def _run(self, text: bytes) -> RowRun:
        return RowRun(text, self._dialect, self._notation)


def _is_closing_label(row: Row, column: int, above: RowRun, is_whole: bool) -> bool:
    """Tell whether a word like `Total` or `Median`, which no other row has, labels a summary."""
    if re.match(IS_TOTAL, row[column]):
        return len(above) > 0
    is_exact = above.is_summed_up_by(row, is_mean=False) or above.is_summed_up_by(row, is_mean=True)
    return is_exact or not is_whole or above.holds_numbers(column)


def _is_bare_total(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) == 1 < len(row) and re.match(IS_TOTAL, filled[0]) is not None


def _is_odd(row: Row, above: Sequence[Row]) -> bool:
    """Tell whether a row has a gap where those above have none, or a word where they have numbers."""
    for column, cell in enumerate(row):
        is_gap = not cell and all(each[column] for each in above)
        if is_gap or (is_word(cell) and holds_numbers(above, column)):
            return True
    return False
