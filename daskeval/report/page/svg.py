"""Draws the report's figures as SVG."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import isfinite, log10, radians, sin
from typing import NamedTuple

from daskeval.report.figures.chart import Axis, Chart, Series, Tile, Values
from daskeval.report.page.markup import Html, element
from daskeval.report.page.ticks import ticks_of
from daskeval.report.text import width

_WIDTH = 360
_CHARACTER = 6.2  # the usual width of one, at the size that page.css gives ticks
_CROWD = 70  # more markers than this would hide their line

Point = tuple[float, float]


class Scale(NamedTuple):
    axis: Axis
    first: float  # the pixel of the axis's start
    last: float

    def __call__(self, value: float) -> float:
        """The value's pixel, kept within the frame."""
        start, end = self.axis.start, self.axis.end
        if self.axis.is_log:
            start, end, value = log10(start), log10(end), log10(max(value, start))
        share = (value - start) / (end - start) if end != start else 0.5
        return round(self.first + min(max(share, 0), 1) * (self.last - self.first), 1)


class Frame:
    """The part of the picture that holds data, with margins to suit the labels."""

    def __init__(self, chart: Chart) -> None:
        self.x_ticks, self.y_ticks = ticks_of(chart.x), ticks_of(chart.y)
        x_label, y_label = (_longest(ticks) for ticks in (self.x_ticks, self.y_ticks))
        self.left, self.top = round(y_label + 10 + (18 if chart.y.label else 0)), 8
        self.right = _WIDTH - 10
        room = (self.right - self.left) / max(len(self.x_ticks), 1)
        self.slant = 0 if not chart.x.names or x_label + 4 <= room else 45 if room >= 22 else 90
        if self.slant == 45:
            self.left = max(self.left, round(0.72 * x_label))
        lines = len(chart.y.names)
        self.bottom = self.top + max(min(36 * lines, 220) if lines and not chart.tiles else 220, 13 * lines)
        self.height = round(self.bottom + 22 + sin(radians(self.slant)) * x_label + (18 if chart.x.label else 0))
        self.x, self.y = Scale(chart.x, self.left, self.right), Scale(chart.y, self.bottom, self.top)

    def points(self, x: Values, y: Values) -> list[Point | None]:
        pairs = zip(x, y, strict=True)
        return [None if a is None or b is None or not isfinite(a + b) else (self.x(a), self.y(b)) for a, b in pairs]


def figure(chart: Chart) -> Html:
    frame = Frame(chart)
    picture = element(
        "svg",
        _axes(chart, frame),
        _tiles(chart.tiles, frame),
        (element("g", _series(series, frame), color=series.colour, class_="series") for series in chart.series),
        viewBox=f"0 0 {_WIDTH} {frame.height}",
        role="img",
        aria_label=chart.title,
        data_kind=chart.kind,
        data_x=f"{chart.x.start} {chart.x.end} {frame.left} {frame.right}",
        data_y=f"{chart.y.start} {chart.y.end} {frame.bottom} {frame.top}",
    )
    keys = [_legend_key(series) for series in chart.series if series.name]
    legend = element("ul", keys, class_="legend") if keys else None
    caption = element("figcaption", chart.caption) if chart.caption else None
    return element("figure", element("h3", chart.title), picture, legend, caption, class_="card")


def _longest(ticks: Iterable[tuple[float, str]]) -> float:
    return _CHARACTER * max((width(label) for _, label in ticks), default=0)


def _axes(chart: Chart, frame: Frame) -> Iterator[Html]:
    left, right, top, bottom = frame.left, frame.right, frame.top, frame.bottom
    lines = [f"M{frame.x(at)} {top}V{bottom}" for at, _ in frame.x_ticks]
    lines += [f"M{left} {frame.y(at)}H{right}" for at, _ in frame.y_ticks]
    yield element("path", d="" if chart.tiles else "".join(lines), class_="grid")
    yield element("rect", x=left, y=top, width=right - left, height=bottom - top, class_="frame")
    for at, label in frame.x_ticks:
        if frame.slant:
            turn = f"translate({frame.x(at) + 3} {bottom + 8})rotate(-{frame.slant})"
            yield element("text", label, transform=turn, text_anchor="end")
        else:
            x = min(frame.x(at), _WIDTH - _CHARACTER * width(label) / 2)
            yield element("text", label, x=x, y=bottom + 15, text_anchor="middle")
    for at, label in frame.y_ticks:
        yield element("text", label, x=left - 6, y=round(frame.y(at) + 3.7, 1), text_anchor="end")
    yield element("text", chart.x.label, x=(left + right) / 2, y=frame.height - 5, class_="label")
    yield element("text", chart.y.label, transform=f"translate(11 {(top + bottom) / 2})rotate(-90)", class_="label")


def _tiles(tiles: Sequence[Tile], frame: Frame) -> Iterator[Html]:
    """Tiles of one shade share a path, unless each has something to say."""

    def look(tile: Tile) -> tuple[str, float, str]:
        return tile.colour, round(tile.strength * 25) / 25, tile.tip

    for (colour, strength, tip), alike in groupby(sorted(tiles, key=look), look):
        corners = ((frame.x(t.left), frame.x(t.right), frame.y(t.bottom), frame.y(t.top)) for t in alike)
        path = "".join(f"M{left} {top}H{right}V{bottom}H{left}z" for left, right, bottom, top in corners)
        yield element("path", _tip(tip), d=path, fill=colour, fill_opacity=strength, class_="cell" if tip else "bins")
    for tile in tiles:
        if tile.label:
            x, y = frame.x((tile.left + tile.right) / 2), frame.y((tile.bottom + tile.top) / 2)
            yield element("text", tile.label, x=x, y=round(y + 3.7, 1), class_="count")


def _series(series: Series, frame: Frame) -> Iterator[Html]:
    points = frame.points(series.x, series.y)
    if series.band:
        lows, highs = (_runs(frame.points(series.x, side)) for side in series.band)
        path = "".join(_path([*high, *low[::-1]]) + "z" for low, high in zip(lows, highs, strict=False))
        yield element("path", d=path, class_="band")
    if series.whiskers:
        ends = zip(*(frame.points(side, series.y) for side in series.whiskers), strict=True)
        yield element("path", d="".join(_path([low, high]) for low, high in ends if low and high), class_="solid")
    if series.line != "none":
        yield element("path", d="".join(map(_path, _runs(points))), class_=series.line)
    is_crowded = len(points) > _CROWD
    if series.marker == "none" or (is_crowded and series.line != "none"):
        return
    radius = 3 if is_crowded or series.marker == "dot" else 6
    for point, tip in zip(points, series.tips or [""] * len(points), strict=True):
        if point:
            yield element("circle", _tip(tip), cx=point[0], cy=point[1], r=radius, class_=series.marker)


def _tip(text: str) -> Html | None:
    return element("title", text) if text else None


def _runs(points: Iterable[Point | None]) -> list[list[Point]]:
    """The stretches between gaps."""
    return [list(filter(None, run)) for is_drawn, run in groupby(points, bool) if is_drawn]


def _path(points: Sequence[Point]) -> str:
    """Points within half a pixel of the last one drawn add nothing but bytes."""
    kept = [points[0]]
    for x, y in points[1:-1]:
        if abs(x - kept[-1][0]) + abs(y - kept[-1][1]) >= 0.5:
            kept.append((x, y))
    return "M" + " ".join(f"{x:g} {y:g}" for x, y in [*kept, points[-1]])


def _legend_key(series: Series) -> Html:
    line = element("path", d="M1 6H19", class_=series.line) if series.line != "none" else None
    radius = {"dot": 3, "ring": 4.5}.get(series.marker)
    marker = element("circle", cx=10, cy=6, r=radius, class_=series.marker) if radius else None
    sample = element("svg", line, marker, viewBox="0 0 20 12", color=series.colour, aria_hidden="true")
    return element("li", sample, element("bdi", series.name))
