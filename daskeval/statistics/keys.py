"""A score's key: an integer in the scores' order, whose leading bits name its bin.

It follows the score's floating-point bits, and from 0.5 to 1 those of 1 - score. So it is as fine near 1 as near 0,
for saturated probabilities crowd at both ends.
"""

import numpy as np

from daskeval.compiled import bits_of, float_of, greater, inline, kernel, lesser

ONE_BIN = 63  # the shift that leaves nothing of a key
_LEAST_GAP = 2.0**-54  # stands for the gap between 1 and itself
_HALF, _ONE, _GAP = np.array([0.5, 1.0, _LEAST_GAP]).view(np.int64).tolist()
_LARGEST = float(np.finfo(np.float64).max)
_ZERO_KEY = 2**61  # keys drop two bits, to make room for both signs and the finer stretch
_HALF_KEY = _ZERO_KEY + _HALF // 4
_ONE_KEY = _HALF_KEY + (_HALF - _GAP) // 4


@inline
def shifted_key(score: float, shift: int) -> int:
    size = bits_of(abs(lesser(score, 0.5)))
    near_one = _HALF - bits_of(lesser(greater(1.0 - score, _LEAST_GAP), 0.5))
    beyond = bits_of(greater(score, 1.0)) - _ONE + near_one
    quarters = np.uint64(2**63) + np.uint64(-size if score < 0 else size)
    return int(np.int64(((quarters >> np.uint64(2)) + (np.uint64(beyond) >> np.uint64(2))) >> np.uint64(shift & 63)))


@inline
def _lowest_score(key: int) -> float:
    if key >= _ONE_KEY:
        return float_of(_ONE + 4 * min(key - _ONE_KEY, (bits_of(np.inf) - _ONE) // 4))
    if key >= _HALF_KEY:
        gap = float_of(_HALF - 4 * (key - _HALF_KEY))
        return float_of(bits_of(1.0 - gap) + (1.0 - (1.0 - gap) > gap))
    size = float_of(4 * min(abs(key - _ZERO_KEY), bits_of(np.inf) // 4))
    return size if key >= _ZERO_KEY else -size


@inline
def _just_below(score: float) -> float:
    return float_of(bits_of(score) - 1) if score > 0 else -float_of(bits_of(abs(score)) + 1)


def keys_of(score: np.ndarray, shift: int) -> np.ndarray:
    keys = np.empty(len(score), np.int64)
    _find_keys(score, shift, keys)
    return keys


@kernel
def _find_keys(score: np.ndarray, shift: int, keys: np.ndarray) -> None:
    for i in range(len(score)):
        keys[i] = shifted_key(np.float64(score[i]), shift)


@kernel
def find_edges(keys: np.ndarray, shift: int, low: np.ndarray, high: np.ndarray) -> None:
    """The least and the greatest score that could lie in each of these bins, where `low` is NaN."""
    for i in range(len(keys)):
        if np.isnan(low[i]):
            first = keys[i] << shift
            following = first + (1 << shift) if shift < ONE_BIN - 1 else 2**63 - 1
            low[i], high[i] = greater(_lowest_score(first), -_LARGEST), _just_below(_lowest_score(following))
