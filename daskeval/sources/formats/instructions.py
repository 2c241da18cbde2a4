"""Machine instructions that the scanners need and numba has no words for. LLVM picks them for the processor."""

from typing import Any

import numba
from llvmlite import ir
from numba import extending

STRIDE = 64  # bytes that are compared at once, one for each bit of a mask
_WORD, _BYTES = ir.IntType(64), ir.VectorType(ir.IntType(8), STRIDE)


intrinsic: Any = extending.intrinsic  # it takes away the first parameter, which type checkers cannot follow


def _address(context: Any, builder: Any, array: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])


@intrinsic
def item(_context: Any, array: Any, _index: Any) -> Any:
    """`array[index]` of contiguous unsigned integers, as an int64, without numba's test for a negative index."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, array, arguments))
        return context.cast(builder, value, array.dtype, numba.int64)

    return numba.int64(array, numba.int64), build


@intrinsic
def matches(_context: Any, array: Any, _index: Any, _members: Any) -> Any:
    """A bit for each of the 64 bytes from `index` on, set if the byte is one of the eight that `members` packs."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, arguments), _BYTES.as_pointer())
        data, members = builder.load(address, align=1), builder.bitcast(arguments[2], ir.VectorType(ir.IntType(8), 8))
        mask = _WORD(0)
        for member in range(8):
            repeated = builder.shuffle_vector(
                members, members, ir.VectorType(ir.IntType(32), STRIDE)([member] * STRIDE)
            )
            mask = builder.or_(mask, builder.bitcast(builder.icmp_unsigned("==", data, repeated), _WORD))
        return mask

    return numba.int64(array, numba.int64, numba.int64), build


@intrinsic
def lowest_bit(_context: Any, _mask: Any) -> Any:
    return numba.int64(numba.int64), lambda _c, builder, _s, arguments: builder.cttz(arguments[0], ir.IntType(1)(0))


@intrinsic
def bit_count(_context: Any, _mask: Any) -> Any:
    return numba.int64(numba.int64), lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])
