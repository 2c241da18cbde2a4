"""A whole evaluation, from a spec and a source to the result's data."""

import time
from typing import Any

from daskeval.batches import Kind
from daskeval.evaluation.asked import Asked
from daskeval.evaluation.decide import decide
from daskeval.evaluation.document.metric_rows import metric_rows
from daskeval.evaluation.document.notes import notes
from daskeval.evaluation.document.overview import overview
from daskeval.evaluation.judging.findings import ruled_out
from daskeval.evaluation.judging.gates import gate_entries, overall_verdict
from daskeval.evaluation.judging.knowledge import Knowledge
from daskeval.evaluation.judging.names import Names
from daskeval.evaluation.judging.worse import worse_slices
from daskeval.evaluation.passes.first import first_pass
from daskeval.evaluation.passes.runner import Passes
from daskeval.evaluation.provenance import provenance
from daskeval.evaluation.reading.layout import Layout, lay_out
from daskeval.execution import open_executor
from daskeval.options.evaluate import EvaluateSpec
from daskeval.sources import Source, open_source

_MANY_SLICES = 2000  # among the first few thousand rows


def run(source: Any, spec: EvaluateSpec) -> dict[str, Any]:
    started, asked = time.monotonic(), Asked(spec)
    opened = open_source(
        source, names=asked.columns, where=spec.where, encoding=spec.encoding, temp_dir=spec.temp_dir, named_only=True
    )
    layout = lay_out(spec, opened, asked.slicings)
    asked.plan(layout)  # refuses a metric that the task does not have, before any cluster starts
    with open_executor(spec, opened.locations, use_active_client=opened.suits_cluster) as executor:
        passes = Passes(executor, opened.partitions(_pack_scale(layout, opened), named_only=True), spec.cache)
        plan, summary, problem, classes = first_pass(passes, layout, asked.plan)
        problem = problem.replace(n_features=spec.n_features)
        knowledge = Knowledge(plan, summary, problem, asked.requests(problem), passes)
        names = Names(knowledge, classes)
        findings, gates = decide(knowledge, asked, names)
        passes.close()

    layout = plan.layout
    entries = [entry for gate in gates for entry in gate_entries(gate, names, spec.min_rows)]
    cuts_scores = problem.score and not spec.prediction and (spec.threshold is not None or not layout.classes)
    return {
        "schema": 1,
        "task": problem.task,
        "rows": summary.rows,
        "dropped": summary.dropped,
        "files": opened.files,
        "files_read": passes.files_read,
        "passes": passes.count,
        "positive": classes[1] if problem.task == "binary" else None,
        "threshold": layout.threshold_in_use if cuts_scores and not ruled_out(knowledge, 0, "classes") else None,
        "verdict": overall_verdict(entries),
        "notes": list(notes(knowledge, classes)),
        "directions": {request.name: request.metric.better for request in asked.requests(problem)},
        "metrics": [row for own in findings for row in metric_rows(own, names, whole_counts=not problem.weighted)],
        "gates": entries,
        "worse": worse_slices([f for own in findings for f in own], names, spec.min_rows) if spec.baseline else None,
        **overview(knowledge, classes),
        **provenance("evaluate", spec, source, opened, started),
    }


def _pack_scale(layout: Layout, source: Source) -> int:
    """A task's fixed cost grows with its slices and their histograms, so those call for fewer, longer tasks."""
    columns = {cut.column for slicing in layout.slicings for cut in slicing.cuts if cut.column.kind is Kind.CATEGORY}
    sample = source.sample(list(columns)) if columns else None
    if sample and any(len(column.values) > _MANY_SLICES for column in sample.columns.values()):
        return 4
    return 2 if layout.models[0].score and len(layout.slicings) > 1 else 1
