"""A histogram at one shift: pages of bins, laid out in the order in which they were first hit."""

import numpy as np

from daskeval.compiled import Numbering, kernel, prefetch
from daskeval.compiled.numbering import slot_of
from daskeval.statistics.contests import Entries
from daskeval.statistics.keys import keys_of, shifted_key, widen_to_bins
from daskeval.statistics.statistic import State

_BLOCK = 256  # entries whose cells are on their way into the cache together
_SHORTCUTS = 1 << 13  # over twice the most pages that a grid has


class Grid:
    def __init__(self, shift: int, page_bits: int, pages: int, width: int, counter: np.dtype, weighted: bool) -> None:
        self.shift, self.page_bits, self.width = shift, page_bits, width
        self.pages = Numbering(2 * pages, page_bits)
        bins = max(pages << page_bits, 1)
        self.counter = counter
        # A weight lies beside its count, so that an entry costs one cache miss.
        self._cells = np.zeros((bins, width, 2)) if weighted else np.zeros((bins, width, 1), counter)
        self.counts, self.weights = self._cells[..., 0], self._cells[..., 1] if weighted else None
        self._offsets = np.full(_SHORTCUTS, -(2**63))  # from key to bin, for the page last seen with these low bits
        self._distinct = np.zeros(bins, np.uint8)  # the values in each bin: 0, 1, or 2 for several
        self._witness = np.empty(bins)  # one of them

    def bins_of(self, score: np.ndarray) -> np.ndarray:
        """New pages are numbered even past the budget, where they have no room."""
        return self.pages(keys_of(score, self.shift))

    def count(self, entries: Entries) -> int:
        """Count entries up to about the first whose page is new, and say how many."""
        pages = self.shift, self.page_bits, *self.pages.table, self._offsets
        cells = self._distinct, self._witness, self.counts, self.weights
        return _count(entries.score, entries.tag, entries.weight, *pages, *cells, np.empty(_BLOCK, np.int64))

    def absorb(self, state: State, bins: np.ndarray, tags: np.ndarray) -> None:
        _note_values(bins, state["low"], state["high"], self._distinct, self._witness)
        _add_rows(bins, tags, state["counts"], self.counts)
        if self.weights is not None:
            _add_rows(bins, tags, state["weights"], self.weights)

    def state(self, width: int) -> State:
        size = min(1 << self.page_bits, len(self._distinct))
        pages = np.argsort(self.pages.keys[: len(self._distinct) // size])[::-1]
        used = np.count_nonzero(self._distinct)
        bins, low, high = np.empty(used + 1, np.int64), np.empty(used + 1), np.empty(used + 1)
        _list_bins(pages.copy(), size, self._distinct, self._witness, bins, low, high)
        state = {"shift": np.array(self.shift), "low": low[:used], "high": high[:used]}
        widen_to_bins(state["low"], state["high"], self.shift)
        cells = self._cells.take(bins[:used], axis=0)[:, :width]
        state["counts"] = np.ascontiguousarray(cells[..., 0], self.counter)
        if self.weights is not None:
            state["weights"] = np.ascontiguousarray(cells[..., 1])
        return state


@kernel
def _count(
    score: np.ndarray,
    tag: np.ndarray,
    weight: np.ndarray | None,
    shift: int,
    page_bits: int,
    slots: np.ndarray,
    slot_bits: int,
    offsets: np.ndarray,
    distinct: np.ndarray,
    witness: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray | None,
    keys: np.ndarray,
) -> int:
    page_bits &= 63
    for start in range(0, len(score), _BLOCK):
        scores, tags = score[start : start + _BLOCK], tag[start : start + _BLOCK]
        for i in range(len(scores)):
            keys[i] = shifted_key(np.float64(scores[i]), shift)
        for i in range(len(scores)):
            # Another page's offset lands far outside the grid, so one comparison shows that a shortcut is this page's.
            key = keys[i]
            page = key >> page_bits
            shortcut = np.uint64(page & (_SHORTCUTS - 1))
            place = key + offsets[shortcut]
            if np.uint64(place) >= np.uint64(len(distinct)):
                number = slots[slot_of(page, slots, slot_bits) + np.uint64(1)] - 1
                if number < 0:
                    return start
                offsets[shortcut] = (number - page) << page_bits
                place = key + offsets[shortcut]
            keys[i] = place
            prefetch(counts, place * counts.shape[1] + tags[i])
        for i in range(len(scores)):
            at, column = np.uint64(keys[i]), np.uint32(tags[i])
            counts[at, column] += np.uint32(1)
            if weight is not None and weights is not None:
                weights[at, column] += weight[np.uint64(start + i)]
            if distinct[at] < 2:
                distinct[at] += (distinct[at] == 0) | (witness[at] != scores[i])
                witness[at] = scores[i] + 0.0
    return len(score)


@kernel
def _list_bins(
    pages: np.ndarray,
    size: int,
    distinct: np.ndarray,
    witness: np.ndarray,
    bins: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    """Those in use, from the top down. An empty one is written too, and then written over."""
    listed = np.uint64(0)
    for page in pages:
        for at in range((page + 1) * size - 1, page * size - 1, -1):
            values, score = distinct[np.uint64(at)], witness[np.uint64(at)]
            bins[listed], low[listed], high[listed] = at, score, np.inf if values > 1 else score
            listed += np.uint64(values > 0)


@kernel
def _note_values(
    bins: np.ndarray, low: np.ndarray, high: np.ndarray, distinct: np.ndarray, witness: np.ndarray
) -> None:
    for i in range(len(bins)):
        at = bins[i]
        several = low[i] < high[i] or distinct[at] == 2 or (distinct[at] == 1 and witness[at] != low[i])
        distinct[at], witness[at] = 1 + several, low[i]


@kernel
def _add_rows(bins: np.ndarray, tags: np.ndarray, cells: np.ndarray, into: np.ndarray) -> None:
    for i in range(len(bins)):
        for j in range(len(tags)):
            into[np.uint32(bins[i]), np.uint32(tags[j])] += cells[i, j]
