"""Draws the report's figures as SVG."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import isfinite, log10, radians, sin
from typing import NamedTuple

from daskeval.report.figures.chart import Axis, Chart, Coordinates, Series, Tile
from daskeval.report.page.markup import Html, element
from daskeval.report.page.ticks import Tick, ticks_of
from daskeval.report.text import width

# Lengths are in pixels, and suit the size of type that page.css gives.
_WIDTH = 360
_HEIGHT = 220  # of the area that holds data
_EDGE = 10
_CHARACTER_WIDTH = 6.2
_HALF_TEXT_HEIGHT = 3.7
_TICKS_HEIGHT = 22
_LABEL_HEIGHT = 18
_TIGHTEST_LINE = 13  # for each name down the side
_LOOSEST_LINE = 36
_TIGHTEST_WHISKER = 9
_SHADES = 25
_CROWD = 70  # more markers than this would hide their line
_STRIP_HEIGHT = 40

Pixel = tuple[float, float]


class Scale(NamedTuple):
    """Turns an axis's values into pixels, which it keeps within the plot area."""

    axis: Axis
    first: float  # the pixel of the axis's start
    last: float

    def __call__(self, value: float) -> float:
        start = self.axis.start
        end = self.axis.end
        if self.axis.is_log:
            start, end, value = map(log10, (start, end, max(value, start)))
        share = (value - start) / (end - start) if end != start else 0.5
        return round(self.first + min(max(share, 0), 1) * (self.last - self.first), 1)


class PlotArea:
    """The part of the picture that holds data, with margins to suit the labels."""

    def __init__(self, chart: Chart) -> None:
        self.x_ticks = ticks_of(chart.x)
        self.y_ticks = ticks_of(chart.y)
        x_tick_width = _widest(self.x_ticks)
        self.left = round(_widest(self.y_ticks) + _EDGE + _label_height(chart.y))
        self.right = _WIDTH - _EDGE
        self.top = 8
        self.bottom = self.top + _area_height(chart)
        room = (self.right - self.left) / max(len(self.x_ticks), 1)
        self.slant = _slant(x_tick_width, room) if chart.x.names else 0
        if self.slant == 45:  # the first name leans out to the left
            self.left = max(self.left, round(0.72 * x_tick_width))
        below = _TICKS_HEIGHT + sin(radians(self.slant)) * x_tick_width + _label_height(chart.x)
        self.picture_height = round(self.bottom + below)
        self.x = Scale(chart.x, self.left, self.right)
        self.y = Scale(chart.y, self.bottom, self.top)

    def pixels(self, x: Coordinates, y: Coordinates) -> list[Pixel | None]:
        return [self._pixel(*point) for point in zip(x, y, strict=True)]

    def _pixel(self, x: float | None, y: float | None) -> Pixel | None:
        if x is None or y is None or not isfinite(x + y):
            return None
        return self.x(x), self.y(y)


def figure(chart: Chart) -> Html:
    area = PlotArea(chart)
    picture = element(
        "svg",
        _frame(chart, area),
        _axis_texts(chart, area),
        _tiles(chart.tiles, area),
        (element("g", _series(series, area), color=series.colour, class_="series") for series in chart.series),
        viewBox=f"0 0 {_WIDTH} {area.picture_height}",
        role="img",
        aria_label=chart.title,
        data_kind=chart.kind,
        data_x=f"{chart.x.start} {chart.x.end} {area.left} {area.right}",
        data_y=f"{chart.y.start} {chart.y.end} {area.bottom} {area.top}",
    )
    keys = list(dict.fromkeys(_legend_key(series) for series in chart.series if series.name))
    legend = element("ul", keys, class_="legend") if keys else None
    caption = element("figcaption", chart.caption) if chart.caption else None
    return element("figure", element("h3", chart.title), picture, legend, caption, class_="card")


def _widest(ticks: Iterable[Tick]) -> float:
    return _CHARACTER_WIDTH * max((width(label) for _, label in ticks), default=0)


def _label_height(axis: Axis) -> int:
    return _LABEL_HEIGHT if axis.label else 0


def _area_height(chart: Chart) -> int:
    names = len(chart.y.names)
    height = min(_LOOSEST_LINE * names, _HEIGHT) if names and not chart.tiles else _HEIGHT
    whiskers = sum(y is not None for series in chart.series if series.whiskers for y in series.y)
    return max(height, _TIGHTEST_LINE * names, _TIGHTEST_WHISKER * whiskers)


def _slant(name_width: float, room: float) -> int:
    """Return the degrees by which names along the bottom must turn so as not to touch."""
    if name_width + 4 <= room:
        return 0
    return 45 if room >= _TICKS_HEIGHT else 90


def _frame(chart: Chart, area: PlotArea) -> Iterator[Html]:
    lines = [f"M{area.x(at)} {area.top}V{area.bottom}" for at, _ in area.x_ticks]
    lines += [f"M{area.left} {area.y(at)}H{area.right}" for at, _ in area.y_ticks]
    yield element("path", d="" if chart.tiles else "".join(lines), class_="grid")
    size = {"width": area.right - area.left, "height": area.bottom - area.top}
    yield element("rect", x=area.left, y=area.top, **size, class_="frame")


def _axis_texts(chart: Chart, area: PlotArea) -> Iterator[Html]:
    for at, label in area.x_ticks:
        if area.slant:
            turn = f"translate({area.x(at) + 3} {area.bottom + 8})rotate(-{area.slant})"
            yield element("text", label, transform=turn, text_anchor="end")
        else:
            x = min(area.x(at), _WIDTH - _CHARACTER_WIDTH * width(label) / 2)
            yield element("text", label, x=x, y=area.bottom + 15, text_anchor="middle")
    for at, label in area.y_ticks:
        yield element("text", label, x=area.left - 6, y=round(area.y(at) + _HALF_TEXT_HEIGHT, 1), text_anchor="end")
    yield element("text", chart.x.label, x=(area.left + area.right) / 2, y=area.picture_height - 5, class_="label")
    upright = f"translate(11 {(area.top + area.bottom) / 2})rotate(-90)"
    yield element("text", chart.y.label, transform=upright, class_="label")


def _tiles(tiles: Sequence[Tile], area: PlotArea) -> Iterator[Html]:
    """Tiles of one shade share a path, unless each has something to say."""

    def look(tile: Tile) -> tuple[str, float, str]:
        return tile.colour, round(tile.strength * _SHADES) / _SHADES, tile.tip

    def outline(tile: Tile) -> str:
        left = area.x(tile.left)
        return f"M{left} {area.y(tile.top)}H{area.x(tile.right)}V{area.y(tile.bottom)}H{left}z"

    for (colour, strength, tip), alike in groupby(sorted(tiles, key=look), look):
        path = "".join(map(outline, alike))
        yield element("path", _tip(tip), d=path, fill=colour, fill_opacity=strength, class_="cell" if tip else "bins")
    for tile in tiles:
        if tile.label:
            x = area.x((tile.left + tile.right) / 2)
            y = area.y((tile.bottom + tile.top) / 2)
            yield element("text", tile.label, x=x, y=round(y + _HALF_TEXT_HEIGHT, 1), class_="count")


def _series(series: Series, area: PlotArea) -> Iterator[Html]:
    pixels = area.pixels(series.x, series.y)
    if series.band:
        lows, highs = (_stretches(area.pixels(series.x, side)) for side in series.band)
        path = "".join(_path([*high, *low[::-1]]) + "z" for low, high in zip(lows, highs, strict=False))
        yield element("path", d=path, class_="band")
    if series.whiskers:
        ends = zip(*(area.pixels(side, series.y) for side in series.whiskers), strict=True)
        yield element("path", d="".join(_path([low, high]) for low, high in ends if low and high), class_="solid")
    if series.line != "none":
        yield element("path", d="".join(map(_path, _stretches(pixels))), class_=series.line)
    if series.marker != "none":
        yield from _markers(series, pixels, area)


def _markers(series: Series, pixels: Sequence[Pixel | None], area: PlotArea) -> Iterator[Html]:
    """A crowded line has unseen strips in place of its dots, so that the pointer still finds each value."""
    is_crowded = len(pixels) > _CROWD
    radius = 3 if is_crowded or series.marker == "dot" else 6
    spacing = round((area.right - area.left) / max(len(pixels), 1), 2)
    for pixel, tip in zip(pixels, series.tips or [""] * len(pixels), strict=True):
        if pixel is None:
            continue
        x, y = pixel
        if is_crowded and series.line != "none":
            strip = f"M{x} {y - _STRIP_HEIGHT / 2:g}v{_STRIP_HEIGHT}"
            yield element("path", _tip(tip), d=strip, stroke_width=spacing, class_="spot")
        else:
            yield element("circle", _tip(tip), cx=x, cy=y, r=radius, class_=series.marker)


def _tip(text: str) -> Html | None:
    return element("title", text) if text else None


def _stretches(pixels: Iterable[Pixel | None]) -> list[list[Pixel]]:
    """Split a line at its gaps."""
    return [list(filter(None, stretch)) for is_drawn, stretch in groupby(pixels, bool) if is_drawn]


def _path(pixels: Sequence[Pixel]) -> str:
    """Join points, but for those within half a pixel of the last one drawn, which add nothing but bytes."""
    kept = [pixels[0]]
    for x, y in pixels[1:-1]:
        if abs(x - kept[-1][0]) + abs(y - kept[-1][1]) >= 0.5:
            kept.append((x, y))
    return "M" + " ".join(f"{x:g} {y:g}" for x, y in [*kept, pixels[-1]])


def _legend_key(series: Series) -> Html:
    line = element("path", d="M1 6H19", class_=series.line) if series.line != "none" else None
    radius = {"dot": 3, "ring": 4.5}.get(series.marker)
    marker = element("circle", cx=10, cy=6, r=radius, class_=series.marker) if radius else None
    sample = element("svg", line, marker, viewBox="0 0 20 12", color=series.colour, aria_hidden="true")
    return element("li", sample, element("bdi", series.name))
