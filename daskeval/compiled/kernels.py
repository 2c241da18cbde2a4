"""Decorators that hand row loops to numba, whose cache keeps their machine code between runs."""

import dis
import hashlib
import pickle
import threading
from collections.abc import Callable, Iterator
from inspect import unwrap
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from daskeval.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

# Counting references to arrays would make the histogram five times slower. The documentation of numba's
# `register_jitable` gives `_nrt=False` as the way to turn that off, and allocation goes with it.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_REORDERING = {"reassoc": True, "contract": True, "nsz": True}  # fast-math, less what assumes finite numbers
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "DEBUGINFO_DEFAULT")  # numba's cache does not key on these
_compiling = threading.Lock()


def kernel(function: F) -> F:
    """Make a loop that Python calls, and that runs as machine code without the GIL.

    It checks no index, and cannot allocate: its outputs and scratch space are arguments. It may return numbers.
    """
    return cast(F, Kernel(function, fastmath=False))


def summing_kernel(function: F) -> F:
    """Make a kernel whose own arithmetic may be reordered, so that its sums use vector instructions."""
    return cast(F, Kernel(function, fastmath=_REORDERING))


def inline(function: F) -> F:
    """Make a helper that is compiled into the kernels that call it. Its arithmetic is never reordered.

    It stays a plain function, and so is pickled by name. To choose a helper at run time, define the kernel inside a
    cached function that takes the helper.
    """
    return cast(F, register_jitable(forceinline=True, fastmath=False, **_OPTIONS)(function))


class Kernel:
    """A function that is compiled, or loaded from numba's cache, when it first meets each form of arguments."""

    def __init__(self, function: Callable[..., Any], fastmath: dict[str, bool] | bool) -> None:
        self._function = function
        self._options: dict[str, Any] = _OPTIONS | {"nogil": True, "fastmath": fastmath}
        self._by_form: dict[tuple[object, ...], Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        form = tuple(map(_form, arguments))
        if form not in self._by_form:
            with _compiling:
                if form not in self._by_form:
                    self._by_form[form] = self._compile(arguments)
        return self._by_form[form](*arguments)

    def _compile(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            raise InputError("daskeval's loops over rows cannot run without numba's compiler. Unset NUMBA_DISABLE_JIT.")
        signature = tuple(map(numba.typeof, arguments))
        function = self._named_for_cache(signature)
        try:
            compiled = numba.njit(function, cache=True, **self._options)
            compiled.compile(signature)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):  # no writable folder, or a damaged file
            compiled = numba.njit(function, **self._options)
        return compiled

    def _named_for_cache(self, signature: tuple[object, ...]) -> FunctionType:
        """Copy the function under a name that changes with all that its machine code depends on.

        numba names cache files after the function, and by itself notices edits to that function's file only. The
        signature is in the name because processes that save two signatures at once can mix up their numbered files.
        """
        function = self._function
        settings = [getattr(numba.config, name) for name in _SETTINGS]
        facts = [signature, settings, self._options, *_definition(function)]
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
        copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
        copy.__qualname__ = f"{function.__name__}_{digest}"
        return copy


def _form(argument: Any) -> object:
    """Tell apart the arguments that numba compiles apart, much faster than `numba.typeof` does."""
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.c_contiguous, argument.flags.writeable
    if isinstance(argument, tuple):
        return type(argument), *map(_form, argument)
    return type(argument)


def _definition(value: Any) -> Iterator[object]:
    """Yield a function's bytecode, then that of the helpers that it calls and the constants that they all read."""
    value = unwrap(value)  # an intrinsic wraps its function
    if isinstance(value, FunctionType):
        code = value.__code__
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
        named = [value.__globals__.get(name) for name in dict.fromkeys(names)]
        for part in (code, value.__defaults__, *enclosed, *named):
            yield from _definition(part)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        for constant in value.co_consts:
            yield from _definition(constant)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.tolist()
    elif isinstance(value, type):  # a named tuple or an enumeration
        yield value, getattr(value, "_fields", None), getattr(value, "__members__", None)
    elif not isinstance(value, ModuleType):
        yield value
