"""A classifier's figures: curves, confusions, calibration and scores."""

from collections.abc import Iterator
from itertools import pairwise

from daskeval.report.figures.chart import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    Axis,
    Chart,
    Coordinates,
    Series,
    Tile,
    doubled,
    guide,
    histogram,
    named_axis,
    unit_axis,
)
from daskeval.report.numerals import amount, brief, number, percent
from daskeval.report.outline import EvaluationOutline
from daskeval.report.readout import Readout
from daskeval.report.text import name_of
from daskeval.results import Overview, PrecisionRecallCurve, RocCurve

_LARGEST_MATRIX = 20
_LARGEST_LABELLED_MATRIX = 10
_CHARACTERS_ACROSS_MATRIX = 40
_DIAGONAL = guide("", [0, 1], [0, 1])


def roc(outline: EvaluationOutline) -> Iterator[Chart]:
    series = _curves(outline, RocCurve, outline.total("roc_auc"), "AUC")
    if series:
        x = unit_axis("False positive rate")
        y = unit_axis("True positive rate")
        yield Chart("roc", "ROC curve", x, y, [_DIAGONAL, *series], caption=_classes_drawn(outline))


def precision_recall(outline: EvaluationOutline) -> Iterator[Chart]:
    series = _curves(outline, PrecisionRecallCurve, outline.total("average_precision"), "AP")
    if not series:
        return
    even = outline.total("break_even").value
    if even is not None:
        name = f"Break-even {number(even)}"
        series.append(Series(name, [even], [even], RED, line="none", marker="dot", tips=[name]))
    caption = _classes_drawn(outline)
    if caption:
        caption += " A class breaks even where it crosses the diagonal."
    x = unit_axis("Recall")
    y = unit_axis("Precision")
    yield Chart("pr", "Precision and recall", x, y, [_DIAGONAL, *series], caption=caption)


def confusion(outline: EvaluationOutline) -> Iterator[Chart]:
    confusions = outline.confusions
    if confusions is None:
        return
    classes = confusions.classes
    drawn = confusions.most_confused(_LARGEST_MATRIX)
    shares = {pair: pair.rows / confusions.sizes[pair.true] for pair in confusions.among(drawn)}
    worst_share = max((share for pair, share in shares.items() if pair.true != pair.predicted), default=1.0)
    is_labelled = len(drawn) <= _LARGEST_LABELLED_MATRIX
    tiles = []
    for (true, predicted, rows), share in shares.items():
        x = drawn.index(predicted)
        y = drawn.index(true)
        colour = BLUE if x == y else ORANGE
        depth = share if x == y else share / max(worst_share, 0.1)
        label = brief(rows, _CHARACTERS_ACROSS_MATRIX // len(drawn)) if is_labelled else ""
        tip = f"{name_of(classes[true])} predicted as {name_of(classes[predicted])}: {amount(rows)} ({percent(share)})"
        tiles.append(Tile(x - 0.5, x + 0.5, y - 0.5, y + 0.5, colour, 0.08 + 0.62 * depth, label, tip))
    caption = "Blue is right and orange is wrong; deeper is a larger share of the true class."
    if len(drawn) < len(classes):
        caption = f"The {len(drawn)} most confused of {len(classes):,} classes. {caption}"
    names = [name_of(classes[position], 16) for position in drawn]
    x_axis = named_axis("Predicted", names)
    y_axis = named_axis("True", names, downwards=True)
    yield Chart("confusion", "Confusion matrix", x_axis, y_axis, tiles=tiles, caption=caption)


def calibration(outline: EvaluationOutline) -> Iterator[Chart]:
    curve = outline.overview.calibration
    if curve is None:
        return
    tips = [
        f"Predicted {number(predicted)}, observed {number(observed)}, in {amount(weight)} rows"
        for predicted, observed, weight in zip(curve.predicted, curve.observed, curve.weight, strict=True)
    ]
    largest = max(*curve.predicted, *curve.observed)
    top = 1.1 * largest if 0 < largest <= 0.5 else 1.0  # rare events would otherwise huddle in a corner
    series = [
        guide("Perfectly calibrated", [0, top], [0, top]),
        Series("Model", curve.predicted, curve.observed, marker="dot", tips=tips),
    ]
    x = unit_axis("Predicted probability", top)
    y = unit_axis("Share that is positive", top)
    yield Chart("calibration", "Calibration", x, y, series)


def scores(outline: EvaluationOutline) -> Iterator[Chart]:
    bins = outline.overview.scores
    if bins is None or not bins.edges[0] < bins.edges[-1]:
        return
    edges = bins.edges
    widths = [right - left for left, right in pairwise(edges)]
    series = []
    tallest = 0.0
    for name, counts, colour in (("Negative", bins.negative, ORANGE), ("Positive", bins.positive, BLUE)):
        total = sum(counts)
        if total:
            heights = [count / total / size if size else 0.0 for count, size in zip(counts, widths, strict=True)]
            tallest = max(tallest, *heights)
            series.append(histogram(f"{name} ({amount(total)})", edges, heights, colour))
    caption = "" if edges[0] >= 0 and edges[-1] <= 1 else "The end bars also hold any scores beyond them."
    x = Axis("Score", edges[0], edges[-1])
    y = Axis("Density within the class", 0, 1.05 * tallest)
    yield Chart("scores", "Scores by true class", x, y, series, caption=caption)


def _curves(outline: EvaluationOutline, kind: type, area: Readout, abbreviation: str) -> list[Series]:
    """Return the model's and the baseline's curves of one kind. `area` is the metric that sums a binary one up."""
    result = outline.result
    baseline = Overview() if result.baseline is None else result.overviews.get(result.baseline, Overview())
    own = {curve.cls: _points(curve) for curve in outline.overview.curves if isinstance(curve, kind)}
    theirs = {curve.cls: _points(curve) for curve in baseline.curves if isinstance(curve, kind)}

    def legend(name: str, value: float | None) -> str:
        return name if value is None else f"{name}, {abbreviation} {number(value)}"

    if None in own:
        series = [Series(legend("Candidate" if theirs else "Model", area.value), *own[None])]
        if theirs:
            series.append(Series(legend("Baseline", area.baseline), *theirs[None], ORANGE, "dashed"))
        return series
    colours = dict(zip(own, PALETTE, strict=False))
    series = [Series(name_of(cls, 24), *own[cls], colour) for cls, colour in colours.items()]
    series += [Series("", *theirs[cls], colour, "dashed") for cls, colour in colours.items() if cls in theirs]
    if theirs:
        series.append(Series("Baseline", [], [], GREY, "dashed"))
    return series


def _points(curve: RocCurve | PrecisionRecallCurve) -> tuple[Coordinates, Coordinates]:
    if isinstance(curve, RocCurve):
        return curve.fpr, curve.tpr
    # Each precision holds back to the recall before it, as in average precision. Slopes would flatter.
    return [0.0, *doubled(curve.recall)[:-1]], doubled(curve.precision)


def _classes_drawn(outline: EvaluationOutline) -> str:
    drawn = {curve.cls for curve in outline.overview.curves}
    if None in drawn:
        return ""
    if len(outline.class_sizes) <= len(drawn):
        return "Each class against the rest."
    return f"Each class against the rest, for the {len(drawn)} largest of {len(outline.class_sizes):,}."
