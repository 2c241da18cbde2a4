"""Things that are compared with each other on the same metrics: a slicing's slices, the classes or the outputs."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from daskeval.record import Record
from daskeval.report.readout import DIFFERENCES, Readout, comparisons_of, read_out
from daskeval.report.text import LONG_NAME, SHORT_LIST, name_of
from daskeval.results import VERDICTS, WHOLE, GateOutcome, Measurement, MetricInfo, Other, Target, Verdict

_MOST_FEATURED = 3


class GateMiss(NamedTuple):
    """A gate that was not passed in some of a breakdown's members."""

    gate: GateOutcome
    severities: np.ndarray  # each member's verdict, as its position in `VERDICTS`


class Criterion(NamedTuple):
    """What a breakdown's members are compared on: a metric, perhaps of one class or output."""

    metric: MetricInfo
    measurements: Mapping[str, Measurement]  # by model
    column: int | None  # of the measurements, if the members are their slices; None if they are their targets
    misses: Sequence[GateMiss] = ()  # the worst first

    @property
    def target(self) -> Target:
        return WHOLE if self.column is None else next(iter(self.measurements.values())).targets[self.column]

    @property
    def name(self) -> str:
        return name_of(self.metric.name) + "".join(f"[{name_of(part, 30)}]" for part in self.target if part is not None)

    @property
    def severity(self) -> int:
        """The position in `VERDICTS` of the worst verdict on it."""
        return int(self.misses[0].severities.max()) if self.misses else 0

    @property
    def gated_against(self) -> Other | None:
        """What its worst gate compares it with, if that tests a difference."""
        return self.misses[0].gate.against if self.misses else None

    def read(self, member: int, model: str) -> Readout:
        place = (0, member) if self.column is None else (member, self.column)
        return read_out(self.metric, self.measurements[model], place)

    def read_all(self, members: Sequence[int], model: str) -> list[Readout]:
        return [self.read(member, model) for member in members]

    def merits(self, members: np.ndarray, against: Other | None = None) -> np.ndarray:
        """Return how good the worst model's values are, or how much better than the others. NaN cannot be ranked."""
        worst = np.full(len(members), np.nan)
        for measurement in self.measurements.values():
            merits = self._merits(measurement.value, members)
            if against is not None:
                comparison = comparisons_of(measurement).get(against)
                merits -= np.nan if comparison is None else self._merits(comparison.other, members)
            worst = np.fmin(worst, merits)
        return worst

    def _merits(self, array: np.ndarray, members: np.ndarray) -> np.ndarray:
        values = (array[0, members] if self.column is None else array[members, self.column]).astype(float)
        if self.metric.best is not None:
            return np.asarray(-abs(values - self.metric.best))
        return np.asarray(values * (self.metric.sign or np.nan))


class Breakdown(Record, kw_only=True):
    """Members, their sizes and their criteria. A member is a position in `keys`, and in the criteria's arrays."""

    name: str
    noun: str  # for the members, in the plural
    columns: Sequence[str]  # what each part of a key is a value of
    keys: Sequence[tuple[str | None, ...]]
    members: np.ndarray  # those that have values, in their own order
    sizes: np.ndarray | None  # in rows, where that is known
    criteria: Sequence[Criterion]  # the first leads: the members are ranked by it
    min_rows: int = 0  # smaller members follow the others, since noise alone would put them at the top

    @property
    def lead(self) -> Criterion:
        return self.criteria[0]

    @property
    def featured(self) -> Sequence[Criterion]:
        """The first criteria, which are shown in full: those with a gate that was not passed, or else the lead."""
        return [criterion for criterion in self.criteria[:_MOST_FEATURED] if criterion.misses] or [self.lead]

    @cached_property
    def misses(self) -> list[GateMiss]:
        return [miss for criterion in self.criteria for miss in criterion.misses]

    def name_of(self, member: int) -> str:
        key = self.keys[member]
        return ", ".join(name_of(value, LONG_NAME // len(key)) for value in key)

    def size_of(self, member: int) -> float | None:
        return None if self.sizes is None else self.sizes.item(member)

    def shown(self, most: int, against: Other | None = None) -> list[int]:
        """Return all members in their own order if they are few, or else the worst ones, worst first."""
        if self._shows_all_in_order(most):
            return list(self.members.tolist())
        merits = self.lead.merits(self.members, against)
        unranked = np.isnan(merits)  # these come last, the largest first
        sizes = self._member_sizes()
        tiers = np.where(unranked, 2, sizes < self.min_rows)
        severities = np.max([np.zeros(len(self.keys), np.int8), *(miss.severities for miss in self.misses)], axis=0)
        order = np.lexsort([np.where(unranked, -sizes, merits), tiers, -severities[self.members]])
        return list(self.members[order[:most]].tolist())

    def selection(self, count: int, against: Other | None = None) -> str:
        """Say which members `shown` gave, unless it gave all in their own order."""
        if self._shows_all_in_order(count):
            return ""
        has_order = self.lead.metric.has_order
        word = "worst" if has_order else "largest"
        total = f"{len(self.members):,} {self.noun}"
        text = f"The {word} {count:,} of {total}" if count < len(self.members) else f"All {total}, {word} first"
        keys = ["verdict"] if self.misses else []
        if has_order:
            keys.append(self.lead.name if against is None else f"{DIFFERENCES[against]}.{self.lead.name}")
        if keys:
            text += " by " + " and ".join(keys)
        if has_order and (self._member_sizes() < self.min_rows).any():
            text += f" (those under {self.min_rows:,} rows come last)"
        return f"{text}."

    def _shows_all_in_order(self, most: int) -> bool:
        return len(self.members) <= min(most, SHORT_LIST)

    def _member_sizes(self) -> np.ndarray:
        return np.zeros(len(self.members)) if self.sizes is None else self.sizes[self.members]


def verdict_in(member: int, misses: Iterable[GateMiss]) -> Verdict:
    """Return the worst verdict that the gates gave a member."""
    return VERDICTS[max((miss.severities.item(member) for miss in misses), default=0)]


def with_lead_first(criteria: Sequence[Criterion], members: np.ndarray) -> list[Criterion]:
    """Move to the front the criteria whose gates were not passed, or else the first that can rank some members."""
    if any(criterion.misses for criterion in criteria):
        return sorted(criteria, key=lambda criterion: -criterion.severity)
    for position, criterion in enumerate(criteria):
        if np.isfinite(criterion.merits(members)).any():
            return [criterion, *criteria[:position], *criteria[position + 1 :]]
    return list(criteria)
