"""One look at a column of numbers, which gives its range and shows whether any is missing."""

import math

import numpy as np

from daskeval.compiled import kernel


def extent(values: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest. If any is NaN or infinite, so is one of these."""
    integers = values.ravel().view(f"i{values.itemsize}")
    limits = np.empty(2, integers.dtype)
    _find_extent(integers, integers.dtype.type(np.iinfo(integers.dtype).max), limits)
    low, high = limits.view(values.dtype).tolist()
    return low, high


def is_finite(limits: tuple[float, float]) -> bool:
    return all(map(math.isfinite, limits))


@kernel
def _find_extent(bits: np.ndarray, magnitude: np.integer, limits: np.ndarray) -> None:
    """As integers in the floats' order, NaNs lie beyond the infinities."""
    lowest = highest = bits[0] ^ magnitude if bits[0] < 0 else bits[0]
    for i in range(len(bits)):
        rank = bits[i] ^ magnitude if bits[i] < 0 else bits[i]
        lowest, highest = min(lowest, rank), max(highest, rank)
    limits[0] = lowest ^ magnitude if lowest < 0 else lowest
    limits[1] = highest ^ magnitude if highest < 0 else highest
