"""Which figures a result has."""

from collections.abc import Iterator

from daskeval.report.facts import Reportable
from daskeval.report.figures import classification, regression, search, slices
from daskeval.report.figures.chart import Chart
from daskeval.report.outline import EvaluationOutline
from daskeval.report.search_outline import SearchOutline
from daskeval.results import EvaluationResult

OVERALL = {
    "roc": classification.roc,
    "pr": classification.precision_recall,
    "scores": classification.scores,
    "calibration": classification.calibration,
    "confusion": classification.confusion,
    "fit": regression.fit,
    "residuals": regression.residuals,
}
SLICED = {"slices": slices.values, "deltas": slices.deltas}
SEARCH = {"candidates": search.candidates, "validation": search.validation, "learning": search.learning}


def charts_by_kind(result: Reportable) -> dict[str, Iterator[Chart]]:
    """Return every kind that the command can have. A chart is described only when it is asked for."""
    if isinstance(result, EvaluationResult):
        outline = EvaluationOutline(result)
        return {kind: describe(outline) for kind, describe in (OVERALL | SLICED).items()}
    search_outline = SearchOutline(result)
    return {kind: describe(search_outline) for kind, describe in SEARCH.items()}
