"""A single comparison, applied alike to typed columns, to text and to folder keys."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_TIME, Column, Kind
from daskeval.errors import InputError
from daskeval.sources.blocks import Block, Notation, for_each_file
from daskeval.sources.conditions import Condition
from daskeval.sources.formats.request import ValueRanges
from daskeval.sources.values.buffers import filled, from_texts, is_numeric, is_text, plain, stored
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.dates import DateParser
from daskeval.sources.values.extensions import is_period
from daskeval.sources.values.faults import BadNotation, BadValue
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.values.times import TimeReader
from daskeval.spelling import BOOLEAN_PAIRS, NULL_SPELLINGS, TRUTHS, class_name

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
_MOST_REMEMBERED = 1 << 18


class ColumnComparison(Condition):
    """A comparison tests a column against a value, which is read as the column's type."""

    column: str
    operator: str
    value: str
    is_doubtful: bool = False  # the value looks like SQL, so some row must hold it

    @property
    def is_order(self) -> bool:
        return self.operator not in ("=", "!=")

    @property
    def is_text(self) -> bool:
        """Whether the value is no number, boolean or date."""
        return _number(self.value) is None and _time(self.value) is None

    @property
    def reads(self) -> list[Column]:
        is_time = _number(self.value) is None and not self.is_text
        return [Column(self.column, Kind.TIME if is_time else Kind.CATEGORY)]

    @property
    def definition(self) -> str:
        return repr(self)

    @property
    def named_texts(self) -> list[tuple[str, str]]:
        return [(self.column, self.value)] if self.is_text and not self.is_order else []

    @property
    def bounds(self) -> list[list["ColumnComparison"]]:
        return [[self]]

    def start(self) -> Callable[[Block], np.ndarray]:
        test = for_each_file(lambda: RowTest(self))
        return lambda block: block.read(self.column, test(block))

    def may_hold_for(self, folder_key: str | None) -> bool:
        try:
            return bool(RowTest(self)(from_texts([folder_key]))[0])
        except BadValue:  # reading says what is wrong, unless the files have a column of that name
            return True

    def may_hold_within(self, ranges: ValueRanges) -> np.ndarray:
        """Tell which of a column's ranges may have a value that meets the comparison."""
        unknown = np.ones(len(ranges.least), bool)
        if is_text(ranges.least.type):  # which may be spelt in other ways than its bytes are ordered
            if not (self.operator == "=" and self.is_text and self.value.isascii()):
                return unknown
            pairs = zip(ranges.least.to_pylist(), ranges.greatest.to_pylist(), strict=True)
            return np.array([least <= self.value <= greatest for least, greatest in pairs])
        if is_numeric(ranges.least.type) and _number(self.value) is None:  # as times, they may be in another order
            return unknown

        def meet(operator: str, values: pa.Array) -> np.ndarray:
            return RowTest(self.replace(operator=operator))(values)

        try:
            if self.operator == "=":
                return meet("<=", ranges.least) & meet(">=", ranges.greatest)
            return meet(self.operator, ranges.least) | meet(self.operator, ranges.greatest)
        except BadValue:  # reading says what is wrong
            return unknown


def parse_comparison(text: str) -> ColumnComparison | None:
    """Return None if the text is not COLUMN OPERATOR VALUE."""
    match = _CONDITION.fullmatch(text.strip())
    if not match or not match[3]:
        return None
    column, comparison, value = match.groups()
    quoted = len(value) > 1 and value[0] in "'\"" and value.find(value[0], 1) == len(value) - 1
    if not quoted and _SECOND_CONDITION.search(value):
        return None
    if len(column) > 2 and column[0] == column[-1] and column[0] in '"`':
        column = column[1:-1]
    if quoted and not value[1:-1]:
        raise InputError(f"--where {text!r} compares with nothing. For a missing value, write IS NULL.")
    return ColumnComparison(column, _SYNONYMS.get(comparison, comparison), value[1:-1] if quoted else value)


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

    def __init__(self, condition: ColumnComparison) -> None:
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
        if is_numeric(kind) and self._number is None and self._time is not None:  # seconds since 1970, or the like
            return self._as_times(array)
        if is_numeric(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
            return self._as_numbers(array, notation)
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return self._as_times(array)
        is_order = self.condition.is_order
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
        if self._is_boolean or not (value.lower() in TRUTHS or value in ("0", "1")) or value in values:
            return
        words = {text.lower() for text in values if text and text not in NULL_SPELLINGS}
        for true, false in BOOLEAN_PAIRS:
            if words == {true, false} and (self._number is None or true != "true"):
                raise BadValue(f"holds {true} and {false}, but --where compares it with {value!r}. Give true or false.")

    def _passes(self, text: str | None, notation: Notation | None) -> bool:
        if text is None or (notation and self._number is not None and text in NULL_SPELLINGS):
            return False
        if self._is_boolean and text.lower() in TRUTHS:
            return self._compare(TRUTHS[text.lower()], self._number)
        value = normalize("NFC", self.condition.value)
        number = None if self._number is None else _number(text)
        if number is None or _CODE.match(text) or _CODE.match(value):
            return self._compare(text, value)
        return self._compare(number, self._number)
