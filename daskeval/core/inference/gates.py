"""Verdicts that allow for noise: a rule passes or fails only if its whole interval does."""

import math
import operator
from collections.abc import Iterator, Sequence

import numpy as np

from daskeval.core.inference.findings import NO_WEIGHT, Finding, Quantity
from daskeval.core.inference.intervals import ALPHA, Interval
from daskeval.core.rules import Rule
from daskeval.core.state import EvaluationState
from daskeval.record import Record
from daskeval.results import ALL_ROWS, VERDICTS, WHOLE, GateCheck, Target

_PASS, _INCONCLUSIVE, _FAIL = range(len(VERDICTS))
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


class Gate(Record, kw_only=True):
    """A rule with what it is tested on for one model, as arrays of slices by targets."""

    rule: Rule
    model: int
    slicing: int
    quantity: Quantity
    is_tested: np.ndarray
    targets: Sequence[Target] = (WHOLE,)
    is_weightless: np.ndarray  # by slice

    def verdicts(self) -> np.ndarray:
        """Each verdict's position in `VERDICTS`."""
        passes, _ = self._meets_rule(self._interval(ALPHA))
        # One slice in twenty would fail by chance, so failing takes an interval widened for the number tested.
        n_tests = max(self.is_tested.sum(), 1)
        _, could_pass = self._meets_rule(self._interval(ALPHA / n_tests))
        uncertainty = self.quantity.uncertainty
        if uncertainty and n_tests > 1 and (self.is_tested & ~could_pass).any():
            _, could_pass = self._meets_rule(uncertainty.strict_interval(ALPHA / n_tests))
        return np.select([passes, could_pass], [_PASS, _INCONCLUSIVE], _FAIL)

    def hinges_on_error_bound(self) -> np.ndarray:
        """A mask of the slices whose verdict an exact value might settle."""
        error_bound = self.quantity.error_bound
        if not (error_bound > 0).any():
            return np.zeros(len(error_bound), bool)
        # Narrowed by the bound, as the luckiest exact value would leave it.
        luckiest = self.replace(quantity=self.quantity.replace(error_bound=-error_bound))
        hinges = (self.verdicts() == _INCONCLUSIVE) & (luckiest.verdicts() != _INCONCLUSIVE)
        return np.asarray((self.is_tested & hinges).any(axis=1))

    def checks(self, min_rows: int) -> Iterator[GateCheck]:
        """The verdict on each slice and class that was tested."""
        if not self.is_tested.any():
            yield GateCheck(None, "inconclusive", note=f"no slice has the {min_rows:,} rows that --min-rows asks for")
        places = np.nonzero(self.is_tested)
        figures = (self.verdicts(), self.quantity.value, self.quantity.error_bound, *self._interval(ALPHA))
        columns = [array.tolist() for array in (*places, *(figure[places] for figure in figures))]
        for slice_, target, verdict, value, error_bound, low, high in zip(*columns, strict=True):
            check = GateCheck(slice_, VERDICTS[verdict], self.targets[target].cls)
            if math.isnan(value):
                why = NO_WEIGHT if self.is_weightless[slice_] else self.quantity.why_undefined
                yield check._replace(note=f"undefined: {why}")
            elif math.isnan(low + error_bound):
                yield check._replace(value=value, note="too little data to judge by")
            else:
                yield check._replace(value=value, interval=(low, high) if self.quantity.uncertainty else None)

    def _interval(self, alpha: float) -> Interval:
        uncertainty = self.quantity.uncertainty
        return (self.quantity.value, self.quantity.value) if uncertainty is None else uncertainty.interval(alpha)

    def _meets_rule(self, interval: Interval) -> tuple[np.ndarray, np.ndarray]:
        """Whether all of an interval, widened by the error bound, meets the rule, and whether any of it might."""
        low = interval[0] - self.quantity.error_bound
        high = interval[1] + self.quantity.error_bound
        is_unknown = np.isnan(low) | np.isnan(high)
        meets = _COMPARISONS.get(self.rule.operator, operator.eq)
        worst, best = (low, high) if self.rule.operator.startswith(">") else (high, low)
        return meets(worst, self.rule.limit), meets(best, self.rule.limit) | is_unknown


def apply_rules(state: EvaluationState, findings: Sequence[Finding]) -> list[Gate]:
    """A gate for each rule and candidate."""
    plan = state.plan
    by_key = {(finding.model, finding.slicing, finding.request): finding for finding in findings}
    gates = []
    for rule in plan.rules:
        slicing = plan.slicing_of(rule)
        for model in plan.candidates:
            if rule.metric is None:
                gates.append(_on_count(state, rule, model, slicing))
            else:
                gates.append(_on_metric(state, rule, by_key[model, slicing, rule.metric]))
    return gates


def _on_count(state: EvaluationState, rule: Rule, model: int, slicing: int) -> Gate:
    counts = state.summary.slice_rows[slicing] if rule.subject == "rows" else np.array([state.summary.dropped])
    value = counts[:, None].astype(float)
    return Gate(
        rule=rule,
        model=model,
        slicing=slicing,
        quantity=Quantity(value, np.zeros_like(value), uncertainty=None, why_undefined=""),
        is_tested=np.ones(value.shape, bool),
        is_weightless=np.zeros(len(value), bool),
    )


def _on_metric(state: EvaluationState, rule: Rule, finding: Finding) -> Gate:
    quantity = finding.own
    if rule.of_delta and finding.delta is not None:
        only_baseline_lacks = np.isnan(finding.delta.value) & ~np.isnan(finding.own.value)
        why = (
            f"for the baseline, {finding.delta.why_undefined}" if only_baseline_lacks.any() else quantity.why_undefined
        )
        quantity = finding.delta.replace(why_undefined=why)
    if quantity.uncertainty is None and finding.has_enough_data is not None:
        quantity = quantity.replace(error_bound=np.where(finding.has_enough_data, quantity.error_bound, np.nan))

    min_rows = 0 if finding.slicing == ALL_ROWS else state.plan.min_rows
    is_large = state.summary.slice_rows[finding.slicing][:, None] >= min_rows
    is_gated = np.array([target.output is None for target in finding.targets])  # of several outputs, their mean is
    return Gate(
        rule=rule,
        model=finding.model,
        slicing=finding.slicing,
        quantity=quantity,
        is_tested=is_large & is_gated & finding.is_present,
        targets=finding.targets,
        is_weightless=finding.is_weightless,
    )
