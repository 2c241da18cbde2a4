"""Score histograms that need no range, and do not depend on how rows were partitioned.

Up to a million entries are kept as they are. Past that, a bin is a score's integer key shifted right, by the smallest
shift at which the occupied pages of bins fit a budget. More rows never call for a smaller shift, so every order of
merging ends at the same one. A bin that holds a single value knows it; any other runs from edge to edge.
"""

from collections.abc import Sequence

import numpy as np

from daskeval.compiled import Factorizer
from daskeval.statistics.binarizers import Binarizer, Entries
from daskeval.statistics.grid import Grid, fullest_cell
from daskeval.statistics.keys import ONE_BIN, keys_of
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, PlacedState, Shape, State, Statistic
from daskeval.statistics.tables import grown_capacity

MAX_RAW_ENTRIES = 1 << 20
_PAGES = 1 << 10
_GLANCE = 8  # entries for each page of the budget


class Histogram(Statistic):
    """Its state is `Entries`' columns, or a `Grid`'s and the number of `entries` in it."""

    binarizer: Binarizer
    bins: int | None  # a power of two, or None to keep every entry
    cells: int = 1 << 23  # bins x segments x 2: with many segments, each gets fewer bins

    def accumulator(self) -> "HistogramAccumulator":
        return HistogramAccumulator(self)

    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        merged, each = HistogramAccumulator(self), self.binarizer.segments
        # The coarsest first: it brings the shift that the rest will need.
        for state, groups, _ in sorted(parts, key=lambda part: -int(part.state.get("shift", -1))):
            segments = (groups[:, None] * each + np.arange(each)).ravel()
            if "counts" in state:
                merged.add_grid(state, segments, shape.groups)
            else:
                merged.add_entries(Entries.of(state).in_segments(segments), shape.groups)
        return merged.state(shape)

    def pages(self, groups: int) -> int:
        return min(self.bins or 0, self.cells // max(2 * groups * self.binarizer.segments, 1)) >> self.page_bits

    @property
    def page_bits(self) -> int:
        return max(((self.bins or 0) // _PAGES).bit_length() - 1, 2)


class HistogramAccumulator:
    def __init__(self, histogram: Histogram) -> None:
        self._histogram = histogram
        self._whole: list[Entries] = []
        self._grid: Grid | None = None
        self._entries, self._weighted = 0, False

    def add(self, rows: Predictions, groups: Groups) -> None:
        self.add_entries(self._histogram.binarizer.entries(rows, groups.of_rows), groups.size)

    def add_entries(self, entries: Entries, groups: int) -> None:
        if len(entries.score):
            self._entries, self._weighted = self._entries + len(entries.score), entries.weight is not None
            self._whole.append(entries)
        while self._whole and self._histogram.bins and self._entries > MAX_RAW_ENTRIES:
            waiting = self._whole.pop(0)
            while len((waiting := self._count(waiting, groups)).score):
                self._rebuild(groups, keys_of(waiting.score, self._histogram.page_bits))

    def add_grid(self, state: State, segments: np.ndarray, groups: int) -> None:
        self._entries, self._weighted = self._entries + int(state["entries"]), "weights" in state
        if not (self._grid and self._grid.takes(state, self._entries)):
            self._rebuild(groups, state["pages"], state)
        assert self._grid
        self._grid.absorb(state, segments)

    def state(self, shape: Shape) -> State:
        if self._grid is None:
            return Entries.joined(self._whole).columns()
        segments, most = shape.groups * self._histogram.binarizer.segments, self._histogram.pages(shape.groups)
        if self._grid.segments < segments or (len(self._grid.pages) > most and self._grid.shift < ONE_BIN):
            self._rebuild(shape.groups, np.empty(0, np.int64))
        return self._grid.state(segments) | {"entries": np.array(self._entries)}

    def _count(self, entries: Entries, groups: int) -> Entries:
        """Returns those that the grid has no room for."""
        if self._grid is None or self._grid.segments < groups * self._histogram.binarizer.segments:
            return entries
        return entries.select(slice(self._grid.count(entries, self._entries), None))

    def _rebuild(self, groups: int, pages: np.ndarray, coming: State | None = None) -> None:
        """At the least shift that leaves room for more pages: those of a state that is to come, or of shift 0."""
        histogram, segments = self._histogram, groups * self._histogram.binarizer.segments
        states, shift, kept = ([coming], int(coming["shift"]), None) if coming else ([], 0, None)
        if self._grid is not None:
            segments, kept = grown_capacity(self._grid.segments, segments), self._grid.state(self._grid.segments)
            self._grid, coarsest = None, max(shift, int(kept["shift"]))  # so that two grids are never alive together
            pages = np.concatenate([pages >> (coarsest - shift), kept["pages"] >> (coarsest - kept["shift"])])
            states, shift = [*states, kept], coarsest
        most = histogram.pages(groups)
        halvings, pages = _fitted(pages, most) if most else (ONE_BIN - shift, pages[:0])
        shift += halvings
        fullest = min(sum(fullest_cell(state, shift) for state in states) + 1, self._entries)
        self._grid = Grid(shift, histogram.page_bits, most, segments, fullest, self._weighted)
        self._grid.pages(pages)  # laid out in order, they are quicker to list
        if kept is not None:
            self._grid.absorb(kept, np.arange(len(kept["counts"])))


def _fitted(pages: np.ndarray, most: int) -> tuple[int, np.ndarray]:
    """How often neighbouring pages must be joined to leave no more than `most`, and those that are left, in order."""
    least = _fitted(pages[: _GLANCE * most], most)[0] if len(pages) > _GLANCE * most else 0
    (distinct := Factorizer(most))(pages >> least)  # the first few found most of the way, which leaves few to sort
    pages = np.sort(distinct.keys)
    parting_bits = pages[1:] ^ pages[:-1]  # neighbours are apart until their highest differing bit is shifted out
    more = int(np.partition(parting_bits, -most)[-most]).bit_length() if len(pages) > most else 0
    return least + more, pages >> more
