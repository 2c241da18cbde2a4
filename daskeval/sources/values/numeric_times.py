"""Times that are written as numbers: Unix time, or a date's digits run together, like 20270131 and 2027013109."""

import numpy as np

from daskeval.batches import NO_TIME
from daskeval.sources.values.faults import BadNotation, BadValue

DATE_REMEDY = "Write dates like 2027-01-31 or 2027-01-31T09:30:00Z."

# From 1973 on, the units of Unix time differ in size. Here is each one in nanoseconds, by the lowest time in it.
_UNIX_UNITS = {10**8: 10**9, 10**11: 10**6, 10**14: 10**3, 10**17: 1}
_UNIX_SPAN = 100  # a unit's highest time over its lowest
_FULL_DIGITS = 14  # YYYYMMDDhhmmss
_YEARS = range(1900, 3000)
_SHORT_YEARS = range(2021, 2100)  # as Unix time, 2101010000 is in 2036, and 210101000000 in 1976
_SAMPLED = 64


def times_from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Read int64 or float64 numbers, none of them NaN, as microseconds since 1970.

    Under one Unix time in a hundred happens to spell a date and an hour, so most of a column's numbers decide.
    """
    if not len(numbers):
        return np.zeros(0, np.int64)
    sample = np.unique(numbers[:: max(len(numbers) // _SAMPLED, 1)])
    if _are_most_dates(_from_digits(sample)):
        return _checked(numbers, _from_digits(numbers), "is not a date like the column's other numbers")
    if _are_most_dates(_from_digits(sample, has_century=False)):
        shown = str(int(sample[0]))
        raise BadNotation(
            f"holds {shown}, which may be Unix time or a date with a two-digit year. {DATE_REMEDY}", shown
        )
    times = _from_unix(numbers)
    are_short = numbers < min(_UNIX_UNITS)  # only a date has so few digits
    times[are_short] = _from_digits(numbers[are_short])
    return _checked(numbers, times, "is neither a date nor a Unix time")


def _are_most_dates(times: np.ndarray) -> bool:
    return 2 * int(np.count_nonzero(times != NO_TIME)) > len(times)


def _checked(numbers: np.ndarray, times: np.ndarray, problem: str) -> np.ndarray:
    unread = times == NO_TIME
    if unread.any():
        shown = str(numbers[unread.argmax()])
        raise BadValue(f"holds {shown}, which {problem}. {DATE_REMEDY}", shown)
    return times


def _from_unix(numbers: np.ndarray) -> np.ndarray:
    """Read Unix times, each in the unit that its size shows. Any other number gives NO_TIME."""
    times = np.full(len(numbers), NO_TIME)
    for lowest, nanoseconds in _UNIX_UNITS.items():
        rows = (numbers >= lowest) & (numbers < min(lowest * _UNIX_SPAN, 2**63 - 1))
        times[rows] = numbers[rows] * (nanoseconds // 1000) if nanoseconds > 1 else numbers[rows] // 1000
    return times


def _from_digits(numbers: np.ndarray, has_century: bool = True) -> np.ndarray:
    """Read YYYYMMDD, perhaps followed by the hour, the minute and the second. Any other number gives NO_TIME."""
    distinct, rows = np.unique(numbers, return_inverse=True)
    padded = np.zeros(len(distinct), np.int64)
    for digits in (8, 10, 12, 14) if has_century else (10, 12):
        fits = (distinct >= 10 ** (digits - 1)) & (distinct < 10**digits) & (distinct == np.floor(distinct))
        whole = distinct[fits].astype(np.int64)
        if has_century:
            padded[fits] = whole * 10 ** (_FULL_DIGITS - digits)
        else:
            padded[fits] = (20 * 10**digits + whole) * 10 ** (_FULL_DIGITS - digits - 2)
    return _from_full_digits(padded, _YEARS if has_century else _SHORT_YEARS)[rows]


def _from_full_digits(numbers: np.ndarray, years: range) -> np.ndarray:
    year = numbers // 10**10
    month, day, hour, minute, second = (numbers // 10**place % 100 for place in (8, 6, 4, 2, 0))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    is_valid = (year >= years.start) & (year < years.stop) & (month >= 1) & (month <= 12)
    is_valid &= (days.astype("datetime64[M]") == months) & (hour < 24) & (minute < 60) & (second < 60)
    seconds = ((days.astype(np.int64) * 24 + hour) * 60 + minute) * 60 + second
    return np.where(is_valid, seconds * 10**6, NO_TIME)
