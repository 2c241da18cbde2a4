"""What a reader of the result should know about the run as a whole."""

from collections.abc import Iterator, Sequence

import numpy as np

from daskeval.core.inference.gates import Gate
from daskeval.core.slots import support
from daskeval.core.state import EvaluationState
from daskeval.errors import listing
from daskeval.results import ALL_ROWS
from daskeval.statistics.classes import ClassCounts
from daskeval.tasks import Classification
from daskeval.tasks.lookalikes import spelt_alike

_NEARLY_ALL = 0.9


def run_notes(state: EvaluationState, gates: Sequence[Gate]) -> Iterator[str]:
    yield from state.plan.task.notes(state.summary.profile)
    yield from _on_slices(state)
    yield from _on_retrieval(state)
    task = state.plan.task
    if state.summary.dropped and isinstance(task, Classification) and task.name != "multilabel":
        yield from _on_dropped_classes(state, task)
    if state.reference is not None:
        yield from _on_reference(state, state.reference)
    if any(side.rankings_without_replicates() for side in state.sides):
        yield "With this many slices, the intervals of ranking metrics take a second pass, so they are left out."
    yield from dict.fromkeys(note for gate in gates for note in _on_what_was_tested(state, gate))


def _on_what_was_tested(state: EvaluationState, gate: Gate) -> Iterator[str]:
    plan = state.plan
    small_rows = int(gate.small_slice_rows.sum())
    if small_rows:
        fate = "were gated together, as one slice" if gate.pooled else f"went untested by {gate.rule.text!r}"
        yield (
            f"Slices of {plan.slicings[gate.slicing]} with under {plan.min_rows:,} rows hold "
            f"{_part(small_rows, gate.rows)} rows, and {fate}."
        )
    if gate.skipped_queries:
        queries = gate.skipped_queries + gate.used_queries
        yield f"{gate.rule.subject} skips {_part(gate.skipped_queries, queries)} queries, so no gate on it tests those."


def _part(part: int, whole: int) -> str:
    return f"{part:,} ({100 * part / whole:.3g}%) of {whole:,}"


def _on_slices(state: EvaluationState) -> Iterator[str]:
    summary = state.summary
    for slicing, keys, rows in zip(state.plan.slicings, summary.slices, summary.slice_rows, strict=True):
        alike = spelt_alike(key[0] for key in keys if key[0]) if len(slicing.by) == 1 else []
        if alike:
            yield f"Slices of {slicing} that are spelt nearly alike are kept apart: {listing(alike)}."
        emptied = [", ".join(map(str, keys[place])) for place in np.flatnonzero(rows == 0)]
        if emptied:
            yield f"Every row was dropped from these slices of {slicing}: {listing(emptied)}."


def _on_reference(state: EvaluationState, reference: EvaluationState) -> Iterator[str]:
    if reference.summary.dropped:
        yield f"--missing drop removed {reference.summary.dropped:,} of the reference's rows too."
    for join in () if state.plan.shares_input else reference.joins:
        left_out = join.immature + (0 if join.keeps_unmatched else join.unmatched)
        if left_out:
            yield f"{left_out:,} of the reference's rows have no match in {join.table}, and are left out."
    if reference.absent_queries:
        yield f"Judged queries that have no rows in the reference {_fate_of_absent_queries(reference)}."
    yield from _on_unshared_classes(state, reference)
    for slicing, counterparts in zip(state.plan.slicings, state.counterparts, strict=True):
        if slicing.by and counterparts.slicing == ALL_ROWS:
            yield f"No slice of {slicing} has reference rows, so each is compared with the whole reference."


def _on_unshared_classes(state: EvaluationState, reference: EvaluationState) -> Iterator[str]:
    task = state.plan.task
    if task.name == "multiclass" and isinstance(task, Classification):
        unshared = [task.classes[place] for side in (state, reference) for place in side.plan.task.foreign_classes]
        if unshared:
            yield f"These classes are on one side only, which alone can move a mean over classes: {listing(unshared)}."


def _fate_of_absent_queries(state: EvaluationState) -> str:
    fate = "score 0" if state.scores_absent_queries else "are left out, as a condition may have removed their rows"
    return f"({state.absent_queries:,}) {fate}"


def _on_retrieval(state: EvaluationState) -> Iterator[str]:
    if state.absent_queries:
        yield f"Judged queries that have no rows {_fate_of_absent_queries(state)}."
    if state.plan.task.query is not None and not state.plan.judged and any(join.unused for join in state.joins):
        yield (
            "Joined items that have no row count in no query's metrics. If they are judgements, take the label from "
            "them and put the query in --on."
        )


def _on_dropped_classes(state: EvaluationState, task: Classification) -> Iterator[str]:
    """Rows that lack a value for a reason tied to their class leave a sample that says little of it."""
    counter = support(task)
    assert isinstance(counter, ClassCounts)
    tp, fn, _ = counter.by_outcome(state.stats(0, ALL_ROWS).table(counter))
    kept = dict(zip(task.classes, (tp + fn)[0].tolist(), strict=True))
    dropped = state.summary.profile.dropped_by_class
    gutted = [name for name, rows in dropped.items() if rows >= _NEARLY_ALL * (rows + kept.get(name, 0))]
    if gutted:
        yield f"--missing drop removed all or nearly all rows whose label is {listing(gutted)}."
    left = [name for name, rows in kept.items() if rows]
    if len(left) == 1 and state.summary.dropped > sum(dropped.values()):
        yield (
            f"Every row with a label is of class {left[0]!r}. If a missing label stands for another class, as after a "
            "left join, --missing drop has removed all of that class."
        )
