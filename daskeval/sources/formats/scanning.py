"""Fast searches through raw text, and copies of stretches of it into Arrow arrays."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daskeval.compiled import inline, kernel, pooled
from daskeval.compiled.instructions import STRIDE, bit_count, item, lowest_bit, matches
from daskeval.sources.values.buffers import WORD, words_of

SPACE, NEWLINE, RETURN, QUOTE, BACKSLASH = b' \n\r"\\'

_PADDING = STRIDE
_MARKS_AT_ONCE = 8


class PaddedBytes(NamedTuple):
    """These bytes have zeros behind them, so that kernels can read many at a time without looking for the end.

    Arrow owns the memory. Its I/O thread may be the last to let go of it, and must not need Python to free it.
    """

    buffer: pa.Buffer
    padded: np.ndarray

    @property
    def data(self) -> np.ndarray:
        return self.padded[:-_PADDING]

    @staticmethod
    def allocate(size: int) -> "PaddedBytes":
        buffer = pa.allocate_buffer(size + _PADDING)
        return PaddedBytes(buffer, np.frombuffer(buffer, np.uint8)).shortened(size)

    @staticmethod
    def of(data: bytes | np.ndarray) -> "PaddedBytes":
        copy = PaddedBytes.allocate(len(data))
        copy.data[:] = np.frombuffer(data, np.uint8)
        return copy

    def prefix(self, size: int) -> "PaddedBytes":
        """View the first bytes. Their padding is whatever follows them, so it is not for `find_marks`."""
        return PaddedBytes(self.buffer[:size], self.padded[: size + _PADDING])

    def shortened(self, size: int) -> "PaddedBytes":
        """Keep the first bytes, and overwrite those after them with padding."""
        self.padded[size : size + _PADDING] = 0
        return self.prefix(size)


@inline
def is_line_end(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == RETURN)


@kernel
def line_start(data: np.ndarray, at: int) -> int:
    """Return the offset after the last line end that lies before `at`, or 0."""
    while at > 0 and not is_line_end(item(data, at - 1)):
        at -= 1
    return at


@inline
def trimmed(data: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Leave white space out of a stretch."""
    while item(data, start) <= SPACE and start < end:
        start += 1
    while start < end and item(data, end - 1) <= SPACE:
        end -= 1
    return start, end


@kernel
def _mark(padded: np.ndarray, members: int, marks: np.ndarray) -> int:
    count = 0
    for start in range(0, len(padded) - _PADDING, STRIDE):
        mask = matches(padded, start, members)
        at = count
        count += bit_count(mask)
        while mask:
            for _ in range(_MARKS_AT_ONCE):  # writing too many costs less than a branch that cannot be predicted
                marks[np.uint64(at)] = start + lowest_bit(mask)
                at += 1
                mask &= mask - 1
    return count


def find_marks(content: PaddedBytes, members: bytes, beyond: int = 0) -> np.ndarray:
    """Find the offsets of up to eight kinds of byte. `beyond` more marks are added, which point at the padding."""
    marks = pooled(len(content.padded), np.uint32)
    count = _mark(content.padded, int.from_bytes(members.ljust(8, members[:1])), marks)
    marks[count : count + beyond] = len(content.data)
    return marks[: count + beyond]


@kernel
def _copy(source: np.ndarray, starts: np.ndarray, lengths: np.ndarray, offsets: np.ndarray, target: np.ndarray) -> None:
    """Copy stretches end to end, two words at a time. What runs over is overwritten by the next stretch."""
    word = np.uint64(WORD)
    end = np.uint64(0)
    offsets[0] = 0
    for row in range(len(starts)):
        at = np.uint64(starts[row])
        to = end
        end += np.uint64(lengths[row])
        offsets[row + 1] = end
        while True:
            target[to] = source[at]
            target[to + word] = source[at + word]
            at += word + word
            to += word + word
            if to >= end:
                break


def gather(content: PaddedBytes, starts: np.ndarray, lengths: np.ndarray) -> pa.Array:
    """Copy stretches of text into an array of strings, with null for an empty one."""
    offsets = pooled(len(starts) + 1, np.int64)
    text = pooled(int(lengths.sum()) + _PADDING, np.uint8)
    _copy(words_of(content.padded), starts, lengths, offsets, words_of(text))
    validity = None if lengths.all() else pa.py_buffer(np.packbits(lengths > 0, bitorder="little"))
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.large_string(), len(starts), buffers)
