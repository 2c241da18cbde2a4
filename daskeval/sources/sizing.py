"""Blocks of a good size: each costs some Python however few its rows, and a large one falls out of the cache."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from daskeval.sources.blocks import BATCH_ROWS, BATCH_VALUES, FEW_ROWS, Block, batch_rows
from daskeval.sources.names import FieldPath, nested_field
from daskeval.sources.values.buffers import plain

_BYTES_PER_VALUE = 8
_MOST_JOINED_BYTES = BATCH_VALUES


def rebatched(batches: Iterable[pa.RecordBatch], paths: dict[str, FieldPath], place: int) -> Iterator[Block]:
    """Of record batches of any size, the first of which starts at `place`."""
    return joined(_cut(batches, paths, place))


def _cut(batches: Iterable[pa.RecordBatch], paths: dict[str, FieldPath], place: int) -> Iterator[Block]:
    for batch in filter(len, batches):
        arrays = {name: nested_field(batch.column(path[0]), path[1:]) for name, path in paths.items()}
        rows = batch.num_rows
        is_wide = any(array.type.num_fields for array in arrays.values())
        step = batch_rows(batch.nbytes / _BYTES_PER_VALUE / rows if is_wide else len(arrays), len(arrays))
        if rows <= min(2 * step, BATCH_ROWS):
            yield Block(rows, arrays, place)
        else:
            for first in range(0, rows, step):
                part = {name: array.slice(first, step) for name, array in arrays.items()}
                yield Block(min(step, rows - first), part, place + first)
        place += rows


def joined(blocks: Iterable[Block], may_join: Callable[[Block], bool] = bool) -> Iterator[Block]:
    """Consecutive blocks that are small and alike, as one."""
    run: list[Block] = []
    form, rows, size = None, 0, 0
    for block in blocks:
        is_small = block.rows < FEW_ROWS and may_join(block)
        previous, form = form, (block.notation, [(name, array.type) for name, array in block.arrays.items()])
        if run and (not is_small or form != previous):
            yield _join(run)
            run, rows, size = [], 0, 0
        block.line_of = None if run else block.line_of  # which holds on to all the text around the block
        run.append(block)
        rows, size = rows + block.rows, size + sum(array.get_total_buffer_size() for array in block.arrays.values())
        if not is_small or rows >= BATCH_ROWS or size >= _MOST_JOINED_BYTES:
            yield _join(run)
            run, rows, size = [], 0, 0
    if run:
        yield _join(run)


def _join(run: list[Block]) -> Block:
    first, last = run[0], run[-1]
    if first is last:
        return first
    arrays = {name: _concatenated([block.arrays[name] for block in run]) for name in first.arrays}
    spans_files = last.spans_files or last.file is not first.file
    return replace(first, rows=sum(block.rows for block in run), arrays=arrays, line_of=None, spans_files=spans_files)


def _concatenated(arrays: list[pa.Array]) -> pa.Array:
    try:
        return pa.concat_arrays(arrays)
    except pa.ArrowException:  # dictionaries that cannot be made one
        return pa.concat_arrays([plain(array) for array in arrays])
