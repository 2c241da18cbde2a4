"""exp and log as plain arithmetic, which the compiler turns into vector instructions. It cannot do that to libm's.

Each splits off a power of two, and sums a short series for the rest. The series are grouped so that their parts can be
worked out side by side.
"""

import math

import numpy as np

from daskeval.compiled.instructions import bits_of, float_of, greater
from daskeval.compiled.kernels import inline

_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LN2_HIGH = 0.6931471803691238  # so short that its product with an exponent is exact
_LN2_LOW = 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS  # adding it leaves the nearest whole number in the low bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_LEAST_POWER = -708.0  # below this, exp is not a normal number
_TAYLOR = tuple(1 / math.factorial(n) for n in range(14))


@inline
def log(x: float) -> float:
    """Return the logarithm of a positive, normal number, to a few units in the last place."""
    # x is mantissa * 2 ** exponent, with the mantissa between sqrt(1/2) and sqrt(2).
    offset = bits_of(x) - _ROOT_HALF_BITS
    mantissa = float_of(bits_of(x) - (offset & (-1 << _MANTISSA_BITS)))
    # AVX2 cannot convert an int64 to a float, so the exponent is made positive and put in the rounder's low bits.
    raised = ((offset + (1024 << _MANTISSA_BITS)) >> _MANTISSA_BITS) & 4095
    exponent = float_of(_ROUNDER_BITS + raised) - (_ROUNDER + 1024)

    s = (mantissa - 1.0) / (mantissa + 1.0)  # log(mantissa) is 2 atanh(s)
    z = s * s
    z2 = z * z
    z4 = z2 * z2
    early = (1 / 3 + z * (1 / 5)) + z2 * (1 / 7 + z * (1 / 9))
    late = (1 / 11 + z * (1 / 13)) + z2 * (1 / 15 + z * (1 / 17)) + z4 * (1 / 19)
    return exponent * math.log(2.0) + 2.0 * s * (1.0 + z * (early + z4 * late))


@inline
def log1p(x: float) -> float:
    """Return log(1 + x), accurately for small x, or NaN if x is -1 or less."""
    rounded = 1.0 + x
    lost = x - (rounded - 1.0)
    return log(rounded) + lost / rounded if rounded > 0 else np.nan


@inline
def exp(x: float) -> float:
    """Return e ** x for x up to 0, to a unit or two in the last place. It stops falling at 1e-308."""
    # x is exponent * ln 2 + r, with r as small as it can be.
    x = greater(x, _LEAST_POWER)
    rounded = x * (1 / math.log(2.0)) + _ROUNDER
    exponent = rounded - _ROUNDER
    r = (x - exponent * _LN2_HIGH) - exponent * _LN2_LOW
    power_of_two = float_of((bits_of(rounded) + _EXPONENT_BIAS) << _MANTISSA_BITS)

    r2 = r * r
    r4 = r2 * r2
    c = _TAYLOR
    early = (c[2] + r * c[3]) + r2 * (c[4] + r * c[5])
    middle = (c[6] + r * c[7]) + r2 * (c[8] + r * c[9])
    late = (c[10] + r * c[11]) + r2 * (c[12] + r * c[13])
    return (1.0 + (r + r2 * (early + r4 * (middle + r4 * late)))) * power_of_two
