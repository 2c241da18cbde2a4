"""Assembles the typed result."""

from collections.abc import Sequence

import pyarrow as pa

from daskeval import arrow_tables
from daskeval.core.assembly.measurements import measurement
from daskeval.core.assembly.notes import run_notes
from daskeval.core.assembly.overview import overview
from daskeval.core.inference.explanation import explanations
from daskeval.core.inference.findings import Finding
from daskeval.core.inference.gates import Gate
from daskeval.core.inference.leaderboard import leaderboard
from daskeval.core.inference.worse import worse_slices
from daskeval.core.losses import readable_loss
from daskeval.core.plan import Plan
from daskeval.core.slots import worst_slot
from daskeval.core.state import EvaluationState
from daskeval.metrics import MetricRequest
from daskeval.results import ALL_ROWS, EvaluationResult, GateOutcome, MetricInfo, Slices
from daskeval.tasks import Classification, Thresholded


def assemble_result(state: EvaluationState, findings: Sequence[Finding], gates: Sequence[Gate]) -> EvaluationResult:
    plan = state.plan
    task = plan.task
    summary = state.summary
    names = [model.name for model in task.models]
    slicings = [
        Slices(tuple(by.cut for by in slicing.by), keys, rows)
        for slicing, keys, rows in zip(plan.slicings, summary.slices, summary.slice_rows, strict=True)
    ]
    outcomes = [_gate_outcome(plan, gate) for gate in gates]
    reference = state.reference
    return EvaluationResult(
        task=task.name,
        labels=task.label,
        weight=task.weight,
        rows=summary.rows,
        dropped=summary.dropped,
        reference_rows=None if reference is None else reference.summary.rows,
        joins=state.joins,
        positive=task.classes[1] if isinstance(task, Classification) and task.name == "binary" else None,
        threshold=_threshold(state),
        largest_class_share=_largest_class_share(state),
        min_rows=plan.min_rows,
        notes=list(run_notes(state, gates)),
        models=names,
        baseline=None if plan.baseline is None else names[plan.baseline],
        metrics=[_metric_info(plan, request) for request in plan.metrics()],
        slicings=slicings,
        measurements=[measurement(names[finding.model], finding) for finding in findings],
        overviews={names[model]: overview(state, model) for model in plan.models},
        gates=outcomes,
        leaderboard=leaderboard(state, outcomes) if plan.ranks_models else None,
        explanations=[] if reference is None else list(explanations(state, reference)),
        worse=None if plan.baseline is None else worse_slices(state, findings),
        worst=_worst_rows(state) if plan.worst else None,
    )


def _worst_rows(state: EvaluationState) -> pa.Table:
    kept = state.gathered[worst_slot(state.plan, readable_loss([state], [0], "--worst"))]
    table = arrow_tables.unpacked(kept["rows"])
    names = ["input_loss" if name.lower() == "loss" else name for name in table.column_names]
    return pa.table([kept["loss"], *table.columns], ["loss", *names])


def _threshold(state: EvaluationState) -> float | None:
    task = state.plan.task
    if not isinstance(task, Thresholded) or state.unreadable(0, "classes"):
        return None
    return task.threshold_of(task.models[0])


def _largest_class_share(state: EvaluationState) -> float | None:
    if not state.plan.shows_confusion:
        return None
    (actual,) = state.stats(0, ALL_ROWS).classes.actual
    return float(actual.max() / actual.sum())


def _metric_info(plan: Plan, request: MetricRequest) -> MetricInfo:
    metric = request.metric
    is_asked = request in plan.asked
    return MetricInfo(
        request.name, metric.better, metric.is_count, is_asked, metric.prominence, metric.best, metric.description
    )


def _gate_outcome(plan: Plan, gate: Gate) -> GateOutcome:
    return GateOutcome(
        rule=gate.rule.text,
        model=plan.task.models[gate.model].name,
        slicing=gate.slicing,
        metric=gate.rule.subject,
        against=gate.rule.against,
        is_relative=gate.rule.is_relative,
        operator=gate.rule.operator,
        limit=gate.rule.limit,
        checks=list(gate.checks(plan.min_rows)),
        small_slices=len(gate.small_slice_rows),
        small_slice_rows=int(gate.small_slice_rows.sum()),
        untested_rows=gate.untested_rows,
        skipped_queries=gate.skipped_queries,
    )
