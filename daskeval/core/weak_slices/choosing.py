"""Chooses the slices that are worth a test, from a crosstab of cells for each combination of columns."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from daskeval.core.weak_slices.cells import ROUNDING, WEIGHT, Yardstick
from daskeval.core.weak_slices.levels import CrosstabAxis, Levels

MAX_FOUND = 10
_MAX_SUSPECTS = 40
_MAX_CELLS = 1 << 21  # of all the crosstabs, with their parts
_MAX_SLICES = 1 << 18  # of one crosstab, with their parts
_FEW_SLICES = 1 << 12
_MAX_PATTERNS = 1 << 17
_MAX_SHARE = 0.9  # of the weight: more is all the rows rather than a slice of them

Crosstab = dict[int, CrosstabAxis]  # by the position of its column


class LevelSpan(NamedTuple):
    """Some neighbouring levels of a column."""

    column: int
    start: int
    stop: int
    comparisons: int


Suspect = tuple[LevelSpan, ...]  # a slice, as the spans that its rows are in


def are_simple(suspects: Sequence[Suspect]) -> np.ndarray:
    """A mask of the slices that are of one column."""
    return np.array([len(spans) == 1 for spans in suspects])


def plan_crosstabs(levels: Sequence[Levels], depth: int, parts: int, rows: int) -> list[Crosstab]:
    """A crosstab for each column, in their order, and then for each combination of up to `depth` of them."""
    combined = [each for size in range(1, depth + 1) for each in combinations(range(len(levels)), size)]
    max_cells = _MAX_CELLS // len(combined) // parts
    max_slices = min(max(rows, _FEW_SLICES), _MAX_SLICES // parts)  # more slices than rows differ only by noise
    return [_fitting_crosstab(levels, columns, max_cells, max_slices) for columns in combined]


def _fitting_crosstab(levels: Sequence[Levels], columns: Sequence[int], max_cells: int, max_slices: int) -> Crosstab:
    """Halve the detail of the axis with the most spans until the crosstab is small enough."""
    crosstab = {column: levels[column].axis(levels[column].detail) for column in columns}
    while True:
        cells = math.prod(axis.cells for axis in crosstab.values())
        slices = math.prod(len(axis.spans) for axis in crosstab.values())
        if cells <= max_cells and slices <= max_slices:
            return crosstab
        finest = max(crosstab, key=lambda column: len(crosstab[column].spans))
        crosstab[finest] = levels[finest].axis((crosstab[finest].cells - 2) // 2)


def choose(
    crosstabs: Sequence[Crosstab], tables: Sequence[np.ndarray], yardstick: Yardstick, rows: int
) -> list[Suspect]:
    """The slices that stand out most clearly in all the crosstabs, in that order.

    Last comes the clearest slice of one column, for the case that all rows are worse than a baseline's or reference's.
    """
    offered: list[tuple[float, Suspect]] = []
    plain: list[tuple[float, Suspect]] = []
    for crosstab, table in zip(crosstabs, tables, strict=True):
        offered += islice(_clearest(crosstab, table, yardstick, must_stand_out=True), MAX_FOUND)
        if len(crosstab) == 1:
            plain += islice(_clearest(crosstab, table, yardstick, must_stand_out=False), 1)
    ranked = list(dict.fromkeys(suspect for _, suspect in sorted(offered, reverse=True)))[:_MAX_SUSPECTS]
    while min(_most_patterns(ranked), rows) > _MAX_PATTERNS:
        ranked.pop()
    if plain and max(plain)[1] not in ranked:
        ranked.append(max(plain)[1])
    return ranked


def _most_patterns(suspects: Sequence[Suspect]) -> int:
    """The most sets of these slices that rows can be in, each of which takes memory."""
    ends = {(span.column, end) for spans in suspects for span in spans for end in (span.start, span.stop)}
    ends_by_column = Counter(column for column, _ in ends)
    return min(math.prod(ends_by_column.values()), 1 << len(suspects))


def _clearest(
    crosstab: Crosstab, table: np.ndarray, yardstick: Yardstick, must_stand_out: bool
) -> Iterator[tuple[float, Suspect]]:
    """A crosstab's clearest slice, then the clearest in the cells that it leaves, and so on."""
    table = table.copy()
    axes = list(crosstab.values())
    comparisons = np.asarray(sum(np.ix_(*(axis.comparisons for axis in axes))))
    inside = _over_spans(table, axes)
    weight = inside[0, ..., WEIGHT].sum(axis=-1)
    is_slice = weight <= _MAX_SHARE * weight.max()
    while True:
        everything = table.sum(axis=tuple(range(1, len(axes) + 1)), keepdims=True)
        if len(axes) == 1:
            inside = yardstick.with_stand_ins(inside, everything, is_simple=is_slice)
        excess = yardstick.excess(inside, everything, must_stand_out)
        has_rows = inside[0, ..., WEIGHT].sum(axis=-1) > ROUNDING * weight.max()
        is_eligible = is_slice & has_rows & excess.is_worth(comparisons)
        if not is_eligible.any():
            return
        clarity = np.where(is_eligible, excess.clarity(comparisons), -np.inf)
        best = np.unravel_index(clarity.argmax(), clarity.shape)
        for_units = excess.errors[best] / excess.row_errors[best]  # unlike slices differ in how their rows cluster
        yield float(clarity[best] * for_units), tuple(_spans(crosstab, best))
        table[:, *(slice(*axis.spans[span]) for axis, span in zip(axes, best, strict=True))] = 0
        inside = _over_spans(table, axes)


def _over_spans(table: np.ndarray, axes: Sequence[CrosstabAxis]) -> np.ndarray:
    """Add up the cells of every slice, from running totals along each axis."""
    for place, axis in enumerate(axes, start=1):
        running = np.insert(table.cumsum(axis=place), 0, 0, axis=place)
        starts, stops = axis.spans.T
        table = running.take(stops, axis=place) - running.take(starts, axis=place)
    return table


def _spans(crosstab: Crosstab, chosen: Sequence[np.intp]) -> Iterator[LevelSpan]:
    for (column, axis), span in zip(crosstab.items(), chosen, strict=True):
        if axis.comparisons[span]:
            start, stop = axis.starts[axis.spans[span]].tolist()
            yield LevelSpan(column, start, stop, int(axis.comparisons[span]))
