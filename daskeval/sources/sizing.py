"""Blocks of a good size: each costs some Python however few its rows, and a large one falls out of the cache."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from daskeval.sources.blocks import BATCH_ROWS, BATCH_VALUES, FEW_ROWS, Block, batch_rows
from daskeval.sources.names import FieldPath, column_at
from daskeval.sources.values.buffers import plain

_BYTES_PER_VALUE = 8
_MOST_JOINED_BYTES = BATCH_VALUES


def rebatched(batches: Iterable[pa.RecordBatch], paths: dict[str, FieldPath], place: int) -> Iterator[Block]:
    """Make blocks of record batches of any size, the first of which starts at `place`."""
    return coalesced(_cut(batches, paths, place))


def coalesced(blocks: Iterable[Block], may_coalesce: Callable[[Block], bool] = bool) -> Iterator[Block]:
    """Coalesce consecutive blocks that are small and alike."""
    run = _Run()
    for block in blocks:
        is_small = block.rows < FEW_ROWS and may_coalesce(block)
        if not (is_small and run.suits(block)):
            yield from run.take()
        if is_small:
            run.add(block)
        else:
            yield block
        if run.is_full():
            yield from run.take()
    yield from run.take()


def concatenated(arrays: list[pa.Array]) -> pa.Array:
    try:
        return pa.concat_arrays(arrays)
    except pa.ArrowException:  # dictionaries that cannot be made one
        return pa.concat_arrays([plain(array) for array in arrays])


def _cut(batches: Iterable[pa.RecordBatch], paths: dict[str, FieldPath], place: int) -> Iterator[Block]:
    for batch in filter(len, batches):
        arrays = {name: column_at(batch, path) for name, path in paths.items()}
        rows = batch.num_rows
        is_nested = any(array.type.num_fields for array in arrays.values())
        values_per_row = batch.nbytes / _BYTES_PER_VALUE / rows if is_nested else len(arrays)
        step = batch_rows(values_per_row, len(arrays))
        if rows <= min(2 * step, BATCH_ROWS):
            yield Block(rows, arrays, place)
        else:
            for first in range(0, rows, step):
                part = {name: array.slice(first, step) for name, array in arrays.items()}
                yield Block(min(step, rows - first), part, place + first)
        place += rows


class _Run:
    """A run holds the small blocks that are waiting to be coalesced."""

    def __init__(self) -> None:
        self._clear()

    def suits(self, block: Block) -> bool:
        return not self._blocks or _form(block) == self._form

    def is_full(self) -> bool:
        return self._rows >= BATCH_ROWS or self._bytes >= _MOST_JOINED_BYTES

    def add(self, block: Block) -> None:
        if self._blocks:
            block.line_of = None  # which holds on to all the text around the block
        else:
            self._form = _form(block)
        self._blocks.append(block)
        self._rows += block.rows
        self._bytes += sum(array.get_total_buffer_size() for array in block.arrays.values())

    def take(self) -> list[Block]:
        """Empty the run, and return its rows as one block, if it has any."""
        blocks = self._blocks
        rows = self._rows
        self._clear()
        if len(blocks) <= 1:
            return blocks
        arrays = {name: concatenated([block.arrays[name] for block in blocks]) for name in blocks[0].arrays}
        spans = tuple(chain.from_iterable(block.spans for block in blocks))
        return [replace(blocks[0], rows=rows, arrays=arrays, line_of=None, spans=spans)]

    def _clear(self) -> None:
        self._blocks: list[Block] = []
        self._rows = 0
        self._bytes = 0


def _form(block: Block) -> object:
    """Return all that blocks must have in common to be coalesced."""
    return block.notation, [(name, array.type) for name, array in block.arrays.items()]
