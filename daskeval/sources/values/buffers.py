"""Moves data between Arrow and NumPy through their buffers, because pyarrow's own conversions import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.compiled import kernel, pooled
from daskeval.compiled.instructions import item, lowest_bit
from daskeval.sources.values.extensions import is_period, unwrap

_DTYPES = {
    pa.from_numpy_dtype(dtype).id: dtype
    for dtype in map(np.dtype, ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"))
}
_TEXTS = {kind.id for kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())}
WORD = 8  # bytes


def is_numeric(kind: pa.DataType) -> bool:
    return kind.id in _DTYPES


def is_text(kind: pa.DataType) -> bool:
    return kind.id in _TEXTS


def read_only(values: np.ndarray) -> np.ndarray:
    values.flags.writeable = False
    return values


def stored(array: pa.Array, dtype: Any = None, extra: int = 0) -> np.ndarray:
    """Return a read-only view of an array's values, or of its offsets. Null rows hold anything."""
    dtype = _DTYPES[array.type.id] if dtype is None else np.dtype(dtype)
    buffer = array.buffers()[1]
    if not len(array) or buffer is None:
        return read_only(np.zeros(len(array) + extra, dtype))
    return read_only(np.frombuffer(buffer, dtype, len(array) + extra, array.offset * dtype.itemsize))


def _bits(buffer: pa.Buffer, offset: int, count: int) -> np.ndarray:
    packed = np.frombuffer(buffer, np.uint8)[offset // 8 :]
    return np.unpackbits(packed, count=offset % 8 + count, bitorder="little")[offset % 8 :].view(bool)


def flags(array: pa.Array) -> np.ndarray:
    """Return a boolean array's values, with False for null."""
    if not len(array):
        return np.zeros(0, bool)
    values = _bits(array.buffers()[1], array.offset, len(array))
    return values & present(array) if array.null_count else values


def present(array: pa.Array) -> np.ndarray:
    """Tell which rows are not null."""
    if array.null_count in (0, len(array)):
        return np.full(len(array), not array.null_count)
    return _bits(array.buffers()[0], array.offset, len(array))


@kernel
def _find_zeros(bits: np.ndarray, first: int, count: int, rows: np.ndarray) -> None:
    """Fill `rows` with the places of the zeros among `count` bits, counted from bit `first`."""
    found = 0
    for start in range(first // 64 * 64, first + count, 64):
        word = 0
        for byte in range(min(WORD, len(bits) - start // 8)):
            word |= item(bits, start // 8 + byte) << 8 * byte
        zeros = ~word & (-1 << max(first - start, 0))
        while zeros and found < len(rows):
            rows[found] = start - first + lowest_bit(zeros)
            found += 1
            zeros &= zeros - 1


def filled(values: np.ndarray, array: pa.Array, filler: Any) -> np.ndarray:
    """Return `values`, with the filler in the rows where `array` is null."""
    if not array.null_count:
        return values
    if array.null_count == len(array):
        return np.full_like(values, filler)
    nulls = np.empty(array.null_count, np.int64)
    _find_zeros(np.frombuffer(array.buffers()[0], np.uint8), array.offset, len(array), nulls)
    copy = pooled(len(values), values.dtype)
    copy[:] = values
    copy[nulls] = filler
    return copy


def from_numpy(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Wrap numbers or booleans as an Arrow array, without a copy where they are contiguous."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(data)])


def from_texts(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    validity = np.packbits(np.array([text is not None for text in texts], bool), bitorder="little")
    buffers = [pa.py_buffer(part) for part in (validity, offsets, b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def text_bytes(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return a text array's int64 offsets, and the bytes that they point into, which are a word at least."""
    is_large = array.type in (pa.large_string(), pa.large_binary())
    offsets = stored(array, np.int64 if is_large else np.int32, extra=1).astype(np.int64, copy=False)
    data = np.frombuffer(array.buffers()[2] or b"", np.uint8)
    return offsets, data if len(data) >= WORD else np.pad(data, (0, WORD))


def text_parts(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the same with a word to spare behind the last text, which may take a copy."""
    offsets, data = text_bytes(array)
    if len(data) < offsets[-1] + WORD:
        data = np.concatenate([data[offsets[0] :], np.zeros(WORD, np.uint8)])
        offsets = offsets - offsets[0]
    return offsets, data


def words_of(data: np.ndarray) -> np.ndarray:
    """View bytes so that a 64-bit word starts at every one of them."""
    return np.ndarray((len(data) - WORD + 1,), np.uint64, data, strides=(1,))


@kernel
def _gather(values: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for place in range(len(rows)):
        out[place] = values[np.uint64(rows[place])]


def gathered(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `values[rows]`, several times as fast as NumPy does. Every row must be in range."""
    out = pooled(len(rows), values.dtype)
    _gather(values, rows, out)
    return out


def taken(array: pa.Array, rows: np.ndarray) -> pa.Array:
    """Return the values in these rows, which must all be in range."""
    if isinstance(array, pa.DictionaryArray):
        return pa.DictionaryArray.from_arrays(taken(array.indices, rows), array.dictionary, safe=False)
    if is_numeric(array.type) and not array.null_count:
        bits = stored(array, f"u{array.type.byte_width}")
        return from_numpy(gathered(bits, rows)).view(array.type)
    if not is_period(array.type):
        array = plain(array)  # Arrow cannot take rows from views or runs
    return array.take(from_numpy(rows))


def python_values(array: pa.Array, rows: np.ndarray) -> list[Any]:
    return array.take(from_numpy(rows)).to_pylist()


def plain(array: pa.Array) -> pa.Array:
    """Return the same values without a wrapper: no dictionary, extension, run lengths or views."""
    kind = array.type
    if kind.id in _DTYPES or kind.id in _TEXTS:
        return array
    if isinstance(kind, pa.BaseExtensionType):
        return plain(unwrap(array))
    if pa.types.is_dictionary(kind):
        return plain(array.dictionary).take(array.indices)
    if pa.types.is_run_end_encoded(kind):
        return plain(pc.run_end_decode(array))
    if pa.types.is_string_view(kind):
        return array.cast(pa.large_string())
    if pa.types.is_binary_view(kind) or pa.types.is_fixed_size_binary(kind):
        return array.cast(pa.large_binary())
    return array
