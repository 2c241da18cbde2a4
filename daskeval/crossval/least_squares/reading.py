"""Streams the rows of a least-squares search a batch at a time, from files or from a table."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel
from daskeval.crossval.data.columns import ColumnRoles
from daskeval.crossval.data.dataset import Dataset
from daskeval.crossval.data.features import feature_arrays
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.training import hash_keys, read_batches, usable_mask
from daskeval.crossval.least_squares.cells import CellAssignment
from daskeval.execution import Kept, check_cancelled
from daskeval.record import Record
from daskeval.sources import Partition
from daskeval.tallies import Tally

_VALUES_PER_BATCH = 1 << 20
_MIN_ROWS_PER_FEATURE = 4  # in a batch, so that its factor is much smaller than it is
_BATCHES_PER_TASK = 8


class RowRange(Record):
    """One task's rows. Their cells are in the `upstream`, which a hash split of files does without."""

    rows: tuple[int, Partition] | slice  # a partition and its index, or a slice of a table
    upstream: Kept | None
    assignment: CellAssignment | None = None  # the upstream's value

    def resolved(self, assignment: CellAssignment | None) -> "RowRange":
        return RowRange(self.rows, None, assignment)


class CellBatch(NamedTuple):
    """The usable rows of one batch, with the cell of each."""

    rows_read: int  # usable or not
    offsets: np.ndarray  # of the usable rows among those
    columns: list[np.ndarray]
    weight: np.ndarray | None
    cells: np.ndarray  # (repeats, rows)


def row_ranges(dataset: Dataset, assignment: Kept | None) -> list[RowRange]:
    if dataset.in_memory is None:
        return [RowRange(numbered, assignment) for numbered in enumerate(dataset.partitions)]
    rows, width = dataset.in_memory.features.shape
    length = _batch_rows(width) * _BATCHES_PER_TASK
    return [RowRange(slice(start, min(start + length, rows)), assignment) for start in range(0, rows, length)]


def _batch_rows(width: int) -> int:
    return max(_VALUES_PER_BATCH // (width + 1), _MIN_ROWS_PER_FEATURE * width)


class CellReader(Record):
    """Reads a range of rows on any worker, and says which cell each is in."""

    roles: ColumnRoles
    split_config: SplitConfig
    splits_digest: str = ""

    def batches(self, row_range: RowRange, tally: Tally | None = None) -> Iterator[CellBatch]:
        rows = row_range.rows
        assignment = row_range.assignment
        if assignment is None:
            assert not isinstance(rows, slice)
            return self._hashed_batches(rows[1], tally)
        assignment.split_info.check_digest(self.splits_digest)
        if isinstance(rows, slice):
            return _table_batches(assignment, rows)
        return self._file_batches(assignment, *rows, tally)

    def _hashed_batches(self, partition: Partition, tally: Tally | None) -> Iterator[CellBatch]:
        roles = self.roles
        config = self.split_config
        for batch in read_batches(partition, [*roles.required, *roles.features], tally):
            offsets = np.flatnonzero(usable_mask(batch, roles))
            usable = _as_index(offsets, batch.rows)
            columns = [*feature_arrays(batch, roles), *(batch.columns[label] for label in roles.label)]
            keys = hash_keys(batch, roles)[usable]
            cells = np.array([config.hashed_folds(keys, repeat) for repeat in range(config.repeats)], np.uint8)
            weight = batch.columns[roles.weight][usable] if roles.weight else None
            yield CellBatch(batch.rows, offsets, [column[usable] for column in columns], weight, cells)

    def _file_batches(
        self, assignment: CellAssignment, index: int, partition: Partition, tally: Tally | None
    ) -> Iterator[CellBatch]:
        data = assignment.data
        first_number = data.partition_starts[index]
        for batch in read_batches(partition, self.roles.features, tally):
            rows = slice(*np.searchsorted(data.row_number, [first_number, first_number + batch.rows]))
            offsets = data.row_number[rows] - first_number
            usable = _as_index(offsets, batch.rows)
            features = [column[usable] for column in feature_arrays(batch, self.roles)]
            yield _assigned_batch(assignment, rows, batch.rows, offsets, features)
            first_number += batch.rows


def _as_index(offsets: np.ndarray, rows: int) -> np.ndarray | slice:
    """Return a slice if every row is taken, which spares a copy."""
    return offsets if len(offsets) < rows else slice(None)


def _table_batches(assignment: CellAssignment, span: slice) -> Iterator[CellBatch]:
    table = assignment.data.features
    row_number = assignment.data.row_number
    length = _batch_rows(table.shape[1])
    for start in range(span.start, span.stop, length):
        check_cancelled()
        rows = slice(start, min(start + length, span.stop))
        first_number = row_number[start - 1] + 1 if start else 0
        offsets = row_number[rows] - first_number
        features = np.asarray(getattr(table, "iloc", table)[rows], float).T.copy()
        yield _assigned_batch(assignment, rows, offsets[-1] + 1, offsets, list(features))


def _assigned_batch(
    assignment: CellAssignment, rows: slice, rows_read: int, offsets: np.ndarray, features: list[np.ndarray]
) -> CellBatch:
    labels = np.atleast_2d(assignment.data.label[rows].T)
    weight = assignment.data.weight_of(rows)
    return CellBatch(rows_read, offsets, [*features, *labels], weight, assignment.cells[:, rows])


def grouped(batches: Iterable[CellBatch], values: int) -> Iterator[list[CellBatch]]:
    """Group neighbouring batches until they have this many values, so that each call into NumPy has more to do."""
    group = []
    size = 0
    for batch in batches:
        group.append(batch)
        size += len(batch.offsets) * len(batch.columns)
        if size >= values:
            yield group
            group = []
            size = 0
    if group:
        yield group


class SortedByCell(NamedTuple):
    """Rows in order of their cell. Those of weight 0 belong to none, and come last."""

    design: np.ndarray  # a column of ones, for the intercept, and then the columns
    weight: np.ndarray | None
    starts: np.ndarray  # of each cell, and then the end of the last

    @classmethod
    def of(cls, batches: Sequence[CellBatch], repeat: int, cell_count: int) -> "SortedByCell":
        cells = np.concatenate([batch.cells[repeat] for batch in batches])
        weights = [batch.weight for batch in batches if batch.weight is not None]
        weight = np.concatenate(weights, dtype=float) if weights else None
        if weight is not None:
            cells[weight == 0] = cell_count
        starts = np.append(0, np.cumsum(np.bincount(cells, minlength=cell_count)[:cell_count]))
        destinations = np.empty(len(cells), np.uint32)
        _counting_sort(cells, starts.copy(), destinations)
        if weight is not None:
            weight[destinations] = weight.copy()

        design = np.empty((1 + len(batches[0].columns), len(cells)))
        design[0] = 1
        first_row = 0
        for batch in batches:
            for sorted_column, column in zip(design[1:], batch.columns, strict=True):
                _scatter(np.ascontiguousarray(column, float), destinations[first_row:], sorted_column)
            first_row += len(batch.offsets)
        return cls(design, weight, starts)

    def weight_of(self, rows: slice) -> np.ndarray | None:
        return None if self.weight is None else self.weight[rows]


@kernel
def _counting_sort(cells: np.ndarray, next_free: np.ndarray, destinations: np.ndarray) -> None:
    for row in range(len(cells)):
        destinations[row] = next_free[cells[row]]
        next_free[cells[row]] += 1


@kernel
def _scatter(values: np.ndarray, destinations: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(values)):
        out[destinations[row]] = values[row]
