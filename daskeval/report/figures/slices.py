"""The featured metrics across the slices of each slicing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from daskeval.report.breakdown import Breakdown, verdict_in
from daskeval.report.figures.chart import (
    BLUE,
    GREEN,
    GREY,
    RED,
    Chart,
    Coordinates,
    Series,
    breadths_of,
    ends_of,
    fitted_axis,
    guide,
    has_points,
    heights_of,
    named_axis,
    verdict_rings,
)
from daskeval.report.figures.comparisons import model_lines
from daskeval.report.figures.trends import LONGEST_TREND, date_axis, days_since_first, trend
from daskeval.report.numerals import NumberStyle, amount, number
from daskeval.report.outline import EvaluationOutline
from daskeval.report.readout import DIFFERENCES, Interval, Judgement
from daskeval.report.text import SHORT_LIST, shortened, told_apart
from daskeval.results import WHOLE, Other, Verdict

_JUDGEMENTS = {None: ("", BLUE), "better": ("Better", GREEN), "worse": ("Worse", RED)}  # each one's legend and colour
_AXES = {"baseline": "Candidate - baseline", "reference": "Value - reference"}
_SHORTEST_TREND = 3
_MOST_TREND_POINTS = 4_000
_MOST_DOTS = 60
_LINE_FILLED = 0.7  # the share of a slice's line over which its models are spread


def by_slice(outline: EvaluationOutline, against: Other | None = None) -> Iterator[Chart]:
    """Yield a figure of each slicing's featured values, or of their differences."""
    for breakdown in outline.by_slice:
        for criterion in breakdown.featured:
            if against is None or against in criterion.read(breakdown.members[0], outline.models[0]).differences:
                yield _SliceFigure(outline, breakdown.replace(criteria=[criterion]), against).chart()


class _SlicePoint(NamedTuple):
    """What is drawn for one slice."""

    value: float | None
    interval: Interval | None
    judgement: Judgement | None


class _SliceFigure(NamedTuple):
    """The lead's value in each slice, or its difference: over time if the slices are dates, or else in a stack."""

    outline: EvaluationOutline
    breakdown: Breakdown
    against: Other | None

    def chart(self) -> Chart:
        dated = self._dated_members()
        return self._over_time(dated) if dated else self._stacked()

    @property
    def _kind(self) -> str:
        return "slices" if self.against is None else f"{DIFFERENCES[self.against]}s"

    @property
    def _title(self) -> str:
        title = f"{self.breakdown.lead.name} by {shortened(self.breakdown.name, 60)}"
        return title if self.against is None else f"{DIFFERENCES[self.against].capitalize()} of {title}"

    @property
    def _level(self) -> tuple[str, float | None]:
        """The name and the place of the line that the points are read against."""
        lead = self.breakdown.lead
        if self.against is not None:
            return "No change", 0.0
        level = self.outline.total(lead.metric.name).value
        if level is None or lead.target != WHOLE or self.outline.has_several:
            return "", None
        return "All rows", level

    @property
    def _limit(self) -> float | None:
        """The limit of a gate that was not passed, if it is on what is drawn."""
        gates = (miss.gate for miss in self.breakdown.lead.misses)
        return next((gate.limit for gate in gates if gate.against == self.against and not gate.is_relative), None)

    def _guides(self, across: Coordinates, *, is_upright: bool) -> Iterator[Series]:
        for (name, at), colour in (self._level, GREY), (("Limit", self._limit), RED):
            if at is not None:
                line = guide(name, [at, at], across) if is_upright else guide(name, across, [at, at])
                yield line._replace(colour=colour)

    @property
    def _style(self) -> NumberStyle:
        return NumberStyle(self.breakdown.lead.metric.is_count, is_difference=self.against is not None)

    def _point(self, member: int, model: str) -> _SlicePoint:
        readout = self.breakdown.lead.read(member, model)
        if self.against is None:
            return _SlicePoint(readout.value, readout.interval, None)
        difference = readout.difference(self.against)
        return _SlicePoint(difference.value, difference.interval, difference.judgement)

    def _verdicts(self, members: Sequence[int], model: str) -> list[Verdict]:
        """A figure of values marks every gate that was not passed, and one of differences only those on them."""
        own = [miss for miss in self.breakdown.misses if miss.gate.model == model]
        marked = [miss for miss in own if self.against in (None, miss.gate.against)]
        return [verdict_in(member, marked) for member in members]

    def _tip(self, member: int, model: str, value: float | None) -> str:
        rows = amount(self.breakdown.size_of(member) or 0)
        name = self.outline.naming(self.breakdown.name_of(member), model, ", ")
        return f"{name}: {number(value, self._style)} in {rows} rows"

    def _dated_members(self) -> list[int]:
        """Return the slices to draw as a trend, if any. They are periods, or values that are dates, as folders' are."""
        breakdown = self.breakdown
        members = breakdown.members[: LONGEST_TREND + 1].tolist()
        members = [member for member in members if breakdown.keys[member] != (None,)]
        longest = min(LONGEST_TREND, _MOST_TREND_POINTS // len(self.outline.models))
        if not _SHORTEST_TREND <= len(members) < longest:
            return []
        return members if days_since_first([breakdown.name_of(member) for member in members]) else []

    def _over_time(self, members: Sequence[int]) -> Chart:
        dates = [self.breakdown.name_of(member) for member in members]
        looks = model_lines(self.outline)
        lines = []
        marks = []
        for model in self.outline.models:
            values, intervals, _ = zip(*(self._point(member, model) for member in members), strict=True)
            name = looks[model].name if self.outline.has_several else ""
            line = trend(name, dates, values, intervals, self._style)._replace(colour=looks[model].colour)
            lines.append(line)
            marks += verdict_rings(line.x, values, self._verdicts(members, model))
        x = date_axis(dates)
        series = [*self._guides([x.start, x.end], is_upright=False), *lines, *marks]
        y = fitted_axis("", *map(heights_of, series))
        caption = "The band is the 95% interval." if any(intervals) else ""
        return Chart(self._kind, self._title, x, y, series, caption=caption, subject=self.breakdown.name)

    def _stacked(self) -> Chart:
        breakdown = self.breakdown
        models = self.outline.models
        members = breakdown.shown(min(SHORT_LIST, _MOST_DOTS // len(models)), self.against)
        dots: list[Series] = []
        marks = []
        for place, model in enumerate(models):
            offset = _LINE_FILLED * ((place + 0.5) / len(models) - 0.5)
            heights = [position + offset for position in range(len(members))]
            dots += self._dots(members, model, heights)
            marks += verdict_rings(dots[-1].x, heights, self._verdicts(members, model))
        series = [*self._guides([-0.5, len(members) - 0.5], is_upright=True), *dots, *marks]
        label = breakdown.lead.name if self.against is None else _AXES[self.against]
        x = fitted_axis(label, *map(breadths_of, series))
        y = named_axis("", told_apart([breakdown.name_of(member) for member in members], 20), downwards=True)
        caption = breakdown.selection(len(members), self.against)
        if any(has_points(each.whiskers[0]) for each in dots if each.whiskers):
            caption += " Bars are 95% intervals."
        return Chart(self._kind, self._title, x, y, series, caption=caption.strip(), subject=breakdown.name)

    def _dots(self, members: Sequence[int], model: str, heights: Sequence[float]) -> Iterator[Series]:
        """Yield a model's points: in its own colour if there are several, or else in those of their judgements."""
        values, intervals, judgements = zip(*(self._point(member, model) for member in members), strict=True)
        tips = [self._tip(member, model, value) for member, value in zip(members, values, strict=True)]
        dots = model_lines(self.outline)[model]._replace(
            x=values, y=heights, line="none", marker="dot", whiskers=ends_of(intervals), tips=tips
        )
        if self.outline.has_several:
            yield dots
            return
        for judgement, (name, colour) in _JUDGEMENTS.items():
            if judgement in judgements:
                own = [height if each == judgement else None for height, each in zip(heights, judgements, strict=True)]
                yield dots._replace(name=name, y=own, colour=colour)
