"""What every row loop stands on: the numba decorators and a hash table."""

from daskeval.compiled.jit import (
    bits_of,
    difference,
    float_of,
    greater,
    inline,
    kernel,
    lesser,
    prefetch,
    summing_kernel,
)
from daskeval.compiled.numbering import Numbering, mix

__all__ = [
    "Numbering",
    "bits_of",
    "difference",
    "float_of",
    "greater",
    "inline",
    "kernel",
    "lesser",
    "mix",
    "prefetch",
    "summing_kernel",
]
