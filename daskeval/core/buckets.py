"""Deals rows into the buckets that the jackknife leaves out one at a time."""

import numpy as np

from daskeval.compiled import kernel, mix, pooled
from daskeval.statistics.replicates import BUCKETS


def buckets_of_units(units: np.ndarray) -> np.ndarray:
    """Each row's bucket by its unit's id, so that a unit's rows stay together."""
    buckets = pooled(len(units), np.int32)
    _hash_to_buckets(units, 0, buckets)
    return buckets


def buckets_of_positions(first: int, rows: int) -> np.ndarray:
    """Each row's bucket by its position. Going by its values would tie the buckets to the metrics."""
    buckets = pooled(rows, np.int32)
    _hash_to_buckets(None, first, buckets)
    return buckets


@kernel
def _hash_to_buckets(units: np.ndarray | None, first: int, buckets: np.ndarray) -> None:
    for i in range(len(buckets)):
        buckets[i] = mix(first + i if units is None else units[i]) % np.uint64(BUCKETS)
