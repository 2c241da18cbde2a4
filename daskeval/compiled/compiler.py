"""Compiles a kernel with numba into an object file that runs without numba. Only the first run imports this."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from types import FunctionType, NoneType
from typing import Any
from unittest.mock import patch

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from daskeval.compiled.kernels import Form, Kernel, Step
from daskeval.compiled.loading import by_address

# Without numba's runtime, nothing allocates or counts references.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_WORD, _ADDRESS = cgutils.intp_t, cgutils.voidptr_t
_ARRAY_OBJECT = ir.LiteralStructType(  # NumPy's PyArrayObject: the header, data, axes, shape and strides
    [ir.ArrayType(cgutils.int8_t, object.__basicsize__), _ADDRESS, cgutils.int32_t, *[_WORD.as_pointer()] * 2]
)


@contextmanager
def _usual_settings() -> Iterator[None]:
    """Users may be debugging their own numba code. Kernels must still compile, and what is kept must be fast."""
    settings: Any = config
    with global_compiler_lock:
        settings.reload_config()  # or the compiler would, over these
        with patch.multiple(config, DISABLE_JIT=0, OPT=type(settings.OPT)(3), LOOP_VECTORIZE=1, DEBUGINFO_DEFAULT=0):
            yield


@_usual_settings()
def compile_kernel(kernel: Kernel, forms: Sequence[Form], name: str, machine: llvm.TargetMachine) -> bytes:
    """A line with the `struct` codes of the results, then an object file.

    That defines `name(arguments, results)`, which takes two C structs and returns whether the kernel raised.
    """
    signature = tuple(map(_numba_type, forms))
    reordering = {"reassoc", "contract", "nsz"} if kernel.reorders else False
    loop = numba.njit(fastmath=reordering, **_OPTIONS)(_with_numba_steps(kernel))
    loop.compile(signature)
    module = llvm.parse_assembly(loop.inspect_llvm(signature))
    entry, result_codes = _entry(loop.overloads[signature], forms, name)
    module.link_in(llvm.parse_assembly(str(entry)))
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name != name and not symbol.is_declaration:
            symbol.linkage = "internal"  # numba's names repeat from process to process
    return f"{result_codes}\n".encode() + machine.emit_object(module)


def _entry(loop: Any, forms: Sequence[Form], name: str) -> tuple[ir.Module, str]:
    context, result = loop.target_context, loop.signature.return_type
    entry = ir.Function(context.create_module(name), ir.FunctionType(cgutils.int8_t, [_ADDRESS, _ADDRESS]), name)
    code = ir.IRBuilder(entry.append_basic_block())
    arguments = _unpacked(context, code, entry.args[0], forms)
    status, value = context.call_internal_no_propagate(code, loop.fndesc, loop.signature, arguments)
    is_tuple = isinstance(result, types.BaseTuple)
    kinds = list(result) if is_tuple else [] if result == types.none else [result]
    values = cgutils.unpack_tuple(code, value) if is_tuple else [value]
    places = _fields(code, entry.args[1], [context.get_data_type(kind) for kind in kinds])
    for kind, part, place in zip(kinds, values, places, strict=False):
        code.store(context.get_value_as_data(code, kind, part), place)
    code.ret(code.zext(status.is_error, cgutils.int8_t))
    codes = "".join(np.dtype(str(types.unliteral(kind))).char for kind in kinds)
    return entry.module, f"({codes})" if is_tuple else codes


def _numba_type(form: Form) -> Any:
    if isinstance(form, tuple):
        dtype, axes, is_contiguous = form
        return types.Array(numba.from_dtype(dtype), axes, "C" if is_contiguous else "A")
    if isinstance(form, Step):
        return numba.typeof(_numba_step(form))
    return types.none if form in (None, NoneType) else numba.from_dtype(np.dtype(form))


def _fields(code: ir.IRBuilder, struct: Any, kinds: list[Any]) -> list[Any]:
    struct = code.bitcast(struct, ir.LiteralStructType(kinds).as_pointer())
    return [cgutils.gep_inbounds(code, struct, 0, at) for at in range(len(kinds))]


def _unpacked(context: Any, code: ir.IRBuilder, struct: Any, forms: Sequence[Form]) -> list[Any]:
    stored = [_ADDRESS if by_address(form) else context.get_data_type(_numba_type(form)) for form in forms]
    arguments = []
    for form, field in zip(forms, _fields(code, struct, stored), strict=True):
        kind, value = _numba_type(form), code.load(field)
        if isinstance(kind, types.Array):
            arguments.append(_array(context, code, kind, value))
        else:
            arguments.append(value if by_address(form) else context.get_data_as_value(code, kind, value))
    return arguments


def _array(context: Any, code: ir.IRBuilder, kind: Any, address: Any) -> Any:
    _, data, _, *axes = _fields(code, address, list(_ARRAY_OBJECT.elements))
    shape, strides = ([code.load(code.gep(code.load(of), [_WORD(at)])) for at in range(kind.ndim)] for of in axes)
    array, size = context.make_array(kind)(context, code), context.get_abi_sizeof(context.get_data_type(kind.dtype))
    data = code.bitcast(code.load(data), array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


def _with_numba_steps(step: Step) -> Callable[..., Any]:
    used = {name: _numba_step(each) for name, each in step.steps_and_constants().items() if isinstance(each, Step)}
    function = step.function
    return FunctionType(function.__code__, function.__globals__ | used, None, function.__defaults__)


@cache
def _numba_step(step: Step) -> Any:
    if not step.types:
        # A step that is a kernel's argument is compiled apart, and would inherit the kernel's freedom to reorder.
        compiled = numba.njit(inline="always", forceinline=True, fastmath={"contract"}, **_OPTIONS)
        return compiled(_with_numba_steps(step))

    def typed(_context: Any, *given: Any) -> Any:
        result, *wanted = step.types
        kinds = [own if kind is np.ndarray else _numba_type(kind) for kind, own in zip(wanted, given, strict=True)]

        def build(context: Any, code: ir.IRBuilder, _signature: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, code, value).data
                if isinstance(kind, types.Array)
                else context.cast(code, value, own, kind)
                for value, own, kind in zip(cgutils.unpack_tuple(code, packed[0]), given, kinds, strict=True)
            ]
            return step.function(code, *values)

        return _numba_type(result)(types.StarArgTuple(given)), build

    return intrinsic(typed)
