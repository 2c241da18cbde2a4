"""The first pass, which gathers every slot's statistic. For most evaluations it is the only one."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, count

import numpy as np

from daskeval import validation
from daskeval.batches import Batch, Column
from daskeval.chores import Chores
from daskeval.core.passes.base import MapPass
from daskeval.core.plan import Plan
from daskeval.core.rows import RowBatch, RowReader
from daskeval.core.slicing import SliceKey
from daskeval.core.slots import Slot, slots_for
from daskeval.core.summary import Summary
from daskeval.errors import listing
from daskeval.statistics.classes import ConfusionByGroup
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import PlacedState, Shape, State
from daskeval.tasks.profile import merge_profiles

_BATCH_BYTES = 60_000_000  # for the batches in hand, and what is derived from them


class FirstPass(MapPass, kw_only=True):
    """Turns batches into summaries, and summaries into one."""

    title = "Reading"
    output_type = Summary

    slots: tuple[Slot, ...]

    @staticmethod
    def of(plan: Plan) -> "FirstPass":
        return FirstPass(plan=plan, slots=slots_for(plan))

    @property
    def definition(self) -> Sequence[object]:
        return [self.plan.row_definition, self.slots]

    @property
    def carried(self) -> Sequence[Column]:
        return self.plan.worst_columns

    def map(self, batches: Iterable[Batch]) -> Summary:
        own = _Gatherer(self, self.plan)
        reference = _Gatherer(self, self.plan.replace(is_reference=True)) if self.plan.shares_input else None
        for batch in batches:
            for side in filter(None, [own, reference]):
                if not side.add(batch):
                    return Summary(0, [], profile=side.reader.profile, is_abandoned=True)
        return own.summary().replace(reference=reference and reference.summary())

    def merge(self, parts: Sequence[Summary]) -> Summary:
        for part in parts:
            if part.is_abandoned:
                return part
        references = [part.reference for part in parts if part.reference]
        return self._merged_side(parts).replace(reference=self._merged_side(references) if references else None)

    def _merged_side(self, parts: Sequence[Summary]) -> Summary:
        profile = merge_profiles(part.profile for part in parts)
        slices = [
            list(dict.fromkeys(chain.from_iterable(part.slices[slicing] for part in parts)))
            for slicing in range(len(self.plan.slicings))
        ]
        return self._aligned(parts, slices, self.plan.task.class_axis(profile)).replace(profile=profile)

    def in_order(self, summary: Summary, classes: Sequence[object]) -> Summary:
        """The same summary with its slices sorted, and its classes in this order."""
        slicings = zip(summary.slices, self.plan.slicings, strict=True)
        slices = [sorted(keys, key=slicing.sort_key) for keys, slicing in slicings]
        return self._aligned([summary], slices, classes).replace(profile=summary.profile)

    def _aligned(self, parts: Sequence[Summary], slices: list[list[SliceKey]], classes: Sequence[object]) -> Summary:
        """Add up parts that have each numbered their own slices and classes, under these common ones."""
        self.check_sizes([len(keys) for keys in slices], len(classes))
        class_places = _places_among(classes, [self.plan.task.class_axis(part.profile) for part in parts])
        slice_places = [
            _places_among(keys, [part.slices[slicing] for part in parts]) for slicing, keys in enumerate(slices)
        ]

        merges = []
        for index, slot in enumerate(self.slots):
            placed = [
                PlacedState(part.states[index], _group_places(slot, own_slices), own_classes)
                for part, own_slices, own_classes in zip(parts, slice_places[slot.slicing], class_places, strict=True)
            ]
            merges.append(partial(_merged, slot, placed, _shape(slot, len(slices[slot.slicing]), len(classes))))

        slice_rows = [np.zeros(len(keys), np.int64) for keys in slices]
        for slicing, counts in enumerate(slice_rows):
            for part, places in zip(parts, slice_places[slicing], strict=True):
                counts[places] += part.slice_rows[slicing]

        return Summary(
            rows=sum(part.rows for part in parts),
            states=Chores(merges).finish(),
            dropped=sum(part.dropped for part in parts),
            rows_with_weight=sum(part.rows_with_weight for part in parts),
            slices=slices,
            slice_rows=slice_rows,
        )

    def task_bytes(self, n_slices: Sequence[int]) -> int:
        """About the most memory that a task takes, with so many slices in each slicing."""
        histograms = 0
        for slot in self.slots:
            if isinstance(slot.statistic, Histogram):
                groups = _shape(slot, n_slices[slot.slicing], 0).groups
                histograms += slot.statistic.nbytes(groups, weighted=self.plan.task.weight is not None)
        return _BATCH_BYTES + 2 * histograms  # its own, and those of an earlier task that wait to be merged

    def check_sizes(self, n_slices: Sequence[int], n_classes: int) -> None:
        """Refuse so many slices in each slicing, and so many classes, if they are past the limits."""
        validation.check_classes(n_classes, f"column {listing(self.plan.task.label[:1])}")
        names = [str(slicing) for slicing in self.plan.slicings]
        for name, size in zip(names, n_slices, strict=True):
            validation.check_slices(size, name)
        for slot in self.slots:
            n_groups = _shape(slot, n_slices[slot.slicing], n_classes).groups
            validation.check_class_cells(n_groups, _cells_per_group(slot, n_classes), names[slot.slicing])


def _cells_per_group(slot: Slot, n_classes: int) -> int:
    if isinstance(slot.statistic, Histogram):
        return slot.statistic.binarizer.segments
    return n_classes**2 if isinstance(slot.statistic, ConfusionByGroup) else n_classes


class _Gatherer:
    """Gathers every slot's statistic from the rows of one side: the reference's, or the others."""

    def __init__(self, first: FirstPass, plan: Plan) -> None:
        self._first = first
        self._accumulators = {slot: slot.statistic.accumulator() for slot in first.slots}
        self._adding: Chores[None] = Chores()  # goes on while the next batch is read
        self._rows_with_weight = 0
        self.reader = RowReader(plan, carried=first.carried)

    def add(self, batch: Batch) -> bool:
        """Take in a batch, and tell whether the task still stands."""
        for rows in self.reader.read([batch]):
            if self._first.plan.task.is_refuted(self.reader.profile):
                return False
            self._first.check_sizes([groups.size for groups in rows.slices], rows.models[0].classes)
            self._rows_with_weight += rows.batch.rows
            self._adding.finish()
            self._adding = Chores(partial(self._add_to, slot, rows) for slot in self._first.slots)
        return True

    def _add_to(self, slot: Slot, rows: RowBatch) -> None:
        self._accumulators[slot].add(rows.models[slot.model], rows.groups(slot.slicing, slot.by_bucket))

    def summary(self) -> Summary:
        self._adding.finish()
        reader = self.reader
        slices = [list(slicer.numbers) for slicer in reader.slicers]
        n_classes = len(self._first.plan.task.class_axis(reader.profile))

        def state_of(slot: Slot) -> State:
            accumulator = self._accumulators.pop(slot)  # so that its memory is free before the next state is made
            return accumulator.state(_shape(slot, len(slices[slot.slicing]), n_classes))

        states = Chores(partial(state_of, slot) for slot in self._first.slots).finish()
        slice_rows = [counts[: len(keys)] for counts, keys in zip(reader.slice_rows, slices, strict=True)]
        return Summary(reader.rows, states, reader.dropped, self._rows_with_weight, slices, slice_rows, reader.profile)


def _places_among(everything: Sequence[object], parts: Sequence[Sequence[object]]) -> list[np.ndarray]:
    """For each part, the positions that its items have among everything."""
    place = dict(zip(everything, count()))
    return [np.fromiter(map(place.__getitem__, part), np.intp, len(part)) for part in parts]


def _shape(slot: Slot, n_slices: int, n_classes: int) -> Shape:
    return Shape(n_slices * BUCKETS if slot.by_bucket else n_slices, n_classes)


def _group_places(slot: Slot, slice_places: np.ndarray) -> np.ndarray:
    if not slot.by_bucket:
        return slice_places
    return (slice_places[:, None] * BUCKETS + np.arange(BUCKETS)).ravel()


def _merged(slot: Slot, placed: Sequence[PlacedState], shape: Shape) -> State:
    if len(placed) == 1:  # a histogram is dear to rebuild, and often in order already
        state, groups, classes = placed[0]
        if np.array_equal(groups, np.arange(shape.groups)) and np.array_equal(classes, np.arange(shape.classes)):
            return state
    merged: State = slot.statistic.merge(placed, shape)
    return merged
