"""A whole evaluation, from the options and a source to the result."""

import time
from typing import Any

from daskeval.batches import Kind
from daskeval.core import Evaluation, Plan, make_plan, named_columns
from daskeval.execution import open_executor
from daskeval.options.evaluate import EvaluateSpec
from daskeval.results import EvaluationResult, Provenance
from daskeval.runner.passes import PassRunner
from daskeval.runner.provenance import provenance
from daskeval.sources import Source, notes_on_texts, open_source

_MANY_SLICES = 2000  # among the first few thousand rows


def run(given: Any, spec: EvaluateSpec) -> EvaluationResult:
    started = time.monotonic()
    names = named_columns(spec)
    with open_source(given, spec, names=names, named_only=True) as source:
        plan = make_plan(spec, source)
        partitions = source.partitions(_partition_scale(plan, source), named_only=True)
        evaluation = Evaluation(plan)
        with open_executor(spec, source.locations, use_active_client=source.suits_cluster) as executor:
            runner = PassRunner(executor, partitions, spec.cache)
            while (scan := evaluation.next_pass()) is not None:
                evaluation.absorb(scan, runner.run(scan))
            runner.expire_cache()
    result = evaluation.result()
    about = provenance("evaluate", spec, given, source, started)
    return result.replace(
        notes=[*notes_on_texts(runner.tally), *result.notes],
        provenance=Provenance(**about, files=source.files, files_read=runner.files_read, passes=runner.passes),
    )


def _partition_scale(plan: Plan, source: Source) -> int:
    """A task's fixed cost grows with its slices and their histograms, so those call for fewer, larger partitions."""
    columns = list({column for column in plan.slice_columns if column.kind is Kind.CATEGORY})
    sample = source.sample(columns) if columns else None
    if sample and any(len(column.values) > _MANY_SLICES for column in sample.columns.values()):
        return 4
    has_scores = plan.task.has_score or plan.task.has_class_scores
    return 2 if has_scores and plan.slice_columns else 1
