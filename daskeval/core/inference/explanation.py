"""Splits the change in a mean into what changed within each slice, and what comes of the slices' shares changing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from daskeval.core.inference.sample import weight_by_slice
from daskeval.core.slicing import SliceKey
from daskeval.core.state import EvaluationState
from daskeval.metrics import MetricRequest
from daskeval.results import Explanation


class _Side(NamedTuple):
    """A mean in each slice of one side. A slice that has no rows there has a share of 0, and NaN."""

    share: np.ndarray
    value: np.ndarray

    @property
    def is_defined(self) -> bool:
        return bool(self.share.any() and np.isfinite(self.overall))

    @property
    def overall(self) -> float:
        return float((self.share * self.value)[self.share > 0].sum())


def explanations(state: EvaluationState, reference: EvaluationState) -> Iterator[Explanation]:
    """One for each candidate, --by and metric that is a mean over rows, if both sides have a value."""
    plan = state.plan
    for slicing in range(1, len(plan.slicings)):
        every_key = {key for side in state.sides for key in side.summary.slices[slicing]}
        keys = sorted(every_key, key=plan.slicings[slicing].sort_key)
        for model in plan.candidates:
            for request in plan.metrics(slicing):
                metric = request.metric
                is_one_mean = metric.is_mean and not (metric.per_target and plan.task.reports_each_class)
                if not is_one_mean or any(side.unreadable(model, metric.family.reading) for side in state.sides):
                    continue
                before, now = (_side(side, model, slicing, request, keys) for side in (reference, state))
                if before.is_defined and now.is_defined:
                    yield _explained(before, now, keys, plan.task.models[model].name, slicing, request.name)


def _side(state: EvaluationState, model: int, slicing: int, request: MetricRequest, keys: list[SliceKey]) -> _Side:
    estimate = request.measure_with_overall(state.stats(model, slicing))
    weight = weight_by_slice(state, slicing) if estimate.weight is None else estimate.weight[:, -1]
    position_of = {key: position for position, key in enumerate(keys)}
    positions = [position_of[key] for key in state.summary.slices[slicing]]
    side = _Side(np.zeros(len(keys)), np.full(len(keys), np.nan))
    side.share[positions] = weight / (weight.sum() or 1)
    side.value[positions] = estimate.value[:, -1]
    return side


def _explained(before: _Side, now: _Side, keys: list[SliceKey], model: str, slicing: int, metric: str) -> Explanation:
    """Kitagawa's decomposition, in which a slice on one side only has that side's value on both."""
    was = np.where(before.share > 0, before.value, now.value)
    is_now = np.where(now.share > 0, now.value, before.value)
    within = (before.share + now.share) / 2 * (is_now - was)
    mix = (now.share - before.share) * (was + is_now - before.overall - now.overall) / 2
    listed = np.flatnonzero(before.share + now.share)
    return Explanation(
        model=model,
        slicing=slicing,
        metric=metric,
        keys=[keys[position] for position in listed],
        within=within[listed],
        mix=mix[listed],
        share=now.share[listed],
        reference_share=before.share[listed],
    )
