"""Verdicts that allow for noise: a rule passes or fails only if its whole interval does."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from daskeval.evaluation.judging.findings import NO_WEIGHT, Finding
from daskeval.evaluation.judging.intervals import ALPHA, Uncertainty
from daskeval.evaluation.judging.names import Names
from daskeval.evaluation.judging.rules import Rule

VERDICTS = ("pass", "inconclusive", "fail")  # from best to worst
_PASS, _OPEN, _FAIL = range(3)


class Gate(NamedTuple):
    """A rule and what it is tested on, as arrays of slices by columns."""

    rule: Rule
    slicing: int
    value: np.ndarray
    error: np.ndarray
    spread: Uncertainty | None
    tested: np.ndarray
    undefined: Sequence[str] = ()  # why, for each slice

    @staticmethod
    def on_count(rule: Rule, slicing: int, counts: np.ndarray) -> "Gate":
        return Gate(rule, slicing, counts[:, None], np.zeros((len(counts), 1)), None, np.ones((len(counts), 1), bool))

    @staticmethod
    def on_metric(rule: Rule, finding: Finding, names: Names, min_rows: int) -> "Gate":
        value, error, spread = finding.estimate.value, finding.error, finding.spread
        if rule.of_delta:
            value, error, spread = finding.delta, finding.delta_error, finding.delta_spread
        why, only_baseline = finding.undefined[0], np.isnan(value) & ~np.isnan(finding.estimate.value)
        if only_baseline.any():
            why = f"for the baseline, {finding.undefined[1]}"
        if spread is None and finding.enough is not None:
            error = np.where(finding.enough, error, np.nan)
        large = names.rows(finding.slicing)[:, None] >= (min_rows if finding.slicing else 0)
        columns = np.array([output is None for _, output in names.columns(finding.request.metric)])
        reasons = [NO_WEIGHT if weightless else why for weightless in finding.weightless.flat]
        return Gate(rule, finding.slicing, value, error, spread, large & columns & names.present(finding), reasons)

    def verdicts(self) -> np.ndarray:
        error = self.error
        low, high = self.interval(ALPHA)
        passes, _ = self._all_and_none_meet(low - error, high + error)
        # One slice in twenty would fail by chance, so failing takes an interval widened for the number tested.
        tests = max(self.tested.sum(), 1)
        low, high = self.interval(ALPHA / tests)
        _, fails = self._all_and_none_meet(low - error, high + error)
        if self.spread and tests > 1 and (fails & self.tested).any():
            low, high = self.spread.strict_interval(ALPHA / tests)
            _, fails = self._all_and_none_meet(low - error, high + error)
        return np.where(passes, _PASS, np.where(fails, _FAIL, _OPEN))

    def hinges_on_error_bound(self) -> np.ndarray:
        """The slices whose verdict an exact value might settle."""
        if not (self.error > 0).any():
            return np.zeros(len(self.value), bool)
        generous = self._replace(error=-self.error)  # narrowed by the bound, as the luckiest exact value would be
        return np.asarray((self.tested & (self.verdicts() == _OPEN) & (generous.verdicts() != _OPEN)).any(axis=1))

    def interval(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        return (self.value, self.value) if self.spread is None else self.spread.interval(alpha)

    def _all_and_none_meet(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        limit = self.rule.limit
        return {
            ">=": (low >= limit, high < limit),
            ">": (low > limit, high <= limit),
            "<=": (high <= limit, low > limit),
            "<": (high < limit, low >= limit),
        }.get(self.rule.operator, (low == limit, (low < limit) | (low > limit)))


def gate_entries(gate: Gate, names: Names, min_rows: int) -> Iterator[dict[str, Any]]:
    blank: dict[str, Any] = {"rule": gate.rule.text, "slice": {}, "verdict": VERDICTS[_OPEN]}
    blank |= dict.fromkeys(("class", "value", "interval", "rows"))
    if not gate.tested.any():
        yield blank | {"note": f"no slice has the {min_rows:,} rows that --min-rows asks for"}
    subject = gate.rule.subject
    columns = [(None, None)] if isinstance(subject, str) else names.columns(subject.metric)
    slices, rows = names.slices(gate.slicing), names.rows(gate.slicing).astype(np.int64).tolist()
    places, figures = np.nonzero(gate.tested), (gate.verdicts(), gate.value, gate.error, *gate.interval(ALPHA))
    tests = zip(*(array.tolist() for array in (*places, *(figure[places] for figure in figures))), strict=True)
    for at, column, verdict, value, error, low, high in tests:
        defined, bounded = not math.isnan(value), not math.isnan(low + error)
        why = "too little data to judge by" if defined else f"undefined: {gate.undefined[at]}"
        yield blank | {
            "slice": slices[at],
            "verdict": VERDICTS[verdict],
            "class": columns[column][0],
            "value": float(value) if defined else None,
            "interval": [low, high] if bounded and gate.spread else None,
            "rows": rows[at],
            "note": None if bounded else why,
        }


def overall_verdict(entries: Sequence[dict[str, Any]]) -> str | None:
    return max((entry["verdict"] for entry in entries), key=VERDICTS.index, default=None)
