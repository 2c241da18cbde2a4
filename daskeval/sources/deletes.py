"""Leaves out the rows that an Iceberg table has deleted by their positions in a Parquet file."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval import storage
from daskeval.errors import InputError
from daskeval.sources.blocks import BATCH_ROWS, Block
from daskeval.sources.files import Deletes
from daskeval.sources.formats.footer import open_parquet


def without_deleted(blocks: Iterable[Block], deletes: Deletes) -> Iterator[Block]:
    """Yield what is left of blocks whose places are the numbers of their first rows."""
    deleted = np.sort(np.concatenate([_positions(location, deletes.written_path) for location in deletes.files]))
    for block in blocks:
        first, last = np.searchsorted(deleted, [block.place, block.place + block.rows])
        if first == last:
            yield block
        else:
            yield block.taken(np.delete(np.arange(block.rows), deleted[first:last] - block.place))


def _positions(location: str, written_path: str) -> np.ndarray:
    """Read the rows that one delete file removes from a data file. It may speak of other data files too."""
    found = [np.zeros(0, np.int64)]
    try:
        with storage.open_file(location) as source:
            reader = open_parquet(source, read_dictionary=[0])
            for batch in reader.iter_batches(BATCH_ROWS, range(reader.num_row_groups), [0, 1], use_threads=False):
                found.append(batch["pos"].filter(pc.equal(batch["file_path"], written_path)).to_numpy())
    except (FileNotFoundError, KeyError, pa.ArrowException):
        raise InputError(
            f"{storage.redacted(location)}, which lists the deleted rows of an Iceberg table, is missing or damaged. "
            "Restore it."
        ) from None
    return np.concatenate(found)
