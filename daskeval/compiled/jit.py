"""The ways in which row loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


class _QuickCache(FunctionCache):
    """numba's own first imports all that it takes to compile, SciPy too, which doubles the time of a small run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _compiled(function: F, **options: Any) -> F:
    options.update(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        dispatcher._cache = _QuickCache(function)
    return cast(F, dispatcher)


def kernel(function: F) -> F:
    """Compile a loop on first use and keep it on disk. It runs without the GIL.

    A kernel cannot allocate, and so counts no references: its outputs and scratch space are arguments.
    """
    return _compiled(function)


def summing_kernel(function: F) -> F:
    """A kernel whose arithmetic may be reordered, so that its sums use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def inline(function: F) -> F:
    """A scalar step that is compiled into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _reinterpretation(source: Any, target: Any) -> Any:
    def typed(_context: Any, _value: Any) -> Any:
        return target(source), lambda context, builder, _, args: builder.bitcast(
            args[0], context.get_value_type(target)
        )

    return intrinsic(typed)


bits_of = _reinterpretation(numba.float64, numba.int64)
float_of = _reinterpretation(numba.int64, numba.float64)


def _binary(build: Callable[..., Any]) -> Any:
    def typed(_context: Any, _left: Any, _right: Any) -> Any:
        return numba.float64(numba.float64, numba.float64), lambda _c, builder, _s, args: build(builder, *args)

    return intrinsic(typed)


def _choice(comparison: str) -> Any:
    # Without a case for NaN this is one instruction, and a running minimum or maximum can use vectors.
    flags = ["nnan", "nsz"]
    return _binary(lambda code, a, b: code.select(code.fcmp_ordered(comparison, a, b, flags=flags), a, b, flags=flags))


lesser, greater = _choice("<"), _choice(">")
# A subtraction that a summing kernel leaves where it stands: moved, it would lose the digits that it is there to keep.
difference = _binary(lambda code, a, b: code.fsub(a, b, flags=["nsz"]))


def _prefetch(_context: Any, table: Any, row: Any, column: Any) -> Any:
    def build(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        place = [
            context.cast(code, *given, numba.intp) for given in zip(arguments[1:], signature.args[1:], strict=True)
        ]
        cell = cgutils.get_item_pointer(
            context, code, table, context.make_array(table)(context, code, arguments[0]), place
        )
        form = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(code.module, form, "llvm.prefetch.p0")
        code.call(hint, [code.bitcast(cell, cgutils.voidptr_t), *map(cgutils.int32_t, (1, 3, 1))])

    return numba.void(table, row, column), build


prefetch: Any = intrinsic(_prefetch)  # starts table[row, column] on its way into the cache
