"""64-bit hashes of text, alike in every process."""

import numpy as np
import pyarrow as pa

from daskeval.compiled import kernel, mix
from daskeval.sources.batches import NO_ID
from daskeval.sources.values.buffers import filled, read_only, text_offsets, words_of

_WORD = 8


@kernel
def _hash(offsets: np.ndarray, words: np.ndarray, out: np.ndarray) -> None:
    last = len(words) - 1
    for row in range(len(out)):
        at, end = offsets[row], offsets[row + 1]
        state = np.uint64(end - at) * np.uint64(0xD6E8FEB86659FD93)
        while at < end:
            start = min(at, last)  # the buffer's final bytes are reached through its final word
            word = words[np.uint64(start)] >> np.uint64(8 * (at - start))
            state = mix(state ^ (word << np.uint64(8 * max(at + _WORD - end, 0))))
            at += _WORD
        out[row] = state if end > offsets[row] else np.uint64(1 << 63)


def text_parts(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The int64 offsets of a text array's rows, and the bytes that they point into."""
    data = np.frombuffer(array.buffers()[2] or b"", np.uint8)
    if len(data) <= _WORD:
        data = np.concatenate([data, np.zeros(_WORD + 1, np.uint8)])
    return read_only(text_offsets(array).astype(np.int64, copy=False)), read_only(data)


def hash_texts(array: pa.Array) -> np.ndarray:
    """NO_ID for a null or an empty text."""
    offsets, data = text_parts(array)
    hashes = np.empty(len(array), np.int64)
    _hash(offsets, words_of(data), hashes.view(np.uint64))
    return filled(hashes, array, NO_ID)
