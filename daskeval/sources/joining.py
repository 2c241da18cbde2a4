"""Joins the blocks of small files, since each block costs some Python however few its rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from daskeval.sources.batches import FEW_ROWS, Block, batch_rows
from daskeval.sources.files import File
from daskeval.sources.values.buffers import plain

_MOST_BYTES = 8 << 20


def joined_blocks(
    blocks: Iterable[tuple[File, Block]], may_join: Callable[[Block], bool]
) -> Iterator[tuple[File, Block]]:
    """Each with the first file that has a part in it."""
    run: list[tuple[File, Block]] = []
    form, rows, size = None, 0, 0
    for file, block in blocks:
        is_small = block.rows <= FEW_ROWS and may_join(block)
        previous, form = form, (block.notation, [(name, array.type) for name, array in block.arrays.items()])
        is_full = rows >= batch_rows(len(block.arrays), len(block.arrays)) or size >= _MOST_BYTES
        if run and (is_full or not is_small or form != previous):
            yield _join(run)
            run, rows, size = [], 0, 0
        if is_small:
            run.append((file, block))
            rows, size = rows + block.rows, size + file.size
        else:
            yield file, block
    if run:
        yield _join(run)


def _join(run: list[tuple[File, Block]]) -> tuple[File, Block]:
    file, first = run[0]
    if len(run) == 1:
        return file, first
    arrays = {name: _concatenated([block.arrays[name] for _, block in run]) for name in first.arrays}
    return file, replace(first, rows=sum(block.rows for _, block in run), arrays=arrays, line_of=None, is_joined=True)


def _concatenated(arrays: list[pa.Array]) -> pa.Array:
    try:
        return pa.concat_arrays(arrays)
    except pa.ArrowException:  # dictionaries that cannot be made one
        return pa.concat_arrays([plain(array) for array in arrays])
