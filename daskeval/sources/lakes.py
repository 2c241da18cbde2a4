"""Table formats, whose folders also hold old and uncommitted rows. Only their logs tell which count."""

import json
from typing import Any
from urllib.parse import unquote

from daskeval import storage
from daskeval.errors import InputError, RunError
from daskeval.sources.files import folder_keys
from daskeval.sources.folders import Folders

_EXPORT = "Export it as plain Parquet with the engine that wrote it."


def live_files(folder: str, folders: Folders) -> set[str] | None:
    """The locations that a table's log lists; None if the folder is not a table's root."""
    origin = storage.redacted(folder)
    if folders.holds(folder, "_delta_log"):
        return _delta_files(folder, origin)
    if folders.holds(folder, ".hoodie"):
        raise InputError(f"{origin} is a Hudi table, whose files also hold old rows. {_EXPORT}")
    if folders.holds(folder, "metadata"):
        names = (entry.name for entry in folders.entries(f"{folder}/metadata"))
        if any(name.endswith((".metadata.json", ".metadata.json.gz")) for name in names):
            raise InputError(f"{origin} is an Iceberg table, whose files also hold deleted rows. {_EXPORT}")
    if folders.holds(folder, "_spark_metadata"):
        return _streamed_files(folder, folders)
    return None


def _delta_files(folder: str, origin: str) -> set[str]:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(f"{origin} is a Delta table. To read its log: pip install 'daskeval[delta]'") from None
    import pyarrow as pa

    try:
        table = DeltaTable(folder, storage_options=_delta_options(folder))
        settings = table.metadata().configuration
        if "deletionVectors" in (table.protocol().reader_features or ()) and _has_deletion_vectors(table):
            raise InputError(
                f"{origin} is a Delta table with deletion vectors, which hide rows in its files. "
                "Run REORG TABLE ... APPLY (PURGE) on it first."
            )
        if settings.get("delta.columnMapping.mode", "none") != "none":
            raise InputError(f"{origin} is a Delta table with column mapping, so its files lack its names. {_EXPORT}")
        paths = pa.RecordBatchReader.from_stream(table.get_add_actions()).read_all()["path"].to_pylist()
    except DeltaError as error:
        raise InputError(f"{origin}: the Delta log cannot be read ({str(error).splitlines()[0]}). {_EXPORT}") from None
    except OSError:
        raise RunError(f"{origin}: the Delta log could not be fetched. Check the storage and credentials.") from None
    locations = {f"{folder}/{unquote(path)}" for path in paths}
    partitions = set(table.metadata().partition_columns)
    if any("://" in path for path in paths) or any(
        not partitions <= folder_keys(location.rpartition("/")[0]).keys() for location in locations
    ):
        raise InputError(f"{origin} is a Delta table whose files lie outside its partitions' folders. {_EXPORT}")
    return locations


def _has_deletion_vectors(table: Any) -> bool:
    from deltalake.exceptions import DeltaError

    try:
        return any(batch.num_rows for batch in table.deletion_vectors())
    except (DeltaError, AttributeError):  # one cannot be read, or this version of deltalake cannot tell
        return True


def _delta_options(folder: str) -> dict[str, str] | None:
    """deltalake reads the same variables as pyarrow, but must be told that a plain-HTTP endpoint is meant."""
    return {"allow_http": "true"} if storage.is_remote(folder) else None


def _streamed_files(folder: str, folders: Folders) -> set[str]:
    """Spark's streaming sink lists each committed file on a line of JSON, by the path that its writer saw."""
    locations = set()
    for entry in folders.entries(f"{folder}/_spark_metadata"):
        if entry.file and entry.name.removesuffix(".compact").isdigit():
            for line in (storage.read_bytes(entry.file.location) or b"").splitlines()[1:]:
                try:
                    *above, name = unquote(json.loads(line)["path"]).split("/")
                except (ValueError, KeyError, TypeError):
                    raise InputError(f"{entry.file.origin}: Spark's log is damaged. {_EXPORT}") from None
                while above and "=" in above[-1] and not folder.endswith("/" + above[-1]):
                    name = f"{above.pop()}/{name}"
                locations.add(f"{folder}/{name}")
    return locations
