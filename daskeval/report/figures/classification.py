"""A classifier's figures: curves, confusions, calibration and scores."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from daskeval.report.confusions import ConfusionSummary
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
    titled,
    unit_axis,
)
from daskeval.report.figures.comparisons import model_lines
from daskeval.report.numerals import amount, brief, number, percent
from daskeval.report.outline import EvaluationOutline
from daskeval.report.text import LONG_NAME, name_of, told_apart
from daskeval.results import PrecisionRecallCurve, RocCurve, Target

_LARGEST_MATRIX = 20
_LARGEST_LABELLED_MATRIX = 10
_CHARACTERS_ACROSS_MATRIX = 40
_DIAGONAL = guide("", [0, 1], [0, 1])


def roc(outline: EvaluationOutline) -> Iterator[Chart]:
    x = unit_axis("False positive rate")
    y = unit_axis("True positive rate")
    for cls, series in _curves(outline, RocCurve, "roc_auc", "AUC"):
        caption = _classes_drawn(outline)
        yield Chart("roc", titled("ROC curve", cls), x, y, [_DIAGONAL, *series], caption=caption, subject=cls or "")


def precision_recall(outline: EvaluationOutline) -> Iterator[Chart]:
    x = unit_axis("Recall")
    y = unit_axis("Precision")
    for cls, series in _curves(outline, PrecisionRecallCurve, "average_precision", "AP"):
        even = outline.total("break_even").value
        if even is not None and not outline.has_several:
            name = f"Break-even {number(even)}"
            series.append(Series(name, [even], [even], RED, line="none", marker="dot", tips=[name]))
        caption = _classes_drawn(outline)
        if caption:
            caption += f" A {outline.class_nouns[0]} breaks even where it crosses the diagonal."
        title = titled("Precision and recall", cls)
        yield Chart("pr", title, x, y, [_DIAGONAL, *series], caption=caption, subject=cls or "")


def confusion(outline: EvaluationOutline) -> Iterator[Chart]:
    for model, confusions in outline.confusions.items():
        classes = confusions.classes
        drawn = confusions.most_confused(_LARGEST_MATRIX)
        caption = "Blue is right and orange is wrong; deeper is a larger share of the true class."
        if len(drawn) < len(classes):
            caption = f"The {len(drawn)} most confused of {len(classes):,} classes. {caption}"
        names = _class_names([classes[position] for position in drawn], 16)
        x = named_axis("Predicted", names)
        y = named_axis("True", names, downwards=True)
        tiles = list(_confusion_tiles(confusions, drawn))
        yield Chart("confusion", outline.confusion_title(model), x, y, tiles=tiles, caption=caption, subject=model)


def calibration(outline: EvaluationOutline) -> Iterator[Chart]:
    lines = []
    largest = 0.0
    for model, line in model_lines(outline).items():
        curve = outline.overview(model).calibration
        if curve is None:
            continue
        tips = [
            f"Predicted {number(predicted)}, observed {number(observed)}, in {amount(weight)} rows"
            for predicted, observed, weight in zip(curve.predicted, curve.observed, curve.weight, strict=True)
        ]
        lines.append(line._replace(x=curve.predicted, y=curve.observed, marker="dot", tips=tips))
        largest = max(largest, *curve.predicted, *curve.observed)
    if not lines:
        return
    top = 1.1 * largest if 0 < largest <= 0.5 else 1.0  # rare events would otherwise huddle in a corner
    x = unit_axis("Predicted probability", top)
    y = unit_axis("Share that is positive", top)
    series = [guide("Perfectly calibrated", [0, top], [0, top]), *lines]
    yield Chart("calibration", "Calibration", x, y, series, caption="Above the diagonal, a model under-predicts.")


def scores(outline: EvaluationOutline) -> Iterator[Chart]:
    for model in outline.models:
        bins = outline.overview(model).scores
        if bins is None or not bins.edges[0] < bins.edges[-1]:
            continue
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
        title = f"{outline.naming('Scores', model)} by true class"
        yield Chart("scores", title, x, y, series, caption=caption, subject=model)


def _confusion_tiles(confusions: ConfusionSummary, drawn: list[int]) -> Iterator[Tile]:
    classes = confusions.classes
    shares = {pair: pair.rows / confusions.sizes[pair.true] for pair in confusions.among(drawn)}
    worst_share = max((share for pair, share in shares.items() if pair.true != pair.predicted), default=1.0)
    is_labelled = len(drawn) <= _LARGEST_LABELLED_MATRIX
    for (true, predicted, rows), share in shares.items():
        x = drawn.index(predicted)
        y = drawn.index(true)
        colour = BLUE if x == y else ORANGE
        depth = share if x == y else share / max(worst_share, 0.1)
        label = brief(rows, _CHARACTERS_ACROSS_MATRIX // len(drawn)) if is_labelled else ""
        tip = f"{name_of(classes[true])} predicted as {name_of(classes[predicted])}: {amount(rows)} ({percent(share)})"
        yield Tile(x - 0.5, x + 0.5, y - 0.5, y + 0.5, colour, 0.08 + 0.62 * depth, label, tip)


def _curves(
    outline: EvaluationOutline, kind: type, area: str, abbreviation: str
) -> Iterator[tuple[str | None, list[Series]]]:
    """Yield the curves of each figure of one kind, with the class that they are all of, if any.

    A figure has all models. The classes of a single model share one. `area` is the metric that sums a curve up.
    """
    lines = model_lines(outline)
    points: dict[str | None, dict[str, tuple[Coordinates, Coordinates]]] = {}  # by class and model
    for model in lines:
        for curve in outline.overview(model).curves:
            if isinstance(curve, kind):
                points.setdefault(curve.cls, {})[model] = _points(curve)

    def line(cls: str | None, model: str, look: Series) -> Series:
        value = _area(outline, area, model, cls)
        name = look.name if value is None or not look.name else f"{look.name}, {abbreviation} {number(value)}"
        x, y = points[cls][model]
        return look._replace(name=name, x=x, y=y)

    if outline.has_several or None in points:
        for cls, by_model in points.items():
            yield cls, [line(cls, model, lines[model]) for model in by_model]
    elif points:
        series = []
        for cls, name, colour in zip(points, _class_names(points, 24), PALETTE, strict=False):
            for model in points[cls]:
                own_name = "" if model == outline.result.baseline else name
                series.append(line(cls, model, lines[model]._replace(name=own_name, colour=colour)))
        if outline.result.baseline is not None:
            series.append(lines[outline.result.baseline]._replace(colour=GREY))
        yield None, series


def _area(outline: EvaluationOutline, metric: str, model: str, cls: str | None) -> float | None:
    areas = outline.overview(model).class_auc
    if metric == "roc_auc" and areas is not None and cls in areas.classes:
        return areas.value[areas.classes.index(cls)]
    return outline.total(metric, model, Target(cls)).value


def _class_names(classes: Iterable[str | None], most: int) -> list[str]:
    return told_apart([name_of(cls, LONG_NAME) for cls in classes], most)


def _points(curve: RocCurve | PrecisionRecallCurve) -> tuple[Coordinates, Coordinates]:
    if isinstance(curve, RocCurve):
        return curve.fpr, curve.tpr
    # Each precision holds back to the recall before it, as in average precision. Slopes would flatter.
    return [0.0, *doubled(curve.recall)[:-1]], doubled(curve.precision)


def _classes_drawn(outline: EvaluationOutline) -> str:
    drawn = {curve.cls for curve in outline.result.overview.curves}
    if None in drawn or outline.has_several:
        return ""
    text = "A curve for each label" if outline.result.task == "multilabel" else "Each class against the rest"
    if len(drawn) < len(outline.class_sizes):
        text += f", for the {len(drawn)} largest of {len(outline.class_sizes):,}"
    return f"{text}."
