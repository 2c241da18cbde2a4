"""The meaning of a --by: the columns that cut rows into slices, and what each slice is called."""

import math
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from daskeval.batches import NO_TIME, Column, Kind
from daskeval.errors import InputError
from daskeval.record import Record
from daskeval.spelling import natural_order

SliceKey = tuple[str | None, ...]
_HOUR = 3_600_000_000
_PERIODS = ("hour", "day", "week", "month")
_CUT = re.compile(r"""\s*(?:"([^"]+)"\s*|`([^`]+)`\s*|([^,:]*))(?::([^,]*))?,""")  # a name, quoted or not, and details


class Values(Record):
    """A slice for each value."""

    name: str

    @property
    def column(self) -> Column:
        return Column(self.name, Kind.CATEGORY)

    def order(self, value: str | None) -> Any:
        return natural_order(value)


class Periods(Values):
    period: str

    @property
    def column(self) -> Column:
        return Column(self.name, Kind.TIME)

    def keys(self, times: np.ndarray) -> np.ndarray:
        """Hours or days. Weeks and months are put together from days by their names."""
        return np.where(times == NO_TIME, NO_TIME, times // (_HOUR if self.period == "hour" else 24 * _HOUR))

    def value(self, key: int) -> str | None:
        if key == NO_TIME:
            return None
        if self.period == "hour":
            return f"{np.datetime64(key, 'h')}:00"
        if self.period == "week":
            thursday = np.datetime64(key - (key + 3) % 7 + 3, "D")  # an ISO week belongs to its Thursday's year
            year = thursday.astype("M8[Y]")
            return f"{year}-W{(thursday - year).astype(int) // 7 + 1:02}"
        return str(np.datetime64(key, "D").astype("M8[M]" if self.period == "month" else "M8[D]"))


class NumberRanges(Values):
    edges: tuple[str, ...]

    @property
    def column(self) -> Column:
        return Column(self.name, Kind.NUMBER)

    @property
    def values(self) -> list[str | None]:
        inner = (f"[{low}, {high})" for low, high in zip(self.edges, self.edges[1:], strict=False))
        return [f"<{self.edges[0]}", *inner, f">={self.edges[-1]}", None]

    def keys(self, numbers: np.ndarray) -> np.ndarray:
        keys = np.isnan(numbers) * np.int32(len(self.edges) + 1)
        with np.errstate(over="ignore"):
            for edge in self.edges:
                keys += numbers >= float(edge)  # compared in the column's type, as a threshold is
        return keys.astype(np.int64)

    def value(self, key: int) -> str | None:
        return self.values[key]

    def order(self, value: str | None) -> Any:
        return self.values.index(value)


class Slicing(Record):
    cuts: tuple[Values, ...] = ()  # none for all rows together

    @property
    def names(self) -> list[str]:
        return [cut.name for cut in self.cuts]

    def __str__(self) -> str:
        return ",".join(self.names)

    def same_as(self, other: "Slicing") -> bool:
        return set(self.cuts) == set(other.cuts)

    def order(self, key: SliceKey) -> list[Any]:
        return [cut.order(value) for cut, value in zip(self.cuts, key, strict=True)]


def parse_by(text: str) -> Slicing:
    slicing = Slicing(tuple(_parse_cut(part, text) for part in _CUT.finditer(f"{text},")))
    if len(set(slicing.names)) < len(slicing.cuts):
        raise InputError(f"--by {text!r} names a column twice. Give each a --by of its own.")
    return slicing


def distinct(slicings: Collection[Slicing]) -> tuple[Slicing, ...]:
    kept: list[Slicing] = []
    for slicing in slicings:
        if not any(slicing.same_as(other) for other in kept):
            kept.append(slicing)
    return tuple(kept)


def _parse_cut(part: re.Match[str], text: str) -> Values:
    name = part[1] or part[2] or part[3].strip()
    if not name:
        raise InputError(f"--by {text!r} has an empty column name. Write it like country or country,device.")
    if part[4] is None:
        return Values(name)
    details = [detail.strip() for detail in part[4].split(":")]
    if len(details) == 1 and details[0].lower() in _PERIODS:
        return Periods(name, details[0].lower())
    try:
        edges = [float(detail) for detail in details]
    except ValueError:
        edges = [math.nan]
    if not all(map(math.isfinite, edges)) or edges != sorted(set(edges)):
        raise InputError(
            f"--by {text!r}: after {name!r} and a colon comes a period ({', '.join(_PERIODS)}) "
            "or rising numbers, as in age:18:30:60. Quote a name that has a colon or comma: --by '\"geo:country\"'."
        )
    return NumberRanges(name, tuple(details))
