"""A score's key: an integer in the scores' order, whose leading bits name its bin.

A float's bits are already in order, and are finest near 0. Saturated probabilities crowd near 1 too, so from 0.5 to 1
the key follows the bits of 1 - score. With the key's last `shift` bits dropped, what is left is the number of a bin.

    score   -inf ... 0 ........... 0.5 ............... 1 ........... inf
    key              _ZERO_KEY     _HALF_KEY           _ONE_KEY
    follows   the score's bits     those of 1 - score  the score's bits
"""

import numpy as np

from daskeval.compiled import bits_of, float_of, greater, inline, kernel, lesser, pooled

ONE_BIN = 63  # the shift that leaves nothing of a key
_LEAST_GAP = 2.0**-54  # stands for the gap between 1 and itself
_HALF_BITS, _ONE_BITS, _LEAST_GAP_BITS, _INFINITY_BITS = np.array([0.5, 1, _LEAST_GAP, np.inf]).view(np.int64).tolist()
_LARGEST = float(np.finfo(np.float64).max)

# Four neighbouring floats share a key, which makes room for both signs and the finer stretch.
_ZERO_KEY = 2**61
_HALF_KEY = _ZERO_KEY + _HALF_BITS // 4
_ONE_KEY = _HALF_KEY + (_HALF_BITS - _LEAST_GAP_BITS) // 4


@inline
def shifted_key(score: float, shift: int) -> int:
    """Return the number of a score's bin. Each stretch adds how far the score has come in it, so nothing branches."""
    from_zero = bits_of(abs(lesser(score, 0.5)))
    up_to_half = np.uint64(2**63) + np.uint64(-from_zero if score < 0 else from_zero)
    half_to_one = _HALF_BITS - bits_of(lesser(greater(1.0 - score, _LEAST_GAP), 0.5))
    past_one = bits_of(greater(score, 1.0)) - _ONE_BITS
    key = (up_to_half >> np.uint64(2)) + (np.uint64(past_one + half_to_one) >> np.uint64(2))
    return int(np.int64(key >> np.uint64(shift & 63)))


@inline
def _lowest_score(key: int) -> float:
    """Return the least score whose key is at least this one."""
    if key >= _ONE_KEY:
        return float_of(_ONE_BITS + 4 * min(key - _ONE_KEY, (_INFINITY_BITS - _ONE_BITS) // 4))
    if key >= _HALF_KEY:
        gap = float_of(_HALF_BITS - 4 * (key - _HALF_KEY))
        score = 1.0 - gap
        rounded_down = 1.0 - score > gap
        return float_of(bits_of(score) + 1) if rounded_down else score
    size = float_of(4 * min(abs(key - _ZERO_KEY), _INFINITY_BITS // 4))
    return size if key >= _ZERO_KEY else -size


@inline
def _just_below(score: float) -> float:
    return float_of(bits_of(score) - 1) if score > 0 else -float_of(bits_of(abs(score)) + 1)


def keys_of(score: np.ndarray, shift: int) -> np.ndarray:
    """Return the number of each score's bin."""
    keys = pooled(len(score), np.int64)
    _find_keys(score, shift, keys)
    return keys


@kernel
def _find_keys(score: np.ndarray, shift: int, keys: np.ndarray) -> None:
    for i in range(len(score)):
        keys[i] = shifted_key(np.float64(score[i]), shift)


@kernel
def find_edges(keys: np.ndarray, shift: int, low: np.ndarray, high: np.ndarray) -> None:
    """Where `low` is NaN, fill in the least and the greatest score that could lie in that bin."""
    for i in range(len(keys)):
        if np.isnan(low[i]):
            first = keys[i] << shift
            following = first + (1 << shift) if shift < ONE_BIN - 1 else 2**63 - 1
            low[i] = greater(_lowest_score(first), -_LARGEST)
            high[i] = _just_below(_lowest_score(following))
