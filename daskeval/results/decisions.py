"""What was concluded from the measurements: the gates' verdicts, and the slices that got worse."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from daskeval.record import Record

Verdict = Literal["pass", "inconclusive", "fail"]
VERDICTS: tuple[Verdict, ...] = ("pass", "inconclusive", "fail")  # from best to worst
Other = Literal["baseline", "reference"]  # what a delta, and a change, is taken from
GATE_COUNTS = ("small_slices", "small_slice_rows", "untested_rows", "skipped_queries")  # fields of a `GateOutcome`


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return max(set(verdicts), key=VERDICTS.index)


class GateCheck(NamedTuple):
    """A gate's verdict on one slice and class."""

    slice: int | None  # a position in the gate's slicing, or None for a check that is about no single slice
    verdict: Verdict
    cls: str | None = None
    value: float | None = None
    interval: tuple[float, float] | None = None
    note: str | None = None
    is_pooled: bool = False  # it is about the gate's small slices, taken together


class GateOutcome(Record, kw_only=True):
    """One rule, applied to one model. It has at least one check."""

    rule: str  # as the user wrote it
    model: str
    slicing: int
    metric: str  # or a count of the run that is not among its metrics: rows or dropped
    against: Other | None = None
    is_relative: bool = False  # the checks are of a difference as a share of the other's size
    operator: str  # >=, >, <=, <, = or ==
    limit: float
    checks: Sequence[GateCheck]
    small_slices: int = 0  # those with too few rows to be tested alone
    small_slice_rows: int = 0
    untested_rows: int = 0  # in small slices that were not tested together either
    skipped_queries: int = 0  # that a per-query metric could not use

    @cached_property
    def verdict(self) -> Verdict:
        return worst_verdict(check.verdict for check in self.checks)


class WorseSlice(NamedTuple):
    """A slice in which a model is significantly worse than the baseline, with its most harmed metric."""

    model: str
    slicing: int
    slice: int
    metric: str
    delta: float
    delta_interval: tuple[float, float]
    harm: float  # the worsening as a share of the larger of the two values
