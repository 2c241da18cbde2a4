"""A digest of an estimator that is alike in every run, and changes when its parameters or its code do."""

import inspect
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

from joblib.hashing import NumpyHasher

from daskeval.crossval.models.parcel import is_users_module


def fingerprint(value: Any) -> str:
    """What cannot be digested gets a fingerprint that nothing else has, so nothing is reused for it."""
    try:
        return _Hasher().hash(value)
    except Exception:
        return uuid4().hex


class _Hasher(NumpyHasher):
    """Pickle names a class or function; this digests the user's code instead, and a library's version."""

    def __init__(self) -> None:
        super().__init__(hash_name="sha256")
        self._seen: set[int] = set()

    def save(self, value: Any) -> None:
        super().save(self._described(value) if isinstance(value, type | FunctionType | ModuleType) else value)

    def _described(self, code: Any) -> tuple[Any, ...]:
        module = code.__name__ if isinstance(code, ModuleType) else code.__module__
        name = (module, getattr(code, "__qualname__", None))
        if id(code) in self._seen:
            return name
        self._seen.add(id(code))
        if isinstance(code, FunctionType):
            closure = [cell.cell_contents for cell in code.__closure__ or ()]
            if not is_users_module(code.__globals__.get("__name__")):
                return name, _version(module), closure if is_users_module(module) or "<" in code.__qualname__ else None
            blocks = list(_blocks(code.__code__))
            used = {
                word: code.__globals__[word] for block in blocks for word in block.co_names & code.__globals__.keys()
            }
            return (
                name,
                [_instructions(block) for block in blocks],
                code.__defaults__,
                code.__kwdefaults__,
                closure,
                used,
            )
        if not is_users_module(module):
            return name, _version(module)
        members = {word: _unwrapped(member) for word, member in vars(code).items() if _matters(word, member)}
        return name, getattr(code, "__bases__", None), members


def _version(module: str | None) -> str:
    return str(getattr(sys.modules.get((module or "").partition(".")[0]), "__version__", None))


def _blocks(block: CodeType) -> Iterator[CodeType]:
    yield block
    for constant in block.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _instructions(block: CodeType) -> tuple[Any, ...]:
    constants = [set(c) if isinstance(c, frozenset) else c for c in block.co_consts if not isinstance(c, CodeType)]
    return block.co_code, block.co_names, block.co_varnames, constants


def _matters(word: str, member: Any) -> bool:
    return inspect.isfunction(member) or not word.startswith(("__", "_abc_"))


def _unwrapped(member: Any) -> Any:
    return member.fget if isinstance(member, property) else getattr(member, "__func__", member)
