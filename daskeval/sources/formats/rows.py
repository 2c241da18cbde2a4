"""Splits delimited text into rows and cells.

Arrow's parser lets an unclosed quote swallow rows, takes a row of bare separators for data, and cannot tell where in a
chunk it failed. This one is strict about all that, and leaves the parsing of numbers to Arrow.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel
from daskeval.compiled.instructions import item
from daskeval.sources.formats.cells import find_marks, padded
from daskeval.sources.formats.header import Header
from daskeval.sources.formats.lines import after_last_line

_QUOTE, _BACKSLASH, _SPACE = b'"\\ '
_BOM_START, _BOM_SIZE = 0xEF, 3


class Fault(IntEnum):
    NONE = 0
    WIDTH = 1  # a row has more or fewer cells than the header
    QUOTE = 2  # a quote runs over lines, to be "closed" by one that opens another cell
    HEADER = 3  # a row repeats the header


class Rows(NamedTuple):
    starts: np.ndarray  # (wanted columns, rows): where each cell lies, without its quotes and padding
    lengths: np.ndarray
    end: int  # of the last whole row
    open_quote: int  # where a quote that the data does not close was opened, or -1
    has_escapes: bool  # some wanted cell holds an escaped quote
    fault: Fault
    fault_at: int


@kernel
def _split(
    data: np.ndarray,
    marks: np.ndarray,
    separator: int,
    backslashes: bool,
    header: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> tuple:
    """`slots` says in which row of `starts` each column goes; slot 0 takes the unwanted ones."""
    width, index = len(slots) - 1, 0
    rows = row_start = cell_start = column = content = 0
    fault, fault_at, open_quote, has_escapes = 0, 0, -1, False
    while index < len(marks):
        at = item(marks, index)
        index += 1
        start, end, slot = cell_start, at, slots[np.uint64(min(column, width))]
        while start < end and item(data, start) <= _SPACE:
            start += 1
        if item(data, at) == _QUOTE:
            if start < at:  # within a cell, as in 5" disk
                continue
            spans_lines = escapes = False
            closing = at
            while index < len(marks):
                closing = before = item(marks, index)
                if item(data, closing) == _QUOTE:
                    while backslashes and item(data, before - 1) == _BACKSLASH:
                        before -= 1
                    if (closing - before) & 1 == 0:
                        if item(data, closing + 1) != _QUOTE:
                            break
                        index += 1
                    escapes = True
                else:
                    spans_lines |= item(data, closing) != separator
                index += 1
            while index < len(marks) and item(data, item(marks, index)) == _QUOTE:
                index += 1
            if index >= len(marks):
                open_quote = start
                break
            end = at = item(marks, index)
            index += 1
            while item(data, end - 1) <= _SPACE:
                end -= 1
            if end - 1 == closing:
                start, end, has_escapes = start + 1, end - 1, has_escapes or (escapes and slot > 0)
                while start < end and item(data, start) <= _SPACE:
                    start += 1
            elif spans_lines and not fault:
                fault, fault_at = Fault.QUOTE.value, start
        while start < end and item(data, end - 1) <= _SPACE:
            end -= 1
        starts[slot, np.uint64(rows)], lengths[slot, np.uint64(rows)] = start, end - start
        content |= end - start
        column, cell_start = column + 1, at + 1
        if item(data, at) == separator:
            continue
        if content and column == width:
            rows += 1
            start, same = row_start + _BOM_SIZE * (item(data, row_start) == _BOM_START), 0
            while same < len(header) and item(data, start + same) == item(header, same):
                same += 1
            if same == len(header) and start + same == at and width > 1 and not fault:
                fault, fault_at = Fault.HEADER.value, row_start
        elif content and not fault:
            fault, fault_at = Fault.WIDTH.value, row_start
        row_start, column, content = cell_start, 0, 0
    return rows, row_start, open_quote, has_escapes, fault, fault_at


class Splitter:
    """Of one file, for the columns at these places."""

    def __init__(self, header: Header, places: list[int]) -> None:
        self._header = header
        self._line = np.frombuffer(header.line, np.uint8)
        self._slots = np.zeros(len(header.columns) + 1, np.uint32)
        self._slots[places] = range(1, len(places) + 1)
        self._wanted = len(places)

    def __call__(self, data: np.ndarray) -> Rows:
        """Of padded data that starts with a row."""
        header = self._header
        marks = find_marks(data, b'"\r\n' + header.separator.encode())
        starts, lengths = np.empty((2, self._wanted + 1, len(marks) // len(header.columns) + 1), np.int32)
        rows, end, open_quote, has_escapes, fault, fault_at = _split(
            data, marks, ord(header.separator), header.backslashes, self._line, self._slots, starts, lengths
        )
        return Rows(starts[1:, :rows], lengths[1:, :rows], end, open_quote, has_escapes, Fault(fault), fault_at)

    def guess_last_row(self, data: bytes) -> int | None:
        """The end of the last whole row in data that starts anywhere; None if it depends on what came before."""
        breaks = [at for at in (data.find(b"\n"), data.find(b"\r")) if at >= 0]
        if b'"' not in data or not breaks:
            return after_last_line(data)
        start = min(breaks)  # a line break, either between rows or within quotes
        ends = {self(padded(opening + data[start:])).end for opening in (b" ", b'"')} - {0, 2}
        return start - 1 + ends.pop() if len(ends) == 1 else None
