"""From paths, folders, globs and URLs to a sorted list of data files."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from daskeval import storage
from daskeval.errors import InputError
from daskeval.sources.files import File, format_by_name, key_of, look_up
from daskeval.sources.folders import Entry, Folders, normalised
from daskeval.sources.lakes import live_files

MOST_FILES = 2_000_000

_NOT_DATA = re.compile(
    r"(readme|license|licence|notice)(\.txt)?|thumbs\.db|desktop\.ini|success|manifest(\.json)?|~\$.*"
    r"|.*(\.(md|rst|crc|md5|sha1|sha256)|_\$folder\$)",
    re.IGNORECASE | re.DOTALL,
)
_UNFINISHED = (".tmp", ".inprogress", "._COPYING_", ".part", ".partial", ".crdownload")
_BOOKKEEPING = ("_temporary", "_delta_log", "_spark_metadata", "_change_data", "_daskeval")
_SETTLING = 1.2  # seconds
_WILDCARD = re.compile(r"[*?\[]")


class NothingFound(InputError):
    """A path leads to no data files."""


def has_files(path: str) -> bool:
    try:
        return bool(Listing([path]).files)
    except NothingFound:
        return False


def let_settle(files: Sequence[File]) -> None:
    """S3 and some disks keep times in whole seconds. Wait for a new file's second to pass, so that a rewrite shows."""
    newest = max((file.modified for file in files if file.modified % 10**9 == 0), default=0) / 10**9
    if 0 < (wait := newest + _SETTLING - time.time()) < 2 * _SETTLING:
        time.sleep(min(wait, _SETTLING))


def _is_skipped(name: str, is_folder: bool) -> bool:
    if is_folder:
        return name[0] == "." or (name[0] == "_" and not key_of(name))
    return name[0] in "._" or bool(_NOT_DATA.fullmatch(name))


class Listing:
    """One search for files. `may_match(key, value)` says whether a `key=value` folder is worth opening."""

    def __init__(self, paths: Sequence[str], may_match: Callable[[str, str | None], bool] | None = None) -> None:
        self._may_match = may_match
        self._folders = Folders()
        self._found: dict[str, File] = {}  # by real path, so that a file that is reached twice counts once
        self._tables: dict[str, set[str] | None] = {}
        self._walked: set[str] = set()  # the folders of tables
        self._matches = 0
        self.pruned: set[str] = set()  # the keys on which folders were left out
        for path in paths:
            before = self._matches
            if not self._add(path, among_others=len(paths) > 1) and self._matches == before:
                raise NothingFound(f"{storage.redacted(path)} holds no data files. Check the path.")
        self.files = sorted(self._found.values())
        self._check_tables()

    def _check_tables(self) -> None:
        """Within the folders that were searched, every file that a log lists must be there."""
        if listed := set().union(*filter(None, self._tables.values())):
            for location in sorted(listed - {file.location for file in self.files}):
                folder = location.rpartition("/")[0]
                above = (folder[: slash.start()] for slash in re.finditer("/|$", folder))
                if not self._walked.isdisjoint(above) and self._admits(folder):
                    raise InputError(
                        f"{storage.redacted(location)} is missing from its table, though its log lists it. Restore it."
                    )

    def _add(self, path: str, among_others: bool) -> bool:
        """Returns whether the path is a marker, as a shell's `folder/*` names beside the data."""
        location = normalised(path)
        folder, _, name = location.rpartition("/")
        if among_others and name in _BOOKKEEPING:
            return True
        deep = self._may_match is None
        seems_folder = storage.is_remote(location) and "." not in name  # so listing it first saves two requests
        if not (seems_folder and any(self._folders.entries(location, deep))) and (file := look_up(location)):
            if among_others and _is_skipped(name, False) and not format_by_name(name)[0]:
                return True
            self._add_matches(folder, [Entry(name, file, os.path.islink(location))])
            return among_others and self._live_files(folder) is not None
        if os.path.isdir(location) or any(self._folders.entries(location, deep)):
            if self._admits(location):
                self._walk(location, self._live_files(location), ())
        elif os.path.exists(location):
            raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file first.")
        elif not self._glob(location):
            raise NothingFound(f"{storage.redacted(path)}: no such file or folder. Check the path.")
        return False

    def _glob(self, location: str) -> bool:
        if not (wildcard := _WILDCARD.search(location)):
            return False
        base = location[: location.rindex("/", 0, wildcard.start())]
        before, matched = self._matches, False
        for folder, entries in self._expand(base, location[len(base) + 1 :].split("/")):
            matched |= bool(entries)
            self._add_matches(folder, entries)
        return matched or self._matches > before

    def _expand(self, folder: str, patterns: list[str]) -> Iterator[tuple[str, list[Entry]]]:
        pattern, *rest = patterns
        entries = list(self._folders.entries(folder))
        chosen = [entry for entry in entries if entry.name == pattern]
        visible = [entry for entry in entries if not _is_skipped(entry.name, entry.file is None)]
        for form in (pattern.replace("[", "[[]"), pattern):  # brackets are more often part of a name than a set
            chosen = chosen or [entry for entry in visible if fnmatchcase(entry.name, form)]
        if not rest:
            yield folder, chosen
            return
        if pattern == "**":
            yield from self._expand(folder, rest)
        for entry in chosen:
            if entry.file is None and not (pattern == "**" and entry.is_link) and self._admits(entry.name):
                yield from self._expand(f"{folder}/{entry.name}", patterns if pattern == "**" else rest)

    def _add_matches(self, folder: str, entries: list[Entry]) -> None:
        if entries and self._admits(folder):
            self._add_entries(folder, iter(entries), self._live_files(folder), ())

    def _walk(self, folder: str, live: set[str] | None, above: tuple[str, ...]) -> None:
        if live is not None:
            self._walked.add(folder)
        entries = self._folders.entries(folder, deep=self._may_match is None)
        self._add_entries(folder, (e for e in entries if not _is_skipped(e.name, e.file is None)), live, above)

    def _add_entries(
        self, folder: str, entries: Iterator[Entry], live: set[str] | None, above: tuple[str, ...]
    ) -> None:
        real = folder if storage.is_remote(folder) else os.path.realpath(folder or "/").rstrip("/")
        if real in above:  # a link that leads back
            return
        subfolders = []
        for entry in entries:
            if entry.file is None:
                subfolders.append(entry)
            elif live is not None and entry.file.location not in live:
                self._matches += 1
            else:
                location = entry.file.location
                known_as = location if real == folder else f"{real}/{entry.name}"
                self._keep(entry.file, os.path.realpath(location) if entry.is_link else known_as)
        for entry in sorted(subfolders, key=lambda entry: (entry.is_link, entry.name)):
            if self._admits(entry.name):
                subfolder = f"{folder}/{entry.name}"
                self._walk(subfolder, self._table_at(subfolder) if live is None else live, (*above, real))

    def _keep(self, file: File, real: str) -> None:
        if file.location.endswith(_UNFINISHED):
            raise InputError(f"{file.origin} looks half written. Wait for its writer, or remove it.")
        self._matches += 1
        if real not in self._found or real == file.location:
            self._found[real] = file
        if len(self._found) > MOST_FILES:
            raise InputError(
                f"The input has more than {MOST_FILES:,} files. Is the path too wide, or is it partitioned by a row "
                "id? Name fewer folders, narrow it with --where on a folder's key, or compact the files."
            )

    def _admits(self, folder: str) -> bool:
        if self._may_match:
            for key, value in filter(None, map(key_of, folder.split("/"))):
                if not self._may_match(key, value):
                    self.pruned.add(key)
                    self._matches += 1
                    return False
        return True

    def _table_at(self, folder: str) -> set[str] | None:
        if folder not in self._tables:
            self._tables[folder] = live_files(folder, self._folders)
        return self._tables[folder]

    def _live_files(self, folder: str) -> set[str] | None:
        """If the folder is a table with a log, or a partition of one, the files that the log lists."""
        live = self._table_at(folder)
        parent, _, name = folder.rpartition("/")
        is_partition = key_of(name) or name == "data"
        if live is None and is_partition and not parent.endswith(":/"):
            return self._live_files(parent)
        return live
