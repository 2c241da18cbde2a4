"""Parquet files. Arrow decodes only the wanted columns, a batch at a time."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from daskeval.batches import Kind
from daskeval.sources.blocks import BATCH_ROWS, FEW_ROWS, Block, batch_rows
from daskeval.sources.formats.footer import SEAM, Footer, chunk_start, dictionary_bytes, open_parquet, spare_bytes
from daskeval.sources.formats.ranges import ranges_of
from daskeval.sources.formats.request import Request, ValueRanges
from daskeval.sources.names import FieldPath, Heading, column_at, field_at
from daskeval.sources.sizing import concatenated, rebatched
from daskeval.sources.source import SAMPLE_ROWS

_GIANT_GROUP = 1 << 21  # rows
_FIRST_PAGES = 2 << 20  # bytes of a column chunk that usually hold a sample
_TEXT_BATCH = 32 << 20  # bytes
_SMALL_DICTIONARY = 16 << 10  # Arrow copies a dictionary into every batch, so a large one is slower than plain text
_SMALL_FILE_ROWS = 1 << 16
_JOINED_BYTES = 8 << 20
_SEARCHED_WHOLE = 64 << 10  # bytes that are searched sooner than a footer can be asked where to search


class _Projection(NamedTuple):
    """A projection says where the wanted columns are, in files of one schema."""

    paths: dict[str, FieldPath]
    leaves: list[int]  # the stored columns that make them up
    lists: list[int]  # the leaves that have several values in a row
    texts: list[int]  # the leaves that hold text
    categories: list[int]  # those of the texts that are whole columns, wanted only as classes, slices or ids


def heading(request: Request) -> Heading:
    with request.open() as source:
        return Heading.of(open_parquet(source).schema_arrow)


def blocks(request: Request) -> Iterator[Block]:
    with request.open() as source:
        if request.parts > 1:
            footer = Footer.shared(request, source)
            reader = open_parquet(source, metadata=footer.metadata)
        else:
            reader = open_parquet(source)
            footer = Footer(reader.metadata, request.size)
        try:
            yield from _part_blocks(request, source, reader, footer)
        except (OSError, pa.ArrowException):
            _refuse_joined(request, source, footer)  # which is the better explanation
            raise
        if request.part == 0:  # only now, since it is all but free once the last chunk has been decoded
            _refuse_joined(request, source, footer)


def _refuse_joined(request: Request, source: pa.NativeFile, footer: Footer) -> None:
    if footer.follows_another_file(source):
        raise request.concatenated_files("Parquet")


def _part_blocks(request: Request, source: pa.NativeFile, reader: pq.ParquetReader, footer: Footer) -> Iterator[Block]:
    rows = _share_of_rows(request, footer)
    if rows:
        projection = _projection(request, reader)
        batches = chain.from_iterable(
            _trimmed(_batches(request, source, reader, footer, groups, projection), footer, groups, rows)
            for groups in _worth_reading(request, reader, footer, footer.groups_with(rows), projection)
        )
        # Skipped rows take no place, just as rejected ones take none.
        yield from rebatched(batches, projection.paths, rows.start)


class SmallFiles:
    """Reads small files that have the same columns into one block, with far less work for each than `blocks` does."""

    def __init__(self, request: Request) -> None:
        self._request = request  # for the first file
        self._tables: list[pa.Table] = []
        self._bytes = 0
        self._rows = 0

    def add(self, content: bytes) -> int | None:
        """Read a file and return its count of rows, or None if it must wait for another block."""
        if self._rows >= BATCH_ROWS or self._bytes >= _JOINED_BYTES:
            return None
        reader = open_parquet(pa.BufferReader(content), buffer_size=0)
        rows = reader.metadata.num_rows
        if rows > _SMALL_FILE_ROWS:
            return None
        if not self._tables:
            self._projection = _projection(self._request, reader)
            self._stored = reader.column_paths
        elif reader.column_paths != self._stored:
            return None
        table = reader.read_all(self._projection.leaves, use_threads=False)
        _check_rows(table.num_rows, rows)
        if self._may_be_joined(content, reader.metadata):
            return None
        if self._tables and not _have_same_types(table.schema, self._tables[0].schema):
            return None
        self._tables.append(table)
        self._bytes += table.get_total_buffer_size()
        self._rows += rows
        return rows

    def _may_be_joined(self, content: bytes, metadata: pq.FileMetaData) -> bool:
        """Look for a seam in a file that has been read, which shows that the entries of its wanted chunks are sound."""
        stop = len(content)
        if stop > _SEARCHED_WHOLE and metadata.num_rows:
            last_group = metadata.row_group(metadata.num_row_groups - 1)
            chunks = [last_group.column(leaf) for leaf in self._projection.leaves[-1:]]
            stop = spare_bytes(metadata, len(content), chunks) + len(SEAM)
        return content.rfind(SEAM, 0, stop) >= 0

    def block(self) -> Block:
        table = pa.concat_tables(self._tables)
        arrays = [concatenated(column.chunks) for column in table.columns]
        fields = [field.with_type(array.type) for field, array in zip(table.schema, arrays, strict=True)]
        batch = pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))
        return Block(self._rows, {name: column_at(batch, path) for name, path in self._projection.paths.items()}, 0)


def _have_same_types(one: pa.Schema, other: pa.Schema) -> bool:
    """Compare the notes on the fields too, which tell a period from an integer, but not the notes on the files."""
    return one.remove_metadata().equals(other.remove_metadata(), check_metadata=True)


def _check_rows(decoded: int, expected: int) -> None:
    """Refuse a file in which a column ended early, since its values may have been paired with the wrong rows."""
    if decoded != expected:
        raise pa.ArrowInvalid(f"its pages hold {decoded:,} rows where its footer counts {expected:,}")


def _share_of_rows(request: Request, footer: Footer) -> range:
    """Return this part's rows, which are whole row groups unless those are giant and too few to go round.

    Arrow decodes a row group from its start only. On a disk that is quick enough to share one between two cores.
    """
    cuts = footer.starts
    groups = len(cuts) - 1
    if groups < request.parts and cuts[-1] > groups * _GIANT_GROUP and not request.expect:
        middles = [(start + stop) // 2 for start, stop in pairwise(cuts)]
        cuts = sorted(cuts + middles)
    share = request.share(len(cuts) - 1)
    return range(cuts[share.start], cuts[share.stop])


def _worth_reading(
    request: Request, reader: pq.ParquetReader, footer: Footer, groups: range, projection: _Projection
) -> list[range]:
    """Return the runs of these row groups that the conditions do not rule out."""
    if request.group_test is None:
        return [groups]
    leaves = {tuple(path): leaf for leaf, path in enumerate(reader.column_paths)}

    @cache
    def ranges(name: str) -> ValueRanges | None:
        path = projection.paths.get(name)
        if path not in leaves or leaves[path] in projection.lists:
            return None
        field = field_at(reader.schema_arrow, path)
        is_extension = b"ARROW:extension:name" in (field.metadata or {})
        return None if is_extension else ranges_of(footer, groups, leaves[path], field.type)

    is_wanted = request.group_test(ranges, len(groups))
    edges = groups.start + np.flatnonzero(np.diff(is_wanted, prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _trimmed(batches: Iterator[pa.RecordBatch], footer: Footer, groups: range, rows: range) -> Iterator[pa.RecordBatch]:
    """Keep these rows of the groups' batches. The part that has a group's last rows reads on, to check its count."""
    start = footer.starts[groups.start]
    for batch in batches:
        yield batch[max(rows.start - start, 0) : rows.stop - start]
        start += batch.num_rows
        if rows.stop <= start and rows.stop < footer.starts[groups.stop]:
            return


def _projection(request: Request, reader: pq.ParquetReader) -> _Projection:
    """Find the wanted columns, unless the partition's previous file had the same schema."""
    # `metadata.schema` would make a cycle, which keeps a footer of many megabytes until Python next collects garbage.
    schema = pq.ParquetSchema(reader.metadata)
    question = (schema, reader.column_paths, list(request.kinds), request.optional, request.ids)
    previous_question, projection = request.memory.get("parquet", (None, None))
    if question != previous_question:
        projection = _project(request, reader, schema)
        request.memory["parquet"] = question, projection
    return projection


def _project(request: Request, reader: pq.ParquetReader, schema: pq.ParquetSchema) -> _Projection:
    paths = request.paths_in(reader.schema_arrow)
    wanted = set(paths.values())
    leaf_paths = list(map(tuple, reader.column_paths))
    leaves = [leaf for leaf, path in enumerate(leaf_paths) if not wanted.isdisjoint(_prefixes(path))]
    lists = [leaf for leaf in leaves if schema.column(leaf).max_repetition_level]
    texts = [leaf for leaf in leaves if schema.column(leaf).physical_type == "BYTE_ARRAY"]
    coded = {path for name, path in paths.items() if len(path) == 1 and request.kinds[name] <= {Kind.CATEGORY, Kind.ID}}
    categories = [leaf for leaf in texts if leaf_paths[leaf] in coded and leaf not in lists]
    return _Projection(paths, leaves, lists, texts, categories)


def _prefixes(path: FieldPath) -> list[FieldPath]:
    return [path[:length] for length in range(1, len(path) + 1)]


def _batches(
    request: Request,
    source: pa.NativeFile,
    reader: pq.ParquetReader,
    footer: Footer,
    groups: range,
    projection: _Projection,
) -> Iterator[pa.RecordBatch]:
    """Decode some row groups in batches that stay small, however long their lists and texts are."""
    dictionaries = _small_dictionaries(footer, groups, projection)
    if request.expect:
        request.expect(_byte_ranges(request, footer, groups, projection))
    if request.expect and not request.is_sample:  # whole chunks have been fetched, and need not be copied
        reader = open_parquet(source, buffer_size=0, metadata=footer.metadata, read_dictionary=dictionaries)
    elif dictionaries:
        reader = open_parquet(source, metadata=footer.metadata, read_dictionary=dictionaries)

    size = batch_rows(_values_per_row(footer, groups, projection), len(projection.leaves))
    size = min(size, FEW_ROWS if request.is_sample else BATCH_ROWS)
    has_text = len(projection.texts) > len(dictionaries)
    first_size = min(size, FEW_ROWS) if has_text else size  # only reading shows how long the texts are
    rows = 0
    for batch in reader.iter_batches(first_size, list(groups), column_indices=projection.leaves, use_threads=False):
        rows += batch.num_rows
        if has_text:
            reader.set_batch_size(min(size - rows % size, _rows_that_fit(batch)))  # back in step with the row groups
        yield batch
    _check_rows(rows, footer.rows(groups))
    footer.trust(groups, projection.leaves)


def _values_per_row(footer: Footer, groups: range, projection: _Projection) -> float:
    single = len(projection.leaves) - len(projection.lists)
    if not projection.lists:
        return single
    return single + sum(chunk.num_values for chunk in footer.chunks(groups, projection.lists)) / footer.rows(groups)


def _rows_that_fit(batch: pa.RecordBatch) -> int:
    """Return how many rows like these fill a batch. A dictionary does not count, as it is as large for few rows."""
    size = sum(column.nbytes for column in batch.columns if "dictionary<" not in str(column.type))
    return _TEXT_BATCH * batch.num_rows // max(size, 1) + 1


def _byte_ranges(request: Request, footer: Footer, groups: range, projection: _Projection) -> Iterator[range]:
    """Yield the bytes that reading these row groups will take from the file."""
    longest = request.size
    if request.is_sample:
        groups = groups[: bisect_left(footer.starts, FEW_ROWS)]
        longest = _FIRST_PAGES
    for chunk in footer.chunks(groups, projection.leaves):
        start = chunk_start(chunk)
        yield range(start, start + min(chunk.total_compressed_size, longest))


def _small_dictionaries(footer: Footer, groups: range, projection: _Projection) -> list[int]:
    """Return the leaves of text that are quicker to read as codes."""
    if not projection.categories or footer.rows(groups[:1]) < SAMPLE_ROWS:
        return []
    chunks = footer.chunks(groups[:1], projection.categories)
    return [leaf for leaf, chunk in zip(projection.categories, chunks, strict=True) if _has_small_dictionary(chunk)]


def _has_small_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    size = dictionary_bytes(chunk)
    if size:
        return size < _SMALL_DICTIONARY
    return chunk.total_compressed_size < chunk.num_values  # only codes take less than a byte each
