"""A metric as it is asked for: finding it by name, measuring it, and telling which statistics it reads."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache

import numpy as np

from daskeval.errors import InputError
from daskeval.metrics import needs
from daskeval.metrics.catalogue import CATALOGUE, MetricDefinition
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.metrics.names import metric_advice, own_name
from daskeval.record import Record
from daskeval.statistics.binarizers import Binarizer
from daskeval.statistics.reductions import RankReduction, RankValue
from daskeval.statistics.statistic import Shape
from daskeval.statistics.tables import CellStatistic
from daskeval.tasks import Task


class MetricInputs(Record):
    """The statistics that a metric's formula reads."""

    tables: list[CellStatistic]
    reductions: list[tuple[Binarizer, RankReduction]]


class MetricRequest(Record):
    """A metric, with the value of its parameter if it takes one. It need not be in the catalogue."""

    metric: MetricDefinition
    parameters: tuple[float, ...] = ()

    @cached_property
    def name(self) -> str:
        values = [np.format_float_positional(value, trim="-") for value in self.parameters]
        return "@".join([self.metric.name, *values])

    def check(self, task: Task) -> None:
        """Refuse a task that the metric has no meaning for."""
        need = self.metric.unmet_need(task)
        if need is not None:
            raise InputError(
                f"{self.name} needs {need.wording}, and this is a {task.name} task. "
                "`daskeval metrics` lists the others."
            )
        if self.metric.family.is_per_query and task.weight is not None:
            raise InputError(
                f"{self.name} is measured per query, and takes no row weights. Leave out --weight or --query."
            )

    def measure(self, stats: GroupStats) -> Estimate:
        """The formula's values, with NaN for any that is not finite."""
        with np.errstate(all="ignore"):
            found = self.metric.formula(stats, *self.parameters)
        estimate = found if isinstance(found, Estimate) else Estimate(found)
        return estimate.replace(value=np.where(np.isfinite(estimate.value), estimate.value, np.nan))

    def measure_with_overall(self, stats: GroupStats) -> Estimate:
        """The same, and where a regression has several outputs, a last target that is over all of them."""
        estimate = self.measure(stats)
        if stats.task.n_outputs < 2 or not self.metric.per_target:
            return estimate
        error_bound = None if estimate.error_bound is None else self._with_overall(estimate.error_bound)
        return Estimate(self._with_overall(estimate.value), error_bound)

    def _with_overall(self, by_output: np.ndarray) -> np.ndarray:
        overall = by_output.max(axis=1) if self.metric.overall == "max" else by_output.mean(axis=1)
        return np.column_stack([by_output, overall])

    def inputs(self, task: Task) -> MetricInputs:
        """What must be gathered for the metric, found by running its formula on no groups at all."""
        return _inputs(self, task)


@lru_cache(maxsize=1024)  # a search asks again for every fit
def _inputs(request: MetricRequest, task: Task) -> MetricInputs:
    inputs = MetricInputs([], [])

    def table(statistic: CellStatistic) -> np.ndarray:
        inputs.tables.append(statistic)
        return statistic.blank(Shape(0, task.n_classes))

    def ranking(binarizer: Binarizer, reduction: RankReduction) -> RankValue:
        inputs.reductions.append((binarizer, reduction))
        return RankValue(*np.empty((3, 0)))

    request.measure(GroupStats(task, table, ranking))
    return inputs


def parse_metric(text: str, also_known: Collection[str] = ()) -> MetricRequest:
    """The catalogue's metric of this name, such as `roc_auc` or `ndcg@10`."""
    name, at_sign, given = own_name(text).partition("@")
    named = [metric for metric in CATALOGUE.values() if metric.name == name]
    if not named:
        otherwise = "Repeat --metric for each." if "," in text else "`daskeval metrics` lists those that there are."
        raise InputError(f"There is no metric {text!r}. {metric_advice(text, [*CATALOGUE, *also_known], otherwise)}")
    metric = next((metric for metric in named if bool(metric.parameter) == bool(at_sign)), named[0])
    if metric.parameter is None:
        if at_sign:
            raise InputError(f"{name} takes no parameter: ask for {name!r}, not {text!r}.")
        return MetricRequest(metric)
    value = number_or_nan(given)
    if not metric.parameter.accepts(value):
        raise InputError(
            f"{text!r} needs {metric.parameter.wanted} after '@', as in {name}@{metric.parameter.example}."
        )
    return MetricRequest(metric, (value,))


def number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def implied_task(requests: Sequence[MetricRequest]) -> str | None:
    """The task that these metrics call for, as --task would name it."""
    if requests and all(request.metric.is_own for request in requests):
        return "custom"
    called_for = {request.metric.family.need for request in requests}
    tasks = {needs.MULTILABEL: "multilabel", needs.CLASSES: "classification", needs.REGRESSION: "regression"}
    return next((task for need, task in tasks.items() if need in called_for), None)


def default_metrics(task: Task) -> list[MetricRequest]:
    """The metrics that are reported when none is asked for."""
    requests = []
    for metric in CATALOGUE.values():
        if metric.default and metric.family.by_default(task) and metric.unmet_need(task) is None:
            default = metric.parameter and metric.parameter.default
            requests.append(MetricRequest(metric, (float(default),) if default else ()))
    return requests
