"""What the scanners of text files share: finding the bytes that matter, and copying cells out into Arrow arrays."""

import numpy as np
import pyarrow as pa

from daskeval.compiled import kernel
from daskeval.compiled.instructions import STRIDE, bit_count, lowest_bit, matches
from daskeval.sources.values.buffers import words_of

PADDING = STRIDE  # zeros after a chunk, so that it can be read many bytes at a time
_GROUP = 8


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


def find_marks(padded_data: np.ndarray, members: bytes) -> np.ndarray:
    """The offsets of the bytes that are among these, of which there may be eight."""
    marks = np.empty(len(padded_data), np.uint32)
    return marks[: _mark(padded_data, int.from_bytes(members.ljust(8, members[:1])), marks)]


def padded(data: bytes) -> np.ndarray:
    """The bytes, with the padding behind them."""
    array = np.zeros(len(data) + PADDING, np.uint8)
    array[: len(data)] = np.frombuffer(data, np.uint8)
    return array


def gather(padded_data: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> pa.Array:
    """Those stretches of the data as strings, with null for an empty one."""
    offsets = np.empty(len(starts) + 1, np.int64)
    text = np.empty(int(lengths.sum(dtype=np.int32)) + PADDING, np.uint8)
    _copy(words_of(padded_data), starts, lengths, offsets, words_of(text))
    validity = None if lengths.all() else pa.py_buffer(np.packbits(lengths > 0, bitorder="little"))
    return pa.Array.from_buffers(pa.large_string(), len(starts), [validity, pa.py_buffer(offsets), pa.py_buffer(text)])
