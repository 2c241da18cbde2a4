"""The passes of a least-squares search: one gathers factors, and one scores models on metrics that need the rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from daskeval.compiled.memory import reuse_freed_memory
from daskeval.core import Summary
from daskeval.crossval.data.splits import Place
from daskeval.crossval.least_squares.blocks import ByCell, Piece, Stream, in_lots
from daskeval.crossval.least_squares.cells import Layout
from daskeval.crossval.least_squares.factors import Factor
from daskeval.crossval.scorer import Scorer
from daskeval.execution.processes import one_thread_each

_MOST_UNMERGED = 16
_FACTORED_AT_ONCE = 1 << 20  # values of the features
_SCORED_AT_ONCE = 1 << 21
_PREDICTED_AT_ONCE = 1 << 19


@dataclass
class Factors:
    rows: int = 0  # usable ones
    dropped: int = 0
    counts: dict[int, int] = field(default_factory=dict)  # of rows, in the first repeat's cells
    incomplete: set[int] = field(default_factory=set)  # features that have a missing or infinite value
    by_cell: dict[tuple[int, int], Factor] = field(default_factory=dict)  # by repeat and cell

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
    reuse_freed_memory()
    with one_thread_each(), np.errstate(invalid="ignore"):
        for blocks in in_lots(stream.blocks(piece), _FACTORED_AT_ONCE):
            counts = np.bincount(np.concatenate([block.cells[0] for block in blocks])).tolist()
            part = Factors(sum(counts), sum(block.read for block in blocks) - sum(counts), dict(enumerate(counts)))
            for repeat in range(len(layout.roles)):
                rows = ByCell.of(blocks, repeat, layout)
                part.incomplete.update(np.flatnonzero(~np.isfinite(rows.lines[1:] @ rows.lines[0])).tolist())
                for cell in () if part.incomplete else np.flatnonzero(np.diff(rows.starts)).tolist():
                    own = slice(rows.starts[cell], rows.starts[cell + 1])
                    part.by_cell[repeat, cell] = Factor.of(rows.lines[1:, own], rows.weight_of(own))
            parts = [*parts, part] if len(parts) < _MOST_UNMERGED else [Factors.merged([*parts, part])]
        return Factors.merged(parts)


@dataclass
class Errors:
    rows: int = 0
    by_side: dict[tuple[Place, int], list[Summary]] = field(default_factory=dict)  # by split and role, then model


def merge_errors(scorer: Scorer, parts: Sequence[Errors]) -> Errors:
    by_side = defaultdict(list)
    for part in parts:
        for side, gathered in part.by_side.items():
            by_side[side].append(gathered)
    merged = {side: list(map(scorer.merge, zip(*own, strict=True))) for side, own in by_side.items()}
    return Errors(sum(part.rows for part in parts), merged)


def gather_errors(
    stream: Stream, layout: Layout, scorer: Scorer, models: dict[Place, np.ndarray], roles: Sequence[int], piece: Piece
) -> Errors:
    """`models[split]` is (models, outputs, 1 + features)."""
    parts: list[Errors] = []
    with one_thread_each():
        for blocks in in_lots(stream.blocks(piece), _SCORED_AT_ONCE):
            parts.append(Errors(sum(len(block.place) for block in blocks)))
            for repeat in sorted({repeat for repeat, _ in models}):
                rows = ByCell.of(blocks, repeat, layout)
                for place, role in product([place for place in models if place[0] == repeat], roles):
                    longest = max(1, _PREDICTED_AT_ONCE // models[place][..., 0].size)
                    for run in _runs(layout.cells(place, role), rows.starts, longest):
                        gathered = errors_of(scorer, models[place], rows.lines[:, run], rows.weight_of(run))
                        parts.append(Errors(0, {(place, role): gathered}))
            if len(parts) > _MOST_UNMERGED * len(models):
                parts = [merge_errors(scorer, parts)]
    return merge_errors(scorer, parts)


def errors_of(scorer: Scorer, models: np.ndarray, lines: np.ndarray, weight: np.ndarray | None) -> list[Summary]:
    label, predictions = predict(models, lines)
    return [scorer.gather(label, prediction, None, weight) for prediction in predictions]


def predict(models: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels and each model's predictions, from lines of ones, features and labels."""
    count, outputs, width = models.shape
    predicted = models.reshape(-1, width) @ lines[:width]
    if outputs == 1:
        return lines[width], predicted
    return lines[width:].T, predicted.reshape(count, outputs, -1).transpose(0, 2, 1)


def _runs(cells: np.ndarray, starts: np.ndarray, longest: int) -> Iterator[slice]:
    """The rows of these cells, neighbours together."""
    for neighbours in np.split(cells, np.flatnonzero(np.diff(cells) > 1) + 1) if len(cells) else ():
        start, stop = starts[neighbours[0]], starts[neighbours[-1] + 1]
        for first in range(start, stop, longest):
            yield slice(first, min(first + longest, stop))
