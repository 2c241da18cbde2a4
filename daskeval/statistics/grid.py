"""A histogram at one shift: pages of bins, laid out in the order in which they became known.

Its state lists the bins in use from the top down: their `keys` and `witnesses`, and `counts` by segment, bin and
class, with `weights` likewise if there are any. It also has the `shift`, and the `pages` that those bins lie in.
"""

import numpy as np

from daskeval.compiled import Factorizer, bits_of, inline, kernel, prefetch
from daskeval.compiled.factorizer import number_of
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.keys import find_edges, shifted_key
from daskeval.statistics.statistic import State

_BLOCK = 128  # entries whose cells are on their way into the cache together
_SHORTCUTS = 1 << 12  # over twice the most pages that a grid has
_SPARE = 1.25  # times the budget of pages: later rows reach further into the tails, and a rebuild is dear
# A bin's witness is the inverted bits of its only score. These two are those of NaNs.
_EMPTY, _SEVERAL = 0, 1


class Grid:
    def __init__(self, shift: int, page_bits: int, pages: int, segments: int, fullest: int, weighted: bool) -> None:
        """With room for so many pages, and for counts up to `fullest` at least."""
        self.shift, self.segments = shift, segments
        counter = np.uint16 if fullest < 2**16 and segments > 1 else np.uint32 if fullest < 2**32 else np.int64
        self._most = int(np.iinfo(counter).max)
        self._page_bits, self._room = page_bits if pages else 0, max(int(pages * _SPARE), 1)
        self.pages = Factorizer(self._room)
        self._offsets = np.full(_SHORTCUTS, -(2**63))  # from key to place, for the page last seen with these low bits

        # All that an entry changes lies together, and costs one cache miss. Segments share the witnesses, to save memory.
        bins, witness = self._room << self._page_bits, [("witness", np.int64)]
        tallies = [("counts", counter, 2), *[("weights", np.float64, 2)] * weighted]
        self._cells = np.zeros((segments, bins), [*tallies, *witness * (segments == 1)])
        self._bins = self._cells[0] if segments == 1 else np.zeros(bins, witness)
        self._tables = {name: self._cells[name] for name, *_ in tallies}

    def count(self, entries: Entries, in_all: int) -> int:
        """Count entries until there is no room for one's page or count, and say how many."""
        pages = self.shift, self._page_bits, self._offsets, *self.pages.table
        most = self._most if in_all > self._most else None
        cells = self._bins, self._cells.ravel(), len(self._bins) if self.segments > 1 else None
        return _count(entries.score, entries.tag, entries.weight, *pages, *cells, most, np.empty((2, _BLOCK), np.int64))

    def takes(self, state: State, in_all: int) -> bool:
        """Whether there is room for a state. `in_all` is the number of entries with its own."""
        coarser = self.shift - int(state["shift"])
        if coarser < 0 or len({*(state["pages"] >> coarser).tolist(), *self.pages.keys.tolist()}) > self._room:
            return False
        return in_all <= self._most or int(self._tables["counts"].max()) + fullest_cell(state, self.shift) <= self._most

    def absorb(self, state: State, segments: np.ndarray) -> None:
        places, pages = np.empty(len(state["keys"]), np.uint32), (self._page_bits, self._offsets, *self.pages.table)
        coarser = self.shift - int(state["shift"])
        _place_bins(state["keys"], state["witnesses"], coarser, *pages, self._bins["witness"], places)
        for name, table in self._tables.items():
            _add_cells(state[name], segments, places, table)

    def state(self, segments: int) -> State:
        order = np.argsort(-self.pages.keys)
        keys, witnesses = np.empty((2, (len(order) << self._page_bits) + 1), np.int64)
        places = np.empty(len(keys), np.uint32)
        used = _list_bins(order, self.pages.keys, self._page_bits, self._bins["witness"], places, keys, witnesses)
        state = {"shift": np.array(self.shift), "pages": self.pages.keys[order]}
        state |= {"keys": keys[:used].copy(), "witnesses": witnesses[:used].copy()}
        for name, table in self._tables.items():
            state[name] = np.empty((segments, used, 2), table.dtype)
            _take_cells(table, places, state[name])
        return state


def fullest_cell(state: State, shift: int) -> int:
    """The most that any count of a state could come to at this shift."""
    return int(state["counts"].max(initial=0)) << (shift - int(state["shift"]))


def edges(state: State) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest score that could lie in each bin of a grid's state."""
    low = (~state["witnesses"]).view(np.float64)
    find_edges(state["keys"], int(state["shift"]), low, high := low.copy())
    return low, high


@inline
def _place_of(
    key: int, bins: int, page_bits: int, offsets: np.ndarray, slots: np.ndarray, slot_bits: int, known: np.ndarray
) -> int:
    """Where a bin lies among the grid's, or below 0 if there is no room for its page."""
    page = key >> page_bits
    shortcut = np.uint64(page & (_SHORTCUTS - 1))
    place = key + offsets[shortcut]
    if np.uint64(place) >= np.uint64(bins):  # another page's offset lands far outside the grid
        offsets[shortcut] = (number_of(page, slots, slot_bits, known) - page) << page_bits
        place = key + offsets[shortcut]
    return int(place)


@inline
def _joint(witness: int, other: int) -> int:
    return other if (witness == _EMPTY) | (witness == other) else _SEVERAL


@kernel
def _count(
    score: np.ndarray,
    tag: np.ndarray,
    weight: np.ndarray | None,
    shift: int,
    page_bits: int,
    offsets: np.ndarray,
    slots: np.ndarray,
    slot_bits: int,
    known: np.ndarray,
    bins: np.ndarray,
    cells: np.ndarray,
    segment_size: int | None,
    most: int | None,
    scratch: np.ndarray,
) -> int:
    page_bits, places, seen = page_bits & 63, scratch[0], scratch[1]
    for start in range(0, len(score), _BLOCK):
        scores, tags = score[start : start + _BLOCK], tag[start : start + _BLOCK]
        for i in range(len(scores)):
            value = np.float64(scores[i]) + 0.0  # which turns -0.0 into 0.0
            places[i], seen[i] = shifted_key(value, shift), ~bits_of(value)
        for i in range(len(scores)):
            places[i] = place = _place_of(places[i], len(bins), page_bits, offsets, slots, slot_bits, known)
            if place < 0:
                return start
            prefetch(cells, place if segment_size is None else place + (tags[i] >> 1) * segment_size)
        for i in range(len(scores)):
            at, side = np.uint64(places[i]), np.uint32(tags[i] if segment_size is None else tags[i] & 1)
            cell = cells[at if segment_size is None else at + np.uint64((tags[i] >> 1) * segment_size)]
            if most is not None and cell["counts"][side] == most:
                return start + i
            cell["counts"][side] += np.uint32(1)
            if segment_size is None or bins[at]["witness"] != _SEVERAL:  # with many segments, nearly all bins soon are
                bins[at]["witness"] = _joint(bins[at]["witness"], seen[i])
            if weight is not None:
                cell["weights"][side] += weight[np.uint64(start + i)]
    return len(score)


@kernel
def _place_bins(
    keys: np.ndarray,
    seen: np.ndarray,
    coarser: int,
    page_bits: int,
    offsets: np.ndarray,
    slots: np.ndarray,
    slot_bits: int,
    known: np.ndarray,
    witnesses: np.ndarray,
    places: np.ndarray,
) -> None:
    for i in range(len(keys)):
        at = np.uint64(_place_of(keys[i] >> coarser, len(witnesses), page_bits, offsets, slots, slot_bits, known))
        places[i], witnesses[at] = at, _joint(witnesses[at], seen[i])


@kernel
def _add_cells(cells: np.ndarray, segments: np.ndarray, places: np.ndarray, table: np.ndarray) -> None:
    for j in range(len(segments)):
        segment = np.uint32(segments[j])
        for i in range(len(places)):
            for side in range(2):
                table[segment, places[i], side] += cells[j, i, side]


@kernel
def _list_bins(
    order: np.ndarray,
    pages: np.ndarray,
    page_bits: int,
    witnesses: np.ndarray,
    places: np.ndarray,
    keys: np.ndarray,
    seen: np.ndarray,
) -> int:
    """Those in use, from the top down. An empty one is written too, and then written over."""
    used = np.uint64(0)
    for number in order:
        offset = (pages[number] - number) << page_bits
        for at in range(((number + 1) << page_bits) - 1, (number << page_bits) - 1, -1):
            witness = witnesses[np.uint64(at)]
            places[used], keys[used], seen[used] = at, at + offset, witness
            used += np.uint64(witness != _EMPTY)
    return int(used)


@kernel
def _take_cells(table: np.ndarray, places: np.ndarray, cells: np.ndarray) -> None:
    for j in range(cells.shape[0]):
        for i in range(cells.shape[1]):
            for side in range(2):
                cells[j, i, side] = table[j, places[i], side]
