"""Each metric's values in each slice, with their uncertainty and their differences from others."""

from collections.abc import Iterator

import numpy as np

from daskeval.core.inference.readings import Contrast, Quantity, Readings, SlicingView
from daskeval.core.state import EvaluationState, RankingKey
from daskeval.metrics import MetricDefinition, MetricRequest
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.record import Record
from daskeval.results import WHOLE, Target
from daskeval.tasks import Classification, Task

NO_WEIGHT = "every weight in the slice is 0"


class Finding(Record, kw_only=True):
    """One metric of one model in one slicing."""

    model: int
    slicing: int
    request: MetricRequest
    targets: list[Target]
    estimate: Estimate
    own: Quantity
    baseline: Contrast | None = None
    reference: Contrast | None = None
    is_weightless: np.ndarray  # by slice: there `NO_WEIGHT` is why values are undefined
    is_present: np.ndarray  # whether the target, if it is a class, is true or predicted in the slice
    lacks_interval: np.ndarray | None = None  # where there is too little data for one
    is_lopsided: np.ndarray | None = None  # where a few units hold too much of the weight for an interval


def find_all(state: EvaluationState) -> list[Finding]:
    """The findings of every candidate, slicing by slicing."""
    return [finding for slicing in range(len(state.plan.slicings)) for finding in _find(state, slicing)]


def _find(state: EvaluationState, slicing: int) -> Iterator[Finding]:
    plan = state.plan
    requests = plan.metrics(slicing)
    view = SlicingView(state, slicing)
    is_weightless = _weightless_slices(state, slicing, requests[0])
    for request in requests:
        readings = Readings(view, request)
        sample = readings.sample
        baseline = plan.baseline if request.metric.reads_model else None
        for model in plan.candidates:
            estimate = readings.estimates[model]
            yield Finding(
                model=model,
                slicing=slicing,
                request=request,
                targets=_targets(plan.task, request.metric),
                estimate=estimate,
                own=readings.quantity(model),
                baseline=None if baseline is None else readings.against_model(model, baseline),
                reference=readings.against_reference(model),
                is_weightless=is_weightless,
                is_present=_present_targets(view.stats[model], request.metric, estimate),
                lacks_interval=np.isnan(sample.of_value(model).standard_error) if sample else None,
                is_lopsided=sample.is_lopsided(model) if sample else None,
            )


def _is_per_class(task: Task, metric: MetricDefinition) -> bool:
    return metric.per_target and task.reports_each_class


def _targets(task: Task, metric: MetricDefinition) -> list[Target]:
    if _is_per_class(task, metric) and isinstance(task, Classification):
        return [Target(cls=name) for name in task.classes]
    if metric.per_target and task.n_outputs > 1:
        return [*(Target(output=name) for name in task.outputs), WHOLE]
    return [WHOLE]


def _present_targets(stats: GroupStats, metric: MetricDefinition, estimate: Estimate) -> np.ndarray:
    if not _is_per_class(stats.task, metric):
        return np.ones(estimate.value.shape, bool)
    return np.asarray(np.any(stats.outcomes, axis=0))


def _weightless_slices(state: EvaluationState, slicing: int, request: MetricRequest) -> np.ndarray:
    """Rows of weight 0 reach no statistic, so these are the slices in which any one metric's are empty."""
    n_slices = state.n_slices(slicing)
    if state.plan.task.weight is None:
        return np.zeros(n_slices, bool)
    inputs = state.inputs[request]
    sums = [state.by_bucket(0, slicing, table) for table in inputs.tables]
    sums += [state.rankings[RankingKey(0, slicing, binarizer)].totals for binarizer, _ in inputs.reductions]
    has_weight = [each.reshape(n_slices, -1).any(axis=1) for each in sums]
    return np.asarray(~np.any(has_weight, axis=0))
