"""Matches the names that the user gave to the columns that a file or a table has."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple
from unicodedata import normalize

import pyarrow as pa

from daskeval.errors import InputError, listing, suggestion
from daskeval.sources.values.buffers import plain
from daskeval.sources.values.vectors import is_spark_vector

FieldPath = tuple[str, ...]


def folded(name: str) -> str:
    return " ".join(normalize("NFC", name).casefold().split())


def _pattern(name: str) -> re.Pattern[str]:
    return re.compile("(.*)".join(map(re.escape, name.split("*"))), re.IGNORECASE | re.DOTALL)


def matching(name: str, columns: Sequence[str]) -> list[int]:
    """The columns of exactly this name; failing that, in another letter case; failing that, that fit its `*`."""
    if name in columns:
        return [index for index, column in enumerate(columns) if column == name]
    wanted = folded(name)
    found = [index for index, column in enumerate(columns) if folded(column) == wanted]
    if found or "*" not in name:
        return found
    return [index for index, column in enumerate(columns) if _pattern(name).fullmatch(column)]


def absent_column(origin: str, name: str, columns: Iterable[str]) -> InputError:
    what = "that matches " if "*" in name else ""
    return InputError(f"{origin} has no column {what}{name!r}. {suggestion(name, filter(None, columns))}".strip())


def locate(names: Iterable[str], columns: Sequence[str], origin: str, optional: Iterable[str] = ()) -> dict[str, int]:
    """Where each name is among the columns. Optional names may be absent."""
    places: dict[str, int] = {}
    exact: dict[str, list[int]] = {}
    for index, column in enumerate(columns):
        exact.setdefault(column, []).append(index)
    for name in names:
        found = exact.get(name) or matching(name, columns)
        if len(found) > 1:
            twins = listing(columns[index] for index in found)
            raise InputError(f"{origin} has column {name!r} more than once ({twins}). Rename or remove all but one.")
        if found:
            places[name] = found[0]
        elif name not in optional:
            raise absent_column(origin, name, columns)
    if len(set(places.values())) < len(places):  # `y` and `Y` are meant to be two columns
        for name, index in places.items():
            if columns[index] != name and columns[index] in places:
                raise absent_column(origin, name, columns)
    return places


def as_named(columns: Sequence[str], names: Sequence[str], origin: str, keys: Sequence[str] = ()) -> list[str]:
    """Check that every name is a column or a folder's key, and spell the columns as the user did."""
    spelt = list(columns)
    for name in names:
        found = matching(name, columns)
        if not found and not matching(name, keys):
            raise absent_column(origin, name, [*columns, *keys])
        for index in found:
            if "*" not in name:
                spelt[index] = name
            elif (match := _pattern(name).fullmatch(columns[index])) and spelt[index] not in names:
                spelt[index] = "".join(map("".join, zip(name.split("*"), [*match.groups(), ""], strict=True)))
    locate([name for name in names if "*" not in name], columns, origin, optional=names)
    return [name for name in spelt if name and not name.startswith("__index_level_")]


def field_paths(fields: Iterable[pa.Field], parent: FieldPath = ()) -> list[FieldPath]:
    """The columns of a schema, where each field of a struct is a column of its own."""
    paths = []
    for field in fields:
        if pa.types.is_struct(field.type) and not is_spark_vector(field.type):
            paths += field_paths(field.type, (*parent, field.name))
        else:
            paths.append((*parent, field.name))
    return paths


def dotted(paths: Iterable[FieldPath]) -> list[str]:
    return [".".join(path) for path in paths]


class Heading(NamedTuple):
    """What a file says of itself before its rows."""

    columns: list[str]
    stored_index: Sequence[str] = ()  # the columns in which pandas stored a table's index
    is_columnar: bool = False

    @staticmethod
    def of(schema: pa.Schema) -> "Heading":
        return Heading(dotted(field_paths(schema)), stored_index(schema), is_columnar=True)


def stored_index(schema: pa.Schema) -> list[str]:
    with suppress(ValueError, LookupError, TypeError):  # there is no note, or it is not as pandas writes it
        return [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    return []


def nested_field(array: pa.Array, path: FieldPath) -> pa.Array:
    for name in path:
        array = plain(array).flatten()[array.type.get_field_index(name)]  # unlike field(), keeps the parent's nulls
    return array
