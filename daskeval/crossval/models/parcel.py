"""Carries a user's objects, and the code that only the user has, to processes that cannot import it."""

import pickle
import sys
import sysconfig
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import cloudpickle

from daskeval.errors import InputError

T = TypeVar("T")

_registering = threading.Lock()  # cloudpickle's register is process-wide


def is_users_module(name: str | None) -> bool:
    """Whether a module is the user's own code, which a worker may lack and which may change between runs."""
    top = (name or "").partition(".")[0]
    if top == "daskeval" or top in sys.builtin_module_names:
        return False
    if top == "__main__" or name not in sys.modules:
        return top not in sys.stdlib_module_names
    file = vars(sys.modules[name]).get("__file__") if hasattr(sys.modules[name], "__dict__") else None
    return isinstance(file, str) and file.endswith(".py") and not _is_installed(file)


@cache
def _is_installed(file: str) -> bool:
    return "-packages" in file or Path(file).is_relative_to(sysconfig.get_path("stdlib"))


@lru_cache(1)
def _users_modules(imported: tuple[str, ...]) -> set[str]:
    return set(filter(is_users_module, imported))


def packed(value: Any) -> bytes:
    """A pickle that holds the user's classes and functions themselves, and only the names of installed ones."""
    with _registering:
        names = _users_modules(tuple(sys.modules)) - cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in names if getattr(sys.modules[name], "__name__", None) == name]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(value)
        except (pickle.PicklingError, TypeError):
            pass  # the code refers to a lock or a connection, say; it can still travel by name
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"The estimator cannot be pickled, so it cannot be sent or saved: {error}.") from None


class Parcel(Generic[T]):
    """A value that is pickled only if it leaves the process, and unpickled only where it is opened."""

    def __init__(self, value: T) -> None:
        self._contents = [value]
        self._pickled: bytes | None = None

    def open(self) -> T:
        if not self._contents and self._pickled:
            self._contents = [pickle.loads(self._pickled)]
        return self._contents[0]

    def __getstate__(self) -> dict[str, Any]:
        self._pickled = self._pickled or packed(self._contents[0])
        return {"_contents": [], "_pickled": self._pickled}
