"""Score histograms that need no range, and do not depend on how rows were partitioned.

Up to a million entries are kept as they are. Past that, a bin is a score's integer key shifted right, by the smallest
shift at which the occupied pages of bins fit a budget. More rows never call for a smaller shift, so every order of
merging ends at the same one. A bin that holds a single value knows it; any other runs from edge to edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from daskeval.compiled import Numbering
from daskeval.statistics.contests import Contest, Entries
from daskeval.statistics.grid import Grid
from daskeval.statistics.keys import ONE_BIN, keys_of
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, Placed, Shape, State, Statistic
from daskeval.statistics.tables import grown

KEPT_WHOLE = 1 << 20
_PAGES = 1 << 10
_GLANCE = 8  # entries for each page of the budget


@dataclass(frozen=True)
class Histogram(Statistic):
    """Its state is `Entries`' columns, or a `Grid`'s and the number of `entries` in it."""

    contest: Contest
    bins: int | None  # a power of two, or None to keep every entry
    cells: int = 1 << 23  # bins x lanes x 2: with many lanes, each gets fewer bins

    def accumulator(self) -> "Binning":
        return Binning(self)

    def merge(self, parts: Sequence[Placed], shape: Shape) -> State:
        merged, each = Binning(self), self.contest.lanes
        # The coarsest first: it brings the shift that the rest will need.
        for state, groups, _ in sorted(parts, key=lambda part: -int(part.state.get("shift", -1))):
            lanes = (groups[:, None] * each + np.arange(each)).ravel()
            if "counts" in state:
                merged.add_grid(state, lanes, shape.groups)
            else:
                tags = (2 * lanes[:, None] + np.arange(2)).astype(np.int32).take(state["tag"])
                merged.add_entries(Entries.of(state)._replace(tag=tags), shape.groups)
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
        self._grid: Grid | None = None
        self._entries, self._weighted = 0, False

    def add(self, rows: Predictions, groups: Groups) -> None:
        self.add_entries(self._histogram.contest.entries(rows, groups.of_rows), groups.size)

    def add_entries(self, entries: Entries, groups: int) -> None:
        if len(entries.score):
            self._entries, self._weighted = self._entries + len(entries.score), entries.weight is not None
            self._whole.append(entries)
        while self._whole and self._histogram.bins and self._entries > KEPT_WHOLE:
            waiting, grid = self._whole.pop(0), self._grid_for(groups)
            if (counted := grid.count(waiting) if grid else 0) < len(waiting.score):
                waiting, grid = waiting.select(slice(counted, None)), None
                self._rebuild(groups, keys_of(waiting.score, self._histogram.page_bits)).count(waiting)

    def add_grid(self, state: State, lanes: np.ndarray, groups: int) -> None:
        self._entries, self._weighted = self._entries + int(state["entries"]), "weights" in state
        if not ((grid := self._grid_for(groups)) and grid.takes(state)):
            grid = self._rebuild(groups, state["pages"], int(state["shift"]))
        grid.absorb(state, lanes)

    def state(self, shape: Shape) -> State:
        if self._grid is None:
            return Entries.joined(self._whole).columns()
        grid = self._grid_for(shape.groups)
        if not grid or (len(grid.pages) > self._histogram.pages(shape.groups) and grid.shift < ONE_BIN):
            grid = self._rebuild(shape.groups, np.empty(0, np.int64))
        return grid.state(self._lanes(shape.groups)) | {"entries": np.array(self._entries)}

    def _lanes(self, groups: int) -> int:
        return groups * self._histogram.contest.lanes

    @property
    def _counter(self) -> np.dtype:
        return np.dtype(np.uint32 if self._entries < 2**32 else np.int64)

    def _grid_for(self, groups: int) -> Grid | None:
        """The grid, unless there are more groups or entries than it can count."""
        grid = self._grid
        return grid if grid and grid.lanes >= self._lanes(groups) and grid.counter == self._counter else None

    def _rebuild(self, groups: int, pages: np.ndarray, shift: int = 0) -> Grid:
        """At the least shift at which the present pages, and these of that shift, fit the budget."""
        histogram, lanes, kept = self._histogram, self._lanes(groups), None
        if self._grid is not None:
            lanes, kept = grown(self._grid.lanes, lanes), self._grid.state(self._grid.lanes)
            self._grid, coarsest = None, max(shift, int(kept["shift"]))  # so that two grids are never alive together
            pages = np.concatenate([pages >> (coarsest - shift), kept["pages"] >> (coarsest - kept["shift"])])
            shift = coarsest
        most = histogram.pages(groups)
        shift = shift + _halvings(pages, most) if most else ONE_BIN
        self._grid = grid = Grid(shift, histogram.page_bits, most, lanes, self._counter, self._weighted)
        if kept is not None:
            grid.absorb(kept, np.arange(len(kept["counts"])))
        return grid


def _halvings(pages: np.ndarray, most: int) -> int:
    """How often neighbouring pages must be joined to leave no more than `most`."""
    least = _halvings(pages[: _GLANCE * most], most) if len(pages) > _GLANCE * most else 0
    if least:  # the first few found most of the way, which leaves few distinct ones to sort
        (distinct := Numbering(most))(pages >> least)
        pages = distinct.keys
    pages = np.sort(pages)
    parting_bits = pages[1:] ^ pages[:-1]  # neighbours are apart until their highest differing bit is shifted out
    parting_bits = parting_bits[parting_bits != 0]
    return least + (int(np.partition(parting_bits, -most)[-most]).bit_length() if len(parting_bits) >= most else 0)
