"""Ranks the models by the leading metric, and finds those that cannot be told from the best."""

import math
from collections.abc import Sequence

from daskeval.core.inference.intervals import ALPHA
from daskeval.core.inference.readings import Contrast, Readings, SlicingView
from daskeval.core.state import EvaluationState
from daskeval.metrics import MetricDefinition
from daskeval.results import ALL_ROWS, GateOutcome, Leaderboard, Standing
from daskeval.results.decisions import worst_verdict

_OVERALL = 0, -1  # all rows, and all outputs if there are several


def leaderboard(state: EvaluationState, gates: Sequence[GateOutcome]) -> Leaderboard:
    plan = state.plan
    request = plan.leading_metric
    readings = Readings(SlicingView(state, ALL_ROWS), request)
    values = [float(readings.estimates[model].value[_OVERALL]) for model in plan.models]
    order = sorted(plan.models, key=lambda model: _shortfall(request.metric, values[model]))
    best = order[0]
    # The best was picked from among all the models, so any pair of them might have been tested.
    alpha = ALPHA / math.comb(len(order), 2)

    standings = []
    for model in order:
        name = plan.task.models[model].name
        verdicts = [gate.verdict for gate in gates if gate.model == name]
        standing = Standing(model=name, verdict=worst_verdict(verdicts) if verdicts else None)
        if not math.isnan(values[model]):
            uncertainty = readings.quantity(model).uncertainty
            ends = [float(end[_OVERALL]) for end in uncertainty.interval()] if uncertainty else [math.nan]
            standing = standing.replace(
                value=values[model],
                interval=None if math.isnan(sum(ends)) else (ends[0], ends[1]),
                tied_with_best=model == best or not _differs(readings.against_model(model, best), alpha),
            )
        standings.append(standing)
    return Leaderboard(request.name, standings)


def _shortfall(metric: MetricDefinition, value: float) -> float:
    """A number that is the lower the better a value is."""
    if math.isnan(value):
        return math.inf
    if metric.best is not None:
        return abs(value - metric.best)
    return -value if metric.better == "higher" else value


def _differs(contrast: Contrast, alpha: float) -> bool:
    """Whether the two are shown to differ. To be further from a best value, one must be clear of the mirrored too."""
    difference = contrast.difference
    margin = difference.error_bound[_OVERALL]
    if difference.uncertainty is None:
        return bool(abs(difference.value[_OVERALL]) > margin)
    intervals = [each.interval(alpha) for each in (difference.uncertainty, contrast.mirrored) if each is not None]
    return all(low[_OVERALL] > margin or high[_OVERALL] < -margin for low, high in intervals)
