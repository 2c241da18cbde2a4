"""Statistics whose state is one array with a row for each group: counts and sums.

Their kernels take rows in runs. A run that is all of one group, as those of one folder or one day are, is summed on
vectors. Any other is added to the table row by row.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from itertools import repeat
from typing import Any, ClassVar

import numpy as np

from daskeval.compiled import inline, kernel, summing_kernel
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Definition, Groups, PlacedState, Shape, State, Statistic

RUN = 2048  # rows

# A number for each row, or an `inline` helper and the two columns that it makes them from, which spares the array.
Terms = np.ndarray | tuple[Callable[..., float], np.ndarray, np.ndarray]


@inline
def run_from(start: int, rows: int) -> range:
    """Return the indices of the run that starts here, among so many rows."""
    return range(np.uint64(start), np.uint64(min(start + RUN, rows)))


@inline
def sole_group(group: np.ndarray) -> int:
    """Return the group of all these rows, or -1 if they have several."""
    if group[0] != group[-1]:
        return -1
    several = False
    for i in range(len(group)):  # with no early exit, this uses vectors
        several |= group[i] != group[0]
    return -1 if several else int(group[0])


@kernel
def add_at(totals: np.ndarray, index: np.ndarray, values: np.ndarray | None) -> None:
    """Add each value, or else 1, to the total at its index, as `np.add.at` does but without the GIL."""
    for i in range(len(index)):
        totals[np.uint32(index[i])] += 1.0 if values is None else values[i]


def grown_capacity(room: int, needed: int) -> int:
    """Return room for what is needed, with enough to spare that steady growth copies little."""
    return room if needed <= room else max(needed, room + room // 2)


class CellStatistic(Definition):
    """Has a cell of float64 for each group, which counts exactly up to 2^53. A cell of zeros has seen no row."""

    @abstractmethod
    def cell_shape(self, classes: int) -> tuple[int, ...]: ...

    def combine(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the cells of two sets of rows together."""
        return left + right

    def blank(self, shape: Shape) -> np.ndarray:
        return np.zeros((shape.groups, *self.cell_shape(shape.classes)))


class TableStatistic(CellStatistic, Statistic):
    """A statistic whose state is a `table` of cells, to which batches of rows are added."""

    class_axes: ClassVar[int] = 0  # so many of a cell's first axes are the classes, which may differ between parts

    @abstractmethod
    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None: ...

    def accumulator(self) -> "_GrowingTable":
        return _GrowingTable(self)

    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        merged = self.blank(shape)
        for state, groups, classes in parts:
            place = np.ix_(groups, *repeat(classes, self.class_axes))
            merged[place] = self.combine(merged[place], state["table"])
        return {"table": merged}


class _GrowingTable:
    """Accumulates a table, and makes room as new groups and classes appear."""

    def __init__(self, statistic: TableStatistic) -> None:
        self._statistic = statistic
        self._room = Shape(0, 0)
        self._table = statistic.blank(self._room)

    def add(self, rows: Predictions, groups: Groups) -> None:
        self._reserve(Shape(groups.size, rows.classes))
        self._statistic.add(self._table, rows, groups.of_rows)

    def state(self, shape: Shape) -> State:
        self._reserve(shape)
        sizes = shape.groups, *repeat(shape.classes, self._statistic.class_axes)
        return {"table": self._table[tuple(map(slice, sizes))]}

    def _reserve(self, shape: Shape) -> None:
        if shape.groups > self._room.groups or shape.classes > self._room.classes:
            old = self._table
            self._room = Shape(*map(grown_capacity, self._room, shape))
            self._table = self._statistic.blank(self._room)
            self._table[tuple(map(slice, old.shape))] = old


class RowCount(TableStatistic):
    """Counts each group's rows, whatever their weights."""

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return ()

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        if group is None:
            table[0] += len(rows)
        else:
            count_rows(group, table)


@kernel
def count_rows(group: np.ndarray, counts: np.ndarray) -> None:
    """Add the number of each group's rows to its count."""
    for start in range(0, len(group), RUN):
        run = group[start : start + RUN]
        if sole_group(run) >= 0:
            counts[run[0]] += len(run)
        else:
            for i in range(len(run)):
                counts[np.uint32(run[i])] += 1


class WeightSum(RowCount):
    """Adds up the weights of each group's rows."""

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        if rows.weight is None:
            super().add(table, rows, group)
        elif group is None:
            table[0] += rows.weight.sum()
        else:
            add_at(table, group, rows.weight)


class Sums(TableStatistic):
    """Gathers the weighted sum of a term of each row, and the sum of the weights.

    For regression the term is an `inline` helper that takes a label, a prediction and the parameter. Otherwise it takes
    `Predictions`, and the parameter if there is one, and returns `Terms`.
    """

    term: Callable[..., Any]
    parameter: float | None = None
    outputs: int = 0

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (max(self.outputs, 1), 2)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        if self.outputs:
            add_terms = _term_adder(self.term)
            for output, (label, prediction) in enumerate(rows.outputs):
                add_terms(label, prediction, self.parameter, rows.weight, group, table, output)
        else:
            terms = self.term(rows) if self.parameter is None else self.term(rows, self.parameter)
            add_up(terms, rows.weight, group, table)


class DefinedSums(Sums):
    """Gathers the same two sums of the rows whose term is not NaN, and then the weight and the number of the others."""

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (4,)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        with np.errstate(invalid="ignore"):
            terms = self.term(rows) if self.parameter is None else self.term(rows, self.parameter)
        _add_defined(terms, rows.weight, group, table)


@kernel
def _add_defined(terms: np.ndarray, weight: np.ndarray | None, group: np.ndarray | None, table: np.ndarray) -> None:
    for i in range(len(terms)):
        w = 1.0 if weight is None else weight[i]
        g = np.uint32(0 if group is None else group[i])
        if np.isnan(terms[i]):
            table[g, 2] += w
            table[g, 3] += 1
        else:
            table[g, 0] += w * terms[i]
            table[g, 1] += w


class BinnedSums(TableStatistic):
    """Gathers `Sums` in each of a few bins. The term returns each row's int32 bin, and its value."""

    term: Callable[[Predictions], tuple[np.ndarray, np.ndarray]]
    bins: int

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (self.bins, 2)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        bins, terms = self.term(rows)
        cells = Groups(group, 1).split(bins, self.bins)
        add_up(terms, rows.weight, cells.of_rows, table.reshape(-1, 1, 2))


def add_up(terms: Terms, weight: np.ndarray | None, group: np.ndarray | None, table: np.ndarray) -> None:
    """Add terms to a table whose cells are those of `Sums`."""
    term, left, right = terms if isinstance(terms, tuple) else (_itself, terms, terms)
    _term_adder(term)(left, right, None, weight, group, table, 0)


@inline
def _itself(term: float, _again: float, _parameter: None) -> float:
    return term


@cache
def _term_adder(term: Callable[..., float]) -> Callable[..., None]:
    """Make the kernel that adds this term of two columns, and the weights, to one output's sums."""

    @summing_kernel
    def add_terms(
        left: np.ndarray,
        right: np.ndarray,
        parameter: float | None,
        weight: np.ndarray | None,
        group: np.ndarray | None,
        table: np.ndarray,
        output: int,
    ) -> None:
        for start in range(0, len(left), RUN):
            rows = run_from(start, len(left))
            sole = 0 if group is None else sole_group(group[start : start + RUN])
            if sole >= 0:
                total = total_weight = 0.0
                for i in rows:
                    w = 1.0 if weight is None else weight[i]
                    total += w * term(np.float64(left[i]), np.float64(right[i]), parameter)
                    total_weight += w
                table[sole, output, 0] += total
                table[sole, output, 1] += total_weight
            elif group is not None:
                for i in rows:
                    w = 1.0 if weight is None else weight[i]
                    g = np.uint32(group[i])
                    table[g, np.uint32(output), 0] += w * term(np.float64(left[i]), np.float64(right[i]), parameter)
                    table[g, np.uint32(output), 1] += w

    return add_terms
