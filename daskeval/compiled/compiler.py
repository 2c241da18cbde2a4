"""Compiles a kernel with numba into an object file that runs without numba. Only the first run imports this."""

from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType, NoneType
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from daskeval.compiled.kernels import Form, Kernel, Step
from daskeval.compiled.loading import by_address

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}  # no runtime: nothing allocates or counts references
_WORD, _ADDRESS = cgutils.intp_t, cgutils.voidptr_t
_ARRAY_OBJECT = ir.LiteralStructType(  # NumPy's PyArrayObject: the header, data, axes, shape and strides
    [ir.ArrayType(cgutils.int8_t, object.__basicsize__), _ADDRESS, cgutils.int32_t, *[_WORD.as_pointer()] * 2]
)


def compile_kernel(kernel: Kernel, forms: Sequence[Form], name: str, machine: llvm.TargetMachine) -> bytes:
    """A line with the `struct` codes of the results, then an object file.

    That defines `name(arguments, results)`, which takes two C structs and returns whether the kernel raised.
    """
    signature = tuple(map(_numba_type, forms))
    reordering = {"reassoc", "contract", "nsz"} if kernel.reorders else False
    wrappers: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    loop = numba.njit(fastmath=reordering, **wrappers, **_OPTIONS)(_with_numba_steps(kernel))
    loop.compile(signature)
    compiled = loop.overloads[signature]
    result: Any = compiled.signature.return_type
    is_tuple = isinstance(result, types.BaseTuple)
    results = list(result) if is_tuple else [] if result == types.none else [result]

    def call(context: Any, code: ir.IRBuilder, _signature: Any, structs: Any) -> Any:
        context.add_linking_libs([compiled.library])
        arguments = _unpacked(context, code, structs[0], forms)
        status, value = context.call_internal_no_propagate(code, compiled.fndesc, compiled.signature, arguments)
        if results:
            values = cgutils.unpack_tuple(code, value) if is_tuple else [value]
            packed = [context.get_value_as_data(code, *each) for each in zip(results, values, strict=True)]
            for place, part in zip(_fields(code, structs[1], [part.type for part in packed]), packed, strict=True):
                code.store(part, place)
        return status.is_error

    entry_type = types.boolean(types.voidptr, types.voidptr)
    run: Any = intrinsic(lambda _context, _arguments, _results: (entry_type, call))
    entry = numba.cfunc(entry_type, **_OPTIONS)(lambda arguments, results: run(arguments, results))
    codes = "".join(np.dtype(str(types.unliteral(each))).char for each in results)
    header = f"({codes})" if is_tuple else codes
    return f"{header}\n".encode() + machine.emit_object(_exporting(entry.inspect_llvm(), entry.native_name, name))


def _exporting(assembly: str, entry: str, name: str) -> llvm.ModuleRef:
    """With one symbol, under a name of its own: numba's names repeat from process to process."""
    module = llvm.parse_assembly(assembly)
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == entry:
            symbol.name = name
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    return module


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
        return numba.njit(inline="always", forceinline=True, **_OPTIONS)(_with_numba_steps(step))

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
