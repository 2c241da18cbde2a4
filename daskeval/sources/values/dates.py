"""The usual spellings of dates and times. One whose day and month cannot be told apart is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from daskeval.batches import NO_TIME
from daskeval.sources.blocks import BadNotation, BadValue
from daskeval.sources.values.spelling import MISSING

_REMEDY = "Write dates like 2027-01-31 or 2027-01-31T09:30:00Z."
UNIX_UNITS = {10**8: 10**9, 10**11: 10**6, 10**14: 10**3, 10**17: 1}  # in nanoseconds, by the lowest time in each
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_CLOCK = (
    r"(?:(?:t|,? +| at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FORMS = [  # compiled when first needed, which most runs never do
    _WEEKDAY + date + _CLOCK
    for date in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?|[a-z]+)(?:[-/.月](?P<day>\d\d?)日?|月)?",
        r"(?P<first>\d\d?)[-/.] ?(?P<next>\d\d?)[-/.] ?(?P<year>\d{4})",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]+)\.?,?[-/ ]?(?P<year>\d{4})",
        r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_NUMBER = re.compile(r"\d{1,19}(\.\d+)?", re.ASCII)


def _microseconds(time: datetime) -> int:
    return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def from_number(number: float) -> int:
    """20270131, or seconds, milli-, micro- or nanoseconds since 1970, which from 1973 on differ in size."""
    for lowest, nanoseconds in UNIX_UNITS.items():
        if lowest <= number < lowest * 100:
            return int(number * nanoseconds // 1000)
    if 19000101 <= number <= 29991231 and number == int(number):
        with suppress(ValueError):
            return _microseconds(datetime.fromisoformat(str(int(number))))
    raise BadValue(f"holds {number}, which is neither a date nor a Unix time. {_REMEDY}", str(number))


class DateParser:
    """Reads 01/02/2027 only once another date of the column, like 13/02/2027, has shown the order."""

    def __init__(self) -> None:
        self._proofs: dict[str, str] = {}  # "first" or "next", whichever is the day, and a date that shows it

    def __call__(self, cells: Sequence[str | None]) -> list[int]:
        texts = [(cell or "").strip() for cell in cells]
        parts = [_parts(text) for text in texts]
        for text, part in zip(texts, parts, strict=True):
            if "first" in part:
                self._proofs |= {side: text for side in ("first", "next") if int(part[side]) > 12}
        if len(self._proofs) > 1:
            first, other = self._proofs.values()
            raise BadNotation(f"holds {first!r} and {other!r}, with day and month in both orders. {_REMEDY}", other)
        return [self._time(text, part) for text, part in zip(texts, parts, strict=True)]

    def _time(self, text: str, part: dict[str, str]) -> int:
        if text in MISSING:
            return NO_TIME
        if _NUMBER.fullmatch(text):
            return from_number(float(text) if "." in text else int(text))
        if "first" in part:
            if not self._proofs and int(part["first"]) != int(part["next"]):
                raise BadNotation(f"holds {text!r}, where day and month cannot be told apart. {_REMEDY}", text)
            day, month = ("first", "next") if "first" in self._proofs else ("next", "first")
            part = part | {"day": part[day], "month": part[month]}
        try:
            return _microseconds(_assemble(part) if part else datetime.fromisoformat(text))
        except (ValueError, OverflowError):
            problem = f"holds {text[:60]!r}, which is not a date with a four-digit year. {_REMEDY}"
            raise BadValue(problem, text) from None


def _parts(text: str) -> dict[str, str]:
    text = " ".join(text.lower().split())
    for form in _FORMS:
        if match := re.fullmatch(form, text, re.ASCII):
            return match.groupdict("")
    return {}


def _assemble(part: dict[str, str]) -> datetime:
    hour, minute, second, hours, minutes = (int(part[n] or 0) for n in ("hour", "minute", "second", "hours", "minutes"))
    if part["half"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (part["half"] == "pm")
    date = int(part["year"]), _MONTHS.get(part["month"]) or int(part["month"]), int(part["day"] or 1)
    local = datetime(*date, hour, minute, second, int(part["fraction"][:6].ljust(6, "0")))
    return local + timedelta(hours=hours, minutes=minutes) * (1 if part["sign"] == "-" else -1)
