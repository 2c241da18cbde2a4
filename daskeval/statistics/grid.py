"""The storage of a histogram at one shift.

Of the 2 ** (63 - shift) possible bins few are used, so they are stored in pages: runs of neighbouring bins, laid out in
the order in which scores first fell into them. A bin's *place* is its position in that layout. It has a *cell* for each
tag: one for a segment's negatives, and one for its positives.

A bin also remembers its *single value*: the one score that all its entries have, if they do. Such a bin is a true tie,
and hides no order.
"""

import numpy as np

from daskeval.compiled import Factorizer, kernel, mapped_zeros, pooled, pooled_copy
from daskeval.statistics import counting
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.counting import EMPTY, Bulk, Layout, joined, place_of
from daskeval.statistics.keys import find_edges
from daskeval.statistics.statistic import State

_NO_OFFSET = -(2**63)
_SPARE = 1.25  # times the pages in use: later rows reach further into the tails, and a rebuild is dear
_SURVEY_GROWTH = 1.5  # of the entries, after which the bulk is looked for again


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
        self._offsets = np.full(counting.SHORTCUTS, _NO_OFFSET)
        self._bulk = Bulk()
        self._next_survey = 0.0

        counter = _counter_type(fullest, segments)
        self._max_count = int(np.iinfo(counter).max)
        tallies = [("counts", counter), ("weights", np.float64)] if weighted else [("counts", counter)]
        bins = self._page_capacity << self._page_bits
        if segments == 1:  # all that an entry changes lies together, and costs one cache miss
            by_class = [(name, kind, 2) for name, kind in tallies]
            self._cells = mapped_zeros((bins,), [*by_class, ("single_value", np.int64)])
            self._single_values = self._cells["single_value"]
            self._tallies = {name: self._cells[name].T[None] for name, _ in tallies}
        else:  # segments share the single values. A rare class lies apart, and leaves the cache to the other.
            self._cells = mapped_zeros((segments, 2, bins), tallies)
            self._single_values = np.zeros(bins, np.int64)
            self._tallies = {name: self._cells[name] for name, _ in tallies}

    @property
    def _layout(self) -> Layout:
        return Layout(self.shift, self._page_bits, self.pages.table, self._offsets)

    def count(self, entries: Entries, group: np.ndarray | None, total: int) -> int:
        """Count `entries.in_groups(group)` until there is no room for one's page or count, and return how many.

        `total` is the number of entries in the histogram, these included.
        """
        scratch = np.zeros((2, counting.BLOCK + counting.AHEAD), np.int64)
        if self.segments == 1:
            max_count = self._max_count if total > self._max_count else None
            return counting.count_alone(*entries, self._layout, self._cells, max_count, scratch)
        cells = self._cells.ravel()
        counted = counting.count_by_segment(
            *entries, group, self._layout, self._bulk, self._single_values, cells, self._max_count, scratch
        )
        if total >= self._next_survey:
            self._bulk = Bulk(*counting.find_bulk(self.pages.keys, self._page_bits, self._single_values))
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


@kernel
def _place_bins(
    keys: np.ndarray, values: np.ndarray, halvings: int, layout: Layout, single_values: np.ndarray, places: np.ndarray
) -> None:
    """Find the places of a state's bins, and join their single `values` to the grid's."""
    for i in range(len(keys)):
        place = np.uint64(place_of(keys[i] >> halvings, len(single_values), layout))
        places[i] = place
        single_values[place] = joined(single_values[place], values[i])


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
            used += np.uint64(value != EMPTY)  # an empty bin is written over, which is quicker than a branch
    return int(used)


@kernel
def _take_cells(tally: np.ndarray, places: np.ndarray, cells: np.ndarray) -> None:
    for segment in range(cells.shape[0]):
        for i in range(cells.shape[1]):
            for side in range(2):
                cells[segment, i, side] = tally[segment, side, places[i]]
