"""The change from the reference: the slices that account for most of it, and how to say so."""

from collections.abc import Iterator, Sequence
from math import copysign
from typing import NamedTuple

import numpy as np

from daskeval.report.numerals import number, part_of, span
from daskeval.report.outline import EvaluationOutline, slicing_name
from daskeval.report.readout import Difference, Readout, spans_zero
from daskeval.report.text import name_of, slice_name, some_of
from daskeval.results import Explanation, Slices

_MOST_CAUSES = 3
_LEAST_CAUSE = 0.125  # as a share of the change, as is the next
_LEAST_REST = 0.01


class SlicePart(NamedTuple):
    """One slice's part in one model's change."""

    model: str
    slice: dict[str, str | None]
    within: float
    mix: float
    share: float
    reference_share: float

    @property
    def size(self) -> float:
        return abs(self.within) + abs(self.mix)


class ChangeSummary:
    """The explanations of one metric by one slicing, with one for each model."""

    def __init__(self, slices: Slices, explanations: Sequence[Explanation]) -> None:
        self.name = slicing_name(slices)
        self.metric = explanations[0].metric
        self.explanations = {each.model: each for each in explanations}
        self.size = sum(len(each.keys) for each in explanations)
        self._columns = slices.columns

    def largest(self, most: int) -> list[SlicePart]:
        parts = [part for model in self.explanations for part in self.largest_of(model, most)]
        return sorted(parts, key=lambda part: -part.size)[:most]

    def largest_of(self, model: str, most: int) -> list[SlicePart]:
        own = self.explanations[model]
        parts = []
        for position in np.argsort(-abs(own.within) - abs(own.mix), kind="stable")[:most]:
            values = dict(zip(self._columns, own.keys[position], strict=True))
            figures = (array.item(position) for array in (own.within, own.mix, own.share, own.reference_share))
            parts.append(SlicePart(model, values, *figures))
        return parts


class _Cause(NamedTuple):
    """An amount of a change, and the words for where it came from."""

    amount: float
    words: str
    is_mix: bool = False


def change_summaries(outline: EvaluationOutline) -> list[ChangeSummary]:
    """Explain one metric, the foremost that clearly changed, by each slicing that has slices on both sides."""
    result = outline.result
    telling = [each for each in result.explanations if (each.share * each.reference_share).any()]
    explained = {each.metric for each in telling}
    metrics = [metric.name for metric in outline.headline(len(outline.metrics)) if metric.name in explained]

    def is_noise(metric: str) -> bool:
        return all(_is_noise(outline.total(metric, model).difference("reference")) for model in outline.models)

    chosen = min(metrics, key=is_noise, default=None)
    by_slicing: dict[int, list[Explanation]] = {}
    for each in telling:
        if each.metric == chosen and each.model in outline.models:
            by_slicing.setdefault(each.slicing, []).append(each)
    return [ChangeSummary(result.slicings[slicing], own) for slicing, own in by_slicing.items()]


def changes_in_words(outline: EvaluationOutline) -> Iterator[str]:
    """Say how the leading metric and the explained one have changed. Of several models, only the latter is told."""
    summaries = change_summaries(outline)
    metrics = [metric.name for metric in outline.headline(1)] + [summary.metric for summary in summaries]
    for metric in dict.fromkeys(metrics[-1:] if outline.has_several else metrics):
        explaining = [summary for summary in summaries if summary.metric == metric]
        steady = []
        for model in outline.models:
            total = outline.total(metric, model)
            change = total.difference("reference")
            if outline.has_several and _is_noise(change):
                steady.append(outline.model_names[model])
            elif change.value is not None:
                subject = outline.naming(name_of(metric), model)
                yield f"{subject} {_movement(total, change.value)}{_why(explaining, model, change)}."
        if steady:
            yield f"Noise could explain the change in {name_of(metric)} of {some_of(steady)}."


def _is_noise(change: Difference) -> bool:
    return spans_zero(change.interval, change.error_bound or 0)


def _movement(total: Readout, amount: float) -> str:
    if amount == 0:
        return "is the same as the reference's"
    change = total.difference("reference")
    style = total.style.of_differences()
    text = f"{'rose' if amount > 0 else 'fell'} {number(abs(amount), style).removeprefix('+')}"
    if change.interval:
        text += f" (95% interval {span(change.interval, style)})"
    return f"{text} from the reference's {number(change.other, total.style)}"


def _why(summaries: Sequence[ChangeSummary], model: str, difference: Difference) -> str:
    """Tell the causes by the slicing that has the largest part, and by another only if that shows traffic moving."""
    change = difference.value
    own = [summary for summary in summaries if model in summary.explanations]
    if change and _is_noise(difference):
        return ", which noise could explain"
    if not change or not own:
        return ""
    first, *others = sorted(own, key=lambda summary: -summary.largest_of(model, 1)[0].size)
    text = f": {_listed(_causes(first, model, change), change)}"
    for summary in others:
        causes = _causes(summary, model, change)
        if any(cause.is_mix for cause in causes):
            return f"{text}. Or, by {summary.name}: {_listed(causes, change)}"
    return text


def _causes(summary: ChangeSummary, model: str, change: float) -> list[_Cause]:
    """List the largest parts of a change. Those that went the other way are negative, so all add up to its size."""
    direction = copysign(1, change)
    causes = []
    for part in summary.largest_of(model, _MOST_CAUSES):
        name = slice_name(part.slice)
        way = "to" if part.share > part.reference_share else "away from"
        causes.append(_Cause(direction * part.within, f"within {name}"))
        causes.append(_Cause(direction * part.mix, f"because traffic moved {way} {name}", is_mix=True))
    large = [cause for cause in causes if abs(cause.amount) >= _LEAST_CAUSE * abs(change)]
    return sorted(large, key=lambda cause: -abs(cause.amount))[:_MOST_CAUSES]


def _listed(causes: Sequence[_Cause], change: float) -> str:
    if not causes:
        return "it is spread over many slices"
    rest = _Cause(abs(change) - sum(cause.amount for cause in causes), "elsewhere")
    if abs(rest.amount) >= _LEAST_REST * abs(change):
        causes = [*causes, rest]
    return ", ".join(f"{part_of(cause.amount, change).removeprefix('+')} {cause.words}" for cause in causes)
