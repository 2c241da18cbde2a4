"""A metric's values, as arrays with a row for each slice and a column for each class or output."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from msgspec import field

from daskeval.record import Record

CutKind = Literal["values", "ranges", "hour", "day", "week", "month"]
Bounds = tuple[np.ndarray, np.ndarray]  # the low and the high ends of 95% intervals


class MetricInfo(Record):
    """All that a reader of a result needs to know about one of its metrics."""

    name: str
    better: Literal["higher", "lower"] | None = None
    is_count: bool = False
    asked: bool = False  # named by --metric, and not there by default or for a gate
    prominence: int = 0  # among metrics that were not asked for, the greatest is shown first
    best: float | None = None  # for a metric that is better the nearer it is to this
    definition: str | None = None  # of a metric of the user's own

    @property
    def has_order(self) -> bool:
        """Whether one value can be called worse than another."""
        return self.better is not None or self.best is not None

    @property
    def sign(self) -> int:
        """+1 if higher is better, -1 if lower is, and 0 if neither is."""
        return {"higher": 1, "lower": -1, None: 0}[self.better]


class Cut(Record):
    """A column that divides rows into slices: by its values, by ranges of them or by a period of time."""

    column: str
    kind: CutKind = "values"

    @property
    def is_period(self) -> bool:
        return self.kind not in ("values", "ranges")


class Slices(Record):
    """The slices of one slicing, in the order they are shown. With no cuts, there is one: all rows, with key ()."""

    cuts: tuple[Cut, ...]
    keys: Sequence[tuple[str | None, ...]]  # a value for each cut; None is a missing one
    rows: np.ndarray  # integers; a slice whose rows were all dropped has 0, and is never shown

    @cached_property
    def columns(self) -> list[str]:
        return [cut.column for cut in self.cuts]

    @cached_property
    def positions(self) -> dict[tuple[str | None, ...], int]:
        return {key: position for position, key in enumerate(self.keys)}

    def named(self, position: int) -> dict[str, str | None]:
        """Return a slice as users write it, such as {"country": "DE"}."""
        return dict(zip(self.columns, self.keys[position], strict=True))


class Target(NamedTuple):
    """The class or the output that a value is about. With neither, it is about the whole."""

    cls: str | None = None
    output: str | None = None


WHOLE = Target()


class Comparison(Record, kw_only=True):
    """Other values of the same metric, such as the baseline's, and how far a measurement's are from them."""

    other: np.ndarray
    difference: np.ndarray  # the measurement's value less the other
    error_bound: np.ndarray  # of the difference, as is the interval
    interval: Bounds | None = None
    distance_interval: Bounds | None = None  # of how much further from the metric's best value the measurement is


class Measurement(Record, kw_only=True):
    """One metric of one model in one slicing. Every array is slices by targets, and NaN is undefined."""

    model: str
    slicing: int  # a position in the result's slicings
    metric: str
    targets: Sequence[Target] = (WHOLE,)
    value: np.ndarray
    error_bound: np.ndarray  # binning moved the value by no more than this
    interval: Bounds | None = None
    threshold: np.ndarray | None = None  # that the metric chose
    notes: np.ndarray | None = None  # objects: text, or None
    counts: Mapping[str, np.ndarray] = field(default_factory=dict)  # such as the queries used and skipped
    listed: np.ndarray | None = None  # which cells are reported, if not all of them
    baseline: Comparison | None = None
    reference: Comparison | None = None

    @cached_property
    def positions(self) -> dict[Target, int]:
        """The column of each target."""
        return {target: position for position, target in enumerate(self.targets)}

    def is_listed(self, slice_position: int, column: int) -> bool:
        return self.listed is None or bool(self.listed[slice_position, column])
