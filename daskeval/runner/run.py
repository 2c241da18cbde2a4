"""A whole evaluation, from the options and a source to the result."""

import time
from contextlib import closing
from typing import Any

from daskeval.batches import Kind
from daskeval.core import Evaluation, Plan, make_plan, named_columns
from daskeval.core.plan import Judged
from daskeval.execution import open_executor
from daskeval.joins import JoinedInput, Joining, open_joined
from daskeval.options.evaluate import EvaluateSpec
from daskeval.results import EvaluationResult, Provenance
from daskeval.runner.passes import PassRunner
from daskeval.runner.provenance import provenance
from daskeval.sources import Source, notes_on_texts

_MANY_SLICES = 2000  # among the first few thousand rows


def run(given: Any, spec: EvaluateSpec, is_window: bool = False) -> EvaluationResult:
    """Evaluate an input. `is_window` says that a job has chosen its files by their day."""
    started = time.monotonic()
    names = named_columns(spec)
    with open_joined(given, spec, names=names, label=spec.label, query=spec.query, named_only=True) as opened:
        source = opened.source
        plan = make_plan(spec, source).replace(judged=_judged(opened, is_filtered=bool(spec.where) or is_window))
        partitions = source.partitions(_partition_scale(plan, source), named_only=True)
        evaluation = Evaluation(plan)
        with (
            open_executor(spec, opened.locations, use_active_client=source.suits_cluster) as executor,
            closing(Joining(opened, partitions, executor)) as joining,
        ):
            runner = PassRunner(executor, partitions, joining, spec.cache)
            while (scan := evaluation.next_pass()) is not None:
                output = runner.run(scan)
                evaluation.absorb(scan, output, runner.join_counts)
            runner.expire_cache()
    result = evaluation.result()
    about = provenance("evaluate", spec, given, source, started)
    return result.replace(
        notes=[*notes_on_texts(runner.tally), *result.notes],
        provenance=Provenance(**about, files=source.files, files_read=runner.files_read, passes=runner.passes),
    )


def _judged(opened: JoinedInput, is_filtered: bool) -> Judged | None:
    """A judged query that has no rows was missed by the model, unless something else may have removed them."""
    if not opened.has_judgements:
        return None
    may_remove_rows = any(join.window or join.unmatched == "drop" for join in opened.joins)
    return "queries with rows" if is_filtered or may_remove_rows else "all queries"


def _partition_scale(plan: Plan, source: Source) -> int:
    """A task's fixed cost grows with its slices and their histograms, so those call for fewer, larger partitions."""
    columns = list({column for column in plan.slice_columns if column.kind is Kind.CATEGORY})
    sample = source.sample(columns) if columns else None
    if sample and any(len(column.values) > _MANY_SLICES for column in sample.columns.values()):
        return 4
    has_scores = plan.task.has_score or plan.task.has_class_scores
    return 2 if has_scores and plan.slice_columns else 1
