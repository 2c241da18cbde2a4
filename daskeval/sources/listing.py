"""From paths, folders, globs and URLs to a sorted list of data files."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from daskeval import storage
from daskeval.errors import InputError
from daskeval.sources.files import SECOND, File, LogEntry, folder_keys, key_of, look_up
from daskeval.sources.folders import BLANK_NAMES, Entry, Folders, is_hidden_folder, normalised, real_location
from daskeval.sources.formats.detection import format_by_name
from daskeval.sources.lakes import LakeFolder, Lakes
from daskeval.sources.strays import is_marker, refuse_strays

MOST_FILES = 2_000_000

_BOOKKEEPING = ("_temporary", "_delta_log", "_spark_metadata", "_change_data", "_daskeval")
_SETTLING = 1.2  # seconds
_WILDCARD = re.compile(r"[*?\[]")
_UNREACHABLE_KEY = re.compile(r"://.*/\.{0,2}/", re.DOTALL)


class NothingFound(InputError):
    """A path leads to no data files."""


def has_files(path: str) -> bool:
    try:
        return bool(Listing([path]).files)
    except NothingFound:
        return False


def let_settle(files: Sequence[File]) -> None:
    """Wait for a new file's second to pass, so that a rewrite shows where times are in whole seconds, as on S3."""
    newest = max((file.modified for file in files if file.modified % SECOND == 0), default=0)
    wait = newest / SECOND + _SETTLING - time.time()
    if 0 < wait < 2 * _SETTLING:  # a longer one means that the clocks disagree
        time.sleep(min(wait, _SETTLING))


def _is_visible(entry: Entry) -> bool:
    return not (is_marker(entry.name) if entry.file else is_hidden_folder(entry.name))


def _chosen(entries: list[Entry], pattern: str) -> list[Entry]:
    """Return the entries that one name of a glob matches."""
    exact = [entry for entry in entries if entry.name == pattern]
    if exact:
        return exact
    visible = [entry for entry in entries if _is_visible(entry)]
    literal = pattern.replace("[", "[[]")  # brackets are more often part of a name than a set
    chosen = [entry for entry in visible if fnmatchcase(entry.name, literal)]
    return chosen or [entry for entry in visible if fnmatchcase(entry.name, pattern)]


class Listing:
    """A listing is one search for files. `may_match(key, value)` says whether a folder key is worth opening."""

    def __init__(self, paths: Sequence[str], may_match: Callable[[str, str | None], bool] | None = None) -> None:
        self._may_match = may_match
        self._deep = may_match is None  # no folder will be left out, so a store may list them all at once
        self._folders = Folders()
        self._lakes = Lakes(self._folders)
        self._found: dict[str, File] = {}  # by real location, so that a file that is reached twice counts once
        self._matches = 0  # which include those that a log or a folder key rules out
        self.pruned: set[str] = set()  # the keys on which folders were left out
        for path in paths:
            self._add_path(path, among_others=len(paths) > 1)
        if not self._found and not self.pruned:
            raise NothingFound(
                f"{storage.redacted(paths[0])} holds no data files but old or uncommitted ones. Check the path."
            )
        self.files = sorted(self._found.values())
        refuse_strays(self.files)

    def _add_path(self, path: str, among_others: bool) -> None:
        """Add what one of the user's paths leads to. Among others it may be a marker, as from a shell's `folder/*`."""
        location = normalised(path)
        folder, _, name = location.rpartition("/")
        if among_others and name in _BOOKKEEPING:
            return
        before = self._matches
        file = self._file_at(location)
        is_folder = not file and self._is_folder(location)
        metadata = self._lakes.iceberg_metadata(location, bool(file)) if file or is_folder else None
        if metadata:
            self._add_iceberg(metadata)
        elif file:
            if among_others and is_marker(name) and not format_by_name(name)[0]:
                return
            self._add_matches(folder, [Entry(name, file, os.path.islink(location))])
        elif is_folder:
            if self._admits(location):
                self._walk(location, real_location(location), ())
        elif os.path.exists(location):
            raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file first.")
        elif not self._add_glob(location):
            raise NothingFound(f"{storage.redacted(path)}: no such file or folder. Check the path.")
        if self._matches == before:
            raise NothingFound(f"{storage.redacted(path)} holds no data files. Check the path.")

    def _file_at(self, location: str) -> File | None:
        seems_folder = storage.is_remote(location) and "." not in location.rpartition("/")[2]
        if seems_folder and self._is_folder(location):  # listing it first saves two requests
            return None
        return look_up(location)

    def _is_folder(self, location: str) -> bool:
        return os.path.isdir(location) or any(self._folders.entries(location, self._deep))

    def _add_glob(self, location: str) -> bool:
        """Add what a glob matches, and tell whether that was anything at all."""
        wildcard = _WILDCARD.search(location)
        if not wildcard:
            return False
        base = location[: location.rindex("/", 0, wildcard.start())]
        patterns = location[len(base) + 1 :].split("/")
        before = self._matches
        matches = list(self._expand(base, patterns))
        lake_folders = [self._lake_folder(folder, real_location(folder)) for folder, _ in matches]
        if any(lake_folders):  # a log may list files that were committed after their folders were listed
            self._folders.forget()
            matches = list(self._expand(base, patterns))
        for folder, entries in matches:
            self._add_matches(folder, entries)
        return bool(matches) or self._matches > before

    def _expand(self, folder: str, patterns: list[str]) -> Iterator[tuple[str, list[Entry]]]:
        """Yield each folder in which the last name of a glob matches something, with what it matches."""
        pattern, *rest = patterns
        entries = list(self._folders.entries(folder))
        for entry in entries:
            if entry.name in BLANK_NAMES:  # its writer meant this very folder
                yield from self._expand(f"{folder}/{entry.name}", patterns)
        chosen = _chosen(entries, pattern)
        if not rest:
            if chosen:
                yield folder, chosen
            return
        is_any_depth = pattern == "**"
        if is_any_depth:
            yield from self._expand(folder, rest)
        for entry in chosen:
            if entry.file is None and not (is_any_depth and entry.is_link) and self._admits_name(folder, entry.name):
                yield from self._expand(f"{folder}/{entry.name}", patterns if is_any_depth else rest)

    def _add_matches(self, folder: str, entries: list[Entry]) -> None:
        if self._admits(folder):
            self._add_entries(folder, real_location(folder), entries, ())

    def _walk(self, folder: str, real: str, above: tuple[str, ...]) -> None:
        """Add all the files below a folder. `real` is its location without links, and `above` those that led to it."""
        if real in above:  # a link that leads back
            return
        entries = self._folders.entries(folder, self._deep)
        lake_folder = self._lake_folder(folder, real)
        if lake_folder:
            self._add_logged(folder, real, lake_folder)
        else:
            self._add_entries(folder, real, filter(_is_visible, entries), above)

    def _add_entries(self, folder: str, real: str, entries: Iterable[Entry], above: tuple[str, ...]) -> None:
        lake_folder = self._lake_folder(folder, real)
        subfolders = []
        for entry in entries:
            if entry.file is None:
                subfolders.append(entry)
            elif entry.is_link and not lake_folder:
                target = real_location(entry.file.location)
                self._add_file(entry.file, target, self._lakes.find(target.rpartition("/")[0]))
            else:
                self._add_file(entry.file, f"{real}/{entry.name}", lake_folder)
        for entry in sorted(subfolders, key=lambda entry: (entry.is_link, entry.name)):
            if self._admits_name(folder, entry.name):
                subfolder = f"{folder}/{entry.name}"
                target = real_location(subfolder) if entry.is_link else f"{real}/{entry.name}"
                self._walk(subfolder, target, (*above, real))

    def _add_file(self, file: File, real: str, lake_folder: LakeFolder | None) -> None:
        """Keep a file that was found in a folder, unless a log says that it is old or uncommitted."""
        self._matches += 1
        if lake_folder is None:
            if self._lakes.is_committed(real):
                self._keep(file, real)
            return
        lake_folder.check_belongs()
        logged = lake_folder.entry(real.rpartition("/")[2])
        if logged is not None and self._admits_keys(logged.keys):
            self._keep(file._replace(logged=logged), real)

    def _add_logged(self, folder: str, real: str, lake_folder: LakeFolder) -> None:
        """Keep the files that a log lists below a folder. Whatever is committed meanwhile makes no difference."""
        self._matches += 1
        lake_folder.check_belongs()
        for path, logged in lake_folder.live_files():
            keys = folder_keys(path.rpartition("/")[0]) | dict(logged.keys)
            if self._admits_keys(keys.items()):
                self._keep_logged(f"{folder}/{path}", f"{real}/{path}", logged)

    def _add_iceberg(self, metadata: str) -> None:
        self._matches += 1
        for location, logged in self._lakes.iceberg_files(metadata).items():
            if self._admits_keys(logged.keys):
                self._keep_logged(location, real_location(location), logged)

    def _keep_logged(self, location: str, real: str, logged: LogEntry) -> None:
        file = self._folders.file(location)
        if file is None:
            raise InputError(
                f"{storage.redacted(location)} is missing from its table, though its log lists it. Restore it."
            )
        self._keep(file._replace(logged=logged), real)

    def _keep(self, file: File, real: str) -> None:
        if _UNREACHABLE_KEY.search(file.location):
            raise InputError(
                f"{file.origin} cannot be read, because its key holds //, /./ or /../. Copy it to a plain key, and "
                "remove it."
            )
        if real not in self._found or real == file.location:
            self._found[real] = file
        if len(self._found) > MOST_FILES:
            raise InputError(
                f"The input has more than {MOST_FILES:,} files. Is the path too wide, or is it partitioned by a row "
                "id? Name fewer folders, narrow it with --where on a folder's key, or compact the files."
            )

    def _lake_folder(self, folder: str, real: str) -> LakeFolder | None:
        """Find a folder's table. A link may lead into one, or from within one to another disk."""
        return self._lakes.find(real) or self._lakes.find(folder)

    def _admits(self, folder: str) -> bool:
        """Tell whether `--where` may match rows below a folder, by every key in its path."""
        names = folder.split("/")
        return all(self._admits_name("/".join(names[:depth]), name) for depth, name in enumerate(names))

    def _admits_name(self, parent: str, name: str) -> bool:
        key = key_of(name)
        if self._may_match is None or key is None or self._may_match(*key):
            return True
        if self._lake_folder(parent, real_location(parent)):  # where the log decides, and not the name
            return True
        return self._admits_keys([key])

    def _admits_keys(self, keys: Iterable[tuple[str, str | None]]) -> bool:
        """Tell whether `--where` may match rows that have these keys, and note the key that rules them out."""
        for key, value in keys:
            if self._may_match and not self._may_match(key, value):
                self.pruned.add(key)
                self._matches += 1
                return False
        return True
