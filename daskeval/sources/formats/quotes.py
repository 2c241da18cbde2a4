"""Takes the quotes out of delimited text, so that what is left can be split at every mark."""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import inline, kernel
from daskeval.compiled.instructions import item

QUOTE, _BACKSLASH, _SPACE = b'"\\ '


class Unquoted(NamedTuple):
    data: np.ndarray  # with spaces for the quotes around cells, so that nothing has moved
    marks: np.ndarray  # the separators and line ends outside them
    unclosed: int  # where a quote that the data does not close was opened, or -1
    runaway: int  # the same for the first that runs over lines, to be "closed" by one that opens another cell


@inline
def _unescape(data: np.ndarray, start: int, end: int, escape: int) -> None:
    to = start
    while start < end:
        start += item(data, start) == escape and item(data, start + 1) == QUOTE and start + 1 < end
        data[to] = data[start]
        start, to = start + 1, to + 1
    while to < end:
        data[to] = _SPACE
        to += 1


@kernel
def _unquote(data: np.ndarray, marks: np.ndarray, separator: int, escape: int) -> tuple[int, int, int]:
    """Changes both arrays. Returns how many marks are left, and the two kinds of stray quote."""
    index = kept = start = 0
    runaway = -1
    while index < len(marks):
        at = item(marks, index)
        index += 1
        if item(data, at) == QUOTE:
            while item(data, start) <= _SPACE:
                start += 1
            if start < at:  # within a cell, as in 5" disk
                continue
            spans_lines = has_escapes = False
            closing = at
            while index < len(marks):
                closing = before = item(marks, index)
                if item(data, closing) == QUOTE:
                    while escape == _BACKSLASH and item(data, before - 1) == _BACKSLASH:
                        before -= 1
                    if (closing - before) & 1 == 0:
                        if item(data, closing + 1) != QUOTE:
                            break
                        index += 1
                    has_escapes = True
                else:
                    spans_lines |= item(data, closing) != separator
                index += 1
            while index < len(marks) and item(data, item(marks, index)) == QUOTE:
                index += 1
            if index >= len(marks):
                return kept, start, runaway
            end = at = item(marks, index)
            index += 1
            while item(data, end - 1) <= _SPACE:
                end -= 1
            if end - 1 == closing:
                data[np.uint64(start)] = data[np.uint64(closing)] = _SPACE
                if has_escapes:
                    _unescape(data, start + 1, closing, escape)
            elif spans_lines and runaway < 0:
                runaway = start
        marks[np.uint64(kept)] = at
        kept, start = kept + 1, at + 1
    return kept, -1, runaway


def unquoted(data: np.ndarray, marks: np.ndarray, separator: int, backslashes: bool) -> Unquoted:
    """Of data that starts with a cell. `marks`, its quotes, separators and line ends, are used up."""
    data = data.copy()
    kept, unclosed, runaway = _unquote(data, marks, separator, _BACKSLASH if backslashes else QUOTE)
    return Unquoted(data, marks[:kept], unclosed, runaway)
