"""Round numbers along an axis."""

from collections.abc import Sequence
from math import ceil, floor, inf, log10

from daskeval.report.figures.chart import Axis

Tick = tuple[float, str]  # a position, and its label

_MOST_STEPS = 6
_CHARACTERS_ACROSS = 42  # longer labels, all told, would touch
_SLACK = 1e-9  # so that rounding loses no tick at an end


def ticks_of(axis: Axis) -> Sequence[Tick]:
    if axis.names:
        return axis.names
    return _logarithmic(axis) if axis.is_log else _linear(axis)


def _logarithmic(axis: Axis) -> list[Tick]:
    powers = range(ceil(log10(axis.start)), floor(log10(axis.end)) + 1)
    multiples = (1, 3) if len(powers) <= 2 else (1,)
    stride = max(ceil(len(powers) / _MOST_STEPS), 1)
    values = [multiple * 10.0**power for power in (powers.start - 1, *powers[::stride]) for multiple in multiples]
    return [(value, _label(value, value)) for value in values if axis.start <= value <= axis.end]


def _linear(axis: Axis) -> list[Tick]:
    least_step = (axis.end - axis.start) / _MOST_STEPS
    if not 0 < least_step < inf:
        return [(axis.start, f"{axis.start:.6g}")]
    decade = 10.0 ** floor(log10(least_step))
    step = next(multiple * decade for multiple in (1, 2, 5, 10) if multiple * decade >= least_step)
    counts = range(ceil(axis.start / step - _SLACK), floor(axis.end / step + _SLACK) + 1)
    ticks = [(count * step, _label(count * step, step)) for count in counts]
    return ticks[::2] if sum(len(label) for _, label in ticks) > _CHARACTERS_ACROSS else ticks


def _label(value: float, step: float) -> str:
    if value == 0:
        return "0"
    if (step < 1e-4 and abs(value) < 1e-3) or step >= 1e12:
        return f"{value:.6g}".replace("e-0", "e-").replace("e+", "e")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size and step >= max(size / 10, 1e3):
            return f"{value / size:g}{suffix}"
    decimals = max(-floor(log10(step) + _SLACK), 0)
    return f"{value:,.{decimals}f}"
