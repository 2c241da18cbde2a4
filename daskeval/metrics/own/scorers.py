"""A scikit-learn scorer as a metric. It is called on a fitted estimator, so only a search can measure it."""

from collections.abc import Callable
from typing import Any

from daskeval.errors import InputError
from daskeval.metrics.catalogue import MetricDefinition
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.metrics.own.definition import OwnFormula, own_definition
from daskeval.usercode.fingerprint import fingerprint
from daskeval.usercode.pickling import portable
from daskeval.usercode.serialized import Serialized


class ScorerFormula(OwnFormula):
    """What stands in the place of a formula for a scorer."""

    name: str
    scorer: Serialized[Callable[..., Any]]
    digest: str

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def __call__(self, stats: GroupStats) -> Estimate:
        raise InputError(f"{self.name} is a scorer, which needs a fitted estimator. Use it in cv, or write a Metric.")

    def __repr__(self) -> str:
        return f"{self.name} #{self.digest}"


def scorer_metric(name: str, scorer: Callable[..., Any]) -> MetricDefinition:
    """Return the definition of a scorer. As in scikit-learn, a higher score is better."""
    formula = ScorerFormula(name, portable(scorer), fingerprint(scorer))
    return own_definition(name, formula, description="a scikit-learn scorer").replace(better="higher")
