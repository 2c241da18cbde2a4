"""What only the summary of all rows can show: whether the plan was right, and whether the rows are fit to measure."""

import numpy as np

from daskeval import validation
from daskeval.core.passes.first import FirstPass
from daskeval.core.plan import Plan, check_can_rank
from daskeval.core.state import EvaluationState
from daskeval.core.summary import Summary
from daskeval.errors import InputError, listing
from daskeval.spelling import spells_missing
from daskeval.statistics.moments import Moments
from daskeval.tasks.profile import Profile, merge_profiles

# Metrics multiply sums of weights together, and past these sizes float64 could not hold the products.
_MIN_HEAVIEST_WEIGHT = 1e-100
_MAX_WEIGHT = 1e100


def revised_plan(plan: Plan, summary: Summary) -> Plan | None:
    """The plan under which the rows must be read again, in the rare case that they do not bear this one out."""
    task = plan.task.revised(joint_profile(summary))
    if task is not None:
        revised = plan.replace(task=task.replace(named_columns=plan.task.named_columns))
        for request in revised.metrics():
            request.check(revised.task)
        return revised
    na_columns = [name for name, found in _slice_values(plan, summary).items() if spells_missing(found)]
    return plan.replace(na_columns=(*plan.na_columns, *na_columns)) if na_columns else None


def joint_profile(summary: Summary) -> Profile:
    """The task is settled on the reference's rows too, so that both sides have the same classes."""
    return merge_profiles(side.profile for side in summary.sides)


def _slice_values(plan: Plan, summary: Summary) -> dict[str, set[str | None]]:
    """The values that each column has among the slices."""
    values: dict[str, set[str | None]] = {}
    for side in summary.sides:
        for slicing, keys in zip(plan.slicings, side.slices, strict=True):
            for place, name in enumerate(slicing.names):
                values.setdefault(name, set()).update(key[place] for key in keys)
    return values


def settled_state(first: FirstPass, summary: Summary) -> EvaluationState:
    """The state that a summary of all rows starts, with its task settled and its slices and classes in order."""
    _check_both_sides_have_rows(summary)
    for side in summary.sides:
        validation.check_some_rows(side.rows, side.dropped)
        if first.plan.task.weight is not None:
            _check_some_weight(first.plan.task.weight, side, is_reference=side is summary.reference)
        check_no_overflow(first, side)
    for name, values in _slice_values(first.plan, summary).items():
        validation.check_booleans(values, f"column {name!r}")
    profile = joint_profile(summary)
    task = first.plan.task.settled(profile, sum(side.rows_with_weight for side in summary.sides))
    plan = first.plan.replace(task=task)
    check_can_rank(plan)
    state = _state_of_side(first, plan, summary, summary.profile, profile)
    if summary.reference is not None:
        # Over other labels than the rows have, one stray tag would pass for a large change in a mean.
        own = summary.profile if task.name == "multilabel" else summary.reference.profile
        state.compare_with(_state_of_side(first, plan.replace(is_reference=True), summary.reference, own, profile))
    return state


def _state_of_side(first: FirstPass, plan: Plan, side: Summary, own: Profile, joint: Profile) -> EvaluationState:
    """The side's means go over the classes of the `own` profile, and its tables have those of the `joint` one."""
    classes = plan.task.class_axis(joint)
    foreign = set(first.plan.task.class_axis(joint)) - set(first.plan.task.class_axis(own))
    task = plan.task.replace(foreign_classes=tuple(place for place, name in enumerate(classes) if name in foreign))
    return EvaluationState(plan.replace(task=task), first.slots, first.in_order(side, classes))


def _check_both_sides_have_rows(summary: Summary) -> None:
    if summary.reference is None or not summary.rows_seen:
        return
    if not summary.reference.rows:
        why = "Each of its rows lacks a value" if summary.reference.dropped else "Its rows must meet any --where too"
        raise InputError(f"The reference has no rows to compare with. {why}. Check --reference.")
    if not (summary.rows or summary.dropped):
        raise InputError("Every row is the reference's, so none is left to evaluate. Check --reference and --where.")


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


def _check_some_weight(column: str, summary: Summary, is_reference: bool) -> None:
    if is_reference and not summary.rows_with_weight:
        raise InputError(f"Every weight of the reference in column {column!r} is 0. Check --reference and --weight.")
    if not summary.rows_with_weight:
        raise InputError(f"Every weight in column {column!r} is 0, so there is nothing to evaluate.")
    _, heaviest = summary.profile.extents[column]
    if heaviest <= _MIN_HEAVIEST_WEIGHT:
        raise _weights_out_of_range(column, heaviest)


def _weights_out_of_range(column: str, heaviest: float) -> InputError:
    return InputError(f"The largest weight in column {column!r} is {heaviest:g}. Scale them nearer to 1.")
