"""Statistics whose state is one array with a row for each group: counts and sums."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from daskeval.compiled import kernel, summing_kernel
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, Placed, Shape, State, Statistic


class Cells(ABC):
    """A float64 cell for each group, which counts exactly up to 2^53. A cell of zeros has seen no row."""

    @abstractmethod
    def cell_shape(self, classes: int) -> tuple[int, ...]: ...

    def combine(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left + right

    def blank(self, shape: Shape) -> np.ndarray:
        return np.zeros((shape.groups, *self.cell_shape(shape.classes)))


class Table(Cells, Statistic):
    by_class: ClassVar[bool] = False  # the second axis is the classes, which may differ between parts

    @abstractmethod
    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None: ...

    def accumulator(self) -> "_GrowingTable":
        return _GrowingTable(self)

    def merge(self, parts: Sequence[Placed], shape: Shape) -> State:
        merged = self.blank(shape)
        for state, groups, classes in parts:
            place = np.ix_(groups, classes) if self.by_class else groups
            merged[place] = self.combine(merged[place], state["table"])
        return {"table": merged}


class _GrowingTable:
    def __init__(self, statistic: Table) -> None:
        self._statistic = statistic
        self._room = Shape(0, 0)
        self._table = statistic.blank(self._room)

    def add(self, rows: Predictions, groups: Groups) -> None:
        self._reserve(Shape(groups.size, rows.classes))
        self._statistic.add(self._table, rows, groups.of_rows)

    def state(self, shape: Shape) -> State:
        self._reserve(shape)
        table = self._table[: shape.groups]
        return {"table": table[:, : shape.classes] if self._statistic.by_class else table}

    def _reserve(self, shape: Shape) -> None:
        if shape.groups > self._room.groups or shape.classes > self._room.classes:
            self._room = Shape(*map(grown, self._room, shape))
            old, self._table = self._table, self._statistic.blank(self._room)
            self._table[tuple(map(slice, old.shape))] = old


def grown(room: int, needed: int) -> int:
    """Room for what is needed, with enough to spare that steady growth copies little."""
    return room if needed <= room else max(needed, room + room // 2)


@dataclass(frozen=True)
class RowCount(Table):
    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return ()

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        if group is None:
            table[0] += len(rows)
        else:
            count_rows(group, table)


@kernel
def count_rows(group: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(group)):
        counts[np.uint32(group[i])] += 1


@dataclass(frozen=True, repr=False)
class Sums(Table):
    """The weighted sum of a term of each row, and the sum of the weights.

    The term gives an array, or for regression takes one output's labels and predictions.
    """

    term: Callable[..., np.ndarray]
    parameters: tuple[float, ...] = ()
    outputs: int = 0

    def __repr__(self) -> str:
        return f"Sums({self.term.__name__}, {self.parameters}, {self.outputs})"

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (max(self.outputs, 1), 2)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        with np.errstate(all="ignore"):  # a term that is not finite makes its metric undefined
            for column, given in enumerate(rows.outputs if self.outputs else [(rows,)]):
                terms = self.term(*(_widened(item) for item in given), *self.parameters)
                add_up(_widened(terms), rows.weight, group, table, column)


def _widened(item: Any) -> Any:
    return item.astype(np.float64, copy=False) if isinstance(item, np.ndarray) else item


@summing_kernel
def add_up(
    terms: np.ndarray, weight: np.ndarray | None, group: np.ndarray | None, table: np.ndarray, column: int
) -> None:
    total = total_weight = 0.0
    for i in range(len(terms)):
        w = 1.0 if weight is None else weight[i]
        if group is None:
            total += w * terms[i]
            total_weight += w
        else:
            table[np.uint32(group[i]), np.uint32(column), 0] += w * terms[i]
            table[np.uint32(group[i]), np.uint32(column), 1] += w
    if group is None:
        table[0, column, 0] += total
        table[0, column, 1] += total_weight


@dataclass(frozen=True, repr=False)
class BinnedSums(Table):
    """`Sums` in each of a few bins. The term gives each row's int32 bin, and its value."""

    term: Callable[[Predictions], tuple[np.ndarray, np.ndarray]]
    bins: int

    def __repr__(self) -> str:
        return f"BinnedSums({self.term.__name__}, {self.bins})"

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (self.bins, 2)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        bins, terms = self.term(rows)
        add_up(terms, rows.weight, Groups(group, 1).split(bins, self.bins).of_rows, table.reshape(-1, 1, 2), 0)
