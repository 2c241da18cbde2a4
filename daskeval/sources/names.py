"""Matches the names that the user gave to the columns that a file or a table has."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

import pyarrow as pa

from daskeval.errors import InputError, listing, suggestion
from daskeval.sources.values.buffers import plain
from daskeval.sources.values.vectors import is_spark_vector

FieldPath = tuple[str, ...]  # a column's name, and those of the struct fields that lead down from it

_PANDAS_TYPES = (b"pandas.period", b"pandas.interval")
_FIELD_ID_KEYS = (b"PARQUET:field_id", b"iceberg.id")  # in Parquet, and in ORC


class Heading(NamedTuple):
    """A heading is what a file says of itself before its rows."""

    columns: list[str]
    stored_index: Sequence[str] = ()  # the columns in which pandas stored a table's index
    is_columnar: bool = False
    notes: Sequence[bytes] = ()  # the keys of the metadata that its writer left

    @staticmethod
    def of(schema: pa.Schema) -> "Heading":
        columns = dotted(field_paths(schema))
        return Heading(columns, stored_index(schema), is_columnar=True, notes=list(schema.metadata or ()))


class FieldIds(NamedTuple):
    """An Iceberg table knows its columns by ids, which outlast renaming and are never used again."""

    names: tuple[tuple[int, str], ...]  # the name that each id has today
    mapped: tuple[tuple[str, int], ...]  # the id of each stored name, for files that have no ids

    def renamed(self, schema: pa.Schema, paths: Sequence[FieldPath], origin: str) -> list[str]:
        """Return the table's name for each of a file's columns, or "" for one that has been dropped."""
        stored = [_field_id(field_at(schema, path)) for path in paths]
        if all(number is None for number in stored):
            if not self.mapped:
                raise InputError(
                    f"{origin} has no field ids, and its Iceberg table has no name mapping, so its columns are not "
                    "known. Set the table's schema.name-mapping.default."
                )
            stored = list(map(dict(self.mapped).get, dotted(paths)))
        names: dict[int | None, str] = dict(self.names)
        return [names.get(number, "") for number in stored]


def _field_id(field: pa.Field) -> int | None:
    notes = field.metadata or {}
    return next((int(notes[key]) for key in _FIELD_ID_KEYS if key in notes), None)


def folded(name: str) -> str:
    """Return the form in which names are equal whatever their letter case and spacing."""
    return " ".join(normalize("NFC", name).casefold().split())


@lru_cache(64)
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile("(.*)".join(map(re.escape, name.split("*"))), re.IGNORECASE | re.DOTALL)


def matching(name: str, columns: Sequence[str]) -> list[int]:
    """Find the columns of exactly this name; failing that, in another letter case; failing that, that fit its `*`."""
    if name in columns:
        return [index for index, column in enumerate(columns) if column == name]
    wanted = folded(name)
    found = [index for index, column in enumerate(columns) if folded(column) == wanted]
    if found or "*" not in name:
        return found
    return [index for index, column in enumerate(columns) if _pattern(name).fullmatch(column)]


def pattern_matches(names: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
    """Return each column that a `*` pattern among the names matches, with that pattern."""
    matches: dict[str, str] = {}
    for name in names:
        if "*" in name:
            matches |= {columns[index]: name for index in matching(name, columns) if _is_named(columns[index])}
    return matches


class AbsentColumn(InputError):
    """An input lacks a column that was named."""

    name: str


def absent_column(origin: str, name: str, columns: Iterable[str]) -> AbsentColumn:
    what = "that matches " if "*" in name else ""
    error = AbsentColumn(f"{origin} has no column {what}{name!r}. {suggestion(name, filter(None, columns))}".strip())
    error.name = name
    return error


def with_found(names: Sequence[str], optional: Iterable[str], columns: Sequence[str]) -> tuple[str, ...]:
    """Add to the names those of the optional ones that are among the columns, in one spelling for each column."""
    found = list(names)
    for name in optional:
        places = matching(name, columns)
        if places and not any(matching(other, columns) == places for other in found if "*" not in other):
            found.append(name)
    return tuple(found)


def locate(names: Iterable[str], columns: Sequence[str], origin: str, optional: Iterable[str] = ()) -> dict[str, int]:
    """Return the index of each name among the columns. Optional names may be absent."""
    exact = defaultdict(list)
    for index, column in enumerate(columns):
        exact[column].append(index)
    places: dict[str, int] = {}
    for name in names:
        found = exact.get(name) or matching(name, columns)
        if len(found) > 1:
            twins = listing(columns[index] for index in found)
            raise InputError(f"{origin} has column {name!r} more than once ({twins}). Rename or remove all but one.")
        if found:
            places[name] = found[0]
        elif name not in optional:
            raise absent_column(origin, name, columns)
    for name, index in places.items():
        if columns[index] != name and columns[index] in places:  # `y` and `Y` are meant to be two columns
            raise absent_column(origin, name, columns)
    return places


def as_named(columns: Sequence[str], names: Sequence[str], origin: str, keys: Sequence[str] = ()) -> list[str]:
    """Check that every name is a column or a folder key, and spell the columns as the user did."""
    spelt = list(columns)
    for name in names:
        found = matching(name, columns)
        if not found and not matching(name, keys):
            raise absent_column(origin, name, [*columns, *keys])
        for index in found:
            if "*" not in name:
                spelt[index] = name
            elif spelt[index] not in names:
                spelt[index] = _filled_in(name, columns[index])
    locate([name for name in names if "*" not in name], columns, origin, optional=names)
    return list(filter(_is_named, spelt))


def _filled_in(pattern: str, column: str) -> str:
    """Spell a column as the pattern does, with what each `*` stands for in its place."""
    match = _pattern(pattern).fullmatch(column)
    if not match:
        return column
    pieces = zip(pattern.split("*"), [*match.groups(), ""], strict=True)
    return "".join(fixed + free for fixed, free in pieces)


def _is_named(column: str) -> bool:
    return bool(column) and not column.startswith("__index_level_")


def field_paths(fields: Iterable[pa.Field], parent: FieldPath = ()) -> list[FieldPath]:
    """Return the columns of a schema, where each field of a plain struct is a column of its own."""
    paths = []
    for field in fields:
        if pa.types.is_struct(field.type) and not is_spark_vector(field.type) and not _pandas_type(field):
            paths += field_paths(field.type, (*parent, field.name))
        else:
            paths.append((*parent, field.name))
    return paths


def dotted(paths: Iterable[FieldPath]) -> list[str]:
    return [".".join(path) for path in paths]


def stored_index(schema: pa.Schema) -> list[str]:
    """Return the columns in which pandas stored a table's index."""
    with suppress(ValueError, LookupError, TypeError):  # there is no note, or it is not as pandas writes it
        return [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    return []


def field_at(schema: pa.Schema, path: FieldPath) -> pa.Field:
    field = schema.field(path[0])
    for name in path[1:]:
        field = field.type.field(name)
    return field


def nested_field(array: pa.Array, path: FieldPath) -> pa.Array:
    """Return the values of a struct's field, at any depth."""
    for name in path:
        array = plain(array).flatten()[array.type.get_field_index(name)]  # unlike field(), keeps the parent's nulls
    return array


def column_at(batch: pa.RecordBatch, path: FieldPath) -> pa.Array:
    """Return one column of a batch. Periods and intervals keep their meaning, even where pandas is not loaded."""
    array = nested_field(batch.column(path[0]), path[1:])
    field = batch.schema.field(path[0])
    type_name = _pandas_type(field)
    if not type_name or isinstance(array, pa.ExtensionArray):
        return array
    values = plain(array)
    parameters = field.metadata.get(b"ARROW:extension:metadata", b"").decode()
    return pa.ExtensionArray.from_storage(pa.opaque(values.type, type_name, parameters), values)


def _pandas_type(field: pa.Field) -> str | None:
    """Name the pandas type that a field has, if Arrow does not know it and so has left a note in its place."""
    name = (field.metadata or {}).get(b"ARROW:extension:name")
    return name.decode() if name in _PANDAS_TYPES else None
