"""One look at a column of floats, which gives its range and shows whether any is missing."""

import math

import numpy as np

from daskeval.compiled import kernel

_INTEGERS_BY_SIZE = {size: (np.dtype(f"i{size}"), np.dtype(f"u{size}")) for size in (2, 4, 8)}


def extent(values: np.ndarray) -> tuple[float, float]:
    """Return the lowest and the highest value. If any value is NaN or infinite, so is one of these."""
    signed, unsigned = _INTEGERS_BY_SIZE[values.itemsize]
    flat = values.ravel()
    limits = np.empty(2, values.dtype)
    _find_extent(flat.view(signed), flat.view(unsigned), limits.view(signed))
    low, high = limits.tolist()
    return low, high


def is_finite(limits: tuple[float, float]) -> bool:
    return math.isfinite(limits[0]) and math.isfinite(limits[1])


@kernel
def _find_extent(signed: np.ndarray, unsigned: np.ndarray, limits: np.ndarray) -> None:
    """Read as integers, floats of one sign are in the order of their sizes, and NaNs lie beyond the infinities."""
    least = signed[0]
    most = signed[0]
    most_negative = unsigned[0]
    for i in range(len(signed)):
        least = min(least, signed[i])
        most = max(most, signed[i])
        most_negative = max(most_negative, unsigned[i])
    limits[0] = least
    limits[1] = most if most >= 0 else least
    if least < 0:
        limits[0] = most_negative
