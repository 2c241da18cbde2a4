"""Things that are compared with each other on the same metrics: a slicing's slices, the classes or the outputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daskeval.record import Record
from daskeval.report.readout import Readout, read_out
from daskeval.report.text import SHORT_LIST, name_of
from daskeval.results import WHOLE, Measurement, MetricInfo, Target


class Criterion(NamedTuple):
    """What a breakdown's members are compared on: a metric, perhaps of one class or output."""

    metric: MetricInfo
    measurement: Measurement
    column: int | None  # of the measurement, if the members are its slices; None if they are its targets

    @property
    def target(self) -> Target:
        return WHOLE if self.column is None else self.measurement.targets[self.column]

    @property
    def name(self) -> str:
        return name_of(self.metric.name) + "".join(f"[{name_of(part, 30)}]" for part in self.target if part is not None)

    def read(self, member: int) -> Readout:
        place = (0, member) if self.column is None else (member, self.column)
        return read_out(self.metric, self.measurement, place)

    def merits(self, members: np.ndarray, *, of_delta: bool = False) -> np.ndarray:
        """Return how good the members' values are, or how much better than the baseline's. NaN cannot be ranked."""
        comparison = self.measurement.baseline
        merits = self._merits(self.measurement.value, members)
        if not of_delta:
            return merits
        return np.full_like(merits, np.nan) if comparison is None else merits - self._merits(comparison.other, members)

    def _merits(self, array: np.ndarray, members: np.ndarray) -> np.ndarray:
        values = array[0, members] if self.column is None else array[members, self.column]
        if self.metric.best is not None:
            return np.asarray(-abs(values - self.metric.best))
        return np.asarray(values * (self.metric.sign or np.nan))


class Breakdown(Record, kw_only=True):
    """Members, their sizes and their criteria. A member is a position in `keys`, and in the criteria's arrays."""

    name: str
    noun: str  # for the members, in the plural
    keys: Sequence[tuple[str | None, ...]]
    members: np.ndarray  # those that have values, in their own order
    sizes: np.ndarray | None  # in rows, where that is known
    criteria: Sequence[Criterion]  # the first leads: the members are ranked by it
    min_rows: int = 0  # smaller members follow the others, since noise alone would put them at the top

    @property
    def lead(self) -> Criterion:
        return self.criteria[0]

    def name_of(self, member: int) -> str:
        key = self.keys[member]
        return ", ".join(name_of(value, 100 // len(key) + 10) for value in key)

    def size_of(self, member: int) -> float | None:
        return None if self.sizes is None else self.sizes.item(member)

    def shown(self, most: int, *, by_delta: bool = False) -> list[int]:
        """Return all members in their own order if they are few, or else the worst ones, worst first."""
        if self._shows_all_in_order(most):
            return list(self.members.tolist())
        merits = self.lead.merits(self.members, of_delta=by_delta)
        unranked = np.isnan(merits)  # these come last, the largest first
        sizes = self._member_sizes()
        tiers = np.where(unranked, 2, sizes < self.min_rows)
        order = np.lexsort([np.where(unranked, -sizes, merits), tiers])
        return list(self.members[order[:most]].tolist())

    def selection(self, count: int, *, by_delta: bool = False) -> str:
        """Say which members `shown` gave, unless it gave all in their own order."""
        if self._shows_all_in_order(count):
            return ""
        word = "worst" if self.lead.metric.has_order else "largest"
        total = f"{len(self.members):,} {self.noun}"
        text = f"The {word} {count:,} of {total}" if count < len(self.members) else f"All {total}, {word} first"
        if self.lead.metric.has_order:
            text += f" by {'delta' if by_delta else self.lead.name}"
            if (self._member_sizes() < self.min_rows).any():
                text += f" (those under {self.min_rows:,} rows come last)"
        return f"{text}."

    def _shows_all_in_order(self, most: int) -> bool:
        return len(self.members) <= min(most, SHORT_LIST)

    def _member_sizes(self) -> np.ndarray:
        return np.zeros(len(self.members)) if self.sizes is None else self.sizes[self.members]


def with_lead_first(criteria: Sequence[Criterion], members: np.ndarray) -> list[Criterion]:
    """Move to the front the first criterion that can rank some of the members."""
    for position, criterion in enumerate(criteria):
        if np.isfinite(criterion.merits(members)).any():
            return [criterion, *criteria[:position], *criteria[position + 1 :]]
    return list(criteria)
