"""One value of a measurement, with all that qualifies it."""

from collections.abc import Mapping
from math import isfinite
from typing import Literal, NamedTuple

import numpy as np

from daskeval.report.numerals import NumberStyle
from daskeval.results import Comparison, Measurement, MetricInfo, Other
from daskeval.results.measurements import Bounds

Interval = tuple[float, float]
Judgement = Literal["better", "worse"]

DIFFERENCES: dict[Other, str] = {"baseline": "delta", "reference": "change"}  # what a difference from each is called


class Difference(NamedTuple):
    """How far a value is from the baseline's, or from that of the reference rows."""

    other: float | None = None
    value: float | None = None
    error_bound: float | None = None
    interval: Interval | None = None
    judgement: Judgement | None = None  # which way it goes, if it is beyond noise and binning


class Readout(NamedTuple):
    """A model's metric in one slice, for one class or output. None is undefined, or does not apply."""

    metric: MetricInfo
    value: float | None = None
    error_bound: float | None = None
    interval: Interval | None = None
    threshold: float | None = None
    note: str | None = None
    queries: float | None = None
    differences: Mapping[Other, Difference] = {}

    @property
    def style(self) -> NumberStyle:
        return NumberStyle(self.metric.is_count)

    def difference(self, against: Other) -> Difference:
        return self.differences.get(against, Difference())


def spans_zero(interval: Interval | None, error_bound: float = 0) -> bool:
    return interval is not None and interval[0] - error_bound <= 0 <= interval[1] + error_bound


def comparisons_of(measurement: Measurement) -> dict[Other, Comparison]:
    every: dict[Other, Comparison | None] = {"baseline": measurement.baseline, "reference": measurement.reference}
    return {against: comparison for against, comparison in every.items() if comparison is not None}


def read_out(metric: MetricInfo, measurement: Measurement, place: tuple[int, int]) -> Readout:
    """Read the cell at a slice's and a target's positions."""
    if not measurement.is_listed(*place):
        return Readout(metric)
    comparisons = comparisons_of(measurement)
    return Readout(
        metric,
        value=_number(measurement.value, place),
        error_bound=_number(measurement.error_bound, place),
        interval=_interval(measurement.interval, place),
        threshold=_number(measurement.threshold, place),
        note=None if measurement.notes is None else measurement.notes[place],
        queries=_number(measurement.counts.get("queries"), place),
        differences={against: _difference(metric, each, place) for against, each in comparisons.items()},
    )


def _difference(metric: MetricInfo, comparison: Comparison, place: tuple[int, int]) -> Difference:
    error_bound = _number(comparison.error_bound, place)
    interval = _interval(comparison.interval, place)
    if metric.best is None:
        judgement = _judgement(interval, error_bound or 0, metric.sign)
    else:
        judgement = _judgement(_interval(comparison.distance_interval, place), error_bound or 0, sign=-1)
    other = _number(comparison.other, place)
    return Difference(other, _number(comparison.difference, place), error_bound, interval, judgement)


def _judgement(interval: Interval | None, error_bound: float, sign: int) -> Judgement | None:
    if interval is None or not sign or spans_zero(interval, error_bound):
        return None
    return "better" if sign * interval[0] > 0 else "worse"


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
