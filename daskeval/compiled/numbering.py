"""Numbers distinct 64-bit keys 0, 1, 2... in the order in which they first appear."""

import numpy as np

from daskeval.compiled.jit import inline, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SLOTS_PER_KEY = 4  # so that most look-ups end at the first probe


@inline
def mix(key: int) -> np.uint64:
    """Scramble an integer, one to one (the SplitMix64 finaliser)."""
    x = np.uint64(key) + _GOLDEN
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def _number(keys: np.ndarray, out: np.ndarray, slots: np.ndarray, known: np.ndarray, count: int) -> tuple[int, int]:
    """Returns how many keys were numbered before `known` filled up, and how many it now holds."""
    last = np.uint64(len(slots) - 1)
    for i in range(len(keys)):
        key = keys[i]
        slot = ((np.uint64(key ^ (key >> 32)) * _GOLDEN) >> np.uint64(32)) & last
        while slots[slot, 1] and slots[slot, 0] != key:
            slot = (slot + np.uint64(1)) & last
        if not slots[slot, 1]:
            if count == len(known):
                return i, count
            known[count] = key
            count += 1
            slots[slot, 0], slots[slot, 1] = key, count
        out[i] = slots[slot, 1] - 1
    return len(keys), count


class Numbering:
    """Call it with contiguous int64 keys to get their int32 numbers."""

    def __init__(self, capacity: int = 256) -> None:
        self._count = 0
        self._allocate(1 << (max(capacity, 2) - 1).bit_length())

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> np.ndarray:
        """The key that has each number."""
        return self._known[: self._count]

    def __call__(self, keys: np.ndarray) -> np.ndarray:
        numbers = np.empty(len(keys), np.int32)
        start = 0
        while True:
            done, self._count = _number(keys[start:], numbers[start:], self._slots, self._known, self._count)
            start += done
            if start == len(keys):
                return numbers
            known, self._count = self.keys, 0
            self._allocate(2 * len(known))
            self(known)

    def _allocate(self, capacity: int) -> None:
        self._known = np.empty(capacity, np.int64)
        self._slots = np.zeros((capacity * _SLOTS_PER_KEY, 2), np.int64)  # a key, and its number plus one
