"""What formulas and Python metrics share: their place among the metrics, and the way from sums to an estimate."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from daskeval.metrics.catalogue import UNBOUNDED, Family, MetricDefinition
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.metrics.needs import Need, always
from daskeval.record import Record
from daskeval.statistics.terms import RowTerm, TermSums, TermTotals

_OWN = Family("Your own", "any", Need(always, "nothing"))


class OwnFormula(Record):
    """The formula of a user's metric. It is equal to another only if their definitions are."""

    @property
    @abstractmethod
    def columns(self) -> Sequence[str]:
        """The columns that it names."""

    @abstractmethod
    def __call__(self, stats: GroupStats) -> Estimate: ...


def own_definition(name: str, formula: OwnFormula, description: str, **traits: Any) -> MetricDefinition:
    traits["undefined"] = "it divides by zero, or its terms are null or not finite"
    traits |= {"limits": UNBOUNDED, "description": description, "columns": tuple(formula.columns), "reads_label": False}
    return MetricDefinition(name, formula, _OWN, better=None, **traits)


def totals(stats: GroupStats, term: RowTerm) -> TermTotals:
    return TermTotals(*stats.table(TermSums(term)).T)


def own_estimate(value: np.ndarray, sums: Sequence[TermTotals], is_mean_of_term: bool) -> Estimate:
    """A metric's values with what their intervals need. If it is the mean of a term, that is the first sum's."""
    are_finite = np.all([np.isfinite(each.total) for each in sums], axis=0)
    estimate = Estimate(np.where(are_finite, value, np.nan)[:, None])
    if not sums:
        return estimate
    weight = sums[0].weight[:, None]
    if is_mean_of_term and np.array_equal(sums[0].ones, sums[0].nonzero):
        return estimate.replace(weight=weight, trials=weight)
    members = np.min([each.nonzero for each in sums], axis=0)[:, None]
    return estimate.replace(weight=weight if is_mean_of_term else None, members=members)
