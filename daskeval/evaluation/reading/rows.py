"""Reads a pack as validated rows: each model's predictions, and each row's slices and bucket."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from daskeval.batches import NO_ID, Batch, Categories, Column, Kind
from daskeval.compiled import kernel, mix
from daskeval.compiled.memory import reuse_freed_memory
from daskeval.errors import InputError
from daskeval.evaluation.reading.by import SliceKey
from daskeval.evaluation.reading.extents import extent, is_finite
from daskeval.evaluation.reading.interpreter import Interpreter
from daskeval.evaluation.reading.layout import Layout
from daskeval.evaluation.reading.slicer import Slicer
from daskeval.execution import check_cancelled
from daskeval.sources import Partition
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import Groups
from daskeval.statistics.tables import count_rows, grown_capacity

_BUCKET = Column("", Kind.ID)  # where a batch keeps its rows' buckets


@dataclass
class Rows:
    models: list[Predictions]
    slices: list[Groups]
    bucket: np.ndarray | None
    query: np.ndarray | None
    gain: np.ndarray
    _bucketed: dict[int, Groups] = field(default_factory=dict)

    def groups(self, slicing: int, bucketed: bool) -> Groups:
        if not bucketed or self.bucket is None:
            return self.slices[slicing]
        if slicing not in self._bucketed:
            self._bucketed[slicing] = self.slices[slicing].split(self.bucket, BUCKETS)
        return self._bucketed[slicing]


class RowReader:
    """One for each task. Rows of weight 0 are counted, and then go no further."""

    def __init__(self, layout: Layout, known: Sequence[dict[SliceKey, int]] | None = None) -> None:
        self._layout = layout
        self.interpreter = Interpreter(layout)
        slices: Sequence[Any] = known or [None] * len(layout.slicings)
        self.slicers = [Slicer(by, layout.na_columns, keys) for by, keys in zip(layout.slicings, slices, strict=True)]
        self.rows = self.dropped = 0
        self.slice_rows = [np.zeros(1, np.int64) for _ in layout.slicings]
        self._weight = None if layout.weight is None else Column(layout.weight, Kind.NUMBER)
        self._unit = None if layout.unit is None else Column(layout.unit, Kind.ID)
        self._query = None if layout.query is None else Column(layout.query, Kind.ID)
        self.extents: dict[str, tuple[float, float]] = {}  # of each column of numbers, over the rows that count
        self._batch_extents: dict[Column, tuple[float, float]] = {}
        others = filter(None, [self._weight, self._unit, self._query])
        self._required = list(dict.fromkeys([*self.interpreter.columns, *others]))

    def read(self, pack: Partition) -> Iterator[Rows]:
        reuse_freed_memory()
        try:
            yield from self._read(pack, joined=True)
        except InputError:  # small files share their batches, so find out which one it was
            deque(RowReader(self._layout)._read(pack, joined=False), maxlen=0)
            raise

    def _read(self, pack: Partition, joined: bool) -> Iterator[Rows]:
        cuts = [cut.column for slicing in self._layout.slicings for cut in slicing.cuts]
        for batch in pack.read(list(dict.fromkeys([*self._required, *cuts])), joined=joined):
            check_cancelled()
            if batch.rows and (rows := self._rows(batch)):
                yield rows

    def _rows(self, batch: Batch) -> Rows | None:
        columns, count = {column: batch.columns[column] for column in self._required}, batch.rows
        if self._layout.bucketed:
            columns[_BUCKET] = buckets(columns[self._unit] if self._unit else None, batch.position, count)
        slices = [slicer(batch.columns) for slicer in self.slicers]  # a slice is known even if all its rows are dropped
        if (lacking := self._lacking(batch)) is not None:
            kept = np.flatnonzero(~lacking)
            self.dropped += count - len(kept)
            (columns, slices), count = _select(columns, slices, kept), len(kept)
        self._count(slices, count)
        if not count:
            return None
        weight = None
        if self._weight:
            if (weighty := _weighty_rows(columns[self._weight], self._weight.name, batch.origin)) is not None:
                if not len(weighty):
                    return None
                columns, slices = _select(columns, slices, weighty)
            weight = columns[self._weight].astype(np.float64, copy=False)
        self._widen_extents(columns, batch.rows)
        models, gain = self.interpreter(columns, weight, batch.origin)
        return Rows(models, slices, columns.get(_BUCKET), columns[self._query] if self._query else None, gain)

    def _lacking(self, batch: Batch) -> np.ndarray | None:
        lacking = None
        for column in self._required:
            absent = self._absent(column, batch.columns[column])
            if absent is None or not absent.any():
                continue
            if not self._layout.drop_missing:
                raise InputError(
                    f"{batch.origin}: column {column.name!r} has a missing value (null, empty, NA, NaN or infinite). "
                    "Mend it, or leave such rows out with --missing drop."
                )
            lacking = absent if lacking is None else lacking | absent
        return lacking

    def _absent(self, column: Column, values: Any) -> np.ndarray | None:
        if column.kind is Kind.CATEGORY:
            return self.interpreter.classes.missing(column.name, values)
        if column.kind is Kind.ID:
            return np.asarray(values == NO_ID)
        limits = self._batch_extents[column] = extent(values)
        return None if is_finite(limits) else ~np.isfinite(values).reshape(len(values), -1).all(axis=1)

    def _widen_extents(self, columns: dict[Column, Any], rows_read: int) -> None:
        for column, limits in self._batch_extents.items():
            low, high = limits if len(columns[column]) == rows_read else extent(columns[column])
            lowest, highest = self.extents.get(column.name, (low, high))
            self.extents[column.name] = min(low, lowest), max(high, highest)

    def _count(self, slices: list[Groups], count: int) -> None:
        self.rows += count
        for at, (index, size) in enumerate(slices):
            if spare := grown_capacity(len(self.slice_rows[at]), size) - len(self.slice_rows[at]):
                self.slice_rows[at] = np.pad(self.slice_rows[at], (0, spare))
            if index is None:
                self.slice_rows[at][0] += count
            else:
                count_rows(index, self.slice_rows[at])


def _weighty_rows(weight: np.ndarray, name: str, origin: str) -> np.ndarray | None:
    """The rows whose weight is not 0, or None if that is all of them."""
    if (lightest := weight.min()) < 0:
        raise InputError(f"{origin}: column {name!r} has a negative weight, {lightest}. Use 0 or more.")
    return np.flatnonzero(weight) if lightest == 0 else None


def buckets(units: np.ndarray | None, position: int, rows: int) -> np.ndarray:
    """By each row's unit, or else by its place. Never by its values, which would tie the buckets to the metrics."""
    out = np.empty(rows, np.int32)
    _hash_to_buckets(units, position, out)
    return out


@kernel
def _hash_to_buckets(units: np.ndarray | None, position: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = mix(position + i if units is None else units[i]) % np.uint64(BUCKETS)


def _select(
    columns: dict[Column, Any], slices: list[Groups], rows: np.ndarray
) -> tuple[dict[Column, Any], list[Groups]]:
    def taken(values: np.ndarray) -> np.ndarray:
        return values.take(rows, axis=0, mode="clip")  # the quickest mode

    selected = {
        column: Categories(taken(values.codes), values.values) if isinstance(values, Categories) else taken(values)
        for column, values in columns.items()
    }
    return selected, [Groups(None if of_rows is None else taken(of_rows), size) for of_rows, size in slices]
