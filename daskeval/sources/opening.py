"""From whatever the user passed to a Source."""

import codecs
import os
from collections.abc import Sequence
from typing import Any

from daskeval.errors import InputError
from daskeval.sources.dataset import FileSource
from daskeval.sources.source import Source
from daskeval.sources.where import parse_condition


def open_source(source: Any, *, names: Sequence[str], where: Sequence[str] = (), encoding: str = "utf-8") -> Source:
    """Open paths or tables. `names`, the columns and `*` patterns that the user named, are checked at once."""
    conditions = tuple(map(parse_condition, where))
    named = tuple(dict.fromkeys([*names, *(condition.column for condition in conditions)]))
    parts = list(source) if isinstance(source, list | tuple) else [source]
    if not parts:
        raise InputError("No input was given. Name a file, a folder or a table.")
    paths = [os.fspath(part) for part in parts if isinstance(part, str | os.PathLike)]
    if not paths:
        from daskeval.sources.tables import TableSource

        return TableSource(parts, named, conditions)
    if len(paths) < len(parts):
        raise InputError("The input mixes paths and tables. Give only paths, or only tables.")
    return FileSource(paths, named, conditions, _codec(encoding))


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding!r} is not known. Try utf-8, utf-16, cp1252 or gb18030.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
