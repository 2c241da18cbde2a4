"""Keeps the memory of one batch's temporaries for the next batch."""

import ctypes
import platform
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names for them


@cache
def reuse_freed_memory() -> None:
    """At first glibc hands every large block back to the kernel, and faulting it in again costs more than our loops.

    These are the limits that it reaches by itself in time, unless they are pinned, as on a Dask worker.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 64 << 20)
