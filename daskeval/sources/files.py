"""A listed file: the columns that it gets from outside, and whether it is still what was listed."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from hashlib import blake2b
from stat import S_ISREG
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from daskeval import storage
from daskeval.errors import InputError, RunError
from daskeval.sources.names import FieldIds

SECOND = 10**9  # nanoseconds

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_LOOK_UPS_AT_ONCE = 64

FolderKeys = dict[str, str | None]


class Deletes(NamedTuple):
    """Iceberg's delete files list the rows that no longer count, by the path and the position of each."""

    written_path: str  # the data file, as they name it
    files: tuple[str, ...]


class LogEntry(NamedTuple):
    """An entry is what a table's log says of one of its files."""

    keys: tuple[tuple[str, str | None], ...] = ()  # its partition values, whatever its folders are called
    columns: tuple[tuple[str, pa.DataType], ...] = ()  # the table's columns, which are null if the file lacks them
    ids: FieldIds | None = None
    deletes: Deletes | None = None


class File(NamedTuple):
    """A file on a disk, or an object in a store, as it was when it was listed."""

    location: str
    size: int
    modified: int  # nanoseconds
    logged: LogEntry = LogEntry()

    @property
    def folder(self) -> str:
        return self.location.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def origin(self) -> str:
        """The location, as messages show it."""
        return storage.redacted(self.location)

    @property
    def keys(self) -> FolderKeys:
        """The columns that have one value for the whole file."""
        if self.logged.ids:  # Iceberg's folders keep the names of columns that have been renamed or dropped
            return dict(self.logged.keys)
        return folder_keys(self.folder) | dict(self.logged.keys)

    def optional_columns(self) -> list[str]:
        """Return the columns that can be read even if the file does not store them."""
        return list(self.keys | dict(self.logged.columns))

    def position(self) -> int:
        """Return the position of the first row, which does not depend on where the data set lies."""
        identity = repr((self.keys, self.name, self.size)).encode(errors="replace")
        return int.from_bytes(blake2b(identity, digest_size=8).digest()) >> 2  # leaves room to count rows in an int64

    def open(self) -> pa.NativeFile:
        source = storage.open_file(self.location)
        if self.location.startswith(("gs://", "gcs://")) and source.metadata().get("Content-Encoding") == b"gzip":
            raise InputError(
                f"{self.origin} is stored with Content-Encoding: gzip, so GCS unpacks it on the way and its size is "
                "not known. Upload it without, or run gcloud storage objects update --clear-content-encoding on it."
            )
        return source

    def read_local(self) -> bytes:
        """Return all of a file on a disk, in as few system calls as can be, since each one gives up the GIL."""
        descriptor = os.open(self.location, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            content = os.read(descriptor, self.size + 1)
            modified = os.fstat(descriptor).st_mtime_ns
        finally:
            os.close(descriptor)
        if len(content) != self.size or modified != self.modified:
            raise self.unsettled("changed")
        return content

    def version(self) -> str:
        """Return a tag that changes when the file is replaced, even by one of the same size and time."""

        def read() -> str:
            if not storage.is_remote(self.location):
                status = os.stat(self.location)
                return f"{status.st_ino} {status.st_ctime_ns}"
            with storage.open_file(self.location) as source:
                metadata = source.metadata()
            return repr(metadata.get("ETag") or metadata.get("generation"))  # of S3 and Azure, and of GCS

        try:
            return storage.retrying(read, self.location)
        except FileNotFoundError:
            raise self.unsettled("vanished") from None

    def check_unchanged(self) -> None:
        """Compare sizes and times only, since a worker may see the same file under another inode."""
        now = look_up(self.location)
        if now is None:
            raise self.unsettled("vanished")
        precision = SECOND if storage.is_remote(self.location) else 1  # listings and look-ups round differently
        if now.size != self.size or abs(now.modified - self.modified) >= precision:
            raise self.unsettled("changed")

    def unsettled(self, how: str) -> RunError:
        return RunError(f"{self.origin} {how} during the run. Run again once the files have settled.")


class Versions:
    """Looks up the versions of a data set's files when one is first wanted, since only a cache needs them."""

    def __init__(self, files: Sequence[File]) -> None:
        self._files = files

    def __reduce__(self) -> tuple[Any, ...]:
        return Versions, ((),)  # a task must not carry the whole listing

    def of(self, file: File) -> str:
        return self._remote.get(file.location) or file.version()

    @cached_property
    def _remote(self) -> dict[str, str]:
        files = [file for file in self._files if storage.is_remote(file.location)]
        with ThreadPoolExecutor(_LOOK_UPS_AT_ONCE) as threads:
            versions = threads.map(File.version, files)
            return {file.location: version for file, version in zip(files, versions, strict=True)}


def look_up(location: str) -> File | None:
    """Return the file at a location, or None if there is nothing there, or no regular file."""
    if storage.is_remote(location):
        filesystem, path = storage.filesystem(location)
        info = storage.retrying(lambda: filesystem.get_file_info(path), location)
        return File(location, info.size, info.mtime_ns or 0) if info.is_file else None
    try:
        status = os.stat(location)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    except OSError as error:
        raise InputError(f"{location} cannot be read: {error.strerror}. Check the path.") from None
    return File(location, status.st_size, status.st_mtime_ns) if S_ISREG(status.st_mode) else None


def key_of(folder_name: str) -> tuple[str, str | None] | None:
    """Return the column and the value that a `key=value` folder stands for, or None for any other folder."""
    key, equals, value = folder_name.partition("=")
    if not (key and equals):
        return None
    if value in ("", _NULL_KEY):
        return unquote(key), None
    return unquote(key), unquote(value)


@lru_cache(256)
def folder_keys(folder: str) -> FolderKeys:
    """Return the keys of every folder in a path."""
    return dict(filter(None, map(key_of, folder.split("/"))))
