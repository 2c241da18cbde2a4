"""Arrow's extension types, whose storage alone would mislead: UUIDs, and pandas' periods and intervals."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.sources.values.faults import BadValue
from daskeval.spelling import spell_value

_HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_UUID_BYTES = 16
_UUID_FORM = np.frombuffer(b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", np.uint8)
_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}


def unwrap(array: pa.ExtensionArray) -> pa.Array:
    """Give an extension array an ordinary type, in which its values read as they would in a CSV file."""
    name = _type_name(array.type)
    if name == "arrow.uuid":
        return _spell_uuids(array.storage)
    if name == "arrow.bool8":
        return array.storage.cast(pa.bool_())
    if name == "pandas.interval":
        return _spell_intervals(array.storage, _parameter(array.type, "closed"))
    if is_period(array.type):
        periods, rows = _distinct_periods(array)
        return pa.array(list(map(str, periods)), pa.string()).take(rows)
    return array.storage


def is_period(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.BaseExtensionType) and _type_name(kind) == "pandas.period"


def period_starts(array: pa.ExtensionArray) -> pa.Array:
    """Return the timestamp at which each period starts."""
    periods, rows = _distinct_periods(array)
    return pa.array(periods.start_time).take(rows)


def _type_name(kind: pa.BaseExtensionType) -> str:
    """Name a type. The file readers hand over pandas' types as opaque ones, since pandas may not be loaded."""
    return kind.type_name if isinstance(kind, pa.OpaqueType) else kind.extension_name


def _parameter(kind: pa.BaseExtensionType, name: str) -> Any:
    return json.loads(kind.vendor_name)[name] if isinstance(kind, pa.OpaqueType) else getattr(kind, name)


def _spell_uuids(storage: pa.Array) -> pa.Array:
    rows = storage.offset + len(storage)  # buffers ignore a slice's offset
    data = storage.buffers()[1]
    octets = np.frombuffer(data or b"", np.uint8, rows * _UUID_BYTES).reshape(rows, _UUID_BYTES)[storage.offset :]
    places = np.flatnonzero(ord("x") == _UUID_FORM)
    characters = np.full((len(storage), len(_UUID_FORM)), ord("-"), np.uint8)
    characters[:, places[0::2]] = _HEX_DIGITS[octets >> 4]
    characters[:, places[1::2]] = _HEX_DIGITS[octets & 15]
    buffers = [storage.is_valid().buffers()[1], pa.py_buffer(characters)]
    return pa.Array.from_buffers(pa.binary(len(_UUID_FORM)), len(storage), buffers).cast(pa.large_string())


def _distinct_periods(array: pa.ExtensionArray) -> tuple[Any, pa.Array]:
    """Return the distinct periods as a pandas index, and each row's place in it."""
    try:
        import pandas as pd
    except ImportError:
        raise BadValue("holds pandas periods, which only pandas can read. Install pandas.") from None
    ordinals = array.storage.dictionary_encode()
    frequency = _parameter(array.type, "freq")
    try:
        return pd.PeriodIndex.from_ordinals(ordinals.dictionary.to_numpy(), freq=frequency), ordinals.indices
    except ValueError:
        raise BadValue(f"holds periods of {frequency!r}, which pandas does not know. Save them as dates.") from None


def _spell_intervals(storage: pa.StructArray, closed: str) -> pa.Array:
    opening, closing = _BRACKETS[closed]
    left, right = map(_spell_each, storage.flatten())
    return pc.binary_join_element_wise(opening, left, ", ", right, closing, "")


def _spell_each(array: pa.Array) -> pa.Array:
    distinct = array.dictionary_encode()
    return pa.array(map(spell_value, distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)
