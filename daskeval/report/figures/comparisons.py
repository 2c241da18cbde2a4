"""The models side by side, where a change came from, and the weak slices that were found."""

from collections.abc import Iterator, Sequence

from daskeval.report.changes import change_summaries
from daskeval.report.figures.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    Axis,
    Chart,
    Coordinates,
    Series,
    breadths_of,
    ends_of,
    fitted_axis,
    guide,
    has_points,
    named_axis,
    rings,
)
from daskeval.report.numerals import number
from daskeval.report.outline import EvaluationOutline
from daskeval.report.text import SHORT_LIST, name_of, told_apart

_MOST_PARTS = 12


def model_lines(outline: EvaluationOutline) -> dict[str, Series]:
    """Return for each model a line with no points yet, which has its name, colour and dashes. The baseline is last."""
    baseline = outline.result.baseline
    if outline.has_several:
        colours = zip(outline.models, PALETTE, strict=False)
        lines = {model: Series(outline.model_names[model], [], [], colour) for model, colour in colours}
    else:
        lines = {outline.models[0]: Series("Model" if baseline is None else "Candidate", [], [])}
    if baseline is not None and outline.has_several:
        lines[baseline] = Series(f"{outline.model_names[baseline]} (baseline)", [], [], GREY, "dashed")
    elif baseline is not None:
        lines[baseline] = Series("Baseline", [], [], ORANGE, "dashed")
    return lines


def leaderboard(outline: EvaluationOutline) -> Iterator[Chart]:
    board = outline.result.leaderboard
    if board is None:
        return
    standings = board.standings[:SHORT_LIST]
    names = [outline.with_role(standing.model) for standing in standings]
    dots = _dots("", [standing.value for standing in standings], names, BLUE)
    dots = dots._replace(whiskers=ends_of(standing.interval for standing in standings))
    tied = [standing.value if standing.tied_with_best else None for standing in standings]
    series = [dots, rings("Best, or tied with it", tied, dots.y, GREEN)]
    caption = "Bars are 95% intervals. Ties are judged row by row, so a model can be behind though its bar overlaps."
    yield Chart("leaderboard", "Leaderboard", *_stack(name_of(board.metric), names, series), caption=caption)


def explanation(outline: EvaluationOutline) -> Iterator[Chart]:
    for summary in change_summaries(outline):
        parts = summary.largest(_MOST_PARTS)
        names = [outline.naming(", ".join(map(name_of, part.slice.values())), part.model, ", ") for part in parts]
        series = [
            guide("", [0, 0], [-0.5, len(parts) - 0.5]),
            _dots("Within the slice", [part.within for part in parts], names, BLUE),
            _dots("From its share", [part.mix for part in parts], names, ORANGE),
        ]
        title = f"Parts of the change, by {summary.name}"
        caption = f"The largest {len(parts)} of {summary.size:,}." if len(parts) < summary.size else ""
        stack = _stack(f"Change in {name_of(summary.metric, 30)}", names, series)
        yield Chart("explanation", title, *stack, caption=caption, subject=summary.name)


def found(outline: EvaluationOutline) -> Iterator[Chart]:
    slices = outline.result.found
    if not slices:
        return
    names = [name_of(each.where) for each in slices]
    intervals = ends_of([each.expected + end for end in each.interval] for each in slices)
    series = [
        _dots("Expected", [each.expected for each in slices], names, GREY),
        _dots("Found", [each.value for each in slices], names, RED)._replace(whiskers=intervals),
    ]
    title = outline.naming("Weak slices", outline.result.models[0])
    yield Chart("found", title, *_stack(slices[0].metric, names, series), caption="Bars are 95% intervals.")


def _dots(name: str, values: Coordinates, subjects: Sequence[str], colour: str) -> Series:
    tips = [f"{subject}: {number(value)}" for subject, value in zip(subjects, values, strict=True)]
    return Series(name, values, range(len(values)), colour, "none", "dot", tips=tips)


def _stack(label: str, names: Sequence[str], series: Sequence[Series]) -> tuple[Axis, Axis, list[Series]]:
    """Return the axes and the series of a figure that has a line for each name."""
    x = fitted_axis(label, *map(breadths_of, series))
    y = named_axis("", told_apart(names, 24), downwards=True)
    return x, y, [each for each in series if has_points(each.x)]
