"""The buckets of one slicing as a sample: which slices have enough for an interval, and how much their values vary."""

from collections.abc import Sequence

import numpy as np

from daskeval.core.inference import intervals, unseen
from daskeval.core.inference.intervals import MIN_UNITS, Uncertainty
from daskeval.core.slots import support
from daskeval.core.state import EvaluationState
from daskeval.metrics import Metric, MetricRequest
from daskeval.metrics.group_stats import Estimate, GroupStats, total
from daskeval.statistics.classes import ClassCounts
from daskeval.statistics.replicates import BUCKETS


class BucketSample:
    """What is known of a slicing's buckets, whatever the metric."""

    def __init__(self, state: EvaluationState, slicing: int, stats: Sequence[GroupStats]) -> None:
        self.state = state
        self.stats = stats
        self.left_out_stats = [state.jackknife_stats(model, slicing) for model in state.plan.models]
        self.has_unit = state.plan.unit is not None
        rows = _rows_by_class(state, slicing)
        self.occupied = np.asarray(rows.any(axis=2))  # by slice and bucket
        self.rows = rows.sum(axis=1)  # by slice and class
        # Units are known only by the buckets that they fill, which undercounts them a little.
        self._members = (rows > 0).sum(axis=1) if self.has_unit else self.rows

    def jackknife(self, request: MetricRequest, estimates: Sequence[Estimate]) -> "MetricJackknife":
        """A metric's replicates, given each model's estimate."""
        return MetricJackknife(self, request, estimates)

    def has_enough_data(self, metric: Metric) -> np.ndarray:
        return np.asarray((self.fewest_members(metric) >= MIN_UNITS) | metric.is_fact)

    def fewest_members(self, metric: Metric) -> np.ndarray:
        """The units in the smallest class that a metric leans on."""
        members = self._members
        if members.shape[1] == 1 or self.state.plan.task.name == "binary":
            return np.asarray(members.min(axis=1, keepdims=True))
        if metric.per_target:
            return np.asarray(np.minimum(members, total(members) - members))
        if metric.average == "macro":
            return np.asarray(np.where(members > 0, members, np.inf).min(axis=1, keepdims=True))
        second_largest = np.sort(members, axis=1)[:, -2:-1]
        if metric.average == "weighted":  # small classes count for little, unless they are many
            mean_size = total(members) / np.maximum(total(members > 0), 1)
            return np.asarray(np.minimum(mean_size, second_largest))
        return second_largest


class MetricJackknife:
    """One metric with each bucket left out in turn. Models share their buckets, so their differences are paired."""

    def __init__(self, sample: BucketSample, request: MetricRequest, estimates: Sequence[Estimate]) -> None:
        self._sample = sample
        self._request = request
        self._estimates = estimates
        self._left_out = [request.measure_with_overall(stats) for stats in sample.left_out_stats]
        # A small class's ratios are off by a little, and over many classes that outgrows the noise.
        self._is_biased = request.metric.average is not None or request.metric.is_top_heavy
        self._occupied = sample.occupied
        self._members = sample.fewest_members(request.metric)
        self._queries = estimates[0].counts.get("queries")
        if self._queries is not None:  # only the queries that the metric could use count
            others = _by_bucket(self._left_out[0].counts["queries"])
            self._occupied = (self._queries[:, None] > others)[..., 0]
            self._members = total(self._occupied) if sample.has_unit else self._queries

    def of_value(self, model: int) -> Uncertainty:
        sample = self._sample
        estimate = self._estimates[model]
        left_out = self._left_out[model]
        replicates = _by_bucket(left_out.value)
        if estimate.trials is None or left_out.trials is None:
            variance = unseen.variance_of_value(self._request, sample.stats[model], sample.rows)
            found = intervals.jackknife(estimate.value, replicates, self._occupied, variance, self._is_biased)
            found = found.only_where(self._members >= MIN_UNITS)
            return intervals.within_limits(found, self._request.metric.limits, self._members)
        if not sample.has_unit and sample.state.plan.task.weight is None:
            return intervals.of_independent_trials(estimate.value, estimate.trials)
        found = intervals.jackknife(estimate.value, replicates, self._occupied)
        return intervals.of_dependent_trials(found, estimate.trials, _by_bucket(left_out.trials))

    def of_difference(self, model: int, other: int) -> Uncertainty:
        """The uncertainty of one model's values less another's."""
        sample = self._sample
        estimate = self._estimates[model]
        difference = estimate.value - self._estimates[other].value
        replicates = _by_bucket(self._left_out[model].value - self._left_out[other].value)
        variance = unseen.variance_of_difference(self._request, sample.stats[model], sample.stats[other], sample.rows)
        found = intervals.jackknife(difference, replicates, self._occupied, variance, self._is_biased)

        standard_error = found.standard_error
        if self._queries is not None:
            standard_error = np.maximum(standard_error, unseen.least_error_of_difference(self._queries))
        elif estimate.trials is not None and self._request.metric.family.reading != "classes":
            standard_error = np.maximum(standard_error, unseen.least_error_of_difference(total(sample.rows)))
        if sample.state.are_alike(model, other):
            standard_error = standard_error * 0
        has_own_interval = ~np.isnan(self.of_value(model).standard_error)
        return found.replace(standard_error=standard_error).only_where(has_own_interval)


def _rows_by_class(state: EvaluationState, slicing: int) -> np.ndarray:
    """The rows by slice, bucket and true class, whatever their weights. A regression has one class."""
    counter = support(state.plan.task)
    table = state.by_bucket(0, slicing, counter)
    if not isinstance(counter, ClassCounts):
        return table[..., None]
    tp, fn, _ = counter.by_outcome(table)
    return np.asarray(tp + fn)


def _by_bucket(by_group: np.ndarray) -> np.ndarray:
    return by_group.reshape(-1, BUCKETS, by_group.shape[1])
