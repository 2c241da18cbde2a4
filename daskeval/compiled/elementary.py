"""exp and log as plain arithmetic, which the compiler turns into vector instructions. It cannot do that to libm's."""

import math

import numpy as np

from daskeval.compiled.instructions import bits_of, difference, float_of, greater
from daskeval.compiled.kernels import inline

_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first times an exponent is exact
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_TAYLOR = tuple(1 / math.factorial(n) for n in range(14))


@inline
def log(x: float) -> float:
    """Of a positive, normal number, to a few units in the last place."""
    offset = bits_of(x) - _ROOT_HALF_BITS
    mantissa = float_of(bits_of(x) - (offset & (-1 << 52)))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    z2 = z * z
    z4 = z2 * z2
    early = (1 / 3 + z * (1 / 5)) + z2 * (1 / 7 + z * (1 / 9))
    late = (1 / 11 + z * (1 / 13)) + z2 * (1 / 15 + z * (1 / 17)) + z4 * (1 / 19)
    twos = difference(float_of(_ROUNDER_BITS + (((offset + (1024 << 52)) >> 52) & 4095)), _ROUNDER + 1024)
    return twos * math.log(2.0) + 2.0 * s * (1.0 + z * (early + z4 * late))  # the series of 2 atanh(s)


@inline
def log1p(x: float) -> float:
    """NaN for -1 or less."""
    rounded = 1.0 + x
    return log(rounded) + difference(x, difference(rounded, 1.0)) / rounded if rounded > 0 else np.nan


@inline
def exp(x: float) -> float:
    """Of a number up to 0, to a unit or two in the last place. It stops falling at 1e-308."""
    x = greater(x, -708.0)
    rounded = x * (1 / math.log(2.0)) + _ROUNDER
    twos = rounded - _ROUNDER
    r = (x - twos * _LN2_HIGH) - twos * _LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    c = _TAYLOR
    early = (c[2] + r * c[3]) + r2 * (c[4] + r * c[5])
    middle = (c[6] + r * c[7]) + r2 * (c[8] + r * c[9])
    late = (c[10] + r * c[11]) + r2 * (c[12] + r * c[13])
    return (1.0 + (r + r2 * (early + r4 * (middle + r4 * late)))) * float_of((bits_of(rounded) + 1023) << 52)
