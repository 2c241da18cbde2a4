"""The description of a chart. Its text is already printable and of bounded length."""

from collections.abc import Iterable, Sequence
from itertools import chain
from math import ceil, isfinite, log10
from typing import Literal, NamedTuple

from daskeval.report.text import name_of

# Mid tones, which read on light and dark grounds. The first two stay apart for colour-blind readers.
PALETTE = (
    *("#2b6fd6", "#e07b1a", "#1f9d6b", "#d6455d", "#8a5cd0", "#12a3b8", "#a8722f", "#d65fb4", "#7f9a1c", "#5f7391"),
    *("#7fb0f5", "#f2b134", "#6fcf97", "#f28b82", "#b9a0ea", "#63cfdc", "#c9a57a", "#eda3d6", "#b5c95a", "#9aa9bd"),
)
BLUE, ORANGE, GREEN, RED = PALETTE[:4]
GREY = "#8a93a1"
_FLAGGED_VERDICTS = {"inconclusive": ("Inconclusive", ORANGE), "fail": ("A gate failed", RED)}
_MOST_NAMED_TICKS = 25

Coordinates = Sequence[float | None]  # None leaves a gap
Extents = tuple[Coordinates, Coordinates]  # the low and the high ends
LineStyle = Literal["solid", "dashed", "dotted", "none"]


class Axis(NamedTuple):
    """An axis's label and range."""

    label: str
    start: float  # at the left, or at the bottom
    end: float
    is_log: bool = False
    names: Sequence[tuple[float, str]] = ()  # ticks that are words, with their positions


class Series(NamedTuple):
    """Points of one colour, which a line may join."""

    name: str  # empty to stay out of the legend
    x: Coordinates
    y: Coordinates
    colour: str = BLUE
    line: LineStyle = "solid"
    marker: Literal["dot", "ring", "none"] = "none"
    band: Extents | None = None  # shaded between a low and a high y
    whiskers: Extents | None = None  # drawn from a low to a high x
    tips: Sequence[str] = ()  # for each marker, where a pointer can rest on it


class Tile(NamedTuple):
    """A rectangle of a heat map."""

    left: float
    right: float
    bottom: float
    top: float
    colour: str
    strength: float  # from 0 to 1
    label: str = ""
    tip: str = ""


class Chart(NamedTuple):
    """A figure as both the page and matplotlib draw it."""

    kind: str
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()
    tiles: Sequence[Tile] = ()
    caption: str = ""
    subject: str = ""  # tells charts of one kind apart: a model, a class, an output, a slicing or a parameter


def titled(title: str, target: str | None) -> str:
    """Add to a title the class or the output that a figure is about."""
    return title if target is None else f"{title}: {name_of(target, 60)}"


def unit_axis(label: str, top: float = 1.0) -> Axis:
    """Return an axis for shares from 0 to `top`."""
    return Axis(label, -0.02 * top, 1.02 * top)


def fitted_axis(label: str, *columns: Iterable[float | None], log_from: float | None = None) -> Axis:
    """Return an axis with room for the values. It is logarithmic if the largest is `log_from` times the smallest."""
    values = [value for value in chain(*columns) if value is not None and isfinite(value)]
    low = min(values, default=0.0)
    high = max(values, default=1.0)
    if log_from and low > 0 and high >= log_from * low:
        margin = 10 ** (0.05 * (log10(high) - log10(low)))
        return Axis(label, low / margin, high * margin, is_log=True)
    margin = 0.06 * (high - low)
    if high - low <= 1e-12 * abs(high):  # the values are all one
        margin = 0.05 * abs(high) if high else 0.5
    return Axis(label, low - margin, high + margin)


def named_axis(label: str, names: Sequence[str], *, downwards: bool = False) -> Axis:
    """Return an axis with a name at each of 0, 1, 2..., or at evenly spaced ones if there are very many."""
    ticks = list(enumerate(names))[:: ceil(len(names) / _MOST_NAMED_TICKS)]
    last = len(names) - 0.5
    return Axis(label, last, -0.5, names=ticks) if downwards else Axis(label, -0.5, last, names=ticks)


def guide(name: str, x: Coordinates, y: Coordinates) -> Series:
    """Return a line of reference, such as chance."""
    return Series(name, x, y, GREY, line="dotted")


def rings(name: str, x: Coordinates, y: Coordinates, colour: str) -> Series:
    """Return marks that pick out points of another series."""
    return Series(name, x, y, colour, line="none", marker="ring")


def verdict_rings(x: Coordinates, y: Coordinates, verdicts: Sequence[str | None]) -> list[Series]:
    """Return marks on the points that did not pass a gate."""
    series = []
    for verdict, (name, colour) in _FLAGGED_VERDICTS.items():
        flagged = [at if own == verdict else None for at, own in zip(y, verdicts, strict=True)]
        if has_points(flagged):
            series.append(rings(name, x, flagged, colour))
    return series


def histogram(name: str, edges: Sequence[float], heights: Sequence[float], colour: str) -> Series:
    y = [0.0, *doubled(heights), 0.0]
    return Series(name, doubled(edges), y, colour, band=([0.0] * len(y), y))


def doubled(values: Iterable[float]) -> list[float]:
    """Repeat each value, as the corners of a line of steps do."""
    return [value for value in values for _ in range(2)]


def ends_of(intervals: Iterable[Sequence[float] | None]) -> Extents:
    pairs = [interval or (None, None) for interval in intervals]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def breadths_of(series: Series) -> list[float | None]:
    """Return every x that an axis needs room for."""
    return [*series.x, *chain(*series.whiskers or ())]


def heights_of(series: Series) -> list[float | None]:
    """Return every y that an axis needs room for."""
    return [*series.y, *chain(*series.band or ())]


def has_points(values: Coordinates) -> bool:
    return any(value is not None for value in values)
