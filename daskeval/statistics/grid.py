"""The storage of a histogram at one shift.

Of the 2 ** (63 - shift) possible bins few are used, so they are stored in pages: runs of neighbouring bins, laid out in
the order in which scores first fell into them. A bin's *place* is its position in that layout. It has a *cell* in each
segment, which counts the negatives and the positives.

A bin also remembers its *single value*: the one score that all its entries have, if they do. Such a bin is a true tie,
and hides no order.
"""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import Factorizer, bits_of, inline, kernel, pooled, pooled_copy, prefetch
from daskeval.compiled.factorizer import HashTable, number_of
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.keys import find_edges, shifted_key
from daskeval.statistics.statistic import State

_BLOCK = 128  # entries whose cells are on their way into the processor's cache together
_SHORTCUTS = 1 << 12  # over twice the most pages that a grid has
_NO_OFFSET = -(2**63)
_SPARE = 1.25  # times the budget of pages: later rows reach further into the tails, and a rebuild is dear

# A single value is stored as its inverted bits. Then these two, which are those of NaNs, are free for other meanings.
_EMPTY = 0
_SEVERAL = 1


class _Layout(NamedTuple):
    """What a kernel needs to find a bin's place."""

    page_bits: int  # a page has 2 ** page_bits bins
    pages: HashTable
    offsets: np.ndarray  # from key to place, for the page that was last seen with these low bits


class Grid:
    """Counts entries in bins of one shift. It does not grow: when it is full, its owner builds another."""

    def __init__(self, shift: int, page_bits: int, pages: int, segments: int, fullest: int, weighted: bool) -> None:
        """Make room for so many pages and segments, and for counts up to `fullest` at least."""
        self.shift = shift
        self.segments = segments
        self._page_bits = page_bits if pages else 0
        self._page_capacity = max(int(pages * _SPARE), 1)
        self.pages = Factorizer(self._page_capacity)
        self._offsets = np.full(_SHORTCUTS, _NO_OFFSET)

        counter = _counter_type(fullest, segments)
        self._max_count = int(np.iinfo(counter).max)
        tallies: list[tuple[str, type, int]] = [("counts", counter, 2)]
        if weighted:
            tallies.append(("weights", np.float64, 2))
        single_value = ("single_value", np.int64)
        bins = self._page_capacity << self._page_bits
        if segments == 1:  # all that an entry changes lies together, and costs one cache miss
            self._cells = np.zeros((1, bins), [*tallies, single_value])
            self._bins = self._cells[0]
        else:  # segments share the single values, to save memory
            self._cells = np.zeros((segments, bins), tallies)
            self._bins = np.zeros(bins, [single_value])
        self._tallies = {name: self._cells[name] for name, _, _ in tallies}

    @property
    def _layout(self) -> _Layout:
        return _Layout(self._page_bits, self.pages.table, self._offsets)

    def count(self, entries: Entries, total: int) -> int:
        """Count entries until there is no room for one's page or count, and return how many were counted.

        `total` is the number of entries in the histogram, these included.
        """
        max_count = self._max_count if total > self._max_count else None
        segment_size = len(self._bins) if self.segments > 1 else None
        cells = self._cells.ravel()
        scratch = np.empty((2, _BLOCK), np.int64)
        return _count(*entries, self.shift, self._layout, self._bins, cells, segment_size, max_count, scratch)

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
        _place_bins(state["keys"], state["single_values"], halvings, self._layout, self._bins["single_value"], places)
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
        used = _list_bins(order, self.pages.keys, self._page_bits, self._bins["single_value"], places, keys, values)
        state = {
            "shift": np.array(self.shift),
            "pages": self.pages.keys[order],
            "keys": pooled_copy(keys[:used]),
            "single_values": pooled_copy(values[:used]),
        }
        for name, tally in self._tallies.items():
            state[name] = pooled((segments, used, 2), tally.dtype)
            _take_cells(tally, places, state[name])
        return state


def _counter_type(fullest: int, segments: int) -> type[np.integer]:
    """Choose narrow counters, so that more cells stay in the processor's cache."""
    if fullest < 2**16 and segments > 1:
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
    return other if (single_value == _EMPTY) | (single_value == other) else _SEVERAL


@kernel
def _count(
    score: np.ndarray,
    tag: np.ndarray,
    weight: np.ndarray | None,
    shift: int,
    layout: _Layout,
    bins: np.ndarray,
    cells: np.ndarray,
    segment_size: int | None,
    max_count: int | None,
    scratch: np.ndarray,
) -> int:
    """Do `Grid.count`. `segment_size` is None if there is one segment, and `max_count` if no counter can overflow."""
    places, values = scratch[0], scratch[1]
    for start in range(0, len(score), _BLOCK):
        scores = score[start : start + _BLOCK]
        tags = tag[start : start + _BLOCK]

        # Find the keys. On its own, this loop uses vectors.
        for i in range(len(scores)):
            value = np.float64(scores[i]) + 0.0  # which turns -0.0 into 0.0
            places[i] = shifted_key(value, shift)
            values[i] = ~bits_of(value)

        # Turn keys into places, and start to fetch their cells.
        for i in range(len(scores)):
            place = _place_of(places[i], len(bins), layout)
            if place < 0:
                return start
            places[i] = place
            prefetch(cells, place if segment_size is None else place + (tags[i] >> 1) * segment_size)

        # Count.
        for i in range(len(scores)):
            at = np.uint64(places[i])
            if segment_size is None:
                cell = cells[at]
                side = np.uint32(tags[i])
            else:
                cell = cells[at + np.uint64((tags[i] >> 1) * segment_size)]
                side = np.uint32(tags[i] & 1)
            if max_count is not None and cell["counts"][side] == max_count:
                return start + i
            cell["counts"][side] += np.uint32(1)
            # With many segments nearly all bins soon hold several values, and need no more writes.
            if segment_size is None or bins[at]["single_value"] != _SEVERAL:
                bins[at]["single_value"] = _joined(bins[at]["single_value"], values[i])
            if weight is not None:
                cell["weights"][side] += weight[np.uint64(start + i)]
    return len(score)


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
                tally[segment, places[i], side] += cells[j, i, side]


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
                cells[segment, i, side] = tally[segment, places[i], side]
