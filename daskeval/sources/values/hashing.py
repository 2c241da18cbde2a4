"""64-bit hashes of text, alike in every process."""

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_ID
from daskeval.compiled import kernel, mix, pooled
from daskeval.sources.values.buffers import WORD, filled, text_bytes, words_of

_LENGTH_FACTOR = 0xD6E8FEB86659FD93  # odd, with well-spread bits


@kernel
def _hash(offsets: np.ndarray, words: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        at = offsets[row]
        end = offsets[row + 1]
        state = np.uint64(end - at) * np.uint64(_LENGTH_FACTOR)
        while at < end:
            surplus_bits = np.uint64(8 * max(at + WORD - end, 0))  # the last word reaches into the next text
            start = min(at, len(words) - 1)  # or would reach past the last one
            word = words[np.uint64(start)] >> np.uint64(8 * (at - start))
            state = mix(state ^ (word << surplus_bits))
            at += WORD
        out[row] = state if end > offsets[row] else np.uint64(NO_ID)


def hash_texts(array: pa.Array) -> np.ndarray:
    """Hash each text. A null or an empty one gets NO_ID."""
    offsets, data = text_bytes(array)
    hashes = pooled(len(array), np.int64)
    _hash(offsets, words_of(data), hashes.view(np.uint64))
    return filled(hashes, array, NO_ID)
