"""What an evaluation comes to, in a few sentences."""

from collections.abc import Iterator
from itertools import islice, product

from daskeval.report.changes import changes_in_words
from daskeval.report.numerals import NumberStyle, number
from daskeval.report.outline import EvaluationOutline
from daskeval.report.readout import spans_zero
from daskeval.report.text import LONG_NAME, counted, name_of, some_of
from daskeval.results import ALL_ROWS, WHOLE, EvaluationResult

_MOST_BIASES = 6
_LEAST_BIAS = 0.01  # as a share of the mean absolute error


def conclusions(outline: EvaluationOutline) -> list[str]:
    """Say what was found, apart from the verdict."""
    return [
        *_best_model(outline),
        *changes_in_words(outline),
        *_weakest(outline),
        *islice(_biases(outline), _MOST_BIASES),
        *_nothing_worse(outline.result),
    ]


def _best_model(outline: EvaluationOutline) -> Iterator[str]:
    board = outline.result.leaderboard
    if board is None or board.standings[0].value is None:
        return
    best, *others = board.standings
    value = number(best.value, NumberStyle(outline.result.metrics_by_name[board.metric].is_count))
    text = f"{outline.with_role(best.model)} has the best {name_of(board.metric)}, {value}"
    tied = [outline.with_role(standing.model) for standing in others if standing.tied_with_best]
    if tied:
        text += f", but {some_of(tied)} {'is' if len(tied) == 1 else 'are'} tied with it."
    else:
        text += ", and no other model is tied with it."
    passing = [standing.model for standing in others if standing.verdict == "pass"]
    if best.verdict != "pass" and passing:
        text += f" The best that passes the gates is {outline.with_role(passing[0])}."
    yield text


def _weakest(outline: EvaluationOutline) -> Iterator[str]:
    result = outline.result
    if result.found is None:
        return
    if not result.found:
        yield "The search found no weak slice."
        return
    first = result.found[0]
    text = f"{_subject(outline, result.models[0])} is weak where {name_of(first.where, LONG_NAME)}: {first.metric} is "
    text += f"{number(first.value)} in {counted(first.rows, 'row')}, "
    text += f"against {number(first.expected)} expected from the {first.compared_with}."
    yield text if len(result.found) == 1 else f"{text} It is the clearest of {len(result.found)} weak slices."


def _subject(outline: EvaluationOutline, model: str) -> str:
    return outline.model_names[model] if outline.has_several else "The model"


def _biases(outline: EvaluationOutline) -> Iterator[str]:
    """Put each mean error in words, unless it is slight or noise could explain it. Outputs' errors could cancel out."""
    measurement = outline.result.measured(ALL_ROWS).get("mean_error")
    if measurement is None:
        return
    outputs = [target for target in measurement.targets if target != WHOLE]
    for model, target in product(outline.models, outputs or [WHOLE]):
        error = outline.total("mean_error", model, target)
        least = _LEAST_BIAS * (outline.total("mae", model, target).value or 0)
        if error.value is None or abs(error.value) <= least or spans_zero(error.interval):
            continue
        text = f"{_subject(outline, model)} {'under' if error.value < 0 else 'over'}-predicts"
        if target.output is not None:
            text += f" {name_of(target.output)}"
        yield f"{text} by {number(abs(error.value))} on average."


def _nothing_worse(result: EvaluationResult) -> Iterator[str]:
    if result.worse is not None and not result.worse and len(result.slicings) > 1:
        yield f"No slice of {result.min_rows:,} rows or more is significantly worse than the baseline."
