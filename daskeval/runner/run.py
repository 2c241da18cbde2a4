"""A whole evaluation, from the options and a source to the result."""

import math
import time
from contextlib import AbstractContextManager, ExitStack, closing
from typing import Any

from daskeval.batches import Column, Kind
from daskeval.core import Evaluation, FirstPass, Pass, PassOutput, Plan, make_plan, named_columns
from daskeval.core.plan import Judged
from daskeval.execution import open_executor
from daskeval.joins import JoinedInput, Joining, open_joined
from daskeval.options.evaluate import EvaluateSpec
from daskeval.results import EvaluationResult, Provenance
from daskeval.runner.passes import PassRunner, expire_cache
from daskeval.runner.provenance import provenance
from daskeval.sources import Source, notes_on_texts
from daskeval.tallies import merge_tallies

_MANY_SLICES = 2000  # among the first few thousand rows
_USUAL_BINS = 30  # of a column that is cut into periods or ranges


def run(given: Any, spec: EvaluateSpec, is_window: bool = False) -> EvaluationResult:
    """Evaluate an input. `is_window` says that a job has chosen its files by their day."""
    started = time.monotonic()
    with ExitStack() as cleanup:
        inputs = [cleanup.enter_context(_opened(each, spec)) for each in [given, *_reference_inputs(spec)]]
        source = inputs[0].source
        is_filtered = bool(spec.where) or spec.reference is not None or is_window
        plan = make_plan(spec, source).replace(judged=_judged(inputs[0], is_filtered), can_read_again=True)
        locations = [location for opened in inputs for location in opened.locations]
        executor = cleanup.enter_context(open_executor(spec, locations, use_active_client=source.suits_cluster))
        runners = []
        for opened in inputs:
            values = _sampled_values(plan, opened.source)
            partitions = opened.source.partitions(_partition_scale(plan, values), named_only=True)
            joining = cleanup.enter_context(closing(Joining(opened, partitions, executor)))
            runners.append(PassRunner(executor, partitions, joining, spec.cache, _likely_slices(plan, values)))

        evaluation = Evaluation(plan)
        while (scan := evaluation.next_pass()) is not None:
            output = _run_pass(scan, *runners)
            evaluation.absorb(scan, output, [runner.join_counts for runner in runners])
        expire_cache(runners)
    result = evaluation.result()
    about = provenance("evaluate", spec, given, source, started)
    about["files"] = sum(opened.source.files for opened in inputs)
    about["files_read"] = sum(runner.files_read for runner in runners)
    about["passes"] = max(runner.passes for runner in runners)
    return result.replace(
        notes=[*notes_on_texts(merge_tallies(runner.tally for runner in runners)), *result.notes],
        provenance=Provenance(**about),
    )


def _reference_inputs(spec: EvaluateSpec) -> list[Any]:
    return [spec.reference_input] if spec.reference_input else []


def _opened(given: Any, spec: EvaluateSpec) -> AbstractContextManager[JoinedInput]:
    return open_joined(given, spec, names=named_columns(spec), label=spec.label, query=spec.query, named_only=True)


def _run_pass(scan: Pass, own: PassRunner, reference: PassRunner | None = None) -> PassOutput:
    """A reference that is another input gets the passes that it would alone, so the cache may have their outputs."""
    if reference is None:
        return own.run(scan)
    if isinstance(scan, FirstPass):
        return own.run(scan).replace(reference=reference.run(scan))
    return (reference if scan.plan.is_reference else own).run(scan)


def _judged(opened: JoinedInput, is_filtered: bool) -> Judged | None:
    """A judged query that has no rows was missed by the model, unless something else may have removed them."""
    if not opened.has_judgements:
        return None
    may_remove_rows = any(join.window or join.unmatched == "drop" for join in opened.joins)
    return "queries with rows" if is_filtered or may_remove_rows else "all queries"


def _sampled_values(plan: Plan, source: Source) -> dict[Column, int]:
    """How many values the first rows have, in each column that is sliced by value."""
    columns = list({column for column in plan.slice_columns if column.kind is Kind.CATEGORY})
    sample = source.sample(columns) if columns else None
    return {column: len(found.values) for column, found in sample.columns.items()} if sample else {}


def _likely_slices(plan: Plan, values: dict[Column, int]) -> list[int]:
    return [math.prod(values.get(by.column, _USUAL_BINS) for by in slicing.by) for slicing in plan.slicings]


def _partition_scale(plan: Plan, values: dict[Column, int]) -> int:
    """A task's fixed cost grows with its slices and their histograms, so those call for fewer, larger partitions."""
    if max(values.values(), default=0) > _MANY_SLICES:
        return 4
    has_many_rankings = bool(plan.slice_columns) or plan.task.name == "multilabel"
    if not (has_many_rankings and (plan.task.has_score or plan.task.has_class_scores)):
        return 1
    return 4 if plan.intervals else 2
