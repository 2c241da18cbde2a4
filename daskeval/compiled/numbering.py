"""Numbers distinct 64-bit keys 0, 1, 2... in the order in which they first appear."""

import numpy as np

from daskeval.compiled.kernels import inline, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SLOTS_PER_KEY = 4  # so that most look-ups end at the first probe


@inline
def mix(key: int) -> np.uint64:
    """Scramble an integer, one to one (the SplitMix64 finaliser)."""
    x = np.uint64(key) + _GOLDEN
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inline
def slot_of(key: int, slots: np.ndarray, slot_bits: int) -> np.uint64:
    """Where the key is in a `Numbering.table`, or would go. After it comes its number plus one, or 0."""
    slot = ((np.uint64(key) * _GOLDEN) >> np.uint64(-slot_bits & 63)) << np.uint64(1)
    while slots[slot] != key and slots[slot + np.uint64(1)]:
        slot = (slot + np.uint64(2)) & np.uint64(len(slots) - 1)
    return slot


@kernel
def _number(
    keys: np.ndarray, out: np.ndarray, page_bits: int, slots: np.ndarray, slot_bits: int, known: np.ndarray, count: int
) -> tuple[int, int]:
    """Returns how many keys were numbered before `known` filled up, and how many it now holds."""
    page_bits, one = page_bits & 63, np.uint64(1)
    for i in range(len(keys)):
        key = keys[i] >> page_bits
        slot = slot_of(key, slots, slot_bits)
        if not slots[slot + one]:
            if count == len(known):
                return i, count
            known[count] = key
            count += 1
            slots[slot], slots[slot + one] = key, count
        out[i] = keys[i] + ((slots[slot + one] - 1 - key) << page_bits)
    return len(keys), count


class Numbering:
    """Call it with contiguous int64 keys to get their int32 numbers.

    With `page_bits`, it numbers pages of neighbouring keys, and each key keeps its place in its page.
    """

    def __init__(self, capacity: int = 256, page_bits: int = 0) -> None:
        self._count, self._page_bits = 0, page_bits
        self._allocate(1 << (max(capacity, 2) - 1).bit_length())

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> np.ndarray:
        """The key, or the page, that has each number."""
        return self._known[: self._count]

    @property
    def table(self) -> tuple[np.ndarray, int]:
        return self._slots, self._slot_bits

    def __call__(self, keys: np.ndarray) -> np.ndarray:
        numbers = np.empty(len(keys), np.int32)
        start = 0
        while True:
            table = *self.table, self._known, self._count
            done, self._count = _number(keys[start:], numbers[start:], self._page_bits, *table)
            start += done
            if start == len(keys):
                return numbers
            known, self._count = self.keys, 0
            self._allocate(2 * len(known))
            self(known << self._page_bits)

    def _allocate(self, capacity: int) -> None:
        self._known = np.empty(capacity, np.int64)
        self._slot_bits = (capacity * _SLOTS_PER_KEY - 1).bit_length()
        self._slots = np.zeros(2 << self._slot_bits, np.int64)
