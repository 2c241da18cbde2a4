"""Carries Arrow rows through a shuffle. Each shard's share of a chunk is an Arrow stream, sent as a run of bytes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa

from daskeval.chunks import MAX_CHUNK_BYTES, Chunk
from daskeval.compiled import kernel, mix, pooled
from daskeval.errors import InputError
from daskeval.execution import SENT_ROWS, Shard, check_cancelled
from daskeval.joins.keys import CODE
from daskeval.sources.values.buffers import from_numpy, is_numeric, is_text, stored
from daskeval.tallies import Tally

_BYTES = "bytes"
_STREAM_BYTES = 256 << 10  # enough to hide the Python around a stream
_LEAST_STREAM_BYTES = 16 << 10  # kept even where shards are so many that chunks must outgrow their limit
_MIN_CHUNK_BYTES = 4 << 20
_FRAMING_BYTES = 64  # for the mark that ends a stream, and padding
_ONE_THREAD = {"use_threads": False}


def by_key(batches: Iterable[pa.RecordBatch], shards: int, tally: Tally) -> Iterator[Chunk]:
    """Send each row to the shard of its key."""
    enough = np.clip(shards * _STREAM_BYTES, _MIN_CHUNK_BYTES, max(MAX_CHUNK_BYTES, shards * _LEAST_STREAM_BYTES))
    for group in groups(batches, enough):
        rows = pa.concat_batches(group) if len(group) > 1 else group[0]
        group.clear()
        tally.count(SENT_ROWS, len(rows))
        offsets = np.zeros(shards + 1, np.int64)
        order = pooled(len(rows), np.int32)
        _order_by_shard(stored(rows[CODE]), pooled(len(rows), np.uint16), offsets, order)
        rows = rows.take(from_numpy(order))
        spans = enumerate(pairwise(offsets.tolist()))
        yield to_chunk({shard: rows[start:stop] for shard, (start, stop) in spans if stop > start}, shards)


def to_chunk(batches: Mapping[int, pa.RecordBatch], shards: int) -> Chunk:
    """Send each batch to the shard that it is listed under. They have one schema."""
    framing = sum(batch.schema.serialize().size + _FRAMING_BYTES for batch in islice(batches.values(), 1))
    room = sum(map(pa.ipc.get_record_batch_size, batches.values())) + framing * len(batches)
    data = pooled(room, np.uint8)
    sink = pa.FixedSizeBufferWriter(pa.py_buffer(data))
    options = pa.ipc.IpcWriteOptions(**_ONE_THREAD)
    ends = np.zeros(shards + 1, np.int64)
    for shard in sorted(batches):
        with pa.ipc.new_stream(sink, batches[shard].schema, options=options) as stream:
            stream.write_batch(batches[shard])
        ends[shard + 1] = sink.tell()
    return Chunk(np.maximum.accumulate(ends), {_BYTES: data[: sink.tell()]})


def received(shard: Shard) -> Iterator[pa.RecordBatch]:
    """Yield the batches that were sent to a shard, in order."""
    options = pa.ipc.IpcReadOptions(**_ONE_THREAD)
    for columns in shard.by_chunk():
        streams = pa.BufferReader(pa.py_buffer(columns[_BYTES]))
        while streams.tell() < streams.size():
            yield from pa.ipc.open_stream(streams, options=options)


def concatenated(batches: Sequence[pa.RecordBatch], origin: str) -> pa.RecordBatch:
    """Make one batch of several, in types that hold the values of all. A column that one lacks is null there."""
    if all(batch.schema == batches[0].schema for batch in batches):
        return pa.concat_batches(batches)
    tables = [pa.Table.from_batches([batch]) for batch in batches]
    types: dict[str, set[pa.DataType]] = defaultdict(set)
    for table in tables:
        for field in table.schema:
            types[field.name].add(field.type)
    try:
        tables = [
            table.cast(pa.schema(_widened(field, types[field.name]) for field in table.schema)) for table in tables
        ]
        return pa.concat_batches(pa.concat_tables(tables, promote_options="permissive").to_batches())
    except pa.ArrowException as error:
        raise InputError(f"The files of {origin} disagree on a column's type ({error}). Write them alike.") from None


def _widened(field: pa.Field, types: set[pa.DataType]) -> pa.Field:
    """Make the conversions that Arrow would not: to text beside text, and of booleans to numbers beside numbers."""
    if any(map(is_text, types)) and not is_text(field.type):
        return field.with_type(pa.string())
    if pa.types.is_boolean(field.type) and any(map(is_numeric, types)):
        return field.with_type(pa.int8())
    return field


def groups(batches: Iterable[pa.RecordBatch], enough: int) -> Iterator[list[pa.RecordBatch]]:
    """Yield runs of batches that have one schema, and about so many bytes."""
    group: list[pa.RecordBatch] = []
    nbytes = 0
    for batch in batches:
        check_cancelled()
        if group and (nbytes >= enough or batch.schema != group[0].schema):
            yield group
            group = []
            nbytes = 0
        group.append(batch)
        nbytes += batch.get_total_buffer_size()
    if group:
        yield group


@kernel
def _order_by_shard(codes: np.ndarray, shard_of: np.ndarray, offsets: np.ndarray, order: np.ndarray) -> None:
    """Sort by counting. The top bits of the hash choose the shard, since an index uses the others."""
    shards = np.uint64(len(offsets) - 1)
    for row in range(len(codes)):
        shard_of[row] = (mix(codes[row]) >> np.uint64(48)) * shards >> np.uint64(16)
    for row in range(len(codes)):
        offsets[shard_of[row]] += 1
    for shard in range(1, len(offsets)):
        offsets[shard] += offsets[shard - 1]
    for row in range(len(codes) - 1, -1, -1):  # each offset falls from its shard's end to its start
        place = offsets[shard_of[np.uint64(row)]] - 1
        offsets[shard_of[np.uint64(row)]] = place
        order[np.uint64(place)] = row
