"""A regressor's figures, from histograms: predicted against actual, and the residuals."""

from collections.abc import Iterator
from itertools import pairwise
from math import sqrt

from daskeval.report.figures.chart import BLUE, Axis, Chart, Tile, guide, histogram
from daskeval.report.numerals import amount
from daskeval.report.outline import Outline, Row
from daskeval.report.text import name_of


def fit(outline: Outline) -> Iterator[Chart]:
    for bins in outline.distribution("fit") or ():
        if not (most := max(map(max, bins["counts"]))):
            continue
        tiles = [
            Tile(left, right, bottom, top, BLUE, 0.12 + 0.88 * sqrt(count / most))
            for (left, right), counts in zip(pairwise(bins["label_edges"]), bins["counts"], strict=True)
            for (bottom, top), count in zip(pairwise(bins["prediction_edges"]), counts, strict=True)
            if count
        ]
        ends = [min(min(t.left, t.bottom) for t in tiles), max(max(t.right, t.top) for t in tiles)]
        axes = Axis("Actual", ends[0], ends[1]), Axis("Predicted", ends[0], ends[1])
        title, caption = _titled("Predicted against actual", bins), f"Deeper is more rows. {_outside(bins)}".strip()
        yield Chart("fit", title, *axes, [guide("Perfect", ends, ends)], tiles, caption, bins["output"] or "")


def residuals(outline: Outline) -> Iterator[Chart]:
    for bins in outline.distribution("residuals") or ():
        if not (filled := [place for place, count in enumerate(bins["counts"]) if count]):
            continue
        edges, counts = bins["edges"][filled[0] : filled[-1] + 2], bins["counts"][filled[0] : filled[-1] + 1]
        top = 1.05 * max(counts)
        series = [histogram("", edges, counts, BLUE), guide("", [0, 0], [0, top])]
        axes = Axis("Predicted - actual", min(edges[0], 0), max(edges[-1], 0)), Axis("Rows", 0, top)
        title = _titled("Residuals", bins)
        yield Chart("residuals", title, *axes, series, caption=_outside(bins), subject=bins["output"] or "")


def _titled(title: str, bins: Row) -> str:
    return title if bins["output"] is None else f"{title}: {name_of(bins['output'], 30)}"


def _outside(bins: Row) -> str:
    return f"Rows beyond the axes: {amount(bins['outside'])}." if bins["outside"] else ""
