"""The slices in which the candidate is significantly worse than the baseline."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from daskeval.evaluation.judging.findings import Finding
from daskeval.evaluation.judging.intervals import ALPHA
from daskeval.evaluation.judging.names import Names

# Each of these moves with the threshold, against another of them. They count only if nothing else was measured.
_TRADE_OFFS = {"precision", "recall", "fpr", "fnr", "specificity"}


def worse_slices(findings: Sequence[Finding], names: Names, min_rows: int) -> list[dict[str, Any]]:
    """Each with its most harmed metric, largest harm first. Harm is the worsening as a share of the larger value.

    A slice's p-value is its metrics' smallest, times their number. Benjamini and Hochberg's rule then picks the slices.
    """
    usable = [f for f in findings if f.slicing and f.delta_spread and f.request.metric.better]
    usable = [f for f in usable if names.columns(f.request.metric)[-1] == (None, None)]
    by_slicing = defaultdict(list)
    for finding in [f for f in usable if f.request.title not in _TRADE_OFFS] or usable:
        by_slicing[finding.slicing].append(finding)
    tests = {slicing: _Tests(own, names.rows(slicing) >= min_rows) for slicing, own in by_slicing.items()}
    chances = np.sort(np.concatenate([[], *(test.chance.min(axis=0)[test.tested] for test in tests.values())]))
    limits = ALPHA * np.arange(1, len(chances) + 1) / max(len(chances), 1)
    limit = limits[chances <= limits].max(initial=-1)

    entries = []
    for slicing, test in tests.items():
        harm = np.where((test.chance <= limit) & test.tested, test.harm, 0)
        intervals = [finding.delta_spread.interval() for finding in test.findings if finding.delta_spread]
        for at in np.flatnonzero(harm.max(axis=0) > 0):
            worst = harm[:, at].argmax()
            entries.append(
                {
                    "metric": test.findings[worst].request.name,
                    "slice": names.slices(slicing)[at],
                    "rows": int(names.rows(slicing)[at]),
                    "delta": float(test.deltas[worst, at]),
                    "delta_interval": [float(side[at, -1]) for side in intervals[worst]],
                    "harm": float(harm[worst, at]),
                }
            )
    return sorted(entries, key=lambda entry: -entry["harm"])


class _Tests:
    """Arrays of metrics by slices."""

    def __init__(self, findings: list[Finding], large: np.ndarray) -> None:
        self.findings = findings
        self.deltas = np.array([finding.delta[:, -1] for finding in findings])
        values = np.array([finding.estimate.value[:, -1] for finding in findings])
        signs = np.array([[-1 if finding.request.metric.better == "higher" else 1] for finding in findings])
        chance = np.array([f.delta_spread.chance_of_zero(f.delta_error)[:, -1] for f in findings if f.delta_spread])
        with np.errstate(all="ignore"):
            self.harm = signs * self.deltas / np.maximum(abs(values), abs(values - self.deltas))
        measured = ~np.isnan(chance)
        self.tested = large & measured.any(axis=0)
        self.chance = np.where(measured & (self.harm > 0), chance * measured.sum(axis=0), 1.0)
