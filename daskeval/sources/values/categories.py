"""Classes and slices as codes. Python sees each distinct value once; kernels see the rows."""

from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_TIME, Categories
from daskeval.compiled import Factorizer, kernel, pooled
from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import filled, flags, is_text, plain, python_values, stored, taken
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.hashing import hash_texts
from daskeval.sources.values.rounding import refuse_rounded_ids
from daskeval.sources.values.times import stored_times
from daskeval.spelling import spell_cell, spell_value

_UNSEEN = -1
_PENDING = -2  # listed as unseen already
_EPOCH = datetime(1970, 1, 1)
_SMALL = range(-129, 1 << 11)  # whole numbers that index a table directly; the first stands for null
_INDEXING = {pa.int8(), pa.uint8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64()}
_NULL_KEY = -(2**63) + 1  # not -0.0's bits


@kernel
def _fit(indices: np.ndarray, lowest: int, count: int) -> bool:
    """Tell whether all are whole numbers that a table has room for."""
    first = np.int32(lowest)
    last = np.int32(lowest + count - 1)
    fits = True
    for row in range(len(indices)):
        fits &= (indices[row] >= first) & (indices[row] <= last) & (indices[row] == np.floor(indices[row]))
    return fits


@kernel
def _translate(indices: np.ndarray, lowest: int, table: np.ndarray, out: np.ndarray, unseen: np.ndarray) -> int:
    """Look each index up. List the first row of each that has no code, and count them."""
    signs = 0
    for row in range(len(indices)):
        code = table[np.uint64(int(indices[row]) - lowest)]
        out[row] = code
        signs |= code
    if signs >= 0:
        return 0
    count = 0
    for row in range(len(indices)):
        slot = np.uint64(int(indices[row]) - lowest)
        if table[slot] == _UNSEEN:
            table[slot] = _PENDING
            unseen[count] = row
            count += 1
    return count


@kernel
def _translate_flags(flags: np.ndarray, zero: np.int32, one: np.int32, out: np.ndarray) -> bool:
    """Code a binary label without a table, and so on vectors. Return False if it holds more than 0 and 1."""
    others = False
    for row in range(len(flags)):
        others |= (flags[row] != 0) & (flags[row] != 1)
        out[row] = one if flags[row] else zero
    return not others


def _through_table(
    indices: np.ndarray, lowest: int, table: np.ndarray, codes_of: Callable[[np.ndarray], Any], is_binary: bool
) -> np.ndarray | None:
    """Code small indices, or return None. `codes_of` is asked about the rows whose index is new to the table."""
    codes = pooled(len(indices), np.int32)
    pair = table[-lowest:][:2]  # the codes of 0 and 1
    if is_binary and len(pair) == 2 and min(pair) >= 0 and _translate_flags(indices, pair[0], pair[1], codes):
        return codes
    if not _fit(indices, lowest, len(table)):
        return None
    unseen = np.empty(min(len(table), len(indices)), np.int64)
    count = _translate(indices, lowest, table, codes, unseen)
    if count:
        table[indices[unseen[:count]].astype(np.int64) - lowest] = codes_of(unseen[:count])
        _translate(indices, lowest, table, codes, unseen)
    return codes


def spell_rows(array: pa.Array, rows: np.ndarray, notation: Notation | None = None) -> list[str | None]:
    """Spell the values of some rows as classes or slices."""
    if pa.types.is_floating(array.type):  # NumPy's scalars print a float32 at its own shortest
        return [spell_value(value) for value in filled(stored(array), array, np.nan)[rows]]
    if pa.types.is_timestamp(array.type):
        times = stored_times(array)[rows].tolist()
        return [None if time == NO_TIME else spell_value(_EPOCH + timedelta(microseconds=time)) for time in times]
    values = python_values(array, rows)
    if notation and is_text(array.type):
        return [spell_cell(cell, notation.mark) for cell in values]
    return list(map(spell_value, values))


def _keys(array: pa.Array) -> np.ndarray:
    """Give each row a writable int64, equal where values of this type are equal."""
    kind = array.type
    if is_text(kind):
        return hash_texts(array)
    if pa.types.is_nested(kind):
        raise BadValue(f"holds {kind}, where one value a row is needed. Name a column of numbers or text.")
    if array.null_count == len(array):
        return np.full(len(array), _NULL_KEY)
    if pa.types.is_decimal(kind):
        return hash_texts(array.cast(pa.string()))
    bits = flags(array) if pa.types.is_boolean(kind) else stored(array, f"i{kind.byte_width}")
    return filled(bits.astype(np.int64), array, _NULL_KEY)


class _Codebook:
    """A codebook remembers the codes of the values of one stored type."""

    def __init__(self) -> None:
        self.small: np.ndarray | None = np.full(len(_SMALL), _UNSEEN, np.int32)  # None once one did not fit
        self.factorizer = Factorizer()
        self.codes = np.empty(0, np.int32)  # for each number that the factorizer gave out
        self.numbers_are_codes = True


class CategoryReader:
    """Reads one column's batches, whose types and dictionaries may differ, as codes into one list."""

    def __init__(self, are_ids: bool = False) -> None:
        self._are_ids = are_ids
        self.values: list[str | None] = []
        self._codes: dict[str | None, int] = {}
        self._known: dict[tuple[pa.DataType, Notation | None], _Codebook] = {}
        self._dictionary: pa.Array | None = None
        self._dictionary_keys = np.empty(0, np.int64)
        self._dictionary_codes = np.empty(0, np.int32)

    def __call__(self, array: pa.Array, notation: Notation | None = None) -> Categories:
        if pa.types.is_dictionary(array.type):
            return Categories(self._from_dictionary(array), self.values)
        array = plain(array)
        codes = self._from_small_integers(array)
        if codes is None:
            codes = self._from_keys(_keys(array), array, None, notation)
        return Categories(codes, self.values)

    def _learn(self, texts: list[str | None]) -> np.ndarray:
        """Return the codes of these spellings, and add the new ones to `values`."""
        known = self._codes
        before = len(known)
        codes = np.array([known.setdefault(text, len(known)) for text in texts], np.int32)
        self.values += reversed(list(islice(reversed(known), len(known) - before)))
        return codes

    def _known_of(self, kind: pa.DataType, notation: Notation | None) -> _Codebook:
        if (kind, notation) not in self._known:
            self._known[kind, notation] = _Codebook()
        return self._known[kind, notation]

    def _from_small_integers(self, array: pa.Array) -> np.ndarray | None:
        """Code a column by looking its values up in a table, or return None if they are not small whole numbers."""
        kind = array.type
        if kind not in _INDEXING and not pa.types.is_boolean(kind):
            return None
        known = self._known_of(kind, None)
        if known.small is None:
            return None
        indices = stored(array) if kind in _INDEXING else flags(array).view(np.int8)
        table = known.small
        lowest = _SMALL.start
        if not array.null_count:  # leave out the slot that stands for null
            table = table[1:]
            lowest += 1
        elif indices.min() > lowest:
            indices = filled(indices.astype(np.promote_types(indices.dtype, np.int32), copy=False), array, lowest)
        else:
            return None
        is_binary = len(self.values) == 2
        codes = _through_table(indices, lowest, table, lambda rows: self._learn(spell_rows(array, rows)), is_binary)
        if codes is None:
            known.small = None
        return codes

    def _from_keys(
        self, keys: np.ndarray, array: pa.Array, rows: np.ndarray | None, notation: Notation | None
    ) -> np.ndarray:
        """Code these rows of the array (None for all), given their keys."""
        known = self._known_of(array.type, notation)
        numbers = known.factorizer(keys)
        before = len(known.codes)
        if before < len(known.factorizer):
            highest = np.maximum.accumulate(np.maximum(numbers, before - 1))  # rises at each new value's first row
            firsts = np.flatnonzero(np.diff(highest, prepend=before - 1))
            if rows is not None:
                firsts = rows[firsts]
            if self._are_ids:
                refuse_rounded_ids(taken(array, firsts))
            codes = self._learn(spell_rows(array, firsts, notation))
            known.numbers_are_codes &= np.array_equal(codes, np.arange(before, before + len(codes)))
            known.codes = np.concatenate([known.codes, codes])
        return (
            numbers
            if known.numbers_are_codes
            else known.codes.take(numbers, out=pooled(len(numbers), np.int32), mode="clip")
        )

    def _from_dictionary(self, array: pa.DictionaryArray) -> np.ndarray:
        dictionary = array.dictionary
        if self._dictionary is None or not dictionary.equals(self._dictionary):
            self._dictionary = dictionary
            entries = plain(dictionary)
            self._entries = pa.concat_arrays([entries, pa.nulls(1, entries.type)])  # the last is for null rows
            self._dictionary_keys = _keys(self._entries)
            self._dictionary_codes = np.full(len(self._entries), _UNSEEN, np.int32)
        indices = filled(stored(array.indices).astype(np.int32, copy=False), array, len(dictionary))

        def codes_of(rows: np.ndarray) -> np.ndarray:
            return self._from_keys(self._dictionary_keys[indices[rows]], self._entries, indices[rows], None)

        codes = _through_table(indices, 0, self._dictionary_codes, codes_of, len(self.values) == 2)
        if codes is None:
            raise BadValue("has a code that is not in its dictionary. The data is damaged: write it again.")
        return codes
