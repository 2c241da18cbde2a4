"""What every row loop stands on: kernels, machine instructions and a hash table."""

from daskeval.compiled.instructions import bits_of, difference, float_of, greater, lesser, prefetch
from daskeval.compiled.kernels import inline, kernel, summing_kernel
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
