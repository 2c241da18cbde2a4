"""Arrow record batches of any size as blocks of a good size."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from daskeval.sources.batches import BATCH_ROWS, BATCH_VALUES, FEW_ROWS, Block, batch_rows
from daskeval.sources.names import FieldPath, nested_field

_BYTES_PER_VALUE = 8


def rebatched(batches: Iterable[pa.RecordBatch], paths: dict[str, FieldPath], place: int) -> Iterator[Block]:
    for batch in _joined(batches):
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


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join tiny batches, since each costs some Python however few its rows."""
    waiting: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        if batch.num_rows >= FEW_ROWS:
            yield from _join(waiting)
            yield batch
            rows = size = 0
        elif batch.num_rows:
            waiting.append(batch)
            rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
            if rows >= BATCH_ROWS or size >= BATCH_VALUES * 2:
                yield from _join(waiting)
                rows = size = 0
    yield from _join(waiting)


def _join(waiting: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    batches = waiting.copy()
    waiting.clear()
    try:
        return [pa.concat_batches(batches)] if len(batches) > 1 else batches
    except pa.ArrowException:  # dictionaries that do not fit one index type
        return batches
