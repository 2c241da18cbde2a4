"""A search's figures: candidates side by side, validation curves and the learning curve."""

from collections.abc import Iterator, Sequence
from typing import Any

from daskeval.report.figures.chart import BLUE, GREEN, ORANGE, Axis, Chart, Series, Values, fitted_axis, named_axis
from daskeval.report.numerals import number
from daskeval.report.outline import SHORT_LIST, Row
from daskeval.report.ranking import Ranking, setting
from daskeval.report.text import name_of, shortened, width

_LABEL_WIDTH = 24
_MOST_VALUES = 500
_WIDE_RANGE = 50  # a ratio of largest to smallest that calls for a logarithmic axis


def candidates(ranking: Ranking) -> Iterator[Chart]:
    shown = ranking.shown(SHORT_LIST)
    scores = [ranking.scores(entry.candidate) for entry in shown]
    names, places = [ranking.name(entry.candidate) for entry in shown], range(len(shown))
    test, train = [entry.score for entry in shown], [each.get("train_mean") for each in scores]
    spread = _spread(test, [each.get("std") for each in scores])
    series = [
        Series("Training", train, places, ORANGE, "none", "dot", tips=_tips(names, train)),
        Series("Validation", test, places, BLUE, "none", "dot", whiskers=spread, tips=_tips(names, test)),
        Series("Chosen", [ranking.winner.score], [shown.index(ranking.winner)], GREEN, "none", "ring"),
    ]
    caption = "Bars are one standard deviation over the folds." * any(end is not None for end in spread[0])
    if len(shown) < len(ranking.contenders):
        caption = f"The best {len(shown)} of {len(ranking.contenders):,}. {caption}"
    is_terse = max(map(width, names)) > _LABEL_WIDTH and len({tuple(entry.candidate["params"]) for entry in shown}) == 1
    labels = [shortened(ranking.name(entry.candidate, is_terse=is_terse), _LABEL_WIDTH) for entry in shown]
    parameters = (ranking.labels[key] for key in ranking.winner.candidate["params"] if key in ranking.labels)
    y = named_axis(shortened(", ".join(parameters), 40) if is_terse else "", labels, downwards=True)
    series = [each for each in series if any(value is not None for value in each.x)]
    yield Chart("candidates", "Candidates", _score_axis(ranking, test, train, spread), y, series, caption=caption)


def validation(ranking: Ranking) -> Iterator[Chart]:
    winner = ranking.winner.candidate
    for curve in ranking.document.get("validation_curves") or ():
        parameter, values = curve["param"], curve["values"]
        is_numeric = all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
        order = sorted(range(len(values)), key=values.__getitem__) if is_numeric else list(range(len(values)))
        step = -(-len(values) // _MOST_VALUES)
        curve = curve | {field: _picked(curve[field], order[::step]) for field in ("train", "test", "test_std")}
        values = _picked(values, order[::step])
        names, label = [setting(value) for value in values], name_of(parameter, 40)
        if is_numeric and not _spans_decades_from_zero(values):
            x, axis = values, fitted_axis(label, values, log_from=_WIDE_RANGE)
        else:
            x, axis = list(range(len(values))), named_axis(label, [shortened(name, 16) for name in names])
        series, y = _training_and_validation(ranking, curve, x, names)
        chosen = winner["params"].get(parameter, ...)
        if curve["model"] == winner.get("model") and chosen in values:
            place = values.index(chosen)
            series.append(Series("Chosen", [x[place]], [curve["test"][place]], GREEN, "none", "ring"))
        title = "Validation curve" + (f": {name_of(curve['model'], 30)}" if curve["model"] else "")
        caption = f"One in {step} of the values tried." if step > 1 else ""
        subject = f"{curve['model']}:{parameter}" if curve["model"] else parameter
        yield Chart("validation", title, axis, y, series, caption=caption, subject=subject)


def learning(ranking: Ranking) -> Iterator[Chart]:
    if curve := ranking.document.get("learning_curve"):
        rows = curve["rows"]
        series, y = _training_and_validation(ranking, curve, rows, [f"{count:,.0f} rows" for count in rows])
        yield Chart("learning", "Learning curve", fitted_axis("Training rows", rows, log_from=_WIDE_RANGE), y, series)


def _training_and_validation(ranking: Ranking, curve: Row, x: Values, names: list[str]) -> tuple[list[Series], Axis]:
    train, test = curve["train"] or [None] * len(x), curve["test"]
    spread = _spread(test, curve["test_std"] or [None] * len(x))
    name = "Validation ± std" if any(end is not None for end in spread[0]) else "Validation"
    series = [
        Series("Training", x, train, ORANGE, "dashed", "dot", tips=_tips(names, train)),
        Series(name, x, test, BLUE, "solid", "dot", band=spread, tips=_tips(names, test)),
    ]
    return [each for each in series if any(y is not None for y in each.y)], _score_axis(ranking, test, train, spread)


def _spans_decades_from_zero(values: Sequence[float]) -> bool:
    """Such as 0, 0.01, 1, 100, which suit neither a linear nor a logarithmic axis."""
    return 2 < len(values) <= SHORT_LIST and values[0] == 0 and values[-1] >= _WIDE_RANGE * values[1]


def _score_axis(ranking: Ranking, test: Values, train: Values, spread: tuple[Values, Values]) -> Axis:
    """One wild overfit would flatten all else on a linear axis."""
    label = name_of(ranking.metric)
    logarithmic = fitted_axis(label, test, train, spread[1], log_from=_WIDE_RANGE)
    is_wild = logarithmic.is_log and fitted_axis(label, test, log_from=_WIDE_RANGE / 2).is_log
    return logarithmic if is_wild else fitted_axis(label, test, train, *spread)


def _spread(means: Values, deviations: Values) -> tuple[Values, Values]:
    pairs = list(zip(means, deviations, strict=True))
    low, high = ([None if m is None or d is None else m + sign * d for m, d in pairs] for sign in (-1, 1))
    return low, high


def _tips(names: Sequence[str], values: Values) -> list[str]:
    return [f"{name}: {number(value)}" for name, value in zip(names, values, strict=True)]


def _picked(values: Sequence[Any] | None, places: Sequence[int]) -> list[Any]:
    return [values[place] if values else None for place in places]
