"""What every row loop stands on: the numba decorators and a hash table."""

from daskeval.compiled.jit import inline, kernel, summing_kernel
from daskeval.compiled.numbering import Numbering, mix

__all__ = ["Numbering", "inline", "kernel", "mix", "summing_kernel"]
