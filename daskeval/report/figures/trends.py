"""A metric over time, with its interval."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from daskeval.report.figures.chart import BLUE, ORANGE, RED, Chart, Series, Values, ends_of, fitted_axis
from daskeval.report.numerals import number, span
from daskeval.report.outline import Row
from daskeval.report.text import name_of


def history(runs: Sequence[Row], names: Sequence[str]) -> Iterator[Chart]:
    dates = [run["date"] for run in runs]
    by_metric = [{entry["metric"]: entry for entry in run.get("metrics") or ()} for run in runs]
    for name in names:
        entries = [metrics.get(name, {}) for metrics in by_metric]
        values = [entry.get("value") for entry in entries]
        chart = trend("history", name, dates, values, [entry.get("interval") for entry in entries])
        line, marks = chart.series[0], []
        for verdict, label, colour in (("inconclusive", "Inconclusive", ORANGE), ("fail", "A gate failed", RED)):
            flagged = [
                value if run.get("verdict") == verdict else None for run, value in zip(runs, values, strict=True)
            ]
            if any(value is not None for value in flagged):
                marks.append(Series(label, line.x, flagged, colour, "none", "ring"))
        yield chart._replace(series=[line, *marks])


def trend(
    kind: str, metric: str, dates: Sequence[str], values: Values, intervals: Sequence[Sequence[float] | None]
) -> Chart:
    x = moments(dates) or [float(place) for place in range(len(dates))]
    band = ends_of(intervals)
    tips = [
        f"{name_of(date, 24)}: {number(value, metric)}" + (f" ({span(interval, metric)})" if interval else "")
        for date, value, interval in zip(dates, values, intervals, strict=True)
    ]
    middle = len(x) // 2
    is_central = abs(2 * x[middle] - x[0] - x[-1]) < 0.25 * (x[-1] - x[0])  # or its label would hit another
    ticks = [(x[place], name_of(dates[place], 16)) for place in sorted({0, middle * is_central, len(x) - 1})]
    axes = fitted_axis("", x)._replace(names=ticks), fitted_axis("", values, *band)
    line = Series("", x, values, BLUE, marker="dot", band=band, tips=tips)
    return Chart(kind, name_of(metric), *axes, [line], subject=metric)


def moments(dates: Sequence[str | None]) -> list[float] | None:
    """Days since the first date, or None unless all are ISO months, days or times."""
    if any(str(date)[4:5] != "-" for date in dates):  # a number of eight digits would parse too
        return None
    try:
        times = [datetime.fromisoformat(f"{date}-01" if len(str(date)) == 7 else str(date)) for date in dates]
    except ValueError:
        return None
    seconds = [time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in times]
    return [(second - seconds[0]) / 86400 for second in seconds]
