"""The days that a run covers, and filling them into a job's paths."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from string import Formatter

from daskeval.errors import InputError

LONGEST_WINDOW = 36_600


def last_day(given: str | None, lag_days: int) -> date:
    """Work out the day that a run is for."""
    if given is None:
        return datetime.now(UTC).date() - timedelta(days=lag_days)
    try:
        return date.fromisoformat(given)
    except ValueError:
        raise InputError(f"--date takes a day such as 2027-01-31, not {given!r}.") from None


def window(last: date, days: int) -> list[date]:
    """List the days that end on this one."""
    if days > last.toordinal():
        raise InputError(f"No {days:,} days end on {last}. Check --date.")
    return [last - timedelta(days=back) for back in reversed(range(days))]


def is_dated(template: str) -> bool:
    """Tell whether a template holds {date}. Any other placeholder is refused: a misspelt one would pass for a name."""
    with suppress(ValueError):  # a lone brace
        fields = [field for _, *field in Formatter().parse(template) if field[0] is not None]
        if all(name == "date" and "{" not in (style or "") and not conversion for name, style, conversion in fields):
            return bool(fields)
    raise InputError("the only placeholder is {date}, or with a format, {date:%Y/%m/%d}. For a plain brace, double it.")


def filled(template: str, day: date) -> str:
    return template.format(date=day)
