"""Draws the report's figures with matplotlib."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from daskeval.errors import InputError, listing, suggestion
from daskeval.report.figures.chart import Chart, Series, Values
from daskeval.report.figures.gallery import charts_by_kind
from daskeval.report.outline import Document
from daskeval.report.text import width

_LINES = {"solid": "-", "dashed": "--", "dotted": ":", "none": "none"}
_MARKERS: dict[str, dict[str, Any]] = {
    "none": {},
    "dot": {"marker": "o", "markersize": 4.5},
    "ring": {"marker": "o", "markersize": 11, "markerfacecolor": "none", "markeredgewidth": 1.8},
}


def plot(document: Document, kind: str, ax: Axes | None = None) -> Axes:
    """Draw one figure. Where a kind has several, 'kind:subject' picks one, and the first is the default."""
    chart = _find(document, kind)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    draw(chart, ax)
    return ax


def draw(chart: Chart, ax: Axes) -> None:
    names = (name for axis in (chart.x, chart.y) for _, name in axis.names)
    texts = chain((chart.title, chart.caption, chart.x.label, chart.y.label), names, (s.name for s in chart.series))
    as_text: dict[str, Any] = {"parse_math": False, "usetex": False, "fontfamily": _families_for(texts)}
    _draw_tiles(chart, ax, as_text)
    for series in chart.series:
        _draw_series(series, ax)
    ax.set_xscale("log" if chart.x.is_log else "linear")
    ax.set_yscale("log" if chart.y.is_log else "linear")
    for axis, drawn in ((chart.x, ax.xaxis), (chart.y, ax.yaxis)):
        drawn.set_label_text(axis.label, **as_text)
        if axis.names:
            places, labels = zip(*axis.names, strict=True)
            is_crowded = drawn is ax.xaxis and len(labels) * max(map(width, labels)) > 50
            slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
            drawn.set_ticks(places, labels, **as_text, **slant)
    ax.set(xlim=(chart.x.start, chart.x.end), ylim=(chart.y.start, chart.y.end), axisbelow=True)
    ax.grid(False) if chart.tiles else ax.grid(alpha=0.25)
    ax.set_title(chart.title, **as_text)
    if chart.caption:
        under: dict[str, Any] = {"xycoords": ("axes fraction", ax.xaxis.label), "textcoords": "offset points"}
        caption = chart.caption.replace(". ", ".\n").replace("; ", ";\n")
        ax.annotate(caption, (0.5, 0), (0, -6), ha="center", va="top", size="small", alpha=0.65, **under, **as_text)
    _draw_legend(ax, as_text)


def _find(document: Document, wanted: str) -> Chart:
    kinds = charts_by_kind(document)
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
    x, y, colour = _floats(series.x), _floats(series.y), series.colour
    if series.band:
        ax.fill_between(x, _floats(series.band[0]), _floats(series.band[1]), color=colour, alpha=0.18, linewidth=0)
    if series.whiskers:
        ax.hlines(y, _floats(series.whiskers[0]), _floats(series.whiskers[1]), color=colour, linewidth=1.5)
    # matplotlib leaves out of a legend any label that starts with an underscore.
    label = f" {series.name}" if series.name.startswith("_") else series.name
    ax.plot(x, y, color=colour, linestyle=_LINES[series.line], label=label, **_MARKERS[series.marker])


def _draw_legend(ax: Axes, as_text: dict[str, Any]) -> None:
    if labels := ax.get_legend_handles_labels()[1]:
        is_long = len(labels) > 8
        legend = ax.legend(fontsize="x-small" if is_long else "small", ncols=2 if is_long else 1, loc="best")
        for text in legend.get_texts():
            text.set(**as_text)


def _floats(values: Values) -> np.ndarray:
    return np.array(values, dtype=float)  # None becomes NaN, which leaves a gap


def _families_for(texts: Iterable[str]) -> list[str]:
    """The user's fonts, then installed ones for the characters that those lack: matplotlib does not look itself."""
    families = list(rcParams["font.family"])
    paths = [font_manager.findfont(font_manager.FontProperties(family=[family])) for family in families]
    lacking = {ord(character) for text in texts for character in text if not character.isascii()}
    for path in paths:
        lacking -= font_manager.get_font(path).get_charmap().keys()
    upright = (font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400)
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, "Mono" in font.name, font.name)):
        if not lacking:
            break
        if "Last Resort" not in font.name and (found := lacking & _characters(font.fname)):
            families.append(font.name)
            lacking -= found
    return families


def _characters(path: str) -> set[int]:
    try:
        return set(font_manager.get_font(path).get_charmap())
    except OSError:  # matplotlib's list of fonts outlives a font that was removed
        return set()
