"""The buckets of one slicing as a sample: which slices have enough for an interval, and how much their values vary."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from daskeval.core.inference import resampling, unseen
from daskeval.core.inference.intervals import Interval, Uncertainty
from daskeval.core.inference.resampling import (
    MIN_EFFECTIVE_BUCKETS,
    MIN_UNITS,
    Buckets,
    effective_buckets,
    effective_units,
)
from daskeval.core.slots import class_support, support, weighted_support
from daskeval.core.state import EvaluationState
from daskeval.metrics import MetricDefinition, MetricRequest
from daskeval.metrics.catalogue import SHARE, UNBOUNDED
from daskeval.metrics.group_stats import Estimate, GroupStats, SampleSize, total
from daskeval.statistics.classes import ClassCounts
from daskeval.statistics.moments import MomentColumns, Moments
from daskeval.statistics.replicates import Resampling
from daskeval.statistics.tables import TableStatistic

_ROUNDING = 1e-13  # of a value: replicates that differ by less show no noise


class BucketSample:
    """What is known of a slicing's buckets, whatever the metric."""

    def __init__(self, state: EvaluationState, slicing: int, stats: Sequence[GroupStats]) -> None:
        task = state.plan.task
        self.task = task
        self.stats = stats
        self.replicate_stats = cache(lambda model, way: state.replicate_stats(model, slicing, way))
        self.has_unit = state.plan.unit is not None
        self.has_equal_units = not self.has_unit and task.weight is None
        rows = _by_class(state, slicing, support(task))
        self.weight = rows if task.weight is None else _by_class(state, slicing, weighted_support(task))
        self.occupied = np.asarray(rows.any(axis=2))  # by slice and bucket
        self.rows = rows.sum(axis=1)  # by slice and class
        positives = _by_class(state, slicing, class_support(task))
        self.positives = positives.sum(axis=1)  # the same, unless a row may have several classes
        self._members = self._units(positives)
        self._all_members = total(self._units(rows))
        if task.name == "multilabel":  # a unit may be both in a class and outside it
            self._outsiders = self._units(rows - positives)
        else:
            self._outsiders = self._all_members - self._members

    def _units(self, rows: np.ndarray) -> np.ndarray:
        """Units are known only by the buckets that they fill, which undercounts them a little."""
        return np.asarray((rows > 0 if self.has_unit else rows).sum(axis=1))

    def size(self) -> SampleSize:
        """The slices' sizes, as a metric's leverage reads them."""
        positives = self.positives[:, 1:] if self.task.name == "binary" else self.positives
        return SampleSize(total(self.rows), total(self.rows) - positives, positives, total(self.weight.sum(axis=1)))

    def _leans_on_classes(self, metric: MetricDefinition) -> bool:
        return metric.reads_label or not set(metric.columns).isdisjoint(self.task.label)

    def effective_buckets(self, metric: MetricDefinition) -> np.ndarray:
        """By slice. In a binary task, it is that of the class whose weight lies in fewer."""
        is_by_class = self.task.name == "binary" and self._leans_on_classes(metric)
        weight = self.weight if is_by_class else self.weight.sum(axis=2, keepdims=True)
        return np.asarray(effective_buckets(weight).min(axis=1, keepdims=True))

    def rows_per_unit(self) -> np.ndarray:
        """By slice, how many rows count as one independent unit."""
        if self.has_equal_units:
            return np.ones(1)
        with np.errstate(all="ignore"):
            return np.asarray(np.fmax(total(self.rows) / effective_units(self.weight.sum(axis=2, keepdims=True)), 1))

    def fewest_members(self, metric: MetricDefinition) -> np.ndarray:
        """The units in the smallest class that a metric leans on."""
        if not self._leans_on_classes(metric):
            return self._all_members
        members = self._members
        if members.shape[1] == 1 or self.task.name == "binary":
            return np.asarray(members.min(axis=1, keepdims=True))
        if metric.per_target:
            return np.asarray(np.minimum(members, self._outsiders))
        if metric.average == "macro":
            return np.asarray(np.where(members > 0, members, np.inf).min(axis=1, keepdims=True))
        if self.task.name == "multilabel":
            most = np.minimum(self._all_members, total(members))
        else:
            most = np.sort(members, axis=1)[:, -2:-1]  # the second largest class
        if metric.average == "weighted":  # small classes count for little, unless they are many
            mean_size = total(members) / np.maximum(total(members > 0), 1)
            return np.asarray(np.minimum(mean_size, most))
        return np.asarray(most)


class MetricSample:
    """One metric's replicates for each model. Models share their buckets, so their differences are paired."""

    def __init__(self, sample: BucketSample, request: MetricRequest, estimates: Sequence[Estimate]) -> None:
        self._sample = sample
        self._request = request
        self._metric = request.metric
        self._estimates = estimates
        self._resampled = [
            request.measure_with_overall(sample.replicate_stats(model, request.metric.resampling))
            for model in range(len(estimates))
        ]
        # A small class's ratios are off by a little, and over many classes that outgrows the noise.
        self._is_biased = request.metric.average is not None or request.metric.is_top_heavy
        self._occupied = sample.occupied
        self._members = sample.fewest_members(request.metric)
        self._queries = estimates[0].counts.get("queries")
        if self._queries is not None:  # only the queries that the metric could use count
            self._occupied = self._in_each_bucket(self._queries, self._resampled[0].counts["queries"])[..., 0] > 0
            self._members = total(self._occupied) if sample.has_unit else self._queries
        self._buckets = [self._buckets_of(model) for model in range(len(estimates))]
        self._uncertainties: dict[int, Uncertainty] = {}

    def is_lopsided(self, model: int) -> np.ndarray:
        """A mask of the values that have enough units for an interval, but most of their weight in a few."""
        buckets = self._buckets[model]
        return np.asarray((buckets.effective < MIN_EFFECTIVE_BUCKETS) & (self._members >= MIN_UNITS))

    def of_value(self, model: int) -> Uncertainty:
        if model not in self._uncertainties:
            self._uncertainties[model] = self._of_value(model)
        return self._uncertainties[model]

    def _of_value(self, model: int) -> Uncertainty:
        estimate = self._estimates[model]
        if estimate.trials is not None and self._sample.has_equal_units:
            return resampling.of_independent_trials(estimate.value, estimate.trials)
        buckets = self._buckets[model]
        replicates = self.replicates(model)
        limits = self._metric.limits
        least_error = self._least_error(model)
        if estimate.trials is not None:
            found = resampling.jackknife(estimate.value, replicates, buckets, SHARE)
            trials = self._in_each_bucket(estimate.trials, self._resampled[model].trials)
            found = resampling.of_dependent_trials(found, trials)
        elif self._metric.resampling is Resampling.HALVES:
            found = resampling.half_samples(
                estimate.value, replicates, buckets, limits, least_error**2, self._metric.noise_bias
            )
            found = found.only_where(self._members >= MIN_UNITS)
        else:
            found = self._of_smooth_value(model, least_error)
        return found.only_where(buckets.effective >= MIN_EFFECTIVE_BUCKETS)

    def _of_smooth_value(self, model: int, least_error: np.ndarray) -> Uncertainty:
        found = resampling.jackknife(
            self._estimates[model].value,
            self.replicates(model),
            self._buckets[model],
            self._metric.limits,
            added_variance=unseen.variance_of_value(self._request, self._sample.stats[model], self._sample.positives),
            least_error=0 if self._metric.is_bounded else least_error,
            is_biased=self._is_biased,
        )
        found = self._without_needless_skew(found).only_where(self._members >= MIN_UNITS)
        if self._estimates[model].members is not None:
            return found.only_where(self._shows_its_noise(model, found))
        if self._metric.is_bounded:
            return resampling.with_trials(found, self._members, unseen.most_trials(least_error))
        return self._for_whole_units(found, found.standard_error <= least_error)

    def _shows_its_noise(self, model: int, found: Uncertainty) -> np.ndarray:
        """Nothing is known of a user's metric's rare outcomes, so enough units must have moved it."""
        members = self._estimates[model].members
        assert members is not None
        if self._sample.has_unit:
            members = (self._in_each_bucket(members, self._resampled[model].members) > 0).sum(axis=1)
        return np.asarray((members >= MIN_UNITS) & (found.standard_error > _ROUNDING * abs(found.value)))

    def _for_whole_units(self, uncertainty: Uncertainty, is_imagined: np.ndarray) -> Uncertainty:
        """Where an error rests on imagined rows alone, nothing shows that a unit's rows would not all be like them."""
        if self._queries is not None:
            return uncertainty
        growth = np.where(is_imagined, self._sample.rows_per_unit(), 1)
        return uncertainty.replace(standard_error=uncertainty.standard_error * growth)

    def _without_needless_skew(self, uncertainty: Uncertainty) -> Uncertainty:
        """A bounded metric of like rows has no heavy tail, and its rare outcomes are imagined."""
        is_tame = self._sample.has_equal_units and self._metric.is_bounded
        return uncertainty.replace(skew=None) if is_tame else uncertainty

    def of_difference(self, model: int, other: int) -> Uncertainty:
        """The uncertainty of one model's values less another's."""
        ours = self.of_value(model)
        difference = self._estimates[model].value - self._estimates[other].value
        buckets = self._buckets[model]
        models = self._sample.task.models
        if models[model].replace(name="") == models[other].replace(name=""):  # the same columns
            return Uncertainty(difference, 0 * ours.standard_error, buckets.df)

        replicates = self.replicates(model) - self.replicates(other)
        never_disagree = np.ptp(replicates, axis=1) == 0
        least_error = self._least_error_of_difference(model, other, never_disagree)
        if self._metric.resampling is Resampling.HALVES:
            span = self._metric.limits[1] - self._metric.limits[0]
            found = resampling.half_samples(difference, replicates, buckets, (-span, span), least_error**2)
            found = found.replace(slack=_slack_of_difference(ours, self.of_value(other)))
        else:
            stats = self._sample.stats
            variance = unseen.variance_of_difference(self._request, stats[model], stats[other], self._sample.positives)
            found = resampling.jackknife(
                difference, replicates, buckets, UNBOUNDED, variance, least_error, self._is_biased
            )
        found = self._for_whole_units(found, never_disagree | (found.standard_error <= least_error))
        return self._without_needless_skew(found).only_where(~np.isnan(ours.standard_error))

    def of_sum(self, model: int, other: int, offset: float) -> Uncertainty:
        """The uncertainty of two models' values added up, less an offset."""
        value = self._estimates[model].value + self._estimates[other].value - offset
        replicates = self.replicates(model) + self.replicates(other) - offset
        estimator = resampling.half_samples if self._metric.resampling is Resampling.HALVES else resampling.jackknife
        found = estimator(value, replicates, self._buckets[model])
        return found.only_where(~np.isnan(self.of_value(model).standard_error))

    def _least_error(self, model: int) -> np.ndarray:
        return unseen.least_error(self._request, self._sample.stats[model], self._sample.size())

    def _least_error_of_difference(self, model: int, other: int, never_disagree: np.ndarray) -> np.ndarray:
        """Models may disagree too seldom for the sample to show it."""
        if self._queries is not None:
            return unseen.least_error_of_shares(self._queries)
        if unseen.imagines_outcomes(self._metric, self._sample.task):
            return np.zeros(1)
        if self._estimates[model].trials is not None:
            return unseen.least_error_of_shares(total(self._sample.rows))
        rows = self._sample.size().rows if self._sample.has_unit else self._members
        disagreement = unseen.least_error_of_difference(self.of_value(model), rows, never_disagree)
        rare_outcome = np.maximum(self._least_error(model), self._least_error(other))
        return np.asarray(np.maximum(disagreement, rare_outcome))

    def _buckets_of(self, model: int) -> Buckets:
        estimate = self._estimates[model]
        replicates = self._resampled[model]
        if estimate.weight is not None:
            effective = effective_buckets(self._in_each_bucket(estimate.weight, replicates.weight))
        elif self._sample.has_equal_units:
            effective = total(self._occupied)
        elif estimate.trials is not None:
            effective = effective_buckets(self._in_each_bucket(estimate.trials, replicates.trials))
        else:
            effective = self._sample.effective_buckets(self._metric)
        return Buckets(self._occupied, effective, self._sample.rows.sum(axis=1))

    def replicates(self, model: int) -> np.ndarray:
        """A model's replicates, by slice, replicate and target."""
        return self._by_slice(self._resampled[model].value)

    def _in_each_bucket(self, whole: np.ndarray, left_out: np.ndarray | None) -> np.ndarray:
        """Each bucket's part of a sum, from the sums without it."""
        assert left_out is not None
        return np.asarray(whole[:, None] - self._by_slice(left_out))

    def _by_slice(self, by_group: np.ndarray) -> np.ndarray:
        return by_group.reshape(len(self._occupied), -1, by_group.shape[1])


def _slack_of_difference(ours: Uncertainty, theirs: Uncertainty) -> Interval:
    """Either model's bias may be there without the other's."""
    assert ours.slack is not None and theirs.slack is not None
    return ours.slack[0] + theirs.slack[1], ours.slack[1] + theirs.slack[0]


def weight_by_slice(state: EvaluationState, slicing: int) -> np.ndarray:
    """The weight of each slice's rows, in a run that has intervals."""
    task = state.plan.task
    counter = support(task) if task.weight is None else weighted_support(task)
    return np.asarray(_by_class(state, slicing, counter).sum(axis=(1, 2)))


def _by_class(state: EvaluationState, slicing: int, counter: TableStatistic) -> np.ndarray:
    """The rows or their weight, by slice, bucket and true class. A regression has one class."""
    table = state.by_bucket(0, slicing, counter)
    if isinstance(counter, Moments):
        return MomentColumns(*np.moveaxis(table[:, :, :1], 3, 0)).weight
    if isinstance(counter, ClassCounts):
        tp, fn, _ = counter.by_outcome(table)
        return np.asarray(tp + fn)
    return table[..., None]
