"""Turns batches into the rows that statistics take: validated, encoded, and dealt into slices and buckets."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval import arrow_tables, validation
from daskeval.batches import IS_REFERENCE, NO_ID, NO_LIST, Batch, Categories, Column, Kind, TagLists
from daskeval.compiled import pooled
from daskeval.core.buckets import buckets_of_positions, buckets_of_units
from daskeval.core.plan import Plan
from daskeval.core.slicer import SliceNumbers, Slicer
from daskeval.spelling import MISSING_SPELLINGS
from daskeval.statistics.extents import extent, is_finite
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import Groups
from daskeval.statistics.tables import count_rows, grown_capacity
from daskeval.tasks import Classification, Profile
from daskeval.tasks.encoding import ClassEncoder, count_by_class
from daskeval.tasks.profile import Extent, widen


@dataclass
class RowBatch:
    """The rows of a batch that count, with the groups that each is in."""

    batch: Batch  # their required columns
    slices: list[Groups]  # for each slicing
    buckets: np.ndarray | None  # None without intervals
    carried: dict[Column, Any]  # further columns, in which a value may be missing
    models: list[Predictions] = field(default_factory=list)
    _slice_buckets: dict[int, Groups] = field(default_factory=dict)

    def groups(self, slicing: int, by_bucket: bool = False) -> Groups:
        """Each row's slice, or its bucket within its slice."""
        if not by_bucket or self.buckets is None:
            return self.slices[slicing]
        if slicing not in self._slice_buckets:
            self._slice_buckets[slicing] = self.slices[slicing].split(self.buckets, BUCKETS)
        return self._slice_buckets[slicing]

    def select(self, positions: np.ndarray) -> "RowBatch":
        """Some of the rows, before their predictions are made."""
        slices = [
            each if each.of_rows is None else Groups(_taken(each.of_rows, positions), each.size) for each in self.slices
        ]
        buckets = None if self.buckets is None else _taken(self.buckets, positions)
        carried = {column: _taken(values, positions) for column, values in self.carried.items()}
        return RowBatch(_selected(self.batch, positions), slices, buckets, carried)


def _selected(batch: Batch, positions: np.ndarray) -> Batch:
    columns = {column: _taken(values, positions) for column, values in batch.columns.items()}
    return replace(batch, rows=len(positions), columns=columns)


def _taken(values: Any, positions: np.ndarray) -> Any:
    if isinstance(values, pa.Array):
        return arrow_tables.take(values, positions)
    if isinstance(values, TagLists):
        return values.of_rows(positions)
    if isinstance(values, Categories):
        return values._replace(codes=_taken(values.codes, positions))
    if not isinstance(values, np.ndarray):
        return values.gather(positions)
    out = pooled((len(positions), *values.shape[1:]), values.dtype)
    return values.take(positions, axis=0, out=out, mode="clip")  # the quickest mode


class RowReader:
    """Serves one stream of batches, and keeps count of what it has seen of them."""

    def __init__(
        self,
        plan: Plan,
        known: Sequence[SliceNumbers] | None = None,
        with_query: bool = False,
        carried: Sequence[Column] = (),
    ) -> None:
        self._plan = plan
        self._carried = carried
        self.on_counted: Callable[[RowBatch], None] | None = None  # sees the rows of weight 0 too
        self._required = plan.required_columns(with_query)
        self._missing = _MissingFinder(na_is_missing=isinstance(plan.task, Classification) and plan.task.na_is_missing)
        self._with_query = with_query
        scores = {name for model in plan.task.models for name in model.score} if plan.has_unretrieved else ()
        self._nullable_scores = [column for column in self._required if column.name in scores]
        self.profile = Profile()
        self._encoder = ClassEncoder(self.profile)
        self.slicers = [
            Slicer(slicing, plan.na_columns, known[place] if known else None)
            for place, slicing in enumerate(plan.slicings)
        ]
        self.slice_rows = [np.zeros(1, np.int64) for _ in plan.slicings]  # with room to spare
        self.rows = 0
        self.dropped = 0

    def read(self, batches: Iterable[Batch]) -> Iterator[RowBatch]:
        for batch in map(self._own_side, batches):
            rows = self._rows_of(batch) if batch.rows else None
            if rows is not None:
                yield rows

    def _own_side(self, batch: Batch) -> Batch:
        """The reference's rows count in no other figure, and nor do the others in its."""
        if not self._plan.shares_input:
            return batch
        is_own = batch.columns[IS_REFERENCE] == self._plan.is_reference
        return batch if is_own.all() else _selected(batch, np.flatnonzero(is_own))

    def _rows_of(self, batch: Batch) -> RowBatch | None:
        """None if no row of the batch reaches the statistics."""
        slices = [slicer.groups(batch) for slicer in self.slicers]  # a slice is known even if its rows are dropped
        required = replace(batch, columns={column: batch.columns[column] for column in self._required})
        if not self._with_query:  # only that pass ranks such scores, and the others just count their rows
            for column in self._nullable_scores:
                required.columns[column] = np.nan_to_num(batch.columns[column], posinf=np.inf, neginf=-np.inf)
        carried = {column: batch.columns[column] for column in self._carried}
        rows = RowBatch(required, slices, self._buckets(batch), carried)
        extents = _extents(rows.batch)

        rows = self._without_missing(rows, extents)
        self._count(rows)
        rows = self._without_weightless(rows)
        if not rows.batch.rows:
            return None

        self._profile_numbers(rows.batch, extents if rows.batch.rows == batch.rows else _extents(rows.batch))
        weight = self._weight(rows.batch)
        if weight is not None and weight.dtype != np.float64:
            weight = np.positive(weight, out=pooled(len(weight), np.float64))
        rows.models = self._plan.task.predictions(rows.batch, weight, self._encoder)
        class_names = self._plan.task.class_names(self.profile)
        for model, predictions in enumerate(rows.models):
            predictions.model = model
            predictions.columns = rows.batch.columns | rows.carried
            predictions.class_names = class_names
        return rows

    def _buckets(self, batch: Batch) -> np.ndarray | None:
        if not self._plan.intervals:
            return None
        if self._plan.unit is None:
            return buckets_of_positions(batch.position, batch.rows)
        return buckets_of_units(batch.columns[Column(self._plan.unit, Kind.ID)])

    def _weight(self, batch: Batch) -> np.ndarray | None:
        name = self._plan.task.weight
        return None if name is None else batch.columns[Column(name, Kind.NUMBER)]

    def _without_missing(self, rows: RowBatch, extents: dict[Column, Extent]) -> RowBatch:
        batch = rows.batch
        missing = self._missing.find(batch, extents)
        if self._with_query:
            for column in self._nullable_scores:
                missing.pop(column.name, None)
        lists = [column.name for column in self._required if column.kind is Kind.TAGS]
        dropped = validation.rows_to_drop(missing, batch.origin, self._plan.drop_missing, self._plan.task.label, lists)
        if dropped is None:
            return rows
        label = self._required[0]
        if self._plan.task.label and label.kind is Kind.CATEGORY:
            labelled = dropped & ~missing[label.name] if label.name in missing else dropped
            self.profile.count_dropped(count_by_class(batch.columns[label], labelled))
        kept = np.flatnonzero(~dropped)
        self.dropped += batch.rows - len(kept)
        return rows.select(kept)

    def _without_weightless(self, rows: RowBatch) -> RowBatch:
        """Rows of weight 0 have been counted, and go no further. So no statistic need allow for them."""
        weight = self._weight(rows.batch)
        if weight is None or not len(weight):
            return rows
        lightest = float(weight.min())
        validation.check_weights(lightest, str(self._plan.task.weight), rows.batch.origin)
        return rows if lightest > 0 else rows.select(np.flatnonzero(weight))

    def _count(self, rows: RowBatch) -> None:
        self.rows += rows.batch.rows
        if self.on_counted:
            self.on_counted(rows)
        for slicing, groups in enumerate(rows.slices):
            counts = self.slice_rows[slicing]
            if groups.size > len(counts):
                counts = np.pad(counts, (0, grown_capacity(len(counts), groups.size) - len(counts)))
                self.slice_rows[slicing] = counts
            if groups.of_rows is None:
                counts[0] += rows.batch.rows
            else:
                count_rows(groups.of_rows, counts)

    def _profile_numbers(self, batch: Batch, extents: dict[Column, Extent]) -> None:
        for column, limits in extents.items():
            widen(self.profile.extents, column.name, limits)
            self.profile.float_bits.setdefault(column.name, set()).add(8 * batch.columns[column].itemsize)


class _MissingFinder:
    """Finds the rows that lack a value. It looks at each category once, however many batches have it."""

    def __init__(self, na_is_missing: bool) -> None:
        self._missing_values = {None, *MISSING_SPELLINGS} if na_is_missing else {None}
        self._missing_codes: dict[Column, list[int]] = defaultdict(list)
        self._codes_seen: dict[Column, int] = defaultdict(int)

    def find(self, batch: Batch, extents: dict[Column, Extent]) -> dict[str, np.ndarray]:
        """A mask for each column that may have such rows."""
        masks: dict[str, np.ndarray] = {}
        for column, values in batch.columns.items():
            if column.kind is Kind.CATEGORY:
                mask = self._among_categories(column, values)
            elif column.kind is Kind.TAGS:
                mask = self._among_lists(column, values)
            elif column.kind is Kind.OPERAND:
                mask = None if column.may_be_null else missing_operands(values)
            elif column.kind is Kind.ID:
                mask = values == NO_ID
            elif is_finite(extents[column]):
                mask = None
            else:
                mask = ~np.isfinite(values).reshape(batch.rows, -1).all(axis=1)
            if mask is not None:
                masks[column.name] = masks[column.name] | mask if column.name in masks else mask
        return masks

    def _among_categories(self, column: Column, categories: Categories) -> np.ndarray | None:
        codes = self._missing_codes[column]
        new = range(self._codes_seen[column], len(categories.values))
        codes += [code for code in new if categories.values[code] in self._missing_values]
        self._codes_seen[column] = len(categories.values)
        return np.isin(categories.codes, codes) if codes else None

    def _among_lists(self, column: Column, lists: TagLists) -> np.ndarray:
        """An empty list is a value, but one that has a missing item is not."""
        mask = np.asarray(lists.sizes == NO_LIST)
        missing_items = self._among_categories(column, lists.items)
        if missing_items is not None:
            mask[lists.rows_of_items()[missing_items]] = True
        return mask


def missing_operands(series: Any) -> np.ndarray | None:
    """A mask of the values that are null or not finite, or None if none is."""
    if series.dtype.is_float():
        values = series.to_numpy()  # with NaN for null
        return None if is_finite(extent(values)) else ~np.isfinite(values)
    return series.is_null().to_numpy() if series.has_nulls() else None


def _extents(batch: Batch) -> dict[Column, Extent]:
    numeric = (Kind.NUMBER, Kind.VECTOR)
    return {column: extent(values) for column, values in batch.columns.items() if column.kind in numeric}
