"""Finds the values of some keys in JSON objects.

Arrow's reader refuses NaN, which Python writes, and any value whose type differs from the first. This one only finds
each value and says what sort it is, and leaves the parsing of numbers to Arrow and of escapes to Python.
"""

import json
import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from daskeval.compiled import inline, kernel
from daskeval.compiled.instructions import item
from daskeval.sources.formats.cells import find_marks, trimmed
from daskeval.sources.values.buffers import WORD, words_of

_QUOTE, _BACKSLASH, _COLON, _COMMA, _SPACE, _OPEN, _CLOSE = b'"\\:, {}'
_CURLY = 32  # the bit that makes { and } of [ and ]
_MARKS = b'"\\:,{}[]'
_NULL = int.from_bytes(b"null", "little")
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


@inline
def _is_space(data: np.ndarray, start: int, end: int) -> bool:
    while start < end and item(data, start) <= _SPACE:
        start += 1
    return start == end


@inline
def _text_end(data: np.ndarray, marks: np.ndarray, index: int, end: int) -> int:
    """From the mark that opens a text to the one that closes it, or else to the first from `end` on."""
    index += 1
    while item(data, item(marks, index)) != _QUOTE and item(marks, index) < end:
        at = item(marks, index)
        index += 1 + (item(data, at) == _BACKSLASH and item(marks, index + 1) == at + 1)
    return index


@inline
def _nest_end(data: np.ndarray, marks: np.ndarray, index: int, end: int) -> int:
    """The same for a list or an object."""
    depth = 0
    while item(marks, index) < end:
        byte = item(data, item(marks, index))
        depth += (byte | _CURLY == _OPEN) - (byte | _CURLY == _CLOSE)
        if not depth:
            break
        if byte == _QUOTE:
            index = _text_end(data, marks, index, end)
        index += 1
    return index


@inline
def _value(data: np.ndarray, marks: np.ndarray, index: int, after: int, end: int) -> tuple[int, int, int, int]:
    """The span and the sort of the value that follows a colon, and the next mark. Its sort is ABSENT if it is none."""
    start = item(marks, index)
    byte = item(data, start)
    if byte != _QUOTE and byte | _CURLY != _OPEN:
        start, stop = trimmed(data, after, start)
        return start, stop, Sort.BARE.value * (start < stop), index
    if byte == _QUOTE:
        closing, sort = _text_end(data, marks, index, end), Sort.TEXT.value
        for inner in range(index + 1, closing):
            sort = Sort.ESCAPED.value if item(data, item(marks, inner)) == _BACKSLASH else sort
    else:
        closing, sort = _nest_end(data, marks, index, end), Sort.LIST.value + (byte == _OPEN)
    stop, quotes = item(marks, closing) + 1, sort == Sort.TEXT.value
    is_alone = _is_space(data, after, start) & _is_space(data, stop, item(marks, closing + 1))
    is_closed = item(data, stop - 1) == byte + (_CLOSE - _OPEN) * (byte != _QUOTE)
    return start + quotes, stop - quotes, sort * (is_alone & is_closed), closing + 1


@inline
def _slot_of(words: np.ndarray, start: int, size: int, keys: np.ndarray) -> int:
    for key in range(len(keys)):
        if keys[key, 0] == size:
            at = 0
            while at < size:
                word = np.int64(words[np.uint64(start + at)]) << 8 * max(at + WORD - size, 0)
                if word != keys[key, np.uint64(2 + at // WORD)]:
                    break
                at += WORD
            if at >= size:
                return keys[key, 1]
    return -1


@kernel
def _find(
    data: np.ndarray,
    words: np.ndarray,
    marks: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    keys: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Fills in `found`: start, length and sort, by key and object. Returns the first fault and its object."""
    index = 0
    for row in range(len(starts)):
        at, end = starts[row], starts[row] + lengths[row]
        if at == end:
            continue
        while item(marks, index) < at:
            index += 1
        opening, index = item(marks, index), index + 1
        if not _is_space(data, at, opening) or item(data, opening) != _OPEN:
            return _MALFORMED, row
        at = opening  # the brace or comma that was passed last
        if item(data, item(marks, index)) == _CLOSE and _is_space(data, at + 1, item(marks, index)):
            at = item(marks, index)
        while item(data, at) != _CLOSE:
            closing = _text_end(data, marks, index, end)
            key, key_end, colon = item(marks, index), item(marks, closing), item(marks, closing + 1)
            if colon >= end or item(data, key) != _QUOTE or item(data, colon) != _COLON:
                return _MALFORMED, row
            if not _is_space(data, at + 1, key) or not _is_space(data, key_end + 1, colon):
                return _MALFORMED, row
            start, stop, sort, index = _value(data, marks, closing + 2, colon + 1, end)
            at, index = item(marks, index), index + 1
            if not sort or at >= end or (item(data, at) != _COMMA and item(data, at) != _CLOSE):
                return _MALFORMED, row
            slot = _slot_of(words, key + 1, key_end - key - 1, keys)
            if slot >= 0:
                if found[2, np.uint64(slot), row]:
                    return _TWICE, row
                if stop - start == 4 and sort == Sort.BARE.value and np.uint32(words[np.uint64(start)]) == _NULL:
                    stop = start
                found[0, np.uint64(slot), row], found[1, np.uint64(slot), row] = start, stop - start
                found[2, np.uint64(slot), row] = sort
        if not _is_space(data, at + 1, end):
            return _MALFORMED, row
    return 0, 0


def _spellings(key: str) -> set[bytes]:
    """The ways in which writers escape a key."""
    forms = {json.dumps(key, ensure_ascii=escaped)[1:-1] for escaped in (False, True)}
    forms |= {re.sub(r"(?<=\\u)\w{4}", lambda digits: digits[0].upper(), form) for form in forms}
    return {each.encode(errors="replace") for form in forms for each in (form, form.replace("/", "\\/"))}


@lru_cache(64)
def _key_table(keys: tuple[str, ...]) -> np.ndarray:
    """A row for each spelling: its size, its key's slot, and its words, of which the last has zeros in front."""
    forms = [(form, slot) for slot, key in enumerate(keys) for form in _spellings(key)]
    table = np.zeros((len(forms), 3 + max((len(form) for form, _ in forms), default=0) // WORD), np.int64)
    for row, (form, slot) in zip(table, forms, strict=True):
        words = b"".join(form[at : at + WORD].rjust(WORD, b"\0") for at in range(0, len(form), WORD))
        row[: 2 + len(words) // WORD] = len(form), slot, *np.frombuffer(words, np.int64)
    return table


class Objects:
    """The JSON objects in padded data."""

    def __init__(self, data: np.ndarray) -> None:
        self._data = data
        self._marks = find_marks(data, _MARKS, beyond=4)  # as many as `_find` may pass before it looks where it is

    def members(self, starts: np.ndarray, lengths: np.ndarray, keys: Sequence[str]) -> Members:
        """Of the objects at these places, in rising order. One of length 0 is null."""
        found = np.zeros((3, len(keys), len(starts)), np.int32)
        fault, row = _find(
            self._data, words_of(self._data), self._marks, starts, lengths, _key_table(tuple(keys)), found
        )
        return Members(
            found[0], found[1], found[2], row if fault == _MALFORMED else None, row if fault == _TWICE else None
        )
