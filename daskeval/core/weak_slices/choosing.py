"""Chooses the slices that are worth a test, from a grid of cells for each combination of columns."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from daskeval.core.weak_slices.cells import ROUNDING, WEIGHT, Yardstick
from daskeval.core.weak_slices.levels import Axis, Levels

MAX_FOUND = 10
_MAX_CANDIDATES = 40
_MAX_CELLS = 1 << 21  # of all the grids, with their parts
_MAX_SLICES = 1 << 18  # of one grid, with their parts
_FEW_SLICES = 1 << 12
_MAX_PATTERNS = 1 << 17
_MAX_SHARE = 0.9  # of the weight: more is all the rows rather than a slice of them

Grid = dict[int, Axis]  # by the position of its column


class Span(NamedTuple):
    """Some neighbouring levels of a column."""

    column: int
    start: int
    stop: int
    comparisons: int


Candidate = tuple[Span, ...]  # a slice, as the spans that its rows are in


def plan_grids(levels: Sequence[Levels], depth: int, parts: int, rows: int) -> list[Grid]:
    """A grid for each column, in their order, and then for each combination of up to `depth` of them."""
    combined = [each for size in range(1, depth + 1) for each in combinations(range(len(levels)), size)]
    max_cells = _MAX_CELLS // len(combined) // parts
    max_slices = min(max(rows, _FEW_SLICES), _MAX_SLICES // parts)  # more slices than rows differ only by noise
    return [_fitting_grid(levels, columns, max_cells, max_slices) for columns in combined]


def _fitting_grid(levels: Sequence[Levels], columns: Sequence[int], max_cells: int, max_slices: int) -> Grid:
    """Halve the detail of the axis with the most spans until the grid is small enough."""
    grid = {column: levels[column].axis(levels[column].detail) for column in columns}
    while True:
        cells = math.prod(axis.cells for axis in grid.values())
        slices = math.prod(len(axis.spans) for axis in grid.values())
        if cells <= max_cells and slices <= max_slices:
            return grid
        finest = max(grid, key=lambda column: len(grid[column].spans))
        grid[finest] = levels[finest].axis((grid[finest].cells - 2) // 2)


def choose(grids: Sequence[Grid], tables: Sequence[np.ndarray], yardstick: Yardstick, rows: int) -> list[Candidate]:
    """The slices that stand out most clearly in all the grids, in that order.

    Last comes the clearest slice of one column, for the case that all rows are worse than a baseline's or reference's.
    """
    offered = []
    plain = []
    for grid, table in zip(grids, tables, strict=True):
        offered += islice(_clearest(grid, table, yardstick, must_stand_out=True), MAX_FOUND)
        if len(grid) == 1:
            plain += islice(_clearest(grid, table, yardstick, must_stand_out=False), 1)
    ranked = list(dict.fromkeys(candidate for _, candidate in sorted(offered, reverse=True)))[:_MAX_CANDIDATES]
    while min(_most_patterns(ranked), rows) > _MAX_PATTERNS:
        ranked.pop()
    if plain and max(plain)[1] not in ranked:
        ranked.append(max(plain)[1])
    return ranked


def _most_patterns(candidates: Sequence[Candidate]) -> int:
    """The most sets of these slices that rows can be in, each of which takes memory."""
    ends = {(span.column, end) for spans in candidates for span in spans for end in (span.start, span.stop)}
    ends_by_column = Counter(column for column, _ in ends)
    return min(math.prod(ends_by_column.values()), 1 << len(candidates))


def _clearest(
    grid: Grid, table: np.ndarray, yardstick: Yardstick, must_stand_out: bool
) -> Iterator[tuple[float, Candidate]]:
    """A grid's clearest slice, then the clearest in the cells that it leaves, and so on."""
    table = table.copy()
    axes = list(grid.values())
    comparisons = np.asarray(sum(np.ix_(*(axis.comparisons for axis in axes))))
    inside = _over_spans(table, axes)
    weight = inside[0, ..., WEIGHT].sum(axis=-1)
    is_slice = weight <= _MAX_SHARE * weight.max()
    while True:
        everything = table.sum(axis=tuple(range(1, len(axes) + 1)), keepdims=True)
        excess = yardstick.excess(inside, everything, must_stand_out)
        has_rows = inside[0, ..., WEIGHT].sum(axis=-1) > ROUNDING * weight.max()
        is_eligible = is_slice & has_rows & excess.is_worth(comparisons)
        if not is_eligible.any():
            return
        clarity = np.where(is_eligible, excess.clarity(comparisons), -np.inf)
        best = np.unravel_index(clarity.argmax(), clarity.shape)
        yield float(clarity[best]), tuple(_spans(grid, best))
        table[:, *(slice(*axis.spans[span]) for axis, span in zip(axes, best, strict=True))] = 0
        inside = _over_spans(table, axes)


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
