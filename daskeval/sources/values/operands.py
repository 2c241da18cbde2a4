"""Columns as the operands of SQL, alike from every format: NaN and empty text are null, and times are in UTC."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import NO_TIME, Column, Kind
from daskeval.expressions import ValueType
from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import flags, from_numpy, from_texts, is_text, plain, present
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.extensions import is_period
from daskeval.sources.values.faults import BadNotation, BadValue
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.values.numerals import with_nulls
from daskeval.sources.values.times import TimeReader
from daskeval.sources.values.vectors import VectorReader, holds_vectors
from daskeval.spelling import DATABASE_NULL, NULL_SPELLINGS, TRUTHS

OperandReader = Callable[[pa.Array, Notation | None], pa.Array]

_KINDS = {ValueType.TEXT: Kind.CATEGORY, ValueType.TIME: Kind.TIME, ValueType.VECTOR: Kind.VECTOR}
_CODE = re.compile(r"0\d|\d{21}")  # with leading zeros, or more digits than 64 bits hold, a number is a name


def apparent_type(array: pa.Array, notation: Notation | None) -> ValueType | None:
    """Tell a column's type from its first rows, or return None if they do not show it."""
    if is_period(array.type):
        return ValueType.TIME
    array = plain(array)
    kind = array.type
    if pa.types.is_null(kind):
        return None
    if holds_vectors(array):
        return ValueType.VECTOR
    if is_text(kind):
        return _type_of_cells(to_texts(array).drop_null().unique(), notation)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return ValueType.TIME
    if pa.types.is_duration(kind):
        return ValueType.INTERVAL
    return ValueType.BOOLEAN if pa.types.is_boolean(kind) else ValueType.NUMBER


def _type_of_cells(cells: pa.Array, notation: Notation | None) -> ValueType | None:
    """Any text may hold times. Only that with a notation, which has no types, may hold numbers or booleans."""
    texts = [text for text in cells.to_pylist() if text not in NULL_SPELLINGS]
    if not texts:
        return None
    if notation and all(text.lower() in ("true", "false") for text in texts):
        return ValueType.BOOLEAN
    if _can_read(to_numbers, cells, notation):
        return ValueType.NUMBER if notation and not any(map(_CODE.match, texts)) else ValueType.TEXT
    are_times = all(_can_read(TimeReader(), from_texts(some), notation) for some in (texts[:1], texts))
    return ValueType.TIME if are_times else ValueType.TEXT


def _can_read(reader: Callable[..., object], cells: pa.Array, notation: Notation | None) -> bool:
    try:
        reader(cells, notation)
    except BadValue as bad:
        return isinstance(bad, BadNotation)
    return True


def stored_column(name: str, wanted: ValueType) -> Column:
    """Return the form in which a file's reader should hand over an operand."""
    return Column(name, _KINDS.get(wanted, Kind.NUMBER))


def operand_reader(wanted: ValueType) -> OperandReader:
    """Return a reader for one file's column."""
    if wanted is ValueType.TIME:
        read_times = TimeReader()
        return lambda array, _: _from_times(read_times(array))
    if wanted is ValueType.VECTOR:
        return lambda array, notation: _from_vectors(VectorReader()(array, notation))
    readers: dict[ValueType, OperandReader] = {
        ValueType.NUMBER: _to_numbers,
        ValueType.TEXT: to_texts,
        ValueType.BOOLEAN: _to_booleans,
        ValueType.INTERVAL: _to_intervals,
    }
    return readers[wanted]


def to_texts(array: pa.Array, notation: Notation | None = None) -> pa.Array:
    """Read text as it is written, and any other value as its slice is spelt. The result may be a dictionary."""
    if isinstance(array, pa.DictionaryArray):
        return pa.DictionaryArray.from_arrays(array.indices, plain(to_texts(array.dictionary)))
    array = plain(array)
    if not is_text(array.type):
        codes, values = CategoryReader()(array)
        return from_texts(values).take(from_numpy(codes))
    if array.type not in (pa.string(), pa.large_string()):
        array = array.cast(pa.large_string())
    if pc.string_is_ascii(array).false_count:
        array = pc.utf8_normalize(array, "NFC")
    is_filled = pc.binary_length(array).cast(pa.bool_())
    if notation:
        is_filled = pc.and_not(is_filled, pc.is_in(array, from_texts([DATABASE_NULL]).cast(array.type)))
    return _only_where(array, flags(is_filled)) if is_filled.false_count else array


def _to_numbers(array: pa.Array, notation: Notation | None) -> pa.Array:
    """Keep whole numbers whole, since a float would round an id."""
    values = array if is_period(array.type) else plain(array)
    if pa.types.is_integer(values.type):
        return values
    if pa.types.is_boolean(values.type):
        return values.cast(pa.int8())
    if is_text(values.type):
        values = with_nulls(values.cast(pa.string()))
        for kind in (pa.int64(), pa.uint64()):
            with suppress(pa.ArrowInvalid):
                values[:64].cast(kind)  # a cast that fails on every row is slow
                return values.cast(kind)
    numbers = to_numbers(values, notation)
    numbers = numbers.astype(np.promote_types(numbers.dtype, np.float32), copy=False)
    return from_numpy(numbers, ~np.isnan(numbers) if np.isnan(numbers.min(initial=0)) else None)


def _to_booleans(array: pa.Array, notation: Notation | None) -> pa.Array:
    if pa.types.is_boolean(array.type):
        return array
    codes, values = CategoryReader()(array, notation)
    truths = TRUTHS | {"1": True, "0": False}
    is_given = [not (value is None or value in NULL_SPELLINGS) for value in values]
    for value, given in zip(values, is_given, strict=True):
        if given and str(value).lower() not in truths:
            raise BadValue(f"holds {value!r:.60}, where true or false is needed. Compare it with something.", value)
    is_true = np.array([truths.get(str(value).lower(), False) for value in values], bool)
    return from_numpy(is_true[codes], np.array(is_given, bool)[codes])


def _to_intervals(array: pa.Array, _notation: Notation | None) -> pa.Array:
    if not (pa.types.is_duration(array.type) or array.null_count == len(array)):
        raise BadValue("holds no intervals. To make them of numbers, compare the numbers instead.")
    return array.cast(pa.duration("us"), safe=False)


def _from_times(times: np.ndarray) -> pa.Array:
    return from_numpy(times, times != NO_TIME).view(pa.timestamp("us"))


def _from_vectors(vectors: np.ndarray) -> pa.Array:
    rows, width = vectors.shape
    offsets = from_numpy(np.arange(rows + 1) * width)
    return pa.LargeListArray.from_arrays(offsets, from_numpy(vectors.astype(np.float64).ravel()))


def _only_where(array: pa.Array, is_kept: np.ndarray) -> pa.Array:
    return array.take(from_numpy(np.arange(len(array)), is_kept & present(array)))
