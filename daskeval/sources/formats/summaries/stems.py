"""Searches raw delimited text for the short cells that hold any of a few stems, in any letter case."""

from functools import lru_cache

import numpy as np

from daskeval.compiled import inline, kernel, pooled
from daskeval.compiled.instructions import item
from daskeval.sources.formats.scanning import PaddedBytes, is_line_end

_STEM_BYTES = 3
_LOWER_CASE = 0x20  # the bit that makes a Latin letter small
_FIRST_NON_ASCII = 0x80
_STRETCH = 1024  # bytes that are tested at once, on vectors
_LONGEST_CELL = 64


@inline
def _starts_with(data: np.ndarray, at: int, first: int, second: int, third: int) -> bool:
    return (
        (np.uint8(item(data, at) | _LOWER_CASE) == first)
        & (np.uint8(item(data, at + 1) | _LOWER_CASE) == second)
        & (np.uint8(item(data, at + 2) | _LOWER_CASE) == third)
    )


@inline
def _cell_around(data: np.ndarray, at: int, separator: int) -> tuple[int, int]:
    """Find the ends of a cell, but give up once it is too long."""
    start = at
    while start > max(at - _LONGEST_CELL, 0):
        if item(data, start - 1) == separator or is_line_end(item(data, start - 1)):
            break
        start -= 1
    end = at
    while end <= start + _LONGEST_CELL and item(data, end) != separator and not is_line_end(item(data, end)):
        end += 1
    return start, end


@kernel
def _find(data: np.ndarray, size: int, stems: np.ndarray, separator: int, found: np.ndarray) -> int:
    """Fill `found` with the start and the length of each cell, as far as it has room, and count them."""
    count = 0
    for first_byte in range(0, size, _STRETCH):
        stop = min(first_byte + _STRETCH, size)
        highest = np.uint8(0)
        for at in range(first_byte, stop):
            highest |= np.uint8(item(data, at))
        for stem in range(len(stems)):
            first, second, third = stems[stem, 0], stems[stem, 1], stems[stem, 2]
            if first >= _FIRST_NON_ASCII > highest:
                continue
            is_there = False
            for at in range(first_byte, stop):
                is_there |= _starts_with(data, at, first, second, third)
            if not is_there:
                continue
            for at in range(first_byte, stop):
                if _starts_with(data, at, first, second, third) and count < found.shape[1]:
                    start, end = _cell_around(data, at, separator)
                    found[0, count] = start
                    found[1, count] = end - start
                    count += end - start <= _LONGEST_CELL
    return count


@lru_cache(8)
def _as_table(stems: frozenset[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(sorted(stems)), np.uint8).reshape(-1, _STEM_BYTES) | _LOWER_CASE


def find_cells(rows: PaddedBytes, stems: frozenset[bytes], separator: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and the length of each short cell that holds a stem, in no order. Each stem has three bytes."""
    size = len(rows.data)
    found = pooled((2, size // _STEM_BYTES + 1), np.int32)
    count = _find(rows.padded, size, _as_table(stems), ord(separator), found)
    return found[0, :count], found[1, :count]
