"""Numbers as people read them: a few digits, and never rounded into a claim that is not true."""

from collections.abc import Sequence
from math import floor, log10
from typing import NamedTuple

UNDEFINED = "n/a"
_MOST_DECIMALS = 9
_SMALLEST_IN_FULL = 1e-5  # outside these two, an exponent reads better
_LARGEST_IN_FULL = 1e13
_SUFFIXES = {"k": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}


class NumberStyle(NamedTuple):
    """How a metric's values are written."""

    is_count: bool = False
    is_difference: bool = False  # it has a sign, and fewer digits
    is_relative: bool = False  # it is a share, and is written as a percentage

    def of_differences(self) -> "NumberStyle":
        return self._replace(is_difference=True)

    @property
    def digits(self) -> int:
        """The fewest significant digits to show."""
        return 2 if self.is_difference else 3

    def sign(self, value: float) -> str:
        return "+" if self.is_difference and value > 0 else ""


PLAIN = NumberStyle()


def number(value: float | None, style: NumberStyle = PLAIN) -> str:
    """Write a metric's value."""
    if value is None:
        return UNDEFINED
    if style.is_relative:
        return style.sign(value) + _written(100 * value, _decimals(100 * value, style.digits, usual=2)) + "%"
    is_whole = style.is_count or (abs(value) >= 10 and value % 1 == 0)  # a formula may count things too
    digits = amount(value) if is_whole else _written(value, _decimals(value, style.digits))
    return style.sign(value) + digits


def part_of(part: float, whole: float) -> str:
    """Write a part of a difference to the decimals of the whole, so that parts line up and slight ones are 0."""
    style = PLAIN.of_differences()
    decimals = _decimals(whole, style.digits)
    rounded = part if decimals is None else round(part, decimals)
    return style.sign(rounded) + _written(rounded, decimals)


def amount(value: float) -> str:
    """Write a count of rows, which weights can make fractional."""
    if value == int(value) or abs(value) >= 100:
        return _written(value, 0)
    return _written(value, _decimals(value, 2, usual=2))


def brief(value: float, room: int) -> str:
    """Write a count in about `room` characters."""
    texts = [amount(value)]
    for suffix, size in _SUFFIXES.items():
        decimals = 1 if value < 10 * size else 0
        texts.append(f"{value / size:,.{decimals}f}{suffix}")
    return next((text for text in texts if len(text) <= room), f"{value:.0e}")


def span(interval: Sequence[float] | None, style: NumberStyle = PLAIN) -> str:
    """Write an interval, with enough digits to tell its ends apart."""
    if not interval:
        return ""
    if style.is_relative:
        return " to ".join(number(end, style) for end in interval)
    low, high = interval
    size = max(abs(low), abs(high))
    decimals = 0 if style.is_count and size >= 10 else _decimals(size, style.digits)
    if decimals is not None and high > low:
        decimals = min(max(decimals, -floor(log10(high - low))), _MOST_DECIMALS)
    return " to ".join(style.sign(end) + _written(end, decimals) for end in interval)


def percent(share: float) -> str:
    """Write a share, with enough decimals that it is not rounded to 0% or 100%."""
    distance = min(share, 1 - share)
    decimals = 1
    if distance > 0:
        needed = -floor(log10(distance) + 1e-6) - 2
        decimals = min(max(needed, 1), _MOST_DECIMALS - 1)
    return f"{share:.{decimals}%}"


def upper_bound(value: float) -> str:
    """Write a guarantee in two digits, never rounded down."""
    text = f"{value:.1e}"
    if float(text) >= value:
        return text
    exponent = int(text.partition("e")[2])
    return f"{float(text) + 10 ** (exponent - 1):.1e}"


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def _decimals(value: float, digits: int, usual: int = 4) -> int | None:
    """Return the decimals that show `digits` significant ones, or None where an exponent reads better."""
    size = abs(value)
    if size == 0:
        return usual
    if size < _SMALLEST_IN_FULL:
        return None
    if 1 - 10**-usual < size < 1:  # nearly perfect is not perfect
        return min(-floor(log10(1 - size)), _MOST_DECIMALS)
    magnitude = floor(log10(size))
    return max(usual - magnitude, 0) if magnitude > 0 else max(usual, digits - 1 - magnitude)


def _written(value: float, decimals: int | None) -> str:
    if decimals is None or abs(value) >= _LARGEST_IN_FULL:
        return f"{value:.3e}" if value else "0"
    return f"{value + 0:,.{decimals}f}"  # adding 0 turns -0.0 into 0.0
