"""The passes of a least-squares search: one gathers factors, and one scores models on metrics that need the rows.

Models are arrays of coefficients, of shape (models, outputs, 1 + features), with the intercept first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from daskeval.core import Summary
from daskeval.crossval.data.splits import SplitId
from daskeval.crossval.least_squares.cells import CellSides, Side
from daskeval.crossval.least_squares.factors import GramFactor
from daskeval.crossval.least_squares.reading import CellBatch, CellReader, RowRange, SortedByCell, grouped
from daskeval.crossval.scorer import Responses, Scorer
from daskeval.execution.host import thread_limit
from daskeval.tallies import Tally, merge_tallies

_MAX_UNMERGED = 16
_VALUES_FACTORED_AT_ONCE = 1 << 20
_VALUES_SCORED_AT_ONCE = 1 << 21
_PREDICTIONS_AT_ONCE = 1 << 19


@dataclass
class CellFactors:
    """What the first pass gathers from some rows."""

    rows: int = 0  # usable ones
    dropped: int = 0
    rows_by_cell: Counter[int] = field(default_factory=Counter)  # in the first repeat
    incomplete_features: set[int] = field(default_factory=set)  # those with a missing or infinite value
    factors: dict[tuple[int, int], GramFactor] = field(default_factory=dict)  # by repeat and cell
    tally: Tally = field(default_factory=Tally)

    @classmethod
    def merged(cls, parts: Sequence["CellFactors"]) -> "CellFactors":
        total = cls(tally=merge_tallies(part.tally for part in parts))
        by_cell = defaultdict(list)
        for part in parts:
            total.rows += part.rows
            total.dropped += part.dropped
            total.rows_by_cell += part.rows_by_cell
            total.incomplete_features |= part.incomplete_features
            for cell, factor in part.factors.items():
                by_cell[cell].append(factor)
        with thread_limit(1):
            total.factors = {cell: GramFactor.merged(factors) for cell, factors in by_cell.items()}
        return total


def gather_factors(reader: CellReader, sides: CellSides, rows: RowRange) -> CellFactors:
    parts: list[CellFactors] = []
    tally = Tally()
    with thread_limit(1), np.errstate(invalid="ignore"):
        for batches in grouped(reader.batches(rows, tally), _VALUES_FACTORED_AT_ONCE):
            parts.append(_factors_of(batches, sides))
            if len(parts) > _MAX_UNMERGED:
                parts = [CellFactors.merged(parts)]
        return CellFactors.merged([*parts, CellFactors(tally=tally)])


def _factors_of(batches: list[CellBatch], sides: CellSides) -> CellFactors:
    counts = np.bincount(np.concatenate([batch.cells[0] for batch in batches])).tolist()
    dropped = sum(batch.rows_read for batch in batches) - sum(counts)
    found = CellFactors(sum(counts), dropped, Counter(dict(enumerate(counts))))
    for repeat in range(len(sides.by_repeat)):
        rows = SortedByCell.of(batches, repeat, sides.cell_count(repeat))
        columns = rows.design[1:]
        column_sums = columns @ rows.design[0]
        found.incomplete_features.update(np.flatnonzero(~np.isfinite(column_sums)).tolist())
        if found.incomplete_features:
            break
        for cell in np.flatnonzero(np.diff(rows.starts)).tolist():
            span = slice(rows.starts[cell], rows.starts[cell + 1])
            found.factors[repeat, cell] = GramFactor.of(columns[:, span], rows.weight_of(span))
    return found


@dataclass
class ErrorStates:
    """What the second pass gathers from some rows: each model's scorer state, on each side of each split."""

    rows: int = 0
    by_side: dict[tuple[SplitId, Side], list[Summary]] = field(default_factory=dict)


def merge_errors(scorer: Scorer, parts: Sequence[ErrorStates]) -> ErrorStates:
    by_side = defaultdict(list)
    for part in parts:
        for side, states in part.by_side.items():
            by_side[side].append(states)
    merged = ErrorStates(sum(part.rows for part in parts))
    for side, states_by_part in by_side.items():
        merged.by_side[side] = [scorer.merge(states) for states in zip(*states_by_part, strict=True)]
    return merged


def gather_errors(
    reader: CellReader,
    sides: CellSides,
    scorer: Scorer,
    models: dict[SplitId, np.ndarray],
    wanted_sides: Sequence[Side],
    rows: RowRange,
) -> ErrorStates:
    """Score each split's models on the wanted sides of that split."""

    def errors_in(batches: list[CellBatch], repeat: int) -> Iterator[ErrorStates]:
        by_cell = SortedByCell.of(batches, repeat, sides.cell_count(repeat))
        splits = [split for split in models if split.repeat == repeat]
        for split, side in product(splits, wanted_sides):
            count, outputs, _ = models[split].shape
            longest = max(1, _PREDICTIONS_AT_ONCE // (count * outputs))
            for span in _spans(np.flatnonzero(sides.is_on(split, side)), by_cell.starts, longest):
                states = errors_of(scorer, models[split], by_cell.design[:, span], by_cell.weight_of(span))
                yield ErrorStates(by_side={(split, side): states})

    parts: list[ErrorStates] = []
    repeats = sorted({split.repeat for split in models})
    with thread_limit(1):
        for batches in grouped(reader.batches(rows), _VALUES_SCORED_AT_ONCE):
            parts.append(ErrorStates(rows=sum(len(batch.offsets) for batch in batches)))
            for repeat in repeats:
                parts += errors_in(batches, repeat)
            if len(parts) > _MAX_UNMERGED * len(models):
                parts = [merge_errors(scorer, parts)]
    return merge_errors(scorer, parts)


def errors_of(scorer: Scorer, models: np.ndarray, design: np.ndarray, weight: np.ndarray | None) -> list[Summary]:
    label, predictions = predict(models, design)
    return [scorer.gather(Responses(label, prediction, weight=weight)) for prediction in predictions]


def predict(models: np.ndarray, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels and each model's predictions, from columns of ones, features and labels."""
    count, outputs, width = models.shape
    predicted = models.reshape(-1, width) @ design[:width]
    if outputs == 1:
        return design[width], predicted
    return design[width:].T, predicted.reshape(count, outputs, -1).transpose(0, 2, 1)


def _spans(cells: np.ndarray, starts: np.ndarray, longest: int) -> Iterator[slice]:
    """Yield the rows of these cells, with those of neighbouring cells together."""
    if not len(cells):
        return
    for neighbours in np.split(cells, np.flatnonzero(np.diff(cells) > 1) + 1):
        stop = starts[neighbours[-1] + 1]
        for start in range(starts[neighbours[0]], stop, longest):
            yield slice(start, min(start + longest, stop))
