"""The leading metric across the slices of each slicing."""

from collections.abc import Iterator

from daskeval.report.figures.chart import BLUE, GREEN, RED, Chart, Series, ends_of, fitted_axis, guide, named_axis
from daskeval.report.figures.trends import moments, trend
from daskeval.report.numerals import amount, delta_of, number
from daskeval.report.outline import SHORT_LIST, Breakdown, Outline, change_of, key_name
from daskeval.report.text import shortened

_LONGEST_TREND = 1000


def slices(outline: Outline) -> Iterator[Chart]:
    for slicing in outline.slicings:
        yield _across(outline, slicing, is_delta=False)


def slice_deltas(outline: Outline) -> Iterator[Chart]:
    for slicing in outline.slicings:
        if outline.total(slicing.lead[0]).get("delta") is not None:
            yield _across(outline, slicing, is_delta=True)


def _across(outline: Outline, slicing: Breakdown, *, is_delta: bool) -> Chart:
    kind, field, interval = ("deltas", "delta", "delta_interval") if is_delta else ("slices", "value", "interval")
    metric = key_name(slicing.lead)
    title = f"{'Delta of ' * is_delta}{metric} by {shortened(slicing.name, 30)}"
    dated = [group for group in slicing.groups[: _LONGEST_TREND + 1] if group.values != (None,)]
    is_trend = 2 < len(dated) < _LONGEST_TREND and moments([", ".join(map(str, group.values)) for group in dated])
    groups = dated if is_trend else slicing.shown(SHORT_LIST, by_delta=is_delta)
    rows = [group.find(slicing.lead) or {} for group in groups]
    values, intervals = [row.get(field) for row in rows], [row.get(interval) for row in rows]
    level = 0.0 if is_delta else outline.total(metric).get("value")
    level_name = "" if level is None else "No change" if is_delta else "All rows"

    if is_trend:
        chart = trend(kind, metric, [group.name for group in groups], values, intervals)
        reference = guide(level_name, [chart.x.start, chart.x.end], [level, level])
        y = fitted_axis("", values, *ends_of(intervals), [level])
        caption = "The band is the 95% interval." * any(intervals)
        return chart._replace(
            title=title, caption=caption, y=y, series=[reference, *chart.series], subject=slicing.name
        )

    texts = (number(value, delta_of(metric) if is_delta else metric) for value in values)
    tips = [f"{g.name}: {text} in {amount(g.size or 0)} rows" for g, text in zip(groups, texts, strict=True)]
    changes = [change_of(outline.document, row) if is_delta else "" for row in rows]
    series = [guide(level_name, [level, level], [-0.5, len(groups) - 0.5])]
    for change, colour in (("", BLUE), ("better", GREEN), ("worse", RED)):
        if change in changes:
            y_values = [place if each == change else None for place, each in enumerate(changes)]
            whiskers = ends_of(intervals)
            series.append(Series(change.capitalize(), values, y_values, colour, "none", "dot", None, whiskers, tips))
    x = fitted_axis("Candidate - baseline" if is_delta else metric, values, *ends_of(intervals), [level])
    y = named_axis("", [shortened(group.name, 20) for group in groups], downwards=True)
    caption = slicing.selection(len(groups), by_delta=is_delta)
    caption += " Bars are 95% intervals." * any(intervals)
    return Chart(kind, title, x, y, series, caption=caption.strip(), subject=slicing.name)
