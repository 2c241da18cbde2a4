"""Each metric's values in each slice, with their uncertainty and their differences from the baseline's."""

from collections.abc import Iterator

import numpy as np

from daskeval.core.inference.intervals import Uncertainty
from daskeval.core.inference.sample import BucketSample, MetricSample
from daskeval.core.state import EvaluationState, RankingKey
from daskeval.metrics import MetricDefinition, MetricRequest
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.record import Record
from daskeval.results import WHOLE, Target
from daskeval.tasks import Classification, Task

NO_WEIGHT = "every weight in the slice is 0"


class Quantity(Record):
    """Some values, and how far from the truth each could be. Arrays are slices by targets."""

    value: np.ndarray
    error_bound: np.ndarray  # from binning
    uncertainty: Uncertainty | None  # from sampling; None without intervals, or for a metric that has none
    why_undefined: str


class Finding(Record, kw_only=True):
    """One metric of one model in one slicing."""

    model: int
    slicing: int
    request: MetricRequest
    targets: list[Target]
    estimate: Estimate
    own: Quantity
    baseline_value: np.ndarray | None = None
    delta: Quantity | None = None  # the model's values less the baseline's
    mirrored: Uncertainty | None = None  # of the same with the baseline's mirrored in the metric's best value
    is_weightless: np.ndarray  # by slice: there `NO_WEIGHT` is why values are undefined
    is_present: np.ndarray  # whether the target, if it is a class, is true or predicted in the slice
    is_lopsided: np.ndarray | None = None  # where a few units hold too much of the weight for an interval


def find_all(state: EvaluationState) -> list[Finding]:
    """The findings of every candidate, slicing by slicing."""
    return [finding for slicing in range(len(state.plan.slicings)) for finding in _find(state, slicing)]


def _find(state: EvaluationState, slicing: int) -> Iterator[Finding]:
    plan = state.plan
    requests = plan.metrics(slicing)
    stats = [state.stats(model, slicing) for model in plan.models]
    sample = BucketSample(state, slicing, stats) if plan.intervals else None
    is_weightless = _weightless_slices(state, slicing, requests[0])
    for request in requests:
        metric = request.metric
        reasons = [state.unreadable(model, metric.family.reading) for model in plan.models]
        estimates = [_estimate(request, own, reason) for own, reason in zip(stats, reasons, strict=True)]
        replicates = MetricSample(sample, request, estimates) if sample and metric.interval else None
        for model in plan.candidates:
            estimate = estimates[model]
            uncertainty = replicates.of_value(model) if replicates else None
            own = Quantity(estimate.value, _error_bound(estimate), uncertainty, reasons[model] or metric.undefined)
            finding = Finding(
                model=model,
                slicing=slicing,
                request=request,
                targets=_targets(plan.task, metric),
                estimate=estimate,
                own=own,
                is_weightless=is_weightless,
                is_present=_present_targets(stats[model], metric, estimate),
                is_lopsided=replicates.is_lopsided(model) if replicates else None,
            )
            if plan.baseline is not None:
                baseline = estimates[plan.baseline]
                delta = Quantity(
                    own.value - baseline.value,
                    own.error_bound + _error_bound(baseline),
                    replicates.of_difference(model, plan.baseline) if replicates else None,
                    reasons[plan.baseline] or metric.undefined,
                )
                finding = finding.replace(baseline_value=baseline.value, delta=delta)
                if replicates and metric.best is not None:
                    finding = finding.replace(mirrored=replicates.of_sum(model, plan.baseline, 2 * metric.best))
            yield finding


def _estimate(request: MetricRequest, stats: GroupStats, why_unreadable: str | None) -> Estimate:
    estimate = request.measure_with_overall(stats)
    return Estimate(np.full_like(estimate.value, np.nan)) if why_unreadable else estimate


def _error_bound(estimate: Estimate) -> np.ndarray:
    """0 for a metric that bins nothing, and NaN where the value is."""
    bound = 0.0 if estimate.error_bound is None else estimate.error_bound
    return np.where(np.isnan(estimate.value), np.nan, bound)


def _is_per_class(task: Task, metric: MetricDefinition) -> bool:
    return metric.per_target and task.name == "multiclass"


def _targets(task: Task, metric: MetricDefinition) -> list[Target]:
    if _is_per_class(task, metric) and isinstance(task, Classification):
        return [Target(cls=name) for name in task.classes]
    if metric.per_target and task.n_outputs > 1:
        return [*(Target(output=name) for name in task.label), WHOLE]
    return [WHOLE]


def _present_targets(stats: GroupStats, metric: MetricDefinition, estimate: Estimate) -> np.ndarray:
    if not _is_per_class(stats.task, metric):
        return np.ones(estimate.value.shape, bool)
    return np.asarray(stats.classes.actual + stats.classes.predicted > 0)


def _weightless_slices(state: EvaluationState, slicing: int, request: MetricRequest) -> np.ndarray:
    """Rows of weight 0 reach no statistic, so these are the slices in which any one metric's are empty."""
    n_slices = state.n_slices(slicing)
    if state.plan.task.weight is None:
        return np.zeros(n_slices, bool)
    inputs = state.inputs[request]
    sums = [state.by_bucket(0, slicing, table) for table in inputs.tables]
    sums += [state.rankings[RankingKey(0, slicing, binarizer)].steps.totals for binarizer, _ in inputs.reductions]
    has_weight = [each.reshape(n_slices, -1).any(axis=1) for each in sums]
    return np.asarray(~np.any(has_weight, axis=0))
