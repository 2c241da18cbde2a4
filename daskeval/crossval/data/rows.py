"""Reads training rows into memory, and refuses or drops those that lack a label, weight, group, time or fold."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_ID, NO_TIME, Batch, Column, Kind
from daskeval.crossval.data.columns import Columns, check_no_fractions
from daskeval.crossval.data.times import remainders, time_ranks
from daskeval.errors import InputError
from daskeval.execution import check_cancelled
from daskeval.sources import Partition
from daskeval.spelling import class_name, sorted_classes, spells_missing

MOST_CLASSES = 20_000
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass
class Rows:
    """The usable rows, in sorted file order."""

    features: Any  # an array, a DataFrame or the caller's own X; None if they were not read
    label: np.ndarray  # positions in `classes`, or numbers
    classes: list[str] | None
    class_values: np.ndarray | None  # the classes as an estimator sees them: integers, booleans or text
    weight: np.ndarray | None
    group: np.ndarray | None  # ranks among the distinct groups
    time: np.ndarray | None  # ranks among the distinct times
    fold: np.ndarray | None  # ranks among the fold column's values, or -1
    identity: np.ndarray  # what a hash split hashes
    number: np.ndarray  # each row's place among all rows read
    pack_starts: np.ndarray  # the place of each pack's first row, and the count of rows read

    def __len__(self) -> int:
        return len(self.label)

    @property
    def dropped(self) -> int:
        return int(self.pack_starts[-1]) - len(self)

    def weight_of(self, index: Any) -> np.ndarray | None:
        return None if self.weight is None else self.weight[index]

    def target(self, index: Any) -> np.ndarray:
        """The `y` that an estimator is given."""
        return self.label[index] if self.class_values is None else self.class_values[self.label[index]]


def read_batches(pack: Partition, columns: Sequence[Column]) -> Iterator[Batch]:
    for batch in pack.read(list(dict.fromkeys(columns))):
        check_cancelled()
        yield batch


def usable(batch: Batch, columns: Columns) -> np.ndarray:
    """Which rows have all that they need. Categories are ranks here, and -1 where missing."""
    keep = np.ones(batch.rows, bool)
    for column in columns.keys:
        values = batch.columns[column]
        if column.kind is Kind.NUMBER:
            present = np.isfinite(values)
        else:
            present = values != {Kind.CATEGORY: -1, Kind.TIME: NO_TIME, Kind.ID: NO_ID}[column.kind]
        if not columns.drops_missing and not present.all():
            raise InputError(
                f"{batch.origin}: the column {column.name!r} has a missing or infinite value. "
                "Fix it, or leave such rows out with --missing drop."
            )
        keep &= present
    if columns.weight and (negative := batch.columns[columns.weight][keep & (batch.columns[columns.weight] < 0)]).size:
        raise InputError(
            f"{batch.origin}: the column {columns.weight.name!r} has a negative weight, {negative[0]:g}. "
            "Weights must be 0 or more."
        )
    return keep


def identities(batch: Batch, columns: Columns) -> np.ndarray:
    if columns.group and columns.group.kind is Kind.ID:
        return batch.columns[columns.group]
    return np.arange(batch.rows) + batch.position


def feature_lines(batch: Batch, columns: Columns) -> list[np.ndarray]:
    """One array for each numeric feature."""
    lines = [line for column in columns.features for line in np.atleast_2d(batch.columns[column].T)]
    if len(lines) != len(columns.feature_names):
        raise _uneven_vectors(batch, columns)
    return lines


def _uneven_vectors(batch: Batch, columns: Columns) -> InputError:
    name = next(column.name for column in columns.features if column.kind is Kind.VECTOR)
    return InputError(f"{batch.origin}: the lists in {name!r} differ in length from the first file's. Make them alike.")


def load_rows(packs: Sequence[Partition], columns: Columns, threads: int) -> Rows:
    def read(pack: Partition) -> list[Batch]:
        return list(read_batches(pack, columns.to_read))

    with ThreadPoolExecutor(threads) as pool:  # each copy of the context lets a thread see the run's cancellation
        reads = [pool.submit(copy_context().run, read, pack) for pack in packs]
        try:
            by_pack = [reading.result() for reading in reads]
        finally:
            pool.shutdown(cancel_futures=True)
    rows = gather_rows(by_pack, columns)
    # Arrow keeps the batches' memory, which no fit can use. Only a thread that has allocated some can release it.
    pa.allocate_buffer(1)
    pa.default_memory_pool().release_unused()
    return rows


def gather_rows(by_pack: list[list[Batch]], columns: Columns) -> Rows:
    """Join the batches of all packs, which it empties as it goes."""
    batches = [batch for pack in by_pack for batch in pack]
    check_some_left(sum(batch.rows for batch in batches), 0)
    levels = {c: _rank(batches, c, columns) for c in dict.fromkeys(columns.keys) if c.kind is Kind.CATEGORY}
    masks = [usable(batch, columns) for batch in batches]
    keep = np.concatenate(masks)
    check_some_left(int(keep.sum()), len(keep))

    def joined(column: Column | None) -> Any:
        return column and np.concatenate([batch.columns[column] for batch in batches])[keep]

    def ranked(column: Column | None) -> Any:
        if column is None or column not in columns.times:
            return joined(column)
        lost = [remainders(batch.columns[column], batch.columns[Column(column.name, Kind.RAW)]) for batch in batches]
        return time_ranks(joined(column), np.concatenate(lost)[keep])

    classes = class_values = None
    if columns.classifies:
        label, classes, class_values = _classes(joined(columns.label[0]), *levels[columns.label[0]], columns)
    else:
        label = np.column_stack([joined(column) for column in columns.label]).astype(float)
        label = label if label.shape[1] > 1 else label[:, 0]
    fold = joined(columns.fold)
    if columns.fold and "-1" in (names := levels[columns.fold][0]):
        fold[fold == names.index("-1")] = -1
    return Rows(
        label=label,
        classes=classes,
        class_values=class_values,
        weight=joined(columns.weight).astype(float) if columns.weight else None,
        group=ranked(columns.group),
        time=ranked(columns.time),
        fold=fold,
        identity=np.concatenate([identities(batch, columns) for batch in batches])[keep],
        number=np.flatnonzero(keep),
        pack_starts=np.cumsum([0, *(sum(batch.rows for batch in pack) for pack in by_pack)]),
        features=(_frame if columns.as_frame else _matrix)(batches, masks, columns) if columns.features else None,
    )


def check_some_left(usable_rows: int, rows: int) -> None:
    if not usable_rows:
        cause = f"all {rows:,} lack a value that they need" if rows else "none meets --where"
        raise InputError(f"There are no rows to learn from: {cause}.")


def _rank(batches: list[Batch], column: Column, columns: Columns) -> tuple[list[str], set[str]]:
    """Replace the batches' categories by ranks among all files' values. Gives those values, and their spellings."""
    lists = {id(values): values for values in (batch.columns[column].values for batch in batches)}
    spellings = {value for values in lists.values() for value in values if value}
    spellings -= spells_missing(spellings)
    is_label = column in columns.label
    name_of = {text: class_name(text) if is_label else text for text in spellings}
    as_text = column == columns.group and columns.text_groups and not is_label
    names = (sorted if as_text else sorted_classes)(set(name_of.values()))
    rank = {name: index for index, name in enumerate(names)}
    ranks = {
        key: np.array([rank.get(name_of.get(v, ""), -1) for v in values], np.int32) for key, values in lists.items()
    }
    for batch in batches:
        categories = batch.columns[column]
        batch.columns[column] = ranks[id(categories.values)][categories.codes]
    return names, spellings


def _classes(
    ranks: np.ndarray, names: list[str], spellings: set[str], columns: Columns
) -> tuple[np.ndarray, list[str], np.ndarray]:
    present = np.bincount(ranks, minlength=len(names)) > 0
    classes = [name for name, is_present in zip(names, present, strict=True) if is_present]
    if not columns.text_labels:
        check_no_fractions(columns.label[0].name, classes)
    if not 2 <= len(classes) <= MOST_CLASSES:
        found = f"only one class, {classes[0]!r}" if len(classes) == 1 else f"{len(classes):,} classes"
        raise InputError(
            f"The label {columns.label[0].name!r} has {found}, and a classifier takes 2 to {MOST_CLASSES:,}. "
            "Check --label and --where, or use a regressor for a quantity."
        )
    return (np.cumsum(present, dtype=np.int32) - 1)[ranks], classes, _as_given(classes, spellings, columns.text_labels)


def _as_given(classes: list[str], spellings: set[str], is_text: bool) -> np.ndarray:
    """The classes as the user has them, for the model to predict and for a parameter such as class_weight to name."""
    if not is_text and spellings <= {"true", "false"}:
        return np.array(classes) == "1"
    if not is_text and all(_WHOLE_NUMBER.fullmatch(name) for name in classes):
        return np.array(classes).astype(np.int64)
    spelling = {class_name(text): text for text in sorted(spellings, reverse=True)}
    return np.array([spelling[name] for name in classes])


def _matrix(batches: list[Batch], masks: list[np.ndarray], columns: Columns) -> np.ndarray:
    kinds = {batch.columns[column].dtype for batch in batches for column in columns.features}
    shape = (sum(int(keep.sum()) for keep in masks), len(columns.feature_names))
    matrix, start = np.empty(shape, np.result_type(np.float32, *kinds)), 0
    for batch, keep in zip(batches, masks, strict=True):
        block = np.stack(feature_lines(batch, columns)).T
        block = block if keep.all() else block[keep]
        matrix[start : start + len(block)] = block
        start += len(block)
        batch.columns.clear()
    return matrix


def _frame(batches: list[Batch], masks: list[np.ndarray], columns: Columns) -> Any:
    tables = []
    for batch, keep in zip(batches, masks, strict=True):
        arrays: list[pa.Array] = []
        for column in columns.features:
            values = batch.columns[column]
            if column.kind is Kind.VECTOR:
                arrays += map(pa.array, values.T)
            else:
                arrays.append(values.cast(pa.float64()) if pa.types.is_decimal(values.type) else values)
        if len(arrays) != len(columns.feature_names):
            raise _uneven_vectors(batch, columns)
        tables.append(pa.table(arrays, names=list(columns.feature_names)).filter(keep))
    table = joined_tables(tables)
    # pandas would hold these as objects, with None for a missing value.
    for index, column in enumerate(table.columns):
        if column.null_count and (pa.types.is_boolean(column.type) or pa.types.is_null(column.type)):
            table = table.set_column(index, table.column_names[index], column.cast(pa.float64()))
    return table.to_pandas()


def joined_tables(tables: list[pa.Table]) -> pa.Table:
    """Tables of the same columns as one, whose types may differ as far as they mean the same."""
    joined = {}
    for name in tables[0].column_names:
        parts = [table.select([name]) for table in tables]
        if len({part.schema for part in parts}) > 1:
            parts = [part.cast(pa.schema({name: _plain_type(part.schema.types[0])})) for part in parts]
        try:
            joined[name] = pa.concat_tables(parts, promote_options="permissive")[name]
        except pa.ArrowException:
            kinds = " and ".join(sorted({str(part.schema.types[0]) for part in parts}))
            raise InputError(f"The column {name!r} is {kinds} in different files. Give it one type.") from None
    return pa.table(joined)


def _plain_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return kind.value_type
    return pa.int8() if pa.types.is_boolean(kind) else kind
