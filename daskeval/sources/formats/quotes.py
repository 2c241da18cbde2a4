"""Finds where the rows of a delimited file end, when quoted cells may hold line breaks."""

import numpy as np

from daskeval.compiled import kernel
from daskeval.sources.formats.lines import after_last_line

_QUOTE, _RETURN, _NEWLINE, _SPACE = b'"\r\n '


@kernel
def _scan(data: np.ndarray, separator: int, is_quoted: bool) -> tuple[int, int, int]:
    size, at = len(data), 0
    row_end, opened, runaway = 0, -1, -1
    while at < size:
        if is_quoted:
            spans_lines = False
            while at < size and (data[at] != _QUOTE or (at + 1 < size and data[at + 1] == _QUOTE)):
                spans_lines |= data[at] == _NEWLINE or data[at] == _RETURN
                at += 2 if data[at] == _QUOTE else 1
            if at >= size:
                break
            at, is_quoted = at + 1, False
            if spans_lines and runaway < 0 and at < size and data[at] != separator and data[at] > _SPACE:
                runaway = opened
        byte = data[at] if at < size else 0
        if byte == _NEWLINE or byte == _RETURN:  # noqa: SIM109 (a tuple is slower in numba)
            row_end = at + 1
        elif byte == _QUOTE and (at == row_end or data[at - 1] == separator):
            is_quoted, opened = True, at
        at += 1
    return row_end, opened if is_quoted else -1, runaway


def scan(data: bytes, separator: str, is_quoted: bool = False) -> tuple[int, int, int]:
    """Follow quotes as Arrow's parser does.

    Returns the end of the last whole row; the offset of a quote that is still open; and that of a quote which ran over
    lines and was "closed" by one that opens another cell. Each of the last two is -1 if there is none.
    """
    if not is_quoted and b'"' not in data:
        return after_last_line(data), -1, -1
    return _scan(np.frombuffer(data, np.uint8), ord(separator), is_quoted)


def guess_last_row(data: bytes, separator: str) -> int | None:
    """The end of the last whole row in data that starts anywhere; None if it depends on what came before."""
    starts = [start for start in (data.find(b"\n"), data.find(b"\r")) if start >= 0]
    if b'"' not in data or not starts:
        return after_last_line(data)
    start = min(starts) + 1
    ends = {scan(data[start:], separator, is_quoted)[0] for is_quoted in (False, True)} - {0}
    return start + ends.pop() if len(ends) == 1 else None
