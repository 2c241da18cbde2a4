"""Numbers as people read them: a few digits, and never rounded into a claim that is not true."""

from collections.abc import Sequence
from math import floor, log10

UNDEFINED = "n/a"
COUNTS = frozenset({"correct", "tp", "fp", "fn", "tn", "rows", "dropped"})


def number(value: float | None, metric: str = "") -> str:
    """A metric's value. That of a `delta.` one is signed."""
    if value is None:
        return UNDEFINED
    signed, is_count = _kind(metric)
    digits = amount(value) if is_count else _spelt(value, _decimals(value, 2 if signed else 3))
    return f"+{digits}" if signed and value > 0 else digits


def delta_of(metric: str) -> str:
    return "delta." + metric.removeprefix("delta.")


def amount(value: float) -> str:
    """A count of rows, which weights can make fractional."""
    return _spelt(value, 0 if value == int(value) or abs(value) >= 100 else _decimals(value, 2, usual=2))


def brief(value: float, room: int) -> str:
    """A count in about `room` characters."""
    for size, suffix in ((1, ""), (1e3, "k"), (1e6, "M"), (1e9, "B"), (1e12, "T")):
        if len(text := amount(value) if size == 1 else f"{value / size:,.{int(value < 10 * size)}f}{suffix}") <= room:
            return text
    return f"{value:.0e}"


def span(interval: Sequence[float] | None, metric: str = "") -> str:
    """An interval, with enough digits to tell its ends apart."""
    if not interval or None in interval:
        return ""
    (low, high), (signed, is_count) = interval, _kind(metric)
    size = max(abs(low), abs(high))
    decimals = 0 if is_count and size >= 10 else _decimals(size, 2 if signed else 3)
    if decimals is not None and high > low:
        decimals = min(max(decimals, -floor(log10(high - low))), 9)
    return " to ".join(("+" if signed and end > 0 else "") + _spelt(end, decimals) for end in interval)


def percent(share: float) -> str:
    nearest_end = min(share, 1 - share)
    decimals = 1 if nearest_end <= 0 else min(max(1, -floor(log10(nearest_end) + 1e-6) - 2), 8)
    return f"{share:.{decimals}%}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def _kind(metric: str) -> tuple[bool, bool]:
    return metric.startswith("delta."), metric.removeprefix("delta.") in COUNTS


def _decimals(value: float, digits: int, usual: int = 4) -> int | None:
    """The decimals that show `digits` significant ones, or None where an exponent reads better."""
    size = abs(value)
    if size == 0:
        return usual
    if size < 1e-5:
        return None
    if 1 - 10**-usual < size < 1:  # nearly perfect is not perfect
        return min(-floor(log10(1 - size)), 9)
    magnitude = floor(log10(size))
    return max(usual - magnitude, 0) if magnitude > 0 else max(usual, digits - 1 - magnitude)


def _spelt(value: float, decimals: int | None) -> str:
    if decimals is None or abs(value) >= 1e13:
        return f"{value:.3e}" if value else "0"
    return f"{value + 0:,.{decimals}f}"  # adding 0 turns -0.0 into 0.0
