"""What the first pass gathers for the metrics that were asked for."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from daskeval.compiled import inline
from daskeval.evaluation.reading.layout import Layout
from daskeval.metrics import Request
from daskeval.metrics.evidence import Problem
from daskeval.record import Record
from daskeval.statistics.binarizers import Binarizer
from daskeval.statistics.classes import Confusion
from daskeval.statistics.density import Density
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.statistic import Statistic
from daskeval.statistics.tables import RowCount, Sums, TableStatistic


class Slot(NamedTuple):
    """A statistic of one model, with a group for each slice of one slicing, or for each slice's each bucket."""

    model: int
    slicing: int
    bucketed: bool
    statistic: Any  # a `Statistic`, or `CellStatistic` that a later pass fills


class Plan(Record):
    layout: Layout
    slots: tuple[Slot, ...]


def score_histogram(binarizer: Binarizer, slicing: int, exact: bool) -> Histogram:
    """Fine enough that ordinary scores meet their error bound in one pass. Exact values need only ranges."""
    if exact and slicing:
        return Histogram(binarizer, 1 << 15, cells=1 << 20)
    return Histogram(binarizer, 1 << 15 if slicing or exact else 1 << 19 if binarizer.segments == 1 else 1 << 17)


def bucket_histogram(binarizer: Binarizer) -> Histogram:
    return Histogram(binarizer, 1 << 12, cells=1 << 24)


def support(problem: Problem) -> TableStatistic:
    """Counts the rows that an interval rests on."""
    return RowCount() if problem.task == "regression" else problem.class_counts(weighted=False)


@inline
def _is_fraction(label: float, prediction: float, _: None) -> bool:
    return bool((label != np.floor(label)) | (prediction != np.floor(prediction)))


def fractions(problem: Problem, model: int) -> Slot:
    return Slot(model, 0, False, Sums(_is_fraction, outputs=problem.outputs))


def make_plan(layout: Layout, problem: Problem, requests: Sequence[Request], figures: bool) -> Plan:
    first_tables = min(len(layout.slicings) - 1, 1)  # where there are slices, they add up to all rows
    slots = [
        Slot(model, slicing, bucketed, statistic)
        for slicing in range(len(layout.slicings))
        for model in range(len(layout.models))
        for bucketed, statistic in _for_metrics(layout, problem, requests, slicing)
        if slicing >= first_tables or not isinstance(statistic, TableStatistic)
    ]
    if layout.regression:
        if layout.guessed:
            slots += [fractions(problem, model) for model in range(len(layout.models))]
        if figures:
            slots += [
                Slot(0, 0, False, Density(output, errors))
                for output in range(problem.outputs)
                for errors in (True, False)
            ]
    else:
        slots.append(Slot(0, first_tables, layout.bucketed, problem.class_counts()))
        if not problem.two_classes and (figures or any(r.metric.family.reads == "classes" for r in requests)):
            slots.append(Slot(0, 0, False, Confusion()))
        if figures and problem.score:
            curves = score_histogram(problem.binarizer, 0, layout.exact)
            slots += [Slot(model, 0, False, curves) for model in range(len(layout.models))]
    return Plan(layout, tuple(dict.fromkeys(slots)))


def _for_metrics(
    layout: Layout, problem: Problem, requests: Sequence[Request], slicing: int
) -> Iterator[tuple[bool, Statistic]]:
    if layout.bucketed:
        yield True, support(problem)
    for request in requests:
        needs = request.needs(problem)
        yield from ((layout.bucketed, table) for table in needs.tables if isinstance(table, TableStatistic))
        for binarizer, _ in needs.reductions:
            yield False, score_histogram(binarizer, slicing, layout.exact)
            if layout.bucketed and request.metric.interval:
                yield True, bucket_histogram(binarizer)
