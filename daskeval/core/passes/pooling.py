"""The pass that ranks a slicing's small slices together, where the bins of so many slices are too coarse."""

from collections.abc import Iterable, Sequence

import numpy as np

from daskeval.batches import Batch
from daskeval.core.passes.base import LaterPass, MapPass, expect_same_rows
from daskeval.core.slots import Slot
from daskeval.core.small_slices import pooled_histogram_slots
from daskeval.core.state import EvaluationState
from daskeval.core.summary import PassOutput
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import PlacedState, Shape


def pooling_pass(state: EvaluationState) -> "PoolingPass | None":
    """The pass for the next slicing that needs one."""
    for slicing in range(len(state.plan.slicings)):
        slots = pooled_histogram_slots(state, slicing)
        if any(state.is_too_coarse(slot) and slot not in state.pooled_histograms for slot in slots):
            small = state.is_small[slicing]
            return PoolingPass(plan=state.plan, slices=state.summary.slices, slots=slots, is_small=small)
    return None


class PoolingPass(LaterPass, MapPass, kw_only=True):
    """Fills some histograms of one slicing again, with the rows of its small slices as their only slice."""

    title = "Pooling small slices"

    slots: list[Slot]
    is_small: np.ndarray

    @property
    def definition(self) -> Sequence[object]:
        return [*super().definition, self.slots, self.is_small]

    def map(self, batches: Iterable[Batch]) -> PassOutput:
        accumulators = [slot.statistic.accumulator() for slot in self.slots]
        reader = self.row_reader()
        for rows in reader.read(batches):
            kept = np.flatnonzero(self.is_small[rows.groups(self.slots[0].slicing).of_rows])
            for slot, accumulator in zip(self.slots, accumulators, strict=True):
                entries = slot.statistic.binarizer.entries(
                    rows.models[slot.model], rows.buckets if slot.by_bucket else None
                )
                entries_of_rows = np.arange(0, len(entries.tag), rows.batch.rows)[:, None] + kept
                accumulator.add_entries(entries.select(entries_of_rows.ravel()), _shape(slot).groups)
        states = [each.state(_shape(slot)) for slot, each in zip(self.slots, accumulators, strict=True)]
        return PassOutput(reader.rows, states)

    def merge(self, parts: Sequence[PassOutput]) -> PassOutput:
        states = []
        for index, slot in enumerate(self.slots):
            shape = _shape(slot)
            placed = [PlacedState(part.states[index], np.arange(shape.groups), np.arange(0)) for part in parts]
            states.append(slot.statistic.merge(placed, shape))
        return PassOutput(sum(part.rows for part in parts), states)

    def apply(self, output: PassOutput, state: EvaluationState) -> None:
        expect_same_rows(output.rows, state.summary.rows)
        state.pooled_histograms.update(zip(self.slots, output.states, strict=True))


def _shape(slot: Slot) -> Shape:
    return Shape(BUCKETS if slot.by_bucket else 1, classes=0)
