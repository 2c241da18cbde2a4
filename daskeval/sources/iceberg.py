"""Reads the log of an Iceberg table with PyIceberg, which is given daskeval's own access to storage."""

import io
from collections.abc import Iterator
from typing import Any, NoReturn

import pyarrow as pa
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import FileIO, InputFile
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.transforms import IdentityTransform

from daskeval import storage
from daskeval.errors import DaskevalError, InputError
from daskeval.sources.delta import EXPORT
from daskeval.sources.files import Deletes, LogEntry
from daskeval.sources.folders import from_iceberg, normalised
from daskeval.sources.names import FieldIds, dotted, field_at, field_paths

_SYNC_BYTES = 16  # of the marker that ends an Avro file's header, and each of its blocks
_LONGEST_CAUSE = 200
_COMPACT = "Compact it first, as Spark's rewrite_data_files does."


def iceberg_files(metadata_file: str) -> dict[str, LogEntry]:
    """Return the data files of the snapshot that is current in a metadata file, by their locations."""
    origin = storage.redacted(metadata_file)
    try:
        metadata = FromInputFile.table_metadata(_LogFile(metadata_file))
        files = _TableFiles(metadata, metadata_file)
        table = StaticTable((origin,), metadata, metadata_file, files, NoopCatalog(origin))
        _check_manifests(table, files)
        return dict(_entries(table, files, origin))
    except DaskevalError:
        raise
    except Exception as error:  # PyIceberg has many ways to say that a file is not what it should be
        cause = " ".join(str(error).split())[:_LONGEST_CAUSE]
        remedy = _COMPACT if "equality deletes" in cause else EXPORT
        raise InputError(f"{origin}: PyIceberg cannot read the Iceberg table ({cause}). {remedy}") from None


class _LogFile(InputFile):
    """A log file is a metadata file, a list of manifests or a manifest."""

    def __init__(self, location: str) -> None:
        super().__init__(location)
        content = storage.read_bytes(location)
        if content is None:
            raise InputError(
                f"{storage.redacted(location)} is missing from its Iceberg table. Name the table's current metadata "
                "file, since an older snapshot may have expired."
            )
        self.content = content

    def __len__(self) -> int:
        return len(self.content)

    def exists(self) -> bool:
        return True

    def open(self, seekable: bool = True) -> io.BytesIO:
        return io.BytesIO(self.content)

    def cut_short(self) -> InputError:
        return InputError(f"{storage.redacted(self.location)} is cut short, so its table would lose rows. Restore it.")


class _TableFiles(FileIO):
    """Finds a table's files. Its log has the full paths that its writers saw, though it may have been copied since."""

    def __init__(self, metadata: TableMetadata, metadata_file: str) -> None:
        super().__init__()
        self._written_root = metadata.location.rstrip("/") + "/"
        folder = metadata_file.rpartition("/")[0]
        self._root = folder.removesuffix("metadata") if folder.endswith("/metadata") else self._written_root
        self.lengths: dict[str, int] = {}  # those that the log gives its manifests

    def location_of(self, written: str) -> str:
        if written.startswith(self._written_root):
            written = self._root + written.removeprefix(self._written_root)
        return normalised(from_iceberg(written))

    def new_input(self, location: str) -> _LogFile:
        file = _LogFile(self.location_of(location))
        if len(file) < self.lengths.get(location, 0):
            raise file.cut_short()
        return file

    def new_output(self, location: str) -> NoReturn:
        raise io.UnsupportedOperation("daskeval only reads tables")

    def delete(self, location: Any) -> NoReturn:
        raise io.UnsupportedOperation("daskeval only reads tables")


def _check_manifests(table: StaticTable, files: _TableFiles) -> None:
    """Guard against cut files, of which PyIceberg reads as much as there is."""
    snapshot = table.current_snapshot()
    if snapshot is None:
        return
    listed = files.new_input(snapshot.manifest_list)
    is_empty = snapshot.summary is not None and snapshot.summary["total-data-files"] == "0"
    if not is_empty and listed.content.count(listed.content[-_SYNC_BYTES:]) == 1:
        raise listed.cut_short()
    files.lengths = {manifest.manifest_path: manifest.manifest_length for manifest in snapshot.manifests(files)}


def _entries(table: StaticTable, files: _TableFiles, origin: str) -> Iterator[tuple[str, LogEntry]]:
    schema = table.schema()
    if any(schema.find_field(number).initial_default is not None for number in schema.field_ids):
        raise InputError(f"{origin} is an Iceberg table with default values, which its files do not hold. {EXPORT}")
    arrow_schema = schema_to_pyarrow(schema)
    paths = field_paths(arrow_schema)
    types = dict(zip(dotted(paths), (field_at(arrow_schema, path).type for path in paths), strict=True))
    columns = tuple(types.items())
    names = {schema.find_field(name).field_id: name for name in types}
    ids = FieldIds(tuple(names.items()), tuple(_mapped_names(table.name_mapping() or (), "")))
    for task in table.scan().plan_files():
        _check_formats(task, origin)
        keys = tuple(_partition_values(table, task, names, types))
        delete_files = sorted(files.location_of(each.file_path) for each in task.delete_files)
        deletes = Deletes(task.file.file_path, tuple(delete_files)) if delete_files else None
        yield files.location_of(task.file.file_path), LogEntry(keys, columns, ids, deletes)


def _mapped_names(fields: Any, prefix: str) -> Iterator[tuple[str, int]]:
    """Yield every name that a column may have in files that were added to the table as they were, with its id."""
    for field in fields:
        for name in field.names:
            yield prefix + name, field.field_id
            yield from _mapped_names(field.fields, f"{prefix}{name}.")


def _partition_values(
    table: StaticTable, task: FileScanTask, names: dict[int, str], types: dict[str, pa.DataType]
) -> Iterator[tuple[str, str | None]]:
    """Yield the columns that have one value in all of a file. Days, buckets and the like are not columns."""
    for place, field in enumerate(table.specs()[task.file.spec_id].fields):
        name = names.get(field.source_id)
        value = task.file.partition[place]
        if name and isinstance(field.transform, IdentityTransform) and not _is_binary(types[name]):
            yield name, pa.scalar(value, types[name]).cast(pa.string()).as_py() or None


def _is_binary(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.uuid()) or pa.types.is_fixed_size_binary(kind)


def _check_formats(task: FileScanTask, origin: str) -> None:
    if task.file.file_format not in (FileFormat.PARQUET, FileFormat.ORC):
        raise InputError(f"{origin} is an Iceberg table with Avro files, which daskeval does not read. {EXPORT}")
    formats = {file.file_format for file in (task.file, *task.delete_files)}
    if task.delete_files and formats != {FileFormat.PARQUET}:
        raise InputError(f"{origin} is an Iceberg table with deletion vectors, or with deletes in ORC. {_COMPACT}")
