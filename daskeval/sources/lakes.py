"""Table formats, whose folders also hold old and uncommitted rows. Only their logs tell which files count."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import count
from typing import NamedTuple
from urllib.parse import unquote

from daskeval import storage
from daskeval.errors import InputError
from daskeval.sources.delta import EXPORT, delta_files
from daskeval.sources.files import File, LogEntry, key_of
from daskeval.sources.folders import COMMITTED, STARTED, Folders, is_hidden_folder, parent_of, real_location

_DELTA_LOG = "_delta_log"
_SPARK_LOG = "_spark_metadata"
_HUDI_LOG = ".hoodie"
_ICEBERG_LOG = "metadata"
_PAIMON_LOG = "manifest"
_LOG_FOLDERS = (_DELTA_LOG, _SPARK_LOG, _HUDI_LOG, _ICEBERG_LOG, _PAIMON_LOG)

# The formats that are refused, by the folder of their log and the name of a file in it.
_REFUSED = {
    _HUDI_LOG: ("a Hudi table", re.compile(r".*")),
    _PAIMON_LOG: ("a Paimon table", re.compile(r"manifest-list-[0-9a-f-]+")),
}
_WRITERS_NOTES = {
    b"iceberg.schema": "an Iceberg table",
    b"hoodie_min_record_key": "a Hudi table",
    b"hive.acid.key.index": "a transactional Hive table",
}
_ICEBERG_METADATA = re.compile(r"(v\d+|\d+-[\w-]+)(\.gz)?\.metadata\.json(\.gz)?")
_METADATA_SUFFIXES = (".metadata.json", ".gz.metadata.json", ".metadata.json.gz")
_VERSION_HINT = "version-hint.text"
_DUCKLAKE_NAME = re.compile(r"ducklake-[0-9a-f-]{36}(-delete)?\.parquet")
_RANDOM_PREFIX = re.compile(r"[A-Za-z0-9]{2}")  # which Delta may use in place of folder keys
_TRANSACTION = re.compile(r"-tid-(\d+)-")  # in the name of a part that Databricks wrote


def refuse_detached(file: File, notes: Sequence[bytes]) -> None:
    """Refuse a file that belongs to a table whose log lies elsewhere, by its name or by the notes in its footer."""
    formats = [_WRITERS_NOTES[note] for note in notes if note in _WRITERS_NOTES]
    if _DUCKLAKE_NAME.fullmatch(file.name):
        formats.append("a DuckLake table")
    if formats and not file.logged.columns:
        raise InputError(f"{file.origin} is part of {formats[0]}, whose files also hold old rows. {EXPORT}")


class LakeTable:
    """A lake table is a folder with a log, which lists its live files by their paths within it."""

    def __init__(self, root: str, files: dict[str, LogEntry]) -> None:
        self.origin = storage.redacted(root)
        self.files = files
        self._paths = sorted(files)

    def paths_under(self, prefix: str) -> Iterator[str]:
        for index in range(bisect_left(self._paths, prefix), len(self._paths)):
            if not self._paths[index].startswith(prefix):
                return
            yield self._paths[index]


class LakeFolder(NamedTuple):
    """A lake folder is the root of a table, or any folder below it."""

    table: LakeTable
    prefix: str  # its path within the table, with a slash after each name

    def live_files(self) -> Iterator[tuple[str, LogEntry]]:
        """Yield the live files at any depth, by their paths within this folder."""
        for path in self.table.paths_under(self.prefix):
            yield path.removeprefix(self.prefix), self.table.files[path]

    def entry(self, name: str) -> LogEntry | None:
        """Return what the log says of a file in this folder, or None if the file is not live."""
        return self.table.files.get(self.prefix + name)

    def check_belongs(self) -> None:
        """Refuse a folder that someone else has put among the table's, rather than leave its rows out."""
        names = self.prefix.split("/")[:-1]
        is_usual = all(key_of(name) or _RANDOM_PREFIX.fullmatch(name) for name in names)
        if not is_usual and not any(self.table.paths_under(self.prefix)):
            raise InputError(
                f"{self.table.origin}/{self.prefix} lies within a table whose log lists none of its files. "
                f"Name the table, {self.table.origin}, or move the folder out of it."
            )


class Lakes:
    """Finds the table that a folder belongs to, and reads each log once."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._found: dict[str, LakeFolder | None] = {}
        self._commits: dict[str, _Commits] = {}
        self._snapshots: dict[str, str] = {}  # the metadata file that was read in each folder

    def find(self, folder: str) -> LakeFolder | None:
        """Look for a log in this folder, and then in each one above it."""
        if folder not in self._found:
            self._folders.look_ahead(self._unsearched(folder), _LOG_FOLDERS)
            self._found[folder] = self._search(folder)
        return self._found[folder]

    def iceberg_metadata(self, location: str, is_file: bool) -> str | None:
        """Return the metadata file, if a location is one, or is the folder of a table that says which is current."""
        if is_file:
            return location if location.endswith(_METADATA_SUFFIXES) else None
        root = location.removesuffix(f"/{_ICEBERG_LOG}")
        names = self._folders.names_in(root, _ICEBERG_LOG)
        return _hinted(f"{root}/{_ICEBERG_LOG}", set(names)) if _VERSION_HINT in names else None

    def iceberg_files(self, metadata: str) -> dict[str, LogEntry]:
        """Return the live files of an Iceberg table, by their locations."""
        origin = storage.redacted(metadata)
        if self._snapshots.setdefault(real_location(metadata).rpartition("/")[0], metadata) != metadata:
            raise InputError(f"{origin} is one of several versions of an Iceberg table. Name only the current one.")
        if not find_spec("pyiceberg"):
            raise InputError(f"{origin} is an Iceberg table. To read its log: pip install 'daskeval[iceberg]'")
        from daskeval.sources.iceberg import iceberg_files

        return iceberg_files(metadata)

    def is_committed(self, location: str) -> bool:
        """Tell whether a file outside any table counts. It does, unless Databricks' markers beside it say otherwise."""
        folder, _, name = location.rpartition("/")
        transaction = _TRANSACTION.search(name)
        if not transaction:
            return True
        if folder not in self._commits:
            self._commits[folder] = _Commits(folder, self._folders)
        return self._commits[folder].include(name, transaction[1])

    def _unsearched(self, folder: str | None) -> Iterator[str]:
        while folder is not None and folder not in self._found:
            yield folder
            folder = parent_of(folder)

    def _search(self, folder: str) -> LakeFolder | None:
        files = self._logged_files(folder)
        if files is not None:
            return LakeFolder(LakeTable(folder, files), "")
        parent = parent_of(folder)
        name = folder.rpartition("/")[2]
        if parent is None or is_hidden_folder(name):  # tables leave hidden folders alone
            return None
        above = self.find(parent)
        return LakeFolder(above.table, f"{above.prefix}{name}/") if above else None

    def _logged_files(self, folder: str) -> dict[str, LogEntry] | None:
        """Return the live files, or None if the folder is not the root of a table."""
        if self._folders.has_subfolder(folder, _DELTA_LOG):
            return delta_files(folder)
        if any(map(_ICEBERG_METADATA.fullmatch, self._folders.names_in(folder, _ICEBERG_LOG))):
            raise InputError(
                f"{storage.redacted(folder)} is an Iceberg table, whose files also hold old rows. Name its current "
                f"{_ICEBERG_LOG}/*.metadata.json, which its catalog knows, or its folder if it has a {_VERSION_HINT}. "
                "Choose rows with --where."
            )
        for log, (what, sign) in _REFUSED.items():
            if any(map(sign.fullmatch, self._folders.names_in(folder, log))):
                raise InputError(f"{storage.redacted(folder)} is {what}, whose files also hold old rows. {EXPORT}")
        if self._folders.has_subfolder(folder, _SPARK_LOG):
            return dict.fromkeys(self._streamed_paths(folder), LogEntry())
        return None

    def _streamed_paths(self, root: str) -> Iterator[str]:
        """Yield the files that Spark's streaming sink committed. Its log has a line of JSON for each."""
        for entry in self._folders.entries(f"{root}/{_SPARK_LOG}"):
            if entry.file and entry.name.removesuffix(".compact").isdigit():
                for line in _content(entry.file).splitlines()[1:]:  # the first holds the format's version
                    try:
                        written = unquote(json.loads(line)["path"])
                    except (ValueError, KeyError, TypeError):
                        raise InputError(f"{entry.file.origin}: Spark's log is damaged. {EXPORT}") from None
                    yield _within(root, written)


def _hinted(folder: str, names: set[str]) -> str:
    """Find the metadata file that a hint names. It is written after a commit, so later versions are followed."""
    location = f"{folder}/{_VERSION_HINT}"
    hint = (storage.read_bytes(location) or b"").decode(errors="replace").strip()
    stems = (f"v{number}" for number in count(int(hint))) if hint.isdecimal() else [hint]
    current = None
    for stem in stems:
        found = names.intersection(stem + suffix for suffix in ("", *_METADATA_SUFFIXES))
        if not found:
            break
        current = min(found)
    if current is None:
        raise InputError(
            f"{storage.redacted(location)} names a version, {hint[:80]!r}, that its Iceberg table does not have. "
            "Name the table's current *.metadata.json."
        )
    return f"{folder}/{current}"


def _within(root: str, written: str) -> str:
    """Cut a path, as its writer saw it, down to its folder keys and its name, since the table may have been moved."""
    *above, path = written.split("/")
    while above and "=" in above[-1] and not root.endswith(f"/{above[-1]}"):
        path = f"{above.pop()}/{path}"
    return path


def _content(file: File) -> bytes:
    content = storage.read_bytes(file.location)
    if content is None:
        raise file.unsettled("vanished")
    return content


class _Commits:
    """Databricks marks in each folder when a write starts, and which parts it adds and removes when it commits."""

    def __init__(self, folder: str, folders: Folders) -> None:
        self._marked: set[str] = set()  # the numbers of the transactions
        self._added: set[str] = set()
        self._removed: set[str] = set()
        for entry in folders.entries(folder):
            if entry.file and entry.name.startswith((STARTED, COMMITTED)):
                self._marked.add(entry.name.rpartition("_")[2])
                if entry.name.startswith(COMMITTED):
                    self._read(entry.file)

    def _read(self, marker: File) -> None:
        try:
            commit = json.loads(_content(marker))
            self._added.update(commit["added"])
            self._removed.update(commit["removed"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{marker.origin} does not say which parts Databricks committed. Wait for its writer, or write the "
                "folder again."
            ) from None

    def include(self, name: str, transaction: str) -> bool:
        if name in self._removed:
            return False
        return name in self._added or transaction not in self._marked  # old markers are cleared away
