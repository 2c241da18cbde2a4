"""Parquet files. Only the wanted columns are decoded, a batch at a time."""

from collections.abc import Iterator
from itertools import accumulate
from threading import Lock
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from daskeval.sources.batches import BATCH_ROWS, Block, Kind, batch_rows
from daskeval.sources.formats.records import rebatched
from daskeval.sources.formats.request import Request
from daskeval.sources.names import FieldPath, dotted, field_paths
from daskeval.sources.source import SAMPLE_ROWS

_BUFFER = 1 << 20  # without one, a whole column chunk is held in memory
_FETCH = 64 << 20  # bytes of an object in flight at once
_SMALL_DICTIONARY = 16 << 10  # Arrow copies a dictionary into every batch, so a large one is slower than plain text


class _Footers:
    """Keeps the last split file's footer, which may take longer to parse than a part takes to read."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._last: tuple[object, pq.FileMetaData, list[int]] | None = None

    def of(self, request: Request, source: pa.NativeFile) -> tuple[pq.FileMetaData, list[int]]:
        """The footer, and the row at which each row group starts."""
        with self._lock:
            if self._last is None or self._last[0] != request.identity:
                footer = _open(source).metadata
                sizes = (footer.row_group(group).num_rows for group in range(footer.num_row_groups))
                self._last = request.identity, footer, [0, *accumulate(sizes)]
            return self._last[1:]


_footers = _Footers()


def _open(source: pa.NativeFile, **options: Any) -> pq.ParquetReader:
    reader = pq.ParquetReader()
    reader.open(source, **{"buffer_size": _BUFFER, "pre_buffer": False, "page_checksum_verification": True} | options)
    return reader


def columns(request: Request) -> list[str]:
    with request.open() as source:
        return dotted(field_paths(_open(source).schema_arrow))


def blocks(request: Request) -> Iterator[Block]:
    with request.open() as source:
        footer, starts = _footers.of(request, source) if request.parts > 1 else (None, [0])
        reader = _open(source, metadata=footer)
        footer = reader.metadata
        groups = request.share(footer.num_row_groups)
        if not groups or not footer.num_rows:
            return
        stored = field_paths(reader.schema_arrow)
        paths = {name: stored[index] for name, index in request.locate(dotted(stored)).items()}
        leaves = _leaves(reader, paths)
        wanted = sorted({leaf for each in leaves.values() for leaf in each})
        size = BATCH_ROWS
        if not isinstance(source, pa.BufferReader) or footer.num_rows > SAMPLE_ROWS:
            group = footer.row_group(groups[0])
            size = batch_rows(sum(group.column(leaf).num_values for leaf in wanted) / max(group.num_rows, 1))
            texts = [leaves[name][0] for name, path in paths.items() if _suits_dictionary(request, name, path)]
            dictionaries = [leaf for leaf in texts if _has_small_dictionary(group, leaf)]
            fetches = request.is_remote and not request.is_sample and not isinstance(source, pa.BufferReader)
            if dictionaries or fetches:
                reader = _open(source, metadata=footer, read_dictionary=dictionaries, pre_buffer=fetches)
        size = min(size, SAMPLE_ROWS) if request.is_sample else size
        batches = (
            batch
            for run in _runs(request, footer, groups, wanted)
            for batch in reader.iter_batches(size, run, column_indices=wanted, use_threads=False)
        )
        yield from rebatched(batches, paths, starts[groups[0]])


def _leaves(reader: pq.ParquetReader, paths: dict[str, FieldPath]) -> dict[str, list[int]]:
    """The stored columns that make up each wanted one."""
    under: dict[FieldPath, list[int]] = {path: [] for path in paths.values()}
    depths = {len(path) for path in under}
    for index, leaf in enumerate(reader.column_paths):
        for depth in depths:
            if depth <= len(leaf) and (found := under.get(tuple(leaf[:depth]))) is not None:
                found.append(index)
    return {name: under[path] for name, path in paths.items()}


def _suits_dictionary(request: Request, name: str, path: FieldPath) -> bool:
    return len(path) == 1 and request.kinds[name] <= {Kind.CATEGORY, Kind.ID}


def _has_small_dictionary(group: pq.RowGroupMetaData, leaf: int) -> bool:
    chunk = group.column(leaf)
    if chunk.physical_type != "BYTE_ARRAY" or group.num_rows < SAMPLE_ROWS or "." in chunk.path_in_schema:
        return False
    if chunk.has_dictionary_page:
        return chunk.data_page_offset - chunk.dictionary_page_offset < _SMALL_DICTIONARY
    return (
        any("DICTIONARY" in encoding for encoding in chunk.encodings) and chunk.total_compressed_size < group.num_rows
    )


def _runs(request: Request, footer: pq.FileMetaData, groups: range, leaves: list[int]) -> Iterator[list[int]]:
    """The row groups to read at once: all of a local file's, but only what is fit to hold of an object's."""
    run, size = [], 0
    for index in groups:
        run.append(index)
        if request.is_remote:
            group = footer.row_group(index)
            size += sum(group.column(leaf).total_compressed_size for leaf in leaves)
            if size >= _FETCH:
                yield run
                run, size = [], 0
    if run:
        yield run
