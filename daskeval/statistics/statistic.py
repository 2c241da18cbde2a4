"""What every statistic has: an accumulator that takes batches, and states that merge associatively."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from daskeval.record import Record
from daskeval.statistics.predictions import Predictions

State = dict[str, np.ndarray]


class Groups(NamedTuple):
    """The group of each row. Slices and interval buckets are both groups."""

    of_rows: np.ndarray | None  # None when all rows are in one
    size: int

    def split(self, part: np.ndarray, parts: int) -> "Groups":
        return Groups(part if self.of_rows is None else self.of_rows * np.int32(parts) + part, self.size * parts)


ALL_ROWS = Groups(None, 1)


class Shape(NamedTuple):
    groups: int
    classes: int


class PlacedState(NamedTuple):
    """A state, and the positions that its groups and classes have in the merged one."""

    state: State
    groups: np.ndarray
    classes: np.ndarray


class Accumulator(Protocol):
    def add(self, rows: Predictions, groups: Groups) -> None: ...

    def state(self, shape: Shape) -> State: ...


class Statistic(Record):
    """A frozen, hashable description. Equal statistics are gathered once."""

    @abstractmethod
    def accumulator(self) -> Accumulator: ...

    @abstractmethod
    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        """The state of all the parts' rows. The parts are left as they are."""
