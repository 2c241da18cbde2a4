"""Makes one key of a row's key columns, and spells it for a message."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import NO_TIME, Column, Keys, Kind
from daskeval.record import Record
from daskeval.sources.values.buffers import from_numpy, stored
from daskeval.sources.values.hashing import hash_texts
from daskeval.sources.values.keys import NANOSECONDS

# The columns in which keys travel.
CODE = "code"
TEXT = "text"

# UTF-8 has neither of these bytes, so only binary ids need escaping.
_SEPARATOR = b"\xff"
_ESCAPES = ((b"\xfe", b"\xfe\x00"), (_SEPARATOR, b"\xfe\x01"))
_BYTES = pa.large_binary()


class KeyColumns(Record):
    """The columns that make up the key on one side of a join."""

    columns: tuple[Column, ...]  # read as keys or, where the other side has typed times, as times
    are_times: tuple[bool, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def null_spelling(self) -> str:
        return f"a null {' or '.join(self.names)}"

    def keys(self, values: Mapping[Column, Any]) -> Keys:
        """Return each row's key, from a batch's columns."""
        parts = [_of_times(values[each]) if each.kind is Kind.TIME else values[each] for each in self.columns]
        return parts[0] if len(parts) == 1 else _combined(parts)

    def spelt(self, keys: Keys, row: int) -> str:
        """Write a row's key as `id = 7` or `(query, item) = (7, 'a')`."""
        if keys.is_null is not None and keys.is_null[row]:
            return self.null_spelling
        text = None if keys.texts is None else keys.texts[row : row + 1].cast(_BYTES)[0].as_py()
        parts = [str(keys.codes[row]).encode()] if text is None else [text]
        if len(self.columns) > 1:
            parts = parts[0].split(_SEPARATOR)
        values = ", ".join(map(_spelt_part, parts, self.are_times))
        return f"{self.names[0]} = {values}" if len(parts) == 1 else f"({', '.join(self.names)}) = ({values})"


def as_columns(keys: Keys) -> dict[str, pa.Array]:
    """Return the columns in which keys travel."""
    columns = {CODE: from_numpy(keys.codes)}
    if keys.texts is not None:
        is_large = keys.texts.type in (pa.large_string(), pa.large_binary())
        columns[TEXT] = keys.texts.view(_BYTES if is_large else pa.binary())
    return columns


def without_nulls(rows: pa.RecordBatch, is_null: np.ndarray | None) -> pa.RecordBatch:
    return rows if is_null is None else rows.filter(from_numpy(~is_null))


def keys_in(rows: pa.RecordBatch) -> Keys:
    """Undo `as_columns`."""
    return Keys(stored(rows[CODE]), rows[TEXT] if TEXT in rows.schema.names else None)


def _of_times(times: np.ndarray) -> Keys:
    return Keys(times * NANOSECONDS, None, times == NO_TIME)


def _combined(parts: Sequence[Keys]) -> Keys:
    separator = _scalar(_SEPARATOR)
    texts = pc.binary_join_element_wise(*map(_as_bytes, parts), separator)
    nulls = [part.is_null for part in parts if part.is_null is not None]
    return Keys(hash_texts(texts), texts, np.logical_or.reduce(nulls) if nulls else None)


def _as_bytes(keys: Keys) -> pa.Array:
    """Spell each key in bytes that hold no separator."""
    texts = keys.texts
    if texts is not None and texts.type in (pa.binary(), _BYTES):
        for plain, escaped in _ESCAPES:
            texts = pc.replace_substring(texts, plain, escaped)
    if texts is not None and not texts.null_count:
        return texts.cast(_BYTES)
    numerals = from_numpy(keys.codes).cast(pa.large_string()).cast(_BYTES)
    return numerals if texts is None else pc.coalesce(texts.cast(_BYTES), numerals)


def _scalar(value: bytes) -> pa.Scalar:
    """Make a scalar without `pa.scalar`, which imports pandas."""
    offsets = pa.py_buffer(np.array([0, len(value)], np.int64))
    return pa.Array.from_buffers(_BYTES, 1, [None, offsets, pa.py_buffer(value)])[0]


def _spelt_part(part: bytes, is_time: bool) -> str:
    text = part.decode(errors="backslashreplace")
    is_integer = text.removeprefix("-").isdecimal() and str(int(text)) == text
    if is_time and is_integer:
        return str(np.datetime_as_string(np.datetime64(int(text), "ns"), "auto"))
    return text if is_integer else f"{text!r:.80}"
