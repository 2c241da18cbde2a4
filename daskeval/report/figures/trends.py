"""A metric over time, with its interval."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from daskeval.report.figures.chart import (
    BLUE,
    ORANGE,
    RED,
    Axis,
    Chart,
    Coordinates,
    Series,
    ends_of,
    fitted_axis,
    has_points,
    rings,
)
from daskeval.report.numerals import NumberStyle, number, span
from daskeval.report.runs import entries_of, style_of
from daskeval.report.text import name_of
from daskeval.results.stored import Document

LONGEST_TREND = 1000
_YEAR_FIRST = re.compile(r"\d{4}-")  # a number of eight digits would parse as a date too
_MONTH = re.compile(r"\d{4}-\d\d")
_FLAGGED_VERDICTS = {"inconclusive": ("Inconclusive", ORANGE), "fail": ("A gate failed", RED)}


def history(runs: Sequence[Document], names: Sequence[str]) -> Iterator[Chart]:
    """Yield a chart for each of the metrics, in which the runs that did not pass are ringed."""
    dates = [run["date"] for run in runs]
    by_run = [entries_of(run) for run in runs]
    for name in names:
        entries = [own.get(name, {}) for own in by_run]
        values = [entry.get("value") for entry in entries]
        intervals = [entry.get("interval") for entry in entries]
        x, line = trend(dates, values, intervals, style_of(name))
        series = [line]
        for verdict, (label, colour) in _FLAGGED_VERDICTS.items():
            flagged = [value if run["verdict"] == verdict else None for run, value in zip(runs, values, strict=True)]
            if has_points(flagged):
                series.append(rings(label, line.x, flagged, colour))
        yield Chart("history", name_of(name), x, fitted_axis("", values, *ends_of(intervals)), series, subject=name)


def trend(
    dates: Sequence[str], values: Coordinates, intervals: Sequence[Sequence[float] | None], style: NumberStyle
) -> tuple[Axis, Series]:
    """Return an axis of dates, and the line of the values along it."""
    x = days_since_first(dates) or [float(position) for position in range(len(dates))]
    tips = []
    for date, value, interval in zip(dates, values, intervals, strict=True):
        tip = f"{name_of(date, 24)}: {number(value, style)}"
        tips.append(f"{tip} ({span(interval, style)})" if interval else tip)
    labelled = {0, len(x) - 1}
    middle = len(x) // 2
    if abs(2 * x[middle] - x[0] - x[-1]) < 0.25 * (x[-1] - x[0]):  # or its label would hit another
        labelled.add(middle)
    ticks = [(x[position], name_of(dates[position], 16)) for position in sorted(labelled)]
    line = Series("", x, values, BLUE, marker="dot", band=ends_of(intervals), tips=tips)
    return fitted_axis("", x)._replace(names=ticks), line


def days_since_first(dates: Sequence[str]) -> list[float] | None:
    """Place dates on a line. It is None unless all are ISO months, weeks, days or times."""
    if not all(map(_YEAR_FIRST.match, dates)):
        return None
    try:
        times = [datetime.fromisoformat(f"{date}-01" if _MONTH.fullmatch(date) else date) for date in dates]
    except ValueError:
        return None
    times = [time.replace(tzinfo=time.tzinfo or UTC) for time in times]
    return [(time - times[0]) / timedelta(days=1) for time in times]
