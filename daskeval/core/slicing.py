"""The meaning of a --by: the columns that cut rows into slices, and what each slice is called."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, cast, get_args

import numpy as np

from daskeval.batches import NO_TIME, Column, Kind
from daskeval.errors import InputError
from daskeval.metrics.requests import number_or_nan
from daskeval.record import Record
from daskeval.results import Cut
from daskeval.spelling import natural_order

SliceKey = tuple[str | None, ...]  # a slice's value in each of its slicing's columns; None is a missing one
Period = Literal["hour", "day", "week", "month"]

_HOUR = 3_600_000_000  # microseconds
_DAY = 24 * _HOUR
_PERIODS = get_args(Period)
_CUT_TEXT = re.compile(
    r"""\s* (?: "(?P<quoted>[^"]+)"\s* | `(?P<ticked>[^`]+)`\s* | (?P<bare>[^,:]*) ) (?: :(?P<details>[^,]*) )? ,""",
    re.VERBOSE,
)


class ByValue(Record):
    """Cuts a column into a slice for each of its values."""

    name: str

    @property
    def column(self) -> Column:
        return Column(self.name, Kind.CATEGORY, are_ids=True)

    @property
    def cut(self) -> Cut:
        """What a result says of it."""
        return Cut(self.name)

    def sort_key(self, value: str | None) -> Any:
        return natural_order(value)


class ByBin(ByValue):
    """Cuts a column into a slice for each bin of its values."""

    @abstractmethod
    def bins(self, values: np.ndarray) -> np.ndarray:
        """Each row's bin, as an int64."""

    @abstractmethod
    def bin_name(self, number: int) -> str | None:
        """The slice of the rows in a bin. Several bins may share one."""


class ByPeriod(ByBin):
    """Cuts times into hours, days, weeks or months, in UTC."""

    period: Period

    @property
    def column(self) -> Column:
        return Column(self.name, Kind.TIME)

    @property
    def cut(self) -> Cut:
        return Cut(self.name, self.period)

    def bins(self, values: np.ndarray) -> np.ndarray:
        """Hours or days since 1970. Weeks and months are put together from days by their names."""
        length = _HOUR if self.period == "hour" else _DAY
        return np.where(values == NO_TIME, NO_TIME, values // length)

    def bin_name(self, number: int) -> str | None:
        if number == NO_TIME:
            return None
        if self.period == "hour":
            return f"{np.datetime64(number, 'h')}:00"
        day = np.datetime64(number, "D")
        if self.period == "day":
            return str(day)
        if self.period == "month":
            return str(day.astype("M8[M]"))
        weekday = (number + 3) % 7  # from Monday; 1970 began on a Thursday
        thursday = np.datetime64(number - weekday + 3, "D")  # an ISO week belongs to its Thursday's year
        year = thursday.astype("M8[Y]")
        return f"{year}-W{(thursday - year).astype(int) // 7 + 1:02}"


class ByRange(ByBin):
    """Cuts numbers at rising edges. A range holds its lower edge."""

    edges: tuple[str, ...]  # as the user wrote them

    @property
    def column(self) -> Column:
        return Column(self.name, Kind.NUMBER)

    @property
    def cut(self) -> Cut:
        return Cut(self.name, "ranges")

    @cached_property
    def _names(self) -> list[str | None]:
        inner = [f"[{low}, {high})" for low, high in pairwise(self.edges)]
        return [f"<{self.edges[0]}", *inner, f">={self.edges[-1]}", None]

    def bins(self, values: np.ndarray) -> np.ndarray:
        bins = np.isnan(values) * np.int32(len(self._names) - 1)
        with np.errstate(over="ignore"):
            for edge in self.edges:
                bins += values >= float(edge)  # compared in the column's type, as a threshold is
        return bins.astype(np.int64)

    def bin_name(self, number: int) -> str | None:
        return self._names[number]

    def sort_key(self, value: str | None) -> Any:
        return self._names.index(value)


class Slicing(Record):
    """One way of dividing all rows into slices: by each combination of some columns. With none, it has one slice."""

    by: tuple[ByValue, ...] = ()

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.by]

    def __str__(self) -> str:
        return ",".join(self.names)

    def is_like(self, other: "Slicing") -> bool:
        """Whether the two make the same slices, whatever the order of their columns."""
        return set(self.by) == set(other.by)

    def sort_key(self, key: SliceKey) -> list[Any]:
        return [each.sort_key(value) for each, value in zip(self.by, key, strict=True)]


def distinct_slicings(slicings: Iterable[Slicing]) -> tuple[Slicing, ...]:
    kept: list[Slicing] = []
    for slicing in slicings:
        if not any(slicing.is_like(other) for other in kept):
            kept.append(slicing)
    return tuple(kept)


def parse_slicing(text: str) -> Slicing:
    """The slicing that a --by describes, such as `country,ts:day`."""
    slicing = Slicing(tuple(_parse_column(match, text) for match in _CUT_TEXT.finditer(f"{text},")))
    if len(set(slicing.names)) < len(slicing.by):
        raise InputError(f"--by {text!r} names a column twice. Give each a --by of its own.")
    return slicing


def _parse_column(match: re.Match[str], text: str) -> ByValue:
    name = match["quoted"] or match["ticked"] or match["bare"].strip()
    if not name:
        raise InputError(f"--by {text!r} has an empty column name. Write it like country or country,device.")
    if match["details"] is None:
        return ByValue(name)
    details = [detail.strip() for detail in match["details"].split(":")]
    if len(details) == 1 and details[0].lower() in _PERIODS:
        return ByPeriod(name, cast(Period, details[0].lower()))
    edges = [number_or_nan(detail) for detail in details]
    if not all(map(math.isfinite, edges)) or edges != sorted(set(edges)):
        raise InputError(
            f"--by {text!r}: after {name!r} and a colon comes a period ({', '.join(_PERIODS)}) "
            "or rising numbers, as in age:18:30:60. Quote a name that has a colon or comma: --by '\"geo:country\"'."
        )
    return ByRange(name, tuple(details))
