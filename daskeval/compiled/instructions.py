"""Machine instructions that numba has no words for. LLVM picks them for the processor."""

from typing import Any

import numpy as np
from llvmlite import ir

from daskeval.compiled.kernels import instruction

STRIDE = 64  # bytes that `matches` compares at once, one for each bit of a mask
_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_NO_NAN = ["nnan", "nsz"]  # without a case for NaN a choice is one instruction, and a running minimum can use vectors


@instruction(int, float)
def bits_of(code: ir.IRBuilder, x: Any) -> Any:
    return code.bitcast(x, _WORD)


@instruction(float, int)
def float_of(code: ir.IRBuilder, bits: Any) -> Any:
    return code.bitcast(bits, ir.DoubleType())


@instruction(float, float, float)
def lesser(code: ir.IRBuilder, a: Any, b: Any) -> Any:
    return code.select(code.fcmp_ordered("<", a, b, flags=_NO_NAN), a, b, flags=_NO_NAN)


@instruction(float, float, float)
def greater(code: ir.IRBuilder, a: Any, b: Any) -> Any:
    return code.select(code.fcmp_ordered(">", a, b, flags=_NO_NAN), a, b, flags=_NO_NAN)


@instruction(float, float, float)
def difference(code: ir.IRBuilder, a: Any, b: Any) -> Any:
    """A subtraction that a summing kernel leaves in place: moved, it would lose the digits that it is there to keep."""
    return code.fsub(a, b, flags=["nsz"])


@instruction(int, int)
def lowest_bit(code: ir.IRBuilder, mask: Any) -> Any:
    return code.cttz(mask, ir.IntType(1)(0))


@instruction(int, int)
def bit_count(code: ir.IRBuilder, mask: Any) -> Any:
    return code.ctpop(mask)


@instruction(int, np.ndarray, int)
def item(code: ir.IRBuilder, array: Any, index: Any) -> Any:
    """`array[index]` of contiguous unsigned integers, without numba's test for a negative index."""
    return code.zext(code.load(code.gep(array, [index])), _WORD)


@instruction(None, np.ndarray, int)
def prefetch(code: ir.IRBuilder, array: Any, index: Any) -> None:
    """Start `array.flat[index]` of a contiguous array on its way into the cache."""
    address = code.bitcast(code.gep(array, [index]), _BYTE.as_pointer())
    form = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    code.call(code.module.declare_intrinsic("llvm.prefetch.p0", fnty=form), [address, _INT(1), _INT(3), _INT(1)])


@instruction(int, np.ndarray, int, int)
def matches(code: ir.IRBuilder, array: Any, index: Any, members: Any) -> Any:
    """A bit for each of the 64 bytes from `index` on, set if the byte is one of the eight that `members` packs."""
    data = code.load(code.bitcast(code.gep(array, [index]), ir.VectorType(_BYTE, STRIDE).as_pointer()), align=1)
    members, mask = code.bitcast(members, ir.VectorType(_BYTE, 8)), _WORD(0)
    for member in range(8):
        repeated = code.shuffle_vector(members, members, ir.VectorType(_INT, STRIDE)([member] * STRIDE))
        mask = code.or_(mask, code.bitcast(code.icmp_unsigned("==", data, repeated), _WORD))
    return mask
