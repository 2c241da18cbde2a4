"""What the scanners of text files share: finding the bytes that matter, and copying cells out into Arrow arrays."""

import numpy as np
import pyarrow as pa

from daskeval.compiled import inline, kernel
from daskeval.compiled.instructions import STRIDE, bit_count, item, lowest_bit, matches
from daskeval.sources.values.buffers import words_of

PADDING = STRIDE  # zeros after a chunk, so that it can be read many bytes at a time
_GROUP = 8
_SPACE = ord(" ")


@inline
def trimmed(data: np.ndarray, start: int, end: int) -> tuple[int, int]:
    while item(data, start) <= _SPACE and start < end:
        start += 1
    while start < end and item(data, end - 1) <= _SPACE:
        end -= 1
    return start, end


@kernel
def _mark(data: np.ndarray, members: int, marks: np.ndarray) -> int:
    count = 0
    for start in range(0, len(data) - PADDING, STRIDE):
        mask = matches(data, start, members)
        at, count = count, count + bit_count(mask)
        while mask:
            for _ in range(_GROUP):  # writing too many costs less than a branch that cannot be predicted
                marks[np.uint64(at)] = start + lowest_bit(mask)
                at, mask = at + 1, mask & (mask - 1)
    return count


@kernel
def _measure(lengths: np.ndarray) -> tuple[int, int]:
    """Their sum, and the count of zeros."""
    total = zeros = np.int32(0)
    for row in range(len(lengths)):
        total, zeros = np.int32(total + lengths[row]), np.int32(zeros + (lengths[row] == 0))
    return int(total), int(zeros)


@kernel
def _copy(source: np.ndarray, starts: np.ndarray, lengths: np.ndarray, offsets: np.ndarray, target: np.ndarray) -> None:
    end = offsets[0] = np.uint64(0)
    for row in range(len(starts)):
        at, to, end = np.uint64(starts[row]), end, end + np.uint64(lengths[row])
        offsets[row + 1] = end
        while True:  # what runs over is overwritten by the next cell
            target[to], target[to + np.uint64(8)] = source[at], source[at + np.uint64(8)]
            at, to = at + np.uint64(16), to + np.uint64(16)
            if to >= end:
                break


def find_marks(padded_data: np.ndarray, members: bytes, beyond: int = 0) -> np.ndarray:
    """The offsets of the bytes that are among these, of which there may be eight. `beyond` more mark the padding."""
    marks = np.empty(len(padded_data), np.uint32)
    count = _mark(padded_data, int.from_bytes(members.ljust(8, members[:1])), marks)
    marks[count : count + beyond] = len(padded_data) - PADDING
    return marks[: count + beyond]


def padded(data: bytes) -> np.ndarray:
    """The bytes, with the padding behind them."""
    array = np.zeros(len(data) + PADDING, np.uint8)
    array[: len(data)] = np.frombuffer(data, np.uint8)
    return array


def gather(padded_data: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> pa.Array:
    """Those stretches of the data as strings, with null for an empty one."""
    offsets = np.empty(len(starts) + 1, np.int64)
    size, nulls = _measure(lengths)
    text = np.empty(size + PADDING, np.uint8)
    _copy(words_of(padded_data), starts, lengths, offsets, words_of(text))
    validity = pa.py_buffer(np.packbits(lengths > 0, bitorder="little")) if nulls else None
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.large_string(), len(starts), buffers, nulls)
