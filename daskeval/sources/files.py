"""A listed file: its folders' keys, its format, and whether it is still what was listed."""

import os
import re
from functools import lru_cache
from hashlib import blake2b
from stat import S_ISREG
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from daskeval import storage
from daskeval.errors import InputError, RunError

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_COMPRESSIONS = {"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd", "bz2": "bz2", "lz4": "lz4"}
_FORMATS = {
    **dict.fromkeys(("parquet", "pq", "parq"), "parquet"),
    **dict.fromkeys(("arrow", "arrows", "feather", "ipc"), "ipc"),
    **dict.fromkeys(("csv", "tsv", "psv", "tab"), "delimited"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonlines"),
}
_COMPRESSED = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bz2", b"\x04\x22\x4d\x18": "lz4"}
_COLUMNAR = {b"PAR1\x15": "parquet", b"ARROW1\0": "ipc", b"\xff\xff\xff\xff": "ipc"}
_FOREIGN = {
    b"PK\x03\x04": "an Excel workbook (.xlsx) or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls)",
    b"Obj\x01": "an Avro file",
    b"\xfd7zXZ": "compressed with xz",
    b"\x93NUMPY": "a NumPy file",
    b"\x89HDF": "an HDF5 file",
    b"SQLite format": "an SQLite database",
    b"%PDF": "a PDF",
}
_JSON = re.compile(r"\ufeff?\s*(\{|\[\s*\{)")


class File(NamedTuple):
    location: str
    size: int
    modified: int  # nanoseconds

    @property
    def folder(self) -> str:
        return self.location.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def origin(self) -> str:
        return storage.redacted(self.location)

    def position(self) -> int:
        """Of its first row. It does not depend on where the data set lies."""
        identity = repr((folder_keys(self.folder), self.name, self.size)).encode(errors="replace")
        return int.from_bytes(blake2b(identity, digest_size=8).digest()) >> 2

    def open(self) -> pa.NativeFile:
        return storage.open_file(self.location)

    def check_unchanged(self) -> None:
        now = look_up(self.location)
        if now is None:
            raise self.unsettled("vanished")
        precision = 10**9 if storage.is_remote(self.location) else 1  # listings and look-ups round differently
        if now.size != self.size or abs(now.modified - self.modified) >= precision:
            raise self.unsettled("changed")

    def unsettled(self, how: str) -> RunError:
        return RunError(f"{self.origin} {how} during the run. Run again once the files have settled.")


def look_up(location: str) -> File | None:
    if not storage.is_remote(location):
        try:
            status = os.stat(location)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        except OSError as error:
            raise InputError(f"{location} cannot be read: {error.strerror}. Check the path.") from None
        return File(location, status.st_size, status.st_mtime_ns) if S_ISREG(status.st_mode) else None
    filesystem, path = storage.filesystem(location)
    info = storage.retrying(lambda: filesystem.get_file_info(path), location)
    return File(location, info.size, info.mtime_ns or 0) if info.is_file else None


def key_of(folder_name: str) -> tuple[str, str | None] | None:
    """The column and the value that a `key=value` folder stands for."""
    key, equals, value = folder_name.partition("=")
    if not (key and equals):
        return None
    return unquote(key), None if value in ("", _NULL_KEY) else unquote(value)


@lru_cache(256)
def folder_keys(folder: str) -> dict[str, str | None]:
    return dict(filter(None, map(key_of, folder.split("/"))))


def format_by_name(name: str) -> tuple[str | None, str | None]:
    """The format and the compression, as far as the name tells."""
    stem, _, outer = name.lower().rpartition(".")
    if outer not in _COMPRESSIONS or not stem:
        return _FORMATS.get(outer) if stem else None, None
    kind = _FORMATS.get(stem.rpartition(".")[2]) if "." in stem else None
    return kind, None if kind in _COLUMNAR.values() else _COMPRESSIONS[outer]


def compression_by_content(head: bytes) -> str | None:
    return next((name for magic, name in _COMPRESSED.items() if head.startswith(magic)), None)


def format_by_content(head: bytes, origin: str, encoding: str) -> str:
    for magic, what in _FOREIGN.items():
        if head.startswith(magic):
            raise InputError(f"{origin} is {what}, which daskeval does not read. Export it as CSV or Parquet.")
    for magic, name in _COLUMNAR.items():
        if head.startswith(magic):
            return name
    return "jsonlines" if _JSON.match(head.decode(encoding, "replace")) else "delimited"
