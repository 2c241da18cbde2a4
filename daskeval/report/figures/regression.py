"""A regressor's figures, from histograms: predicted against actual, and the residuals."""

from collections.abc import Iterator
from itertools import pairwise
from math import sqrt

from daskeval.report.figures.chart import BLUE, Axis, Chart, Tile, guide, histogram, titled
from daskeval.report.numerals import amount
from daskeval.report.outline import EvaluationOutline
from daskeval.results import FitHistogram


def fit(outline: EvaluationOutline) -> Iterator[Chart]:
    every = [(model, bins) for model in outline.models for bins in outline.overview(model).fit]
    for model, bins in every:
        tiles = list(_tiles(bins))
        if not tiles:
            continue
        low = min(min(tile.left, tile.bottom) for tile in tiles)
        high = max(max(tile.right, tile.top) for tile in tiles)
        yield Chart(
            "fit",
            titled(outline.naming("Predicted against actual", model, " for "), bins.output),
            Axis("Actual", low, high),
            Axis("Predicted", low, high),
            [guide("Perfect", [low, high], [low, high])],
            tiles,
            caption=f"Deeper is more rows. Below the line, it under-predicts.{_beyond_axes(bins.outside)}",
            subject=_subject(outline, model, bins.output),
        )


def residuals(outline: EvaluationOutline) -> Iterator[Chart]:
    every = [(model, bins) for model in outline.models for bins in outline.overview(model).residuals]
    for model, bins in every:
        filled = [position for position, count in enumerate(bins.counts) if count]
        if not filled:
            continue
        edges = bins.edges[filled[0] : filled[-1] + 2]
        counts = bins.counts[filled[0] : filled[-1] + 1]
        top = 1.05 * max(counts)
        yield Chart(
            "residuals",
            titled(outline.naming("Residuals", model), bins.output),
            Axis("Predicted - actual", min(edges[0], 0), max(edges[-1], 0)),
            Axis("Rows", 0, top),
            [histogram("", edges, counts, BLUE), guide("", [0, 0], [0, top])],
            caption=f"Left of 0, it under-predicts.{_beyond_axes(bins.outside)}",
            subject=_subject(outline, model, bins.output),
        )


def _tiles(bins: FitHistogram) -> Iterator[Tile]:
    most = max(map(max, bins.counts))
    for (left, right), counts in zip(pairwise(bins.label_edges), bins.counts, strict=True):
        for (bottom, top), count in zip(pairwise(bins.prediction_edges), counts, strict=True):
            if count:
                yield Tile(left, right, bottom, top, BLUE, strength=0.12 + 0.88 * sqrt(count / most))


def _subject(outline: EvaluationOutline, model: str, output: str | None) -> str:
    return ":".join(filter(None, [model if outline.has_several else None, output]))


def _beyond_axes(weight: float) -> str:
    return f" Rows beyond the axes: {amount(weight)}." if weight else ""
