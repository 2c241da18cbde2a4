"""The usual spellings of dates and times. One whose day and month cannot be told apart is refused."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from daskeval.batches import NO_TIME
from daskeval.sources.values.faults import BadNotation, BadValue
from daskeval.sources.values.numeric_times import DATE_REMEDY, times_from_numbers
from daskeval.spelling import NULL_SPELLINGS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, None)}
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


class DateParser:
    """Parses one column's cells. It reads 01/02/2027 only once another, like 13/02/2027, has shown the order."""

    def __init__(self) -> None:
        self._proofs: dict[str, str] = {}  # "first" or "next", whichever is the day, and a date that shows it

    def __call__(self, cells: Sequence[str | None]) -> list[int]:
        texts = [(cell or "").strip() for cell in cells]
        fields = [_fields(text) for text in texts]
        self._learn_order(texts, fields)
        known = dict.fromkeys(NULL_SPELLINGS, NO_TIME) | _numeric_times(texts)
        return [
            known[text] if text in known else self._time(text, own) for text, own in zip(texts, fields, strict=True)
        ]

    def _learn_order(self, texts: list[str], fields: list[dict[str, str]]) -> None:
        for text, own in zip(texts, fields, strict=True):
            if "first" in own:
                self._proofs |= {side: text for side in ("first", "next") if int(own[side]) > 12}
        if len(self._proofs) > 1:
            one, other = self._proofs.values()
            raise BadNotation(f"holds {one!r} and {other!r}, with day and month in both orders. {DATE_REMEDY}", other)

    def _time(self, text: str, fields: dict[str, str]) -> int:
        if "first" in fields:
            if not self._proofs and int(fields["first"]) != int(fields["next"]):
                raise BadNotation(f"holds {text!r}, where day and month cannot be told apart. {DATE_REMEDY}", text)
            day, month = ("first", "next") if "first" in self._proofs else ("next", "first")
            fields = fields | {"day": fields[day], "month": fields[month]}
        try:
            return _microseconds(_assemble(fields) if fields else datetime.fromisoformat(text))
        except (ValueError, OverflowError):
            problem = f"holds {text[:60]!r}, which is not a date with a four-digit year. {DATE_REMEDY}"
            raise BadValue(problem, text) from None


def _numeric_times(texts: list[str]) -> dict[str, int]:
    """Read those of the texts that are numbers."""
    numerals = list(filter(_NUMBER.fullmatch, texts))
    are_integers = all("." not in text and int(text) < 2**63 for text in numerals)
    numbers = np.array(numerals, str).astype(np.int64 if are_integers else np.float64)
    return dict(zip(numerals, times_from_numbers(numbers).tolist(), strict=True))


def _fields(text: str) -> dict[str, str]:
    """Split a text into its year, month and so on. There are no fields if it has none of the known forms."""
    text = " ".join(text.lower().split())
    for form in _FORMS:
        match = re.fullmatch(form, text, re.ASCII)
        if match:
            return match.groupdict("")
    return {}


def _assemble(fields: dict[str, str]) -> datetime:
    """Put a text's fields together, as a time in UTC."""

    def number(name: str, default: int = 0) -> int:
        return int(fields[name] or default)

    hour = number("hour")
    if fields["half"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if fields["half"] == "pm" else 0)
    month = _MONTHS.get(fields["month"]) or number("month")
    microsecond = int(fields["fraction"][:6].ljust(6, "0"))
    local = datetime(number("year"), month, number("day", 1), hour, number("minute"), number("second"), microsecond)
    offset = timedelta(hours=number("hours"), minutes=number("minutes"))
    return local + offset if fields["sign"] == "-" else local - offset
