"""Score histograms that need no range, and do not depend on how rows were partitioned.

Up to a million entries are kept as they are. Past that, a bin is a score's integer key shifted right, by the smallest
shift at which the occupied pages of bins fit a budget. One more bit of shift joins neighbouring bins in pairs, so a
finer histogram can always be added to a coarser one. More rows never call for a smaller shift, so every order of
merging ends at the same one.
"""

from collections.abc import Sequence

import numpy as np

from daskeval.compiled import Factorizer
from daskeval.statistics.binarizers import Binarizer, Entries, PositiveClass
from daskeval.statistics.grid import Grid, fullest_cell, is_binned
from daskeval.statistics.keys import ONE_BIN, keys_of
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, PlacedState, Shape, State, Statistic
from daskeval.statistics.tables import grown_capacity

MAX_RAW_ENTRIES = 1 << 20
_MAX_PAGES = 1 << 10
_MIN_PAGE_BITS = 2
_SAMPLE_PER_PAGE = 8  # entries for each page of the budget, from which the shift is first estimated
_COARSE_CELLS = 1 << 22
_LEAST_COARSE_BINS = 640


class Histogram(Statistic):
    """Counts the negatives and positives in bins of scores, for each segment of each group.

    Its state is either the columns of raw `Entries`, or a `Grid`'s state with the number of `entries` in it.
    """

    binarizer: Binarizer
    bins: int | None  # a power of two, or None to keep every entry
    cells: int = 1 << 23  # the most bins x segments x 2: with many segments, each gets fewer bins

    def accumulator(self) -> "HistogramAccumulator":
        return HistogramAccumulator(self)

    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        merged = HistogramAccumulator(self)
        per_group = self.binarizer.segments
        # The coarsest goes first, since it brings the shift that the rest will need.
        for state, groups, _ in sorted(parts, key=lambda part: -int(part.state.get("shift", -1))):
            segments = (groups[:, None] * per_group + np.arange(per_group)).ravel()
            if is_binned(state):
                merged.add_grid(state, segments, shape.groups)
            else:
                merged.add_entries(Entries.of(state).in_segments(segments), shape.groups)
        return merged.state(shape)

    def bin_budget(self, groups: int) -> int:
        """Return the most bins that a state with so many groups may have."""
        segments = groups * self.binarizer.segments
        return min(self.bins or 0, self.cells // max(2 * segments, 1))

    def nbytes(self, groups: int, weighted: bool) -> int:
        """Return about the most memory that it takes to count so many groups."""
        cells = 2 * groups * self.binarizer.segments * self.bin_budget(groups)
        return cells * (10 if weighted or self.binarizer.has_own_weights else 2)  # a narrow count, and any weight

    def page_budget(self, groups: int) -> int:
        return self.bin_budget(groups) >> self.page_bits

    @property
    def page_bits(self) -> int:
        """A page has 2 ** page_bits bins."""
        bins_per_page = (self.bins or 0) // _MAX_PAGES
        return max(bins_per_page.bit_length() - 1, _MIN_PAGE_BITS)


class CoarseHistogram(Histogram):
    """Makes do with fewer bins where there are many groups, which is enough for the intervals of areas."""

    def bin_budget(self, groups: int) -> int:
        segments = groups * self.binarizer.segments
        enough = max(_COARSE_CELLS // max(2 * segments, 1), _LEAST_COARSE_BINS)
        return min(super().bin_budget(groups), enough)


class HistogramAccumulator:
    """Keeps raw entries while they are few. After that it counts them in a grid, which it rebuilds when it is full."""

    def __init__(self, histogram: Histogram) -> None:
        self._histogram = histogram
        self._raw: list[tuple[Entries, np.ndarray | None]] = []
        self._grid: Grid | None = None
        self._total = 0  # entries, raw or counted
        self._weighted = False

    def add(self, rows: Predictions, groups: Groups) -> None:
        binarizer = self._histogram.binarizer
        if isinstance(binarizer, PositiveClass):  # which needs no array of its own for each model and slicing
            self.add_entries(binarizer.entries(rows, None), groups.size, groups.of_rows)
        else:
            self.add_entries(binarizer.entries(rows, groups.of_rows), groups.size)

    def add_entries(self, entries: Entries, groups: int, group: np.ndarray | None = None) -> None:
        """Add `entries.in_groups(group)`, of so many groups."""
        if len(entries.score):
            self._total += len(entries.score)
            self._weighted = entries.weight is not None
            self._raw.append((entries, group))
        if self._histogram.bins and self._total > MAX_RAW_ENTRIES:
            while self._raw:
                self._count(*self._raw.pop(0), groups)

    def add_grid(self, state: State, segments: np.ndarray, groups: int) -> None:
        """Add a binned state. `segments` gives the number here of each of its own."""
        self._total += int(state["entries"])
        self._weighted = "weights" in state
        if self._grid is None or not self._grid.has_room_for(state, self._total):
            self._rebuild(groups, state["pages"], state)
        assert self._grid is not None
        self._grid.absorb(state, segments)

    def state(self, shape: Shape) -> State:
        if self._grid is None:
            return Entries.joined([entries.in_groups(group) for entries, group in self._raw]).columns()
        segments = shape.groups * self._histogram.binarizer.segments
        # A grid has spare pages, but a state must keep to the budget, or its shift would depend on the order of rows.
        over_budget = len(self._grid.pages) > self._histogram.page_budget(shape.groups) and self._grid.shift < ONE_BIN
        if over_budget or self._grid.segments < segments:
            self._rebuild(shape.groups, np.empty(0, np.int64))
        return self._grid.state(segments) | {"entries": np.array(self._total)}

    def _count(self, entries: Entries, group: np.ndarray | None, groups: int) -> None:
        segments = groups * self._histogram.binarizer.segments
        while True:
            if self._grid is not None and self._grid.segments >= segments:
                counted = self._grid.count(entries, group, self._total)
                if counted == len(entries.score):
                    return
                entries = entries.in_groups(group).select(slice(counted, None))
                group = None
            self._rebuild(groups, keys_of(entries.score, self._histogram.page_bits))

    def _rebuild(self, groups: int, pages: np.ndarray, incoming: State | None = None) -> None:
        """Replace the grid by one with the same counts, at the least shift that leaves room for these pages too.

        They are the pages of the incoming state if there is one, and otherwise pages at shift 0.
        """
        histogram = self._histogram
        segments = groups * histogram.binarizer.segments
        shift = 0 if incoming is None else int(incoming["shift"])
        old = None
        if self._grid is not None:
            segments = grown_capacity(self._grid.segments, segments)
            old = self._grid.state(self._grid.segments)
            self._grid = None  # so that two grids are never alive together
            coarsest = max(shift, int(old["shift"]))
            pages = np.concatenate([pages >> (coarsest - shift), old["pages"] >> (coarsest - old["shift"])])
            shift = coarsest

        budget = histogram.page_budget(groups)
        if budget:
            halvings, pages = _fit_pages(pages, budget)
            shift += halvings
        else:  # so many segments that each can have only one bin
            pages = pages[:0]
            shift = ONE_BIN

        fullest = 1 + sum(fullest_cell(state, shift) for state in (incoming, old) if state is not None)
        self._grid = Grid(shift, histogram.page_bits, pages, segments, min(fullest, self._total), self._weighted)
        if old is not None:
            self._grid.absorb(old, np.arange(len(old["counts"])))


def _fit_pages(pages: np.ndarray, budget: int) -> tuple[int, np.ndarray]:
    """Join neighbouring pages in pairs until they fit the budget. Return how often that was, and the sorted pages."""
    halvings = 0
    sample = _SAMPLE_PER_PAGE * budget
    if len(pages) > sample:  # a sample finds most of the way, which leaves few pages to sort
        halvings, _ = _fit_pages(pages[:sample], budget)
    distinct = Factorizer(budget)
    distinct(pages >> halvings)
    pages = np.sort(distinct.keys)
    if len(pages) <= budget:
        return halvings, pages
    # Two neighbours stay apart until their highest differing bit is shifted out. Fewer than `budget` pairs may stay so.
    differing_bits = pages[1:] ^ pages[:-1]
    more = int(np.partition(differing_bits, -budget)[-budget]).bit_length()
    return halvings + more, np.unique(pages >> more)
