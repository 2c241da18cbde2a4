"""Finds a delimited file's header: the first line that holds the columns that the user named."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from daskeval.errors import InputError
from daskeval.sources.formats.cells import first_row, rows_of
from daskeval.sources.formats.dialect import SEPARATORS, Dialect
from daskeval.sources.formats.lines import LINE
from daskeval.sources.formats.quotes import QuoteChecker
from daskeval.sources.formats.scanning import PaddedBytes
from daskeval.sources.formats.shapes import has_number, looks_numeric
from daskeval.sources.names import absent_column, matching

FIRST_ROWS = 200  # those that are taken to show what a file is like

_MOST_LINES_ABOVE = 1000
_MOST_LINES_WITHIN = 8  # a spreadsheet's heading may be wrapped
_MOST_NOTES = 2  # like "threshold,0.5", which may look like rows
_BLANK = re.compile(rb'[\s,;|"]*')
# A line of several cells. A comma after nothing but digits may be a decimal mark.
_SEVERAL_CELLS = re.compile(rb"\s*[^\r\n,;|\t]*[^\d\r\n,;|\t][^\r\n,;|\t]*[,;|\t]|\s*[^\r\n;|\t]*[;|\t]")


class Header(NamedTuple):
    """A header names a file's columns, and settles its dialect."""

    columns: list[str]  # one for each cell of a row; "" where it has no name
    dialect: Dialect
    end: int  # the offset of the first row
    below: bytes  # the first rows, in standard quoting

    def first_rows(self) -> list[list[str]]:
        return [row for _, row in islice(rows_of(self.below, self.dialect), FIRST_ROWS)]


class _SplitLine(NamedTuple):
    """A line's cells under one separator."""

    names_found: int
    cells: list[str]
    dialect: Dialect


def find_header(head: bytes, names: Sequence[str], origin: str, quoting: str | None = None) -> Header | None:
    """Find the line that holds all the names, or explain why there is none. Return None if the text is blank."""
    failures = []
    for line, end in _candidates(head, quoting):
        split = _best_split(line, tuple(names), quoting)
        is_title = len(split.cells) <= 1 and _SEVERAL_CELLS.match(head, end)
        if split.names_found < len(names) or is_title:
            failures.append(split)
            continue
        header = _fitted(split, line, end, head[end:])
        if end > len(line) and _has_data_above(head, header):
            raise InputError(
                f"{origin} has rows of data above its header, as when a file is sorted or files are joined. "
                "Move the header to the top."
            )
        return header
    closest = max(failures, key=lambda split: (split.names_found, len(split.cells) > 1), default=None)
    if closest is None or not any(closest.cells):
        return None
    raise _no_header(closest, names, origin)


def _no_header(closest: _SplitLine, names: Sequence[str], origin: str) -> InputError:
    absent = [name for name in names if not matching(name, closest.cells)]
    is_unseparated = len(closest.cells) == 1 and not closest.names_found and len(names) > 1
    if has_number(closest.cells) and not closest.names_found:
        return InputError(
            f"{origin} has no header with {', '.join(map(repr, names))}. It starts with "
            f"{closest.dialect.separator.join(closest.cells)[:80]!r}. If that is data, name its columns with --names."
        )
    if absent and not is_unseparated:
        return absent_column(origin, absent[0], [cell[:60] for cell in closest.cells])
    return InputError(
        f"{origin} has no header with {', '.join(map(repr, names))}. Its first line is {closest.cells[0][:80]!r}. "
        "A header's names must be separated by commas, semicolons, tabs or bars. If there is none, give --names."
    )


def _candidates(head: bytes, quoting: str | None) -> Iterator[tuple[bytes, int]]:
    """Yield the lines that may be the header, with their ends. Comments come last: NumPy writes its header as one."""
    comments = []
    for match in islice(LINE.finditer(head), _MOST_LINES_ABOVE):
        line = match[0]
        if line.startswith(b"#"):
            comments.append(match)
        elif not _BLANK.fullmatch(line):
            if quoting != "none" and line.count(b'"') % 2:
                yield from _wrapped_line(head, match.start(), match.end())
            yield line, match.end()
    for match in reversed(comments):
        yield match[0], match.end()
        yield match[0].lstrip(b"# "), match.end()


def _wrapped_line(head: bytes, start: int, end: int) -> Iterator[tuple[bytes, int]]:
    """Join a line that leaves a quote open to the next few, if they close it."""
    for more in islice(LINE.finditer(head, end), _MOST_LINES_WITHIN):
        if head.count(b'"', start, more.end()) % 2 == 0:
            yield head[start : more.end()], more.end()
            return


@lru_cache(64)
def _best_split(line: bytes, names: tuple[str, ...], quoting: str | None) -> _SplitLine:
    """Split a line by the separator that gives the most names, and then the most cells."""
    splits = []
    for separator in SEPARATORS:
        dialect = Dialect(separator, quoting)
        cells = first_row(in_standard_quoting(line, dialect), dialect)
        splits.append(_SplitLine(sum(bool(matching(name, cells)) for name in names), cells, dialect))
    return max(splits, key=lambda split: (split.names_found, len(split.cells)))


def in_standard_quoting(lines: bytes, dialect: Dialect) -> bytes:
    """Rewrite Spark's escapes, which Python's parser would misread."""
    if b"\\" not in lines:
        return lines
    return QuoteChecker(dialect).whole_rows(PaddedBytes.of(lines + b"\n")).standard.data.tobytes()


def _has_data_above(head: bytes, header: Header) -> bool:
    """Tell whether several lines above the header have their numbers in the same cells as the first row below."""
    shape = list(map(looks_numeric, first_row(header.below, header.dialect)))
    above = [row for _, row in rows_of(head[: header.end], header.dialect) if not row[0].startswith("#")]
    return any(shape) and sum(list(map(looks_numeric, row)) == shape for row in above) > _MOST_NOTES


def _fitted(split: _SplitLine, line: bytes, end: int, below: bytes) -> Header:
    """Make a header, allowing for the harmless ways in which rows differ from it in width."""
    columns = [" ".join(cell.splitlines()) for cell in split.cells]
    header = Header(columns, split.dialect, end, in_standard_quoting(below, split.dialect))
    width = len(first_row(header.below, header.dialect) or columns)
    if width != len(columns):
        rows = header.first_rows()
        if not any(columns[width:]) and not any(any(row[len(columns) :]) for row in rows):
            columns = (columns + [""] * width)[:width]  # there are separators at the end of the header or the rows
        elif width == len(columns) + 1 and line[:1] == below[:1] == b'"' and _has_row_names(rows, header.dialect):
            columns = ["", *columns]  # R's write.table gives its row names no heading
    return header._replace(columns=columns, dialect=header.dialect._replace(width=len(columns)))


def _has_row_names(rows: list[list[str]], dialect: Dialect) -> bool:
    names = [row[0] for row in rows]
    if dialect.separator == ",":  # where a decimal comma also makes a cell too many
        return names == [str(number + 1) for number in range(len(rows))] and len(rows) > 1
    return len(set(names)) == len(rows)
