"""The ways in which row loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def _compiled(function: F, **options: Any) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        dispatcher.enable_caching()
    return cast(F, dispatcher)


def kernel(function: F) -> F:
    """Compile a loop on first use and keep it on disk. It runs without the GIL."""
    return _compiled(function)


def summing_kernel(function: F) -> F:
    """A kernel over finite numbers whose sums may be reordered, so that they use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"})


def inline(function: F) -> F:
    """A scalar step that is compiled into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _reinterpretation(source: Any, target: Any) -> Any:
    def typed(_context: Any, _value: Any) -> Any:
        return target(source), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(target))

    return intrinsic(typed)


bits_of = _reinterpretation(numba.float64, numba.int64)
float_of = _reinterpretation(numba.int64, numba.float64)
