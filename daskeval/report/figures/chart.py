"""The description of a chart. Its text is already printable and of bounded length."""

from collections.abc import Iterable, Sequence
from math import isfinite, log10
from typing import NamedTuple

# Mid tones, which read on light and dark grounds. The first two stay apart for colour-blind readers.
PALETTE = (
    *("#2b6fd6", "#e07b1a", "#1f9d6b", "#d6455d", "#8a5cd0", "#12a3b8", "#a8722f", "#d65fb4", "#7f9a1c", "#5f7391"),
    *("#7fb0f5", "#f2b134", "#6fcf97", "#f28b82", "#b9a0ea", "#63cfdc", "#c9a57a", "#eda3d6", "#b5c95a", "#9aa9bd"),
)
BLUE, ORANGE, GREEN, RED = PALETTE[:4]
GREY = "#8a93a1"

Values = Sequence[float | None]  # None leaves a gap


class Axis(NamedTuple):
    label: str
    start: float  # at the left, or at the bottom
    end: float
    is_log: bool = False
    names: Sequence[tuple[float, str]] = ()  # ticks that are words, with their positions


class Series(NamedTuple):
    name: str  # empty to stay out of the legend
    x: Values
    y: Values
    colour: str = BLUE
    line: str = "solid"  # solid, dashed, dotted or none
    marker: str = "none"  # dot, ring or none
    band: tuple[Values, Values] | None = None  # shaded between a low and a high y
    whiskers: tuple[Values, Values] | None = None  # drawn from a low to a high x
    tips: Sequence[str] = ()  # for each marker, where a pointer can rest on it


class Tile(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float
    colour: str
    strength: float  # from 0 to 1
    label: str = ""
    tip: str = ""


class Chart(NamedTuple):
    kind: str
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()
    tiles: Sequence[Tile] = ()
    caption: str = ""
    subject: str = ""  # tells charts of one kind apart: an output, a slicing or a parameter


def unit_axis(label: str) -> Axis:
    return Axis(label, -0.02, 1.02)


def fitted_axis(label: str, *columns: Iterable[float | None], log_from: float | None = None) -> Axis:
    """An axis with room for the values. It is logarithmic if the largest is `log_from` times the smallest."""
    values = [value for column in columns for value in column if value is not None and isfinite(value)]
    low, high = min(values, default=0.0), max(values, default=1.0)
    if log_from and low > 0 and high >= log_from * low:
        margin = 10 ** (0.05 * (log10(high) - log10(low)))
        return Axis(label, low / margin, high * margin, is_log=True)
    margin = 0.06 * (high - low) if high - low > 1e-12 * abs(high) else 0.05 * abs(high) or 0.5
    return Axis(label, low - margin, high + margin)


def named_axis(label: str, names: Sequence[str], *, downwards: bool = False) -> Axis:
    """An axis with a name at each of 0, 1, 2..., or at evenly spaced ones if there are very many."""
    ends = (-0.5, len(names) - 0.5)
    ticks = list(enumerate(names))[:: -(-len(names) // 25)]
    return Axis(label, *(ends[::-1] if downwards else ends), False, ticks)


def guide(name: str, x: Values, y: Values) -> Series:
    """A line of reference, such as chance."""
    return Series(name, x, y, GREY, line="dotted")


def histogram(name: str, edges: Sequence[float], heights: Sequence[float], colour: str) -> Series:
    x = [edge for edge in edges for _ in range(2)]
    y = [0.0, *(height for height in heights for _ in range(2)), 0.0]
    return Series(name, x, y, colour, band=([0.0] * len(y), y))


def ends_of(intervals: Iterable[Sequence[float] | None]) -> tuple[Values, Values]:
    pairs = [interval or (None, None) for interval in intervals]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
