"""Keeps kernels' machine code on disk, and calls it.

numba's own cache needs numba, whose import would take a third of a small run. This one needs only LLVM's linker.
"""

import ctypes
import hashlib
import os
import struct
import sys
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import EnumType
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from daskeval.compiled.kernels import Form, Kernel, Step

_HERE = Path(__file__).parent
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_char_p, ctypes.c_void_p)  # (arguments, results) -> failed
_lock = threading.Lock()


def load(kernel: Kernel, forms: Sequence[Form]) -> Callable[[Sequence[Any]], Any]:
    with _lock:
        name = f"{kernel.__name__}_{_digest(kernel, forms)}"
        if (stored := _read(name)) is None:
            from daskeval.compiled.compiler import compile_kernel

            _write(name, stored := compile_kernel(kernel, forms, name, _machine()))
        result_codes, _, machine_code = stored.partition(b"\n")
        _linker().add_object_file(llvm.ObjectFileRef.from_data(machine_code))
        _linker().finalize_object()
        entry = _ENTRY(_linker().get_function_address(name))

    codes = ["P" if by_address(form) else np.dtype(form).char for form in forms]
    pack, results = struct.Struct("".join(codes)).pack, struct.Struct(result_codes.strip(b"()"))
    room, is_tuple = ctypes.c_char * results.size, result_codes.startswith(b"(")

    def call(arguments: Sequence[Any]) -> Any:
        packed = pack(*[id(item) if code == "P" else item for item, code in zip(arguments, codes, strict=True)])
        if entry(packed, out := room()):
            raise RuntimeError(f"The kernel {kernel.__name__} raised an exception.")
        return results.unpack(out) if is_tuple else results.unpack(out)[0] if results.size else None

    return call


def by_address(form: Form) -> bool:
    return form is NoneType or isinstance(form, tuple | Step)


@cache
def _processor() -> tuple[str, str]:
    """Its name and features. numba's variables choose another, so that one build can serve many machines."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), features


def _machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(*_processor(), opt=3, jit=True)


@cache
def _linker() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


def _digest(kernel: Kernel, forms: Sequence[Form]) -> str:
    """Of all that the machine code depends on."""
    facts = [_toolchain(), os.environ.get("NUMBA_BOUNDSCHECK"), kernel.reorders, *_described([kernel, *forms])]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


@cache
def _toolchain() -> tuple[object, ...]:
    compiler = hashlib.sha256((_HERE / "compiler.py").read_bytes()).hexdigest()
    return compiler, llvm.llvm_version_info, llvm.get_process_triple(), _processor(), sys.version


def _described(things: Iterable[Any]) -> Iterator[Any]:
    for thing in things:
        if isinstance(thing, Step):
            yield thing.types, thing.function.__defaults__
            yield from _described([thing.function.__code__, *thing.steps_and_constants().values()])
        elif isinstance(thing, CodeType):
            yield thing.co_code, thing.co_names, *_described(thing.co_consts)
        elif isinstance(thing, np.ndarray | EnumType):
            yield list(thing)
        elif not isinstance(thing, ModuleType | FunctionType):
            yield thing, getattr(thing, "_fields", None)  # a named tuple is read by position


def _folders() -> list[Path]:
    """Those that numba would try."""
    chosen, users = os.environ.get("NUMBA_CACHE_DIR"), os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return (
        [Path(chosen)] if chosen else [_HERE / "__pycache__" / "kernels", Path(os.path.expanduser(users), "daskeval")]
    )


def _read(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError, zlib.error):  # zlib's checksum keeps damaged code from being run
            return zlib.decompress((folder / name).read_bytes())
    return None


def _write(name: str, data: bytes) -> None:
    """Where no folder is writable, each process compiles for itself."""
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(zlib.compress(data))
            return
