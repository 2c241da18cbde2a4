"""A search's figures: candidates side by side, validation curves and the learning curve."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any, NamedTuple

from daskeval.report.figures.chart import (
    BLUE,
    GREEN,
    ORANGE,
    Axis,
    Chart,
    Coordinates,
    Extents,
    Series,
    ends_of,
    fitted_axis,
    has_points,
    named_axis,
    rings,
)
from daskeval.report.numerals import number
from daskeval.report.search_outline import Contender, SearchOutline, parameter_text
from daskeval.report.text import SHORT_LIST, name_of, shortened, told_apart, width
from daskeval.results.stored import Document

_LABEL_WIDTH = 24
_MOST_VALUES = 500
_WIDE_RANGE = 50  # a ratio of largest to smallest that calls for a logarithmic axis


class _ScorePoints(NamedTuple):
    """The selecting metric at each point of a figure, in training and on the held-out folds."""

    train: Coordinates
    test: Coordinates
    test_std: Coordinates

    @staticmethod
    def of_curve(curve: Document, positions: Sequence[int]) -> "_ScorePoints":
        def picked(scores: Coordinates | None) -> Coordinates:
            return [scores[position] if scores else None for position in positions]

        return _ScorePoints(picked(curve["train"]), picked(curve["test"]), picked(curve["test_std"]))

    @property
    def spread(self) -> Extents:
        """One standard deviation on each side of the held-out scores."""
        pairs = zip(self.test, self.test_std, strict=True)
        return ends_of(None if mean is None or std is None else (mean - std, mean + std) for mean, std in pairs)

    def axis(self, metric: str) -> Axis:
        """Return an axis that is logarithmic if one wild overfit would flatten all else."""
        label = name_of(metric)
        low, high = self.spread
        logarithmic = fitted_axis(label, self.test, self.train, high, log_from=_WIDE_RANGE)
        is_wild = logarithmic.is_log and fitted_axis(label, self.test, log_from=_WIDE_RANGE / 2).is_log
        return logarithmic if is_wild else fitted_axis(label, self.test, self.train, low, high)

    def lines(self, x: Coordinates, names: Sequence[str]) -> list[Series]:
        name = "Validation ± std" if has_points(self.spread[0]) else "Validation"
        lines = [
            Series("Training", x, self.train, ORANGE, "dashed", "dot", tips=_tips(names, self.train)),
            Series(name, x, self.test, BLUE, "solid", "dot", band=self.spread, tips=_tips(names, self.test)),
        ]
        return [line for line in lines if has_points(line.y)]


def candidates(search: SearchOutline) -> Iterator[Chart]:
    metric = search.metric
    shown = search.shown(SHORT_LIST)
    names = [search.name(contender) for contender in shown]
    scores = _ScorePoints(
        train=[contender.scores(metric).get("train_mean") for contender in shown],
        test=[contender.held_out(metric) for contender in shown],
        test_std=[contender.scores(metric).get("std") for contender in shown],
    )
    y = range(len(shown))
    series = [
        Series("Training", scores.train, y, ORANGE, "none", "dot", tips=_tips(names, scores.train)),
        Series(
            "Validation", scores.test, y, BLUE, "none", "dot", whiskers=scores.spread, tips=_tips(names, scores.test)
        ),
        rings("Chosen", [search.winner.held_out(metric)], [shown.index(search.winner)], GREEN),
    ]
    series = [each for each in series if has_points(each.x)]
    sentences = []
    if len(shown) < len(search.contenders):
        sentences.append(f"The best {len(shown)} of {len(search.contenders):,}.")
    if has_points(scores.spread[0]):
        sentences.append("Bars are one standard deviation over the folds.")
    y_axis = _candidate_axis(search, shown)
    yield Chart("candidates", "Candidates", scores.axis(metric), y_axis, series, caption=" ".join(sentences))


def validation(search: SearchOutline) -> Iterator[Chart]:
    for curve in search.document["validation_curves"] or ():
        yield _validation_chart(search, curve)


def learning(search: SearchOutline) -> Iterator[Chart]:
    curve = search.document["learning_curve"]
    if not curve:
        return
    rows = curve["rows"]
    scores = _ScorePoints.of_curve(curve, range(len(rows)))
    series = scores.lines(rows, [f"{count:,.0f} rows" for count in rows])
    x = fitted_axis("Training rows", rows, log_from=_WIDE_RANGE)
    yield Chart("learning", "Learning curve", x, scores.axis(search.metric), series)


def _candidate_axis(search: SearchOutline, shown: Sequence[Contender]) -> Axis:
    """Name the candidates. If their names are long and have the same parameters, those go in the axis's label."""
    is_long = any(width(search.name(contender)) > _LABEL_WIDTH for contender in shown)
    is_terse = is_long and len({tuple(contender.entry["params"]) for contender in shown}) == 1
    names = told_apart([search.name(contender, is_terse=is_terse) for contender in shown], _LABEL_WIDTH)
    parameters = [search.labels[key] for key in search.winner.entry["params"] if key in search.labels]
    return named_axis(shortened(", ".join(parameters), 40) if is_terse else "", names, downwards=True)


def _validation_chart(search: SearchOutline, curve: Document) -> Chart:
    model = curve["model"]
    parameter = curve["param"]
    positions = list(range(len(curve["values"])))
    is_numeric = all(map(_is_number, curve["values"]))
    if is_numeric:
        positions.sort(key=curve["values"].__getitem__)
    step = ceil(len(positions) / _MOST_VALUES)
    positions = positions[::step]
    values = [curve["values"][position] for position in positions]
    scores = _ScorePoints.of_curve(curve, positions)

    names = [parameter_text(value) for value in values]
    label = name_of(parameter, 40)
    if is_numeric and not _spans_decades_from_zero(values):
        x = values
        x_axis = fitted_axis(label, values, log_from=_WIDE_RANGE)
    else:
        x = list(range(len(values)))
        x_axis = named_axis(label, told_apart(names, 16))

    series = scores.lines(x, names)
    winner = search.winner.entry
    if model == winner["model"] and parameter in winner["params"] and winner["params"][parameter] in values:
        chosen = values.index(winner["params"][parameter])
        series.append(rings("Chosen", [x[chosen]], [scores.test[chosen]], GREEN))
    return Chart(
        "validation",
        f"Validation curve: {name_of(model, 30)}" if model else "Validation curve",
        x_axis,
        scores.axis(search.metric),
        series,
        caption=f"One in {step} of the values tried." if step > 1 else "",
        subject=f"{model}:{parameter}" if model else parameter,
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _spans_decades_from_zero(values: Sequence[float]) -> bool:
    """Say whether values are like 0, 0.01, 1, 100, which suit neither a linear nor a logarithmic axis."""
    return 2 < len(values) <= SHORT_LIST and values[0] == 0 and values[-1] >= _WIDE_RANGE * values[1]


def _tips(names: Sequence[str], values: Coordinates) -> list[str]:
    return [f"{name}: {number(value)}" for name, value in zip(names, values, strict=True)]
