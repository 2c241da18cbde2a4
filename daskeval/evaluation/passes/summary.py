"""What a task returns, a tree node merges and the cache stores."""

from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from msgspec import field

from daskeval.evaluation import limits
from daskeval.evaluation.passes.plan import Plan, Slot
from daskeval.evaluation.reading.by import SliceKey
from daskeval.evaluation.reading.rows import RowReader
from daskeval.record import Record
from daskeval.sources import Partition
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import PlacedState, Shape, State


class Summary(Record):
    rows: int
    states: list[State]  # one for each of the plan's slots, then each slicing's rows
    dropped: int = 0
    weighted_rows: int = 0  # those whose weight is not 0
    classes: dict[str, str] = field(default_factory=dict)  # each one found, and where
    slices: list[list[SliceKey]] = field(default_factory=list)
    extents: dict[str, tuple[float, float]] = field(default_factory=dict)

    def __sizeof__(self) -> int:
        arrays = sum(array.nbytes for state in self.states for array in state.values())
        return arrays + 100 * (len(self.classes) + sum(map(len, self.slices)))

    def slice_rows(self, slicing: int) -> np.ndarray:
        return self.states[slicing - len(self.slices)]["rows"]


def summarise(plan: Plan, pack: Partition) -> Summary:
    reader = RowReader(plan.layout.for_rows_alone())
    classes = reader.interpreter.classes
    accumulators = [slot.statistic.accumulator() for slot in plan.slots]
    checked, weighted_rows = None, 0
    for rows in reader.read(pack):
        if checked != (sizes := ([groups.size for groups in rows.slices], classes.count)):
            _check_sizes(plan, *(checked := sizes))
        weighted_rows += len(rows.gain)
        for slot, accumulator in zip(plan.slots, accumulators, strict=True):
            accumulator.add(rows.models[slot.model], rows.groups(slot.slicing, slot.bucketed))
    slices = [list(slicer.numbers) for slicer in reader.slicers]
    states = [accumulators.pop(0).state(_shape(slot, len(slices[slot.slicing]), classes.count)) for slot in plan.slots]
    states += [{"rows": rows[: len(keys)]} for rows, keys in zip(reader.slice_rows, slices, strict=True)]
    return Summary(reader.rows, states, reader.dropped, weighted_rows, classes.found, slices, reader.extents)


def merge_summaries(plan: Plan, parts: Sequence[Summary]) -> Summary:
    classes: dict[str, str] = {}
    extents: dict[str, tuple[float, float]] = {}
    for part in parts:
        classes |= {name: place for name, place in part.classes.items() if name not in classes}
        for name, (low, high) in part.extents.items():
            lowest, highest = extents.get(name, (low, high))
            extents[name] = min(low, lowest), max(high, highest)
    slices = [
        list(dict.fromkeys(chain(*(part.slices[at] for part in parts)))) for at in range(len(plan.layout.slicings))
    ]
    return Summary(
        sum(part.rows for part in parts),
        _merge_states(plan, parts, slices, list(classes)),
        sum(part.dropped for part in parts),
        sum(part.weighted_rows for part in parts),
        classes,
        slices,
        extents,
    )


def in_order(plan: Plan, summary: Summary, classes: Sequence[str]) -> Summary:
    """With its slices sorted, and classes that were found in the given order."""
    slices = [sorted(keys, key=by.order) for keys, by in zip(summary.slices, plan.layout.slicings, strict=True)]
    return summary.replace(slices=slices, states=_merge_states(plan, [summary], slices, classes))


def _merge_states(
    plan: Plan, parts: Sequence[Summary], slices: list[list[SliceKey]], found: Sequence[str]
) -> list[State]:
    layout = plan.layout
    classes = len(found) if layout.finds_classes else layout.problem().classes
    _check_sizes(plan, [len(keys) for keys in slices], classes)
    fixed = [np.arange(classes)] * len(parts)
    class_places = _places(found, [list(part.classes) for part in parts]) if layout.finds_classes else fixed
    slice_places = [_places(keys, [part.slices[at] for part in parts]) for at, keys in enumerate(slices)]
    states = []
    for at, slot in enumerate(plan.slots):
        if len(parts) == 1 and not layout.finds_classes and slices[slot.slicing] == parts[0].slices[slot.slicing]:
            states.append(parts[0].states[at])
            continue
        places = slice_places[slot.slicing]
        if slot.bucketed:
            places = [(place[:, None] * BUCKETS + np.arange(BUCKETS)).ravel() for place in places]
        placed = [PlacedState(part.states[at], *own) for part, *own in zip(parts, places, class_places, strict=True)]
        states.append(slot.statistic.merge(placed, _shape(slot, len(slices[slot.slicing]), classes)))
    for at, (keys, places) in enumerate(zip(slices, slice_places, strict=True)):
        rows = np.zeros(len(keys), np.int64)
        for part, place in zip(parts, places, strict=True):
            rows[place] += part.slice_rows(at)
        states.append({"rows": rows})
    return states


def _places(everything: Sequence[object], parts: Sequence[Sequence[object]]) -> list[np.ndarray]:
    place = dict(zip(everything, count()))
    return [np.fromiter(map(place.__getitem__, part), np.intp, len(part)) for part in parts]


def _shape(slot: Slot, slices: int, classes: int) -> Shape:
    return Shape(slices * (BUCKETS if slot.bucketed else 1), classes)


def _check_sizes(plan: Plan, slices: Sequence[int], classes: int) -> None:
    limits.check_classes(classes, f"column {plan.layout.label[0]!r}")
    for slot in plan.slots:
        by, size = str(plan.layout.slicings[slot.slicing]), slices[slot.slicing]
        limits.check_slices(size, by)
        width = slot.statistic.binarizer.segments if isinstance(slot.statistic, Histogram) else classes
        limits.check_cells(_shape(slot, size, classes).groups, width, by)
