"""All that the passes have found so far, served as the statistics that metrics read."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from daskeval.core.plan import Plan
from daskeval.core.rows import RowBatch
from daskeval.core.slots import Slot
from daskeval.core.summary import Summary
from daskeval.metrics import MetricRequest
from daskeval.metrics.group_stats import GroupStats
from daskeval.metrics.requests import MetricInputs
from daskeval.results import ALL_ROWS, JoinCounts
from daskeval.statistics.binarizers import Binarizer, Entries
from daskeval.statistics.grid import is_binned
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.ranking import Ranking
from daskeval.statistics.reductions import RankReduction, RankValue
from daskeval.statistics.replicates import BUCKETS, HALVES, Replicated, Resampling, replicates
from daskeval.statistics.statistic import State
from daskeval.statistics.steps import Bins
from daskeval.statistics.tables import CellStatistic
from daskeval.tasks import Reading

MIN_BUCKET_BINS = 512  # with fewer, the error of a paired difference is overstated

Shifts = dict[Replicated, np.ndarray]  # how far a value moves, by slice, replicate and segment


class RankingKey(NamedTuple):
    """Names a ranking: one model's scores, binarized one way, in each slice of one slicing."""

    model: int
    slicing: int
    binarizer: Binarizer

    def entries(self, rows: RowBatch) -> Entries:
        """A batch's entries in this ranking."""
        return self.binarizer.entries(rows.models[self.model], rows.groups(self.slicing).of_rows)

    def is_weighted(self, plan: Plan) -> bool:
        return plan.task.weight is not None or self.binarizer.has_own_weights


class Counterparts(NamedTuple):
    """The reference's slices that a slicing's are compared with."""

    slicing: int
    positions: np.ndarray  # -1 for a slice that has none

    def of(self, by_reference_slice: np.ndarray) -> np.ndarray:
        """An array with a row for each of the reference's slices, as one with a row for each slice. NaN is none."""
        aligned = by_reference_slice[self.positions].astype(float)
        aligned[self.positions < 0] = np.nan
        return aligned


class EvaluationState:
    """Starts from the summary of all rows. Later passes add to its tables, rankings and replicates."""

    def __init__(self, plan: Plan, slots: Sequence[Slot], summary: Summary) -> None:
        self.plan = plan
        self.summary = summary
        self.joins: Sequence[JoinCounts] = ()
        self.absent_queries = 0  # that have judgements, but no rows
        self.inputs: dict[MetricRequest, MetricInputs] = {each: each.inputs(plan.task) for each in plan.metrics()}
        self.gathered: dict[Slot, State] = dict(zip(slots, summary.states, strict=True))
        self.tables: dict[Slot, np.ndarray] = {}
        self.rankings: dict[RankingKey, Ranking] = {}
        self.replicates: dict[RankingKey, Shifts] = {}
        self.pooled_histograms: dict[Slot, State] = {}  # of small slices together, where a pass has gathered them
        # For each slicing, a mask of the slices that are too small to be gated alone.
        self.is_small = [np.zeros(1, bool), *(rows < plan.min_rows for rows in summary.slice_rows[1:])]
        self.reference: EvaluationState | None = None
        self.counterparts: list[Counterparts] = []  # for each slicing
        for slot, state in self.gathered.items():
            if isinstance(slot.statistic, CellStatistic):
                self.tables[slot] = state["table"]
            elif isinstance(slot.statistic, Histogram) and slot.by_bucket:
                self._add_replicates(slot, state)
            elif isinstance(slot.statistic, Histogram):
                self._add_ranking(slot, state)

    @property
    def sides(self) -> list["EvaluationState"]:
        """This state, and then any reference's."""
        return [self] if self.reference is None else [self, self.reference]

    def compare_with(self, reference: "EvaluationState") -> None:
        """Pair each slice with itself in the reference, or with all of that if a slicing separates the two sides."""
        self.reference = reference
        for slicing, keys in enumerate(self.summary.slices):
            theirs = zip(reference.summary.slices[slicing], reference.summary.slice_rows[slicing], strict=True)
            position_of = {key: position for position, (key, rows) in enumerate(theirs) if rows}
            positions = np.array([position_of.get(key, -1) for key in keys])
            are_shared = (positions >= 0) & (self.summary.slice_rows[slicing] > 0)
            is_pooled = np.zeros(reference.n_slices(slicing), bool)
            if are_shared.any():
                self.counterparts.append(Counterparts(slicing, positions))
                is_pooled[positions[are_shared & self.is_small[slicing]]] = True
            else:
                self.counterparts.append(Counterparts(ALL_ROWS, np.zeros_like(positions)))
                is_pooled[:] = self.is_small[slicing].any()
            reference.is_small[slicing] = is_pooled

    @property
    def scores_absent_queries(self) -> bool:
        """Whether a judged query that has no rows scores 0. It does if nothing can have removed them."""
        return self.plan.judged == "all queries" and not self.summary.dropped

    def _add_ranking(self, slot: Slot, state: State) -> None:
        binarizer = slot.statistic.binarizer
        list_bins = partial(Bins.of_state, state, self.n_slices(slot.slicing) * binarizer.segments)
        reductions = self._reductions(binarizer, list(self.inputs))
        self.rankings[RankingKey(slot.model, slot.slicing, binarizer)] = Ranking(list_bins, reductions)

    def _add_replicates(self, slot: Slot, state: State) -> None:
        """If the buckets' histogram is fine enough. If not, they take a pass of their own."""
        if self.is_too_coarse(slot):
            return
        binarizer = slot.statistic.binarizer
        wanted = self.replicated(binarizer)
        shifts = replicates(state, self.n_slices(slot.slicing), binarizer.segments, wanted)
        self.replicates[RankingKey(slot.model, slot.slicing, binarizer)] = dict(zip(wanted, shifts, strict=True))

    def is_too_coarse(self, slot: Slot) -> bool:
        """Whether a slot is a histogram of so many buckets that it has too few bins for replicates."""
        if not (slot.by_bucket and isinstance(slot.statistic, Histogram) and is_binned(self.gathered[slot])):
            return False
        return slot.statistic.bin_budget(self.n_slices(slot.slicing) * BUCKETS) < MIN_BUCKET_BINS

    def _reductions(self, binarizer: Binarizer, requests: Sequence[MetricRequest]) -> list[RankReduction]:
        wanted = dict.fromkeys(pair for request in requests for pair in self.inputs[request].reductions)
        return [reduction for own_binarizer, reduction in wanted if own_binarizer == binarizer]

    def replicated(self, binarizer: Binarizer) -> list[Replicated]:
        """The reductions of a ranking that intervals rest on, each with the replicates that it needs."""
        wanted = []
        for resampling in Resampling:
            requests = [request for request in self.inputs if request.metric.resampling is resampling]
            wanted += [(each, resampling) for each in self._reductions(binarizer, requests) if each.bounded]
        return wanted

    def rankings_without_replicates(self) -> list[RankingKey]:
        """The rankings whose intervals wait for a further pass."""
        slots = [slot for slot in self.gathered if slot.by_bucket and isinstance(slot.statistic, Histogram)]
        keys = [RankingKey(slot.model, slot.slicing, slot.statistic.binarizer) for slot in slots]
        return [key for key in keys if key not in self.replicates]

    def n_slices(self, slicing: int) -> int:
        return len(self.summary.slices[slicing])

    def unreadable(self, model: int, reading: Reading) -> str | None:
        """Why a model's output cannot be read in this way, if it cannot."""
        task = self.plan.task
        return task.unreadable(task.models[model], reading, self.summary.profile, self.summary.rows_with_weight)

    def by_bucket(self, model: int, slicing: int, statistic: CellStatistic) -> np.ndarray:
        """A table by slice and bucket. Without intervals there is one bucket."""
        slot = Slot(model, slicing, self.plan.intervals, statistic)
        if slot in self.tables:
            table = self.tables[slot]
        else:  # all rows are the sum of the first slicing's slices
            table = combined(statistic, self.by_bucket(model, 1, statistic))
        return table.reshape(-1, BUCKETS if self.plan.intervals else 1, *table.shape[1:])

    def stats(self, model: int, slicing: int) -> GroupStats:
        """A model's statistics, with a group for each slice."""

        @cache
        def table(statistic: CellStatistic) -> np.ndarray:
            return combined(statistic, self.by_bucket(model, slicing, statistic).swapaxes(0, 1))

        def ranking(binarizer: Binarizer, reduction: RankReduction) -> RankValue:
            return self.rankings[RankingKey(model, slicing, binarizer)].read(reduction)

        return GroupStats(self.plan.task, table, ranking)

    def replicate_stats(self, model: int, slicing: int, resampling: Resampling) -> GroupStats:
        """A model's statistics, with a group for each replicate of each slice."""
        resampled = _less_each_bucket if resampling is Resampling.JACKKNIFE else _each_half

        @cache
        def table(statistic: CellStatistic) -> np.ndarray:
            return resampled(statistic, self.by_bucket(model, slicing, statistic))

        def ranking(binarizer: Binarizer, reduction: RankReduction) -> RankValue:
            key = RankingKey(model, slicing, binarizer)
            value = self.rankings[key].read(reduction).value.reshape(-1, 1, binarizer.segments)
            unknown = np.full((resampling.size, 1), np.nan)
            values = (value + self.replicates.get(key, {}).get((reduction, resampling), unknown)).ravel()
            return RankValue(values, np.zeros_like(values), values)

        scale = BUCKETS / (BUCKETS - 1) if resampling is Resampling.JACKKNIFE else 2
        return GroupStats(self.plan.task, table, ranking, scale)


def combined(statistic: CellStatistic, tables: np.ndarray) -> np.ndarray:
    """Combine tables along the first axis, by halves."""
    while len(tables) > 1:
        half = len(tables) // 2
        pairs = statistic.combine(tables[:half], tables[half : 2 * half])
        tables = np.concatenate([pairs, tables[2 * half :]])
    return np.asarray(tables[0])


def _less_each_bucket(statistic: CellStatistic, table: np.ndarray) -> np.ndarray:
    """Combine the buckets before each with those after. Subtracting it from the total would leave rounding behind."""
    others = np.zeros_like(table)
    for order in (range(BUCKETS), reversed(range(BUCKETS))):
        passed = np.zeros_like(table[:, 0])
        for bucket in order:
            others[:, bucket] = statistic.combine(others[:, bucket], passed)
            passed = statistic.combine(passed, table[:, bucket])
    return others.reshape(-1, *table.shape[2:])


def _each_half(statistic: CellStatistic, table: np.ndarray) -> np.ndarray:
    by_bucket = table.swapaxes(0, 1)
    halves = np.stack([combined(statistic, by_bucket[half]) for half in HALVES], axis=1)
    return halves.reshape(-1, *table.shape[2:])
