"""Measurements as the metric rows of schema 1. There may be millions, so they are made a field at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from daskeval.results.evaluation import EvaluationResult
from daskeval.results.measurements import Bounds, Measurement

MetricRow = dict[str, Any]

ROW_FIELDS = (
    *("metric", "slice", "class", "output", "rows", "value", "error_bound", "interval", "threshold", "note"),
    *("baseline", "delta", "delta_error_bound", "delta_interval", "model"),
    *("reference", "change", "change_error_bound", "change_interval"),
)
COUNT_FIELDS = ("queries", "skipped")  # only the rows of per-query metrics have these
_ENDS = {
    f"{field}_{side}": (field, end)
    for field in ("interval", "delta_interval", "change_interval")
    for end, side in enumerate(["low", "high"])
}
_ROWS_IN_BLOCK = 8192  # few enough to stay in the processor's cache
_FEWEST_SLICES_IN_BLOCK = 16  # its blank rows cost as much as a slice of real ones
_EVERY = slice(None)


class ComparisonFields(NamedTuple):
    """What a metric row calls each part of a `Comparison`."""

    other: str
    difference: str
    error_bound: str
    interval: str
    distance_interval: str


BASELINE_FIELDS = ComparisonFields("baseline", "delta", "delta_error_bound", "delta_interval", "distance_interval")
REFERENCE_FIELDS = ComparisonFields(
    "reference", "change", "change_error_bound", "change_interval", "change_distance_interval"
)


class RowBlock:
    """The metric rows of consecutive slices of one slicing: slice by slice, and then in the measurements' order."""

    def __init__(
        self,
        result: EvaluationResult,
        measurements: Sequence[Measurement],
        span: slice = _EVERY,
        targets: slice = _EVERY,
    ) -> None:
        self._result = result
        self._measurements = measurements
        self._span = span
        self._targets = targets
        self._slices = result.slicings[measurements[0].slicing]

    @cached_property
    def slice_names(self) -> list[dict[str, str | None]]:
        return list(map(self._slices.named, self._positions))

    @cached_property
    def slice_of_row(self) -> np.ndarray:
        """The position of each row's slice among `slice_names`."""
        return np.nonzero(self._kept)[0]

    def for_each_row(self, by_slice: Sequence[Any]) -> list[Any]:
        """Repeat something of each slice for each of the slice's rows."""
        return list(np.fromiter(by_slice, object)[self.slice_of_row].tolist())

    def column(self, field: str) -> list[Any]:
        """Return each row's value of a field, without making the rows.

        An interval's ends may be asked for alone, as `interval_low` and `interval_high`.
        """
        if field == "slice":
            return self.for_each_row(self.slice_names)
        if field == "rows":
            return self.for_each_row(self._sizes.tolist())
        stored_field, end = _ENDS.get(field, (field, None))
        blanks = [blank.get(stored_field) for blank in chain(*self._blanks)]
        if len(set(blanks)) == 1 and not any(stored_field in details for details in self._details):
            return blanks[:1] * len(self.slice_of_row)
        grid = np.tile(np.array(blanks, object), (len(self._positions), 1))
        for columns, details in zip(self._columns, self._details, strict=True):
            if stored_field in details:
                grid[:, columns] = details[stored_field]
        cells: list[Any] = grid[self._kept].tolist()
        return cells if end is None else [None if interval is None else interval[end] for interval in cells]

    def unplaced_rows(self) -> list[MetricRow]:
        """Return rows that lack only their `slice` and `rows`."""
        blanks = list(chain(*self._blanks)) * len(self._positions)
        grid = np.fromiter(map(dict.copy, blanks), object, len(blanks)).reshape(self._kept.shape)
        for columns, details in zip(self._columns, self._details, strict=True):
            for field, cells in details.items():
                for row, cell in zip(grid[:, columns].flat, cells.flat, strict=True):
                    row[field] = cell
        return list(grid[self._kept].tolist())

    @property
    def _sizes(self) -> np.ndarray:
        return self._slices.rows[self._span]

    @property
    def _positions(self) -> range:
        return range(len(self._slices.keys))[self._span]

    @cached_property
    def _columns(self) -> list[slice]:
        """Where each measurement's targets lie among the rows of a slice."""
        stops = np.cumsum([len(blanks) for blanks in self._blanks]).tolist()
        return list(map(slice, [0, *stops], stops))

    @cached_property
    def _kept(self) -> np.ndarray:
        """Which cells of the grid of slices by targets are rows."""
        kept = np.ones((len(self._positions), self._columns[-1].stop), bool)
        for columns, measurement in zip(self._columns, self._measurements, strict=True):
            if measurement.listed is not None:
                kept[:, columns] = self._cut(measurement.listed)
        kept[self._sizes == 0] = False
        return kept

    @cached_property
    def _blanks(self) -> list[list[MetricRow]]:
        """For each measurement and target, a row with the fields that no slice changes."""
        every = []
        for measurement in self._measurements:
            shared = {"metric": measurement.metric, "error_bound": 0.0, "model": measurement.model}
            targets = measurement.targets[self._targets]
            every.append([vars(_Blank(shared | {"class": cls, "output": output})) for cls, output in targets])
        return every

    @cached_property
    def _details(self) -> list[dict[str, np.ndarray]]:
        return [self._details_of(measurement) for measurement in self._measurements]

    def _details_of(self, measurement: Measurement) -> dict[str, np.ndarray]:
        """Return the fields that differ from the blank rows', as arrays of plain Python values."""
        whole = self._result.is_whole(measurement.metric)
        details = {"value": self._numbers(measurement.value, whole)}
        if self._cut(measurement.error_bound).any():
            details["error_bound"] = self._numbers(measurement.error_bound)
        if measurement.interval is not None:
            details["interval"] = self._intervals(measurement.interval)
        if measurement.threshold is not None:
            details["threshold"] = self._numbers(measurement.threshold)
        if measurement.notes is not None:
            details["note"] = self._cut(measurement.notes)
        for fields, comparison in (BASELINE_FIELDS, measurement.baseline), (REFERENCE_FIELDS, measurement.reference):
            if comparison is None:
                continue
            details[fields.other] = self._numbers(comparison.other, whole)
            details[fields.difference] = self._numbers(comparison.difference, whole)
            details[fields.error_bound] = self._numbers(comparison.error_bound)
            if comparison.interval is not None:
                details[fields.interval] = self._intervals(comparison.interval)
            if comparison.distance_interval is not None:
                details[fields.distance_interval] = self._intervals(comparison.distance_interval)
        for field, counts in measurement.counts.items():
            details[field] = self._numbers(counts, whole=True)
        return details

    def _cut(self, array: np.ndarray) -> np.ndarray:
        return array[self._span, self._targets]

    def _numbers(self, array: np.ndarray, whole: bool = False) -> np.ndarray:
        values = self._cut(array)
        defined = np.isfinite(values)
        if whole:
            values = np.where(defined, values, 0).astype(np.int64)
        cells = values.astype(object)
        cells[~defined] = None
        return cells

    def _intervals(self, bounds: Bounds) -> np.ndarray:
        ends = np.stack([self._cut(side) for side in bounds], axis=-1)
        defined = np.isfinite(ends).all(axis=-1)
        cells = np.full(defined.shape, None)
        cells[defined] = np.fromiter(ends[defined].tolist(), object)
        return cells


class _Blank:
    """Lends its `__dict__` as a row, because copies of one share their keys and so take a third of the memory."""

    def __init__(self, given: MetricRow) -> None:
        for field, value in (dict.fromkeys(ROW_FIELDS) | given).items():
            setattr(self, field, value)


def as_dicts(blocks: Iterable[RowBlock]) -> list[MetricRow]:
    """Make the blocks' rows. Slices go in last, as the garbage collector skips a dict until it holds a container."""
    rows = []
    names = []
    sizes = []
    for block in blocks:
        rows += block.unplaced_rows()
        names += block.column("slice")
        sizes += block.column("rows")
    for row, name, size in zip(rows, names, sizes, strict=True):
        row["slice"] = name
        row["rows"] = size
    return rows


def by_slicing(result: EvaluationResult) -> list[list[Measurement]]:
    """Group the measurements by slicing, in the order of their rows."""
    groups: list[list[Measurement]] = [[] for _ in result.slicings]
    for measurement in result.measurements:
        groups[measurement.slicing].append(measurement)
    return groups


def row_blocks(result: EvaluationResult) -> Iterator[RowBlock]:
    """Yield all of a result's rows in small blocks, so that they need never be in memory at once."""
    for slices, measurements in zip(result.slicings, by_slicing(result), strict=True):
        if not measurements:
            continue
        width = sum(len(measurement.targets) for measurement in measurements)
        step = max(_ROWS_IN_BLOCK // width, _FEWEST_SLICES_IN_BLOCK)
        for start in range(0, len(slices.keys), step):
            yield RowBlock(result, measurements, slice(start, start + step))


def count_rows(slice_rows: np.ndarray, measurements: Sequence[Measurement]) -> int:
    """Count the metric rows of one slicing."""
    filled = slice_rows > 0
    masks = (np.ones_like(each.value, bool) if each.listed is None else each.listed for each in measurements)
    return sum(int(mask[filled].sum()) for mask in masks)
