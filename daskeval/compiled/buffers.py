"""Arrays in Arrow's memory pool, for the large temporaries of a batch.

glibc hands a large block back to the system when it is freed, always so on a Dask worker, and faulting it in again
can cost more than the loop that fills it. Arrow's pool keeps the block for the next batch.
"""

import math
import mmap
from contextlib import suppress

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

_LEAST_MAPPED = 2 << 20  # bytes, which is a huge page


def pooled(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Allocate as `np.empty` does."""
    size = math.prod(shape) if isinstance(shape, tuple) else shape
    return np.ndarray(shape, dtype, buffer=pa.allocate_buffer(size * np.dtype(dtype).itemsize))


def pooled_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Allocate as `np.zeros` does, but touch every page at once, so not for a large array that stays mostly empty."""
    zeros = pooled(shape, dtype)
    zeros.fill(0)
    return zeros


def pooled_copy(values: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """Copy an array, and perhaps convert it as `astype` does."""
    copy = pooled(values.shape, values.dtype if dtype is None else dtype)
    copy[...] = values
    return copy


def mapped_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Allocate as `np.zeros` does, for an array that outlives a batch. Its memory goes back to the system with it.

    An allocator would keep it for the thread that asked, and the next such array is another thread's.
    """
    nbytes = math.prod(shape) * np.dtype(dtype).itemsize
    if nbytes < _LEAST_MAPPED:
        return np.zeros(shape, dtype)
    try:
        memory = mmap.mmap(-1, nbytes, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError from error
    with suppress(AttributeError, OSError):  # not every system has huge pages
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.ndarray(shape, dtype, buffer=memory)
