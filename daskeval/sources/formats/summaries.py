"""Finds the rows of totals and averages that people add to a table, and that are not data.

A word alone proves little, since `total` may be a class and `Total` a company. So a row in the middle of a file must
also hold the sums of its neighbours. Less is asked of the rows that close a file.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from daskeval.sources.blocks import BadValue, Notation
from daskeval.sources.formats.cells import first_row, read_columns, rows_of
from daskeval.sources.formats.dialect import Dialect
from daskeval.sources.formats.lines import LINE, after_last_line
from daskeval.sources.formats.scanning import PaddedBytes, gather, line_start
from daskeval.sources.formats.shapes import Row, has_number, holds_numbers, is_word
from daskeval.sources.formats.stems import find_cells
from daskeval.sources.values.buffers import flags, from_texts
from daskeval.sources.values.numbers import to_numbers

# These patterns serve both Python and Arrow.
_GAP = r"[ -/:-@\[-`{-~：]"
_TOTAL = (
    r"(?:grand |sub[- ]?|sous-)?tota(?:ls?|le|al|ux)(?: général| general| geral)?|sum(?:me|ma|a)?|somme|gesamt[a-z]*"
    r"|zwischensumme|insgesamt|итого|всего|[合总總総小][计計]|합계|Σ"
)
_MEAN = r"average|avg|mean|overall|mittelwert|moyenne|平均值?"
_IS_TOTAL = rf"(?i)^{_GAP}*(?:{_TOTAL}){_GAP}*(?:\(.*\){_GAP}*)?$"
_SAYS_TOTAL, _SAYS_MEAN = (rf"(?i)^(?:.*{_GAP})?(?:{words})(?:{_GAP}.*)?$" for words in (_TOTAL, _MEAN))
_IS_SUMMARY = (
    rf"(?i)^{_GAP}*(?:grand )?(?:{_TOTAL}|{_MEAN}|median|all|count|min|max|std)(?:{_GAP}.*)?$|^.* total{_GAP}*$"
)
# Three bytes of each word, by which a whole file can be searched quickly.
_TOTAL_STEMS = (b"ota", b"sum", b"omm", b"amt", "го".encode()[1:], *(sign.encode() for sign in "计計계"))
_MEAN_STEMS = (b"era", b"mea", "均".encode())

_JUDGED_PER_CHUNK = 5
_ENOUGH_DATA_ROWS = 16  # after so many rows with a word have proved to be data, the word is data
_FEWEST_TERMS = 2
_MANY_TERMS = 8
_ORDINARY_ROWS = 30  # so many show how large a column's numbers get
_OUTLIER_FACTOR = 3
_TAIL = 1 << 17  # bytes that a closing row is compared with
_LAST_LINES = 6
_LAST_BYTES = 4096


class _Run:
    """A run is a stretch of consecutive rows, which another row may sum up."""

    def __init__(self, text: bytes, dialect: Dialect, notation: Notation) -> None:
        self.columns = read_columns(PaddedBytes.of(text).buffer, dialect, range(dialect.width), strict=False)
        self._notation = notation

    def numbers(self, column: int) -> np.ndarray:
        """Return a column's numbers without the missing ones. There are none if it holds anything else."""
        cells = self.columns[column]
        try:
            to_numbers(cells[:_MANY_TERMS], self._notation)  # failing on every row of a column is slow
            numbers = to_numbers(cells, self._notation)
        except BadValue:
            return np.zeros(0)
        return numbers[np.isfinite(numbers)]

    def holds_numbers(self, column: int) -> bool:
        return len(self.numbers(column)) >= _FEWEST_TERMS

    def holds(self, column: int, cell: str) -> bool:
        return pc.equal(self.columns[column], from_texts([cell])[0]).true_count > 0

    def beside(self, row: Row) -> list[tuple[float, np.ndarray]]:
        """Pair each number of a row with the numbers that the run has in its column."""
        shown = {column: _value(cell, self._notation.mark) for column, cell in enumerate(row)}
        pairs = [(value, self.numbers(column)) for column, value in shown.items() if value is not None]
        return [(value, terms) for value, terms in pairs if len(terms) >= _FEWEST_TERMS]


@dataclass
class _Wording:
    """One way to label a summary row, and how the file's rows with such a label have turned out so far."""

    pattern: str
    stems: tuple[bytes, ...]
    is_mean: bool = False
    summaries: int = 0
    data_rows: int = 0
    rows_since: np.ndarray | None = None  # the last chunk's text, from its last such label on


class SummaryFinder:
    """Searches the chunks of one part of a file, in order. All text is in standard quoting."""

    def __init__(self, dialect: Dialect, notation: Notation) -> None:
        self._dialect = dialect
        self._notation = notation
        self._wordings = [
            _Wording(_IS_TOTAL, _TOTAL_STEMS),
            _Wording(_SAYS_TOTAL, _TOTAL_STEMS),
            _Wording(_SAYS_MEAN, _MEAN_STEMS, is_mean=True),
        ]
        self._previous = np.zeros(0, np.uint8)

    def find(self, rows: PaddedBytes, ends_file: bool, file_bytes: int) -> tuple[int, Row] | None:
        """Return a summary row and its offset, which is negative if it lies in the chunk before.

        `file_bytes` counts the bytes of all the file's rows, up to the end of these.
        """
        found = self._find_labelled(rows)
        if found is None and ends_file:
            found = self._find_closing(rows.data, file_bytes)
        self._previous = rows.data
        return found

    def _run(self, text: bytes) -> _Run:
        return _Run(text, self._dialect, self._notation)

    def _find_labelled(self, rows: PaddedBytes) -> tuple[int, Row] | None:
        wordings = [wording for wording in self._wordings if wording.data_rows < _ENOUGH_DATA_ROWS]
        stems = frozenset().union(*(wording.stems for wording in wordings))
        starts, lengths = find_cells(rows, stems, self._dialect.separator)
        cells = gather(rows, starts, lengths) if len(starts) else None
        for wording in wordings:
            above = self._previous if wording.rows_since is None else wording.rows_since
            wording.rows_since = None
            if cells is None:
                continue
            labels = np.unique(starts[flags(pc.match_substring_regex(cells, wording.pattern))])
            found = self._judge_labels(rows.data, labels.tolist(), wording, above) if len(labels) else None
            if found:
                return found
        return None

    def _judge_labels(
        self, data: np.ndarray, labels: list[int], wording: _Wording, earlier: np.ndarray
    ) -> tuple[int, Row] | None:
        """Judge the first few rows that have a label. They are summaries if most such rows of the file are."""
        text = data.tobytes()
        starts = sorted({line_start(data, label) for label in labels[: _JUDGED_PER_CHUNK + 1]})
        above = earlier.tobytes() + text[: starts[0]]
        first_summary = None
        for start, following in zip(starts[:_JUDGED_PER_CHUNK], [*starts[1:], len(text)], strict=False):
            end = _line_end(text, start)
            row = first_row(text[start:end], self._dialect)
            below = text[end:following]
            verdict = self._is_summary(row, wording, above, below)
            if verdict:
                wording.summaries += 1
                first_summary = first_summary or (start, row)
            elif verdict is not None:
                wording.data_rows += 1
            above = below
        wording.rows_since = data[_line_end(text, labels[-1]) :]
        return first_summary if wording.summaries > wording.data_rows else None

    def _is_summary(self, row: Row, wording: _Wording, above: bytes, below: bytes) -> bool | None:
        """Compare a labelled row with the runs up to the next such rows. Return None if there is no telling."""
        if len(row) != self._dialect.width or not has_number(row):
            return None
        labels = [column for column, cell in enumerate(row) if re.match(wording.pattern, cell)]
        runs = [self._run(above), self._run(below)]
        pairs_of_runs = [run.beside(row) for run in runs]
        if any(_sums_up(pairs, wording.is_mean) for pairs in pairs_of_runs):
            return True
        if not wording.is_mean:
            around = self._run(above[-_TAIL:] + below[:_TAIL])
            if any(map(around.holds_numbers, labels)) or _is_outlier(around.beside(row)):
                return True
        return False if any(pairs_of_runs) else None

    def _find_closing(self, data: np.ndarray, file_bytes: int) -> tuple[int, Row] | None:
        tail = (self._previous[-_TAIL:].tobytes() + data[-_TAIL:].tobytes())[-_TAIL:]
        is_whole = file_bytes <= _TAIL
        last_rows = self._last_rows(tail)
        for index, (start, row) in enumerate(last_rows):
            earlier = [each for _, each in last_rows[:index]]
            later = [each for _, each in last_rows[index + 1 :] if has_number(each)]
            labels = [column for column, cell in enumerate(row) if re.match(_IS_SUMMARY, cell)]
            labels = [column for column in labels if all(re.match(_IS_SUMMARY, each[column]) for each in later)]
            may_be_unnamed = not later and has_number(row) and _stands_out(row, earlier, self._notation.mark)
            if not (labels or may_be_unnamed):
                continue
            run = self._run(tail[:start])
            is_named = any(_is_closing_label(row, column, run, later, is_whole) for column in labels)
            if is_named or (may_be_unnamed and _is_unnamed_total(row, run, is_whole)):
                return len(data) - len(tail) + start, row
        return None

    def _last_rows(self, tail: bytes) -> list[tuple[int, Row]]:
        """Return the last few lines that are not blank with their offsets, as rows of the header's width."""
        end = len(tail.rstrip(b' \t\r\n,;|"'))
        start = after_last_line(tail[: max(end - _LAST_BYTES, 0)])
        lines = tail[start:end].splitlines(keepends=True)
        start += sum(map(len, lines[:-_LAST_LINES]))
        starts = np.cumsum([start, *map(len, lines[-_LAST_LINES:])]).tolist()
        blanks = [""] * self._dialect.width
        rows = rows_of(tail[start : _line_end(tail, end)], self._dialect)
        return [(starts[above], (row + blanks)[: len(blanks)]) for above, row in rows]


def _line_end(text: bytes, at: int) -> int:
    return next(LINE.finditer(text, at)).end()


def _is_closing_label(row: Row, column: int, above: _Run, later: Sequence[Row], is_whole: bool) -> bool:
    """Tell whether a word like `Total` or `Median`, in one of a file's last rows, labels a summary."""
    word = row[column]
    if above.holds(column, word) or any(word == each[column] for each in later):  # as a class or a slice would be
        return False
    if re.match(_IS_TOTAL, word):
        is_alone = sum(map(bool, row)) == 1 < len(row)
        return len(above.columns[0]) > 0 and (has_number(row) or is_alone)
    if not has_number(row):
        return False
    if re.match(_SAYS_MEAN, word) and _sums_up(above.beside(row), is_mean=True):
        return True
    return not is_whole or above.holds_numbers(column)


def _stands_out(row: Row, above: Sequence[Row], mark: str) -> bool:
    """Test quickly whether a last row has a gap, a word among numbers, or a fraction as large as those above it."""
    for column, cell in enumerate(row):
        value = _value(cell, mark)
        if not cell and all(each[column] for each in above):
            return True
        if is_word(cell) and holds_numbers(above, column):
            return True
        if value and value % 1 and abs(value) >= sum(abs(_value(each[column], mark) or 0) for each in above):
            return True
    return False


def _is_unnamed_total(row: Row, above: _Run, is_whole: bool) -> bool:
    """Tell whether a last row holds sums, though its label is blank or in a language that is not listed."""
    if len(above.columns[0]) <= _FEWEST_TERMS:
        return False
    has_gap = any(not cell and not cells.null_count for cell, cells in zip(row, above.columns, strict=True))
    is_odd = has_gap or any(is_word(cell) and above.holds_numbers(column) for column, cell in enumerate(row))
    pairs = [(value, terms[terms != 0]) for value, terms in above.beside(row)]
    pairs = [(value, terms) for value, terms in pairs if len(terms) >= _FEWEST_TERMS]
    if not is_whole:
        return is_odd and any(terms.min() > 0 and value >= terms.sum() for value, terms in pairs)
    is_telling = any(_is_precise(value) and len(terms) >= _MANY_TERMS for value, terms in pairs)
    are_sums = [_is_near(value, terms.sum()) for value, terms in pairs]
    return (is_odd or is_telling) and bool(are_sums) and all(are_sums)


def _sums_up(pairs: list[tuple[float, np.ndarray]], is_mean: bool) -> bool:
    """Tell whether most of a row's numbers, or one with too many digits for chance, are sums or means."""
    matched = []
    for value, terms in pairs:
        if _is_near(value, terms.mean() if is_mean else terms.sum()) and (_is_precise(value) or value not in terms):
            matched.append(value)
    return 2 * len(matched) > len(pairs) or any(map(_is_precise, matched))


def _is_outlier(pairs: list[tuple[float, np.ndarray]]) -> bool:
    """Tell whether a number dwarfs its column, as a sum does even if not all of its terms are at hand."""
    return any(
        len(terms) >= _ORDINARY_ROWS and abs(value) > _OUTLIER_FACTOR * np.abs(terms).max() > 0
        for value, terms in pairs
    )


def _is_precise(value: float) -> bool:
    """Tell whether a number is a fraction of three digits or more."""
    return value % 1 != 0 and len(str(value).strip("-0.").replace(".", "")) >= 3


def _is_near(shown: float, exact: float) -> bool:
    """Tell whether `shown` is `exact`, perhaps rounded to no fewer than three digits."""
    roundings = [float(f"{exact:.{digits}g}") for digits in range(3, 10)]
    return math.isclose(shown, exact, rel_tol=1e-9) or shown in roundings


def _value(cell: str, mark: str) -> float | None:
    if not cell[-1:].isdigit():
        return None
    try:
        value = float(cell.replace(".", "").replace(",", ".") if mark == "," else cell.replace(",", ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
