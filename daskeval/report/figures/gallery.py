"""Which figures a result has."""

from collections.abc import Iterator

from daskeval.report.figures import classification, regression, search, slices
from daskeval.report.figures.chart import Chart
from daskeval.report.outline import Document, Outline
from daskeval.report.ranking import Ranking

OVERALL = {
    "roc": classification.roc,
    "pr": classification.precision_recall,
    "scores": classification.scores,
    "calibration": classification.calibration,
    "confusion": classification.confusion,
    "fit": regression.fit,
    "residuals": regression.residuals,
}
SLICED = {"slices": slices.slices, "deltas": slices.slice_deltas}
SEARCH = {"candidates": search.candidates, "validation": search.validation, "learning": search.learning}


def charts_by_kind(document: Document) -> dict[str, Iterator[Chart]]:
    """Every kind that the command can have. A chart is described only when it is asked for."""
    if document.get("command") == "cv":
        ranking = Ranking(document)
        return {kind: describe(ranking) for kind, describe in SEARCH.items()}
    outline = Outline(document)
    return {kind: describe(outline) for kind, describe in (OVERALL | SLICED).items()}
