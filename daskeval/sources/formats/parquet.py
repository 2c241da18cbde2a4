"""Parquet files. Only the wanted columns are decoded, a batch at a time."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow._parquet as pq  # the public module loads every filesystem too

from daskeval.batches import Kind
from daskeval.sources.blocks import BATCH_ROWS, FEW_ROWS, Block, batch_rows
from daskeval.sources.formats import footers
from daskeval.sources.formats.pages import PagedFile, open_parquet
from daskeval.sources.formats.request import Request
from daskeval.sources.names import FieldPath, Heading, dotted, field_paths
from daskeval.sources.sizing import rebatched
from daskeval.sources.source import SAMPLE_ROWS

GIANT_GROUP = 1 << 21  # rows
_FIRST_PAGES = 2 << 20  # bytes of a column chunk that usually hold a sample
_TEXT_BATCH = 32 << 20  # bytes
_SMALL_DICTIONARY = 16 << 10  # Arrow copies a dictionary into every batch, so a large one is slower than plain text


class _Plan(NamedTuple):
    """Where the wanted columns are, in files of one schema."""

    schema: pq.ParquetSchema
    asked: object  # what else it depends on
    paths: dict[str, FieldPath]
    leaves: list[int]  # the stored columns that make them up
    flat: dict[str, int]  # the leaf of each that is at the top level and has one value a row


class _Layout:
    """A file's footer, which its parts share, since parsing it may take longer than a part takes to read."""

    _lock = Lock()
    _last: "_Layout | None" = None

    def __init__(self, request: Request, source: pa.NativeFile, footer: pq.FileMetaData) -> None:
        self.identity, self.footer = request.identity, footer
        self._chunks: np.ndarray | None = None
        has_giants = footer.num_row_groups < request.parts and footer.num_rows > footer.num_row_groups * GIANT_GROUP
        self.paged = PagedFile(source) if has_giants and not request.expect else None

    @classmethod
    def shared(cls, request: Request, source: pa.NativeFile) -> "_Layout":
        with cls._lock:
            if cls._last is None or cls._last.identity != request.identity:
                cls._last = cls(request, source, open_parquet(source).metadata)
            return cls._last

    @cached_property
    def starts(self) -> list[int]:
        """The row at which each group starts, and the last one ends."""
        return [0, *accumulate(self.footer.row_group(group).num_rows for group in range(self.footer.num_row_groups))]

    def chunks(self, source: pa.NativeFile) -> np.ndarray:
        if self._chunks is None:
            self._chunks = footers.read_chunks(source, self.footer.num_row_groups, self.footer.num_columns)
        return self._chunks


def heading(request: Request) -> Heading:
    with request.open() as source:
        return Heading.of(open_parquet(source).schema_arrow)


def blocks(request: Request) -> Iterator[Block]:
    with request.open() as source:
        shared = _Layout.shared(request, source) if request.parts > 1 else None
        reader = open_parquet(source, metadata=shared and shared.footer)
        footer = reader.metadata
        if not footer.num_rows:
            return
        layout, plan = shared or _Layout(request, source, footer), _plan(request, reader)
        is_flat = len(plan.flat) == len(plan.paths) > 0
        if is_flat and layout.paged:
            yield from _read_pages(request, source, layout, layout.paged, plan)
        elif groups := request.share(footer.num_row_groups):
            batches = _read_groups(request, source, reader, layout, groups, plan)
            yield from rebatched(batches, plan.paths, groups.start and layout.starts[groups.start])


def _plan(request: Request, reader: pq.ParquetReader) -> _Plan:
    # `metadata.schema` would make a cycle, which keeps a footer of many megabytes until Python next collects garbage.
    schema, plan = pq.ParquetSchema(reader.metadata), request.memory.get("parquet")
    asked = list(request.kinds), list(request.keys), reader.column_paths  # `equals` ignores the names of groups
    if plan and plan.asked == asked and plan.schema.equals(schema):
        return plan
    stored = field_paths(reader.schema_arrow)
    paths = {name: stored[index] for name, index in request.locate(dotted(stored)).items()}
    wanted, found = set(paths.values()), [tuple(leaf) for leaf in reader.column_paths]
    leaves = [index for index, leaf in enumerate(found) if any(leaf[: n + 1] in wanted for n in range(len(leaf)))]
    top = {
        found[leaf]: leaf for leaf in leaves if len(found[leaf]) == 1 and not schema.column(leaf).max_repetition_level
    }
    flat = {name: top[path] for name, path in paths.items() if path in top}
    plan = request.memory["parquet"] = _Plan(schema, asked, paths, leaves, flat)
    return plan


def _read_groups(
    request: Request, source: pa.NativeFile, reader: pq.ParquetReader, layout: _Layout, groups: range, plan: _Plan
) -> Iterator[pa.RecordBatch]:
    footer, values = layout.footer, float(len(plan.leaves))  # a row
    if len(plan.flat) < len(plan.leaves):
        in_groups = layout.chunks(source)[groups.start : groups.stop, plan.leaves, footers.VALUES].sum()
        values = in_groups / max(layout.starts[groups.stop] - layout.starts[groups.start], 1)
    size = min(batch_rows(values, len(plan.leaves)), FEW_ROWS if request.is_sample else BATCH_ROWS)
    options: dict[str, Any] = {}
    if dictionaries := _dictionaries(request, source, layout, groups.start, plan):
        options["read_dictionary"] = dictionaries
    if request.expect:
        request.expect(_byte_ranges(request, layout, layout.chunks(source)[groups.start : groups.stop, plan.leaves]))
        options |= {} if request.is_sample else {"buffer_size": 0}  # whole chunks, which need not be copied
    reader, rows = open_parquet(source, metadata=footer, **options) if options else reader, 0
    has_text = any(plan.schema.column(leaf).physical_type == "BYTE_ARRAY" for leaf in {*plan.leaves} - {*dictionaries})
    first_size = min(size, FEW_ROWS) if has_text else size  # only reading shows how long a dictionary's texts are
    for batch in reader.iter_batches(first_size, list(groups), column_indices=plan.leaves, use_threads=False):
        rows += batch.num_rows
        if has_text:
            reader.set_batch_size(min(size - rows % size, _rows_that_fit(batch)))  # back in step with the row groups
        yield batch
    if len(groups) == footer.num_row_groups and rows != footer.num_rows:
        raise pa.ArrowInvalid(f"it holds {rows:,} of its {footer.num_rows:,} rows")


def _rows_that_fit(batch: pa.RecordBatch) -> int:
    """A dictionary is as large however few the rows, so it does not count."""
    size = sum(column.nbytes for column in batch.columns if "dictionary<" not in str(column.type))
    return _TEXT_BATCH * batch.num_rows // max(size, 1) + 1


def _byte_ranges(request: Request, layout: _Layout, chunks: np.ndarray) -> Iterator[range]:
    if request.is_sample:
        chunks = chunks[: bisect_left(layout.starts, FEW_ROWS)]
    most = _FIRST_PAGES if request.is_sample else request.size
    starts, sizes = footers.chunk_starts(chunks).ravel(), chunks[..., footers.BYTES].ravel().clip(0, most)
    return map(range, starts.tolist(), (starts + sizes).tolist())


def _read_pages(
    request: Request, source: pa.NativeFile, layout: _Layout, paged: PagedFile, plan: _Plan
) -> Iterator[Block]:
    share = request.share(layout.footer.num_rows)
    for group, (start, stop) in enumerate(pairwise(layout.starts)):
        if rows := range(max(share.start, start) - start, min(share.stop, stop) - start):
            dictionaries = _dictionaries(request, source, layout, group, plan)
            batches = paged.batches(source, group, rows, plan.leaves, dictionaries)
            yield from rebatched(batches, plan.paths, start + rows.start)


def _dictionaries(request: Request, source: pa.NativeFile, layout: _Layout, group: int, plan: _Plan) -> list[int]:
    """The leaves of text that are quicker to read as codes."""
    if layout.footer.num_rows < SAMPLE_ROWS:
        return []
    coded = [leaf for name, leaf in plan.flat.items() if request.kinds[name] <= {Kind.CATEGORY, Kind.ID}]
    texts = [leaf for leaf in coded if plan.schema.column(leaf).physical_type == "BYTE_ARRAY"]
    return [leaf for leaf in texts if _has_small_dictionary(layout.chunks(source)[group, leaf])]


def _has_small_dictionary(chunk: np.ndarray) -> bool:
    if chunk[footers.VALUES] < SAMPLE_ROWS:
        return False
    if chunk[footers.DICTIONARY]:
        return chunk[footers.DATA] - chunk[footers.DICTIONARY] < _SMALL_DICTIONARY
    return chunk[footers.BYTES] < chunk[footers.VALUES]  # some writers do not say where it is
