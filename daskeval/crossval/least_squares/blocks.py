"""Streams the rows of a least-squares search a block at a time, from files or from a table."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel
from daskeval.crossval.data.columns import Columns
from daskeval.crossval.data.folding import Folding
from daskeval.crossval.data.rows import feature_lines, identities, read_batches, usable
from daskeval.crossval.least_squares.cells import Cells, Layout
from daskeval.execution import check_cancelled
from daskeval.execution.processes import Lanes
from daskeval.record import Record
from daskeval.sources import Partition

_BLOCK_VALUES = 1 << 20
_BLOCKS_IN_STRETCH = 8


class Block(NamedTuple):
    read: int  # rows, usable or not
    place: np.ndarray  # of each usable row among those
    lines: list[np.ndarray]  # each feature's values, and then each label's
    weight: np.ndarray | None
    cells: np.ndarray  # (repeats, rows)


@kernel
def _places(cells: np.ndarray, next_free: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(cells)):
        places[row] = next_free[cells[row]]
        next_free[cells[row]] += 1


@kernel
def _scatter(values: np.ndarray, places: np.ndarray, line: np.ndarray) -> None:
    for row in range(len(values)):
        line[places[row]] = values[row]


class ByCell(NamedTuple):
    """Rows ordered by cell. Those of weight 0 belong to none, and come last."""

    lines: np.ndarray  # ones, for the intercept, and then the blocks' lines
    weight: np.ndarray | None
    starts: np.ndarray  # of each cell, and the end of the last

    @classmethod
    def of(cls, blocks: Sequence[Block], repeat: int, layout: Layout) -> "ByCell":
        cells, count = np.concatenate([block.cells[repeat] for block in blocks]), layout.roles[repeat].shape[1]
        weights = [block.weight for block in blocks if block.weight is not None]
        if (weight := np.concatenate(weights, dtype=float) if weights else None) is not None:
            cells[weight == 0] = count
        starts = np.append(0, np.cumsum(np.bincount(cells, minlength=count)[:count]))
        _places(cells, starts.copy(), places := np.empty(len(cells), np.uint32))
        if weight is not None:
            weight[places] = weight.copy()
        lines, first = np.empty((1 + len(blocks[0].lines), len(cells))), 0
        lines[0] = 1
        for block in blocks:
            for line, values in zip(lines[1:], block.lines, strict=True):
                _scatter(np.ascontiguousarray(values, float), places[first:], line)
            first += len(block.place)
        return cls(lines, weight, starts)

    def weight_of(self, rows: slice) -> np.ndarray | None:
        return None if self.weight is None else self.weight[rows]


def in_lots(blocks: Iterable[Block], values: int) -> Iterator[list[Block]]:
    """Neighbouring blocks together, so that each call into NumPy has more to do."""
    lot, size = [], 0
    for block in blocks:
        lot.append(block)
        size += len(block.place) * len(block.lines)
        if size >= values:
            yield lot
            lot, size = [], 0
    if lot:
        yield lot


Piece = tuple[int, Partition] | slice  # a pack and its place among the packs, or a stretch of a table's rows


def table_pieces(rows: int, width: int) -> list[Piece]:
    length = _block_rows(width) * _BLOCKS_IN_STRETCH
    return [slice(start, min(start + length, rows)) for start in range(0, rows, length)]


def _block_rows(width: int) -> int:
    return max(_BLOCK_VALUES // (width + 1), 4 * width)


class Stream(Record):
    columns: Columns
    folding: Folding
    lanes: Lanes[Cells] | None  # a hash split of files does without
    digest: str

    def blocks(self, piece: Piece) -> Iterator[Block]:
        if self.lanes is None:
            assert not isinstance(piece, slice)
            return self._hashed(piece[1])
        held = self.lanes.state()
        held.census.check_digest(self.digest)
        return _of_table(held, piece) if isinstance(piece, slice) else self._of_pack(held, *piece)

    def _hashed(self, pack: Partition) -> Iterator[Block]:
        columns = self.columns
        for batch in read_batches(pack, [*columns.keys, *columns.features]):
            place = np.flatnonzero(usable(batch, columns))
            some = place if len(place) < batch.rows else slice(None)
            lines = [*feature_lines(batch, columns), *(batch.columns[column] for column in columns.label)]
            identity = identities(batch, columns)[some]
            cells = np.array([self.folding.hashed_folds(identity, k) for k in range(self.folding.repeats)], np.uint8)
            weight = batch.columns[columns.weight][some] if columns.weight else None
            yield Block(batch.rows, place, [line[some] for line in lines], weight, cells)

    def _of_pack(self, held: Cells, index: int, pack: Partition) -> Iterator[Block]:
        first = held.rows.pack_starts[index]
        for batch in read_batches(pack, self.columns.features):
            rows = slice(*np.searchsorted(held.rows.number, [first, first + batch.rows]))
            place = held.rows.number[rows] - first
            some = place if len(place) < batch.rows else slice(None)
            yield _block(held, rows, batch.rows, place, [line[some] for line in feature_lines(batch, self.columns)])
            first += batch.rows


def _of_table(held: Cells, stretch: slice) -> Iterator[Block]:
    features, number = held.rows.features, held.rows.number
    length = _block_rows(features.shape[1])
    for start in range(stretch.start, stretch.stop, length):
        check_cancelled()
        rows = slice(start, min(start + length, stretch.stop))
        first = number[start - 1] + 1 if start else 0
        lines = np.asarray(getattr(features, "iloc", features)[rows], float).T.copy()
        yield _block(held, rows, number[rows.stop - 1] + 1 - first, number[rows] - first, list(lines))


def _block(held: Cells, rows: slice, read: int, place: np.ndarray, features: list[np.ndarray]) -> Block:
    label = np.atleast_2d(held.rows.label[rows].T)
    return Block(read, place, [*features, *label], held.rows.weight_of(rows), held.of_rows[:, rows])
