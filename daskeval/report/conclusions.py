"""What an evaluation comes to, in a few sentences."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import copysign

from daskeval.report.changes import ChangeSummary, change_summaries
from daskeval.report.numerals import PLAIN, NumberStyle, number, span
from daskeval.report.outline import EvaluationOutline
from daskeval.report.text import LONG_NAME, counted, name_of, slice_name, some_of
from daskeval.results import EvaluationResult

_MOST_CAUSES = 3
_MOST_SLICINGS = 2  # by which a change is explained in words
_LEAST_CAUSE = 0.1  # as a share of the change


def conclusions(outline: EvaluationOutline) -> list[str]:
    """Say what was found, apart from the verdict."""
    return [
        *_best_model(outline),
        *_changes(outline),
        *_weakest(outline),
        *_bias(outline),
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
        text += f" The best that passes the gates is {outline.model_names[passing[0]]}."
    yield text


def _changes(outline: EvaluationOutline) -> Iterator[str]:
    """Say how the leading metric, and the one that is explained, have changed from the reference's."""
    summaries = change_summaries(outline)
    metrics = [metric.name for metric in outline.headline(1)] + [summary.metric for summary in summaries]
    if outline.has_several:
        metrics = metrics[-1:]
    for metric, model in product(dict.fromkeys(metrics), outline.models):
        total = outline.total(metric, model)
        change = total.difference("reference")
        subject = outline.naming(name_of(metric), model)
        if change.value is None:
            continue
        if change.value == 0:
            yield f"{subject} is the same as the reference's."
            continue
        style = total.style.of_differences()
        text = f"{subject} {'rose' if change.value > 0 else 'fell'} {_amount(abs(change.value), style)}"
        text += f" from the reference's {number(change.other, total.style)}"
        if change.interval:
            text += f" (95% interval {span(change.interval, style)})"
        own = [summary for summary in summaries if summary.metric == metric and model in summary.explanations]
        if change.interval and change.interval[0] <= 0 <= change.interval[1]:
            text += ", which noise could explain"
        elif own:
            text += _explained(own, model, change.value)
        yield f"{text}."


def _explained(summaries: Sequence[ChangeSummary], model: str, change: float) -> str:
    """Each slicing accounts for the whole change. That with the largest single part comes first."""
    first, *others = sorted(summaries, key=lambda summary: -summary.largest_of(model, 1)[0].size)[:_MOST_SLICINGS]
    text = f": {_causes(first, model, change)}"
    return text + "".join(f". Or, by {summary.name}: {_causes(summary, model, change)}" for summary in others)


def _causes(summary: ChangeSummary, model: str, change: float) -> str:
    """List the largest parts of a change. Those that went the other way are negative, so all add up to its size."""
    direction = copysign(1, change)
    causes = []
    for part in summary.largest_of(model, _MOST_CAUSES):
        way = "to" if part.share > part.reference_share else "away from"
        causes.append((direction * part.within, f"within {slice_name(part.slice)}"))
        causes.append((direction * part.mix, f"because traffic moved {way} {slice_name(part.slice)}"))
    least = _LEAST_CAUSE * abs(change)
    causes = sorted((cause for cause in causes if abs(cause[0]) >= least), key=lambda cause: -abs(cause[0]))
    causes = causes[:_MOST_CAUSES]
    if not causes:
        return "no one slice accounts for a tenth of it"
    rest = abs(change) - sum(amount for amount, _ in causes)
    if abs(rest) >= least / 10:
        causes.append((rest, "elsewhere"))
    return ", ".join(f"{_amount(amount, PLAIN.of_differences())} {cause}" for amount, cause in causes)


def _amount(value: float, style: NumberStyle) -> str:
    return number(value, style).removeprefix("+")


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


def _bias(outline: EvaluationOutline) -> Iterator[str]:
    """Put each model's mean error in words, unless noise could explain it."""
    for model in outline.models:
        error = outline.total("mean_error", model)
        if not error.value or (error.interval and error.interval[0] <= 0 <= error.interval[1]):
            continue
        verb = "under-predicts" if error.value < 0 else "over-predicts"
        yield f"{_subject(outline, model)} {verb} by {number(abs(error.value))} on average."


def _nothing_worse(result: EvaluationResult) -> Iterator[str]:
    if result.worse is not None and not result.worse and len(result.slicings) > 1:
        yield f"No slice of {result.min_rows:,} rows or more is significantly worse than the baseline."
