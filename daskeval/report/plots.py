"""Draws the report's figures with matplotlib."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from daskeval.errors import InputError, listing, suggestion
from daskeval.report.facts import Reportable
from daskeval.report.figures.chart import Axis, Chart, Coordinates, Series
from daskeval.report.figures.gallery import charts_by_kind
from daskeval.report.text import width

_LINES = {"solid": "-", "dashed": "--", "dotted": ":", "none": "none"}
_MARKERS: dict[str, dict[str, Any]] = {
    "none": {},
    "dot": {"marker": "o", "markersize": 4.5},
    "ring": {"marker": "o", "markersize": 11, "markerfacecolor": "none", "markeredgewidth": 1.8},
}
_SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_CHARACTERS_ACROSS = 50  # longer names along the bottom, all told, would touch
_SHORT_LEGEND = 8


def plot(result: Reportable, kind: str, ax: Axes | None = None) -> Axes:
    """Draw one figure. Where a kind has several, 'kind:subject' picks one, and the first is the default."""
    chart = _find(result, kind)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    draw(chart, ax)
    return ax


def draw(chart: Chart, ax: Axes) -> None:
    texts = [chart.title, chart.caption, chart.x.label, chart.y.label]
    texts += [name for _, name in (*chart.x.names, *chart.y.names)]
    texts += [series.name for series in chart.series]
    as_text: dict[str, Any] = {"parse_math": False, "usetex": False, "fontfamily": _families_for(texts)}
    _draw_tiles(chart, ax, as_text)
    for series in chart.series:
        _draw_series(series, ax)
    ax.set_xscale("log" if chart.x.is_log else "linear")
    ax.set_yscale("log" if chart.y.is_log else "linear")
    _label_axis(chart.x, ax.xaxis, as_text, is_slanted=_is_crowded(chart.x))
    _label_axis(chart.y, ax.yaxis, as_text, is_slanted=False)
    ax.set(xlim=(chart.x.start, chart.x.end), ylim=(chart.y.start, chart.y.end), axisbelow=True)
    if chart.tiles:
        ax.grid(False)
    else:
        ax.grid(alpha=0.25)
    ax.set_title(chart.title, **as_text)
    if chart.caption:
        _draw_caption(chart.caption, ax, as_text)
    _draw_legend(ax, as_text)


def _find(result: Reportable, wanted: str) -> Chart:
    kinds = charts_by_kind(result)
    kind, _, subject = wanted.partition(":")
    subjects = []
    for chart in kinds.get(kind, ()):
        if subject.replace(", ", ",") in ("", chart.subject.replace(", ", ","), chart.subject.rpartition(":")[2]):
            return chart
        subjects.append(chart.subject)
    if subjects:
        raise InputError(f"There is no {kind!r} plot of {subject!r}. {suggestion(subject, filter(None, subjects))}")
    available = [name for name, charts in kinds.items() if next(charts, None)]
    advice = f"It has {listing(available)}." if available else "It has none."
    raise InputError(f"This result has no {kind!r} plot. {advice}")


def _is_crowded(axis: Axis) -> bool:
    return any(len(axis.names) * width(name) > _CHARACTERS_ACROSS for _, name in axis.names)


def _label_axis(axis: Axis, drawn: DrawnAxis, as_text: dict[str, Any], *, is_slanted: bool) -> None:
    drawn.set_label_text(axis.label, **as_text)
    if axis.names:
        positions, names = zip(*axis.names, strict=True)
        drawn.set_ticks(positions, names, **as_text, **(_SLANTED if is_slanted else {}))


def _draw_caption(caption: str, ax: Axes, as_text: dict[str, Any]) -> None:
    under: dict[str, Any] = {"xycoords": ("axes fraction", ax.xaxis.label), "textcoords": "offset points"}
    lines = caption.replace(". ", ".\n").replace("; ", ";\n")
    ax.annotate(lines, (0.5, 0), (0, -6), ha="center", va="top", size="small", alpha=0.65, **under, **as_text)


def _draw_tiles(chart: Chart, ax: Axes, as_text: dict[str, Any]) -> None:
    if not chart.tiles:
        return
    corners = [[(t.left, t.bottom), (t.right, t.bottom), (t.right, t.top), (t.left, t.top)] for t in chart.tiles]
    colours = [to_rgba(tile.colour, tile.strength) for tile in chart.tiles]
    ax.add_collection(PolyCollection(corners, facecolors=colours, linewidths=0, antialiased=False))
    for tile in chart.tiles:
        if tile.label:
            middle = (tile.left + tile.right) / 2, (tile.bottom + tile.top) / 2
            ax.text(*middle, tile.label, ha="center", va="center", size="small", **as_text)


def _draw_series(series: Series, ax: Axes) -> None:
    x = _floats(series.x)
    y = _floats(series.y)
    colour = series.colour
    if series.band:
        ax.fill_between(x, _floats(series.band[0]), _floats(series.band[1]), color=colour, alpha=0.18, linewidth=0)
    if series.whiskers:
        ax.hlines(y, _floats(series.whiskers[0]), _floats(series.whiskers[1]), color=colour, linewidth=1.5)
    # matplotlib leaves out of a legend any label that starts with an underscore.
    label = f" {series.name}" if series.name.startswith("_") else series.name
    ax.plot(x, y, color=colour, linestyle=_LINES[series.line], label=label, **_MARKERS[series.marker])


def _draw_legend(ax: Axes, as_text: dict[str, Any]) -> None:
    handles, labels = ax.get_legend_handles_labels()
    keys = dict(zip(labels, handles, strict=True))  # each model's rings have the same names
    if keys:
        size = {"fontsize": "x-small", "ncols": 2} if len(keys) > _SHORT_LEGEND else {"fontsize": "small"}
        legend = ax.legend(keys.values(), keys, loc="best", **size)
        for text in legend.get_texts():
            text.set(**as_text)


def _floats(values: Coordinates) -> np.ndarray:
    return np.array(values, dtype=float)  # None becomes NaN, which leaves a gap


def _families_for(texts: Iterable[str]) -> list[str]:
    """List the user's fonts, then installed ones for the characters that those lack, which matplotlib does not seek."""
    families = list(rcParams["font.family"])
    paths = [font_manager.findfont(font_manager.FontProperties(family=[family])) for family in families]
    lacking = {ord(character) for text in texts for character in text if not character.isascii()}
    for path in paths:
        lacking -= font_manager.get_font(path).get_charmap().keys()
    upright = (font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400)
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, "Mono" in font.name, font.name)):
        if not lacking:
            break
        found = lacking & _characters(font.fname)
        if found and "Last Resort" not in font.name:  # that one draws a placeholder for everything
            families.append(font.name)
            lacking -= found
    return families


def _characters(path: str) -> set[int]:
    try:
        return set(font_manager.get_font(path).get_charmap())
    except OSError:  # matplotlib's list of fonts outlives a font that was removed
        return set()
