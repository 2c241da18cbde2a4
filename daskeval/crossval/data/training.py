"""Reads the rows into memory, and refuses or drops those that lack a label, weight, group, time or fold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_ID, NO_TIME, Batch, Column, Kind
from daskeval.core.rows import missing_operands
from daskeval.crossval.data.columns import ColumnRoles, check_no_fractions
from daskeval.crossval.data.features import count_rows, feature_frame, feature_matrix, take_rows
from daskeval.crossval.data.labels import label_matrix, replace_tags_by_indicators
from daskeval.crossval.data.metadata import Metadata
from daskeval.crossval.data.times import remainders, time_ranks
from daskeval.errors import InputError
from daskeval.execution import check_cancelled, total_size
from daskeval.record import Record
from daskeval.sources import Partition, check_marks
from daskeval.spelling import class_name, sorted_classes, spells_missing
from daskeval.tallies import Tally, merge_tallies
from daskeval.usercode.serialized import Serialized
from daskeval.validation import check_booleans, check_classes, check_some_rows, check_weights, rows_to_drop

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NO_RANK = -1
_MISSING_MARKS = {Kind.CATEGORY: _NO_RANK, Kind.TIME: NO_TIME, Kind.ID: NO_ID}
_ALWAYS_TRAINS = -1  # as a fold, to PredefinedSplit


@dataclass
class TrainingData:
    """X, y and what else is known of each usable row, in sorted file order."""

    features: Any  # an array, a DataFrame or the caller's own X; None if they were not read
    label: Any  # positions in `classes`, a 0/1 column for each, or numbers; in `of_arrays`, the caller's own y
    row_number: np.ndarray  # among all rows read, dropped ones included
    partition_starts: np.ndarray  # the number of each partition's first row, and then the count of rows read
    hash_key: np.ndarray  # what a hash split hashes
    classes: list[str] | None = None
    class_values: np.ndarray | None = None  # the classes as an estimator sees them: integers, booleans or text
    weight: np.ndarray | None = None
    group: np.ndarray | None = None  # ranks among the distinct groups
    time: np.ndarray | None = None  # ranks among the distinct times
    fold: np.ndarray | None = None  # ranks among the fold column's values, or -1
    query: np.ndarray | None = None  # hashes
    operands: dict[Column, Any] = field(default_factory=dict)  # Polars series
    fit_params: Metadata | None = None  # by `row_number`
    score_params: Metadata | None = None

    @classmethod
    def of_arrays(cls, features: Any, y: Any) -> "TrainingData":
        """Take X and y as they are, for the estimator alone to judge. y may be None."""
        row_number = np.arange(count_rows(features))
        return cls(features, y, row_number, np.array([0, len(row_number)]), hash_key=row_number)

    def __len__(self) -> int:
        return len(self.row_number)

    def __sizeof__(self) -> int:
        return total_size(*vars(self).values())

    @property
    def rows_read(self) -> int:
        return int(self.partition_starts[-1])

    @property
    def dropped(self) -> int:
        return self.rows_read - len(self)

    def weight_of(self, rows: Any) -> np.ndarray | None:
        return None if self.weight is None else self.weight[rows]

    def target(self, rows: np.ndarray) -> Any:
        """Return the `y` that an estimator is given."""
        if self.class_values is not None:
            return self.class_values[self.label[rows]]
        return None if self.label is None else take_rows(self.label, rows)


class PartitionRows(Record):
    """One partition's batches, and what was counted while they were read."""

    batches: list[Batch]
    tally: Tally

    def __sizeof__(self) -> int:
        return total_size(*(values for batch in self.batches for values in batch.columns.values()))


class _Levels(NamedTuple):
    """The distinct values of a categorical column in all files."""

    names: list[str]  # in order of rank
    spellings: set[str]  # as the files have them


def read_batches(partition: Partition, columns: Sequence[Column], tally: Tally | None = None) -> Iterator[Batch]:
    for batch in partition.read(list(dict.fromkeys(columns)), tally=tally):
        check_cancelled()
        yield batch


def usable_mask(batch: Batch, roles: ColumnRoles) -> np.ndarray:
    """Mark the rows that have every value that they need. Categories must have been replaced by their ranks."""
    missing: dict[str, np.ndarray] = {}
    for column in roles.required:
        values = batch.columns[column]
        if column.kind in _MISSING_MARKS:
            is_missing = values == _MISSING_MARKS[column.kind]
        elif column.kind is Kind.OPERAND:
            found = missing_operands(values)
            is_missing = np.zeros(batch.rows, bool) if found is None else found
        else:
            is_missing = ~np.isfinite(values).reshape(batch.rows, -1).all(axis=1)
        missing[column.name] = is_missing | missing.get(column.name, False)  # a column may have two roles
    labels = [column.name for column in roles.label]
    lists = [column.name for column in roles.label if column.kind is Kind.TAGS]
    dropped = rows_to_drop(missing, batch.origin, roles.drops_missing, labels, lists)
    usable = np.ones(batch.rows, bool) if dropped is None else ~dropped
    if roles.weight:
        lightest = batch.columns[roles.weight].min(where=usable, initial=0)
        check_weights(lightest, roles.weight.name, batch.origin)
    return usable


def hash_keys(batch: Batch, roles: ColumnRoles) -> np.ndarray:
    """Return what a hash split hashes: each row's group, or else its position in its file."""
    if roles.group and roles.group.kind is Kind.ID:
        return batch.columns[roles.group]
    return np.arange(batch.rows) + batch.position


def read_partition(partition: Partition, roles: ColumnRoles) -> PartitionRows:
    tally = Tally()
    return PartitionRows(list(read_batches(partition, roles.to_read, tally)), tally)


def join_partitions(*parts: PartitionRows, roles: ColumnRoles, may_empty: bool) -> TrainingData:
    """Join the usable rows of all partitions. Emptying their batches on the way saves memory."""
    check_marks(merge_tallies(part.tally for part in parts))
    by_partition = []
    for part in parts:
        copies = [replace(batch, columns=dict(batch.columns)) for batch in part.batches]
        by_partition.append(part.batches if may_empty else copies)
    data = join_batches(by_partition, roles)
    # Arrow keeps the batches' memory, which no fit can use. Only a thread that has allocated some can release it.
    pa.allocate_buffer(1)
    pa.default_memory_pool().release_unused()
    return data


def with_fit_params(data: TrainingData, fit_params: Serialized[dict[str, Any]]) -> TrainingData:
    return replace(data, fit_params=Metadata(fit_params.value, data.rows_read))


def join_batches(by_partition: list[list[Batch]], roles: ColumnRoles) -> TrainingData:
    """Join the usable rows of all partitions' batches, which it may empty."""
    batches = list(chain.from_iterable(by_partition))
    partition_rows = [sum(batch.rows for batch in partition) for partition in by_partition]
    check_some_rows(sum(partition_rows), 0)
    categorical = [column for column in dict.fromkeys(roles.required) if column.kind is Kind.CATEGORY]
    levels = {column: _replace_by_ranks(batches, column, roles) for column in categorical}
    tags = replace_tags_by_indicators(batches, roles.label[0]) if roles.label[0].kind is Kind.TAGS else []
    masks = [usable_mask(batch, roles) for batch in batches]
    usable = np.concatenate(masks)
    row_number = np.flatnonzero(usable)
    check_some_rows(len(row_number), len(usable) - len(row_number))

    def joined(column: Column) -> np.ndarray:
        return np.concatenate([batch.columns[column] for batch in batches])[usable]

    def ranked(column: Column) -> np.ndarray:
        if column not in roles.times:
            return joined(column)
        unrounded = Column(column.name, Kind.RAW)
        lost = [remainders(batch.columns[column], batch.columns[unrounded]) for batch in batches]
        return time_ranks(joined(column), np.concatenate(lost)[usable])

    classes = class_values = None
    if roles.has_classes:
        label, classes = _encoded_labels(joined(roles.label[0]), levels[roles.label[0]], roles)
        class_values = _class_values(classes, levels[roles.label[0]].spellings, roles.has_text_labels)
    elif roles.is_multilabel:
        label, classes = label_matrix(list(map(joined, roles.label)), roles.label, tags)
    elif len(roles.label) == 1:
        label = joined(roles.label[0]).astype(float)
    else:
        label = np.column_stack([joined(column) for column in roles.label]).astype(float)
    join_features = feature_frame if roles.as_frame else feature_matrix
    return TrainingData(
        label=label,
        classes=classes,
        class_values=class_values,
        weight=joined(roles.weight).astype(float) if roles.weight else None,
        group=ranked(roles.group) if roles.group else None,
        time=ranked(roles.time) if roles.time else None,
        fold=_fold_numbers(joined(roles.fold), levels[roles.fold]) if roles.fold else None,
        query=joined(roles.query) if roles.query else None,
        operands={column: _joined_series(batches, column).filter(usable) for column in roles.operands},
        hash_key=np.concatenate([hash_keys(batch, roles) for batch in batches])[usable],
        row_number=row_number,
        partition_starts=np.cumsum([0, *partition_rows]),
        features=join_features(batches, masks, roles) if roles.features else None,  # last, as it empties the batches
    )


def _joined_series(batches: list[Batch], column: Column) -> Any:
    import polars as pl

    frames = [batch.columns[column].to_frame("values") for batch in batches]
    return pl.concat(frames, how="vertical_relaxed").to_series()


def _replace_by_ranks(batches: list[Batch], column: Column, roles: ColumnRoles) -> _Levels:
    """Replace the batches' categories by their ranks among all files' values."""
    # The batches of one read share their list of values.
    value_lists = {id(batch.columns[column].values): batch.columns[column].values for batch in batches}
    spellings = {text for text in chain.from_iterable(value_lists.values()) if text}
    spellings -= spells_missing(spellings)
    is_label = column in roles.label
    name_of = {text: class_name(text) if is_label else text for text in spellings}
    sorts_as_text = column == roles.group and roles.has_text_groups and not is_label
    distinct = set(name_of.values())
    check_booleans(distinct, f"column {column.name!r}")
    names = sorted(distinct) if sorts_as_text else sorted_classes(distinct)

    rank_of_name = {name: rank for rank, name in enumerate(names)}
    rank_of_text = {text: rank_of_name[name] for text, name in name_of.items()}
    rank_of_code = {}
    for key, values in value_lists.items():
        rank_of_code[key] = np.array([rank_of_text.get(text, _NO_RANK) for text in values], np.int32)
    for batch in batches:
        categories = batch.columns[column]
        batch.columns[column] = rank_of_code[id(categories.values)][categories.codes]
    return _Levels(names, spellings)


def _fold_numbers(ranks: np.ndarray, levels: _Levels) -> np.ndarray:
    if str(_ALWAYS_TRAINS) in levels.names:
        ranks[ranks == levels.names.index(str(_ALWAYS_TRAINS))] = _ALWAYS_TRAINS
    return ranks


def _encoded_labels(ranks: np.ndarray, levels: _Levels, roles: ColumnRoles) -> tuple[np.ndarray, list[str]]:
    """Return each row's position among the classes that occur, and those classes."""
    name = roles.label[0].name
    occurs = np.bincount(ranks, minlength=len(levels.names)) > 0
    classes = [levels.names[rank] for rank in np.flatnonzero(occurs)]
    if not roles.has_text_labels:
        check_no_fractions(name, classes)
    if len(classes) == 1:
        raise InputError(f"The label {name!r} has only one class, {classes[0]!r}. Check --label and --where.")
    check_classes(len(classes), repr(name))
    position_of_rank = np.cumsum(occurs, dtype=np.int32) - 1
    return position_of_rank[ranks], classes


def _class_values(classes: list[str], spellings: set[str], is_text: bool) -> np.ndarray:
    """Return the classes as the user has them, for the model to predict and for `class_weight` to name."""
    if not is_text and spellings <= {"true", "false"}:
        return np.array(classes) == "1"
    if not is_text and all(_WHOLE_NUMBER.fullmatch(name) for name in classes):
        return np.array(classes).astype(np.int64)
    spelling_of = {class_name(text): text for text in sorted(spellings, reverse=True)}
    return np.array([spelling_of[name] for name in classes])
