"""Where a search's rows come from: files that each worker reads, or a table or X and y that the caller holds."""

from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.utils import _safe_indexing, indexable

from daskeval.batches import Batch, Column
from daskeval.crossval.data.columns import Columns, choose_features, named_columns, plan_columns
from daskeval.crossval.data.rows import Rows, gather_rows, read_batches
from daskeval.errors import InputError
from daskeval.execution import Executor
from daskeval.options.crossval import CrossvalSpec
from daskeval.options.declare import flag
from daskeval.record import Record
from daskeval.sources import Partition, Source, open_source


class Arrays(NamedTuple):
    """scikit-learn's form of input. X reaches the estimator as it is; the table holds the other columns."""

    features: Any
    table: dict[str, Any]

    @classmethod
    def of(cls, features: Any, label: Any, options: dict[str, Any]) -> tuple["Arrays", dict[str, Any]]:
        """The input, and the options with column names in place of arrays."""
        for name in ("label", "feature", "exclude", "where"):
            if options.get(name) is not None:
                raise InputError(f"With X and y there is no {flag(name)}. Pass one table instead, and name its label.")
        if not hasattr(features, "shape") and not isinstance(features, list | tuple):
            raise InputError(f"With y, X must be an array or a table, not {features!r:.60}. Name a column with label=.")
        if isinstance(label, str):
            raise InputError(f"y holds the labels themselves. To name their column, write label={label!r:.60}.")
        outputs = np.asarray(label)
        if outputs.ndim == 2:
            table = {"y" if outputs.shape[1] == 1 else f"y{i}": line for i, line in enumerate(outputs.T)}
        else:
            table = {"y": outputs}
        options = options | {"label": list(table)}
        for name in ("weight", "group", "time", "fold_column"):
            if isinstance(options.get(name), str):
                raise InputError(f"With X and y, {name} is an array too. To name columns, pass one table and label=.")
            if options.get(name) is not None:
                table[name], options[name] = np.asarray(options[name]), name
        count = features.shape[0] if hasattr(features, "shape") else len(features)
        for name, values in table.items():
            if values.shape != (count,):
                raise InputError(f"X has {count:,} rows, but {name} has the shape {values.shape}. Give a value a row.")
        return cls(indexable(features)[0], table), options


def open_rows(given: Any, spec: CrossvalSpec, *, classify: bool, by_name: bool) -> tuple[Source, Columns]:
    names, has_x = [*named_columns(spec), *spec.feature, *spec.exclude], isinstance(given, Arrays)
    source = open_source(
        given.table if has_x else given, names=names, where=spec.where, encoding=spec.encoding, quoting=spec.quoting
    )
    features = [] if has_x else choose_features(source, spec)
    return source, plan_columns(source, spec, features, classify=classify, by_name=by_name)


class Dataset(Record):
    """Small and picklable for files. For a table it holds the rows, which have nowhere else to come from."""

    columns: Columns
    packs: tuple[Partition, ...] = ()
    rows: Rows | None = None

    @classmethod
    def of(cls, given: Any, source: Source, columns: Columns, executor: Executor) -> "Dataset":
        packs = source.partitions()
        if source.files:
            return cls(columns, tuple(packs))
        rows = gather_rows(read_packs(packs, columns.to_read, executor), columns)
        if isinstance(given, Arrays):
            rows.features = _safe_indexing(given.features, rows.number) if rows.dropped else given.features
        return cls(columns, rows=rows)

    def without_features(self) -> "Dataset":
        return self if self.rows else self.replace(columns=self.columns.without_features())

    @property
    def feature_names(self) -> list[str]:
        if self.rows is None or self.columns.features:
            return list(self.columns.feature_names)
        features = self.rows.features
        if hasattr(features, "columns"):
            return list(map(str, features.columns))
        return [f"x{index}" for index in range(features.shape[1])] if getattr(features, "ndim", 0) == 2 else []

    def numeric_width(self) -> int | None:
        """The number of features, if they are all plain numbers."""
        if self.rows is None:
            return None if self.columns.as_frame else len(self.columns.feature_names)
        features = self.rows.features
        if type(features) is np.ndarray and features.ndim == 2:
            kinds = [features.dtype]
        elif hasattr(features, "iloc") and features.ndim == 2:
            kinds = list(features.dtypes)
        else:
            return None
        is_plain = all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds)
        return features.shape[1] if is_plain else None

    def digest(self) -> str:
        """Changes with the files or the table, and with what is read of them."""
        return joblib.hash([self.rows, [pack.key for pack in self.packs], repr(self.columns.replace(kept=()))], "sha1")


def read_packs(packs: list[Partition], columns: list[Column], executor: Executor) -> list[list[Batch]]:
    """A table's batches. Only a Dask DataFrame's need the executor."""
    if all(pack.upstream is None for pack in packs):
        return [_batches(columns, pack) for pack in packs]
    found = dict(executor.map(partial(_batches, columns), packs, title="Gathering rows"))
    return [found[index] for index in range(len(packs))]


def _batches(columns: list[Column], pack: Partition) -> list[Batch]:
    return list(read_batches(pack, columns))
