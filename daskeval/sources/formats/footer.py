"""Opens Parquet files with Arrow, and asks their footers where the rows and the column chunks are."""

import io
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from threading import Lock
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from daskeval.sources.formats.request import Request

SEAM = b"\0PAR1PAR1\x15"  # the end of one file and the start of the next

_MAGIC_BYTES = 4
_TRAILER_BYTES = 8  # the footer's length, and the magic again
_BUFFER = 1 << 18  # without one, a whole column chunk is held in memory


def open_parquet(source: pa.NativeFile, buffer_size: int = _BUFFER, **options: Any) -> pq.ParquetReader:
    """Open the reader below `ParquetFile`, which takes columns by index, so that a dot in a name is never ambiguous."""
    reader = pq.ParquetReader()
    reader.open(
        source,
        buffer_size=buffer_size,
        pre_buffer=False,
        page_checksum_verification=True,
        arrow_extensions_enabled=True,  # UUIDs, from any writer
        coerce_int96_timestamp_unit="us",  # in nanoseconds, Spark's years past 2262 would wrap round
        **options,
    )
    return reader


def _group_rows(metadata: pq.FileMetaData) -> list[int]:
    """Return the count of rows in each row group. The footer's total must agree, unless its writer left that at 0."""
    counts = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    if min(counts, default=0) < 0 or metadata.num_rows not in (0, sum(counts)):
        raise pa.ArrowInvalid(f"its footer counts {metadata.num_rows:,} rows, and its row groups {sum(counts):,}")
    return counts


def dictionary_bytes(chunk: pq.ColumnChunkMetaData) -> int:
    """Return 0 if a chunk has no dictionary, or if its writer did not say where that is."""
    offset = chunk.dictionary_page_offset or 0
    return chunk.data_page_offset - offset if 0 < offset < chunk.data_page_offset else 0


def chunk_start(chunk: pq.ColumnChunkMetaData) -> int:
    return chunk.data_page_offset - dictionary_bytes(chunk)


def spare_bytes(metadata: pq.FileMetaData, file_size: int, chunks: Sequence[pq.ColumnChunkMetaData]) -> int:
    """Count the bytes between these chunks and the footer. Any files that this one was joined to would fit in them.

    After its last chunk, a sound file has nothing but indexes, if that.
    """
    ends = [chunk_start(chunk) + chunk.total_compressed_size for chunk in chunks]
    return file_size - _TRAILER_BYTES - metadata.serialized_size - max([_MAGIC_BYTES, *ends])


class Footer:
    """A footer is a Parquet file's description of its row groups."""

    _lock = Lock()
    _last: "tuple[object, Footer] | None" = None

    def __init__(self, metadata: pq.FileMetaData, file_size: int) -> None:
        self.metadata = metadata
        self.starts = list(accumulate(_group_rows(metadata), initial=0))  # of each group, and the end of the last
        self._file_size = file_size
        self._decoded: tuple[Sequence[int], Sequence[int]] = (), ()  # some row groups, and their leaves

    @classmethod
    def shared(cls, request: Request, source: pa.NativeFile) -> "Footer":
        """Return one footer to all the parts of a file, since parsing it may take longer than reading a part."""
        with cls._lock:
            if cls._last is None or cls._last[0] != request.identity:
                cls._last = request.identity, cls(open_parquet(source).metadata, request.size)
            return cls._last[1]

    def rows(self, groups: range) -> int:
        return self.starts[groups.stop] - self.starts[groups.start]

    def groups_with(self, rows: range) -> range:
        """Return the row groups that hold these rows."""
        return range(bisect_right(self.starts, rows.start) - 1, bisect_left(self.starts, rows.stop))

    def chunks(self, groups: Sequence[int], leaves: Sequence[int]) -> list[pq.ColumnChunkMetaData]:
        """Return the entries of these leaves in each of these row groups."""
        decoded_groups, decoded_leaves = self._decoded
        if not all(group in decoded_groups for group in groups) or not set(leaves) <= set(decoded_leaves):
            self._check_chunks(groups, leaves)
        chunks: list[pq.ColumnChunkMetaData] = []
        for group in groups:
            chunks += map(self.metadata.row_group(group).column, leaves)
        return chunks

    def trust(self, groups: range, leaves: Sequence[int]) -> None:
        """Note that these chunks have been decoded, so that their entries need no check."""
        self._decoded = groups, leaves

    def follows_another_file(self, source: pa.NativeFile) -> bool:
        """Tell whether the footer is that of the last of several files, in which case it points into the first."""
        last_group = range(self.metadata.num_row_groups)[-1:]
        last_leaf = range(self.metadata.num_columns)[-1:]
        spare = spare_bytes(self.metadata, self._file_size, self.chunks(last_group, last_leaf))
        for stop in range(spare, 0, -_BUFFER):
            start = max(stop - _BUFFER, 0)
            if source.read_at(stop - start + len(SEAM), start).rfind(SEAM) >= 0:
                return True
        return False

    def _check_chunks(self, groups: Sequence[int], leaves: Sequence[int]) -> None:
        """Raise if an entry is damaged, because `RowGroupMetaData.column` would end the process instead.

        A pre-buffered read parses the same entries, safely, before it asks for its first byte.
        """
        stand_in = _EmptyFile(self._file_size)
        reader = pq.ParquetReader()
        are_several = len(groups) * len(leaves) > 1  # for one, any read will do, and this one needs no other thread
        reader.open(pa.PythonFile(stand_in, "r"), metadata=self.metadata, pre_buffer=are_several)
        try:
            next(reader.iter_batches(1, list(groups), column_indices=list(leaves), use_threads=False), None)
        except (OSError, pa.ArrowException):
            if not stand_in.was_read:
                raise


class _EmptyFile(io.RawIOBase):
    """This file has a size but gives no bytes, and notes whether it was asked for any."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.was_read = False

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._size

    def read(self, size: int = -1) -> bytes:
        self.was_read = True
        return b""
