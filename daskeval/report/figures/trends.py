"""A metric over time, with its interval."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from operator import add

from daskeval.report.figures.chart import (
    PALETTE,
    Axis,
    Chart,
    Coordinates,
    Series,
    ends_of,
    fitted_axis,
    heights_of,
    verdict_rings,
)
from daskeval.report.numerals import NumberStyle, number, span
from daskeval.report.readout import Interval
from daskeval.report.runs import culprits_of, entries_of, run_keys, style_of, verdict_of
from daskeval.report.text import name_of, told_apart
from daskeval.results.stored import Document

LONGEST_TREND = 1000
_YEAR_FIRST = re.compile(r"\d{4}-")  # a number of eight digits would parse as a date too
_MONTH = re.compile(r"\d{4}-\d\d")


def history(runs: Sequence[Document], names: Sequence[str]) -> Iterator[Chart]:
    """Yield a chart for each of the metrics, with a line for each model. The runs that did not pass are ringed."""
    dates = [run["date"] for run in runs]
    by_run = [entries_of(run) for run in runs]
    remarks = [f"; {run['verdict']}: {name_of(culprits_of(run))}" if run["gates"] else "" for run in runs]
    for name in names:
        lines = []
        marks = []
        keys = run_keys(runs, [name])
        legends = told_apart([model or "" for _, model in keys], 40)
        for key, legend, colour in zip(keys, legends, PALETTE, strict=False):
            entries = [own.get(key, {}) for own in by_run]
            values = [entry.get("value") for entry in entries]
            line = trend(legend, dates, values, [entry.get("interval") for entry in entries], style_of(name))
            lines.append(line._replace(colour=colour, tips=list(map(add, line.tips, remarks))))
            marks += verdict_rings(line.x, values, [verdict_of(run, key[1]) for run in runs])
        y = fitted_axis("", *map(heights_of, lines))
        yield Chart("history", name_of(name), date_axis(dates), y, lines + marks, subject=name)


def trend(
    name: str, dates: Sequence[str], values: Coordinates, intervals: Sequence[Interval | None], style: NumberStyle
) -> Series:
    """Return the line of the values along a `date_axis`."""
    tips = []
    for date, value, interval in zip(dates, values, intervals, strict=True):
        tip = f"{name} {name_of(date, 24)}: {number(value, style)}".lstrip()
        tips.append(f"{tip} ({span(interval, style)})" if interval else tip)
    return Series(name, _places(dates), values, marker="dot", band=ends_of(intervals), tips=tips)


def date_axis(dates: Sequence[str]) -> Axis:
    x = _places(dates)
    labelled = {0, len(x) - 1}
    middle = len(x) // 2
    if abs(2 * x[middle] - x[0] - x[-1]) < 0.25 * (x[-1] - x[0]):  # or its label would hit another
        labelled.add(middle)
    ticks = [(x[position], name_of(dates[position], 16)) for position in sorted(labelled)]
    return fitted_axis("", x)._replace(names=ticks)


def _places(dates: Sequence[str]) -> list[float]:
    return days_since_first(dates) or [float(position) for position in range(len(dates))]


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
