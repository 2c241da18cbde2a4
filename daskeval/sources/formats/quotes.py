"""Checks the quotes of delimited text, and rewrites the unusual ones in the standard way for Arrow's parser.

Left to itself, that parser would let a stray quote swallow the rows below it.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from daskeval.compiled import inline, kernel
from daskeval.compiled.instructions import item
from daskeval.sources.formats.dialect import Dialect
from daskeval.sources.formats.scanning import (
    BACKSLASH,
    NEWLINE,
    QUOTE,
    RETURN,
    SPACE,
    PaddedBytes,
    find_marks,
    is_line_end,
    line_start,
)

_RAGGED = 8  # a cell may hide rows if it has as many separators as they would, give or take one in so many


class _Role(IntEnum):
    """What one quote does."""

    STANDARD = 0  # opens a cell, closes it, or is one of a pair within it
    PADDED = 1  # opens a cell after spaces
    ESCAPED = 2  # follows a backslash within a cell, as Spark writes it
    # The roles from here on are irregular.
    INNER = 3  # lies within an unquoted cell, as in 5" disk
    LEADING = 4  # begins an unquoted cell, as in "Heroes" season 2
    RUNAWAY = 5  # runs over lines, to be "closed" in the middle of another cell
    UNCLOSED = 6


class _Reading(NamedTuple):
    """One way to read a text's quotes. The arrays have an item for each quote."""

    offsets: np.ndarray
    roles: np.ndarray
    cell_starts: np.ndarray  # for those that open a cell
    closings: np.ndarray  # for those that open a cell of several lines; otherwise 0
    are_tabular: np.ndarray  # whether such a cell has about as many separators as rows would have

    def irregularity(self) -> int:
        """Weigh the irregular quotes. One that is unclosed counts half, since the text may stop within its cell."""
        irregular = np.count_nonzero(self.roles >= _Role.INNER.value)
        return int(2 * irregular - np.count_nonzero(self.roles == _Role.UNCLOSED.value))


class CheckedRows(NamedTuple):
    """The whole rows at the start of a text, and what is suspicious about their quotes. Offsets are into that text."""

    standard: PaddedBytes  # the rows alone, in standard quoting, on the same lines
    end: int
    runaway: int | None = None  # the first quote that runs over lines and is closed in the middle of a cell
    unclosed: int | None = None
    tabular_cells: tuple[tuple[int, int], ...] = ()  # the two quotes of each cell whose lines may be rows


@inline
def _is_padding(byte: int, separator: int) -> bool:
    return byte != 0 and byte <= SPACE and byte != separator and not is_line_end(byte)


@inline
def _is_escaped(data: np.ndarray, at: int) -> bool:
    """Tell whether an odd number of backslashes come before a quote within a cell."""
    start = at
    while item(data, start - 1) == BACKSLASH:
        start -= 1
    return (at - start) % 2 == 1


@inline
def _closing_quote(data: np.ndarray, quotes: np.ndarray, opening: int, backslashes: bool, roles: np.ndarray) -> int:
    """From the index of a quote that opens a cell, go to that of the one that closes it, or past the last."""
    index = opening + 1
    while index < len(quotes):
        at = item(quotes, index)
        if backslashes and _is_escaped(data, at):
            roles[index] = _Role.ESCAPED.value
            index += 1
        elif item(data, at + 1) == QUOTE:
            index += 2
        else:
            break
    return index


@inline
def _count_breaks(data: np.ndarray, start: int, end: int) -> int:
    """Count the line ends in a stretch, but not those of empty lines."""
    count = 0
    for at in range(start, end):
        count += is_line_end(item(data, at)) & (not is_line_end(item(data, at - 1)))
    return count


@inline
def _count_byte(data: np.ndarray, start: int, end: int, byte: int) -> int:
    count = 0
    for at in range(start, end):
        count += item(data, at) == byte
    return count


@kernel
def _find_roles(data: np.ndarray, size: int, separator: int, width: int, backslashes: bool, reading: _Reading) -> None:
    """Fill in a reading of the quotes, cell by cell."""
    quotes, roles, cell_starts, closings, are_tabular = reading
    index = 0
    while index < len(quotes):
        opening = item(quotes, index)
        start = opening
        while start > 0 and _is_padding(item(data, start - 1), separator):
            start -= 1
        if start > 0 and item(data, start - 1) != separator and not is_line_end(item(data, start - 1)):
            roles[index] = _Role.INNER.value
            index += 1
            continue

        last = _closing_quote(data, quotes, index, backslashes, roles)
        closing = item(quotes, last) if last < len(quotes) else size - 1
        end = closing + 1
        while _is_padding(item(data, end), separator):
            end += 1
        if end >= size:
            roles[index] = _Role.UNCLOSED.value
            return

        ends_cell = item(data, end) == separator or is_line_end(item(data, end))
        breaks = _count_breaks(data, opening + 1, closing)
        if not ends_cell and not breaks:
            roles[index] = _Role.LEADING.value
            for inner in range(index + 1, last):  # they are read again
                roles[inner] = _Role.STANDARD.value
            index += 1
            continue
        if not ends_cell:
            roles[index] = _Role.RUNAWAY.value
        elif start < opening:
            roles[index] = _Role.PADDED.value
            cell_starts[index] = start
        if breaks:
            closings[index] = closing
            surplus = _count_byte(data, opening, closing, separator) - breaks * (width - 1)
            are_tabular[index] = abs(surplus) <= breaks * (width - 1) // _RAGGED
        index = last + 1


class QuoteChecker:
    """Finds the whole rows in a delimited file's chunks."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def whole_rows(self, content: PaddedBytes) -> CheckedRows:
        """Check the rows in text that starts with one."""
        data = content.data
        size = len(data) - 1 if data[-1] == RETURN else len(data)  # a newline may follow
        quotes = find_marks(content, b'"')
        if self._dialect.quoting == "none" or not len(quotes):
            end = line_start(data, size)
            return CheckedRows(content.prefix(end), end)
        reading = self._likeliest_reading(content, quotes)
        unclosed = _first(reading, _Role.UNCLOSED)
        end = line_start(data, size if unclosed is None else unclosed)
        for index in np.flatnonzero(reading.closings)[::-1].tolist():  # step back over line breaks within cells
            if reading.closings[index] < end:
                break
            end = min(end, line_start(data, int(reading.offsets[index])))
        tabular = reading.are_tabular & (reading.offsets < end)
        cells = zip(reading.offsets[tabular].tolist(), reading.closings[tabular].tolist(), strict=True)
        standard = _standardised(content, reading, end)
        return CheckedRows(standard, end, _first(reading, _Role.RUNAWAY), unclosed, tuple(cells))

    def guess_end(self, data: bytes) -> int | None:
        """Suppose that the first line break lies between rows, and then within quotes, and see if it matters."""
        breaks = [at for at in (data.find(NEWLINE), data.find(RETURN)) if at >= 0]
        if not breaks:
            return None
        start = min(breaks)
        ends = {self.whole_rows(PaddedBytes.of(first + data[start:])).end for first in (b"x", b'"')}
        ends.discard(0)  # a quote that is never closed was no quote
        return start - 1 + ends.pop() if len(ends) == 1 else None

    def _likeliest_reading(self, content: PaddedBytes, quotes: np.ndarray) -> _Reading:
        """Take `\\"` for an escape if that leaves fewer irregular quotes. The wrong reading all but always has some."""
        quoting = self._dialect.quoting
        reading = self._read(content, quotes, backslashes=quoting == "backslash")
        if quoting is None and reading.irregularity() and _follow_backslash(content.data, quotes):
            return min(reading, self._read(content, quotes, backslashes=True), key=_Reading.irregularity)
        return reading

    def _read(self, content: PaddedBytes, quotes: np.ndarray, backslashes: bool) -> _Reading:
        blanks = (np.zeros(len(quotes), dtype) for dtype in (np.uint8, np.uint32, np.uint32, np.bool_))
        reading = _Reading(quotes, *blanks)
        separator = ord(self._dialect.separator)
        _find_roles(content.padded, len(content.data), separator, self._dialect.width, backslashes, reading)
        return reading


def _follow_backslash(data: np.ndarray, quotes: np.ndarray) -> bool:
    """Tell whether any of the quotes comes right after a backslash."""
    return bool((data[quotes[quotes > 0] - 1] == BACKSLASH).any())


def _first(reading: _Reading, role: _Role) -> int | None:
    found = reading.offsets[reading.roles == role.value]
    return int(found[0]) if len(found) else None


def _standardised(content: PaddedBytes, reading: _Reading, end: int) -> PaddedBytes:
    """Rewrite the first `end` bytes so that a standard parser reads their quotes as `reading` does."""
    roles = reading.roles[: np.searchsorted(reading.offsets, np.uint32(end))]
    padded, escaped, leading = (
        np.flatnonzero(roles == role.value) for role in (_Role.PADDED, _Role.ESCAPED, _Role.LEADING)
    )
    if not (len(padded) or len(escaped) or len(leading)):
        return content.prefix(end)
    data = content.data[:end].copy()
    data[reading.offsets[padded]] = SPACE  # the spaces move inside the quotes, and are trimmed later
    data[reading.cell_starts[padded]] = QUOTE
    data[reading.offsets[escaped] - 1] = QUOTE
    data = np.insert(data, reading.offsets[leading].astype(np.int64), SPACE)  # after a space, a quote is only text
    return PaddedBytes.of(data)
