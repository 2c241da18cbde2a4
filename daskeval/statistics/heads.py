"""The heads of rankings: the highest scores of each group that has few positives.

In such a group single rows move a metric of precision, so that bins leave it in doubt. The steps to blame are nearly
always near the top, and if a head has all their entries, the rows need not be read again. Which entries a head keeps
is a guess that depends on how rows were partitioned. It decides only whether that read is spared, and never a value.
"""

from collections.abc import Sequence

import numpy as np

from daskeval.compiled import kernel, pooled
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.ordering import order_by_score
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, PlacedState, Shape, State, Statistic
from daskeval.statistics.tables import add_at

# A head reaches well past the break-even point, which has as many entries above it as there are positives.
_ENTRIES_PER_POSITIVE = 1.5
_SPARE_ENTRIES = 40
_FEW_IN_A_PARTITION = 1_000  # positives
_FEW_IN_ALL = 20_000  # which is more than enough, unless rows repeat
_MOST_ENTRIES = 1 << 22
_WORTH_SORTING = 1 << 15  # entries
_FIRST_ROWS = 1 << 16  # they give the floors their first heights, so that the rest of the batch need not be sorted


class Heads(Statistic):
    """Keeps the columns of each group's highest `Entries`, and counts its `positives`, or has infinity for many."""

    def accumulator(self) -> "_HeadKeeper":
        return _HeadKeeper(_FEW_IN_A_PARTITION)

    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        merged = _HeadKeeper(_FEW_IN_ALL)
        for state, groups, _ in parts:
            merged.add_state(state, groups, shape.groups)
        return merged.state(shape)


class _HeadKeeper:
    """Keeps the entries above each group's floor, which it raises when they are far more than the group's quota."""

    def __init__(self, few: int) -> None:
        self._few = few
        self._kept: list[Entries] = []
        self._positives = np.zeros(0)
        self._floors = np.zeros(0)

    def add(self, rows: Predictions, groups: Groups) -> None:
        assert groups.of_rows is not None
        self._reserve(groups.size)
        entries = Entries(rows.score, rows.label, rows.weight)
        split = 0 if self._kept else _FIRST_ROWS
        for span in slice(split), slice(split, None):
            self._add_rows(entries.select(span), groups.of_rows[span])

    def _add_rows(self, entries: Entries, group: np.ndarray) -> None:
        if not len(group) or np.isinf(self._positives).all():
            return
        floors = np.column_stack([self._floors, np.full_like(self._floors, -np.inf)])  # every positive is counted
        floors[np.isinf(self._positives)] = np.inf
        above = pooled(len(group), np.intp)
        above = above[: _find_above(entries.score, entries.tag, group, floors.ravel(), above)]
        found = entries.select(above)
        group = group.take(above)
        add_at(self._positives, group, found.tag)
        self._kept.append(found.in_groups(group))
        self._trim()

    def add_state(self, state: State, groups: np.ndarray, size: int) -> None:
        self._reserve(size)
        self._positives[groups] += state["positives"]
        self._kept.append(Entries.of(state).in_segments(groups))

    def state(self, shape: Shape) -> State:
        self._reserve(shape.groups)
        self._trim()
        return self._of_few().columns() | {"positives": self._positives}

    def _reserve(self, groups: int) -> None:
        new = groups - len(self._floors)
        if new:
            self._positives = np.append(self._positives, np.zeros(new))
            self._floors = np.append(self._floors, np.full(new, -np.inf))

    def _trim(self) -> None:
        """Give up the groups with many positives, and the largest of those that do not fit. Cut the others' heads."""
        quotas = _ENTRIES_PER_POSITIVE * self._positives + _SPARE_ENTRIES
        by_size = np.argsort(quotas, kind="stable")
        self._positives[by_size[quotas[by_size].cumsum() > _MOST_ENTRIES]] = np.inf
        self._positives[self._positives > self._few] = np.inf
        quotas = np.where(np.isinf(self._positives), 0, quotas).astype(np.intp)

        most = 2 * quotas.sum() + _WORTH_SORTING
        if sum(len(entries.tag) for entries in self._kept) > most:
            entries = self._of_few()
            self._kept = [self._cut(entries, quotas) if len(entries.tag) > most else entries]

    def _of_few(self) -> Entries:
        entries = Entries.joined(self._kept)
        is_few = np.isfinite(self._positives).repeat(2)
        return entries.select(np.flatnonzero(is_few.take(entries.tag)))

    def _cut(self, entries: Entries, quotas: np.ndarray) -> Entries:
        """Raise each floor to the first score past the quota, and return the entries that are above theirs."""
        group = entries.tag >> 1
        _, scores, offsets = order_by_score(entries.score, group, len(quotas), entries.score)
        is_over = np.diff(offsets) > quotas
        self._floors[is_over] = np.maximum(self._floors[is_over], scores[(offsets[:-1] + quotas)[is_over]])
        return entries.select(np.flatnonzero(entries.score > self._floors.take(group)))


@kernel
def _find_above(score: np.ndarray, label: np.ndarray, group: np.ndarray, floors: np.ndarray, above: np.ndarray) -> int:
    """List the rows that are above the floor of their group and label, and return how many."""
    count = np.uint64(0)
    for i in range(len(score)):
        above[count] = i
        floor = floors[np.uint32(2 * group[i] + label[i])]
        count += np.uint64(score[i] > floor)  # any other row is written over, which is quicker than a branch
    return int(np.int64(count))
