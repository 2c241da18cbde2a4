"""Row loops as their callers see them. Each is compiled for the forms of its arguments when it first meets them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

# What decides an argument's machine code: an array's type, axes and contiguity, a step itself, or a scalar's type.
Form = Any


class Step:
    """Python that only a kernel can call, and that is compiled into it."""

    def __init__(self, function: Callable[..., Any], types: tuple[type | None, ...] = ()) -> None:
        self.function, self.types = function, types
        self.__name__, self.__module__ = function.__name__, function.__module__

    def __repr__(self) -> str:
        return self.__name__

    def __reduce__(self) -> str:
        return self.__name__  # pickled by name, as a function is

    def steps_and_constants(self) -> dict[str, Any]:
        known = self.function.__globals__
        return {name: known[name] for name in self.function.__code__.co_names if known.get(name, self) is not self}


class Kernel(Step):
    def __init__(self, function: Callable[..., Any], reorders: bool) -> None:
        super().__init__(function)
        self.reorders = reorders
        self._loaded: dict[tuple[Form, ...], Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        forms = tuple([_form(argument) for argument in arguments])
        if (call := self._loaded.get(forms)) is None:
            from daskeval.compiled.loading import load

            call = self._loaded[forms] = load(self, forms)
        return call(arguments)


def _form(argument: Any) -> Form:
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.c_contiguous
    return argument if isinstance(argument, Step) else type(argument)


def kernel(function: F) -> F:
    """A loop that runs without the GIL. It cannot allocate: its outputs and scratch space are arguments.

    It takes arrays, numbers, None and `inline` steps, and may return a number or a tuple of them.
    """
    return cast(F, Kernel(function, reorders=False))


def summing_kernel(function: F) -> F:
    """A kernel whose arithmetic may be reordered, so that its sums use vector instructions."""
    return cast(F, Kernel(function, reorders=True))


def inline(function: F) -> F:
    """A scalar step of kernels."""
    return cast(F, Step(function))


def instruction(*types: type | None) -> Callable[[Callable[..., Any]], Any]:
    """A step in LLVM's terms, with the types of its result and arguments. Before those, it is given a builder."""
    return lambda build: Step(build, types)
