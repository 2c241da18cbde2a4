"""Parquet files. Only the wanted columns are decoded, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from threading import Lock

import pyarrow as pa
import pyarrow.parquet as pq

from daskeval.sources.batches import FEW_ROWS, Block, Kind, batch_rows
from daskeval.sources.formats.pages import PagedFile, open_parquet
from daskeval.sources.formats.records import rebatched
from daskeval.sources.formats.request import Request
from daskeval.sources.names import FieldPath, dotted, field_paths
from daskeval.sources.source import SAMPLE_ROWS

SMALL_FILE = 1 << 20  # with few rows too, it is decoded in one go
GIANT_GROUP = 1 << 21  # rows
_FETCH = 64 << 20  # bytes of an object in flight at once
_SMALL_DICTIONARY = 16 << 10  # Arrow copies a dictionary into every batch, so a large one is slower than plain text


@dataclass
class _Plan:
    """Where the wanted columns are, in files of one schema."""

    schema: pq.ParquetSchema
    keys: frozenset[str]
    paths: dict[str, FieldPath]
    leaves: list[int]  # the stored columns that make them up
    flat: dict[str, int]  # the leaf of each that is at the top level and has one value a row


class _SplitFile:
    """What the parts of one file share. Its footer may take longer to parse than a part takes to read."""

    _lock = Lock()
    _last: "_SplitFile | None" = None

    def __init__(self, request: Request, source: pa.NativeFile) -> None:
        self.identity = request.identity
        self.footer = footer = open_parquet(source).metadata
        self.starts = [0, *accumulate(footer.row_group(group).num_rows for group in range(footer.num_row_groups))]
        has_giants = footer.num_row_groups < request.parts and footer.num_rows > footer.num_row_groups * GIANT_GROUP
        self.paged = PagedFile(source) if has_giants and not request.is_remote else None

    @classmethod
    def of(cls, request: Request, source: pa.NativeFile) -> "_SplitFile":
        with cls._lock:
            if cls._last is None or cls._last.identity != request.identity:
                cls._last = cls(request, source)
            return cls._last


def columns(request: Request) -> list[str]:
    with request.open() as source:
        return dotted(field_paths(open_parquet(source).schema_arrow))


def blocks(request: Request) -> Iterator[Block]:
    with request.open() as source:
        split = _SplitFile.of(request, source) if request.parts > 1 else None
        reader = open_parquet(source, metadata=split and split.footer)
        footer = reader.metadata
        if not footer.num_rows:
            return
        plan = _plan(request, reader)
        is_flat = len(plan.flat) == len(plan.paths) > 0
        if is_flat and not split and request.size <= SMALL_FILE and footer.num_rows <= FEW_ROWS:
            yield from _read_whole(reader, plan)
        elif is_flat and split and split.paged:
            yield from _read_pages(request, source, split, split.paged, plan)
        elif groups := request.share(footer.num_row_groups):
            batches = _read_groups(request, source, reader, groups, plan)
            yield from rebatched(batches, plan.paths, split.starts[groups.start] if split else 0)


def _plan(request: Request, reader: pq.ParquetReader) -> _Plan:
    schema, plan = reader.metadata.schema, request.memory.get("parquet")
    if plan and plan.keys == frozenset(request.keys) and plan.schema.equals(schema):
        return plan
    stored = field_paths(reader.schema_arrow)
    paths = {name: stored[index] for name, index in request.locate(dotted(stored)).items()}
    wanted, found = set(paths.values()), [tuple(leaf) for leaf in reader.column_paths]
    leaves = [index for index, leaf in enumerate(found) if any(leaf[: n + 1] in wanted for n in range(len(leaf)))]
    top = {
        found[leaf]: leaf for leaf in leaves if len(found[leaf]) == 1 and not schema.column(leaf).max_repetition_level
    }
    flat = {name: top[path] for name, path in paths.items() if path in top}
    plan = request.memory["parquet"] = _Plan(schema, frozenset(request.keys), paths, leaves, flat)
    return plan


def _read_whole(reader: pq.ParquetReader, plan: _Plan) -> Iterator[Block]:
    place = 0
    for batch in reader.read_all(plan.leaves, use_threads=False).to_batches():
        yield Block(batch.num_rows, {name: batch.column(path[0]) for name, path in plan.paths.items()}, place)
        place += batch.num_rows


def _read_groups(
    request: Request, source: pa.NativeFile, reader: pq.ParquetReader, groups: range, plan: _Plan
) -> Iterator[pa.RecordBatch]:
    footer = reader.metadata
    group = footer.row_group(groups.start)
    flat = set(plan.flat.values())
    values = sum(group.num_rows if leaf in flat else group.column(leaf).num_values for leaf in plan.leaves)
    size = batch_rows(values / max(group.num_rows, 1), len(plan.leaves))
    dictionaries = _dictionaries(request, group, plan)
    fetches = request.is_remote and not request.is_sample
    if dictionaries or fetches:
        reader = open_parquet(source, metadata=footer, read_dictionary=dictionaries, pre_buffer=fetches)
    size = min(size, SAMPLE_ROWS) if request.is_sample else size
    for run in _runs(footer, groups, plan.leaves) if fetches else [groups]:
        rows = 0
        for batch in reader.iter_batches(size, list(run), column_indices=plan.leaves, use_threads=False):
            rows += batch.num_rows
            yield batch
        if len(run) == footer.num_row_groups and rows != footer.num_rows:
            raise pa.ArrowInvalid(f"it holds {rows:,} of its {footer.num_rows:,} rows")


def _read_pages(
    request: Request, source: pa.NativeFile, split: _SplitFile, paged: PagedFile, plan: _Plan
) -> Iterator[Block]:
    share = request.share(split.footer.num_rows)
    for group, (start, stop) in enumerate(pairwise(split.starts)):
        if rows := range(max(share.start, start) - start, min(share.stop, stop) - start):
            dictionaries = _dictionaries(request, split.footer.row_group(group), plan)
            batches = paged.batches(source, group, rows, plan.leaves, dictionaries)
            yield from rebatched(batches, plan.paths, start + rows.start)


def _dictionaries(request: Request, group: pq.RowGroupMetaData, plan: _Plan) -> list[int]:
    """The leaves of text that are quicker to read as codes."""
    coded = [leaf for name, leaf in plan.flat.items() if request.kinds[name] <= {Kind.CATEGORY, Kind.ID}]
    texts = [leaf for leaf in coded if plan.schema.column(leaf).physical_type == "BYTE_ARRAY"]
    return [leaf for leaf in texts if group.num_rows >= SAMPLE_ROWS and _has_small_dictionary(group.column(leaf))]


def _has_small_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    if chunk.has_dictionary_page:
        return chunk.data_page_offset - chunk.dictionary_page_offset < _SMALL_DICTIONARY
    return any("DICTIONARY" in name for name in chunk.encodings) and chunk.total_compressed_size < chunk.num_values


def _runs(footer: pq.FileMetaData, groups: range, leaves: list[int]) -> Iterator[range]:
    """The row groups of an object that are fit to be fetched together."""
    start, size = groups.start, 0
    for index in groups:
        group = footer.row_group(index)
        size += sum(group.column(leaf).total_compressed_size for leaf in leaves)
        if size >= _FETCH or index == groups[-1]:
            yield range(start, index + 1)
            start, size = index + 1, 0
