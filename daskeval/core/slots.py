"""Which statistics the first pass gathers for a plan."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from daskeval.core.losses import RowLoss, possible_losses
from daskeval.core.plan import Plan
from daskeval.metrics.shares import BREAK_EVEN, PRECISION_AREA, ROC_AREA
from daskeval.results import ALL_ROWS
from daskeval.statistics.binarizers import Binarizer, PositiveClass
from daskeval.statistics.classes import Confusion
from daskeval.statistics.density import Density
from daskeval.statistics.heads import Heads
from daskeval.statistics.histogram import CoarseHistogram, Histogram
from daskeval.statistics.moments import Moments
from daskeval.statistics.tables import RowCount, TableStatistic, WeightSum
from daskeval.statistics.worst import WorstRows
from daskeval.tasks import Binary, Task

# Budgets of bins, at which ordinary scores meet their error bounds in one pass.
_OVERALL_BINS = 1 << 19
_OVERALL_BINS_BY_CLASS = 1 << 17
_COARSE_BINS = 1 << 15  # for a slice, and for exact values, where bins only cut the scores into ranges
_LABEL_CELLS = 1 << 24  # a multilabel task's usual metrics have average precision, which needs the finest bins
_EXACT_SLICE_CELLS = 1 << 20
_BUCKET_BINS = 1 << 12
_BUCKET_CELLS = 1 << 24
_AREAS = {ROC_AREA, PRECISION_AREA}


class Slot(NamedTuple):
    """One statistic of one model, with a group for each slice of a slicing, or for each bucket of each slice."""

    model: int
    slicing: int
    by_bucket: bool
    statistic: Any  # a `Statistic`, or a `CellStatistic` that a later pass fills


def slots_for(plan: Plan) -> tuple[Slot, ...]:
    """Every slot that the first pass fills. Metrics that read the same statistic share one."""
    slots = [slot for slicing in range(len(plan.slicings)) for slot in _for_metrics(plan, slicing)]
    if plan.overview:
        slots += _for_overview(plan)
    if plan.figures:
        slots += _for_figures(plan)
    if plan.worst:
        slots += [worst_slot(plan, loss) for loss in possible_losses(plan.task)]
    return tuple(dict.fromkeys(slots))


def table_slot(plan: Plan, model: int, slicing: int, table: TableStatistic) -> Slot:
    """Where a table is gathered. That of all rows is the sum of the first slicing's slices, if there are any."""
    if slicing == ALL_ROWS and len(plan.slicings) > 1:
        slicing = 1
    return Slot(model, slicing, plan.intervals, table)


def worst_slot(plan: Plan, loss: RowLoss) -> Slot:
    return Slot(0, ALL_ROWS, False, WorstRows(loss.of_rows, plan.worst, plan.worst_columns))


def score_histogram(plan: Plan, binarizer: Binarizer, slicing: int) -> Histogram:
    """The histogram that ranking metrics are read from."""
    if plan.keep_scores:
        return Histogram(binarizer, bins=None)
    if plan.exact and slicing != ALL_ROWS:
        return Histogram(binarizer, _COARSE_BINS, cells=_EXACT_SLICE_CELLS)
    if plan.exact or slicing != ALL_ROWS:
        return Histogram(binarizer, _COARSE_BINS)
    if plan.task.name == "multilabel" and binarizer.segments > 1:
        return Histogram(binarizer, _OVERALL_BINS_BY_CLASS, cells=_LABEL_CELLS)
    return Histogram(binarizer, _OVERALL_BINS if binarizer.segments == 1 else _OVERALL_BINS_BY_CLASS)


def bucket_histogram(binarizer: Binarizer, for_areas: bool = False) -> Histogram:
    """The histogram that the intervals of ranking metrics are read from.

    Coarse bins make the paired interval of an area a little wider, but that of a value at one threshold too narrow.
    """
    kind = CoarseHistogram if for_areas else Histogram
    return kind(binarizer, _BUCKET_BINS, cells=_BUCKET_CELLS)


def class_support(task: Task) -> TableStatistic:
    """The statistic that counts rows whatever their weights, by class if there are classes."""
    return RowCount() if task.name in ("regression", "custom") else task.class_counts(weighted=False)


def support(task: Task) -> TableStatistic:
    """The same, but by class only if that counts each row once."""
    return RowCount() if task.name == "multilabel" else class_support(task)


def weighted_support(task: Task) -> TableStatistic:
    """The statistic that adds up the weights, by class if each row has one."""
    if task.name in ("multilabel", "custom"):
        return WeightSum()
    return Moments(task.n_outputs) if task.name == "regression" else task.class_counts()


def _for_metrics(plan: Plan, slicing: int) -> Iterator[Slot]:
    inputs_by_request = {request: request.inputs(plan.task) for request in plan.metrics()}
    reductions = {reduction for inputs in inputs_by_request.values() for _, reduction in inputs.reductions}
    keeps_heads = plan.can_read_again and slicing != ALL_ROWS and not plan.exact
    for model in plan.models:
        for request, inputs in inputs_by_request.items():
            for table in inputs.tables:
                if isinstance(table, TableStatistic):  # the others are filled query by query
                    yield table_slot(plan, model, slicing, table)
            for binarizer, reduction in inputs.reductions:
                yield Slot(model, slicing, False, score_histogram(plan, binarizer, slicing))
                if keeps_heads and binarizer == PositiveClass() and reduction in (PRECISION_AREA, BREAK_EVEN):
                    yield Slot(model, slicing, False, Heads())
                if plan.intervals and request.metric.interval:
                    yield Slot(model, slicing, True, bucket_histogram(binarizer, for_areas=reductions <= _AREAS))
    if plan.intervals:
        yield table_slot(plan, 0, slicing, support(plan.task))
        yield table_slot(plan, 0, slicing, class_support(plan.task))
    if plan.intervals and plan.task.weight is not None:
        yield table_slot(plan, 0, slicing, weighted_support(plan.task))


def _for_overview(plan: Plan) -> Iterator[Slot]:
    task = plan.task
    if task.name in ("regression", "custom"):
        return
    if plan.drop_missing:
        yield table_slot(plan, 0, ALL_ROWS, support(task))
    for model in plan.candidates:
        yield table_slot(plan, model, ALL_ROWS, task.class_counts())
        if plan.shows_confusion and not isinstance(task, Binary):  # a binary task's counts are its matrix
            yield Slot(model, ALL_ROWS, False, Confusion())


def _for_figures(plan: Plan) -> Iterator[Slot]:
    task = plan.task
    if task.has_score:
        for model in plan.models:
            yield Slot(model, ALL_ROWS, False, score_histogram(plan, task.binarizer, ALL_ROWS))
    for model in plan.candidates:
        for output in range(task.n_outputs):
            yield Slot(model, ALL_ROWS, False, Density(output, of_errors=True))
            yield Slot(model, ALL_ROWS, False, Density(output, of_errors=False))
