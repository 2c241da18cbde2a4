"""Local folders, S3, GCS and Azure behind one set of functions. A location is a local path or a URL."""

from daskeval.storage.files import delete, list_folder, open_file, read_bytes, write_bytes
from daskeval.storage.filesystems import filesystem
from daskeval.storage.locations import is_remote, join, redacted
from daskeval.storage.retries import retrying

__all__ = [
    "delete",
    "filesystem",
    "is_remote",
    "join",
    "list_folder",
    "open_file",
    "read_bytes",
    "redacted",
    "retrying",
    "write_bytes",
]
