"""What is worth showing of a change from the reference: which metric, and the slices that account for most of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daskeval.report.outline import EvaluationOutline, slicing_name
from daskeval.results import Explanation, Slices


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


def change_summaries(outline: EvaluationOutline) -> list[ChangeSummary]:
    """Explain the foremost metric that can be, by each slicing that does more than tell the two sides apart."""
    result = outline.result
    telling = [each for each in result.explanations if (each.share * each.reference_share).any()]
    names = {each.metric for each in telling}
    metric = next((metric.name for metric in outline.headline(len(outline.metrics)) if metric.name in names), None)
    by_slicing: dict[int, list[Explanation]] = {}
    for each in telling:
        if each.metric == metric and each.model in outline.models:
            by_slicing.setdefault(each.slicing, []).append(each)
    return [ChangeSummary(result.slicings[slicing], own) for slicing, own in by_slicing.items()]
