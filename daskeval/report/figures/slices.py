"""The leading metric across the slices of each slicing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from daskeval.report.breakdown import Breakdown
from daskeval.report.figures.chart import BLUE, GREEN, RED, Chart, Series, ends_of, fitted_axis, guide, named_axis
from daskeval.report.figures.trends import LONGEST_TREND, days_since_first, trend
from daskeval.report.numerals import NumberStyle, amount, number
from daskeval.report.outline import EvaluationOutline
from daskeval.report.readout import Change, Interval
from daskeval.report.text import SHORT_LIST, shortened
from daskeval.results import WHOLE

_CHANGES = {None: ("", BLUE), "better": ("Better", GREEN), "worse": ("Worse", RED)}  # each one's legend and colour
_SHORTEST_TREND = 3


def values(outline: EvaluationOutline) -> Iterator[Chart]:
    for breakdown in outline.by_slice:
        lead = breakdown.lead
        level = outline.total(lead.metric.name).value if lead.target == WHOLE else None
        yield _SliceFigure(breakdown, level, of_delta=False).chart()


def deltas(outline: EvaluationOutline) -> Iterator[Chart]:
    for breakdown in outline.by_slice:
        if outline.total(breakdown.lead.metric.name).delta is not None:
            yield _SliceFigure(breakdown, 0.0, of_delta=True).chart()


class _SlicePoint(NamedTuple):
    """What is drawn for one slice."""

    value: float | None
    interval: Interval | None
    change: Change | None


class _SliceFigure(NamedTuple):
    """The lead's value in each slice, or its delta: over time if the slices are dates, or else one above another."""

    breakdown: Breakdown
    level: float | None  # where the line of reference goes
    of_delta: bool

    def chart(self) -> Chart:
        dated = self._dated_members()
        return self._over_time(dated) if dated else self._stacked()

    @property
    def _kind(self) -> str:
        return "deltas" if self.of_delta else "slices"

    @property
    def _title(self) -> str:
        title = f"{self.breakdown.lead.name} by {shortened(self.breakdown.name, 30)}"
        return f"Delta of {title}" if self.of_delta else title

    @property
    def _level_name(self) -> str:
        if self.level is None:
            return ""
        return "No change" if self.of_delta else "All rows"

    @property
    def _style(self) -> NumberStyle:
        return NumberStyle(self.breakdown.lead.metric.is_count, self.of_delta)

    def _point(self, member: int) -> _SlicePoint:
        readout = self.breakdown.lead.read(member)
        if self.of_delta:
            return _SlicePoint(readout.delta, readout.delta_interval, readout.change)
        return _SlicePoint(readout.value, readout.interval, None)

    def _tip(self, member: int, value: float | None) -> str:
        rows = amount(self.breakdown.size_of(member) or 0)
        return f"{self.breakdown.name_of(member)}: {number(value, self._style)} in {rows} rows"

    def _dated_members(self) -> list[int]:
        """Return the slices to draw as a trend, if any. They are periods, or values that are dates, as folders' are."""
        breakdown = self.breakdown
        members = breakdown.members[: LONGEST_TREND + 1].tolist()
        members = [member for member in members if breakdown.keys[member] != (None,)]
        if not _SHORTEST_TREND <= len(members) < LONGEST_TREND:
            return []
        return members if days_since_first([breakdown.name_of(member) for member in members]) else []

    def _over_time(self, members: Sequence[int]) -> Chart:
        values, intervals, _ = zip(*map(self._point, members), strict=True)
        dates = [self.breakdown.name_of(member) for member in members]
        x, line = trend(dates, values, intervals, self._style)
        y = fitted_axis("", values, *ends_of(intervals), [self.level])
        reference = guide(self._level_name, [x.start, x.end], [self.level, self.level])
        caption = "The band is the 95% interval." if any(intervals) else ""
        return Chart(self._kind, self._title, x, y, [reference, line], caption=caption, subject=self.breakdown.name)

    def _stacked(self) -> Chart:
        breakdown = self.breakdown
        members = breakdown.shown(SHORT_LIST, by_delta=self.of_delta)
        values, intervals, changes = zip(*map(self._point, members), strict=True)
        whiskers = ends_of(intervals)
        tips = list(map(self._tip, members, values))
        series = [guide(self._level_name, [self.level, self.level], [-0.5, len(members) - 0.5])]
        for change, (name, colour) in _CHANGES.items():
            if change in changes:
                heights = [position if each == change else None for position, each in enumerate(changes)]
                series.append(Series(name, values, heights, colour, "none", "dot", whiskers=whiskers, tips=tips))
        label = "Candidate - baseline" if self.of_delta else breakdown.lead.name
        x = fitted_axis(label, values, *whiskers, [self.level])
        y = named_axis("", [shortened(breakdown.name_of(member), 20) for member in members], downwards=True)
        caption = breakdown.selection(len(members), by_delta=self.of_delta)
        if any(intervals):
            caption += " Bars are 95% intervals."
        return Chart(self._kind, self._title, x, y, series, caption=caption.strip(), subject=breakdown.name)
