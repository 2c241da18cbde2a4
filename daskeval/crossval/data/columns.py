"""Decides from the options and a sample of the rows what each column is for."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import Column, Kind
from daskeval.crossval.data.times import are_long_numbers
from daskeval.errors import InputError
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record
from daskeval.sources import Source
from daskeval.sources.names import matching
from daskeval.sources.values.buffers import plain
from daskeval.sources.values.vectors import holds_vectors
from daskeval.sources.where import parse_condition
from daskeval.spelling import is_fraction

_ID_NAME = re.compile(r"(?i:(^|[_ .])(id|uuid|idx|index|row|key)$|^unnamed)|[a-z]I[dD]$")


class Columns(Record):
    label: tuple[Column, ...]
    weight: Column | None
    group: Column | None
    time: Column | None
    fold: Column | None
    drops_missing: bool
    text_groups: bool  # groups sort as text, even if they look like numbers
    text_labels: bool  # and classes stay text
    features: tuple[Column, ...] = ()
    feature_names: tuple[str, ...] = ()  # a vector has one for each position
    as_frame: bool = False
    text: tuple[str, ...] = ()  # the features that are not numbers
    id_like: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()  # the rest, for predictions.parquet

    @property
    def classifies(self) -> bool:
        return self.label[0].kind is Kind.CATEGORY

    @property
    def keys(self) -> list[Column]:
        """The columns in which every row needs a value."""
        return [column for column in (*self.label, self.weight, self.group, self.time, self.fold) if column]

    @property
    def times(self) -> list[Column]:
        """Those that are put in order of time. A group may be a timestamp."""
        return [column for column in (self.time, self.group) if column and column.kind in (Kind.NUMBER, Kind.TIME)]

    @property
    def to_read(self) -> list[Column]:
        return [*self.keys, *(Column(column.name, Kind.RAW) for column in self.times), *self.features]

    def without_features(self) -> "Columns":
        return self.replace(features=(), feature_names=(), as_frame=False)


def named_columns(spec: CrossvalSpec) -> list[str]:
    return [name for name in (*spec.label, spec.weight, spec.group, spec.time, spec.fold_column) if name is not None]


def plan_columns(source: Source, spec: CrossvalSpec, names: list[str], *, classify: bool, by_name: bool) -> Columns:
    """`names` are the features'. `by_name`: an estimator picks columns by name."""
    if classify and len(spec.label) > 1:
        raise InputError("Several --label columns are for regression. Classify one label at a time.")
    label = tuple(Column(name, Kind.CATEGORY if classify else Kind.NUMBER) for name in spec.label)
    typed = [name for name in (*names, spec.label[0], spec.group, spec.time) if name is not None]
    sample = _sample(source, typed, Kind.RAW)
    vectors = _sample(source, [name for name in names if holds_vectors(sample[name])], Kind.VECTOR)

    def is_text(name: str) -> bool:
        return not _is_numeric(plain(sample[name]).type) and name not in source.folder_keys  # folders have no types

    if classify and not is_text(spec.label[0]):  # before millions of distinct numbers are read as classes
        check_no_fractions(spec.label[0], _sample(source, spec.label, Kind.CATEGORY)[spec.label[0]].values)
    times = None if spec.time is None else plain(sample[spec.time])
    time_is_number = times is not None and (_is_numeric(times.type) or are_long_numbers(times))
    group_is_time = spec.group is not None and pa.types.is_timestamp(sample[spec.group].type)
    text = tuple(name for name in names if name not in vectors and not _is_numeric(sample[name].type))
    as_frame = bool(names) and (by_name or bool(text))
    scalar = Kind.RAW if as_frame else Kind.NUMBER
    positions = {name: [f"{name}_{at}" for at in range(values.shape[1])] for name, values in vectors.items()}
    not_kept = {*names, *spec.label}
    return Columns(
        label=label,
        weight=_column(spec.weight, Kind.NUMBER),
        group=_column(spec.group, Kind.ID if spec.split == "hash" else Kind.TIME if group_is_time else Kind.CATEGORY),
        time=_column(spec.time, Kind.NUMBER if time_is_number else Kind.TIME),
        fold=_column(spec.fold_column, Kind.CATEGORY),
        drops_missing=spec.missing == "drop",
        text_groups=spec.group is not None and is_text(spec.group),
        text_labels=is_text(spec.label[0]),
        features=tuple(Column(name, Kind.VECTOR if name in vectors else scalar) for name in names),
        feature_names=tuple(own for name in names for own in positions.get(name, [name])),
        as_frame=as_frame,
        text=text,
        id_like=tuple(name for name in names if name not in vectors and _looks_like_id(name, plain(sample[name]))),
        kept=tuple(name for name in dict.fromkeys([*source.columns, *source.folder_keys]) if name not in not_kept),
    )


def _sample(source: Source, names: Sequence[str], kind: Kind) -> dict[str, Any]:
    if not names:
        return {}
    if (batch := source.sample([Column(name, kind) for name in dict.fromkeys(names)])) is None:
        raise InputError("There are no rows to learn from.")
    return {column.name: values for column, values in batch.columns.items()}


def _column(name: str | None, kind: Kind) -> Column | None:
    return None if name is None else Column(name, kind)


def _matching(source: Source, patterns: Sequence[str]) -> list[str]:
    columns = source.columns
    found = ([columns[index] for index in matching(name, columns)] if "*" in name else [name] for name in patterns)
    return list(dict.fromkeys(name for names in found for name in names))


def choose_features(source: Source, spec: CrossvalSpec) -> list[str]:
    if patterns := [name for name in named_columns(spec) if "*" in name and name not in source.columns]:
        raise InputError(f"{patterns[0]!r} is a pattern, which only --feature and --exclude take. Name one column.")
    if leaked := [name for name in spec.feature if name in spec.label]:
        raise InputError(f"--feature {leaked[0]!r} is the label, which would give the answer away. Leave it out.")
    index = (source.columns[at] for name in source.index for at in matching(name, source.columns))
    taken = {*named_columns(spec), *index}
    if spec.feature:
        names = [name for name in _matching(source, spec.feature) if name in spec.feature or name not in taken]
    else:
        filters = (matching(parse_condition(text).column, source.columns) for text in spec.where)
        taken |= {source.columns[at] for found in filters for at in found}
        names = [name for name in source.columns if name not in taken]
    excluded = set(_matching(source, spec.exclude))
    if not (names := [name for name in names if name not in excluded]):
        raise InputError("No column is left to be a feature. Name some with --feature.")
    return names


def _is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null)
    return any(test(kind) for test in tests)


def check_no_fractions(label: str, spellings: Iterable[str | None]) -> None:
    if fraction := next(filter(is_fraction, filter(None, spellings)), None):
        raise InputError(
            f"The estimator is a classifier, but the label {label!r} holds fractional numbers, such as {fraction}. "
            "Use a regressor, or name another --label."
        )


def _looks_like_id(name: str, values: pa.Array) -> bool:
    """Every value differs, and it is named like an id, or counts up, or is text without spaces."""
    if len(values) < 10 or values.null_count or pa.types.is_nested(values.type):
        return False
    if _is_numeric(values.type):
        numbers = values.to_numpy(zero_copy_only=False).astype(float)
        if not np.array_equal(numbers, np.round(numbers)) or len(np.unique(numbers)) < len(numbers):
            return False
        return bool(_ID_NAME.search(name) or (np.diff(numbers) == 1).all())
    is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    return is_text and len(values.unique()) == len(values) and not pc.any(pc.match_substring(values, " ")).as_py()
