"""Seeded logs whose scores and labels are in different tables. A row's values follow from its number alone."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator

_TYPICAL_LOGIT = -5.75  # gives about 3 clicks in 400 impressions
_STRIDE = 2_654_435_761  # a prime, so that stepping by it visits every row once
_HEX_DIGITS = 32


def _hashed(numbers: np.ndarray, salt: int) -> np.ndarray:
    """Scramble numbers one to one, in a way that differs from salt to salt."""
    x = (numbers.astype(np.uint64) + np.uint64(salt << 48)) * np.uint64(0xD6E8FEB86659FD93)
    x = (x ^ (x >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return x ^ (x >> np.uint64(32))


def _uniform(numbers: np.ndarray, salt: int) -> np.ndarray:
    return ((_hashed(numbers, salt) >> np.uint64(12)) + 0.5) / 2**52


def _ids(numbers: np.ndarray, ids: str) -> pa.Array:
    if ids == "int64":
        return pa.array(_hashed(numbers, 1).view(np.int64))
    digits = np.column_stack([_hashed(numbers, 1), _hashed(numbers, 2)]).tobytes().hex().encode()
    offsets = np.arange(len(numbers) + 1, dtype=np.int32) * _HEX_DIGITS
    return pa.StringArray.from_buffers(len(numbers), pa.py_buffer(offsets), pa.py_buffer(digits))


def _scores(numbers: np.ndarray) -> np.ndarray:
    spread = _uniform(numbers, 3)
    return 1 / (1 + np.exp(-_TYPICAL_LOGIT) * (1 / spread - 1) ** 0.73)


def _are_clicked(numbers: np.ndarray) -> np.ndarray:
    return _uniform(numbers, 4) < _scores(numbers)


def _numbers(random: Generator, rows: int) -> np.ndarray:
    """Number a file's rows within its data set, where its place is its seed."""
    return random.bit_generator.seed_seq.entropy * rows + np.arange(rows)


def impressions(random: Generator, rows: int, ids: str) -> pa.Table:
    numbers = _numbers(random, rows)
    return pa.table({"id": _ids(numbers, ids), "score": _scores(numbers).astype(np.float32)})


def clicked_impressions(random: Generator, rows: int, ids: str) -> pa.Table:
    """The ids of those that were clicked, among so many impressions."""
    numbers = _numbers(random, rows)
    return pa.table({"id": _ids(random.permutation(numbers[_are_clicked(numbers)]), ids)})


def impression_labels(random: Generator, rows: int, ids: str, total: int) -> pa.Table:
    """Labels for `total` impressions, in an order that spreads each file's over all of theirs."""
    numbers = random.permutation(_numbers(random, rows) * _STRIDE % total)
    return pa.table({"id": _ids(numbers, ids), "label": _are_clicked(numbers).astype(np.int8)})
