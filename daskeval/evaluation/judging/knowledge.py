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
from daskeval.statistics.contests import Contest
from daskeval.statistics.folds import Fold, Ranked
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.queries import QueryMeans
from daskeval.statistics.ranking import Ranking
from daskeval.statistics.replicates import BUCKETS, replicates
from daskeval.statistics.steps import Bins
from daskeval.statistics.tables import Cells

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
        self._replicates: dict[Ranks, dict[Fold, np.ndarray]] = {}

        folds = self._folds(requests)
        self.rankings = {
            Ranks(model, slicing, statistic.contest): Ranking(
                Bins.of_state(state, len(summary.slices[slicing]) * statistic.contest.lanes), folds[statistic.contest]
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

    def by_bucket(self, model: int, slicing: int, cells: Cells) -> np.ndarray:
        """A table by slice and bucket. Without intervals there is one bucket."""
        slot = Slot(model, slicing, self.layout.bucketed, cells)
        if slot not in self._tables:  # all rows are the sum of any slicing's slices
            self._tables[slot] = _combined(cells, self.by_bucket(model, 1, cells))
        table = self._tables[slot]
        return table.reshape(-1, BUCKETS if self.layout.bucketed else 1, *table.shape[1:])

    def evidence(self, model: int, slicing: int) -> Evidence:
        """With a group for each slice."""

        @cache
        def table(cells: Cells) -> np.ndarray:
            return _combined(cells, self.by_bucket(model, slicing, cells).swapaxes(0, 1))

        def ranking(contest: Contest, fold: Fold) -> Ranked:
            return self.rankings[Ranks(model, slicing, contest)].read(fold)

        return Evidence(self.problem, table, ranking)

    def jackknife_evidence(self, model: int, slicing: int) -> Evidence:
        """With a group for each slice less each of its buckets."""

        @cache
        def table(cells: Cells) -> np.ndarray:
            return _less_each_bucket(cells, self.by_bucket(model, slicing, cells))

        def ranking(contest: Contest, fold: Fold) -> Ranked:
            ranks = Ranks(model, slicing, contest)
            value = self.rankings[ranks].read(fold).value.reshape(-1, 1, contest.lanes)
            values = (value + self._replicates_of(ranks).get(fold, np.zeros((BUCKETS, 1)))).ravel()
            return Ranked(values, np.zeros_like(values), values)

        return Evidence(self.problem, table, ranking)

    def refine(self, tolerances: Tolerances) -> None:
        refine(self._passes, self._reading, self.rankings, lambda: self._in_doubt(tolerances))

    def _in_doubt(self, tolerances: Tolerances) -> dict[Ranks, np.ndarray]:
        doubts: dict[Ranks, np.ndarray] = {}
        for (request, slicing), tolerance in tolerances.items():
            for model in range(len(self.layout.models)):
                folds = [(Ranks(model, slicing, contest), fold) for contest, fold in self._needs[request].folds]
                if all(self.rankings[ranks].is_exact for ranks, _ in folds):
                    continue
                estimate = request.measure(self.evidence(model, slicing))
                limit = tolerance[:, None] * (estimate.value if request.metric.relative_error else 1)
                # Where nothing may be left in doubt, even an exact value may have an inexact threshold.
                satisfied = (limit != 0) & ~(np.asarray(estimate.error) > limit)
                allowed = np.where(satisfied, np.inf, limit)
                for ranks, fold in folds:
                    by_lane = np.broadcast_to(allowed, (len(allowed), ranks.contest.lanes)).ravel()
                    if by_lane.min() < np.inf:
                        doubts[ranks] = doubts.get(ranks, False) | self.rankings[ranks].in_doubt(fold, by_lane)
        return {ranks: steps for ranks, steps in doubts.items() if (steps & ~self.rankings[ranks].resolved).any()}

    def _folds(self, requests: Iterable[Request]) -> dict[Contest, list[Fold]]:
        folds = defaultdict(list)
        for contest, fold in dict.fromkeys(need for request in requests for need in self._needs[request].folds):
            folds[contest].append(fold)
        return folds

    def _replicates_of(self, ranks: Ranks) -> dict[Fold, np.ndarray]:
        if ranks not in self._replicates:
            model, slicing, contest = ranks
            wanted = self._folds(request for request in self._needs if request.metric.interval)[contest]
            folds = [fold for fold in wanted if fold.bounded]
            histogram, slices = bucket_histogram(contest), len(self.summary.slices[slicing])
            state = self.states[Slot(model, slicing, True, histogram)]
            if "counts" not in state or histogram.pages(slices * BUCKETS) << histogram.page_bits >= FEWEST_BINS:
                values = replicates(state, slices, contest.lanes, folds)
            else:
                steps = self.rankings[ranks].steps
                entries = np.bincount(steps.lane, steps.bins.rows, len(steps.totals)).astype(np.int64)
                values = replicates_by_shard(self._passes, self._reading, ranks, folds, entries)
            self._replicates[ranks] = dict(zip(folds, values, strict=True))
        return self._replicates[ranks]


def _combined(cells: Cells, tables: np.ndarray) -> np.ndarray:
    """Along the first axis, by halves."""
    while len(tables) > 1:
        half = len(tables) // 2
        tables = np.concatenate([cells.combine(tables[:half], tables[half : 2 * half]), tables[2 * half :]])
    return np.asarray(tables[0])


def _less_each_bucket(cells: Cells, table: np.ndarray) -> np.ndarray:
    """From those before and those after. Subtracting from the total would leave rounding where nothing should be."""
    others = np.zeros_like(table)
    for order in (range(BUCKETS), reversed(range(BUCKETS))):
        passed = np.zeros_like(table[:, 0])
        for bucket in order:
            others[:, bucket] = cells.combine(others[:, bucket], passed)
            passed = cells.combine(passed, table[:, bucket])
    return others.reshape(-1, *table.shape[2:])
