"""What only the summary of all rows can show: whether the plan was right, and whether the rows are fit to measure."""

import numpy as np

from daskeval import validation
from daskeval.core.passes.first import FirstPass
from daskeval.core.plan import Plan
from daskeval.core.state import EvaluationState
from daskeval.core.summary import Summary
from daskeval.errors import InputError, listing
from daskeval.spelling import spells_missing
from daskeval.statistics.moments import Moments

# Metrics multiply sums of weights together, and past these sizes float64 could not hold the products.
_MIN_HEAVIEST_WEIGHT = 1e-100
_MAX_WEIGHT = 1e100


def revised_plan(plan: Plan, summary: Summary) -> Plan | None:
    """The plan under which the rows must be read again, in the rare case that they do not bear this one out."""
    task = plan.task.revised(summary.profile)
    if task is not None:
        revised = plan.replace(task=task)
        for request in revised.metrics():
            request.check(task)
        return revised
    na_columns = [name for name, found in _slice_values(plan, summary).items() if spells_missing(found)]
    return plan.replace(na_columns=(*plan.na_columns, *na_columns)) if na_columns else None


def _slice_values(plan: Plan, summary: Summary) -> dict[str, set[str | None]]:
    """The values that each column has among the slices."""
    values: dict[str, set[str | None]] = {}
    for slicing, keys in zip(plan.slicings, summary.slices, strict=True):
        for place, name in enumerate(slicing.names):
            values.setdefault(name, set()).update(key[place] for key in keys)
    return values


def settled_state(first: FirstPass, summary: Summary) -> EvaluationState:
    """The state that a summary of all rows starts, with its task settled and its slices and classes in order."""
    task = first.plan.task
    validation.check_some_rows(summary.rows, summary.dropped)
    if task.weight is not None:
        _check_some_weight(task.weight, summary)
    check_no_overflow(first, summary)
    for name, values in _slice_values(first.plan, summary).items():
        validation.check_booleans(values, f"column {name!r}")
    task = task.settled(summary.profile, summary.rows_with_weight)
    ordered = first.in_order(summary, task.class_axis(summary.profile))
    return EvaluationState(first.plan.replace(task=task), first.slots, ordered)


def check_no_overflow(first: FirstPass, summary: Summary) -> None:
    """Refuse weights and errors that are too large to work with. No further rows could mend that."""
    task = first.plan.task
    if task.weight in summary.profile.extents:
        _, heaviest = summary.profile.extents[task.weight]
        if heaviest >= _MAX_WEIGHT:
            raise _weights_out_of_range(task.weight, heaviest)
    for slot, state in zip(first.slots, summary.states, strict=True):
        if isinstance(slot.statistic, Moments) and not np.isfinite(state["table"]).all():
            raise InputError(f"The squares of {listing(task.label)} or its errors overflow. Use larger units.")


def _check_some_weight(column: str, summary: Summary) -> None:
    if not summary.rows_with_weight:
        raise InputError(f"Every weight in column {column!r} is 0, so there is nothing to evaluate.")
    _, heaviest = summary.profile.extents[column]
    if heaviest <= _MIN_HEAVIEST_WEIGHT:
        raise _weights_out_of_range(column, heaviest)


def _weights_out_of_range(column: str, heaviest: float) -> InputError:
    return InputError(f"The largest weight in column {column!r} is {heaviest:g}. Scale them nearer to 1.")
