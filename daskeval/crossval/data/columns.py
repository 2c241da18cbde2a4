"""Decides from the options and a sample of the rows what each column is for."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import Column, Kind
from daskeval.crossval.data.labels import label_columns
from daskeval.crossval.data.times import are_long_numbers
from daskeval.errors import InputError, suggestion
from daskeval.joins import JoinedInput
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record
from daskeval.sources import Source
from daskeval.sources.filtering import Filter
from daskeval.sources.names import matching
from daskeval.sources.values.buffers import plain
from daskeval.sources.values.vectors import holds_vectors
from daskeval.spelling import is_fraction

_ID_NAME = re.compile(r"(?i:(^|[_ .])(id|uuid|idx|index|row|key)$|^unnamed)|[a-z]I[dD]$")
_FEWEST_IDS = 10  # fewer values may all differ by chance


class ColumnRoles(Record):
    """The columns of a search by their role, and the kind that each is read as."""

    label: tuple[Column, ...]
    weight: Column | None
    group: Column | None
    time: Column | None
    fold: Column | None
    query: Column | None
    drops_missing: bool
    has_text_groups: bool  # groups sort as text, even if they look like numbers
    has_text_labels: bool  # classes stay text, even if they look like numbers
    is_multilabel: bool = False
    operands: tuple[Column, ...] = ()  # what the user's own metrics read
    features: tuple[Column, ...] = ()
    feature_names: tuple[str, ...] = ()  # a vector has one for each position
    as_frame: bool = False  # estimators get a DataFrame, not an array
    non_numeric: tuple[str, ...] = ()  # of the features
    categorical: tuple[str, ...] = ()  # of the features
    id_like: tuple[str, ...] = ()  # of the features
    passthrough: tuple[str, ...] = ()  # the other columns, for predictions.parquet

    @property
    def has_classes(self) -> bool:
        return self.label[0].kind is Kind.CATEGORY

    @property
    def required(self) -> list[Column]:
        """The columns in which every row needs a value."""
        roles = filter(None, [*self.label, self.weight, self.group, self.time, self.fold, self.query])
        return [*roles, *(column for column in self.operands if not column.may_be_null)]

    @property
    def times(self) -> list[Column]:
        """The columns that are put in order of time. A group may be a timestamp."""
        return [column for column in (self.time, self.group) if column and column.kind in (Kind.NUMBER, Kind.TIME)]

    @property
    def to_read(self) -> list[Column]:
        unrounded_times = [Column(column.name, Kind.RAW) for column in self.times]
        return [*self.required, *unrounded_times, *self.operands, *self.features]

    def without_features(self) -> "ColumnRoles":
        return self.replace(features=(), feature_names=(), as_frame=False)


def named_columns(spec: CrossvalSpec) -> list[str]:
    """List the columns that the options give a role other than a feature's."""
    names = (*spec.label, spec.weight, spec.group, spec.query, spec.time, spec.fold_column)
    return [name for name in names if name is not None]


def choose_features(opened: JoinedInput, spec: CrossvalSpec) -> list[str]:
    """List the columns that --feature names, or else all that no option names, less those of --exclude."""
    source = opened.source
    for name in named_columns(spec):
        if "*" in name and name not in source.columns:
            raise InputError(
                f"{name!r} is a pattern, which only --label, --feature and --exclude take. Name one column."
            )
    for name in spec.feature:
        if name in spec.label:
            raise InputError(f"--feature {name!r} is the label, which would give the answer away. Leave it out.")
    taken = {*named_columns(spec), *_matching(source, source.index)}
    if spec.feature:
        names = [name for name in _expanded(source, spec.feature) if name in spec.feature or name not in taken]
    else:
        taken.update(column.name for step in source.steps if isinstance(step, Filter) for column in step.reads)
        roles = (*spec.label, spec.weight_column, spec.group, spec.query, spec.fold_column)
        taken.update(source.inputs_of(filter(None, roles)))  # what a label is derived from gives it away
        taken.update(_matching(source, opened.joining_columns(spec.label)))
        names = [name for name in source.columns if name not in taken]
    excluded = set(_expanded(source, spec.exclude))
    names = [name for name in names if name not in excluded]
    if not names:
        raise InputError("No column is left to be a feature. Name some with --feature.")
    return names


def _matching(source: Source, patterns: Iterable[str]) -> list[str]:
    columns = source.columns
    return [columns[index] for pattern in patterns for index in matching(pattern, columns)]


def _expanded(source: Source, patterns: Sequence[str]) -> list[str]:
    """Replace each pattern by the columns that it matches. A plain name stays, as it may be a folder key's."""
    names: list[str] = []
    for pattern in patterns:
        names += _matching(source, [pattern]) if "*" in pattern else [pattern]
    return list(dict.fromkeys(names))


def assign_roles(
    source: Source, spec: CrossvalSpec, features: list[str], *, classify: bool, selects_by_name: bool
) -> ColumnRoles:
    """Decide how each column is read. `selects_by_name` says that some estimator picks its columns by name."""
    is_multilabel = spec.task == "multilabel"
    label = tuple(Column(name, Kind.CATEGORY if classify else Kind.NUMBER) for name in spec.label)
    first_label = spec.label[0]
    sample = _sample(source, [*features, first_label, spec.group, spec.time], Kind.RAW)

    def is_text(name: str) -> bool:
        return not _is_numeric(plain(sample[name]).type) and name not in source.folder_keys  # folders have no types

    if is_multilabel:
        label = label_columns(spec.label, source)
    elif classify and not is_text(first_label):  # before millions of distinct numbers are read as classes
        check_no_fractions(first_label, _sample(source, [first_label], Kind.CATEGORY)[first_label].values)

    vectors = _sample(source, [name for name in features if holds_vectors(sample[name])], Kind.VECTOR)
    scalars = [name for name in features if name not in vectors]
    categorical = _categorical(source, spec, scalars)
    non_numeric = tuple(name for name in scalars if not _is_numeric(sample[name].type))
    as_frame = bool(features) and (selects_by_name or bool(non_numeric or categorical))
    scalar_kind = Kind.RAW if as_frame else Kind.NUMBER
    learned = {*features, *spec.label}
    everything = dict.fromkeys([*source.columns, *source.folder_keys])
    return ColumnRoles(
        label=label,
        is_multilabel=is_multilabel,
        weight=None if spec.weight_column is None else Column(spec.weight_column, Kind.NUMBER),
        group=None if spec.group is None else _group_column(spec.group, sample[spec.group], spec),
        time=None if spec.time is None else Column(spec.time, _time_kind(plain(sample[spec.time]))),
        fold=None if spec.fold_column is None else Column(spec.fold_column, Kind.CATEGORY),
        query=None if spec.query is None else Column(spec.query, Kind.ID),
        drops_missing=spec.missing == "drop",
        has_text_groups=spec.group is not None and is_text(spec.group),
        has_text_labels=is_text(first_label),
        features=tuple(Column(name, Kind.VECTOR if name in vectors else scalar_kind) for name in features),
        feature_names=_feature_names(features, vectors),
        as_frame=as_frame,
        non_numeric=non_numeric,
        categorical=categorical,
        id_like=tuple(name for name in scalars if _looks_like_id(name, plain(sample[name]))),
        passthrough=tuple(name for name in everything if name not in learned),
    )


def _categorical(source: Source, spec: CrossvalSpec, scalars: list[str]) -> tuple[str, ...]:
    """List the features that --categorical names. A pattern takes those that it matches."""
    for name in spec.categorical:
        if not set(_expanded(source, [name])) & set(scalars):
            raise InputError(f"--categorical {name!r} is no feature with one value a row. {suggestion(name, scalars)}")
    return tuple(name for name in _expanded(source, spec.categorical) if name in scalars)


def _sample(source: Source, names: Sequence[str | None], kind: Kind) -> dict[str, Any]:
    columns = [Column(name, kind) for name in dict.fromkeys(names) if name is not None]
    if not columns:
        return {}
    batch = source.sample(columns)
    if batch is None:
        raise InputError("There are no rows to learn from.")
    return {column.name: values for column, values in batch.columns.items()}


def _group_column(name: str, sample: pa.Array, spec: CrossvalSpec) -> Column:
    if spec.split == "hash":
        return Column(name, Kind.ID)
    if pa.types.is_timestamp(sample.type):
        return Column(name, Kind.TIME)
    return Column(name, Kind.CATEGORY, are_ids=True)


def _time_kind(sample: pa.Array) -> Kind:
    return Kind.NUMBER if _is_numeric(sample.type) or are_long_numbers(sample) else Kind.TIME


def _feature_names(features: list[str], vectors: dict[str, np.ndarray]) -> tuple[str, ...]:
    names = []
    for name in features:
        if name in vectors:
            names += [f"{name}_{position}" for position in range(vectors[name].shape[1])]
        else:
            names.append(name)
    return tuple(names)


def _is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null)
    return any(test(kind) for test in tests)


def check_no_fractions(label: str, spellings: Iterable[str | None]) -> None:
    for text in spellings:
        if text and is_fraction(text):
            raise InputError(
                f"The estimator is a classifier, but the label {label!r} holds fractional numbers, such as {text}. "
                "Use a regressor, or name another --label."
            )


def _looks_like_id(name: str, values: pa.Array) -> bool:
    """Tell whether every value differs, and the column is named like an id, or counts up, or is text without spaces."""
    if len(values) < _FEWEST_IDS or values.null_count or pa.types.is_nested(values.type):
        return False
    if _is_numeric(values.type):
        numbers = values.to_numpy(zero_copy_only=False).astype(float)
        if not np.array_equal(numbers, np.round(numbers)) or len(np.unique(numbers)) < len(numbers):
            return False
        return bool(_ID_NAME.search(name) or (np.diff(numbers) == 1).all())
    is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    return is_text and len(values.unique()) == len(values) and not pc.any(pc.match_substring(values, " ")).as_py()
