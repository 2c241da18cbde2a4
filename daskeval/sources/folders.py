"""What a folder holds, on a disk or in an object store."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from daskeval import storage
from daskeval.errors import InputError, RunError
from daskeval.sources.files import File
from daskeval.storage.locations import split


class Entry(NamedTuple):
    name: str
    file: File | None  # None for a folder
    is_link: bool = False


def normalised(path: str) -> str:
    """An absolute path or a URL, with forward slashes and none at the end."""
    if not path:
        raise InputError("A path is empty. Name a file or a folder.")
    _, within = split(path)
    return f"{path.partition('://')[0].lower()}://{within}" if storage.is_remote(path) else within.replace(os.sep, "/")


class Folders:
    """Lists folders, and remembers what a store has told it, since each request to one is slow."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, Entry]] = {}

    def entries(self, folder: str, deep: bool = False) -> Iterator[Entry]:
        """Nothing if there is no such folder. `deep` says that all of its subfolders will be wanted too."""
        if not storage.is_remote(folder):
            return _scan(folder)
        if folder not in self._known:
            self._fetch(folder, deep)
        return iter(self._known[folder].values())

    def holds(self, folder: str, name: str) -> bool:
        """Whether a folder has this subfolder."""
        if not storage.is_remote(folder):
            return os.path.isdir(f"{folder}/{name}")
        try:
            if folder.startswith("s3") or folder in self._known:
                return any(entry.name == name and entry.file is None for entry in self.entries(folder))
            return bool(storage.list_folder(f"{folder}/{name}"))  # GCS would list the whole folder in depth
        except RunError as error:  # a user may be allowed to list a partition, but not what lies above it
            if re.search("ACCESS_DENIED|PERMISSION_DENIED|status 403", str(error)):
                return False
            raise

    def _fetch(self, folder: str, deep: bool) -> None:
        scheme = folder.partition("://")[0]
        infos = storage.list_folder(folder, recursive=deep)
        self._known[folder] = {}
        for info in infos:
            location = f"{scheme}://{info.path.rstrip('/')}"
            file = File(location, info.size, info.mtime_ns or 0) if info.is_file else None
            if deep and file is None:
                self._known.setdefault(location, {})
            while len(location) > len(folder):  # a store need not list the folders on the way
                location, _, name = location.rpartition("/")
                self._known.setdefault(location, {})[name if file else f"{name}/"] = Entry(name, file)
                file = None


def _scan(folder: str) -> Iterator[Entry]:
    try:
        with os.scandir(folder or "/") as entries:
            for entry in entries:
                if entry.is_dir():
                    yield Entry(entry.name, None, entry.is_symlink())
                elif entry.name[0] not in "._":  # a marker's size is never needed
                    yield Entry(entry.name, _described(entry, f"{folder}/{entry.name}"), entry.is_symlink())
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}. Check its permissions.") from None


def _described(entry: os.DirEntry, location: str) -> File:
    try:
        status = entry.stat()
    except OSError as error:
        raise InputError(f"{location} cannot be read: {error.strerror}. If it is a broken link, remove it.") from None
    if not entry.is_file():
        raise InputError(f"{location} is a pipe or a device, not a file. Move it out of the folder.")
    return File(location, status.st_size, status.st_mtime_ns)
