"""Single machine instructions, for kernels to call. Those that numba has no words for are written in LLVM's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from daskeval.compiled.kernels import inline

intrinsic: Callable[..., Any] = extending.intrinsic  # callers pass no typing context, which mypy cannot know

STRIDE = 64  # bytes that `matches` compares at once, one for each bit of a mask
_BYTE = ir.IntType(8)
_INT = ir.IntType(32)
_WORD = ir.IntType(64)


@inline
def bits_of(x: float) -> Any:
    """Read a float64's bits as an int64."""
    return np.float64(x).view(np.int64)


@inline
def float_of(bits: int | np.int64) -> Any:
    """Read an int64's bits as a float64."""
    return np.int64(bits).view(np.float64)


@inline
def difference(a: float, b: float) -> Any:
    """Subtract in float64. A summing kernel could move its own subtraction, and lose the digits that it is to keep."""
    return np.float64(a) - np.float64(b)


def _choice(comparison: str) -> Any:
    """Choose between two floats. With no case for NaN that is one instruction, and a running choice uses vectors."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        flags = ["nnan", "nsz"]
        return builder.select(builder.fcmp_ordered(comparison, *arguments, flags=flags), *arguments, flags=flags)

    return types.float64(types.float64, types.float64), generate


@intrinsic
def lesser(typing_context: Any, a: Any, b: Any) -> Any:
    """Return the lesser of two floats, neither of which is NaN."""
    return _choice("<")


@intrinsic
def greater(typing_context: Any, a: Any, b: Any) -> Any:
    """Return the greater of two floats, neither of which is NaN."""
    return _choice(">")


def _address(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
    """Point at an item of a contiguous array. The array and the index are an intrinsic's first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start `array.flat[index]` of a contiguous array on its way into the processor's cache."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), _BYTE.as_pointer())
        prototype = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        instruction = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=prototype)
        builder.call(instruction, [address, _INT(1), _INT(3), _INT(1)])  # to write, into the nearest cache, as data

    return types.void(array, types.int64), generate


@intrinsic
def lowest_bit(typing_context: Any, mask: Any) -> Any:
    """Return the position of the lowest bit that is set, or 64."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@intrinsic
def bit_count(typing_context: Any, mask: Any) -> Any:
    """Count the bits that are set."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def item(typing_context: Any, array: Any, index: Any) -> Any:
    """Return `array[index]` of contiguous unsigned integers, without numba's test for a negative index."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.load(_address(context, builder, signature, arguments)), _WORD)

    return types.int64(array, types.int64), generate


@intrinsic
def matches(typing_context: Any, array: Any, index: Any, members: Any) -> Any:
    """Return a bit for each of the 64 bytes from `index` on, set if it is one of the eight that `members` packs."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        data = builder.load(builder.bitcast(address, ir.VectorType(_BYTE, STRIDE).as_pointer()), align=1)
        packed = builder.bitcast(arguments[2], ir.VectorType(_BYTE, 8))
        mask = _WORD(0)
        for member in range(8):
            repeated = builder.shuffle_vector(packed, packed, ir.VectorType(_INT, STRIDE)([member] * STRIDE))
            mask = builder.or_(mask, builder.bitcast(builder.icmp_unsigned("==", data, repeated), _WORD))
        return mask

    return types.int64(array, types.int64, types.int64), generate
