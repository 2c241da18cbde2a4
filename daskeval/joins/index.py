"""A hash table that finds the row which has a key. It is built once, and then probed by many threads."""

from typing import NamedTuple

import numpy as np

from daskeval.batches import Keys
from daskeval.compiled import inline, kernel, mix, pooled, prefetch
from daskeval.compiled.instructions import item
from daskeval.sources.values.buffers import text_parts

NO_ROW = -1
_SLOTS_PER_KEY = 2
_KEYS_PER_WORD = 6  # of the Bloom filter, at most
_AHEAD = 16  # rows by which fetching a slot runs ahead of reading it
_ONE = np.uint64(1)
_BIT = np.uint64(63)


class _Texts(NamedTuple):
    """The texts of some keys, as kernels take them. There are no offsets if all keys are integers."""

    offsets: np.ndarray
    data: np.ndarray

    @staticmethod
    def of(keys: Keys) -> "_Texts":
        if keys.texts is None:
            return _Texts(np.zeros(0, np.int64), np.zeros(0, np.uint8))
        return _Texts(*text_parts(keys.texts))


class KeyIndex:
    """An index of keys, none of which is null. A Bloom filter in front of it turns away most keys that it lacks."""

    def __init__(self, keys: Keys) -> None:
        rows = len(keys.codes)
        self._codes = keys.codes
        self._texts = _Texts.of(keys)
        self._slots = pooled(_power_of_two(_SLOTS_PER_KEY * rows + 1), np.int32)
        self._slots.fill(NO_ROW)
        self._filter = np.zeros(_power_of_two(rows // _KEYS_PER_WORD), np.uint64)
        self.first_rows = pooled(rows, np.int32)  # for each row, the first that has its key
        self.distinct = _insert(self._codes, *self._texts, self._slots, self._filter, self.first_rows)

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in (self._codes, *self._texts, self._slots, self._filter, self.first_rows))

    def find(self, keys: Keys) -> tuple[np.ndarray, np.ndarray]:
        """Return the places of the keys that are in the index, and the first row that has each."""
        places = pooled(len(keys.codes), np.int32)
        places = places[: _sift(keys.codes, self._filter, places)]
        if keys.is_null is not None:
            places = places[~keys.is_null[places]]
        rows = pooled(len(places), np.int32)
        found = _look_up(keys.codes, *_Texts.of(keys), self._codes, *self._texts, self._slots, places, rows)
        return places[:found], rows[:found]


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


@inline
def _place_in(table: np.ndarray, hashed: np.uint64) -> np.uint64:
    return hashed & np.uint64(len(table) - 1)


@inline
def _filter_bits(hashed: np.uint64) -> np.uint64:
    """Choose three bits of a word, by bits of the hash that do not choose the word."""
    one = _ONE << (hashed >> np.uint64(32) & _BIT)
    two = _ONE << (hashed >> np.uint64(38) & _BIT)
    return one | two | _ONE << (hashed >> np.uint64(44) & _BIT)


@inline
def _length(offsets: np.ndarray, row: int) -> int:
    return offsets[row + 1] - offsets[row] if len(offsets) else 0


@inline
def _slot_of(
    code: int,
    offsets: np.ndarray,
    data: np.ndarray,
    row: int,
    known_codes: np.ndarray,
    known_offsets: np.ndarray,
    known_data: np.ndarray,
    slots: np.ndarray,
) -> np.uint64:
    """Return the slot that has a row's key, or else the empty one where it belongs."""
    slot = _place_in(slots, mix(code))
    length = _length(offsets, row)
    while slots[slot] != NO_ROW:
        known = np.uint32(slots[slot])
        if known_codes[known] == code and _length(known_offsets, known) == length:
            difference = 0
            for at in range(length):
                difference |= item(data, offsets[row] + at) ^ item(known_data, known_offsets[known] + at)
            if not difference:
                break
        slot = _place_in(slots, slot + _ONE)
    return slot


@kernel
def _insert(
    codes: np.ndarray, offsets: np.ndarray, data: np.ndarray, slots: np.ndarray, bloom: np.ndarray, first: np.ndarray
) -> int:
    """Fill in the slots, the filter and each row's `first`, and count the distinct keys."""
    distinct = 0
    for row in range(len(codes)):
        prefetch(slots, _place_in(slots, mix(codes[min(row + _AHEAD, len(codes) - 1)])))
        hashed = mix(codes[row])
        bloom[_place_in(bloom, hashed)] |= _filter_bits(hashed)
        slot = _slot_of(codes[row], offsets, data, row, codes, offsets, data, slots)
        if slots[slot] == NO_ROW:
            slots[slot] = row
            distinct += 1
        first[row] = slots[slot]
    return distinct


@kernel
def _sift(codes: np.ndarray, bloom: np.ndarray, places: np.ndarray) -> int:
    """List the places of the keys that the filter lets through, and count them."""
    count = np.uint64(0)
    for place in range(len(codes)):
        hashed = mix(codes[place])
        bits = _filter_bits(hashed)
        places[count] = place  # the next key writes over one that fails, which is quicker than a branch
        count += np.uint64(bloom[_place_in(bloom, hashed)] & bits == bits)
    return int(np.int64(count))


@kernel
def _look_up(
    codes: np.ndarray,
    offsets: np.ndarray,
    data: np.ndarray,
    known_codes: np.ndarray,
    known_offsets: np.ndarray,
    known_data: np.ndarray,
    slots: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Keep at the front of `places` those whose key is known, with their `rows`, and count them."""
    count = 0
    for i in range(len(places)):
        prefetch(slots, _place_in(slots, mix(codes[places[min(i + _AHEAD, len(places) - 1)]])))
        place = places[i]
        row = slots[_slot_of(codes[place], offsets, data, place, known_codes, known_offsets, known_data, slots)]
        places[count] = place
        rows[count] = row
        count += row != NO_ROW
    return count
