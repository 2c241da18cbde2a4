"""A digest of an estimator that is alike in every run, and changes when its parameters or its code do."""

import inspect
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

from joblib.hashing import NumpyHasher

from daskeval.usercode.pickling import is_users_module


def fingerprint(value: Any) -> str:
    """Digest a value. One that cannot be digested gets a fingerprint of its own, so nothing is reused for it."""
    try:
        return _CodeHasher().hash(value)
    except Exception:
        return uuid4().hex


class _CodeHasher(NumpyHasher):
    """Where pickle would name a class or function, this digests the user's code, or a library's version."""

    def __init__(self) -> None:
        super().__init__(hash_name="sha256")
        self._seen: set[int] = set()

    def save(self, value: Any) -> None:
        is_code = isinstance(value, type | FunctionType | ModuleType)
        super().save(self._description(value) if is_code else value)

    def _description(self, code: Any) -> tuple[Any, ...]:
        module = code.__name__ if isinstance(code, ModuleType) else code.__module__
        name = (module, getattr(code, "__qualname__", None))
        if id(code) in self._seen:
            return name
        self._seen.add(id(code))
        if isinstance(code, FunctionType):
            return name, _function_description(code)
        if not is_users_module(module):
            return name, _version(module)
        members = {key: _unwrapped(member) for key, member in vars(code).items() if _matters(key, member)}
        return name, getattr(code, "__bases__", None), members


def _function_description(function: FunctionType) -> tuple[Any, ...]:
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    if not is_users_module(function.__globals__.get("__name__")):
        # A library's wrapper or local function may close over the user's code.
        may_hold_users_code = is_users_module(function.__module__) or "<" in function.__qualname__
        return _version(function.__module__), closure if may_hold_users_code else None
    blocks = list(_code_blocks(function.__code__))
    used_globals: dict[str, Any] = {}
    for block in blocks:
        used_globals |= {name: function.__globals__[name] for name in block.co_names & function.__globals__.keys()}
    return list(map(_instructions, blocks)), function.__defaults__, function.__kwdefaults__, closure, used_globals


def _version(module: str | None) -> str:
    package = sys.modules.get((module or "").partition(".")[0])
    return str(getattr(package, "__version__", None))


def _code_blocks(block: CodeType) -> Iterator[CodeType]:
    yield block
    for constant in block.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_blocks(constant)


def _instructions(block: CodeType) -> tuple[Any, ...]:
    constants = [constant for constant in block.co_consts if not isinstance(constant, CodeType)]
    # The hasher sorts a set, but not a frozenset.
    constants = [set(constant) if isinstance(constant, frozenset) else constant for constant in constants]
    return block.co_code, block.co_names, block.co_varnames, constants


def _matters(name: str, member: Any) -> bool:
    return inspect.isfunction(member) or not name.startswith(("__", "_abc_"))


def _unwrapped(member: Any) -> Any:
    return member.fget if isinstance(member, property) else getattr(member, "__func__", member)
