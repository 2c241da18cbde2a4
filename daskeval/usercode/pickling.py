"""Pickles a user's objects with the code that only the user has, for processes that cannot import it."""

import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import cloudpickle

from daskeval.errors import InputError
from daskeval.usercode.serialized import Serialized

T = TypeVar("T")

_FOREIGN_FUNCTION_LIBRARIES = ("ctypes", "cffi", "_cffi_backend")
_registry_lock = threading.RLock()  # cloudpickle's registry is process-wide, and one portable value may hold another


def portable(value: T) -> Serialized[T]:
    """Wrap a value so that it is pickled, with the user's code, only if it leaves this process."""
    return Serialized(value, dumps_with_code)


def dumps_with_code(value: Any) -> bytes:
    """Make a pickle that holds the user's classes and functions themselves, and only the names of installed ones."""
    with _registry_lock:
        # Code that refers to a lock or a connection, say, can still travel by name.
        with _users_code_by_value(), suppress(Exception):
            return cloudpickle.dumps(value)
        try:
            return cloudpickle.dumps(value)
        except Exception as error:  # an object's own __reduce__ may raise anything
            raise InputError(
                f"An estimator or a metric cannot be pickled, so it cannot be sent or saved: {error}."
            ) from None


@contextmanager
def _users_code_by_value() -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _portable_modules(tuple(sys.modules)) if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


@lru_cache(1)
def _portable_modules(imported: tuple[str, ...]) -> list[ModuleType]:
    """List the user's modules, but for those of a package with compiled code, which no pickle can carry."""
    modules = {name: sys.modules.get(name) for name in imported}
    packages = {_package(name) for name in imported if is_users_module(name)}
    for name, module in modules.items():
        if _package(name) in packages and _has_compiled_code(module):
            packages.remove(_package(name))
    return [
        module
        for name, module in modules.items()
        if _package(name) in packages and isinstance(module, ModuleType) and module.__name__ == name
    ]


def _has_compiled_code(module: Any) -> bool:
    """Tell whether a module is an extension, or has loaded a shared library."""
    if _file_of(module).endswith(tuple(EXTENSION_SUFFIXES)):
        return True
    values = list(getattr(module, "__dict__", {}).values())
    return any(_package(str(type(value).__module__)) in _FOREIGN_FUNCTION_LIBRARIES for value in values)


def is_users_module(name: str | None) -> bool:
    """Tell whether a module is the user's own code, which a worker may lack and which may change between runs."""
    package = _package(name or "")
    if package == "daskeval" or package in sys.builtin_module_names:
        return False
    if package == "__main__" or name not in sys.modules:
        return package not in sys.stdlib_module_names
    file = _file_of(sys.modules[name])
    return file.endswith(".py") and not _is_installed(file, package)


def _package(module_name: str) -> str:
    return module_name.partition(".")[0]


def _file_of(module: Any) -> str:
    return str(getattr(module, "__dict__", {}).get("__file__"))  # an attribute would wake a lazy module


@cache
def _is_installed(file: str, package: str) -> bool:
    """Tell whether Python or an installer put a file where it is, as `pip install --target` may in any folder."""
    if "site-packages" in file or "dist-packages" in file:
        return True
    path = Path(file)
    if path.is_relative_to(sysconfig.get_path("stdlib")):
        return True
    roots = [part.parent for part in [path, *path.parents] if part.stem == package]
    return any(path in _installed_files(root) for root in roots)


@cache
def _installed_files(root: Path) -> set[Path]:
    files: set[Path] = set()
    for distribution in distributions(path=[str(root)]):
        if distribution.read_text("RECORD"):  # a checkout's egg-info lists its sources, which the user still edits
            files.update(root / file for file in distribution.files or ())
    return files
