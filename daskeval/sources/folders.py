"""What a folder holds, on a disk or in an object store."""

import os
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from daskeval import storage
from daskeval.errors import InputError, RunError
from daskeval.sources.files import File, key_of, look_up
from daskeval.storage.locations import split

STARTED = "_started_"  # with a transaction's number, these two are Databricks' markers
COMMITTED = "_committed_"
BLANK_NAMES = ("", ".", "..")  # an object's key may hold them between two slashes, though no folder is called so

_FORBIDDEN = re.compile("ACCESS_DENIED|PERMISSION_DENIED|status 403|\\] 403")
_LISTINGS_AT_ONCE = 32


class Entry(NamedTuple):
    """An entry is a file or a subfolder."""

    name: str
    file: File | None  # None for a subfolder
    is_link: bool = False


def normalised(path: str) -> str:
    """Return an absolute path or a URL, with forward slashes and none at the end."""
    if not path:
        raise InputError("A path is empty. Name a file or a folder.")
    _, within = split(path)
    if storage.is_remote(path):
        scheme = path.partition("://")[0]
        return f"{scheme.lower()}://{within}"
    return within.replace(os.sep, "/")


def from_iceberg(written: str) -> str:
    """Return the location for a path in Iceberg's log, where `file:` has any slashes and nothing is percent-encoded."""
    return re.sub("^file:(//)?", "", written)


def real_location(location: str) -> str:
    """Return the location without symbolic links."""
    if storage.is_remote(location):
        return location
    return os.path.realpath(location or "/").replace(os.sep, "/").rstrip("/")


def parent_of(folder: str) -> str | None:
    """Return the folder above, or None at the top of a disk or a bucket."""
    parent, slash, _ = folder.rpartition("/")
    return parent if slash and not parent.endswith(":/") else None


def is_hidden_folder(name: str) -> bool:
    """Tell whether a folder is one in which writers keep their own things, like `_temporary`."""
    if name in BLANK_NAMES:
        return False
    return name[0] == "." or (name[0] == "_" and not key_of(name))


class Folders:
    """Lists folders, and remembers what a store has told it, since each request to one is slow."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, Entry]] = {}  # a subfolder's name ends in a slash, as a file may share it

    def entries(self, folder: str, deep: bool = False) -> Iterator[Entry]:
        """List a folder, which need not exist. `deep` says that all of its subfolders will be wanted too."""
        if not storage.is_remote(folder):
            return _scan(folder)
        return iter(self._listed(folder, deep).values())

    def file(self, location: str) -> File | None:
        """Find a file whose neighbours will be wanted too. It may be newer than the listing of its folder."""
        if storage.is_remote(location):
            folder, _, name = location.rpartition("/")
            entry = self._listed(folder).get(name)
            if entry:
                return entry.file
        return look_up(location)

    def has_subfolder(self, folder: str, name: str) -> bool:
        """Tell whether a folder has this subfolder, without listing the folder itself, which may be vast."""
        if not storage.is_remote(folder):
            return os.path.isdir(f"{folder}/{name}")
        if folder in self._known:
            return f"{name}/" in self._known[folder]
        return self._probe(f"{folder}/{name}")

    def names_in(self, folder: str, subfolder: str) -> list[str]:
        """Return the names in a subfolder that is not part of the input, and so may be absent or unreadable."""
        location = f"{folder}/{subfolder}"
        if not self.has_subfolder(folder, subfolder):
            return []
        if storage.is_remote(location):
            return list(self._listed(location))
        try:
            return os.listdir(location)
        except OSError:
            return []

    def look_ahead(self, folders: Iterable[str], names: Iterable[str]) -> None:
        """Ask a store at once for all that `has_subfolder` needs to know of these folders and names."""
        unlisted = [folder for folder in folders if storage.is_remote(folder) and folder not in self._known]
        if unlisted:
            subfolders = [f"{folder}/{name}" for name in names for folder in unlisted]
            with ThreadPoolExecutor(_LISTINGS_AT_ONCE) as threads:
                list(threads.map(self._probe, subfolders))

    def forget(self) -> None:
        self._known.clear()

    def _probe(self, folder: str) -> bool:
        try:
            return bool(self._listed(folder))
        except RunError as error:
            if not _FORBIDDEN.search(str(error)):
                raise
        self._known[folder] = {}  # a user may be allowed to list a folder, but not what lies above it
        return False

    def _listed(self, folder: str, deep: bool = False) -> dict[str, Entry]:
        if folder not in self._known:
            self._fetch(folder, deep)
        return self._known[folder]

    def _fetch(self, folder: str, deep: bool) -> None:
        infos = storage.list_folder(folder, recursive=deep)
        _, path = storage.filesystem(folder)
        locations = [folder + info.path.removeprefix(path) for info in infos]
        names = (location[len(folder) + 1 :] for location in locations)
        if not deep and any(name in BLANK_NAMES for name in names):  # such a subfolder cannot be asked for
            self._fetch(folder, deep=True)
            return
        self._known[folder] = {}
        for info, location in zip(infos, locations, strict=True):
            is_file = info.is_file and not location.endswith("/")
            file = File(location, info.size, info.mtime_ns or 0) if is_file else None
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
                elif entry.name[0] not in "._" or entry.name.startswith((STARTED, COMMITTED)):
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
