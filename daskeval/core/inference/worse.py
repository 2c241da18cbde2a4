"""Finds the slices in which a model is significantly worse than the baseline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from daskeval.core.inference.findings import Finding
from daskeval.core.inference.intervals import ALPHA, Interval, Uncertainty
from daskeval.core.state import EvaluationState
from daskeval.results import ALL_ROWS, WHOLE, WorseSlice


def worse_slices(state: EvaluationState, findings: Sequence[Finding]) -> list[WorseSlice]:
    """Each such slice with its most harmed metric, largest harm first.

    A slice's p-value is its metrics' smallest, times their number. Benjamini and Hochberg's rule then picks the slices.
    """
    comparable = [finding for finding in findings if _is_comparable(finding)]
    # A metric that the threshold trades against another counts only if nothing else was measured.
    telling = [finding for finding in comparable if not finding.request.metric.is_trade_off] or comparable
    by_model_and_slicing = defaultdict(list)
    for finding in telling:
        by_model_and_slicing[finding.model, finding.slicing].append(finding)
    tests = [_SlicingTests(state, own) for own in by_model_and_slicing.values()]

    p_values = [test.p_value.min(axis=0)[test.is_tested] for test in tests]
    cutoff = _benjamini_hochberg(np.concatenate([[], *p_values]))
    worse = [each for test in tests for each in test.worse(cutoff)]
    return sorted(worse, key=lambda each: -each.harm)


def _is_comparable(finding: Finding) -> bool:
    has_paired_interval = finding.baseline is not None and finding.baseline.difference.uncertainty is not None
    has_direction = finding.request.metric.has_order
    return finding.slicing != ALL_ROWS and has_paired_interval and has_direction and finding.targets[-1] == WHOLE


def _benjamini_hochberg(p_values: np.ndarray) -> float:
    """The largest p-value that counts as a discovery, or -1 if none does."""
    cutoffs = ALPHA * np.arange(1, len(p_values) + 1) / max(len(p_values), 1)
    return float(cutoffs[np.sort(p_values) <= cutoffs].max(initial=-1))


class _SlicingTests:
    """One model's tests in one slicing, as arrays of metrics by slices."""

    def __init__(self, state: EvaluationState, findings: Sequence[Finding]) -> None:
        self._findings = findings
        self._model = state.plan.task.models[findings[0].model].name
        self._slicing = findings[0].slicing
        self._deltas = []
        self._intervals: list[Interval] = []
        harms = []
        p_values = []
        for finding in findings:
            assert finding.baseline is not None
            delta = finding.baseline.difference
            mirrored = finding.baseline.mirrored
            assert isinstance(delta.uncertainty, Uncertainty) and isinstance(mirrored, Uncertainty | None)
            self._deltas.append(delta.value[:, -1])
            self._intervals.append(delta.uncertainty.interval())
            harms.append(_harm(finding, delta.value)[:, -1])
            p_value = delta.uncertainty.p_value(delta.error_bound)
            if mirrored is not None:  # to be further from the best, it must be clear of both
                p_value = np.maximum(p_value, mirrored.p_value(delta.error_bound))
            p_values.append(p_value[:, -1])

        self._harm = np.array(harms)
        is_measured = ~np.isnan(p_values)
        corrected = np.array(p_values) * is_measured.sum(axis=0)
        self.p_value = np.where(is_measured & (self._harm > 0), corrected, 1.0)
        self.is_tested = (state.summary.slice_rows[self._slicing] >= state.plan.min_rows) & is_measured.any(axis=0)

    def worse(self, cutoff: float) -> Iterator[WorseSlice]:
        harm = np.where((self.p_value <= cutoff) & self.is_tested, self._harm, 0)
        for slice_ in np.flatnonzero(harm.max(axis=0) > 0).tolist():
            worst = int(harm[:, slice_].argmax())
            low, high = self._intervals[worst]
            yield WorseSlice(
                model=self._model,
                slicing=self._slicing,
                slice=slice_,
                metric=self._findings[worst].request.name,
                delta=float(self._deltas[worst][slice_]),
                delta_interval=(float(low[slice_, -1]), float(high[slice_, -1])),
                harm=float(harm[worst, slice_]),
            )


def _harm(finding: Finding, delta: np.ndarray) -> np.ndarray:
    """The worsening as a share of the larger of the two values."""
    metric = finding.request.metric
    value = finding.own.value
    if metric.best is not None:
        worsening = abs(value - metric.best) - abs(value - delta - metric.best)
    else:
        worsening = -delta if metric.better == "higher" else delta
    with np.errstate(all="ignore"):
        return np.asarray(worsening / np.maximum(abs(value), abs(value - delta)))
