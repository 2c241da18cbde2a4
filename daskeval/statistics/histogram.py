"""Score histograms that need no range, and do not depend on how rows were partitioned.

Up to a million entries are kept as they are. Past that, a bin is a score's integer key shifted right, by the smallest
shift at which the occupied pages of bins fit a budget. More rows never call for a smaller shift, so every order of
merging ends at the same one. Each bin knows its lowest and highest score, and so whether it holds a single value.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from daskeval.compiled import Numbering, bits_of, greater, inline, kernel, lesser, prefetch
from daskeval.statistics.contests import Contest, Entries
from daskeval.statistics.ordering import rank_of
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, Placed, Shape, State, Statistic
from daskeval.statistics.tables import grown

KEPT_WHOLE = 1 << 20
_PAGES = 1 << 10
_ONE_BIN = 63  # the shift that leaves nothing of a key
_BLOCK = 1 << 16
_SIGN = np.int64(-(2**63))
_AHEAD = 24  # entries between asking for a cell and using it


@dataclass(frozen=True)
class Histogram(Statistic):
    """Its state is `Entries`' columns or a grid: `shift`, `low` and `high` by bin, and `counts` by bin and tag.

    A weighted grid also has `weights`, shaped as `counts` is.
    """

    contest: Contest
    bins: int | None  # a power of two, or None to keep every entry
    cells: int = 1 << 23  # bins x lanes x 2: with many lanes, each gets fewer bins

    def accumulator(self) -> "Binning":
        return Binning(self)

    def merge(self, parts: Sequence[Placed], shape: Shape) -> State:
        merged, width = Binning(self), 2 * self.contest.lanes
        # Grids first: they bring the shift that the rest will need.
        for state, groups, _ in sorted(parts, key=lambda part: "counts" not in part.state):
            tags = (groups[:, None] * width + np.arange(width)).ravel().astype(np.int32)
            if "counts" in state:
                merged.add_grid(state, tags, shape.groups)
            else:
                merged.add_entries(Entries.of(state)._replace(tag=tags[state["tag"]]), shape.groups)
        return merged.state(shape)

    def pages(self, groups: int) -> int:
        return min(self.bins or 0, self.cells // max(2 * groups * self.contest.lanes, 1)) >> self.page_bits

    @property
    def page_bits(self) -> int:
        return max(((self.bins or 0) // _PAGES).bit_length() - 1, 2)


class Binning:
    def __init__(self, histogram: Histogram) -> None:
        self._histogram = histogram
        self._whole: list[Entries] = []
        self._grid: _Grid | None = None
        self._entries = 0

    def add(self, rows: Predictions, groups: Groups) -> None:
        self.add_entries(self._histogram.contest.entries(rows, groups.of_rows), groups.size)

    def add_entries(self, entries: Entries, groups: int) -> None:
        self._entries += len(entries.score)
        if len(entries.score):
            self._whole.append(entries)
        if self._histogram.bins and self._entries > KEPT_WHOLE:
            self._bin_whole(groups)

    def add_grid(self, state: State, tags: np.ndarray, groups: int) -> None:
        self._entries += int(state["entries"])
        grid, bins = self._place(state["low"], groups, "weights" in state, int(state["shift"]))
        grid.absorb(state, bins, tags)

    def state(self, shape: Shape) -> State:
        if self._grid is None:
            return Entries.joined(self._whole).columns()
        self._place(np.empty(0), shape.groups, self._grid.weights is not None)
        return self._grid.state(2 * shape.groups * self._histogram.contest.lanes) | {"entries": np.array(self._entries)}

    def _bin_whole(self, groups: int) -> None:
        for entries in self._whole:
            for start in range(0, len(entries.score), _BLOCK):
                score, tag, weight = entries.select(slice(start, start + _BLOCK))
                grid, bins = self._place(score, groups, weight is not None)
                count_entries(bins, score, tag, weight, grid.extent, grid.counts, grid.weights)
        self._whole.clear()

    def _place(self, score: np.ndarray, groups: int, weighted: bool, shift: int = 0) -> tuple["_Grid", np.ndarray]:
        """The grid, rebuilt if it has no room for these scores or groups, and each score's bin in it."""
        histogram, old = self._histogram, self._grid
        pages, width = histogram.pages(groups), 2 * groups * histogram.contest.lanes
        counter = np.dtype(np.uint32 if self._entries < 2**32 else np.int64)
        if old is not None and shift <= old.shift and width <= old.width and counter == old.counts.dtype:
            bins = old.bins_of(score)
            if len(old.pages) <= pages or old.shift == _ONE_BIN:
                return old, bins
        kept = None if old is None else old.state(old.width)
        if old is not None:
            shift, width = max(shift, old.shift), grown(old.width, width)
        self._grid = old = None  # so that two grids are never alive together
        known = score if kept is None else np.concatenate([kept["low"], score])
        self._grid = grid = _Grid(
            _smallest_shift(known, shift, histogram.page_bits, pages),
            histogram.page_bits,
            pages,
            width,
            counter,
            weighted,
        )
        if kept is not None:
            grid.absorb(kept, grid.bins_of(kept["low"]), np.arange(kept["counts"].shape[1], dtype=np.int32))
        return grid, grid.bins_of(score)


def _smallest_shift(score: np.ndarray, least: int, page_bits: int, pages: int) -> int:
    most = _ONE_BIN
    while least < most and pages:
        middle = (least + most) // 2
        occupied = Numbering(pages, page_bits)
        keys = _keys(score, middle)
        for start in range(0, len(keys), 4 * _PAGES):
            occupied(keys[start : start + 4 * _PAGES])
            if len(occupied) > pages:
                break
        least, most = (middle + 1, most) if len(occupied) > pages else (least, middle)
    return most


class _Grid:
    """Pages of bins, laid out in the order in which they were first hit."""

    def __init__(self, shift: int, page_bits: int, pages: int, width: int, counter: np.dtype, weighted: bool) -> None:
        self.shift, self.page_bits, self.width = shift, page_bits, width
        self.pages = Numbering(pages + 1, page_bits)
        bins = max(pages << page_bits, 1)
        self.extent = np.empty((bins, 2))
        self.extent[:, 0], self.extent[:, 1] = np.inf, -np.inf
        self.counts = np.zeros((bins, width), counter)
        self.weights = np.zeros((bins, width)) if weighted else None

    def bins_of(self, score: np.ndarray) -> np.ndarray:
        return self.pages(_keys(score, self.shift))

    def absorb(self, state: State, bins: np.ndarray, tags: np.ndarray) -> None:
        _widen(bins, state["low"], state["high"], self.extent)
        _add_rows(bins, tags, state["counts"], self.counts)
        if self.weights is not None:
            _add_rows(bins, tags, state["weights"], self.weights)

    def state(self, width: int) -> State:
        pages = np.argsort(self.pages.keys)[::-1]
        size = min(1 << self.page_bits, len(self.extent))
        bins = (pages[:, None] * size + np.arange(size)[::-1]).ravel()
        bins = bins[bins < len(self.extent)]  # pages past the budget were numbered, but never filled
        bins = bins[self.extent[:, 0][bins] < np.inf]
        low, high = self.extent.take(bins, axis=0).T.copy()
        state = {"shift": np.array(self.shift), "low": low, "high": high}
        for name, cells in (("counts", self.counts), ("weights", self.weights)):
            if cells is not None:
                state[name] = np.ascontiguousarray(cells.take(bins, axis=0)[:, :width])
        return state


def _keys(score: np.ndarray, shift: int) -> np.ndarray:
    keys = np.empty(len(score), np.int64)
    _find_keys(score, shift, keys)
    return keys


@inline
def _key(score: float) -> np.uint64:
    """63 bits in the scores' order, as fine near 1 as near 0: saturated probabilities crowd at both ends."""
    below = np.uint64(rank_of(lesser(score, 0.5)) ^ _SIGN)
    near_one = bits_of(0.5) - bits_of(lesser(greater(1.0 - score, 2.0**-54), 0.5))
    above = bits_of(greater(score, 1.0)) - bits_of(1.0)
    return (below >> np.uint64(2)) + (np.uint64(near_one + above) >> np.uint64(2))


@kernel
def _find_keys(score: np.ndarray, shift: int, keys: np.ndarray) -> None:
    for i in range(len(score)):
        keys[i] = _key(np.float64(score[i])) >> np.uint64(shift & 63)


@kernel
def count_entries(
    bins: np.ndarray,
    score: np.ndarray,
    tag: np.ndarray,
    weight: np.ndarray | None,
    extent: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray | None,
) -> None:
    for i in range(len(score)):
        ahead = min(i + _AHEAD, len(score) - 1)
        soon, soon_column = np.uint32(bins[np.uint64(ahead)]), np.uint32(tag[np.uint64(ahead)])
        prefetch(extent, soon, 0)
        prefetch(counts, soon, soon_column)
        if weights is not None:
            prefetch(weights, soon, soon_column)
        at, column, value = np.uint32(bins[i]), np.uint32(tag[i]), np.float64(score[i])
        extent[at, 0], extent[at, 1] = lesser(extent[at, 0], value), greater(extent[at, 1], value)
        counts[at, column] += 1
        if weight is not None and weights is not None:
            weights[at, column] += weight[i]


@kernel
def _widen(bins: np.ndarray, low: np.ndarray, high: np.ndarray, extent: np.ndarray) -> None:
    for i in range(len(bins)):
        extent[bins[i], 0], extent[bins[i], 1] = (
            lesser(extent[bins[i], 0], low[i]),
            greater(extent[bins[i], 1], high[i]),
        )


@kernel
def _add_rows(bins: np.ndarray, tags: np.ndarray, cells: np.ndarray, into: np.ndarray) -> None:
    for i in range(len(bins)):
        for j in range(len(tags)):
            into[np.uint32(bins[i]), np.uint32(tags[j])] += cells[i, j]
