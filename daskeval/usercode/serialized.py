"""Objects that travel to other processes."""

import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

import cloudpickle

from daskeval.errors import InputError, RunError

T = TypeVar("T")


class Serialized(Generic[T]):
    """An object that is pickled only if it leaves the process, and unpickled only where it is used.

    So a scheduler that passes it on imports none of the user's code.
    """

    def __init__(self, value: T, dumps: Callable[[Any], bytes] = cloudpickle.dumps) -> None:
        self.value = value
        self._dumps = dumps

    def __getstate__(self) -> dict[str, bytes]:
        return {"pickled": self.pickled}

    def __sizeof__(self) -> int:  # Dask spills and places results by their size
        return len(self.pickled)

    @cached_property
    def pickled(self) -> bytes:
        try:
            return self._dumps(self.value)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"A part of this run cannot be sent to the workers: {error}.") from error

    @cached_property
    def value(self) -> T:
        try:
            return pickle.loads(self.pickled)
        except ImportError as error:
            raise RunError(f"A worker cannot load its task: {error}. Install the module on every worker.") from error
