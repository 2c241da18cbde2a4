"""Finds a delimited file's header: the first line that holds the columns that the user named."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from daskeval.errors import InputError
from daskeval.sources.blocks import Notation
from daskeval.sources.formats.lines import LINE
from daskeval.sources.formats.summaries import is_number
from daskeval.sources.names import absent_column, matching
from daskeval.sources.values.buffers import from_texts

SEPARATORS = ",\t;|"
_MOST_LINES = 1000  # above the header
_LINES_IN_HEADER = 8  # a spreadsheet's heading may be wrapped
_MOST_NOTES = 2  # like "threshold,0.5", which may look like rows
_EVIDENCE_ROWS = 200
_ESCAPED_QUOTE = re.compile(rb'\\"\w')  # in standard quoting, a quote is never followed by a letter there
_BLANK = re.compile(rb'[\s,;|"]*')


class Header(NamedTuple):
    columns: list[str]  # one for each cell of a row; "" where it has no name
    separator: str
    line: bytes  # as written
    end: int  # the offset of the first row
    notation: Notation
    backslashes: bool  # quotes within quotes are written \", as Spark does


def rows_of(data: bytes, separator: str, backslashes: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the count of lines before it. Slow, so for a few rows or for a message."""
    lines = (match[0].decode(errors="replace") for match in LINE.finditer(data))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, escapechar="\\" if backslashes else None)
    before = 0
    with suppress(csv.Error):  # a cell of more than 128 kB
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield before, cells
            before = reader.line_num


@lru_cache(64)
def _best_split(line: bytes, names: tuple[str, ...]) -> tuple[int, int, str, list[str]]:
    """How many names a line holds and in how many cells, by the separator that gives the most."""
    splits = []
    for separator in SEPARATORS:
        _, cells = next(rows_of(line, separator), (0, []))
        splits.append((sum(bool(matching(name, cells)) for name in names), len(cells), separator, cells))
    return max(splits, key=lambda split: split[:2])


def _candidates(head: bytes) -> Iterator[tuple[bytes, int]]:
    """Lines that may be the header, each with its end. Comments come last: NumPy writes its header as one."""
    comments = []
    for match in islice(LINE.finditer(head), _MOST_LINES):
        line, end = match[0], match.end()
        if line.startswith(b"#"):
            comments.append((line, end))
        elif not _BLANK.fullmatch(line):
            if line.count(b'"') % 2:
                for more in islice(LINE.finditer(head, end), _LINES_IN_HEADER):
                    if head.count(b'"', match.start(), more.end()) % 2 == 0:
                        yield head[match.start() : more.end()], more.end()
                        break
            yield line, end
    for line, end in reversed(comments):
        yield line, end
        yield line.lstrip(b"# "), end


def find_header(head: bytes, names: Sequence[str], origin: str) -> Header | None:
    """None if the text is blank. `names` leaves out those that folders supply."""
    names = tuple(names)
    best = None
    for line, end in _candidates(head):
        found, width, separator, cells = _best_split(line, names)
        if found == len(names) and (width > 1 or not _precedes_wider_rows(head[end:])):
            header = _fitted(cells, separator, line, end, head[end:], names)
            if end > len(line) and _has_data_above(head, header):
                raise InputError(
                    f"{origin} has rows of data above its header, as when a file is sorted or files are joined. "
                    "Move the header to the top."
                )
            return header
        if best is None or (found, width > 1) > best[0]:
            best = (found, width > 1), cells
    if best is None or not any(best[1]):
        return None
    (found, has_separator), cells = best
    name = next((name for name in names if not matching(name, cells)), None)
    if name is None or (not has_separator and not found and len(names) > 1):
        raise InputError(
            f"{origin} has no header with {', '.join(map(repr, names))}. Its first line is {cells[0][:80]!r}. "
            "Columns must be named, and separated by commas, semicolons, tabs or bars."
        )
    raise absent_column(origin, name, [cell[:60] for cell in cells])


def _has_data_above(head: bytes, header: Header) -> bool:
    """Whether several lines above the header have their numbers in the same cells as the first row below."""
    _, first = next(rows_of(head[header.end :], header.separator), (0, []))
    shape = list(map(is_number, first))
    above = [row for _, row in rows_of(head[: header.end], header.separator) if not row[0].startswith("#")]
    return any(shape) and sum(list(map(is_number, row)) == shape for row in above) > _MOST_NOTES


def _precedes_wider_rows(rest: bytes) -> bool:
    """A line of one cell is a title, unless the file has just one column."""
    return bool(re.match(rb"\s*[^\r\n,;|\t]*[^\d\r\n,;|\t][^\r\n,;|\t]*[,;|\t]|\s*[^\r\n;|\t]*[;|\t]", rest))


def _fitted(cells: list[str], separator: str, line: bytes, end: int, rest: bytes, names: Sequence[str]) -> Header:
    """Allow for the harmless ways in which rows differ in width from their header."""
    columns = [" ".join(cell.splitlines()) for cell in cells]
    backslashes = b"\\" in rest and _ESCAPED_QUOTE.search(rest) is not None
    first = next(rows_of(rest, separator, backslashes), (0, columns))[1]
    if len(first) != len(columns):
        rows = [row for _, row in islice(rows_of(rest, separator), _EVIDENCE_ROWS)]
        if not any(columns[len(first) :]) and not any(cell for row in rows for cell in row[len(columns) :]):
            columns = [*columns, *[""] * len(first)][: len(first)]  # separators at the end of the header or the rows
        elif len(first) == len(columns) + 1 and line[:1] == rest[:1] == b'"' and _has_row_names(rows, separator):
            columns = ["", *columns]  # R's write.table gives its row names no heading
    return Header(
        columns, separator, line.rstrip(b"\r\n"), end, _notation(columns, separator, rest, names), backslashes
    )


def _has_row_names(rows: list[list[str]], separator: str) -> bool:
    names = [row[0] for row in rows]
    if separator == ",":  # where a decimal comma also makes a cell too many
        return names == [str(number + 1) for number in range(len(rows))] and len(rows) > 1
    return len(set(names)) == len(rows)


def _notation(columns: list[str], separator: str, rest: bytes, names: Sequence[str]) -> Notation:
    usual = "," if separator == ";" else "."
    unusual = {";": rb"\.\d", ",": rb'"[-+\d.]+,\d'}.get(separator, rb",\d")
    if not re.search(unusual, rest[: _EVIDENCE_ROWS * 256]):
        return Notation(usual)
    from daskeval.sources.values.numerals import decimal_marks

    named = {index for name in names for index in matching(name, columns)}
    rows = islice(rows_of(rest, separator), _EVIDENCE_ROWS)
    marks = decimal_marks(from_texts([row[index] for _, row in rows for index in named if index < len(row)]))
    return Notation(next(iter(marks)) if len(marks) == 1 else usual)
