"""What every row loop stands on: kernels, machine instructions, a hash table and pooled arrays.

Kernels often cast an index to an unsigned type. That spares numba's test for a negative index, which would keep the
loop off vector instructions.
"""

from daskeval.compiled.buffers import mapped_zeros, pooled, pooled_copy, pooled_zeros
from daskeval.compiled.factorizer import Factorizer, mix
from daskeval.compiled.instructions import bits_of, difference, float_of, greater, lesser, prefetch
from daskeval.compiled.kernels import inline, kernel, summing_kernel

__all__ = [
    "Factorizer",
    "bits_of",
    "difference",
    "float_of",
    "greater",
    "inline",
    "kernel",
    "lesser",
    "mapped_zeros",
    "mix",
    "pooled",
    "pooled_copy",
    "pooled_zeros",
    "prefetch",
    "summing_kernel",
]
