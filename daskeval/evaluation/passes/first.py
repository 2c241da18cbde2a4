"""The first pass, which also settles what only all the rows can show: the task, the classes and the meaning of NA."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from daskeval.errors import InputError, listing
from daskeval.evaluation.passes.plan import Plan, fractions
from daskeval.evaluation.passes.runner import Passes
from daskeval.evaluation.passes.summary import Summary, in_order, merge_summaries, summarise
from daskeval.evaluation.reading.labels import AmountsFound, check_found
from daskeval.evaluation.reading.layout import LABELS, MOST_WHOLE_CLASSES, Layout
from daskeval.metrics.evidence import Problem
from daskeval.spelling import DEFAULT_POSITIVE, has_default_positive, sorted_classes, spells_missing
from daskeval.statistics.moments import Moments


class FirstPass(NamedTuple):
    plan: Plan
    summary: Summary
    problem: Problem
    classes: list[str]  # a positive one comes second


def first_pass(passes: Passes, layout: Layout, plan_for: Callable[[Layout], Plan]) -> FirstPass:
    """Starts over in the rare case that the rows do not bear out the layout."""
    while True:
        plan = plan_for(layout)
        try:
            summary = passes.gather(partial(summarise, plan), partial(merge_summaries, plan), [plan], "Reading")
            check_found(layout, summary.classes)
        except AmountsFound:
            layout = layout.replace(regression=True)
            continue
        if not (na_columns := _na_columns(layout, summary)):
            break
        layout = layout.replace(na_columns=(*layout.na_columns, *na_columns))
    _check_has_rows(plan, summary)
    _check_magnitudes(plan, summary)
    problem, classes = layout.problem(), _classes(layout, summary)
    if layout.finds_classes:
        binary = has_default_positive(classes)
        problem = problem.replace(task="binary" if binary else "multiclass", classes=len(classes))
    elif layout.regression and layout.guessed:
        _check_has_fractions(plan, summary)
    return FirstPass(plan, in_order(plan, summary, classes), problem, classes)


def _na_columns(layout: Layout, summary: Summary) -> list[str]:
    values: dict[str, set[str | None]] = {LABELS: set(summary.classes) if layout.finds_classes else set()}
    for slicing, keys in zip(layout.slicings, summary.slices, strict=True):
        for name, column in zip(slicing.names, zip(*keys, strict=True), strict=False):
            values.setdefault(name, set()).update(column)
    return [name for name, found in values.items() if spells_missing(found)]


def _classes(layout: Layout, summary: Summary) -> list[str]:
    if layout.regression or layout.classes:
        return list(layout.classes)
    if layout.positive is None and not has_default_positive(summary.classes):
        return sorted_classes(summary.classes)
    positive = layout.positive or DEFAULT_POSITIVE
    unseen = {"0": "1", "1": "0"}.get(positive, f"not {positive}")
    return [next((name for name in summary.classes if name != positive), unseen), positive]


def _check_has_rows(plan: Plan, summary: Summary) -> None:
    if summary.dropped and not summary.rows:
        raise InputError(
            f"Each of the {summary.dropped:,} rows lacks a value, so none is left. Check the columns' names."
        )
    if not summary.rows:
        raise InputError("There are no rows to evaluate. Check the paths, and any --where.")
    if not summary.weighted_rows:
        raise InputError(f"Every weight in column {plan.layout.weight!r} is 0, so there is nothing to evaluate.")


def _check_has_fractions(plan: Plan, summary: Summary) -> None:
    layout, problem = plan.layout, plan.layout.problem()
    tables = (
        summary.states[plan.slots.index(fractions(problem, model))]["table"] for model in range(len(layout.models))
    )
    candidate, *baseline = (table[..., 0].any() for table in tables)
    if candidate:
        return
    if any(baseline):
        raise InputError(
            f"--baseline {listing(layout.models[1].prediction)} holds fractions, but the labels and predictions are "
            "whole numbers. Compare scores with --score, or amounts with --task regression."
        )
    found = "hold" if len(layout.label) > 1 else f"holds over {MOST_WHOLE_CLASSES} distinct"
    choice = "regression" if len(layout.label) > 1 else "classification or --task regression"
    raise InputError(
        f"{listing(layout.label)} {found} whole numbers, which could be classes or amounts. Give --task {choice}."
    )


def _check_magnitudes(plan: Plan, summary: Summary) -> None:
    """Metrics multiply sums together, and past these sizes float64 could not hold the products."""
    for slot, state in zip(plan.slots, summary.states, strict=False):
        if isinstance(slot.statistic, Moments) and not np.isfinite(state["table"]).all():
            raise InputError(f"The squares of {listing(plan.layout.label)} or its errors overflow. Use larger units.")
    heaviest = summary.extents.get(plan.layout.weight or "", (1, 1))[1]
    if not 1e-100 < heaviest < 1e100:
        raise InputError(
            f"The largest weight in column {plan.layout.weight!r} is {heaviest:g}. Scale them nearer to 1."
        )
