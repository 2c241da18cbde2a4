"""Opens whatever the user passed as the input."""

import codecs
import os
from collections.abc import Sequence
from typing import Any

from daskeval.errors import InputError
from daskeval.sources.dataset import FileSource
from daskeval.sources.formats.dialect import TextOptions
from daskeval.sources.source import Source
from daskeval.sources.tables import TableScan, TableSource
from daskeval.sources.where import Condition, parse_condition


def open_source(
    source: Any,
    *,
    names: Sequence[str],
    where: Sequence[str] = (),
    encoding: str = "utf-8",
    quoting: str | None = None,
    temp_dir: str | None = None,
    named_only: bool = False,
) -> Source:
    """Open paths or tables. `names`, the columns and `*` patterns that the user named, are checked at once.

    With `named_only`, no other column will be read, so a lazy table need not compute them. The rows of a stream are
    kept in `temp_dir` until the source is closed.
    """
    conditions, named = _conditions_and_names(where, names)
    parts = _listed(source)
    paths = [os.fspath(part) for part in parts if isinstance(part, str | os.PathLike)]
    if not paths:
        return TableSource(parts, named, conditions, named_only=named_only, temp_dir=temp_dir)
    if len(paths) < len(parts):
        raise InputError("The input mixes paths and tables. Give only paths, or only tables.")
    return FileSource(paths, named, conditions, TextOptions(_codec(encoding), quoting))


def scan_table(table: Any, *, names: Sequence[str], where: Sequence[str] = ()) -> TableScan:
    """Open a table, or a list of tables, to stream its named columns once."""
    conditions, named = _conditions_and_names(where, names)
    parts = _listed(table)
    if any(isinstance(part, str | os.PathLike) for part in parts):
        raise InputError("A table is needed here, not a path. To read files, use daskeval.evaluate.")
    return TableScan(parts, named, conditions)


def _conditions_and_names(where: Sequence[str], names: Sequence[str]) -> tuple[tuple[Condition, ...], tuple[str, ...]]:
    """Parse the conditions, and add the columns that they test to the names."""
    conditions = tuple(map(parse_condition, where))
    tested = [condition.column for condition in conditions]
    return conditions, tuple(dict.fromkeys([*names, *tested]))


def _listed(source: Any) -> list[Any]:
    parts = list(source) if isinstance(source, list | tuple) else [source]
    if not parts:
        raise InputError("No input was given. Name a file, a folder or a table.")
    return parts


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding!r} is not known. Try utf-8, utf-16, cp1252 or gb18030.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
