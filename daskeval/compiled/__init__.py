"""What every row loop stands on: kernels, machine instructions and a hash table."""

from daskeval.compiled.buffers import pooled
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
    "mix",
    "pooled",
    "prefetch",
    "summing_kernel",
]
