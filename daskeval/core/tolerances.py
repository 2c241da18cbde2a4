"""How much error binning may leave in each value, and which bins leave more than that."""

import numpy as np

from daskeval.core.state import EvaluationState, RankingKey
from daskeval.metrics import MetricRequest
from daskeval.results import ALL_ROWS

OVERALL_TOLERANCE = 5e-5
SLICE_TOLERANCE = 1e-3
EXACT_UP_TO = 1_000_000  # scores

Tolerances = dict[tuple[MetricRequest, int], np.ndarray]  # by metric and slicing: the error bound allowed in each slice


def usual_tolerances(state: EvaluationState) -> Tolerances:
    plan = state.plan
    scores_per_row = plan.task.n_classes if plan.task.has_class_scores else max(plan.task.n_outputs, 1)
    is_exact = plan.exact or state.summary.rows * scores_per_row <= EXACT_UP_TO
    tolerances = {}
    for slicing in range(len(plan.slicings)):
        usual = OVERALL_TOLERANCE if slicing == ALL_ROWS else SLICE_TOLERANCE
        for request in plan.metrics(slicing):
            tolerances[request, slicing] = np.full(state.n_slices(slicing), 0.0 if is_exact else usual)
    return tolerances


def steps_in_doubt(state: EvaluationState, tolerances: Tolerances) -> dict[RankingKey, np.ndarray]:
    """For each ranking that falls short, a mask of steps which, once resolved, bring its values within tolerance."""
    doubts: dict[RankingKey, np.ndarray] = {}
    for (request, slicing), tolerance in tolerances.items():
        for model in state.plan.models:
            wanted = state.inputs[request].reductions
            readings = [(RankingKey(model, slicing, binarizer), reduction) for binarizer, reduction in wanted]
            if all(state.rankings[key].is_unbinned for key, _ in readings):
                continue
            allowed = _allowed_error(state, request, model, slicing, tolerance)
            if allowed.min() == np.inf:
                continue
            for key, reduction in readings:
                by_segment = np.broadcast_to(allowed, (len(allowed), key.binarizer.segments)).ravel()
                doubts[key] = doubts.get(key, False) | state.rankings[key].in_doubt(reduction, by_segment)
    return {key: steps for key, steps in doubts.items() if (steps & ~state.rankings[key].resolved).any()}


def _allowed_error(
    state: EvaluationState, request: MetricRequest, model: int, slicing: int, tolerance: np.ndarray
) -> np.ndarray:
    """The error bound that each value must come within, or infinity where it is there already."""
    estimate = request.measure(state.stats(model, slicing))
    limit = tolerance[:, None] * (estimate.value if request.metric.has_relative_bound else 1)
    # Where nothing may be left in doubt, even an exact value may have an inexact threshold.
    is_met = (limit != 0) & ~(np.asarray(estimate.error_bound) > limit)
    return np.where(is_met, np.inf, limit)
