"""Cuts a column into the levels that slices are made of, and writes a span of levels as SQL.

Columns are read as SQL reads them, so a condition selects exactly the rows of its levels.
"""

from abc import abstractmethod
from decimal import ROUND_FLOOR, Decimal
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import NO_TIME, Column, Kind
from daskeval.compiled import kernel, pooled
from daskeval.expressions import Operand, ValueType
from daskeval.expressions.literals import quoted, quoted_name
from daskeval.record import Record
from daskeval.statistics.predictions import TILE

MISSING = 0  # the level of a null
_MAX_EDGES = 511
_MIN_LEVEL_ROWS = 20  # fewer could show no weakness
_TIME_UNITS = ("Y", "M", "D", "h", "m", "s", "ms", "us")
_KINDS = {
    ValueType.TEXT: Kind.TEXT,
    ValueType.NUMBER: Kind.NUMBER,
    ValueType.BOOLEAN: Kind.NUMBER,
    ValueType.TIME: Kind.TIME,
}


def column_of(operand: Operand) -> Column:
    return Column(operand.name, _KINDS[operand.type])


class CrosstabAxis(Record):
    """A column's levels, joined into as many cells as a crosstab has room for."""

    starts: np.ndarray  # the first level of each cell, and then the number of levels
    spans: np.ndarray  # the first cell and the stop of each run that a slice may take; the first is of all cells
    comparisons: np.ndarray  # how many each span's condition makes

    @property
    def cells(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def cell_of_level(self) -> np.ndarray:
        return np.arange(self.cells, dtype=np.int32).repeat(np.diff(self.starts))


class Levels(Record):
    """The levels of one column."""

    operand: Operand

    @property
    @abstractmethod
    def detail(self) -> int:
        """How many values or edges it has. There are two more levels than that."""

    @abstractmethod
    def of_rows(self, values: np.ndarray | pa.Array) -> np.ndarray:
        """Each row's level, as an int32."""

    @abstractmethod
    def axis(self, detail: int) -> CrosstabAxis:
        """The axis that keeps so many of the values or edges."""

    def condition(self, start: int, stop: int, is_alone: bool) -> str:
        """The SQL for the rows of these levels."""
        name = quoted_name(self.operand.name)
        return f"{name} IS NULL" if start == MISSING else self._condition(name, start, stop, is_alone)

    @abstractmethod
    def _condition(self, name: str, start: int, stop: int, is_alone: bool) -> str: ...


class ValueLevels(Levels):
    """Has a level for each common text, the commonest first, and a last one for all the others."""

    values: tuple[str, ...]

    @property
    def detail(self) -> int:
        return len(self.values)

    @cached_property
    def _known(self) -> pa.Array:
        return pa.array([None, *self.values], pa.large_string())

    def of_rows(self, values: pa.Array) -> np.ndarray:
        if isinstance(values, pa.DictionaryArray):
            of_entries = np.append(self.of_rows(values.dictionary), np.int32(MISSING))
            entries = values.indices.cast(pa.int32()).fill_null(len(values.dictionary))
            return of_entries.take(entries.to_numpy(), out=pooled(len(values), np.int32), mode="clip")
        return np.asarray(pc.index_in(values, self._known).fill_null(len(self._known)))

    def axis(self, detail: int) -> CrosstabAxis:
        named = np.arange(detail + 1)
        spans = np.vstack([[0, detail + 2], np.column_stack([named, named + 1])])
        starts = np.append(np.arange(detail + 2), self.detail + 2)
        return CrosstabAxis(starts, spans, comparisons=np.append(0, np.ones_like(named)))

    def _condition(self, name: str, start: int, stop: int, is_alone: bool) -> str:
        value = quoted(self.values[start - 1])
        return f"{name} IN ({value})" if is_alone else f"{name} = {value}"  # a lone = also takes '1.10' for '1.1'


class Edge(NamedTuple):
    """Where one range ends and the next begins."""

    value: float
    sql: str
    grain: float  # the largest round step that it is a multiple of


class RangeLevels(Levels):
    """Has a level below the first edge, and one from each edge."""

    edges: tuple[Edge, ...]

    @property
    def detail(self) -> int:
        return len(self.edges)

    @cached_property
    def _padded_edges(self) -> np.ndarray:
        padded = np.full(1 << self.detail.bit_length(), np.nan)
        padded[: self.detail] = [edge.value for edge in self.edges]
        return padded

    def of_rows(self, values: np.ndarray) -> np.ndarray:
        values = _as_floats(values)
        levels = pooled(len(values), np.int32)
        with np.errstate(over="ignore"):  # SQL, too, rounds a number to its column's type
            _find_ranges(values, self._padded_edges.astype(values.dtype), levels)
        return levels

    def axis(self, detail: int) -> CrosstabAxis:
        grains = np.array([edge.grain for edge in self.edges])
        runs = np.array_split(np.arange(self.detail), detail) if detail else []
        roundest = [run[grains[run].argmax()] for run in runs]
        starts = np.array([MISSING, 1, *(edge + 2 for edge in roundest), self.detail + 2])
        cells = detail + 2
        first, stop = np.add(np.triu_indices(cells, 1), 1)
        spans = np.vstack([[0, cells], [0, 1], np.column_stack([first, stop])])
        is_two_sided = (first > 1) & (stop < cells)
        return CrosstabAxis(starts, spans, comparisons=np.concatenate([[0, 1], 1 + is_two_sided]))

    def _condition(self, name: str, start: int, stop: int, is_alone: bool) -> str:
        bounds = []
        if start > 1:
            bounds.append(f"{name} >= {self.edges[start - 2].sql}")
        if stop - 2 < self.detail:
            bounds.append(f"{name} < {self.edges[stop - 2].sql}")
        return " AND ".join(bounds) or f"{name} IS NOT NULL"


class BooleanLevels(RangeLevels):
    """Has the levels false and true, which are read as 0 and 1."""

    edges: tuple[Edge, ...] = (Edge(1.0, "1", 1.0),)

    def _condition(self, name: str, start: int, stop: int, is_alone: bool) -> str:
        if stop - start > 1:
            return f"{name} IS NOT NULL"
        return f"{name} IS FALSE" if start == 1 else f"{name} IS TRUE"


@kernel
def _find_ranges(values: np.ndarray, edges: np.ndarray, levels: np.ndarray) -> None:
    """Bisect for a tile of rows at a time, with no branch. NaNs bring the edges up to a power of two."""
    for start in range(0, len(values), TILE):
        tile = values[start : start + TILE]
        passed = levels[start : start + TILE]
        for i in range(len(tile)):
            passed[i] = 0
        step = np.int32(len(edges) // 2)
        while step:
            for i in range(len(tile)):
                passed[i] += step * (tile[i] >= edges[np.uint32(passed[i] + step - 1)])
            step //= 2
        for i in range(len(tile)):
            passed[i] += tile[i] == tile[i]


def _as_floats(values: np.ndarray) -> np.ndarray:
    """Times become microseconds, with NaN for a missing one."""
    if values.dtype.kind == "i":
        return np.where(values == NO_TIME, np.nan, values)
    return values.astype(np.promote_types(values.dtype, np.float32), copy=False)


def levels_from(operand: Operand, sample: pa.Array, rows: int) -> Levels:
    """Choose a column's levels from a sample of so many rows."""
    if operand.type is ValueType.BOOLEAN:
        return BooleanLevels(operand)
    if operand.type is ValueType.TEXT:
        counts = pa.table(sample.drop_null().value_counts().flatten(), ["value", "count"])
        least = max(_MIN_LEVEL_ROWS * len(sample) / rows, 2)  # a value that was sampled once may be the only one
        common = counts.filter(pc.greater_equal(counts["count"], least))
        return ValueLevels(operand, tuple(common.sort_by([("count", "descending")])["value"].to_pylist()))
    values = _as_floats(sample.to_numpy())
    values = np.sort(values[np.isfinite(values)])
    most = min(len(values) // _MIN_LEVEL_ROWS, _MAX_EDGES)
    points = np.unique(values)
    if len(points) > most + 1:
        points = np.unique(values[np.linspace(0, len(values) - 1, most + 1).astype(int)])
    roundest = _roundest_time if operand.type is ValueType.TIME else _roundest_number
    return RangeLevels(operand, tuple(roundest(low, high) for low, high in pairwise(points)))


def _roundest_number(low: np.floating, high: np.floating) -> Edge:
    """The roundest number above one and up to another."""
    lower, upper = Decimal(str(low)), Decimal(str(high))
    for exponent in count(max(lower.adjusted(), upper.adjusted()) + 1, -1):
        for grain in (Decimal(5).scaleb(exponent), Decimal(1).scaleb(exponent)):
            edge = (upper / grain).to_integral_value(ROUND_FLOOR) * grain
            if edge > lower:
                spelt = str(type(high)(edge)).removesuffix(".0")  # as the column's type would spell it
                return Edge(float(spelt), spelt, float(grain))
    raise AssertionError("The upper number itself is a multiple of some grain.")


def _roundest_time(low: np.floating, high: np.floating) -> Edge:
    """The start of the longest period that begins after one time and by another."""
    upper = np.datetime64(int(high), "us")
    starts = [upper.astype(f"M8[{unit}]").astype("M8[us]") for unit in _TIME_UNITS]
    place = next(place for place, start in enumerate(starts) if start.astype(np.int64) > low)
    return Edge(float(starts[place].astype(np.int64)), quoted(np.datetime_as_string(starts[place], "auto")), -place)
