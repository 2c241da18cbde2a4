"""All that the passes have found so far, served as the statistics that metrics read."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from daskeval.core.plan import Plan
from daskeval.core.rows import RowBatch
from daskeval.core.slots import Slot
from daskeval.core.summary import Summary
from daskeval.metrics import MetricRequest
from daskeval.metrics.group_stats import GroupStats
from daskeval.metrics.requests import MetricInputs
from daskeval.statistics.binarizers import Binarizer, Entries
from daskeval.statistics.grid import is_binned
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.ranking import Ranking
from daskeval.statistics.reductions import RankReduction, RankValue
from daskeval.statistics.replicates import BUCKETS, replicates
from daskeval.statistics.statistic import State
from daskeval.statistics.steps import Bins
from daskeval.statistics.tables import CellStatistic
from daskeval.tasks import Reading

MIN_BUCKET_BINS = 512  # with fewer, the error of a paired difference is overstated

Shifts = dict[RankReduction, np.ndarray]  # how far a value moves, by slice, bucket left out and segment


class RankingKey(NamedTuple):
    """Names a ranking: one model's scores, binarized one way, in each slice of one slicing."""

    model: int
    slicing: int
    binarizer: Binarizer

    def entries(self, rows: RowBatch) -> Entries:
        """A batch's entries in this ranking."""
        return self.binarizer.entries(rows.models[self.model], rows.groups(self.slicing).of_rows)


class EvaluationState:
    """Starts from the summary of all rows. Later passes add to its `tables`, `rankings` and `replicates`."""

    def __init__(self, plan: Plan, slots: Sequence[Slot], summary: Summary) -> None:
        self.plan = plan
        self.summary = summary
        self.inputs: dict[MetricRequest, MetricInputs] = {each: each.inputs(plan.task) for each in plan.metrics()}
        self.gathered: dict[Slot, State] = dict(zip(slots, summary.states, strict=True))
        self.tables: dict[Slot, np.ndarray] = {}
        self.rankings: dict[RankingKey, Ranking] = {}
        self.replicates: dict[RankingKey, Shifts] = {}
        for slot, state in self.gathered.items():
            if isinstance(slot.statistic, CellStatistic):
                self.tables[slot] = state["table"]
            elif isinstance(slot.statistic, Histogram) and slot.by_bucket:
                self._add_replicates(slot, state)
            elif isinstance(slot.statistic, Histogram):
                self._add_ranking(slot, state)

    def _add_ranking(self, slot: Slot, state: State) -> None:
        binarizer = slot.statistic.binarizer
        bins = Bins.of_state(state, self.n_slices(slot.slicing) * binarizer.segments)
        reductions = self._reductions(binarizer, list(self.inputs))
        self.rankings[RankingKey(slot.model, slot.slicing, binarizer)] = Ranking(bins, reductions)

    def _add_replicates(self, slot: Slot, state: State) -> None:
        """If the buckets' histogram is fine enough. If not, they take a pass of their own."""
        histogram = slot.statistic
        n_slices = self.n_slices(slot.slicing)
        if is_binned(state) and histogram.bin_budget(n_slices * BUCKETS) < MIN_BUCKET_BINS:
            return
        reductions = self.replicated_reductions(histogram.binarizer)
        shifts = replicates(state, n_slices, histogram.binarizer.segments, reductions)
        key = RankingKey(slot.model, slot.slicing, histogram.binarizer)
        self.replicates[key] = dict(zip(reductions, shifts, strict=True))

    def _reductions(self, binarizer: Binarizer, requests: Sequence[MetricRequest]) -> list[RankReduction]:
        wanted = dict.fromkeys(pair for request in requests for pair in self.inputs[request].reductions)
        return [reduction for own_binarizer, reduction in wanted if own_binarizer == binarizer]

    def replicated_reductions(self, binarizer: Binarizer) -> list[RankReduction]:
        """The reductions of a ranking that intervals rest on."""
        with_intervals = [request for request in self.inputs if request.metric.interval]
        return [reduction for reduction in self._reductions(binarizer, with_intervals) if reduction.bounded]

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
        return task.unreadable(task.models[model], reading, self.summary.profile, self.summary.weighted_rows)

    def by_bucket(self, model: int, slicing: int, statistic: CellStatistic) -> np.ndarray:
        """A table by slice and bucket. Without intervals there is one bucket."""
        slot = Slot(model, slicing, self.plan.intervals, statistic)
        if slot in self.tables:
            table = self.tables[slot]
        else:  # all rows are the sum of the first slicing's slices
            table = _combined(statistic, self.by_bucket(model, 1, statistic))
        return table.reshape(-1, BUCKETS if self.plan.intervals else 1, *table.shape[1:])

    def stats(self, model: int, slicing: int) -> GroupStats:
        """A model's statistics, with a group for each slice."""

        @cache
        def table(statistic: CellStatistic) -> np.ndarray:
            return _combined(statistic, self.by_bucket(model, slicing, statistic).swapaxes(0, 1))

        def ranking(binarizer: Binarizer, reduction: RankReduction) -> RankValue:
            return self.rankings[RankingKey(model, slicing, binarizer)].read(reduction)

        return GroupStats(self.plan.task, table, ranking)

    def jackknife_stats(self, model: int, slicing: int) -> GroupStats:
        """A model's statistics, with a group for each slice less each of its buckets."""

        @cache
        def table(statistic: CellStatistic) -> np.ndarray:
            return _less_each_bucket(statistic, self.by_bucket(model, slicing, statistic))

        def ranking(binarizer: Binarizer, reduction: RankReduction) -> RankValue:
            key = RankingKey(model, slicing, binarizer)
            value = self.rankings[key].read(reduction).value.reshape(-1, 1, binarizer.segments)
            unknown = np.full((BUCKETS, 1), np.nan)
            values = (value + self.replicates.get(key, {}).get(reduction, unknown)).ravel()
            return RankValue(values, np.zeros_like(values), values)

        return GroupStats(self.plan.task, table, ranking)

    @cached_property
    def _gathered_by_model(self) -> list[dict[tuple[object, ...], State]]:
        by_model: list[dict[tuple[object, ...], State]] = [{} for _ in self.plan.models]
        tables = {slot: {"table": table} for slot, table in self.tables.items()}
        for (model, *rest), state in (self.gathered | tables).items():
            by_model[model][tuple(rest)] = state
        return by_model

    def are_alike(self, model: int, other: int) -> bool:
        """Whether two models are one under two names, as far as all that was gathered can tell."""
        extents = self.summary.profile.extents
        ours, theirs = (self.plan.task.models[each] for each in (model, other))
        if [extents[name] for name in ours.score] != [extents[name] for name in theirs.score]:
            return False
        our_states = self._gathered_by_model[model]
        their_states = self._gathered_by_model[other]
        return all(_are_equal(our_states[key], their_states[key]) for key in our_states.keys() & their_states.keys())


def _are_equal(state: State, other: State) -> bool:
    return state.keys() == other.keys() and all(np.array_equal(state[name], other[name]) for name in state)


def _combined(statistic: CellStatistic, tables: np.ndarray) -> np.ndarray:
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
