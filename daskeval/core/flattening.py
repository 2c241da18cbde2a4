"""Takes a pass's output apart into plain data and arrays, so that it can be stored without pickle."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")


def flatten(record: object) -> tuple[Any, dict[str, np.ndarray]]:
    """What JSON can hold of a record, with a name in the place of each array, and the arrays by those names."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray) -> str:
        name = str(len(arrays))
        arrays[name] = array
        return name

    return msgspec.to_builtins(record, enc_hook=set_aside), arrays


def unflatten(kind: type[T], facts: Any, arrays: Mapping[str, np.ndarray]) -> T:
    """The record that `flatten` took apart."""
    return msgspec.convert(facts, kind, dec_hook=lambda _, name: arrays[name])
