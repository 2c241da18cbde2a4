"""Many small Parquet files as one, since opening a file costs Arrow several times what a small row group does.

The files are laid end to end, under one footer that lists the row groups of all.
"""

import os
import re
from base64 import b64decode
from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from daskeval.compiled import inline, kernel
from daskeval.sources.files import File
from daskeval.sources.formats import footers
from daskeval.sources.formats.footers import (
    CHUNKS_END,
    DATA,
    DATA_AT,
    GROUPS_END,
    GROUPS_START,
    MAGIC,
    TRAILER,
    varint_at,
)
from daskeval.sources.formats.thrift import BINARY, LIST, LONG_LIST, STRUCT, varint
from daskeval.sources.names import dotted, field_paths, matching

_GROWTH = 16  # bytes by which a chunk's two offsets may lengthen
_ARROW_SCHEMA = re.compile(rb"ARROW:schema\x18[\x80-\xff]*[\0-\x7f]([^\0]*)")  # the key, a size, and the value


@inline
def _copy(data: np.ndarray, start: int, end: int, out: np.ndarray, to: int) -> int:
    for at in range(end - start):
        out[np.uint64(to + at)] = data[np.uint64(start + at)]
    return to + end - start


@kernel
def _list_groups(data: np.ndarray, starts: np.ndarray, files: np.ndarray, chunks: np.ndarray, out: np.ndarray) -> int:
    """Copy the footers' row groups, with each offset moved by its file's start. Returns their size."""
    to = first = 0
    for file in range(len(files)):
        at, end = files[file, GROUPS_START], files[file, GROUPS_END]
        for chunk in range(first, files[file, CHUNKS_END]):
            for which in range(2):  # of the data, and of the dictionary
                if chunks[chunk, DATA + which] > 0 and at <= chunks[chunk, DATA_AT + which] < end:
                    to = _copy(data, at, chunks[chunk, DATA_AT + which], out, to)
                    _, at = varint_at(data, chunks[chunk, DATA_AT + which], end)
                    value = 2 * (chunks[chunk, DATA + which] + starts[file])
                    while value:
                        out[to] = value & 0x7F | (value > 0x7F) << 7
                        to, value = to + 1, value >> 7
        to, first = _copy(data, at, end, out, to), files[file, CHUNKS_END]
    return to


def _load(files: Sequence[File]) -> bytes | None:
    contents = []
    for location, size, modified in files:
        descriptor = os.open(location, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            content, now = os.read(descriptor, size + 1), os.fstat(descriptor)
        finally:
            os.close(descriptor)
        if len(content) != size or now.st_mtime_ns != modified or size < TRAILER or not content.endswith(MAGIC):
            return None
        contents.append(content)
    return b"".join(contents)


def bundled(files: Sequence[File], wanted: Collection[str]) -> pa.Buffer | None:
    """Of files on a disk. None unless all are sound, have one schema and writer, and can do without their metadata."""
    with suppress(OSError, ValueError, pa.ArrowException):  # reading them one by one will say what is wrong
        content = _load(files)
        return _under_one_footer(content, np.array([file.size for file in files]), wanted) if content else None
    return None


def _under_one_footer(content: bytes, sizes: np.ndarray, wanted: Collection[str]) -> pa.Buffer | None:
    data = np.frombuffer(content, np.uint8)
    ends = np.cumsum(sizes) - TRAILER
    starts, footer_starts = ends + TRAILER - sizes, ends - data[ends[:, None] + np.arange(4)].view("<u4")[:, 0]
    if (footer_starts < starts).any():
        return None
    found, chunks = footers.survey(data, footer_starts, ends)
    spans = found[:, [footers.START, footers.SCHEMA_END, footers.WRITER_START, footers.WRITER_END]].tolist()
    (schema, writer), *others = {(content[a:b], content[c:d]) for a, b, c, d in spans}
    room = np.repeat(footer_starts - starts, np.diff(found[:, CHUNKS_END], prepend=0))
    if others or not _are_sound(chunks, room) or found[:, footers.ROWS].min() < 0:
        return None
    metadata = {content[start:end] for start, end in found[:, [GROUPS_END, footers.END]].tolist()}
    if any(_hides_durations(each, wanted) for each in metadata):
        return None
    groups = np.empty(int((ends - footer_starts).sum()) + _GROWTH * len(chunks), np.uint8)
    footer: list[bytes] = [
        schema,  # which ends with the heading of the next field
        varint(2 * sum(found[:, footers.ROWS].tolist())),
        bytes([1 << 4 | LIST, LONG_LIST << 4 | STRUCT]) + varint(sum(found[:, footers.GROUPS].tolist())),
        groups[: _list_groups(data, starts, found, chunks, groups)].tobytes(),
        writer and bytes([2 << 4 | BINARY]) + writer,
        b"\0",
    ]
    return pa.py_buffer(b"".join([content, *footer, sum(map(len, footer)).to_bytes(4, "little"), MAGIC]))


def _hides_durations(metadata: bytes, wanted: Collection[str]) -> bool:
    """Parquet stores them as bare integers, so only Arrow's schema, in a file's metadata, tells what they are."""
    if not (stored := _ARROW_SCHEMA.search(metadata)):
        return False
    schema = pa.ipc.read_schema(pa.py_buffer(b64decode(stored[1])))
    fields = [schema.field(index) for index, kind in enumerate(schema.types) if "duration" in str(kind)]
    return bool(fields) and any(matching(name, dotted(field_paths(pa.schema(fields)))) for name in wanted)


def _are_sound(chunks: np.ndarray, room: np.ndarray) -> bool:
    """Whether each lies within its own file, so that damage cannot lead to a neighbour's rows."""
    first, size, data, dictionary = footers.chunk_starts(chunks), *chunks[:, [footers.BYTES, DATA, DATA + 1]].T
    is_inside = (first > 0) & (size <= room - first) & (data <= room) & (dictionary <= room)
    is_in_order = (dictionary <= 0) | (chunks[:, DATA_AT] < chunks[:, DATA_AT + 1])
    return bool(((is_inside & is_in_order) | (chunks[:, footers.VALUES] == 0)).all())
