"""Shares files out into packs, from their names and sizes alone."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from zlib import crc32

import numpy as np

from daskeval import storage
from daskeval.sources.files import File, format_by_name

_MB = 1 << 20
_PACK_SIZES = (32 * _MB, 64 * _MB, 128 * _MB, 256 * _MB)  # coarse steps, so that a growing folder keeps its packs
_PACKS_PER_FOLDER = 16
_FILE_COST = _MB // 32  # opening a file takes about as long as reading this much
_INFLATION = 4  # what a byte of compressed text costs
_REMOTE_SCALE = 4  # a pack begins with three requests in a row, which nothing hides


class Share(NamedTuple):
    """Whole files, or one part of one file."""

    files: Sequence[File]
    part: int = 0
    parts: int = 1


def share_out(
    files: Sequence[File], is_splittable: Callable[[File], bool], scale: int, unread: int = 1
) -> Iterator[Share]:
    """A file holds `unread` times the bytes that will be read from it."""
    for _, group in groupby(files, key=lambda file: file.folder):
        folder = list(group)
        costs = np.cumsum([0, *(_cost(file, unread) for file in folder)])
        fitting = (size for size in _PACK_SIZES if size * _PACKS_PER_FOLDER >= costs[-1])
        limit = scale * next(fitting, _PACK_SIZES[-1])
        if storage.is_remote(folder[0].location):
            limit = min(_REMOTE_SCALE * limit, scale * _PACK_SIZES[-1])
        for first, last in _ranges(folder, costs, limit):
            file = folder[first]
            parts = 1 << (max(file.size - 1, 0) // unread // limit).bit_length()  # a power of two shares out evenly
            if parts > 1 and is_splittable(file):
                yield from (Share((file,), part, parts) for part in range(parts))
            else:
                yield Share(tuple(folder[first:last]))


def _cost(file: File, unread: int) -> int:
    return file.size // unread * (_INFLATION if format_by_name(file.name)[1] else 1) + _FILE_COST


def _ranges(files: list[File], costs: np.ndarray, limit: int) -> Iterator[tuple[int, int]]:
    """Cut again and again before the name with the lowest hash, so that a new file moves only the cuts beside it."""
    hashes = np.array([crc32(file.name.encode(errors="replace")) for file in files], np.uint32) * np.uint32(0x9E3779B1)
    pending = [(0, len(files))]
    while pending:
        first, last = pending.pop()
        if last - first == 1 or costs[last] - costs[first] <= limit:
            yield first, last
        else:
            cut = first + 1 + int(hashes[first + 1 : last].argmin())
            pending += [(cut, last), (first, cut)]
