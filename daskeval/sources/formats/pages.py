"""Reads a range of rows from within a Parquet row group, so that one giant group can use every core.

Arrow can only decode a column from its start. So the pages that hold the rows are wrapped as a small file of their own.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from threading import Lock
from typing import Any

import pyarrow as pa
import pyarrow._parquet as pq  # the public module loads every filesystem too

from daskeval.sources.formats.footers import MAGIC, read_footer
from daskeval.sources.formats.thrift import I32, I64, LIST, STRUCT, Struct, read_struct, write_struct

_RUN_ROWS = 1 << 19  # decoded at once, over all columns
_BUFFER = 1 << 18  # without one, a whole column chunk is held in memory
_HEADER_GUESS = 256
_LONGEST_HEADER = 16 << 20

# Field ids and enums of parquet.thrift.
_VERSION, _SCHEMA, _ROWS, _GROUPS, _WRITER = 1, 2, 3, 4, 6  # FileMetaData
_CHILDREN = 5  # SchemaElement
_CHUNKS, _GROUP_BYTES, _GROUP_ROWS = 1, 2, 3  # RowGroup
_CHUNK_OFFSET, _CHUNK = 2, 3  # ColumnChunk
_VALUES, _RAW_BYTES, _BYTES, _DATA_OFFSET, _DICTIONARY_OFFSET = 5, 6, 7, 9, 11  # ColumnMetaData
_KEPT = (1, 2, 3, 4)  # its type, encodings, path and codec
_PAGE_BYTES, _DICTIONARY_PAGE = 3, 7  # PageHeader
_ENCODING_IN = {5: 2, 8: 4}  # the id of each version of the data page's header, and that of its encoding
_PAGE_VALUES = 1
_DICTIONARY_ENCODINGS = (2, 8)


def open_parquet(source: pa.NativeFile, buffer_size: int = _BUFFER, **options: Any) -> pq.ParquetReader:
    reader = pq.ParquetReader()
    options["coerce_int96_timestamp_unit"] = "us"  # in nanoseconds, Spark's years past 2262 would wrap round
    reader.open(source, buffer_size=buffer_size, pre_buffer=False, page_checksum_verification=True, **options)
    return reader


class _Pages:
    """The pages of one column of one row group, found as far as they have been needed."""

    def __init__(self, chunk: Struct) -> None:
        self.chunk = chunk
        start = min(offset for field in (_DATA_OFFSET, _DICTIONARY_OFFSET) if (offset := chunk.get(field, (0, 0))[1]))
        self.offsets, self.rows = [start], [0]  # at which each data page starts
        self.dictionary = (start, 0)  # its offset and size
        self.needs_dictionary: list[bool] = []
        self._lock = Lock()

    def page_of(self, source: pa.NativeFile, row: int) -> int:
        with self._lock:
            while self.rows[-1] <= row:
                self._step(source)
            return bisect_right(self.rows, row) - 1

    def _step(self, source: pa.NativeFile) -> None:
        at = self.offsets[-1]
        header, size = _page_header(source, at)
        size += header[_PAGE_BYTES][1]
        if _DICTIONARY_PAGE in header and len(self.rows) == 1:
            self.dictionary, self.offsets[0] = (at, size), at + size
            return
        version = next((field for field in _ENCODING_IN if field in header), None)
        if version is None or size <= 0:
            raise pa.ArrowInvalid("a page header is damaged")
        page = header[version][1]
        self.needs_dictionary.append(page[_ENCODING_IN[version]][1] in _DICTIONARY_ENCODINGS)
        self.offsets.append(at + size)
        self.rows.append(self.rows[-1] + page[_PAGE_VALUES][1])


def _page_header(source: pa.NativeFile, at: int) -> tuple[Struct, int]:
    size = _HEADER_GUESS
    while size <= _LONGEST_HEADER:
        try:
            return read_struct(source.read_at(size, at))
        except IndexError:
            size *= 16
    raise pa.ArrowInvalid("a page header is damaged")


class PagedFile:
    """Shared by the threads that read parts of one file. Serves top-level columns of one value a row."""

    def __init__(self, source: pa.NativeFile) -> None:
        self._footer, _ = read_struct(read_footer(source))
        self._root, *elements = self._footer[_SCHEMA][1][1]
        self._leaves = [element for element in elements if not element.get(_CHILDREN, (0, 0))[1]]
        self._pages: dict[tuple[int, int], _Pages] = {}

    def batches(
        self, source: pa.NativeFile, group: int, rows: range, leaves: Sequence[int], dictionaries: Sequence[int]
    ) -> Iterator[pa.RecordBatch]:
        step = max(_RUN_ROWS * 2 // max(len(leaves), 2), 1)
        streams = [self._column(source, group, rows, leaf, leaf in dictionaries, step) for leaf in leaves]
        waiting = [next(stream) for stream in streams]
        left = len(rows)
        while left:  # the columns' pages end at different rows
            waiting = [batch if len(batch) else next(stream) for batch, stream in zip(waiting, streams, strict=True)]
            count = min(map(len, waiting))
            names = [batch.schema.names[0] for batch in waiting]
            yield pa.RecordBatch.from_arrays([batch.column(0)[:count] for batch in waiting], names)
            waiting, left = [batch[count:] for batch in waiting], left - count

    def _column(
        self, source: pa.NativeFile, group: int, rows: range, leaf: int, as_dictionary: bool, step: int
    ) -> Iterator[pa.RecordBatch]:
        chunk = self._footer[_GROUPS][1][1][group][_CHUNKS][1][1][leaf][_CHUNK][1]
        pages = self._pages.setdefault((group, leaf), _Pages(chunk))
        row = rows.start
        while row < rows.stop:
            try:
                first, last = pages.page_of(source, row), pages.page_of(source, min(row + step, rows.stop) - 1) + 1
            except (KeyError, TypeError, ValueError, RecursionError):
                raise pa.ArrowInvalid("a page header is damaged") from None
            reader = open_parquet(self._wrap(source, pages, first, last, leaf), 0, read_dictionary=[0] * as_dictionary)
            table = reader.read_all(use_threads=False)
            if len(table) != pages.rows[last] - pages.rows[first]:
                raise pa.ArrowInvalid("pages hold fewer rows than their headers say")
            yield from filter(len, table.slice(row - pages.rows[first], rows.stop - row).to_batches())
            row = pages.rows[last]

    def _wrap(self, source: pa.NativeFile, pages: _Pages, first: int, last: int, leaf: int) -> pa.BufferReader:
        at, size = pages.dictionary
        dictionary = source.read_at(size, at) if any(pages.needs_dictionary[first:last]) else b""
        data_size = pages.offsets[last] - pages.offsets[first]
        rows, total = (I64, pages.rows[last] - pages.rows[first]), (I64, len(dictionary) + data_size)
        start = (I64, len(MAGIC))  # Arrow finds a dictionary page there by itself
        chunk = {field: pages.chunk[field] for field in _KEPT}
        chunk |= {_VALUES: rows, _RAW_BYTES: total, _BYTES: total, _DATA_OFFSET: start}
        chunks = [{_CHUNK_OFFSET: start, _CHUNK: (STRUCT, chunk)}]
        group = {_CHUNKS: (LIST, (STRUCT, chunks)), _GROUP_BYTES: total, _GROUP_ROWS: rows}
        schema = [self._root | {_CHILDREN: (I32, 1)}, self._leaves[leaf]]
        footer = write_struct(
            {field: self._footer[field] for field in (_VERSION, _WRITER) if field in self._footer}
            | {_SCHEMA: (LIST, (STRUCT, schema)), _ROWS: rows, _GROUPS: (LIST, (STRUCT, [group]))}
        )
        head, tail = MAGIC + dictionary, footer + len(footer).to_bytes(4, "little") + MAGIC
        file = pa.allocate_buffer(len(head) + data_size + len(tail))
        space = memoryview(file).cast("B")
        space[: len(head)], space[-len(tail) :] = head, tail
        if source.get_stream(pages.offsets[first], data_size).readinto(space[len(head) : -len(tail)]) != data_size:
            raise pa.ArrowInvalid("a page runs past the end of the file")
        return pa.BufferReader(file)
