"""Splits delimited text into rows and cells.

Arrow's parser lets an unclosed quote swallow rows, takes a row of bare separators for data, and cannot tell where in a
chunk it failed. This one is strict about all that.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daskeval.compiled import inline, kernel
from daskeval.compiled.instructions import item
from daskeval.sources.formats.cells import find_marks, gather, padded, trimmed
from daskeval.sources.formats.header import Header
from daskeval.sources.formats.lines import after_last_line
from daskeval.sources.formats.quotes import QUOTE, unquoted

_SPACE = ord(" ")
_BOM_START, _BOM_SIZE = 0xEF, 3


class Fault(IntEnum):
    NONE = 0
    WIDTH = 1  # a row has more or fewer cells than the header
    QUOTE = 2  # a quote is not closed where it should be
    HEADER = 3  # a row repeats the header


class Rows(NamedTuple):
    data: np.ndarray  # without the quotes around cells
    starts: np.ndarray  # (wanted columns, rows): where each cell lies, without its padding
    lengths: np.ndarray
    end: int  # of the last whole row
    fault: Fault  # the first
    fault_at: int

    def cells(self, slot: int) -> pa.Array:
        return gather(self.data, self.starts[slot], self.lengths[slot])


@inline
def _is_blank(data: np.ndarray, start: int, end: int, separators: int, separator: int) -> bool:
    """Any separator beyond those that part the row's cells was within quotes."""
    while start < end and (item(data, start) <= _SPACE or item(data, start) == separator):
        separators -= item(data, start) == separator
        start += 1
    return start == end and (separators == 0 or separator <= _SPACE)


@inline
def _is_header(written: np.ndarray, start: int, end: int, header: np.ndarray) -> bool:
    start += _BOM_SIZE * (item(written, start) == _BOM_START)
    same = 0
    while same < len(header) and item(written, start + same) == item(header, same):
        same += 1
    return same == len(header) and start + same == end


@kernel
def _split(
    written: np.ndarray,
    data: np.ndarray,
    marks: np.ndarray,
    separator: int,
    header: np.ndarray,
    width: int,
    places: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> tuple[int, int, int, int, int]:
    """Returns the count and the end of the rows, and the first fault with the span of its row. It stops at a quote."""
    rows = row_start = first = fault = fault_start = fault_end = 0
    for index in range(len(marks)):
        at = item(marks, index)
        if item(data, at) == separator:
            continue
        if item(data, at) == QUOTE:
            return rows, row_start, Fault.QUOTE.value, at, at
        if not _is_blank(data, row_start, at, index - first, separator):
            fits = index - first == width - 1
            if fits:
                for slot in range(len(places)):
                    place = item(places, slot)
                    start = item(marks, first + place - 1) + 1 if place else row_start
                    start, end = trimmed(data, start, item(marks, first + place))
                    starts[slot, np.uint64(rows)], lengths[slot, np.uint64(rows)] = start, end - start
                rows += 1
            if not fault and (not fits or (width > 1 and _is_header(written, row_start, at, header))):
                fault, fault_start, fault_end = Fault.HEADER.value if fits else Fault.WIDTH.value, row_start, at
        row_start, first = at + 1, index + 1
    return rows, row_start, fault, fault_start, fault_end


class Splitter:
    """Of one file, for the columns at these places."""

    def __init__(self, header: Header, places: list[int]) -> None:
        self._header = header
        self._separator, self._width = ord(header.separator), len(header.columns)
        self._line = np.frombuffer(header.line, np.uint8)
        self._places = np.array(places, np.uint32)

    def __call__(self, written: np.ndarray, is_last: bool = False) -> Rows:
        """Of padded data that starts with a row."""
        marks = find_marks(written, b'"\r\n' + self._header.separator.encode())
        rows, _ = self._rows(written, written, marks)
        if rows.fault is not Fault.QUOTE:
            return rows
        data, marks, unclosed, runaway = unquoted(written, marks, self._separator, self._header.backslashes)
        rows, fault_end = self._rows(written, data, marks)
        stray = unclosed if is_last and runaway < 0 else runaway
        if stray < 0 or (rows.fault and fault_end < stray):
            return rows
        return rows._replace(fault=Fault.QUOTE, fault_at=stray)

    def _rows(self, written: np.ndarray, data: np.ndarray, marks: np.ndarray) -> tuple[Rows, int]:
        starts, lengths = np.empty((2, len(self._places), len(marks) // self._width + 1), np.int32)
        count, end, fault, fault_start, fault_end = _split(
            written, data, marks, self._separator, self._line, self._width, self._places, starts, lengths
        )
        return Rows(data, starts[:, :count], lengths[:, :count], end, Fault(fault), fault_start), fault_end

    def guess_last_row(self, data: bytes) -> int | None:
        """The end of the last whole row in data that starts anywhere; None if it depends on what came before."""
        breaks = [at for at in (data.find(b"\n"), data.find(b"\r")) if at >= 0]
        if b'"' not in data or not breaks:
            return after_last_line(data)
        start = min(breaks)  # a line break, either between rows or within quotes
        ends = {self(padded(opening + data[start:])).end for opening in (b" ", b'"')} - {0, 2}
        return start - 1 + ends.pop() if len(ends) == 1 else None
