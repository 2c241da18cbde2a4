"""The days that a run covers, and filling them into a job's paths."""

from datetime import UTC, date, datetime, timedelta
from string import Formatter

from daskeval.errors import InputError

LONGEST_WINDOW = 36_600


def last_day(given: str | None, lag_days: int) -> date:
    """The day that a run is for."""
    if given is None:
        return datetime.now(UTC).date() - timedelta(days=lag_days)
    try:
        return date.fromisoformat(given)
    except ValueError:
        raise InputError(f"--date takes a day such as 2027-01-31, not {given!r}.") from None


def window(last: date, days: int) -> list[date]:
    if days > last.toordinal():
        raise InputError(f"No {days:,} days end on {last}. Check --date.")
    return [last - timedelta(days=back) for back in reversed(range(days))]


def is_dated(template: str) -> bool:
    """Whether a template holds {date}. Any other placeholder is refused: a misspelt one would pass for a name."""
    try:
        fields = [(name, spec, shown) for _, name, spec, shown in Formatter().parse(template) if name is not None]
        if all(name == "date" and "{" not in (spec or "") and shown is None for name, spec, shown in fields):
            return bool(fields)
    except ValueError:
        pass
    raise InputError("the only placeholder is {date}, or with a format, {date:%Y/%m/%d}. For a plain brace, double it.")


def filled(template: str, day: date) -> str:
    return template.format(date=day)
