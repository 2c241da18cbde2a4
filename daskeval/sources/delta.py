"""Reads the log of a Delta table."""

from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from daskeval import storage
from daskeval.errors import InputError, RunError
from daskeval.sources.files import LogEntry
from daskeval.sources.names import dotted, field_at, field_paths
from daskeval.storage.azure import account_of
from daskeval.storage.locations import split

EXPORT = "Export it as plain Parquet with the engine that wrote it."


def delta_files(root: str) -> dict[str, LogEntry]:
    """Return the files of the table's latest version, by their paths within it."""
    origin = storage.redacted(root)
    try:
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(f"{origin} is a Delta table. To read its log: pip install 'daskeval[delta]'") from None

    try:
        table = _open(root)
        _check_features(table, origin)
        actions = pa.RecordBatchReader.from_stream(table.get_add_actions(flatten=True)).read_all()
        schema = pa.schema(table.schema().to_arrow())
    except DeltaError as error:
        raise InputError(f"{origin}: the Delta log cannot be read ({str(error).splitlines()[0]}). {EXPORT}") from None
    except OSError:
        raise RunError(f"{origin}: the Delta log could not be fetched. Check the storage and credentials.") from None

    paths = actions["path"].to_pylist()
    if any(":/" in path or path.startswith("/") for path in paths):
        raise InputError(f"{origin} is a Delta table whose files lie elsewhere, as a shallow clone's do. {EXPORT}")
    entries = _entries(actions, schema, table.metadata().partition_columns)
    return dict(zip(map(unquote, paths), entries, strict=True))


def _open(root: str) -> Any:
    from deltalake import DeltaTable

    store, path = split(root)
    if store == "local":
        return DeltaTable(root)
    # deltalake reads the same variables as pyarrow, but must be told that a plain-HTTP endpoint is meant.
    options = {"allow_http": "true"}
    if store == "azure":  # it knows neither connection strings nor every form of the URL
        options |= account_of(path).deltalake_options()
        root = f"az://{storage.filesystem(root)[1]}"
    return DeltaTable(root, storage_options=options)


def _entries(actions: pa.Table, schema: pa.Schema, keys: list[str]) -> list[LogEntry]:
    """Describe the file of each of the log's `add` actions."""
    if not actions.num_rows:
        return []
    paths = field_paths(field for field in schema if field.name not in keys)
    types = [field_at(schema, path).type for path in paths]
    columns = tuple(zip(dotted(paths), types, strict=True))
    texts = {key: actions[f"partition.{key}"].cast(pa.string()).to_pylist() for key in keys}
    entries = []
    for row in range(actions.num_rows):
        values = tuple((key, texts[key][row] or None) for key in keys)
        entries.append(LogEntry(values, columns))
    return entries


def _check_features(table: Any, origin: str) -> None:
    """Refuse a table whose files, read as plain Parquet, do not give its rows."""
    if "deletionVectors" in (table.protocol().reader_features or ()) and _has_deletion_vectors(table):
        raise InputError(
            f"{origin} is a Delta table with deletion vectors, which hide rows in its files. "
            "Run REORG TABLE ... APPLY (PURGE) on it first."
        )
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        raise InputError(f"{origin} is a Delta table with column mapping, so its files lack its names. {EXPORT}")


def _has_deletion_vectors(table: Any) -> bool:
    from deltalake.exceptions import DeltaError

    try:
        return any(batch.num_rows for batch in table.deletion_vectors())
    except (DeltaError, AttributeError):  # one cannot be read, or this version of deltalake cannot tell
        return True
