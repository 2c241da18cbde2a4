"""All that the passes have found, served as the evidence that metrics read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from daskeval.evaluation.passes.buckets import FEWEST_BINS, replicates_by_shard
from daskeval.evaluation.passes.plan import Plan, Slot, bucket_histogram
from daskeval.evaluation.passes.queries import measure_queries
from daskeval.evaluation.passes.refinement import refine
from daskeval.evaluation.passes.rereading import Ranks, Rereading
from daskeval.evaluation.passes.runner import Passes
from daskeval.evaluation.passes.summary import Summary
from daskeval.metrics import Request
from daskeval.metrics.evidence import Evidence, Problem
from daskeval.statistics.binarizers import Binarizer
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.queries import QueryMeans
from daskeval.statistics.ranking import Ranking
from daskeval.statistics.reductions import RankReduction, RankValue
from daskeval.statistics.replicates import BUCKETS, replicates
from daskeval.statistics.steps import Bins
from daskeval.statistics.tables import CellStatistic

Tolerances = Mapping[tuple[Request, int], np.ndarray]  # by metric and slicing: the error bound allowed in each slice


class Knowledge:
    def __init__(
        self, plan: Plan, summary: Summary, problem: Problem, requests: Sequence[Request], passes: Passes
    ) -> None:
        self.layout, self.summary, self.problem = plan.layout, summary, problem
        self.states = dict(zip(plan.slots, summary.states, strict=False))
        self._passes, self._reading = passes, Rereading(plan.layout.for_rows_alone(), summary.slices)
        self._needs = {request: request.needs(problem) for request in requests}
        self._tables = {slot: state["table"] for slot, state in self.states.items() if "table" in state}
        self._replicates: dict[Ranks, dict[RankReduction, np.ndarray]] = {}

        reductions = self._reductions(requests)
        self.rankings = {
            Ranks(model, slicing, statistic.binarizer): Ranking(
                Bins.of_state(state, len(summary.slices[slicing]) * statistic.binarizer.segments),
                reductions[statistic.binarizer],
            )
            for (model, slicing, bucketed, statistic), state in self.states.items()
            if isinstance(statistic, Histogram) and not bucketed
        }
        tables = dict.fromkeys(table for needs in self._needs.values() for table in needs.tables)
        if means := [table for table in tables if isinstance(table, QueryMeans)]:
            self._tables |= measure_queries(passes, Rereading(plan.layout, summary.slices), summary.rows, means)

    @cached_property
    def models_agree(self) -> bool:
        """Whether the baseline is the candidate under another name, for all that was gathered."""
        extents = [[self.summary.extents.get(name) for name in model.score] for model in self.layout.models]
        states = self.states | {slot: {"table": table} for slot, table in self._tables.items()}
        pairs = [(state, states.get(slot._replace(model=0), state)) for slot, state in states.items() if slot.model]
        same = all(np.array_equal(array, other.get(name, ())) for own, other in pairs for name, array in own.items())
        return same and extents[0] == extents[-1]

    def by_bucket(self, model: int, slicing: int, cells: CellStatistic) -> np.ndarray:
        """A table by slice and bucket. Without intervals there is one bucket."""
        slot = Slot(model, slicing, self.layout.bucketed, cells)
        if slot not in self._tables:  # all rows are the sum of any slicing's slices
            self._tables[slot] = _combined(cells, self.by_bucket(model, 1, cells))
        table = self._tables[slot]
        return table.reshape(-1, BUCKETS if self.layout.bucketed else 1, *table.shape[1:])

    def evidence(self, model: int, slicing: int) -> Evidence:
        """With a group for each slice."""

        @cache
        def table(cells: CellStatistic) -> np.ndarray:
            return _combined(cells, self.by_bucket(model, slicing, cells).swapaxes(0, 1))

        def ranking(binarizer: Binarizer, reduction: RankReduction) -> RankValue:
            return self.rankings[Ranks(model, slicing, binarizer)].read(reduction)

        return Evidence(self.problem, table, ranking)

    def jackknife_evidence(self, model: int, slicing: int) -> Evidence:
        """With a group for each slice less each of its buckets."""

        @cache
        def table(cells: CellStatistic) -> np.ndarray:
            return _less_each_bucket(cells, self.by_bucket(model, slicing, cells))

        def ranking(binarizer: Binarizer, reduction: RankReduction) -> RankValue:
            ranks = Ranks(model, slicing, binarizer)
            value = self.rankings[ranks].read(reduction).value.reshape(-1, 1, binarizer.segments)
            values = (value + self._replicates_of(ranks).get(reduction, np.zeros((BUCKETS, 1)))).ravel()
            return RankValue(values, np.zeros_like(values), values)

        return Evidence(self.problem, table, ranking)

    def refine(self, tolerances: Tolerances) -> None:
        refine(self._passes, self._reading, self.rankings, lambda: self._in_doubt(tolerances))

    def _in_doubt(self, tolerances: Tolerances) -> dict[Ranks, np.ndarray]:
        doubts: dict[Ranks, np.ndarray] = {}
        for (request, slicing), tolerance in tolerances.items():
            for model in range(len(self.layout.models)):
                reductions = [
                    (Ranks(model, slicing, binarizer), reduction)
                    for binarizer, reduction in self._needs[request].reductions
                ]
                if all(self.rankings[ranks].is_exact for ranks, _ in reductions):
                    continue
                estimate = request.measure(self.evidence(model, slicing))
                limit = tolerance[:, None] * (estimate.value if request.metric.relative_error else 1)
                # Where nothing may be left in doubt, even an exact value may have an inexact threshold.
                satisfied = (limit != 0) & ~(np.asarray(estimate.error) > limit)
                allowed = np.where(satisfied, np.inf, limit)
                for ranks, reduction in reductions:
                    by_segment = np.broadcast_to(allowed, (len(allowed), ranks.binarizer.segments)).ravel()
                    if by_segment.min() < np.inf:
                        doubts[ranks] = doubts.get(ranks, False) | self.rankings[ranks].in_doubt(reduction, by_segment)
        return {ranks: steps for ranks, steps in doubts.items() if (steps & ~self.rankings[ranks].resolved).any()}

    def _reductions(self, requests: Iterable[Request]) -> dict[Binarizer, list[RankReduction]]:
        reductions = defaultdict(list)
        for binarizer, reduction in dict.fromkeys(
            need for request in requests for need in self._needs[request].reductions
        ):
            reductions[binarizer].append(reduction)
        return reductions

    def _replicates_of(self, ranks: Ranks) -> dict[RankReduction, np.ndarray]:
        if ranks not in self._replicates:
            model, slicing, binarizer = ranks
            wanted = self._reductions(request for request in self._needs if request.metric.interval)[binarizer]
            reductions = [reduction for reduction in wanted if reduction.bounded]
            histogram, slices = bucket_histogram(binarizer), len(self.summary.slices[slicing])
            state = self.states[Slot(model, slicing, True, histogram)]
            if "counts" not in state or histogram.pages(slices * BUCKETS) << histogram.page_bits >= FEWEST_BINS:
                values = replicates(state, slices, binarizer.segments, reductions)
            else:
                steps = self.rankings[ranks].steps
                entries = np.bincount(steps.segment, steps.bins.rows, len(steps.totals)).astype(np.int64)
                values = replicates_by_shard(self._passes, self._reading, ranks, reductions, entries)
            self._replicates[ranks] = dict(zip(reductions, values, strict=True))
        return self._replicates[ranks]


def _combined(cells: CellStatistic, tables: np.ndarray) -> np.ndarray:
    """Along the first axis, by halves."""
    while len(tables) > 1:
        half = len(tables) // 2
        tables = np.concatenate([cells.combine(tables[:half], tables[half : 2 * half]), tables[2 * half :]])
    return np.asarray(tables[0])


def _less_each_bucket(cells: CellStatistic, table: np.ndarray) -> np.ndarray:
    """From those before and those after. Subtracting from the total would leave rounding where nothing should be."""
    others = np.zeros_like(table)
    for order in (range(BUCKETS), reversed(range(BUCKETS))):
        passed = np.zeros_like(table[:, 0])
        for bucket in order:
            others[:, bucket] = cells.combine(others[:, bucket], passed)
            passed = cells.combine(passed, table[:, bucket])
    return others.reshape(-1, *table.shape[2:])
