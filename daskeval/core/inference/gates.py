"""Verdicts that allow for noise: a rule passes or fails only if its whole interval does."""

import math
import operator
from collections.abc import Iterator, Sequence

import numpy as np

from daskeval.core.inference.findings import NO_WEIGHT, Finding, find_all
from daskeval.core.inference.intervals import ALPHA, Interval
from daskeval.core.inference.readings import Quantity
from daskeval.core.rules import Rule
from daskeval.core.small_slices import pooled_metrics, pooled_state
from daskeval.core.state import EvaluationState
from daskeval.metrics import MetricRequest
from daskeval.record import Record
from daskeval.results import VERDICTS, WHOLE, GateCheck, Target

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
    n_tests: int = 1  # that share the chance of a false failure
    small_slice_rows: np.ndarray  # of each slice that is too small to be tested alone
    pooled: "Gate | None" = None  # on those slices together, as its only slice
    rows: int  # in all slices
    used_queries: int = 0
    skipped_queries: int = 0

    @property
    def untested_rows(self) -> int:
        return 0 if self.pooled else int(self.small_slice_rows.sum())

    def verdicts(self) -> np.ndarray:
        """Each verdict's position in `VERDICTS`."""
        passes, _ = self._meets_rule(self._interval(ALPHA))
        # One slice in twenty would fail by chance, so failing takes an interval widened for the number tested.
        _, could_pass = self._meets_rule(self._interval(ALPHA / self.n_tests))
        uncertainty = self.quantity.uncertainty
        if uncertainty and self.n_tests > 1 and (self.is_tested & ~could_pass).any():
            _, could_pass = self._meets_rule(uncertainty.strict_interval(ALPHA / self.n_tests))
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
        elif self.untested_rows > self.rows / 2:
            yield GateCheck(None, "inconclusive", note=f"most rows are in slices of under {min_rows:,} (--min-rows)")
        yield from self._checks_of_slices()
        if self.pooled:
            yield from (check._replace(slice=None, is_pooled=True) for check in self.pooled._checks_of_slices())

    def _checks_of_slices(self) -> Iterator[GateCheck]:
        places = np.nonzero(self.is_tested)
        verdicts = self.verdicts()
        figures = [verdicts, self._doubts(verdicts), self.quantity.value, self.quantity.error_bound]
        figures += self._interval(ALPHA)
        columns = [array.tolist() for array in (*places, *(figure[places] for figure in figures))]
        for slice_, target, verdict, doubt, value, error_bound, low, high in zip(*columns, strict=True):
            check = GateCheck(slice_, VERDICTS[verdict], self.targets[target].cls)
            if math.isnan(value):
                why = NO_WEIGHT if self.is_weightless[slice_] else self.quantity.why_undefined
                yield check._replace(note=f"undefined: {why}")
            elif math.isnan(low + error_bound):
                yield check._replace(value=value, note="too little data to judge by")
            else:
                interval = (low, high) if self.quantity.uncertainty else None
                yield check._replace(value=value, interval=interval, note=doubt)

    def _doubts(self, verdicts: np.ndarray) -> np.ndarray:
        """Why each verdict is inconclusive, where its interval alone would seem to settle it."""
        interval = self._interval(ALPHA)
        unbinned = self.replace(quantity=self.quantity.replace(error_bound=np.zeros_like(self.quantity.error_bound)))
        seems_to_pass, seems_able_to = unbinned._meets_rule(interval)
        _, could_pass = self._meets_rule(interval)
        doubts = np.full(verdicts.shape, None)
        doubts[seems_to_pass | ~seems_able_to] = "the interval reaches the limit once widened by the error bound"
        doubts[~could_pass] = (
            f"the 95% interval is past the limit, but among {self.n_tests:,} tests one may be so by chance; "
            "widened for their number, it is not"
        )
        doubts[verdicts != _INCONCLUSIVE] = None
        return doubts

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
    pooled: dict[tuple[int, int, MetricRequest], Finding] = {}
    for slicing in range(len(plan.slicings)):
        if pooled_metrics(state, slicing):
            pooled |= {(each.model, slicing, each.request): each for each in find_all(pooled_state(state, slicing))}
    gates = []
    for rule in plan.rules:
        slicing = plan.slicing_of(rule)
        for model in plan.candidates:
            if rule.metric is None:
                gates.append(_on_count(state, rule, model, slicing))
            else:
                key = model, slicing, rule.metric
                gates.append(_on_slices(state, rule, by_key[key], pooled.get(key)))
    return gates


def _on_count(state: EvaluationState, rule: Rule, model: int, slicing: int) -> Gate:
    if rule.subject == "rows":
        counts = state.summary.slice_rows[slicing]
    elif rule.subject == "dropped":
        counts = np.array([state.summary.dropped])
    else:
        counts = np.array([sum(getattr(join, rule.subject) for join in state.joins)])
    value = counts[:, None].astype(float)
    return Gate(
        rule=rule,
        model=model,
        slicing=slicing,
        quantity=Quantity(value, np.zeros_like(value), uncertainty=None, why_undefined=""),
        is_tested=np.ones(value.shape, bool),
        is_weightless=np.zeros(len(value), bool),
        small_slice_rows=np.zeros(0),
        rows=state.summary.rows,
    )


def _on_slices(state: EvaluationState, rule: Rule, finding: Finding, pooled_finding: Finding | None) -> Gate:
    """A gate on each slice that is large enough, and on the others together."""
    rows = state.summary.slice_rows[finding.slicing]
    gate = _on_metric(rule, finding, rows, state.is_small[finding.slicing])
    pooled = None
    if pooled_finding is not None:
        pooled = _on_metric(rule, pooled_finding, gate.small_slice_rows.sum(keepdims=True), np.zeros(1, bool))
    tests_of_model = sum(int(each.is_tested.sum()) for each in (gate, pooled) if each)
    n_models = len(state.plan.candidates) if finding.request.metric.reads_model else 1
    n_tests = max(tests_of_model * n_models, 1)
    return gate.replace(n_tests=n_tests, pooled=pooled and pooled.replace(n_tests=n_tests))


def _tested_quantity(rule: Rule, finding: Finding) -> Quantity:
    own = finding.own
    if rule.against is None:
        return own
    contrast = finding.baseline if rule.against == "baseline" else finding.reference
    if contrast is None:  # small slices may be too few to pool in the reference
        unknown = np.full_like(own.value, np.nan)
        return Quantity(unknown, unknown, None, "the reference has too few rows in these slices")
    quantity = contrast.relative if rule.is_relative and contrast.relative else contrast.difference
    only_other_lacks = np.isnan(quantity.value) & ~np.isnan(own.value)
    why = f"for the {rule.against}, {quantity.why_undefined}" if only_other_lacks.any() else own.why_undefined
    return quantity.replace(why_undefined=why)


def _on_metric(rule: Rule, finding: Finding, rows: np.ndarray, small: np.ndarray) -> Gate:
    is_gated = np.array([target.output is None for target in finding.targets])  # of several outputs, their mean is
    is_tested = ~small[:, None] & is_gated & finding.is_present
    return Gate(
        rule=rule,
        model=finding.model,
        slicing=finding.slicing,
        quantity=_tested_quantity(rule, finding),
        is_tested=is_tested,
        targets=finding.targets,
        is_weightless=finding.is_weightless,
        small_slice_rows=rows[small & (rows > 0)],
        rows=int(rows.sum()),
        used_queries=int(np.sum(finding.estimate.counts.get("queries", 0))),
        skipped_queries=int(np.sum(finding.estimate.counts.get("skipped", 0))),
    )
