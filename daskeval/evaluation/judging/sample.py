"""The buckets of one slicing as a sample: which slices have enough for an interval, and how much their values vary."""

from collections.abc import Sequence

import numpy as np

from daskeval.evaluation.judging.intervals import FEWEST, Uncertainty, jackknife, of_proportion, within
from daskeval.evaluation.judging.knowledge import Knowledge
from daskeval.evaluation.judging.unseen import least_error_of_difference, unseen_variances
from daskeval.evaluation.passes.plan import support
from daskeval.metrics import Metric, Request
from daskeval.metrics.evidence import Estimate, total
from daskeval.statistics.classes import ClassCounts
from daskeval.statistics.replicates import BUCKETS


class Sample:
    def __init__(self, knowledge: Knowledge, slicing: int) -> None:
        layout, models = knowledge.layout, range(len(knowledge.layout.models))
        self._knowledge, self._has_unit = knowledge, layout.unit is not None
        self._whole = [knowledge.evidence(model, slicing) for model in models]
        self._left_out = [knowledge.jackknife_evidence(model, slicing) for model in models]
        counter = support(knowledge.problem)
        rows = knowledge.by_bucket(0, slicing, counter)
        by_class = np.add(*counter.by_outcome(rows)[:2]) if isinstance(counter, ClassCounts) else rows[..., None]
        self._occupied, self._rows = np.asarray(by_class.any(axis=2)), by_class.sum(axis=1)
        # Units are known only by the buckets that they fill, which undercounts them a little.
        self._members = (by_class > 0).sum(axis=1) if self._has_unit else self._rows

    def spreads(self, request: Request, estimates: Sequence[Estimate]) -> tuple[Uncertainty, Uncertainty | None]:
        """Of the candidate's values, and of their differences from any baseline's."""
        metric, estimate = request.metric, estimates[0]
        left_out = [request.report(evidence) for evidence in self._left_out]
        replicates = [_by_bucket(own.value) for own in left_out]
        occupied, members = self._occupied, self._fewest_members(metric)
        if (queries := estimate.counts.get("queries")) is not None:
            occupied = (queries[:, None] > _by_bucket(left_out[0].counts["queries"]))[..., 0]
            members = occupied.sum(axis=1, keepdims=True) if self._has_unit else queries
        unseen, unseen_difference = unseen_variances(request, self._whole, self._rows)
        # A small class's ratios are off by a little, and over many classes that outgrows the noise.
        biased = bool(metric.average or metric.top_heavy)

        if estimate.trials is not None and left_out[0].trials is not None:
            independent = not (self._has_unit or self._knowledge.problem.weighted)
            spread = jackknife(estimate.value, replicates[0], occupied)
            spread = of_proportion(spread, estimate.trials, _by_bucket(left_out[0].trials), independent)
        else:
            spread = jackknife(estimate.value, replicates[0], occupied, unseen, biased).where(members >= FEWEST)
            spread = within(spread, metric.limits, members)
        if len(estimates) == 1:
            return spread, None
        delta = estimate.value - estimates[1].value
        paired = jackknife(delta, replicates[0] - replicates[1], occupied, unseen_difference, biased)
        if queries is not None or (estimate.trials is not None and metric.family.reads != "classes"):
            least = least_error_of_difference(total(self._rows) if queries is None else queries)
            paired = paired._replace(error=np.maximum(paired.error, least))
        if self._knowledge.models_agree:
            paired = paired._replace(error=paired.error * 0)
        return spread, paired.where(~np.isnan(spread.error))

    def has_enough(self, metric: Metric) -> np.ndarray:
        return np.asarray((self._fewest_members(metric) >= FEWEST) | metric.is_fact)

    def _fewest_members(self, metric: Metric) -> np.ndarray:
        """The size of the smallest class that a metric leans on."""
        members = self._members
        if members.shape[1] == 1 or self._knowledge.problem.task == "binary":
            return np.asarray(members.min(axis=1, keepdims=True))
        if metric.each:
            return np.asarray(np.minimum(members, members.sum(axis=1, keepdims=True) - members))
        if metric.average == "weighted":  # small classes count for little, unless they are many
            return np.asarray(np.minimum(total(members) / np.maximum(total(members > 0), 1), _second_largest(members)))
        if metric.average:
            return np.asarray(np.where(members > 0, members, np.inf).min(axis=1, keepdims=True))
        return _second_largest(members)


def _second_largest(members: np.ndarray) -> np.ndarray:
    return np.sort(members, axis=1)[:, -2:-1]


def _by_bucket(by_group: np.ndarray) -> np.ndarray:
    return by_group.reshape(-1, BUCKETS, by_group.shape[1])
