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
def number_of(key: int, slots: np.ndarray, slot_bits: int, known: np.ndarray) -> int:
    """The key's number in a `Factorizer.table`, which is the next one if it is new, or -1 if there is no room for it."""
    slot, one = ((np.uint64(key) * _GOLDEN) >> np.uint64(-slot_bits & 63)) << np.uint64(1), np.uint64(1)
    while slots[slot] != key and slots[slot + one]:  # after a key comes its number plus one, or 0 in an empty slot
        slot = (slot + np.uint64(2)) & np.uint64(len(slots) - 1)
    if not slots[slot + one] and known[0] + 1 < len(known):
        known[0] += 1
        known[known[0]], slots[slot], slots[slot + one] = key, key, known[0]
    return int(slots[slot + one] - 1)


@kernel
def _number(keys: np.ndarray, out: np.ndarray, slots: np.ndarray, slot_bits: int, known: np.ndarray) -> int:
    """Returns how many keys were numbered before the table filled up."""
    for i in range(len(keys)):
        out[i] = number = number_of(keys[i], slots, slot_bits, known)
        if number < 0:
            return i
    return len(keys)


class Factorizer:
    """Call it with int64 keys to get their int32 numbers. Called from Python, it grows as it needs to."""

    def __init__(self, capacity: int = 256) -> None:
        self._allocate(max(capacity, 1))

    def __len__(self) -> int:
        return int(self._known[0])

    @property
    def keys(self) -> np.ndarray:
        """The key that has each number."""
        return self._known[1 : len(self) + 1]

    @property
    def table(self) -> tuple[np.ndarray, int, np.ndarray]:
        return self._slots, self._slot_bits, self._known

    def __call__(self, keys: np.ndarray) -> np.ndarray:
        numbers, done = np.empty(len(keys), np.int32), 0
        while (done := done + _number(keys[done:], numbers[done:], *self.table)) < len(keys):
            known = self.keys
            self._allocate(2 * len(known))
            self(known)
        return numbers

    def _allocate(self, capacity: int) -> None:
        self._known = np.empty(capacity + 1, np.int64)  # their count, then the keys
        self._known[0] = 0
        self._slot_bits = (capacity * _SLOTS_PER_KEY - 1).bit_length()
        self._slots = np.zeros(2 << self._slot_bits, np.int64)
