"""The two passes of a least-squares search over the rows: one gathers factors, and one scores the fitted models."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from daskeval.crossval.blocks import Piece, Stream
from daskeval.crossval.cells import Layout
from daskeval.crossval.factors import Factor
from daskeval.crossval.panel import Panel
from daskeval.execution.processes import one_thread_each

Place = tuple[int, int]  # a repeat, and a split or a cell of it

_MOST_UNMERGED = 16
_PREDICTIONS_AT_ONCE = 1 << 19


@dataclass
class Factors:
    rows: int = 0  # usable ones
    dropped: int = 0
    counts: dict[int, int] = field(default_factory=dict)  # of rows, in the first repeat's cells
    incomplete: set[int] = field(default_factory=set)  # features that have a missing or infinite value
    by_cell: dict[Place, Factor] = field(default_factory=dict)

    @classmethod
    def merged(cls, parts: Sequence["Factors"]) -> "Factors":
        total, by_cell = cls(), defaultdict(list)
        for part in parts:
            total.rows += part.rows
            total.dropped += part.dropped
            total.counts |= {cell: total.counts.get(cell, 0) + count for cell, count in part.counts.items()}
            total.incomplete |= part.incomplete
            for place, factor in part.by_cell.items():
                by_cell[place].append(factor)
        with one_thread_each():
            total.by_cell = {place: Factor.merged(factors) for place, factors in by_cell.items()}
        return total


def gather_factors(stream: Stream, layout: Layout, piece: Piece) -> Factors:
    parts: list[Factors] = []
    with one_thread_each():
        for block in stream.blocks(piece):
            counts = dict(enumerate(np.bincount(block.cells[0]).tolist()))
            part = Factors(len(block.place), block.read - len(block.place), counts)
            part.incomplete = {index for index, line in enumerate(block.lines) if not np.isfinite(line).all()}
            for repeat in range(0 if part.incomplete else len(layout.roles)):
                lines, weight, starts = block.by_cell(repeat, layout)
                for cell in np.flatnonzero(np.diff(starts)).tolist():
                    rows = slice(starts[cell], starts[cell + 1])
                    part.by_cell[repeat, cell] = Factor.of(lines[:, rows], None if weight is None else weight[rows])
            parts = [*parts, part] if len(parts) < _MOST_UNMERGED else [Factors.merged([*parts, part])]
        return Factors.merged(parts)


@dataclass
class Errors:
    rows: int = 0
    by_side: dict[tuple[Place, int], Any] = field(default_factory=dict)  # by split and role; all models in one


def merge_errors(scorer: Panel, parts: Sequence[Errors]) -> Errors:
    by_side = defaultdict(list)
    for part in parts:
        for side, gathered in part.by_side.items():
            by_side[side].append(gathered)
    return Errors(sum(part.rows for part in parts), {side: scorer.merge(own) for side, own in by_side.items()})


def gather_errors(
    stream: Stream, layout: Layout, scorer: Panel, models: dict[Place, np.ndarray], roles: Sequence[int], piece: Piece
) -> Errors:
    """`models[split]` is (models, outputs, features + 1)."""
    rows, by_side = 0, defaultdict(list)
    with one_thread_each():
        for block in stream.blocks(piece):
            rows += len(block.place)
            for repeat in sorted({repeat for repeat, _ in models}):
                lines, weight, starts = block.by_cell(repeat, layout)
                for place in (place for place in models if place[0] == repeat):
                    count, outputs, _ = models[place].shape
                    for role in roles:
                        own = by_side[place, role]
                        for run in _runs(layout.cells(place, role), starts, _PREDICTIONS_AT_ONCE // count // outputs):
                            label = lines[-1, run] if outputs == 1 else lines[-outputs:, run].T
                            predicted = predict(models[place], lines[:-outputs, run])
                            own.append(scorer.gather_many(label, predicted, None if weight is None else weight[run]))
                        if len(own) > _MOST_UNMERGED:
                            own[:] = [scorer.merge(own)]
    return Errors(rows, {side: scorer.merge(own) for side, own in by_side.items() if own})


def predict(models: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(models, rows), or (models, rows, outputs), from a line for each feature."""
    count, outputs, _ = models.shape
    flat = models.reshape(count * outputs, -1)
    predicted = flat[:, :-1] @ features
    predicted += flat[:, -1:]
    return predicted if outputs == 1 else predicted.reshape(count, outputs, -1).transpose(0, 2, 1)


def _runs(cells: np.ndarray, starts: np.ndarray, longest: int) -> Iterator[slice]:
    """The rows of these cells, neighbours together."""
    for neighbours in np.split(cells, np.flatnonzero(np.diff(cells) > 1) + 1) if len(cells) else ():
        start, stop = starts[neighbours[0]], starts[neighbours[-1] + 1]
        for first in range(start, stop, max(longest, 1)):
            yield slice(first, min(first + max(longest, 1), stop))
