"""Decides from the options and a sample of the rows what each column is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.errors import InputError
from daskeval.options.crossval import CrossvalSpec
from daskeval.sources import Batch, Column, Kind, Source
from daskeval.sources.names import matching
from daskeval.sources.values.vectors import holds_vectors
from daskeval.sources.where import parse_condition

_ID_NAME = re.compile(r"(?i:(^|[_ .])(id|uuid|idx|index|row|key)$|^unnamed)|[a-z]I[dD]$")


@dataclass(frozen=True)
class Columns:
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

    def without_features(self) -> "Columns":
        return replace(self, features=(), feature_names=(), as_frame=False)


def named_columns(spec: CrossvalSpec) -> list[str]:
    return [name for name in (*spec.label, spec.weight, spec.group, spec.time, spec.fold_column) if name is not None]


def plan_columns(source: Source, spec: CrossvalSpec, *, classify: bool, by_name: bool, features: bool) -> Columns:
    """`by_name`: an estimator picks columns by name. `features`: they come from the source, not from an X."""
    if classify and len(spec.label) > 1:
        raise InputError("Several --label columns are for regression. Classify one label at a time.")
    names = _feature_names(source, spec) if features else []
    label = tuple(Column(name, Kind.CATEGORY if classify else Kind.NUMBER) for name in spec.label)
    typed = [name for name in (*names, spec.label[0], spec.group, spec.time) if name is not None]
    if (sample := source.sample([Column(name, Kind.RAW) for name in dict.fromkeys(typed)])) is None:
        raise InputError("There are no rows to learn from.")
    vectors = {name for name in names if holds_vectors(sample.columns[Column(name, Kind.RAW)])}
    raw = [Column(name, Kind.VECTOR if name in vectors else Kind.RAW) for name in names]
    if vectors and (lists := source.sample([column for column in raw if column.name in vectors])):
        sample.columns |= lists.columns

    def is_numeric(name: str) -> bool:
        return name in vectors or _is_numeric(sample.columns[Column(name, Kind.RAW)].type)

    def is_text(name: str) -> bool:
        kind = sample.columns[Column(name, Kind.RAW)].type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return not _is_numeric(kind) and name not in source.folder_keys  # a folder's name has no type

    if classify:
        _check_is_classes(spec.label[0], sample)
    text = tuple(name for name in names if not is_numeric(name))
    as_frame = bool(names) and (by_name or bool(text))
    not_kept = {*names, *spec.label}
    return Columns(
        label=label,
        weight=_column(spec.weight, Kind.NUMBER),
        group=_column(spec.group, Kind.ID if spec.split == "hash" else Kind.CATEGORY),
        time=_column(spec.time, Kind.NUMBER if spec.time is not None and is_numeric(spec.time) else Kind.TIME),
        fold=_column(spec.fold_column, Kind.CATEGORY),
        drops_missing=spec.missing == "drop",
        text_groups=spec.group is not None and is_text(spec.group),
        text_labels=is_text(spec.label[0]),
        features=tuple(c if as_frame or c.name in vectors else Column(c.name, Kind.NUMBER) for c in raw),
        feature_names=tuple(name for column in raw for name in _positions(column, sample)),
        as_frame=as_frame,
        text=text,
        id_like=tuple(c.name for c in raw if c.kind is Kind.RAW and _looks_like_id(c.name, sample.columns[c])),
        kept=tuple(name for name in dict.fromkeys([*source.columns, *source.folder_keys]) if name not in not_kept),
    )


def _column(name: str | None, kind: Kind) -> Column | None:
    return None if name is None else Column(name, kind)


def _matching(source: Source, patterns: Sequence[str]) -> list[str]:
    columns = source.columns
    found = ([columns[index] for index in matching(name, columns)] if "*" in name else [name] for name in patterns)
    return list(dict.fromkeys(name for names in found for name in names))


def _feature_names(source: Source, spec: CrossvalSpec) -> list[str]:
    if patterns := [name for name in named_columns(spec) if "*" in name and name not in source.columns]:
        raise InputError(f"{patterns[0]!r} is a pattern, which only --feature and --exclude take. Name one column.")
    if leaked := [name for name in spec.feature if name in spec.label]:
        raise InputError(f"--feature {leaked[0]!r} is the label, which would give the answer away. Leave it out.")
    taken = set(named_columns(spec))
    if spec.feature:
        names = [name for name in _matching(source, spec.feature) if name in spec.feature or name not in taken]
    else:
        filters = (matching(parse_condition(text).column, source.columns) for text in spec.where)
        taken |= {source.columns[index] for found in filters for index in found}
        names = [name for name in source.columns if name not in taken]
    excluded = set(_matching(source, spec.exclude))
    if not (names := [name for name in names if name not in excluded]):
        raise InputError("No column is left to be a feature. Name some with --feature.")
    return names


def _is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null)
    return any(test(kind) for test in tests)


def _positions(column: Column, sample: Batch) -> list[str]:
    if column.kind is not Kind.VECTOR:
        return [column.name]
    return [f"{column.name}_{position}" for position in range(sample.columns[column].shape[1])]


def _check_is_classes(name: str, sample: Batch) -> None:
    values = sample.columns[Column(name, Kind.RAW)]
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy(zero_copy_only=False)
        numbers = numbers[np.isfinite(numbers)]
        if (fractions := numbers[numbers != np.round(numbers)]).size:
            raise InputError(
                f"{sample.origin}: the estimator is a classifier, but the label {name!r} holds fractional numbers, "
                f"such as {fractions[0]}. Use a regressor, or name another --label."
            )


def _looks_like_id(name: str, values: pa.Array) -> bool:
    """Every value differs, and it is named like an id, or counts up, or is text without spaces."""
    if len(values) < 10 or values.null_count or pa.types.is_nested(values.type):
        return False
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if _is_numeric(values.type):
        numbers = values.to_numpy(zero_copy_only=False).astype(float)
        if not np.array_equal(numbers, np.round(numbers)) or len(np.unique(numbers)) < len(numbers):
            return False
        return bool(_ID_NAME.search(name) or (np.diff(numbers) == 1).all())
    is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    return is_text and len(values.unique()) == len(values) and not pc.any(pc.match_substring(values, " ")).as_py()
