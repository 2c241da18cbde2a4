"""The storage of a histogram at one shift.

Of the 2 ** (63 - shift) possible bins few are used, so they are stored in pages: runs of neighbouring bins, laid out in
the order in which scores first fell into them. A bin's *place* is its position in that layout. It has a *cell* for each
tag: one for a segment's negatives, and one for its positives.

A bin also remembers its *single value*: the one score that all its entries have, if they do. Such a bin is a true tie,
and hides no order. Most entries soon fall in the *bulk*, a run of neighbouring bins that all have several values. There
is nothing to look up or to note for those.
"""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import Factorizer, bits_of, inline, kernel, mapped_zeros, pooled, pooled_copy, prefetch
from daskeval.compiled.factorizer import HashTable, number_of
from daskeval.compiled.instructions import lowest_bit
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.keys import find_edges, shifted_key
from daskeval.statistics.statistic import State

_BLOCK = 8192  # entries whose cells are found together
_MASK_BITS = 64
_AHEAD = 512  # entries whose cells are on their way into the processor's cache
_SHORTCUTS = 1 << 12  # over twice the most pages that a grid has
_NO_OFFSET = -(2**63)
_SPARE = 1.25  # times the pages in use: later rows reach further into the tails, and a rebuild is dear
_SURVEY_GROWTH = 1.5  # of the entries, after which the bulk is looked for again

# A single value is stored as its inverted bits. Then these two, which are those of NaNs, are free for other meanings.
_EMPTY = 0
_SEVERAL = 1


class _Layout(NamedTuple):
    """What a kernel needs to find a bin's place."""

    page_bits: int  # a page has 2 ** page_bits bins
    pages: HashTable
    offsets: np.ndarray  # from key to place, for the page that was last seen with these low bits


class _Bulk(NamedTuple):
    """The longest run of bins that have several values, and whose places follow each other as their keys do."""

    first_key: int = 0
    first_place: int = 0
    bins: int = 0


class _Scratch(NamedTuple):
    """The working space for a block of entries."""

    found: np.ndarray  # each one's place, or its inverted key until that is known, and in the end its cell
    outsiders: np.ndarray  # the indices of those that lie outside the bulk


class Grid:
    """Counts entries in bins of one shift. It does not grow: when it is full, its owner builds another."""

    def __init__(
        self, shift: int, page_bits: int, pages: np.ndarray, segments: int, fullest: int, weighted: bool
    ) -> None:
        """Make room for these sorted pages and some more, so many segments, and counts up to `fullest` at least."""
        self.shift = shift
        self.segments = segments
        self._page_bits = page_bits if len(pages) else 0
        self._page_capacity = int(len(pages) * _SPARE) + 1
        self.pages = Factorizer(self._page_capacity)
        self.pages(pages)
        self._offsets = np.full(_SHORTCUTS, _NO_OFFSET)
        self._bulk = _Bulk()
        self._next_survey = 0.0

        counter = _counter_type(fullest)
        self._max_count = int(np.iinfo(counter).max)
        tallies = [("counts", counter), ("weights", np.float64)] if weighted else [("counts", counter)]
        bins = self._page_capacity << self._page_bits
        self._single_values = mapped_zeros((bins,), np.int64)
        # A count lies beside its weight, for one cache miss. The classes lie apart, as one may be rare.
        self._cells = mapped_zeros((segments, 2, bins), tallies)
        self._tallies = {name: self._cells[name] for name, _ in tallies}

    @property
    def _layout(self) -> _Layout:
        return _Layout(self._page_bits, self.pages.table, self._offsets)

    def count(self, entries: Entries, group: np.ndarray | None, total: int) -> int:
        """Count `entries.in_groups(group)` until there is no room for one's page or count, and return how many.

        `total` is the number of entries in the histogram, these included.
        """
        scratch = _Scratch(np.zeros(_BLOCK + _AHEAD, np.int64), np.empty(_BLOCK, np.uint32))
        arrays = self._single_values, self._cells.ravel()
        counted = _count(*entries, group, self.shift, self._layout, self._bulk, *arrays, self._max_count, scratch)
        if total >= self._next_survey:
            self._bulk = _Bulk(*_find_bulk(self.pages.keys, self._page_bits, self._single_values))
            self._next_survey = total * _SURVEY_GROWTH
        return counted

    def has_room_for(self, state: State, total: int) -> bool:
        """Say whether a state can be absorbed. `total` is the number of entries, the state's included."""
        halvings = self.shift - int(state["shift"])
        if halvings < 0:
            return False
        pages = {*(state["pages"] >> halvings).tolist(), *self.pages.keys.tolist()}
        if len(pages) > self._page_capacity:
            return False
        if total <= self._max_count:
            return True
        return int(self._tallies["counts"].max()) + fullest_cell(state, self.shift) <= self._max_count

    def absorb(self, state: State, segments: np.ndarray) -> None:
        """Add the state of a grid that is at least as fine. `segments` gives the number here of each of its own."""
        halvings = self.shift - int(state["shift"])
        places = pooled(len(state["keys"]), np.uint32)
        _place_bins(state["keys"], state["single_values"], halvings, self._layout, self._single_values, places)
        for name, tally in self._tallies.items():
            _add_cells(state[name], segments, places, tally)

    def state(self, segments: int) -> State:
        """List the bins that are in use, from the highest down, for the first so many segments.

        The state has the `shift`, the `pages`, and the bins' `keys` and `single_values`. Its `counts`, and `weights` if
        there are any, are indexed by segment, bin and class (negative, positive).
        """
        order = np.argsort(-self.pages.keys)
        room = (len(order) << self._page_bits) + 1
        places = pooled(room, np.uint32)
        keys, values = pooled((2, room), np.int64)
        used = _list_bins(order, self.pages.keys, self._page_bits, self._single_values, places, keys, values)
        state = {
            "shift": np.array(self.shift),
            "pages": self.pages.keys[order],
            "keys": pooled_copy(keys[:used]),
            "single_values": pooled_copy(values[:used]),
        }
        for name, tally in self._tallies.items():
            state[name] = mapped_zeros((segments, used, 2), tally.dtype)
            _take_cells(tally, places, state[name])
        return state


def _counter_type(fullest: int) -> type[np.integer]:
    """Choose narrow counters, so that more cells stay in the processor's cache."""
    if fullest < 2**16:
        return np.uint16
    return np.uint32 if fullest < 2**32 else np.int64


def is_binned(state: State) -> bool:
    """Say whether a histogram's state is a grid's, rather than raw entries."""
    return "counts" in state


def fullest_cell(state: State, shift: int) -> int:
    """Return the most that any count of a state could come to once its bins are joined to this shift."""
    return int(state["counts"].max(initial=0)) << (shift - int(state["shift"]))


def edges(state: State) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest score that could lie in each bin of a grid's state."""
    low = (~state["single_values"]).view(np.float64)  # NaN where there are several
    high = low.copy()
    find_edges(state["keys"], int(state["shift"]), low, high)
    return low, high


@inline
def _place_of(key: int, bins: int, layout: _Layout) -> int:
    """Return a bin's place, which is below 0 if there is no room for its page."""
    page_bits = layout.page_bits & 63
    page = key >> page_bits
    shortcut = np.uint64(page & (_SHORTCUTS - 1))
    place = key + layout.offsets[shortcut]
    if np.uint64(place) >= np.uint64(bins):  # another page's offset lands far outside the grid
        layout.offsets[shortcut] = (number_of(page, layout.pages) - page) << page_bits
        place = key + layout.offsets[shortcut]
    return int(place)


@inline
def _joined(single_value: int, other: int) -> int:
    """Return a bin's single value once entries with the other one are added."""
    is_single = -np.int64((single_value == _EMPTY) | (single_value == other))  # all ones or zeros, for no branch
    return int(_SEVERAL ^ ((_SEVERAL ^ other) & is_single))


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
def _count(
    score: np.ndarray,
    tag: np.ndarray,
    weight: np.ndarray | None,
    group: np.ndarray | None,
    shift: int,
    layout: _Layout,
    bulk: _Bulk,
    single_values: np.ndarray,
    cells: np.ndarray,
    max_count: int,
    scratch: _Scratch,
) -> int:
    """Do `Grid.count`, in short loops that each use vectors or do not branch."""
    found, outsiders = scratch
    bins = len(single_values)
    for start in range(0, len(score), _BLOCK):
        scores = score[start : start + _BLOCK]

        # Find the places in the bulk.
        for i in range(len(scores)):
            key = shifted_key(np.float64(scores[i]), shift)
            depth = key - bulk.first_key
            found[i] = bulk.first_place + depth if np.uint64(depth) < np.uint64(bulk.bins) else ~key

        # Look up the other places, and note their values.
        outside = _list_negatives(found, len(scores), outsiders)
        for i in outsiders[:outside]:
            found[i] = _place_of(~found[i], bins, layout)
            if found[i] < 0:
                return start
            prefetch(single_values, found[i])
        for i in outsiders[:outside]:
            place = np.uint64(found[i])
            value = ~bits_of(np.float64(scores[i]) + 0.0)  # the sum turns -0.0 into 0.0
            single_values[place] = _joined(single_values[place], value)

        # Turn places into cells, and count.
        for i in range(len(scores)):
            row = np.uint64(start + i)
            found[i] += (tag[row] if group is None else tag[row] + 2 * group[row]) * bins
        for i in range(len(scores)):
            prefetch(cells, found[np.uint64(i + _AHEAD)])
            cell = cells[np.uint64(found[i])]
            if cell["counts"] == max_count:
                return start + i
            cell["counts"] += np.uint16(1)
            if weight is not None:
                cell["weights"] += weight[np.uint64(start + i)]
    return len(score)


@kernel
def _find_bulk(pages: np.ndarray, page_bits: int, single_values: np.ndarray) -> tuple[int, int, int]:
    """Return the fields of the `_Bulk`."""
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


@kernel
def _place_bins(
    keys: np.ndarray, values: np.ndarray, halvings: int, layout: _Layout, single_values: np.ndarray, places: np.ndarray
) -> None:
    """Find the places of a state's bins, and join their single `values` to the grid's."""
    for i in range(len(keys)):
        place = np.uint64(_place_of(keys[i] >> halvings, len(single_values), layout))
        places[i] = place
        single_values[place] = _joined(single_values[place], values[i])


@kernel
def _add_cells(cells: np.ndarray, segments: np.ndarray, places: np.ndarray, tally: np.ndarray) -> None:
    for j in range(len(segments)):
        segment = np.uint32(segments[j])
        for i in range(len(places)):
            for side in range(2):
                tally[segment, side, places[i]] += cells[j, i, side]


@kernel
def _list_bins(
    order: np.ndarray,
    pages: np.ndarray,
    page_bits: int,
    single_values: np.ndarray,
    places: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
) -> int:
    """List the place, key and single value of each bin in use, from the highest down, and return their number."""
    used = np.uint64(0)
    for number in order:
        offset = (pages[number] - number) << page_bits
        for place in range(((number + 1) << page_bits) - 1, (number << page_bits) - 1, -1):
            value = single_values[np.uint64(place)]
            places[used] = place
            keys[used] = place + offset
            values[used] = value
            used += np.uint64(value != _EMPTY)  # an empty bin is written over, which is quicker than a branch
    return int(used)


@kernel
def _take_cells(tally: np.ndarray, places: np.ndarray, cells: np.ndarray) -> None:
    for segment in range(cells.shape[0]):
        for i in range(cells.shape[1]):
            for side in range(2):
                cells[segment, i, side] = tally[segment, side, places[i]]
