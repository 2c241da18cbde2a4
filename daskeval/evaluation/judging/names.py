"""What the positions in a finding's arrays are called."""

from functools import cached_property

import numpy as np

from daskeval.evaluation.judging.findings import Finding
from daskeval.evaluation.judging.knowledge import Knowledge
from daskeval.metrics import Metric

SliceName = dict[str, str | None]


class Names:
    def __init__(self, knowledge: Knowledge, classes: list[str]) -> None:
        self._knowledge, self.classes = knowledge, classes

    def rows(self, slicing: int) -> np.ndarray:
        return self._knowledge.summary.slice_rows(slicing)

    def slices(self, slicing: int) -> list[SliceName]:
        return self._slices[slicing]

    @cached_property
    def _slices(self) -> list[list[SliceName]]:
        columns = [slicing.names for slicing in self._knowledge.layout.slicings]
        every = zip(columns, self._knowledge.summary.slices, strict=True)
        return [[dict(zip(names, key, strict=True)) for key in keys] for names, keys in every]

    def columns(self, metric: Metric) -> list[tuple[str | None, str | None]]:
        """Each column's class and output."""
        problem = self._knowledge.problem
        if metric.each and problem.task == "multiclass":
            return [(name, None) for name in self.classes]
        outputs = self._knowledge.layout.label if metric.each and problem.outputs > 1 else ()
        return [(None, output) for output in (*outputs, None)]

    def present(self, finding: Finding) -> np.ndarray:
        """For a metric of each class, whether the class is true or predicted in each slice."""
        if not (finding.request.metric.each and self._knowledge.problem.task == "multiclass"):
            return np.ones(finding.estimate.value.shape, bool)
        counts = self._knowledge.evidence(0, finding.slicing).classes
        return np.asarray(counts.actual + counts.predicted > 0)
