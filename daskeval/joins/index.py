"""A hash table that finds the row which has a key. It is built once, and then probed by many threads.

The work is cut into short loops whose addresses are known well ahead, so that many fetches from memory overlap.
"""

from typing import NamedTuple

import numpy as np

from daskeval.batches import Keys
from daskeval.compiled import inline, kernel, mix, pooled, prefetch
from daskeval.compiled.instructions import item
from daskeval.sources.values.buffers import WORD, text_bytes, words_of

NO_ROW = -1
_SLOTS_PER_KEY = 2  # at least
_KEYS_PER_WORD = 8  # of the Bloom filter, at most
_AHEAD = 16  # rows by which a fetch runs ahead of its use
_STRETCH = 1024  # keys whose hashes stay in the nearest cache
_ONE = np.uint64(1)
_BIT = np.uint64(63)


class _KeyArrays(NamedTuple):
    """Some keys, as kernels take them. There are no offsets if all are integers."""

    codes: np.ndarray
    offsets: np.ndarray
    data: np.ndarray

    @staticmethod
    def of(keys: Keys) -> "_KeyArrays":
        no_texts = np.zeros(0, np.int64), np.zeros(WORD, np.uint8)
        arrays = [array.view() for array in (keys.codes, *(no_texts if keys.texts is None else text_bytes(keys.texts)))]
        for array in arrays:
            array.flags.writeable = False  # so that each kernel is compiled once
        return _KeyArrays(*arrays)

    def with_words(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.codes, self.offsets, self.data, words_of(self.data)


class KeyIndex:
    """An index of keys, none of which is null. A Bloom filter in front of it turns away most keys that it lacks."""

    def __init__(self, keys: Keys) -> None:
        rows = len(keys.codes)
        self._keys = _KeyArrays.of(keys)
        self._slots = pooled(_power_of_two(_SLOTS_PER_KEY * rows + 1), np.int32)
        self._slots.fill(NO_ROW)
        self._filter = np.zeros(_power_of_two(rows // _KEYS_PER_WORD), np.uint64)
        _fill_filter(self._keys.codes, self._filter)
        self.first_rows = pooled(rows, np.int32)  # for each row, the first that has its key
        homes = self._homes(self._keys.codes)
        self.distinct = _insert(*self._keys.with_words(), homes, self._slots, self.first_rows)

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in (*self._keys, self._slots, self._filter, self.first_rows))

    def find(self, keys: Keys) -> tuple[np.ndarray, np.ndarray]:
        """Return the places of the keys that are in the index, and the first row that has each."""
        sought = _KeyArrays.of(keys)
        may_be_there = pooled(len(keys.codes), bool)
        hashes, words = np.empty((2, _STRETCH), np.uint64)
        _sift(sought.codes, self._filter, hashes, words, may_be_there)
        if keys.is_null is not None:
            may_be_there &= ~keys.is_null
        places = np.flatnonzero(may_be_there)
        homes = self._homes(sought.codes if len(places) == len(may_be_there) else sought.codes[places])
        rows = self._slots.take(homes, mode="clip")
        if _look_up(*sought.with_words(), *self._keys.with_words(), places, homes, self._slots, rows) == len(rows):
            return places, rows
        return places[rows != NO_ROW], rows[rows != NO_ROW]

    def _homes(self, codes: np.ndarray) -> np.ndarray:
        """Return the slot at which the search for each key starts."""
        homes = pooled(len(codes), np.int64)
        _find_homes(codes, len(self._slots), homes)
        return homes


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


@kernel
def _find_homes(codes: np.ndarray, slots: int, homes: np.ndarray) -> None:
    for i in range(len(codes)):
        homes[i] = mix(codes[i]) & np.uint64(slots - 1)


@inline
def _filter_bits(hashed: np.uint64) -> np.uint64:
    """Choose three bits of a word, by bits of the hash that do not choose the word."""
    one = _ONE << (hashed >> np.uint64(30) & _BIT)
    two = _ONE << (hashed >> np.uint64(36) & _BIT)
    return one | two | _ONE << (hashed >> np.uint64(42) & _BIT)


@kernel
def _fill_filter(codes: np.ndarray, bloom: np.ndarray) -> None:
    for i in range(len(codes)):
        hashed = mix(codes[i])
        bloom[hashed & np.uint64(len(bloom) - 1)] |= _filter_bits(hashed)


@kernel
def _sift(codes: np.ndarray, bloom: np.ndarray, hashes: np.ndarray, words: np.ndarray, out: np.ndarray) -> None:
    """Test keys against the filter, a stretch at a time. Two of the loops use vectors, which one loop could not."""
    for start in range(0, len(codes), _STRETCH):
        own = codes[start : start + _STRETCH]
        passes = out[start : start + _STRETCH]
        for i in range(len(own)):
            hashes[i] = mix(own[i])
        for i in range(len(own)):
            words[i] = bloom[hashes[i] & np.uint64(len(bloom) - 1)]
        for i in range(len(own)):
            bits = _filter_bits(hashes[i])
            passes[i] = words[i] & bits == bits


@inline
def _span(offsets: np.ndarray, row: int) -> tuple[int, int]:
    """Return where a key's text starts, and its length."""
    if not len(offsets):
        return 0, 0
    return offsets[row], offsets[row + 1] - offsets[row]


@inline
def _are_equal(keys: tuple[np.ndarray, ...], row: int, others: tuple[np.ndarray, ...], other_row: int) -> bool:
    codes, offsets, data, words = keys
    other_codes, other_offsets, other_data, other_words = others
    if codes[np.uint64(row)] != other_codes[np.uint64(other_row)]:
        return False
    start, length = _span(offsets, row)
    other_start, other_length = _span(other_offsets, other_row)
    if length != other_length:
        return False
    at = 0
    while at + WORD <= length and words[np.uint64(start + at)] == other_words[np.uint64(other_start + at)]:
        at += WORD
    while at < length and item(data, start + at) == item(other_data, other_start + at):
        at += 1
    return at == length


@kernel
def _insert(
    codes: np.ndarray,
    offsets: np.ndarray,
    data: np.ndarray,
    words: np.ndarray,
    homes: np.ndarray,
    slots: np.ndarray,
    first_rows: np.ndarray,
) -> int:
    """Fill in the slots and `first_rows`, and count the distinct keys."""
    keys = codes, offsets, data, words
    last = len(homes) - 1
    distinct = 0
    for row in range(len(homes)):
        prefetch(slots, homes[min(row + 2 * _AHEAD, last)])
        prefetch(codes, slots[np.uint64(homes[min(row + _AHEAD, last)])])
        slot = np.uint64(homes[row])
        while slots[slot] != NO_ROW and not _are_equal(keys, row, keys, slots[slot]):
            slot = (slot + _ONE) & np.uint64(len(slots) - 1)
        if slots[slot] == NO_ROW:
            slots[slot] = row
            distinct += 1
        first_rows[row] = slots[slot]
    return distinct


@kernel
def _look_up(
    codes: np.ndarray,
    offsets: np.ndarray,
    data: np.ndarray,
    words: np.ndarray,
    known_codes: np.ndarray,
    known_offsets: np.ndarray,
    known_data: np.ndarray,
    known_words: np.ndarray,
    places: np.ndarray,
    homes: np.ndarray,
    slots: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Turn `rows` from those in the keys' home slots into those that have the keys, and count the keys found."""
    keys = codes, offsets, data, words
    known = known_codes, known_offsets, known_data, known_words
    last = len(rows) - 1
    found = 0
    for i in range(len(rows)):
        later = min(i + 2 * _AHEAD, last)
        prefetch(slots, homes[later])
        prefetch(known_codes, rows[later])
        if len(known_offsets):
            prefetch(known_offsets, rows[later])
            prefetch(known_data, known_offsets[max(rows[min(i + _AHEAD, last)], 0)])
        slot = np.uint64(homes[i])
        row = rows[i]
        while row != NO_ROW and not _are_equal(keys, places[i], known, row):
            slot = (slot + _ONE) & np.uint64(len(slots) - 1)
            row = slots[slot]
        rows[i] = row
        found += row != NO_ROW
    return found
