"""Chooses the slices that are worth a test, from a grid of cells for each combination of columns."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from daskeval.core.weak_slices.cells import WEIGHT, Yardstick
from daskeval.core.weak_slices.levels import Axis, Levels

MAX_FOUND = 10
_MAX_CANDIDATES = 40
_MAX_CELLS = 1 << 21  # of all the grids, with their parts
_MAX_SLICES = 1 << 18  # of one grid, with their parts
# Of the weight. Less is rounding, and more is all the rows rather than a slice of them.
_MIN_SHARE = 1e-12
_MAX_SHARE = 0.9

Grid = dict[int, Axis]  # by the position of its column


class Span(NamedTuple):
    """Some neighbouring levels of a column."""

    column: int
    start: int
    stop: int
    comparisons: int


Candidate = tuple[Span, ...]  # a slice, as the spans that its rows are in


def plan_grids(levels: Sequence[Levels], depth: int, parts: int) -> list[Grid]:
    """A grid for each column, in their order, and then for each combination of up to `depth` of them."""
    combined = [each for size in range(1, depth + 1) for each in combinations(range(len(levels)), size)]
    return [_fitting_grid(levels, columns, _MAX_CELLS // len(combined), parts) for columns in combined]


def _fitting_grid(levels: Sequence[Levels], columns: Sequence[int], max_cells: int, parts: int) -> Grid:
    """Halve the detail of the axis with the most spans until the grid is small enough."""
    grid = {column: levels[column].axis(levels[column].detail) for column in columns}
    while True:
        cells = math.prod(axis.cells for axis in grid.values())
        slices = math.prod(len(axis.spans) for axis in grid.values())
        if cells * parts <= max_cells and slices * parts <= _MAX_SLICES:
            return grid
        finest = max(grid, key=lambda column: len(grid[column].spans))
        grid[finest] = levels[finest].axis((grid[finest].cells - 2) // 2)


def choose(grids: Sequence[Grid], tables: Sequence[np.ndarray], yardstick: Yardstick) -> list[Candidate]:
    """The clearest slices of all the grids, in that order."""
    offered = [each for grid, table in zip(grids, tables, strict=True) for each in _clearest(grid, table, yardstick)]
    ranked = [candidate for _, candidate in sorted(offered, reverse=True)]
    return list(dict.fromkeys(ranked))[:_MAX_CANDIDATES]


def _clearest(grid: Grid, table: np.ndarray, yardstick: Yardstick) -> Iterator[tuple[float, Candidate]]:
    """A grid's clearest slice, then the clearest in the cells that it leaves, and so on."""
    table = table.copy()
    axes = list(grid.values())
    comparisons = np.asarray(sum(np.ix_(*(axis.comparisons for axis in axes))))
    whole_weight = table[0, ..., WEIGHT].sum()
    for _ in range(MAX_FOUND):
        inside = _over_spans(table, axes)
        everything = table.sum(axis=tuple(range(1, len(axes) + 1)), keepdims=True)
        excess = yardstick.excess(inside, everything)
        weight = inside[0, ..., WEIGHT].sum(axis=-1)
        is_slice = (weight > _MIN_SHARE * whole_weight) & (weight <= _MAX_SHARE * weight.max())
        scores = np.where(is_slice & excess.is_worth(comparisons), excess.clarity(comparisons), -np.inf)
        best = np.unravel_index(scores.argmax(), scores.shape)
        if scores[best] == -np.inf:
            return
        yield float(scores[best]), tuple(_spans(grid, best))
        table[:, *(slice(*axis.spans[span]) for axis, span in zip(axes, best, strict=True))] = 0


def _over_spans(table: np.ndarray, axes: Sequence[Axis]) -> np.ndarray:
    """Add up the cells of every slice, from running totals along each axis."""
    for place, axis in enumerate(axes, start=1):
        running = np.insert(table.cumsum(axis=place), 0, 0, axis=place)
        starts, stops = axis.spans.T
        table = running.take(stops, axis=place) - running.take(starts, axis=place)
    return table


def _spans(grid: Grid, chosen: Sequence[np.intp]) -> Iterator[Span]:
    for (column, axis), span in zip(grid.items(), chosen, strict=True):
        if axis.comparisons[span]:
            start, stop = axis.starts[axis.spans[span]].tolist()
            yield Span(column, start, stop, int(axis.comparisons[span]))
