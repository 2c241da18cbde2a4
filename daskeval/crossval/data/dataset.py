"""Where a search's rows come from: files that the workers read, or a table or X and y that the caller holds."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.utils import indexable

from daskeval.batches import Batch, Column
from daskeval.crossval.data.columns import ColumnRoles, named_columns
from daskeval.crossval.data.features import count_rows, is_array, take_rows
from daskeval.crossval.data.training import TrainingData, join_batches, join_partitions, read_batches, read_partition
from daskeval.errors import InputError
from daskeval.execution import Call, Executor
from daskeval.joins import JoinedInput, open_joined
from daskeval.options.crossval import CrossvalSpec
from daskeval.options.declare import flag
from daskeval.record import Record
from daskeval.sources import Partition

_TABLE_OPTIONS = ("label", "feature", "exclude", "categorical", "where", "join")
_ARRAY_OPTIONS = ("weight", "group", "query", "time", "fold_column")


class ArrayInput(NamedTuple):
    """scikit-learn's form of input. X reaches the estimator as it is, and the table holds y and the other arrays."""

    features: Any
    table: dict[str, Any]

    @classmethod
    def of(cls, features: Any, y: Any, options: dict[str, Any]) -> tuple["ArrayInput", dict[str, Any]]:
        """Return the input, and the options with column names in place of arrays."""
        for name in _TABLE_OPTIONS:
            if options.get(name) is not None:
                raise InputError(f"With X and y there is no {flag(name)}. Pass one table instead, and name its label.")
        if not hasattr(features, "shape") and not isinstance(features, list | tuple):
            raise InputError(f"With y, X must be an array or a table, not {features!r:.60}. Name a column with label=.")
        table = _label_columns(y)
        options = options | {"label": list(table)}
        for name in _ARRAY_OPTIONS:
            if isinstance(options.get(name), str):
                raise InputError(f"With X and y, {name} is an array too. To name columns, pass one table and label=.")
            if options.get(name) is not None:
                table[name] = np.asarray(options[name])
                options[name] = name
        rows = count_rows(features)
        for name, values in table.items():
            if values.shape != (rows,):
                raise InputError(f"X has {rows:,} rows, but {name} has the shape {values.shape}. Give a value a row.")
        return cls(indexable(features)[0], table), options


def _label_columns(y: Any) -> dict[str, np.ndarray]:
    if isinstance(y, str):
        raise InputError(f"y holds the labels themselves. To name their column, write label={y!r:.60}.")
    outputs = np.asarray(y)
    if outputs.ndim != 2:
        return {"y": outputs}
    if outputs.shape[1] == 1:
        return {"y": outputs[:, 0]}
    return {f"y{index}": output for index, output in enumerate(outputs.T)}


def open_input(given: Any, spec: CrossvalSpec) -> AbstractContextManager[JoinedInput]:
    """Open every column of the input, as those that no option names are features or go beside the predictions."""
    table = given.table if isinstance(given, ArrayInput) else given
    return open_joined(table, spec, names=[*named_columns(spec), *spec.feature, *spec.exclude], label=spec.label)


class Dataset(Record):
    """The rows of a search. For files it is small and picklable. For a table or a join it holds the rows."""

    roles: ColumnRoles
    partitions: tuple[Partition, ...] = ()
    in_memory: TrainingData | None = None

    @classmethod
    def of(cls, given: Any, partitions: Sequence[Partition], roles: ColumnRoles, executor: Executor) -> "Dataset":
        if all(partition.files and partition.upstream is None for partition in partitions):
            return cls(roles, tuple(partitions))
        data = join_batches(read_table(partitions, roles.to_read, executor), roles)
        if isinstance(given, ArrayInput):
            data.features = take_rows(given.features, data.row_number) if data.dropped else given.features
        return cls(roles, in_memory=data)

    def loading(self, executor: Executor) -> Call:
        """Return the call that gives the `TrainingData`. Each partition is read by a task of its own."""
        data = self.in_memory
        if data is not None:
            return Call(lambda: data)
        reads = tuple(Call(partial(read_partition, partition, self.roles)) for partition in self.partitions)
        return Call(partial(join_partitions, roles=self.roles, may_empty=not executor.is_cluster), reads)

    def without_features(self) -> "Dataset":
        """Return a dataset that reads no features from files."""
        return self if self.in_memory else self.replace(roles=self.roles.without_features())

    @property
    def feature_names(self) -> list[str]:
        if self.in_memory is None or self.roles.features:
            return list(self.roles.feature_names)
        features = self.in_memory.features
        if hasattr(features, "columns"):
            return list(map(str, features.columns))
        if getattr(features, "ndim", 0) == 2:
            return [f"x{index}" for index in range(features.shape[1])]
        return []

    def numeric_width(self) -> int:
        """Return the number of features if they are all dense numbers, and else 0."""
        if self.in_memory is None:
            return 0 if self.roles.as_frame else len(self.roles.feature_names)
        features = self.in_memory.features
        if is_array(features) and features.ndim == 2:
            dtypes = [features.dtype]
        elif hasattr(features, "iloc") and features.ndim == 2:
            dtypes = list(features.dtypes)
        else:
            return 0
        is_numeric = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
        return features.shape[1] if is_numeric else 0

    def digest(self) -> str:
        """Return a text that changes with the files or the table, and with what is read of them."""
        keys = [partition.key for partition in self.partitions]
        return joblib.hash([self.in_memory, keys, repr(self.roles.replace(passthrough=()))], "sha1")


def read_table(partitions: Sequence[Partition], columns: list[Column], executor: Executor) -> list[list[Batch]]:
    """Bring each partition's batches to this process. Only those of a Dask DataFrame or a join need the executor."""
    if all(partition.upstream is None for partition in partitions):
        return [_all_batches(columns, partition) for partition in partitions]
    by_index = dict(executor.map(partial(_all_batches, columns), partitions, title="Gathering rows"))
    return [by_index[index] for index in range(len(partitions))]


def _all_batches(columns: list[Column], partition: Partition) -> list[Batch]:
    return list(read_batches(partition, columns))
