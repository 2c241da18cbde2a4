"""Finds the values of some keys in JSON objects.

The JSON readers of Arrow and Polars refuse the NaN that Python writes, and take three times as long. This scanner only
finds each value and says what sort it is. It leaves the parsing of numbers to Arrow, and of escapes to Python.

It steps from mark to mark, a mark being the offset of a quote, a backslash or a piece of punctuation.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from daskeval.compiled import inline, kernel, pooled
from daskeval.compiled.instructions import item
from daskeval.sources.formats.scanning import BACKSLASH, QUOTE, SPACE, PaddedBytes, find_marks, gather, trimmed
from daskeval.sources.values.buffers import WORD, words_of

_COLON, _COMMA, _OPEN, _CLOSE = b":,{}"
_CURLY = 32  # the bit that makes { and } of [ and ]
_PUNCTUATION = b'"\\:,{}[]'
_OVERSHOOT = 4  # the marks that a scan may pass before it looks where it is
_NULL = int.from_bytes(b"null", "little")
_KEY_SIZE, _KEY_SLOT, _KEY_WORDS = range(3)  # the columns of a table of keys


class Sort(IntEnum):
    """What sort of value a key has."""

    ABSENT = 0
    BARE = 1  # a number, true, false or null
    TEXT = 2  # found without its quotes
    ESCAPED = 3  # text with a backslash, found with its quotes
    LIST = 4
    OBJECT = 5


class Fault(IntEnum):
    """What is wrong with an object."""

    NONE = 0
    MALFORMED = 1
    DOUBLED = 2  # it holds a wanted key twice


class ObjectSpans(NamedTuple):
    """Where the objects of a chunk lie, without the white space around them, and where its whole rows end."""

    starts: np.ndarray
    lengths: np.ndarray
    end: int


class Members(NamedTuple):
    """Where the values of some keys lie. Each array has a row for each key, and a column for each object."""

    starts: np.ndarray
    lengths: np.ndarray  # 0 for null
    sorts: np.ndarray
    fault: Fault
    faulty_object: int


@inline
def is_space(data: np.ndarray, start: int, end: int) -> bool:
    while start < end and item(data, start) <= SPACE:
        start += 1
    return start == end


@inline
def _text_end(data: np.ndarray, marks: np.ndarray, index: int, end: int) -> int:
    """Go from the mark that opens a text to the one that closes it, or else to the first from `end` on."""
    index += 1
    while item(data, item(marks, index)) != QUOTE and item(marks, index) < end:
        at = item(marks, index)
        escapes_next_mark = item(data, at) == BACKSLASH and item(marks, index + 1) == at + 1
        index += 2 if escapes_next_mark else 1
    return index


@inline
def nest_end(data: np.ndarray, marks: np.ndarray, index: int, end: int) -> int:
    """Go from the mark that opens a list or an object to the one that closes it, or else to the first from `end` on."""
    depth = 0
    while item(marks, index) < end:
        byte = item(data, item(marks, index))
        depth += (byte | _CURLY == _OPEN) - (byte | _CURLY == _CLOSE)
        if not depth:
            break
        if byte == QUOTE:
            index = _text_end(data, marks, index, end)
        index += 1
    return index


@inline
def _has_backslash(data: np.ndarray, marks: np.ndarray, opening: int, closing: int) -> bool:
    found = False
    for index in range(opening + 1, closing):
        found |= item(data, item(marks, index)) == BACKSLASH
    return found


@inline
def _value(data: np.ndarray, marks: np.ndarray, index: int, after: int, end: int) -> tuple[int, int, int, int]:
    """Return the span and the sort of the value after a colon, and the next mark. It is ABSENT if it is malformed."""
    start = item(marks, index)
    byte = item(data, start)
    if byte != QUOTE and byte | _CURLY != _OPEN:
        start, stop = trimmed(data, after, start)
        return start, stop, Sort.BARE.value if start < stop else Sort.ABSENT.value, index
    if byte == QUOTE:
        closing = _text_end(data, marks, index, end)
        closer = QUOTE
        sort = Sort.ESCAPED.value if _has_backslash(data, marks, index, closing) else Sort.TEXT.value
    else:
        closing = nest_end(data, marks, index, end)
        closer = byte + _CLOSE - _OPEN
        sort = Sort.OBJECT.value if byte == _OPEN else Sort.LIST.value
    stop = item(marks, closing) + 1
    is_alone = is_space(data, after, start) & is_space(data, stop, item(marks, closing + 1))
    if not is_alone or item(data, stop - 1) != closer:
        sort = Sort.ABSENT.value
    if sort == Sort.TEXT.value:
        start += 1
        stop -= 1
    return start, stop, sort, closing + 1


@inline
def _slot_of(words: np.ndarray, start: int, size: int, keys: np.ndarray) -> int:
    """Look a key up as it is written, a word at a time. Return -1 if it is not wanted."""
    for key in range(len(keys)):
        if keys[key, _KEY_SIZE] == size:
            at = 0
            while at < size:
                word = np.int64(words[np.uint64(start + at)]) << 8 * max(at + WORD - size, 0)
                if word != keys[key, np.uint64(_KEY_WORDS + at // WORD)]:
                    break
                at += WORD
            if at >= size:
                return keys[key, _KEY_SLOT]
    return -1


@kernel
def _scan(
    data: np.ndarray,
    words: np.ndarray,
    marks: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    keys: np.ndarray,
    found: np.ndarray,
    strangers: np.ndarray,
) -> tuple[int, int, int]:
    """Fill `found` with the start, length and sort of each wanted value, and `strangers` with unknown escaped keys.

    Return the first fault, its object, and the count of those keys.
    """
    index = 0
    count = 0
    for row in range(len(starts)):
        at = starts[row]
        end = at + lengths[row]
        if at == end:
            continue
        while item(marks, index) < at:
            index += 1
        if not is_space(data, at, item(marks, index)) or item(data, item(marks, index)) != _OPEN:
            return Fault.MALFORMED.value, row, count
        at = item(marks, index)  # from here on, the brace or comma that was passed last
        index += 1
        if item(data, item(marks, index)) == _CLOSE and is_space(data, at + 1, item(marks, index)):
            at = item(marks, index)
        while item(data, at) != _CLOSE:
            closing = _text_end(data, marks, index, end)
            key = item(marks, index) + 1
            key_end = item(marks, closing)
            colon = item(marks, closing + 1)
            if colon >= end or item(data, key - 1) != QUOTE or item(data, colon) != _COLON:
                return Fault.MALFORMED.value, row, count
            if not is_space(data, at + 1, key - 1) or not is_space(data, key_end + 1, colon):
                return Fault.MALFORMED.value, row, count
            slot = _slot_of(words, key, key_end - key, keys)
            if slot < 0 and closing > index + 1 and _has_backslash(data, marks, index, closing):
                strangers[0, count] = key
                strangers[1, count] = key_end - key
                count += 1

            start, stop, sort, index = _value(data, marks, closing + 2, colon + 1, end)
            at = item(marks, index)
            index += 1
            if not sort or at >= end or (item(data, at) != _COMMA and item(data, at) != _CLOSE):
                return Fault.MALFORMED.value, row, count
            if slot >= 0:
                if found[2, np.uint64(slot), row]:
                    return Fault.DOUBLED.value, row, count
                if stop - start == 4 and sort == Sort.BARE.value and np.uint32(words[np.uint64(start)]) == _NULL:
                    stop = start
                found[0, np.uint64(slot), row] = start
                found[1, np.uint64(slot), row] = stop - start
                found[2, np.uint64(slot), row] = sort
        if not is_space(data, at + 1, end):
            return Fault.MALFORMED.value, row, count
    return Fault.NONE.value, 0, count


class WantedKeys:
    """Some wanted keys, in each spelling that has been met. A writer may escape any character, as in `R\\u0026D`."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.names = list(keys)
        plain = (json.dumps(key, ensure_ascii=False)[1:-1].encode(errors="replace") for key in keys)
        self._slots = {spelling: slot for slot, spelling in enumerate(plain)}
        self.table = self._tabulate()

    def learn(self, spellings: Sequence[str]) -> bool:
        """Add those spellings that stand for wanted keys, and tell whether there were any."""
        known = len(self._slots)
        for spelling in spellings:
            with suppress(ValueError):  # it is not JSON, or not wanted
                self._slots[spelling.encode()] = self.names.index(json.loads(f'"{spelling}"', strict=False))
        if len(self._slots) == known:
            return False
        self.table = self._tabulate()
        return True

    def _tabulate(self) -> np.ndarray:
        """Make a row for each spelling: its size, its key's slot, and its words, the last with zeros in front."""
        most_words = max(map(len, self._slots), default=0) // WORD + 1
        table = np.zeros((len(self._slots), _KEY_WORDS + most_words), np.int64)
        for row, (spelling, slot) in zip(table, self._slots.items(), strict=True):
            words = [spelling[at : at + WORD].rjust(WORD, b"\0") for at in range(0, len(spelling), WORD)]
            row[_KEY_SIZE] = len(spelling)
            row[_KEY_SLOT] = slot
            row[_KEY_WORDS : _KEY_WORDS + len(words)] = np.frombuffer(b"".join(words), np.int64)
        return table


def punctuation(content: PaddedBytes) -> np.ndarray:
    """Find the marks of a text."""
    return find_marks(content, _PUNCTUATION, beyond=_OVERSHOOT)


class Objects:
    """The JSON objects in a chunk of text."""

    def __init__(self, content: PaddedBytes) -> None:
        self._content = content
        self._marks = punctuation(content)

    def members(self, starts: np.ndarray, lengths: np.ndarray, keys: WantedKeys) -> Members:
        """Find the keys' values in the objects at these places, which rise. An object of length 0 is null."""
        data = self._content.padded
        found = np.zeros((3, len(keys.names), len(starts)), np.int32)
        strangers = pooled((2, len(self._marks) // 4 + 1), np.int32)  # an escaped key and its colon have four marks
        fault, row, count = _scan(data, words_of(data), self._marks, starts, lengths, keys.table, found, strangers)
        if count:
            spellings = gather(self._content, strangers[0, :count], strangers[1, :count]).unique()
            if keys.learn(spellings.to_pylist()):
                return self.members(starts, lengths, keys)
        return Members(found[0], found[1], found[2], Fault(fault), row)
