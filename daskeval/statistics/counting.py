"""The loops that count entries in a grid. They wait for memory more than they compute, so each fetches its cells ahead.

A lone segment has fine bins, many of which hold a single value, and each of those lies beside its counts. Many segments
share coarser bins. Nearly all their entries soon fall in the *bulk*, a run of neighbouring bins that all hold several
values, where there is nothing to look up or to note.
"""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import bits_of, inline, kernel, prefetch
from daskeval.compiled.factorizer import HashTable, number_of
from daskeval.compiled.instructions import lowest_bit
from daskeval.statistics.keys import shifted_key

BLOCK = 8192  # entries whose cells are found together
AHEAD = 512  # entries whose cells are on their way into the processor's cache
_LONE_BLOCK = 512
_MASK_BITS = 64
SHORTCUTS = 1 << 14  # far more than the pages that a grid has, so that few share one

# A single value is stored as its inverted bits. Then these two, which are those of NaNs, are free for other meanings.
EMPTY = 0
_SEVERAL = 1


class Layout(NamedTuple):
    """What a kernel needs to find a bin's place."""

    shift: int
    page_bits: int  # a page has 2 ** page_bits bins
    pages: HashTable
    offsets: np.ndarray  # from key to place, for the page that was last seen with these low bits


class Bulk(NamedTuple):
    """The longest run of bins that have several values, and whose places follow each other as their keys do."""

    first_key: int = 0
    first_place: int = 0
    bins: int = 0


@inline
def place_of(key: int, bins: int, layout: Layout) -> int:
    """Return a bin's place, which is below 0 if there is no room for its page."""
    page_bits = layout.page_bits & 63
    page = key >> page_bits
    shortcut = np.uint64(page & (SHORTCUTS - 1))
    place = key + layout.offsets[shortcut]
    if np.uint64(place) >= np.uint64(bins):  # another page's offset lands far outside the grid
        layout.offsets[shortcut] = (number_of(page, layout.pages) - page) << page_bits
        place = key + layout.offsets[shortcut]
    return int(place)


@inline
def joined(single_value: int, other: int) -> int:
    """Return a bin's single value once entries with the other one are added."""
    return other if (single_value == EMPTY) | (single_value == other) else _SEVERAL


@inline
def _as_single_value(score: float) -> int:
    return int(~bits_of(np.float64(score) + 0.0))  # the sum turns -0.0 into 0.0


@kernel
def count_alone(
    score: np.ndarray,
    tag: np.ndarray,
    weight: np.ndarray | None,
    layout: Layout,
    cells: np.ndarray,
    max_count: int | None,
    scratch: np.ndarray,
) -> int:
    """Do `Grid.count` for a lone segment. `max_count` is None if no counter can overflow."""
    places, values = scratch[0], scratch[1]
    for start in range(0, len(score), _LONE_BLOCK):
        scores = score[start : start + _LONE_BLOCK]
        for i in range(len(scores)):  # on its own, this loop uses vectors
            places[i] = shifted_key(np.float64(scores[i]), layout.shift)
            values[i] = _as_single_value(scores[i])

        for i in range(len(scores)):
            place = place_of(places[i], len(cells), layout)
            if place < 0:
                return start
            places[i] = place
            prefetch(cells, place)

        for i in range(len(scores)):
            row = np.uint64(start + i)
            cell = cells[np.uint64(places[i])]
            side = np.uint32(tag[row])
            if max_count is not None and cell["counts"][side] == max_count:
                return start + i
            cell["counts"][side] += np.uint32(1)
            cell["single_value"] = joined(cell["single_value"], values[i])
            if weight is not None:
                cell["weights"][side] += weight[row]
    return len(score)


@kernel
def count_by_segment(
    score: np.ndarray,
    tag: np.ndarray,
    weight: np.ndarray | None,
    group: np.ndarray | None,
    layout: Layout,
    bulk: Bulk,
    single_values: np.ndarray,
    cells: np.ndarray,
    max_count: int,
    scratch: np.ndarray,
) -> int:
    """Do `Grid.count` for many segments."""
    found = scratch[0]  # each entry's place, or its inverted key until that is known, and in the end its cell
    outsiders = scratch[1].view(np.uint64)
    bins = len(single_values)
    for start in range(0, len(score), BLOCK):
        scores = score[start : start + BLOCK]

        # Find the places in the bulk.
        for i in range(len(scores)):
            key = shifted_key(np.float64(scores[i]), layout.shift)
            depth = key - bulk.first_key
            found[i] = bulk.first_place + depth if np.uint64(depth) < np.uint64(bulk.bins) else ~key

        # Look up the other places, and note their values.
        outside = _list_negatives(found, len(scores), outsiders)
        for i in outsiders[:outside]:
            found[i] = place_of(~found[i], bins, layout)
            if found[i] < 0:
                return start
            prefetch(single_values, found[i])
        for i in outsiders[:outside]:
            at = np.uint64(found[i])
            single_values[at] = joined(single_values[at], _as_single_value(scores[i]))

        # Turn places into cells, and count.
        for i in range(len(scores)):
            row = np.uint64(start + i)
            found[i] += (tag[row] if group is None else tag[row] + 2 * group[row]) * bins
        for i in range(len(scores)):
            prefetch(cells, found[np.uint64(i + AHEAD)])
            cell = cells[np.uint64(found[i])]
            if cell["counts"] == max_count:
                return start + i
            cell["counts"] += np.uint16(1)
            if weight is not None:
                cell["weights"] += weight[np.uint64(start + i)]
    return len(score)


@inline
def _list_negatives(values: np.ndarray, size: int, found: np.ndarray) -> int:
    """List the indices of the negative values, and return their number. Masks find a few among many quickly."""
    count = np.uint64(0)
    for first in range(0, size, _MASK_BITS):
        mask = 0
        for i in range(_MASK_BITS):
            mask |= (values[np.uint64(first + i)] < 0) << i
        while mask:
            found[count] = first + lowest_bit(mask)
            count += np.uint64(1)
            mask &= mask - 1
    return int(np.int64(count))


@kernel
def find_bulk(pages: np.ndarray, page_bits: int, single_values: np.ndarray) -> tuple[int, int, int]:
    """Return the fields of the `Bulk`."""
    longest = (0, 0, 0)
    run = 0
    for number in range(len(pages)):
        if number and pages[number] != pages[number - 1] + 1:
            run = 0
        offset = (pages[number] - number) << page_bits
        for place in range(number << page_bits, (number + 1) << page_bits):
            run = (run + 1) * (single_values[np.uint64(place)] == _SEVERAL)
            if run > longest[2]:
                first = place + 1 - run
                longest = (first + offset, first, run)
    return longest
