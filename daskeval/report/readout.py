"""One value of a measurement, with all that qualifies it."""

from math import isfinite
from typing import Literal, NamedTuple

import numpy as np

from daskeval.report.numerals import NumberStyle
from daskeval.results import Measurement, MetricInfo
from daskeval.results.measurements import Bounds

Interval = tuple[float, float]
Change = Literal["better", "worse"]


class Readout(NamedTuple):
    """A metric in one slice, for one class or output. None is undefined, or does not apply."""

    metric: MetricInfo
    value: float | None = None
    error_bound: float | None = None
    interval: Interval | None = None
    threshold: float | None = None
    note: str | None = None
    queries: float | None = None
    baseline: float | None = None
    delta: float | None = None
    delta_error_bound: float | None = None
    delta_interval: Interval | None = None
    distance_interval: Interval | None = None  # of how much further from the metric's best value it is

    @property
    def style(self) -> NumberStyle:
        return NumberStyle(self.metric.is_count)

    @property
    def change(self) -> Change | None:
        """Which way the difference from the baseline goes, if it is beyond noise and binning."""
        has_best = self.metric.best is not None
        interval = self.distance_interval if has_best else self.delta_interval
        sign = -1 if has_best else self.metric.sign
        if interval is None or not sign:
            return None
        low, high = interval
        bound = self.delta_error_bound or 0
        if low - bound <= 0 <= high + bound:
            return None
        return "better" if sign * low > 0 else "worse"


def read_out(metric: MetricInfo, measurement: Measurement, place: tuple[int, int]) -> Readout:
    """Read the cell at a slice's and a target's positions."""
    if not measurement.is_listed(*place):
        return Readout(metric)
    readout = Readout(
        metric,
        value=_number(measurement.value, place),
        error_bound=_number(measurement.error_bound, place),
        interval=_interval(measurement.interval, place),
        threshold=_number(measurement.threshold, place),
        note=None if measurement.notes is None else measurement.notes[place],
        queries=_number(measurement.counts.get("queries"), place),
    )
    comparison = measurement.baseline
    if comparison is None:
        return readout
    return readout._replace(
        baseline=_number(comparison.other, place),
        delta=_number(comparison.difference, place),
        delta_error_bound=_number(comparison.error_bound, place),
        delta_interval=_interval(comparison.interval, place),
        distance_interval=_interval(comparison.distance_interval, place),
    )


def _number(array: np.ndarray | None, place: tuple[int, int]) -> float | None:
    if array is None:
        return None
    value: float = array.item(place)
    return value if isfinite(value) else None


def _interval(bounds: Bounds | None, place: tuple[int, int]) -> Interval | None:
    if bounds is None:
        return None
    low, high = (_number(side, place) for side in bounds)
    return None if low is None or high is None else (low, high)
