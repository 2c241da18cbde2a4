"""One look at a column of numbers, which gives its range and shows whether any is missing."""

import math

import numpy as np

from daskeval.compiled import kernel

_AS_INTEGERS = {size: (np.dtype(f"i{size}"), np.dtype(f"u{size}")) for size in (2, 4, 8)}


def extent(values: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest. If any is NaN or infinite, so is one of these."""
    flat, limits, (signed, unsigned) = values.ravel(), np.empty(2, values.dtype), _AS_INTEGERS[values.itemsize]
    _find_extent(flat.view(signed), flat.view(unsigned), limits.view(signed))
    low, high = limits.tolist()
    return low, high


def is_finite(limits: tuple[float, float]) -> bool:
    return math.isfinite(limits[0]) and math.isfinite(limits[1])


@kernel
def _find_extent(signed: np.ndarray, unsigned: np.ndarray, limits: np.ndarray) -> None:
    """As integers, floats of one sign are in the order of their sizes, and NaNs lie beyond the infinities."""
    least = most = signed[0]
    most_negative = unsigned[0]
    for i in range(len(signed)):
        least, most, most_negative = min(least, signed[i]), max(most, signed[i]), max(most_negative, unsigned[i])
    limits[0], limits[1] = least, most if most >= 0 else least
    if least < 0:
        limits[0] = most_negative
