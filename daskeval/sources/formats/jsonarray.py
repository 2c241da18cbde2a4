"""Finds the objects of a file that is one JSON array, a chunk at a time. They are then read as JSON Lines are."""

import re

import numpy as np

from daskeval.compiled import kernel
from daskeval.compiled.instructions import item
from daskeval.errors import InputError
from daskeval.sources.formats.chunking import TextChunk
from daskeval.sources.formats.lines import TextFile
from daskeval.sources.formats.members import ObjectSpans, is_space, nest_end, punctuation
from daskeval.sources.formats.scanning import PaddedBytes

_BRACKET, _COMMA, _OPEN = b"[,{"
_START = re.compile(rb"\s*\[")
_CLOSED = re.compile(rb"\s*\]\s*")
_UNFINISHED = re.compile(rb"\s*(,\s*(\{.*)?)?", re.DOTALL)
_PUNCTUATION_BEFORE = re.compile(rb"\s*[,\]]?\s*")


def is_array(file: TextFile) -> bool:
    return _START.match(file.head, file.begin) is not None


@kernel
def _find_objects(data: np.ndarray, size: int, marks: np.ndarray, lead: int, spans: np.ndarray) -> tuple[int, int]:
    """Note the start and the length of each whole object, as far as one follows another. Return their count and end.

    The first must come after the byte `lead`, and each of the others after a comma.
    """
    count = 0
    end = 0
    index = 0
    while item(data, item(marks, index)) == lead and item(data, item(marks, index + 1)) == _OPEN:
        start = item(marks, index + 1)
        if not (is_space(data, end, item(marks, index)) and is_space(data, item(marks, index) + 1, start)):
            break
        index = nest_end(data, marks, index + 1, size)
        if item(marks, index) >= size:
            break
        end = item(marks, index) + 1
        spans[0, count] = start
        spans[1, count] = end - start
        count += 1
        index += 1
        lead = _COMMA
    return count, end


class ArrayRows:
    """Finds the rows of one array, from its start on. Nothing in the middle of an array shows where a row starts."""

    def __init__(self) -> None:
        self._has_rows = False

    def whole_rows(self, content: PaddedBytes) -> ObjectSpans:
        marks = punctuation(content)
        spans = np.empty((2, len(marks)), np.int32)
        lead = _COMMA if self._has_rows else _BRACKET
        count, end = _find_objects(content.padded, len(content.data), marks, lead, spans)
        self._has_rows |= count > 0
        return ObjectSpans(spans[0, :count], spans[1, :count], end)

    def guess_end(self, data: bytes) -> None:
        return None

    def check_rest(self, file: TextFile, chunk: TextChunk, end: int) -> None:
        """Refuse what follows a chunk's whole objects, unless it closes the array or starts one more."""
        rest = chunk.content.data[end:].tobytes()
        if not self._has_rows:  # the opening bracket stands where a comma would, or before the closing one
            is_empty = rest.partition(b"[")[2].lstrip().startswith(b"]")
            rest = rest.replace(b"[", b" " if is_empty else b",", 1)
        if _CLOSED.fullmatch(rest):
            return
        if not _UNFINISHED.fullmatch(rest):
            start = next(_PUNCTUATION_BEFORE.finditer(rest)).end()
            shown = (rest[start:] or rest).strip()[:60].decode(errors="replace")
            raise InputError(
                f"{file.at(chunk.offset + end + start)}: {shown!r} is out of place. A file must hold one JSON array "
                "of objects with commas between them, or one object on each line."
            )
        if chunk.is_last:
            raise InputError(
                f"{file.at(chunk.offset + end)}: the JSON array is not closed after this line, so the file may be cut "
                "short. Write it again."
            )
