"""Where a Parquet file's column chunks lie, straight from the bytes of its footer.

pyarrow tells that too, but a chunk at a time, and it ends the process if a chunk's entry is damaged.
"""

import numpy as np
import pyarrow as pa

from daskeval.compiled import inline, kernel
from daskeval.compiled.instructions import item
from daskeval.sources.formats.thrift import BINARY, BYTE, DOUBLE, FALSE, I16, I64, LIST, LONG_LIST, SET, STRUCT

MAGIC = b"PAR1"
TRAILER = 4 + len(MAGIC)  # after the footer: its size, and the magic

# The columns of the tables that `survey` gives: of footers, and of chunks. `_AT` is where an offset is written.
START, END, SCHEMA_END, ROWS, GROUPS, GROUPS_START, GROUPS_END, WRITER_START, WRITER_END, CHUNKS_END = range(10)
VALUES, BYTES, DATA, DICTIONARY, DATA_AT, DICTIONARY_AT = range(6)

# A place in parquet.thrift is the ids of the fields that lead to it, a byte for each.
_ROWS, _GROUPS, _WRITER, _CHUNK = 0x03, 0x04, 0x06, 0x040103
_VALUES, _BYTES, _DATA, _DICTIONARY = (_CHUNK << 8 | field for field in (5, 7, 9, 11))
_DEEPEST = 16
_SMALLEST_CHUNK = 8  # bytes of a footer


@inline
def varint_at(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = shift = 0
    while at < end and item(data, at) & 0x80:
        value, shift, at = value | (item(data, at) & 0x7F) << (shift & 63), shift + 7, at + 1
    return value | item(data, min(at, end)) << (shift & 63), at + 1


@inline
def _note(place: int, value: int, start: int, end: int, footer: np.ndarray, chunk: np.ndarray) -> None:
    if place == _ROWS:
        footer[ROWS] = value
    elif place == _WRITER:
        footer[WRITER_START], footer[WRITER_END] = start, end
    elif place == _VALUES:
        chunk[VALUES] = value
    elif place == _BYTES:
        chunk[BYTES] = value
    elif place == _DATA:
        chunk[DATA], chunk[DATA_AT] = value, start
    elif place == _DICTIONARY:
        chunk[DICTIONARY], chunk[DICTIONARY_AT] = value, start


@kernel
def _survey(data: np.ndarray, footers: np.ndarray, chunks: np.ndarray, stack: np.ndarray) -> int:
    """Returns how many footers were sound. A level of `stack` is a struct or a list: its place, type and position."""
    count = 0
    for file in range(len(footers)):
        footer, depth = footers[file], 0
        at, end = footer[START], footer[END]
        stack[0, 0] = stack[0, 1] = stack[0, 2] = 0
        while depth >= 0:
            if at >= end or depth >= _DEEPEST or count + 1 >= len(chunks):
                return file
            place, kind = stack[depth, 0], stack[depth, 1]
            if kind:  # of a list's items, of which some are left
                stack[depth, 2] -= 1
                kind = 0 if stack[depth, 2] < 0 else max(kind, BYTE)
            else:
                kind, step, at = item(data, at) & 15, item(data, at) >> 4, at + 1
                if kind and not step:
                    step, at = varint_at(data, at, end)
                    step = (step >> 1) - stack[depth, 2]
                stack[depth, 2] += step
                place = (place & 0xFFFFFFFF) << 8 | min(stack[depth, 2], 0xFF) if kind else place
            start, value = at, 0
            if not kind:
                if place == _GROUPS and depth == 1:
                    footer[GROUPS_END] = at
                depth, count = depth - 1, count + (place == _CHUNK)
            elif kind == STRUCT or LIST <= kind <= SET:
                inner = 0
                if kind != STRUCT:
                    inner, value, at = max(item(data, min(at, end)) & 15, 1), item(data, min(at, end)) >> 4, at + 1
                    if value == LONG_LIST:
                        value, at = varint_at(data, at, end)
                    if place == _GROUPS:
                        footer[GROUPS], footer[GROUPS_START] = value, at
                depth += 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = place, inner, value
            elif I16 <= kind <= I64 or kind == BINARY:
                value, at = varint_at(data, at, end)
                at += min(max(value, 0), end) * (kind == BINARY)
                _note(place, (value >> 1) ^ -(value & 1), start, at, footer, chunks[count])
            elif kind > DOUBLE:
                return file
            elif kind > FALSE:
                at += 8 if kind == DOUBLE else 1
            if place == _ROWS:
                footer[SCHEMA_END] = start
        footer[CHUNKS_END] = count
    return len(footers)


def survey(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tables of the footers at these places, each of which has its trailer behind it, and of all their chunks."""
    footers = np.zeros((len(starts), CHUNKS_END + 1), np.int64)
    footers[:, START], footers[:, END] = starts, ends
    chunks = np.zeros((int((ends - starts).sum()) // _SMALLEST_CHUNK + 2, DICTIONARY_AT + 1), np.int64)
    if _survey(data, footers, chunks, np.empty((_DEEPEST + 1, 3), np.int64)) < len(footers):
        raise pa.ArrowInvalid("its footer cannot be read")
    return footers, chunks[: footers[-1, CHUNKS_END]]


def chunk_starts(chunks: np.ndarray) -> np.ndarray:
    data, dictionary = chunks[..., DATA], chunks[..., DICTIONARY]
    return np.where((dictionary > 0) & (dictionary < data), dictionary, data)


def read_footer(source: pa.NativeFile) -> bytes:
    """With its trailer."""
    size = int.from_bytes(source.read_at(4, source.size() - TRAILER), "little") + TRAILER
    return source.read_at(size, source.size() - size)


def read_chunks(source: pa.NativeFile, groups: int, leaves: int) -> np.ndarray:
    """Of a file that pyarrow has opened: (groups, leaves, facts)."""
    data = np.frombuffer(read_footer(source), np.uint8)
    _, chunks = survey(data, np.array([0]), np.array([len(data) - TRAILER]))
    if len(chunks) != groups * leaves:
        raise pa.ArrowInvalid("its footer lacks some columns")
    return chunks.reshape(groups, leaves, -1)
