"""Score histograms that need no range, and do not depend on how rows were partitioned.

Up to a million entries are kept as they are. Past that, a bin is a score's integer key shifted right, by the smallest
shift at which the occupied pages of bins fit a budget. More rows never call for a smaller shift, so every order of
merging ends at the same one. A bin that holds a single value knows it; any other runs from edge to edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from daskeval.statistics.contests import Contest, Entries
from daskeval.statistics.grid import Grid
from daskeval.statistics.keys import ONE_BIN, keys_of
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, Placed, Shape, State, Statistic
from daskeval.statistics.tables import grown

KEPT_WHOLE = 1 << 20
_PAGES = 1 << 10
_LOOK_AHEAD = 256  # entries searched for more new pages, four times as many each time that one turns up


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
        self._grid: Grid | None = None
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
            weighted, ahead = entries.weight is not None, _LOOK_AHEAD
            grid, _ = self._place(entries.score[: 0 if self._grid else None], groups, weighted)
            while (counted := grid.count(entries)) < len(entries.score):
                entries, ahead = entries.select(slice(counted, None)), 4 * ahead
                grid, _ = self._place(entries.score[:ahead], groups, weighted)
        self._whole.clear()

    def _place(self, score: np.ndarray, groups: int, weighted: bool, shift: int = 0) -> tuple[Grid, np.ndarray]:
        """The grid, rebuilt if it has no room for these scores or groups, and each score's bin in it."""
        histogram, old = self._histogram, self._grid
        pages, width = histogram.pages(groups), 2 * groups * histogram.contest.lanes
        counter = np.dtype(np.uint32 if self._entries < 2**32 else np.int64)
        if old is not None and shift <= old.shift and width <= old.width and counter == old.counter:
            bins = old.bins_of(score) if len(score) else score
            if len(old.pages) <= pages or old.shift == ONE_BIN:
                return old, bins
        kept, occupied = None, np.empty(0, np.int64)
        if old is not None:
            shift, width = max(shift, old.shift), grown(old.width, width)
            kept, occupied = old.state(old.width), old.pages.keys >> (shift - old.shift)
        self._grid = old = None  # so that two grids are never alive together
        occupied = np.concatenate([occupied, keys_of(score, shift) >> histogram.page_bits])
        shift = shift + _halvings(occupied, pages) if pages else ONE_BIN
        self._grid = grid = Grid(shift, histogram.page_bits, pages, width, counter, weighted)
        if kept is not None:
            grid.absorb(kept, grid.bins_of(kept["low"]), np.arange(kept["counts"].shape[1], dtype=np.int32))
        return grid, grid.bins_of(score)


def _halvings(pages: np.ndarray, most: int) -> int:
    """How often neighbouring pages must be joined to leave no more than `most`."""
    pages = np.sort(pages[np.diff(pages, prepend=-1) != 0])  # those of a state come in runs
    parting_bits = pages[1:] ^ pages[:-1]  # neighbours are apart until their highest differing bit is shifted out
    parting_bits = parting_bits[parting_bits != 0]
    return int(np.sort(parting_bits)[-most]).bit_length() if len(parting_bits) >= most else 0
