"""One metric's values for every model in one slicing, and how they differ from another model's or the reference's."""

from functools import cached_property

import numpy as np

from daskeval.core.inference.combined import HasInterval, Ratio, Sum, correlation
from daskeval.core.inference.intervals import Uncertainty
from daskeval.core.inference.sample import BucketSample, MetricSample
from daskeval.core.state import Counterparts, EvaluationState
from daskeval.metrics import MetricRequest
from daskeval.metrics.group_stats import Estimate
from daskeval.record import Record

_NO_REFERENCE_ROWS = "the slice has no reference rows"


class Quantity(Record):
    """Some values, and how far from the truth each could be. Arrays are slices by targets."""

    value: np.ndarray
    error_bound: np.ndarray  # from binning
    uncertainty: HasInterval | None  # from sampling; None without intervals, or for a metric that has none
    why_undefined: str


class Contrast(Record, kw_only=True):
    """Some values against those of another model, or of other rows."""

    other: np.ndarray
    difference: Quantity  # the values less the other's
    mirrored: HasInterval | None = None  # of the same, with the other's mirrored in the metric's best value
    relative: Quantity | None = None  # the difference as a share of the other's size, where a rule tests that


class SlicingView:
    """What all metrics read of one slicing."""

    def __init__(self, state: EvaluationState, slicing: int) -> None:
        self.state = state
        self.slicing = slicing
        self.stats = [state.stats(model, slicing) for model in state.plan.models]
        self.sample = BucketSample(state, slicing, self.stats) if state.plan.intervals else None

    @cached_property
    def reference(self) -> "SlicingView | None":
        """The view of the slices that these are compared with."""
        reference = self.state.reference
        if reference is None:
            return None
        return SlicingView(reference, self.state.counterparts[self.slicing].slicing)


class Readings:
    """One metric of every model, in the slices of one view."""

    def __init__(self, view: SlicingView, request: MetricRequest) -> None:
        self._view = view
        self._request = request
        self._metric = request.metric
        plan = view.state.plan
        self._unreadable = [view.state.unreadable(model, request.metric.family.reading) for model in plan.models]
        self.estimates = list(map(self._estimate, plan.models))
        has_interval = view.sample is not None and request.metric.interval is not None
        self.sample = MetricSample(view.sample, request, self.estimates) if view.sample and has_interval else None
        self._is_relative = any(rule.is_relative and rule.metric == request for rule in plan.rules)

    def _estimate(self, model: int) -> Estimate:
        estimate = self._request.measure_with_overall(self._view.stats[model])
        return Estimate(np.full_like(estimate.value, np.nan)) if self._unreadable[model] else estimate

    def quantity(self, model: int) -> Quantity:
        estimate = self.estimates[model]
        error_bound = 0.0 if estimate.error_bound is None else estimate.error_bound
        return Quantity(
            estimate.value,
            np.where(np.isnan(estimate.value), np.nan, error_bound),
            self.sample.of_value(model) if self.sample else None,
            self._unreadable[model] or self._metric.undefined,
        )

    def against_model(self, model: int, other: int) -> Contrast:
        """A model against another, on the same rows."""
        theirs = self.quantity(other)
        sample = self.sample
        if sample is None:
            return self._contrast(model, theirs)
        difference = sample.of_difference(model, other)
        mirrored = None if self._metric.best is None else sample.of_sum(model, other, 2 * self._metric.best)
        relative = None
        if self._is_relative:
            replicates = [sample.replicates(model) - sample.replicates(other), sample.replicates(other)]
            errors = [difference.standard_error, sample.of_value(other).standard_error]
            relative = Ratio(difference, sample.of_value(other), self._correlation(replicates, errors))
        return self._contrast(model, theirs, difference, mirrored, relative)

    def against_reference(self, model: int) -> Contrast | None:
        """A model against itself on the reference's rows, if there are any."""
        reference = self._reference
        if reference is None:
            return None
        counterparts = self._view.state.counterparts[self._view.slicing]
        theirs = _aligned(reference.quantity(model), counterparts)
        if self.sample is None or reference.sample is None:
            return self._contrast(model, theirs)

        sides: tuple[Uncertainty, Uncertainty] = self.sample.of_value(model), reference.sample.of_value(model)
        plan = self._view.state.plan
        shared = np.zeros(1)
        if plan.unit is not None or plan.task.query is not None:  # on both sides, a unit falls in the same bucket
            replicates = [self.sample.replicates(model), counterparts.of(reference.sample.replicates(model))]
            shared = self._correlation(replicates, [sides[0].standard_error, counterparts.of(sides[1].standard_error)])
        difference = Sum(*sides, shared, counterparts, sign=-1)
        best = self._metric.best
        mirrored = None if best is None else Sum(*sides, shared, counterparts, offset=2 * best)
        relative = Ratio(*sides, shared, counterparts, is_difference=False)
        return self._contrast(model, theirs, difference, mirrored, relative)

    @cached_property
    def _reference(self) -> "Readings | None":
        return None if self._view.reference is None else Readings(self._view.reference, self._request)

    def _correlation(self, replicates: list[np.ndarray], standard_errors: list[np.ndarray]) -> np.ndarray:
        assert self._metric.resampling is not None
        return correlation(replicates, standard_errors, self._metric.resampling)

    def _contrast(
        self,
        model: int,
        theirs: Quantity,
        of_difference: HasInterval | None = None,
        mirrored: HasInterval | None = None,
        of_relative: HasInterval | None = None,
    ) -> Contrast:
        own = self.quantity(model)
        error_bound = own.error_bound + theirs.error_bound
        difference = Quantity(own.value - theirs.value, error_bound, of_difference, theirs.why_undefined)
        relative = _relative(difference, theirs, of_relative) if self._is_relative else None
        return Contrast(other=theirs.value, difference=difference, mirrored=mirrored, relative=relative)


def _aligned(theirs: Quantity, counterparts: Counterparts) -> Quantity:
    """The reference's values, in the order of the slices that are compared with them."""
    reasons = [_NO_REFERENCE_ROWS] if (counterparts.positions < 0).any() else []
    if np.isnan(theirs.value).any() or not reasons:
        reasons.append(theirs.why_undefined)
    return Quantity(counterparts.of(theirs.value), counterparts.of(theirs.error_bound), None, ", or ".join(reasons))


def _relative(difference: Quantity, theirs: Quantity, uncertainty: HasInterval | None) -> Quantity:
    size = np.where(theirs.value == 0, np.nan, abs(theirs.value))
    value = difference.value / size
    least_size = np.where(size > theirs.error_bound, size - theirs.error_bound, np.finfo(float).eps * size)
    error_bound = (difference.error_bound + abs(value) * theirs.error_bound) / least_size
    why = f"the value is 0, or {theirs.why_undefined}" if (theirs.value == 0).any() else theirs.why_undefined
    return Quantity(value, error_bound, uncertainty, why)
