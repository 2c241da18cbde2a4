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
    Series,
    Tile,
    Values,
    guide,
    histogram,
    named_axis,
    unit_axis,
)
from daskeval.report.numerals import amount, brief, number, percent
from daskeval.report.outline import Outline
from daskeval.report.text import name_of

_LARGEST_MATRIX = 20
_LARGEST_LABELLED_MATRIX = 10


def roc(outline: Outline) -> Iterator[Chart]:
    if series := _curves(outline, "roc", "roc_auc", "AUC"):
        axes = unit_axis("False positive rate"), unit_axis("True positive rate")
        yield Chart("roc", "ROC curve", *axes, [guide("", [0, 1], [0, 1]), *series], caption=_coverage(outline))


def precision_recall(outline: Outline) -> Iterator[Chart]:
    if series := _curves(outline, "pr", "average_precision", "AP"):
        if (even := outline.total("break_even").get("value")) is not None:
            name = f"Break-even {number(even)}"
            series = [*series, Series(name, [even], [even], RED, "none", "dot", tips=[name])]
        axes, caption = (unit_axis("Recall"), unit_axis("Precision")), _coverage(outline)
        series = [guide("", [0, 1], [0, 1]), *series]
        caption = caption and f"{caption} A class breaks even where it crosses the diagonal."
        yield Chart("pr", "Precision and recall", *axes, series, caption=caption)


def confusion(outline: Outline) -> Iterator[Chart]:
    if not (matrix := outline.confusions):
        return
    classes, places = matrix.classes, matrix.most_confused(_LARGEST_MATRIX)
    cells = [(y, x, count, count / matrix.sizes[places[y]]) for y, x, count in matrix.among(places) if count]
    worst_share = max((share for y, x, _, share in cells if x != y), default=1.0)
    tiles = []
    for y, x, count, share in cells:
        truth, guess = name_of(classes[places[y]]), name_of(classes[places[x]])
        tip = f"{truth} predicted as {guess}: {amount(count)} ({percent(share)})"
        label = brief(count, 40 // len(places)) if len(places) <= _LARGEST_LABELLED_MATRIX else ""
        colour, strength = (BLUE, share) if x == y else (ORANGE, share / max(worst_share, 0.1))
        tiles.append(Tile(x - 0.5, x + 0.5, y - 0.5, y + 0.5, colour, 0.08 + 0.62 * strength, label, tip))
    names = [name_of(classes[place], 16) for place in places]
    caption = "Blue is right and orange is wrong; deeper is a larger share of the true class."
    if len(places) < len(classes):
        caption = f"The {len(places)} most confused of {len(classes):,} classes. {caption}"
    axes = named_axis("Predicted", names), named_axis("True", names, downwards=True)
    yield Chart("confusion", "Confusion matrix", *axes, tiles=tiles, caption=caption)


def calibration(outline: Outline) -> Iterator[Chart]:
    if not (bins := outline.distribution("calibration")):
        return
    columns = zip(bins["predicted"], bins["observed"], bins["weight"], strict=True)
    if not (filled := [entry for entry in columns if entry[2]]):
        return
    x, y, _ = zip(*filled, strict=True)
    tips = [f"Predicted {number(p)}, observed {number(o)}, in {amount(weight)} rows" for p, o, weight in filled]
    top = max(*x, *y) or 1.0  # rare events would otherwise huddle in a corner
    top = 1.0 if top > 0.5 else 1.1 * top
    series = [guide("Perfectly calibrated", [0, top], [0, top]), Series("Model", x, y, marker="dot", tips=tips)]
    x_axis, y_axis = (
        Axis(label, -0.02 * top, 1.02 * top) for label in ("Predicted probability", "Share that is positive")
    )
    yield Chart("calibration", "Calibration", x_axis, y_axis, series)


def scores(outline: Outline) -> Iterator[Chart]:
    bins = outline.distribution("scores")
    if not bins or not bins["edges"][0] < bins["edges"][-1]:
        return
    edges, series = bins["edges"], []
    for name, colour in (("negative", ORANGE), ("positive", BLUE)):
        if total := sum(bins[name]):
            widths = (right - left for left, right in pairwise(edges))
            heights = [count / total / size if size else 0.0 for count, size in zip(bins[name], widths, strict=True)]
            series.append(histogram(f"{name.capitalize()} ({amount(total)})", edges, heights, colour))
    top = 1.05 * max(y or 0 for each in series for y in each.y)
    caption = "" if edges[0] >= 0 and edges[-1] <= 1 else "The end bars also hold any scores beyond them."
    axes = Axis("Score", edges[0], edges[-1]), Axis("Density within the class", 0, top)
    yield Chart("scores", "Scores by true class", *axes, series, caption=caption)


def _curves(outline: Outline, kind: str, metric: str, abbreviation: str) -> list[Series]:
    curves = [curve for curve in outline.document.get("curves") or () if curve["kind"] == kind]
    colours = dict(zip(dict.fromkeys(curve["class"] for curve in curves), PALETTE, strict=False))
    has_baseline = any(curve["model"] == "baseline" for curve in curves)
    series = []
    for curve in curves:
        is_baseline = curve["model"] == "baseline"
        x, y = (curve["fpr"], curve["tpr"]) if kind == "roc" else _steps(curve["recall"], curve["precision"])
        if curve["class"] is None:
            area = outline.total(metric).get("baseline" if is_baseline else "value")
            name = "Baseline" if is_baseline else "Candidate" if has_baseline else "Model"
            name += "" if area is None else f", {abbreviation} {number(area)}"
            series.append(Series(name, x, y, ORANGE if is_baseline else BLUE, "dashed" if is_baseline else "solid"))
        elif curve["class"] in colours:
            name = "" if is_baseline else name_of(curve["class"], 24)
            series.append(Series(name, x, y, colours[curve["class"]], "dashed" if is_baseline else "solid"))
    if has_baseline and None not in colours:
        series.append(Series("Baseline", [], [], GREY, "dashed"))
    return series


def _steps(recall: Values, precision: Values) -> tuple[Values, Values]:
    """Each precision holds back to the recall before it, as in average precision. Slopes would flatter."""
    x = [end for step in pairwise([0.0, *recall]) for end in step]
    return x, [value for value in precision for _ in range(2)]


def _coverage(outline: Outline) -> str:
    document = outline.document
    drawn = {curve["class"] for curve in document["curves"]}
    if None in drawn:
        return ""
    total = len(outline.confusions.classes) if outline.confusions else 0
    return "Each class against the rest" + (
        f", for the {len(drawn)} largest of {total:,}." if total > len(drawn) else "."
    )
