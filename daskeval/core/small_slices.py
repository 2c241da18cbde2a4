"""The slices that are too small to be gated alone, taken together as if they were all the rows."""

import numpy as np

from daskeval.core.slicing import Slicing
from daskeval.core.slots import Slot
from daskeval.core.state import EvaluationState, combined
from daskeval.metrics import MetricRequest
from daskeval.results import ALL_ROWS
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.grid import is_binned
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import State


def pooled_metrics(state: EvaluationState, slicing: int) -> list[MetricRequest]:
    """The metrics that gates test on a slicing's small slices together. There are none if even those are too few."""
    plan = state.plan
    rows = state.summary.slice_rows[slicing][state.is_small[slicing]].sum()
    if rows < max(plan.min_rows, 1):
        return []
    gated = [rule.metric for rule in plan.rules if rule.metric and plan.slicing_of(rule) == slicing]
    # A count over many slices says nothing of a limit for each.
    return [request for request in dict.fromkeys(gated) if not request.metric.is_count]


def pooled_histogram_slots(state: EvaluationState, slicing: int) -> list[Slot]:
    """The slots of the histograms that those metrics read."""
    binarizers = {each for request in pooled_metrics(state, slicing) for each, _ in state.inputs[request].reductions}
    histograms = [slot for slot in state.gathered if slot.slicing == slicing and isinstance(slot.statistic, Histogram)]
    return [slot for slot in histograms if slot.statistic.binarizer in binarizers]


def pooled_state(state: EvaluationState, slicing: int) -> EvaluationState:
    """The state of an evaluation of nothing but the rows in a slicing's small slices."""
    small = state.is_small[slicing]
    states: dict[Slot, State] = {}
    for slot in state.tables:
        if slot.slicing == slicing:
            by_bucket = state.by_bucket(slot.model, slicing, slot.statistic)
            states[slot] = {"table": combined(slot.statistic, by_bucket[small])}
    for slot in pooled_histogram_slots(state, slicing):
        if slot in state.pooled_histograms:
            states[slot] = state.pooled_histograms[slot]
        elif not state.is_too_coarse(slot):
            segments = slot.statistic.binarizer.segments * (BUCKETS if slot.by_bucket else 1)
            states[slot] = _pooled_histogram(state.gathered[slot], small, segments)

    requests = pooled_metrics(state, slicing)
    rules = tuple(rule.replace(slicing=Slicing()) for rule in state.plan.rules if rule.metric in requests)
    plan = state.plan.replace(asked=tuple(requests), slicings=(Slicing(),), rules=rules)
    rows = state.summary.slice_rows[slicing][small].sum(keepdims=True)
    summary = state.summary.replace(states=list(states.values()), slices=[[()]], slice_rows=[rows])
    pooled = EvaluationState(plan, [slot._replace(slicing=ALL_ROWS) for slot in states], summary)
    if state.reference is not None and pooled_metrics(state.reference, slicing):
        pooled.compare_with(pooled_state(state.reference, slicing))
    return pooled


def _pooled_histogram(state: State, is_kept: np.ndarray, segments: int) -> State:
    """Add up the histograms of some slices, each of which has this many segments."""
    if not is_binned(state):
        entries = Entries.of(state)
        kept = entries.select(np.flatnonzero(is_kept[entries.tag // (2 * segments)]))
        return kept._replace(tag=kept.tag % (2 * segments)).columns()
    pooled = dict(state)
    for name in state.keys() & {"counts", "weights"}:
        pooled[name] = state[name].reshape(len(is_kept), segments, -1, 2)[is_kept].sum(axis=0)
    return pooled
