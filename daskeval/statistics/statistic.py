"""What every statistic has: an accumulator that takes batches, and states that merge associatively."""

from abc import abstractmethod
from collections.abc import Sequence
from types import FunctionType
from typing import NamedTuple, Protocol

import numpy as np
from msgspec.structs import asdict

from daskeval.compiled import kernel, pooled
from daskeval.record import Record
from daskeval.statistics.predictions import Predictions

State = dict[str, np.ndarray]


class Groups(NamedTuple):
    """The group of each row, and the number of groups. Slices and interval buckets are both groups."""

    of_rows: np.ndarray | None  # None when all rows are in one
    size: int

    def split(self, part: np.ndarray, parts: int) -> "Groups":
        """Divide each group by its rows' `part`. Part p of group g becomes group g * parts + p."""
        if self.of_rows is None:
            return Groups(part, self.size * parts)
        of_rows = pooled(len(part), np.int32)
        _number_parts(self.of_rows, part, parts, of_rows)
        return Groups(of_rows, self.size * parts)


@kernel
def _number_parts(group: np.ndarray, part: np.ndarray, parts: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = group[i] * parts + part[i]


ALL_ROWS = Groups(None, 1)


class Shape(NamedTuple):
    """The numbers of groups and classes that a state covers."""

    groups: int
    classes: int


class PlacedState(NamedTuple):
    """A state, and the positions that its groups and classes have in the merged one."""

    state: State
    groups: np.ndarray
    classes: np.ndarray


class Accumulator(Protocol):
    """Gathers one statistic from batches of rows."""

    def add(self, rows: Predictions, groups: Groups) -> None: ...

    def state(self, shape: Shape) -> State: ...


class Definition(Record):
    """A frozen, hashable description of something to compute. Its repr is the same in every process, and is its key.

    A function in a field is known by its module and qualified name, so it must be defined at the top of a module.
    """

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={_stable_repr(value)}" for name, value in asdict(self).items())
        return f"{type(self).__name__}({fields})"


def _stable_repr(value: object) -> str:
    if isinstance(value, FunctionType):
        return f"{value.__module__}.{value.__qualname__}"
    return repr(value)


class Statistic(Definition):
    """Something to gather from rows. Equal statistics are gathered once."""

    @abstractmethod
    def accumulator(self) -> Accumulator: ...

    @abstractmethod
    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        """Return the state of all the parts' rows. The parts are left as they are."""
