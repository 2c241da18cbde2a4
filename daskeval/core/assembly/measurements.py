"""Findings as a result's measurements, with a note wherever a value or an interval needs one."""

from itertools import product

import numpy as np

from daskeval.core.inference.findings import NO_WEIGHT, Finding
from daskeval.core.inference.intervals import Interval
from daskeval.core.inference.readings import Contrast, Quantity
from daskeval.core.inference.resampling import MIN_UNITS
from daskeval.results import ALL_ROWS, Comparison, Measurement

_NO_INTERVAL = f"no interval: it takes at least {MIN_UNITS} units, and {MIN_UNITS} of each class"
_NO_OWN_INTERVAL = f"{_NO_INTERVAL} that it reads, with terms that vary and are not 0"
_LOPSIDED = "no interval: a few units hold most of the rows or of the weight"
_MAX_CELLS_LISTED = 100_000  # past this many slices x classes, a slice lists only its own classes


def measurement(model: str, finding: Finding) -> Measurement:
    is_sparse = finding.slicing != ALL_ROWS and finding.is_present.size > _MAX_CELLS_LISTED
    return Measurement(
        model=model,
        slicing=finding.slicing,
        metric=finding.request.name,
        targets=finding.targets,
        value=finding.own.value,
        error_bound=finding.own.error_bound,
        interval=_interval(finding.own),
        threshold=finding.estimate.threshold,
        notes=_notes(finding),
        counts=finding.estimate.counts,
        listed=finding.is_present if is_sparse else None,
        baseline=_comparison(finding.baseline),
        reference=_comparison(finding.reference),
    )


def _interval(quantity: Quantity) -> Interval | None:
    return None if quantity.uncertainty is None else quantity.uncertainty.interval()


def _comparison(contrast: Contrast | None) -> Comparison | None:
    if contrast is None:
        return None
    differences = _interval(contrast.difference)
    mirrored = None if contrast.mirrored is None else contrast.mirrored.interval()
    return Comparison(
        other=contrast.other,
        difference=contrast.difference.value,
        error_bound=contrast.difference.error_bound,
        interval=differences,
        distance_interval=_distances(differences, mirrored) if differences and mirrored else None,
    )


def _distances(differences: Interval, sums: Interval) -> Interval:
    """How much further from the best value than the other the model may be.

    With a and b measured from the best, |a| - |b| is the smaller of |a - b| and |a + b|, with their product's sign.
    """
    ends = product(differences, sums)
    corners = [np.sign(one * other) * np.minimum(abs(one), abs(other)) for one, other in ends]
    return np.min(corners, axis=0), np.max(corners, axis=0)


def _remarks(finding: Finding) -> list[tuple[np.ndarray, str]]:
    """All that might be said of a value, each with a mask of where it applies."""
    is_defined = ~np.isnan(finding.own.value)
    is_weightless = finding.is_weightless[:, None]
    remarks = [
        (~is_defined & ~is_weightless, f"undefined: {finding.own.why_undefined}"),
        (~is_defined & is_weightless, f"undefined: {NO_WEIGHT}"),
    ]
    if finding.estimate.caveat is not None:
        cases, caveat = finding.estimate.caveat
        remarks.append((is_defined & (cases > 0), caveat))
    for other, contrast in ("baseline", finding.baseline), ("reference", finding.reference):
        if contrast is not None:
            why = contrast.difference.why_undefined
            remarks.append((is_defined & np.isnan(contrast.other), f"undefined for the {other}: {why}"))
    if finding.lacks_interval is not None and finding.is_lopsided is not None:
        too_few = _NO_INTERVAL if finding.estimate.members is None else _NO_OWN_INTERVAL
        lacks_interval = is_defined & finding.lacks_interval
        remarks.append((lacks_interval & ~finding.is_lopsided, too_few))
        remarks.append((lacks_interval & finding.is_lopsided, _LOPSIDED))
    return [(applies, text) for applies, text in remarks if applies.any()]


def _notes(finding: Finding) -> np.ndarray | None:
    """Each value's remarks as one text. There may be millions of values, so each combination is joined once."""
    remarks = _remarks(finding)
    if not remarks:
        return None
    texts: list[str | None] = [None]
    combination = np.zeros(finding.own.value.shape, np.intp)
    for applies, remark in remarks:
        combination += applies * len(texts)
        texts += [remark if text is None else f"{text}; {remark}" for text in texts]
    notes = np.array(texts, object)[combination]

    counts = finding.estimate.counts
    caveat = finding.estimate.caveat
    if caveat is not None and "{" in caveat[1]:  # it quotes its cases, or the counts
        counts = {"cases": caveat[0], **counts}
        for place in zip(*np.nonzero(combination), strict=True):
            notes[place] = notes[place].format_map({name: int(counts[name][place]) for name in counts})
    return notes
