"""A hash table that numbers distinct 64-bit keys 0, 1, 2... in the order in which they first appear."""

from typing import NamedTuple

import numpy as np

from daskeval.compiled.buffers import pooled, pooled_zeros
from daskeval.compiled.kernels import inline, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio
_SLOTS_PER_KEY = 4  # so that most look-ups end at the first probe


@inline
def mix(key: int) -> np.uint64:
    """Scramble an integer, one to one (the SplitMix64 finaliser)."""
    x = np.uint64(key) + _GOLDEN
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


class HashTable(NamedTuple):
    """A `Factorizer`'s arrays, in the form that kernels take."""

    slots: np.ndarray  # pairs of a key and its number plus one, which is 0 in an empty slot
    slot_bits: int  # there are 2 ** slot_bits pairs
    known: np.ndarray  # the number of keys, and then the keys


@inline
def number_of(key: int, table: HashTable) -> int:
    """Return a key's number. A new key gets the next one, or -1 if the table is full."""
    slots, slot_bits, known = table
    one = np.uint64(1)
    slot = ((np.uint64(key) * _GOLDEN) >> np.uint64(-slot_bits & 63)) << one  # the product's top bits
    while slots[slot] != key and slots[slot + one]:
        slot = (slot + np.uint64(2)) & np.uint64(len(slots) - 1)
    if not slots[slot + one] and known[0] + 1 < len(known):
        known[0] += 1
        known[known[0]] = key
        slots[slot] = key
        slots[slot + one] = known[0]
    return int(slots[slot + one] - 1)


@kernel
def _number_keys(keys: np.ndarray, table: HashTable, numbers: np.ndarray) -> int:
    """Number keys until the table is full, and return how many were done."""
    for i in range(len(keys)):
        number = number_of(keys[i], table)
        if number < 0:
            return i
        numbers[i] = number
    return len(keys)


class Factorizer:
    """Call it with int64 keys to get their int32 numbers, as from `pandas.factorize`, but alike from call to call."""

    def __init__(self, capacity: int = 256) -> None:
        self.table = _empty_table(max(capacity, 1))

    def __len__(self) -> int:
        return int(self.table.known[0])

    @property
    def keys(self) -> np.ndarray:
        """The keys, in the order of their numbers."""
        return self.table.known[1 : len(self) + 1]

    def __call__(self, keys: np.ndarray) -> np.ndarray:
        numbers = pooled(len(keys), np.int32)
        done = _number_keys(keys, self.table, numbers)
        while done < len(keys):
            self._grow()
            done += _number_keys(keys[done:], self.table, numbers[done:])
        return numbers

    def _grow(self) -> None:
        keys = self.keys
        self.table = _empty_table(2 * len(keys))
        self(keys)


def _empty_table(capacity: int) -> HashTable:
    slot_bits = (capacity * _SLOTS_PER_KEY - 1).bit_length()
    return HashTable(pooled_zeros(2 << slot_bits, np.int64), slot_bits, pooled_zeros(capacity + 1, np.int64))
