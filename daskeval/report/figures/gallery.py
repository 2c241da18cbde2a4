"""Which figures a result has."""

from collections.abc import Callable, Iterator
from functools import partial

from daskeval.report.facts import Reportable
from daskeval.report.figures import classification, comparisons, regression, search, slices
from daskeval.report.figures.chart import Chart
from daskeval.report.outline import EvaluationOutline
from daskeval.report.search_outline import SearchOutline
from daskeval.results import EvaluationResult

OVERALL = {
    "leaderboard": comparisons.leaderboard,
    "roc": classification.roc,
    "pr": classification.precision_recall,
    "scores": classification.scores,
    "calibration": classification.calibration,
    "confusion": classification.confusion,
    "fit": regression.fit,
    "residuals": regression.residuals,
}
SLICED: dict[str, Callable[[EvaluationOutline], Iterator[Chart]]] = {
    "slices": slices.by_slice,
    "deltas": partial(slices.by_slice, against="baseline"),
    "changes": partial(slices.by_slice, against="reference"),
}
DIAGNOSES = {"explanation": comparisons.explanation, "found": comparisons.found}
SEARCH = {"candidates": search.candidates, "validation": search.validation, "learning": search.learning}


def charts_by_kind(result: Reportable) -> dict[str, Iterator[Chart]]:
    """Return every kind that the command can have. A chart is described only when it is asked for."""
    if isinstance(result, EvaluationResult):
        outline = EvaluationOutline(result)
        return {kind: describe(outline) for kind, describe in (OVERALL | SLICED | DIAGNOSES).items()}
    search_outline = SearchOutline(result)
    return {kind: describe(search_outline) for kind, describe in SEARCH.items()}
