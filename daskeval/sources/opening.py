"""Opens whatever the user passed as the input."""

import codecs
import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from daskeval.errors import InputError
from daskeval.options.reading import ReadSpec
from daskeval.sources.dataset import FileSource
from daskeval.sources.folders import from_iceberg
from daskeval.sources.formats.dialect import TextOptions
from daskeval.sources.recipe import Recipe
from daskeval.sources.source import Source
from daskeval.sources.tables import TableScan, TableSource

_PLAINLY = ReadSpec()


def open_source(given: Any, spec: ReadSpec = _PLAINLY, *, names: Sequence[str], named_only: bool = False) -> Source:
    """Open paths or tables. `names`, the columns and `*` patterns that the user named, are checked at once.

    With `named_only`, no other column will be read, so a lazy table need not compute them.
    """
    recipe = Recipe(spec, names)
    with ExitStack() as cleanup:
        source = cleanup.enter_context(open_stored(given, spec, recipe, recipe.required, recipe.optional, named_only))
        recipe.finish(source)
        cleanup.pop_all()
    return source


def scan_table(table: Any, spec: ReadSpec = _PLAINLY, *, names: Sequence[str]) -> TableScan:
    """Open a table, or a list of tables, to stream its named columns once."""
    recipe = Recipe(spec, names)
    parts = _listed(table)
    if paths_among(parts):
        raise InputError("A table is needed here, not a path. To read files, use daskeval.evaluate.")
    scan = TableScan(parts, recipe.required, (*recipe.optional, *recipe.words))
    recipe.finish(scan)
    return scan


def open_stored(
    given: Any,
    spec: ReadSpec,
    recipe: Recipe,
    required: tuple[str, ...],
    optional: tuple[str, ...],
    named_only: bool,
    table: int = 0,
) -> Source:
    """Open an input without any steps. The `optional` columns are read if it has them. Joined tables count from 1."""
    parts = _listed(given)
    paths = paths_among(parts)
    if not paths:
        return TableSource(parts, required, (*optional, *recipe.words), named_only=named_only, temp_dir=spec.temp_dir)
    if len(paths) < len(parts):
        raise InputError("The input mixes paths and tables. Give only paths, or only tables.")
    text = TextOptions(_codec(spec.encoding), spec.quoting, spec.names_of(table))
    return FileSource(paths, required, optional, recipe.folder_test, text)


def paths_among(parts: Sequence[Any]) -> list[str]:
    """Return the inputs that are paths. A PyIceberg table stands for its metadata file."""
    paths = []
    for part in parts:
        if isinstance(part, str | os.PathLike):
            paths.append(os.fspath(part))
        elif hasattr(type(part), "current_snapshot"):
            paths.append(from_iceberg(part.metadata_location))
    return paths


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
