"""Round numbers along an axis."""

from collections.abc import Sequence
from math import ceil, floor, log10

from daskeval.report.figures.chart import Axis


def ticks_of(axis: Axis) -> Sequence[tuple[float, str]]:
    if axis.names:
        return axis.names
    if axis.is_log:
        powers = range(ceil(log10(axis.start)), floor(log10(axis.end)) + 1)
        multiples = (1, 3) if len(powers) <= 2 else (1,)
        stride = max(-(-len(powers) // 6), 1)
        values = [m * 10.0**power for power in (powers.start - 1, *powers[::stride]) for m in multiples]
        return [(value, _label(value, value)) for value in values if axis.start <= value <= axis.end]
    if not 0 < (rough := (axis.end - axis.start) / 6) < float("inf"):
        return [(axis.start, f"{axis.start:.6g}")]
    step = next(size for multiple in (1, 2, 5, 10) if (size := multiple * 10.0 ** floor(log10(rough))) >= rough)
    counts = range(ceil(axis.start / step - 1e-9), floor(axis.end / step + 1e-9) + 1)
    ticks = [(count * step, _label(count * step, step)) for count in counts]
    return ticks[:: 2 if sum(len(label) for _, label in ticks) > 42 else 1]


def _label(value: float, step: float) -> str:
    if value == 0:
        return "0"
    if (step < 1e-4 and abs(value) < 1e-3) or step >= 1e12:
        return f"{value:.6g}".replace("e-0", "e-").replace("e+", "e")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size and step >= max(size / 10, 1e3):
            return f"{value / size:g}{suffix}"
    return f"{value:,.{max(-floor(log10(step) + 1e-9), 0)}f}"
