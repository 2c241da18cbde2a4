"""Student's t for whole degrees of freedom. Importing SciPy's would add half to the time of a small run."""

import math
from functools import cache
from typing import Any

import numpy as np


def tails(distance: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The chance of lying so many standard errors from the centre, on either side."""
    distance, freedom = np.broadcast_arrays(distance, freedom)
    chance = np.empty(distance.shape)
    for kind in set(freedom.flat):
        chance[freedom == kind] = _tails(np.arctan(distance[freedom == kind] / math.sqrt(kind)), int(kind))
    return chance.clip(0)


def quantiles(alpha: float, freedom: np.ndarray) -> np.ndarray:
    """The distances whose `tails` are alpha. With infinite freedom, they are the normal distribution's."""
    kinds, kind = np.unique(freedom, return_inverse=True)
    return np.array([_quantile(alpha, each) for each in kinds])[kind].reshape(freedom.shape)


@cache
def _quantile(alpha: float, freedom: float) -> float:
    low, high = 0.0, math.pi / 2
    while low < (angle := (low + high) / 2) < high:
        chance = math.erfc(math.tan(angle) / math.sqrt(2)) if freedom == math.inf else _tails(angle, int(freedom))
        low, high = (angle, high) if chance > alpha else (low, angle)
    return math.tan(angle) * (1 if freedom == math.inf else math.sqrt(freedom))


def _tails(angle: Any, freedom: int) -> Any:
    """Abramowitz and Stegun's 26.7.3 and 26.7.4, where t is sqrt(freedom) * tan(angle)."""
    sine, cosine = np.sin(angle), np.cos(angle)
    inside, term = (angle * 2 / math.pi, sine * cosine * 2 / math.pi) if freedom % 2 else (0, sine)
    for lower in range(freedom % 2, freedom, 2):
        inside, term = inside + term, term * cosine**2 * (lower + 1) / (lower + 2)
    return 1 - inside
