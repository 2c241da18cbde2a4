"""Files that lie among the data and are not part of it: markers, unfinished files and backup copies."""

import re
from collections.abc import Collection, Iterator, Sequence

from daskeval import storage
from daskeval.errors import InputError
from daskeval.sources.files import File, key_of
from daskeval.sources.folders import parent_of
from daskeval.sources.formats.detection import COMPRESSION_SUFFIXES

_NOT_DATA = re.compile(
    r"(readme|license|licence|notice)(\.txt)?|thumbs\.db|desktop\.ini|success|manifest(\.json)?|~\$.*"
    r"|.*(\.(md|rst|crc|md5|sha1|sha256)|_\$folder\$)",
    re.IGNORECASE | re.DOTALL,
)
_UNFINISHED = (".tmp", ".temp", ".inprogress", "._COPYING_", ".part", ".partial", ".filepart", ".crdownload")
_BACKUP_SUFFIXES = (".bak", ".backup", ".bkp", ".old", ".orig", ".save", "~")

# What people and programs add to a name when they copy it.
_COPY_MARK = re.compile(
    rf"""
    ^(copy|backup)(\ of\ |[_-])
    | (
        [ _.-]+(copy|backup|bak|bkp|old|orig)[ _.-]?[\d_-]*(\(\d+\))?
        | \ ?\((\d+|(another\ )?copy|[^)]*conflicted\ copy[^)]*)\)
        | \.sync-conflict-[\w-]+
    )(?=\.|$)
    | \.({"|".join(COMPRESSION_SUFFIXES)})$
    | ~$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BACKUP_FOLDER = re.compile(r"backups?|bak|old|archived?", re.IGNORECASE)
_REMEDY = "Move it away, or rename it if it holds other rows."


def is_marker(name: str) -> bool:
    """Tell whether a file is one that writers and people leave beside the data, like `_SUCCESS` or a README."""
    return name[0] in "._" or _NOT_DATA.fullmatch(name) is not None


def refuse_strays(files: Sequence[File]) -> None:
    """Refuse files whose rows would be incomplete, or counted twice."""
    for file in files:
        if file.location.endswith(_UNFINISHED):
            raise InputError(f"{file.origin} looks half written. Wait for its writer, or remove it.")
    locations = dict.fromkeys(file.location for file in files)
    for copy, original in _copies(locations):
        raise InputError(
            f"{storage.redacted(copy)} looks like a copy of {storage.redacted(original)}, so rows would count twice. "
            + _REMEDY
        )
    backups = [file for file in files if file.location.lower().endswith(_BACKUP_SUFFIXES)]
    if 0 < len(backups) < len(files):
        raise InputError(f"{backups[0].origin} looks like a backup copy. {_REMEDY}")


def _copies(locations: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield each file or folder that is named as a copy of another in the input, with that other."""
    folders = _folders_of(locations)
    for folder in folders:
        name = folder.rpartition("/")[2]
        original = _unmarked(folder)
        if original != folder and original in folders:
            is_category = key_of(name) and not original[-1].isdigit()  # like model=a_old, and unlike dt=2027-01-31_old
            if not is_category:
                yield folder, original
    backup_folders = {folder for folder in folders if _BACKUP_FOLDER.fullmatch(folder.rpartition("/")[2])}
    for location in locations:
        folder, _, name = location.rpartition("/")
        original = f"{parent_of(folder)}/{name}" if folder in backup_folders else _unmarked(location)
        if original != location and original in locations:
            yield location, original


def _unmarked(location: str) -> str:
    folder, _, name = location.rpartition("/")
    return f"{folder}/{_COPY_MARK.sub('', name, count=1)}"


def _folders_of(locations: Collection[str]) -> dict[str, None]:
    """Return, in order, every folder that holds one of these files at any depth."""
    folders: dict[str, None] = {}
    for location in locations:
        folder = parent_of(location)
        while folder and folder not in folders:
            folders[folder] = None
            folder = parent_of(folder)
    return folders
