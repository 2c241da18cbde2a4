"""Objects that travel to other processes."""

import pickle
from functools import cached_property
from typing import Generic, TypeVar

import cloudpickle

from daskeval.errors import InputError, RunError

T = TypeVar("T")


class Serialized(Generic[T]):
    """An object that stays pickled until a task needs it, so that a scheduler imports none of the user's code."""

    def __init__(self, value: T) -> None:
        try:
            self.pickled: bytes = cloudpickle.dumps(value)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"A part of this run cannot be sent to the workers: {error}.") from error

    def __getstate__(self) -> dict[str, bytes]:
        return {"pickled": self.pickled}

    def __sizeof__(self) -> int:
        return len(self.pickled)

    @cached_property
    def value(self) -> T:
        try:
            return pickle.loads(self.pickled)
        except ImportError as error:
            raise RunError(f"A worker cannot load its task: {error}. Install the module on every worker.") from error
