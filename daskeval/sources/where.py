"""`--where`: one comparison, applied alike to typed columns, to text and to folder keys."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_TIME, Column, Kind
from daskeval.errors import InputError
from daskeval.sources.blocks import Block, Notation, for_each_file
from daskeval.sources.values.buffers import filled, is_numeric, is_text, plain, stored
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.dates import DateParser
from daskeval.sources.values.extensions import is_period
from daskeval.sources.values.faults import BadNotation, BadValue
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.values.times import TimeReader
from daskeval.spelling import NULL_SPELLINGS, class_name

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
_SYNONYMS = {"==": "=", "<>": "!="}
# How PostgreSQL, R and people write true and false.
_BOOLEAN_PAIRS = [("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("on", "off")]
_TRUTHS = {word: word == pair[0] for pair in _BOOLEAN_PAIRS for word in pair}
_MOST_REMEMBERED = 1 << 18


class Condition(NamedTuple):
    """A condition compares a column with a value."""

    column: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.column} {self.operator} {self.value}"

    @property
    def reads(self) -> list[Column]:
        return [Column(self.column, Kind.CATEGORY if _time(self.value) is None else Kind.TIME)]

    def start(self) -> Callable[[Block], np.ndarray]:
        """Return a function that tells which rows of a block meet the condition."""
        test = for_each_file(lambda: RowTest(self))
        return lambda block: block.read(self.column, test(block))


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
    return Condition(column, _SYNONYMS.get(comparison, comparison), value[1:-1] if quoted else value)


def _number(text: str) -> Decimal | None:
    """Read a number or a boolean exactly, or return None."""
    text = class_name(text)
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _time(text: str) -> int | None:
    if text in NULL_SPELLINGS:
        return None
    try:
        return DateParser()([text])[0]
    except BadValue:
        return None


class RowTest:
    """Says which rows of a column meet a condition. A missing value never does."""

    def __init__(self, condition: Condition) -> None:
        self.condition = condition
        self._compare = _COMPARE[condition.operator]
        self._number = _number(condition.value)
        self._time = _time(condition.value)
        self._is_boolean = condition.value.lower() in ("true", "false")
        self.times = None if self._time is None else TimeReader()
        self._forget_texts()

    def _forget_texts(self) -> None:
        self._categories = CategoryReader()
        self._verdicts = np.zeros(0, bool)  # for each of its values

    def __call__(self, array: pa.Array, notation: Notation | None = None) -> np.ndarray:
        if is_period(array.type) and self._time is not None:
            return self._as_times(array)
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
            return self._compare(values, float(self._number)) & ~np.isnan(values)

    def _as_times(self, array: pa.Array) -> np.ndarray:
        if self.times is None:
            raise self._refuse("dates like 2027-01-31")
        times = self.times(array)
        return self._compare(times, self._time) & (times != NO_TIME)

    def _as_texts(self, array: pa.Array, notation: Notation | None) -> np.ndarray:
        if len(self._verdicts) > _MOST_REMEMBERED:
            self._forget_texts()
        codes, values = self._categories(array, notation)
        new = values[len(self._verdicts) :]
        if new:
            self._check_booleans(values)
            self._verdicts = np.concatenate([self._verdicts, [self._passes(text, notation) for text in new]])
        return self._verdicts.take(codes)

    def _check_booleans(self, values: list[str | None]) -> None:
        """Refuse to compare a column of `t` and `f` with `1` or `yes`, which would match none of its rows."""
        value = self.condition.value
        if self._is_boolean or not (value.lower() in _TRUTHS or value in ("0", "1")) or value in values:
            return
        words = {text.lower() for text in values if text and text not in NULL_SPELLINGS}
        for true, false in _BOOLEAN_PAIRS:
            if words == {true, false} and (self._number is None or true != "true"):
                raise BadValue(f"holds {true} and {false}, but --where compares it with {value!r}. Give true or false.")

    def _passes(self, text: str | None, notation: Notation | None) -> bool:
        if text is None or (notation and self._number is not None and text in NULL_SPELLINGS):
            return False
        if self._is_boolean and text.lower() in _TRUTHS:
            return self._compare(_TRUTHS[text.lower()], self._number)
        value = normalize("NFC", self.condition.value)
        number = None if self._number is None else _number(text)
        if number is None or _CODE.match(text) or _CODE.match(value):
            return self._compare(text, value)
        return self._compare(number, self._number)
