"""Shares files out into partitions, from their names and sizes alone."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from zlib import crc32

import numpy as np

from daskeval import storage
from daskeval.sources.files import File
from daskeval.sources.formats.detection import format_by_name

_MB = 1 << 20
_PARTITION_BYTES = (32 * _MB, 64 * _MB, 128 * _MB, 256 * _MB)  # coarse, so that a growing folder keeps its partitions
_PARTITIONS_PER_GROUP = 16
_FILE_COST = _MB // 32  # opening a file takes about as long as reading this much
_INFLATION = 4  # what a byte of compressed text costs
_REMOTE_SCALE = 4  # a partition begins with three requests in a row, which nothing hides
_SMALL_FOLDER = 4 * _MB
_FEW_FOLDERS = 100  # up to here, a task for each costs little, and lets the cache keep each by itself
_GOLDEN_RATIO = np.uint32(0x9E3779B1)  # scatters the checksums of similar names


class Share(NamedTuple):
    """A share is several whole files, or one part of one file."""

    files: Sequence[File]
    part: int = 0
    parts: int = 1


def share_out(
    files: Sequence[File], is_splittable: Callable[[File], bool], scale: int, unread: int = 1
) -> Iterator[Share]:
    """Yield shares of `scale` times the usual size. A file holds `unread` times the bytes that will be read from it."""
    for group, costs in _groups(files, unread):
        totals = np.cumsum([0, *costs])
        limit = scale * _partition_bytes(totals[-1], storage.is_remote(group[0].location))
        for first, last in _ranges(group, totals, limit):
            file = group[first]
            parts = 1 << (max(file.size - 1, 0) // unread // limit).bit_length()  # a power of two shares out evenly
            if parts > 1 and is_splittable(file):
                yield from (Share((file,), part, parts) for part in range(parts))
            else:
                yield Share(tuple(group[first:last]))


def _groups(files: Sequence[File], unread: int) -> Iterator[tuple[list[File], list[int]]]:
    """Yield the runs of files that may share partitions, with the cost of each file.

    A large folder is a group by itself, so that it has the same partitions in every window of days that it is part of.
    Where there are many folders, neighbours that are small make one group.
    """
    folders = [list(run) for _, run in groupby(files, key=lambda file: file.folder)]
    group: list[File] = []
    group_costs: list[int] = []
    was_small = False
    for folder in folders:
        costs = [_cost(file, unread) for file in folder]
        is_small = len(folders) > _FEW_FOLDERS and sum(costs) < _SMALL_FOLDER
        if group and not (is_small and was_small and _are_stored_alike(group[0], folder[0])):
            yield group, group_costs
            group = []
            group_costs = []
        group += folder
        group_costs += costs
        was_small = is_small
    if group:
        yield group, group_costs


def _are_stored_alike(one: File, other: File) -> bool:
    return storage.is_remote(one.location) == storage.is_remote(other.location)


def _cost(file: File, unread: int) -> int:
    _, compression = format_by_name(file.name)
    inflation = _INFLATION if compression else 1
    return file.size // unread * inflation + _FILE_COST


def _partition_bytes(group_cost: int, is_remote: bool) -> int:
    largest = _PARTITION_BYTES[-1]
    size = next((size for size in _PARTITION_BYTES if size * _PARTITIONS_PER_GROUP >= group_cost), largest)
    return min(_REMOTE_SCALE * size, largest) if is_remote else size


def _ranges(files: list[File], totals: np.ndarray, limit: int) -> Iterator[tuple[int, int]]:
    """Cut again and again before the path with the lowest hash, so that a new file moves only the cuts beside it."""
    root = files[0].folder  # is left out of the hashes, so that they do not depend on where the data set lies
    while root and not files[-1].location.startswith(f"{root}/"):
        root = root.rpartition("/")[0]
    checksums = [crc32(file.location.removeprefix(f"{root}/").encode(errors="replace")) for file in files]
    hashes = np.array(checksums, np.uint32) * _GOLDEN_RATIO
    pending = [(0, len(files))]
    while pending:
        first, last = pending.pop()
        if last - first == 1 or totals[last] - totals[first] <= limit:
            yield first, last
        else:
            cut = first + 1 + int(hashes[first + 1 : last].argmin())
            pending += [(cut, last), (first, cut)]
