"""Finds the values of some keys in JSON objects.

Arrow's reader refuses NaN, which Python writes, and any value whose type differs from the first. This one only finds
each value and says what sort it is, and leaves the parsing of numbers to Arrow and of escapes to Python.
"""

import json
import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel
from daskeval.compiled.instructions import item
from daskeval.sources.formats.cells import find_marks

_QUOTE, _BACKSLASH, _COLON, _COMMA, _SPACE, _OPEN, _CLOSE = b'"\\:, {}'
_N, _U, _L = b"nul"
_MARKS = b'"\\:,{}[]'
_MALFORMED, _TWICE = 1, 2


class Sort(IntEnum):
    ABSENT = 0
    BARE = 1  # a number, true, false or null
    TEXT = 2  # found without its quotes
    ESCAPED = 3  # text with a backslash, found with its quotes
    LIST = 4
    OBJECT = 5


class Members(NamedTuple):
    starts: np.ndarray  # (keys, objects)
    lengths: np.ndarray
    sorts: np.ndarray
    malformed: int | None  # the first object that is not one
    doubled: int | None  # the first that holds a wanted key twice


@kernel
def _find(
    data: np.ndarray, marks: np.ndarray, spans: np.ndarray, keys: np.ndarray, spelling: np.ndarray, found: np.ndarray
) -> tuple[int, int]:
    """Fills in `found`: start, length and sort, by key and object. Returns the first fault and its object.

    The braces, colons and commas of an object's own level cut it into pieces, which are keys and values by turns.
    """
    index = 0
    for row in range(spans.shape[1]):
        piece, end = spans[0, row], spans[0, row] + spans[1, row]
        while index < len(marks) and item(marks, index) < piece:
            index += 1
        depth = opened = pieces = 0  # `opened` counts the texts, lists and objects of this piece
        slot, is_text, is_escaped, is_closed = -1, False, False, piece == end
        while index < len(marks) and item(marks, index) < end:
            at = item(marks, index)
            byte, index = item(data, at), index + 1
            if byte == _QUOTE:
                is_text = not is_text
                opened += is_text and depth <= 1
                continue
            if is_text:
                if byte == _BACKSLASH:
                    is_escaped = True
                    index += index < len(marks) and item(marks, index) == at + 1
                continue
            if depth > 1 or (depth and byte | 32 == _OPEN):  # [ and ] differ from { and } in one bit
                opened += depth == 1
                depth += (byte | 32 == _OPEN) - (byte | 32 == _CLOSE)
                continue
            start, stop, piece = piece, at, at + 1
            while start < stop and item(data, start) <= _SPACE:
                start += 1
            while start < stop and item(data, stop - 1) <= _SPACE:
                stop -= 1
            first, last, size = item(data, start), item(data, max(stop - 1, 0)), stop - start
            is_quoted = first == last == _QUOTE and opened == 1
            if not pieces or (pieces == 1 and byte == _CLOSE):
                is_sound = not size and byte == (_CLOSE if pieces else _OPEN)
            elif pieces & 1:
                is_sound, slot = is_quoted and byte == _COLON, -1
                for key in range(len(keys)):
                    same = 0
                    while same < keys[key, 1] == size - 2 and item(data, start + 1 + same) == item(
                        spelling, keys[key, 0] + same
                    ):
                        same += 1
                    if same == keys[key, 1] == size - 2:
                        slot = keys[key, 2]
            else:
                is_nested = first | 32 == _OPEN and last == first + 2 and opened == 1
                is_sound = size > 0 and (is_quoted or is_nested or not opened) and (byte == _COMMA or byte == _CLOSE)  # noqa: SIM109
                if slot >= 0 and is_sound:
                    if found[2, slot, row]:
                        return _TWICE, row
                    sort = Sort.OBJECT.value if first == _OPEN else Sort.LIST.value if is_nested else Sort.BARE.value
                    if is_quoted:
                        sort = Sort.ESCAPED.value if is_escaped else Sort.TEXT.value
                        start, size = (start, size) if is_escaped else (start + 1, size - 2)
                    elif (
                        size == 4
                        and first == _N
                        and item(data, start + 1) == _U
                        and item(data, start + 2) == last == _L
                    ):
                        size = 0
                    found[0, slot, row], found[1, slot, row], found[2, slot, row] = start, size, sort
            if is_closed or not is_sound:
                return _MALFORMED, row
            is_closed, is_escaped = byte == _CLOSE, False
            depth, opened, pieces = int(not is_closed), 0, pieces + 1
        while piece < end and item(data, piece) <= _SPACE:
            piece += 1
        if not is_closed or piece < end:
            return _MALFORMED, row
    return 0, 0


def _spellings(key: str) -> set[bytes]:
    """The ways in which writers escape a key."""
    forms = {json.dumps(key, ensure_ascii=escaped)[1:-1] for escaped in (False, True)}
    forms |= {re.sub(r"(?<=\\u)\w{4}", lambda digits: digits[0].upper(), form) for form in forms}
    return {each.encode(errors="replace") for form in forms for each in (form, form.replace("/", "\\/"))}


class Objects:
    """The JSON objects in padded data."""

    def __init__(self, data: np.ndarray) -> None:
        self._data = data
        self._marks = find_marks(data, _MARKS)

    def members(self, starts: np.ndarray, lengths: np.ndarray, keys: Sequence[str]) -> Members:
        """Of the objects at these places, in rising order. One of length 0 is null."""
        forms = [(form, slot) for slot, key in enumerate(keys) for form in _spellings(key)]
        offsets = np.cumsum([0, *(len(form) for form, _ in forms)])
        table = np.array([(at, len(form), slot) for at, (form, slot) in zip(offsets, forms, strict=False)], np.int64)
        spelling = np.frombuffer(b"".join(form for form, _ in forms), np.uint8)
        found = np.zeros((3, len(keys), len(starts)), np.int32)
        spans = np.array([starts, lengths], np.int64)
        fault, row = _find(self._data, self._marks, spans, table.reshape(-1, 3), spelling, found)
        return Members(
            found[0], found[1], found[2], row if fault == _MALFORMED else None, row if fault == _TWICE else None
        )
