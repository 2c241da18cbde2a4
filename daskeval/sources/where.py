"""`--where`: one comparison, applied alike to typed columns, to text and to the keys of folders."""

import operator
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_TIME
from daskeval.errors import InputError
from daskeval.sources.blocks import BadNotation, BadValue, Notation
from daskeval.sources.values.buffers import filled, is_numeric, is_text, plain, stored
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.dates import DateParser
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.values.spelling import MISSING
from daskeval.sources.values.times import TimeReader

_COMPARE: dict[str, Any] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CONDITION = re.compile(r"""("[^"]+"|`[^`]+`|[^<>=!]+?)\s*(<=|>=|!=|<>|==|=|<|>)\s*(.*)""", re.DOTALL)
_SECOND_CONDITION = re.compile(r"^[=!]|[<>]|\s(and|or|&&?|\|\|?)\s.*=|['\"]\s+(and|or)\s", re.IGNORECASE | re.DOTALL)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_CODE = re.compile(r"[-+]?0\d")  # 007 is not 7
_BOOLEANS = {"true": "1", "false": "0"}
_MOST_REMEMBERED = 1 << 18


class Condition(NamedTuple):
    column: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.column} {self.operator} {self.value}"


def parse_condition(text: str) -> Condition:
    match = _CONDITION.fullmatch(text.strip())
    if not match or not match[3]:
        raise InputError(f"--where {text!r} is not COL OP VALUE. Write it like 'country = DE', with = != < <= > or >=.")
    column, comparison, value = match.groups()
    quoted = len(value) > 1 and value[0] in "'\"" and value.find(value[0], 1) == len(value) - 1
    if not quoted and _SECOND_CONDITION.search(value):
        raise InputError(
            f"--where {text!r} holds more than one comparison. Repeat --where for each, or put the value in quotes."
        )
    if len(column) > 2 and column[0] == column[-1] and column[0] in '"`':
        column = column[1:-1]
    if quoted and not value[1:-1]:
        raise InputError(f"--where {text!r} compares with nothing. A missing value matches no condition.")
    return Condition(column, {"==": "=", "<>": "!="}.get(comparison, comparison), value[1:-1] if quoted else value)


def _number(text: str) -> Decimal | None:
    text = _BOOLEANS.get(text.lower(), text)
    with suppress(InvalidOperation):
        return Decimal(text) if _NUMBER.fullmatch(text) else None
    return None


class RowTest:
    """Says which rows of a column meet a condition. A missing value never does."""

    def __init__(self, condition: Condition) -> None:
        self.condition = condition
        self._compare = _COMPARE[condition.operator]
        self._number = _number(condition.value)
        self._time = None
        with suppress(BadValue):
            self._time = None if condition.value in MISSING else DateParser()([condition.value])[0]
        self.times = None if self._time is None else TimeReader()
        self._categories, self._verdicts = CategoryReader(), np.zeros(0, bool)

    def __call__(self, array: pa.Array, notation: Notation | None = None) -> np.ndarray:
        if not (pa.types.is_dictionary(array.type) and is_text(array.type.value_type)):
            array = plain(array)
        kind = array.type
        if array.null_count == len(array):
            return np.zeros(len(array), bool)
        if is_numeric(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
            return self._as_numbers(array, notation)
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return self._as_times(array)
        is_order = self.condition.operator not in ("=", "!=")
        if self._time is not None and self._number is None:
            try:
                return self._as_times(array)
            except BadValue as bad:
                if is_order or isinstance(bad, BadNotation):  # or else the column holds names, and some are dates
                    raise
        if self._number is not None and is_order:
            return self._as_numbers(array, notation)
        return self._as_texts(array, notation)

    def _refuse(self, holds: str) -> BadValue:
        return BadValue(f"holds {holds}, but --where compares it with {self.condition.value!r}. Give one of those.")

    def _as_numbers(self, array: pa.Array, notation: Notation | None) -> np.ndarray:
        if self._number is None:
            raise self._refuse("true and false" if pa.types.is_boolean(array.type) else "numbers")
        if self._number == int(self._number) and abs(self._number) < 2**64:
            if is_text(array.type) and abs(self._number) >= 2**53:
                with suppress(pa.ArrowInvalid):
                    array = array.cast(pa.int64())
            if pa.types.is_integer(array.type):  # exactly, also past 2^53
                return filled(self._compare(stored(array), int(self._number)), array, False)
        values = to_numbers(array, notation)
        with np.errstate(over="ignore"):  # a Python float is rounded to the column's type, as a threshold is
            return self._compare(values, float(self._number)) & (values == values)

    def _as_times(self, array: pa.Array) -> np.ndarray:
        if self.times is None:
            raise self._refuse("dates like 2027-01-31")
        times = self.times(array)
        return self._compare(times, self._time) & (times != NO_TIME)

    def _as_texts(self, array: pa.Array, notation: Notation | None) -> np.ndarray:
        if len(self._verdicts) > _MOST_REMEMBERED:
            self._categories, self._verdicts = CategoryReader(), np.zeros(0, bool)
        codes, values = self._categories(array, notation)
        if new := values[len(self._verdicts) :]:
            self._verdicts = np.concatenate([self._verdicts, [self._passes(text, notation) for text in new]])
        return self._verdicts.take(codes)

    def _passes(self, text: str | None, notation: Notation | None) -> bool:
        if text is None or (notation and self._number is not None and text in MISSING):
            return False
        sides: tuple[Any, Any] = text, normalize("NFC", self.condition.value)
        if self._number is not None and not any(map(_CODE.match, sides)) and (number := _number(text)) is not None:
            sides = number, self._number
        return self._compare(*sides)
