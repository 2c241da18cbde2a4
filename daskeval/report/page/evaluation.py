"""The body of an evaluation's page: the verdict and headline numbers first, then the details."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from daskeval.report.breakdown import Breakdown
from daskeval.report.changes import change_summaries
from daskeval.report.conclusions import conclusions
from daskeval.report.figures.comparisons import explanation, found
from daskeval.report.figures.gallery import OVERALL, SLICED
from daskeval.report.outline import EvaluationOutline
from daskeval.report.page.markup import Content, Html, element, joined, size_of
from daskeval.report.page.slider import slider
from daskeval.report.page.svg import figure
from daskeval.report.page.widgets import (
    MOST_HEADLINES,
    MOST_LINES,
    banner,
    figures,
    grid,
    headline,
    note,
    section,
    table,
    table_within,
)
from daskeval.report.readout import Readout
from daskeval.report.tables import comparisons, decisions, metrics
from daskeval.report.tables.breakdowns import breakdown_table
from daskeval.report.tables.table import THE_REST, TONES, ReportTable, TableCell, difference_cell, value_cell
from daskeval.report.verdicts import verdict_reason

# The page stays under 5 MB: figures are of bounded size, and the long tables get no more than those leave.
_BODY_BYTES = 4_500_000
_BREAKDOWN_BYTES = 2_400_000
_DECISION_BYTES = 150_000
_BRIEF_LINES = 12
_MOST_GATE_SLICES = 10
_MOST_MISTAKES = 100
_MOST_METRICS = 12
_MOST_SLICINGS = 12
_MOST_OF_KIND = 6  # figures, one for each model, class or output
_SMALL_MATRIX = 5  # classes; its mistakes need no list


def conclusion(outline: EvaluationOutline) -> Iterator[Content]:
    verdict = outline.result.verdict
    if verdict is not None:
        yield banner(TONES[verdict], verdict.capitalize(), verdict_reason(outline.result))
    yield grid((element("p", sentence) for sentence in conclusions(outline)), "conclusions")
    if outline.result.leaderboard is not None:
        yield table_within(_DECISION_BYTES, partial(comparisons.leaderboard_table, outline), MOST_LINES)
    else:
        yield grid((_headline(outline.total(metric.name)) for metric in outline.headline(MOST_HEADLINES)), "tiles")


def details(outline: EvaluationOutline, *, is_brief: bool) -> Iterator[Content]:
    most_lines = _BRIEF_LINES if is_brief else MOST_LINES
    decision = _decision(outline, most_lines), _changes(outline, most_lines), _weak_slices(outline)
    gallery = _gallery(outline, most_lines, has_slider=not is_brief)
    totals = _totals(outline)
    slice_figures = grid(figures((describe(outline) for describe in SLICED.values()), _MOST_SLICINGS))

    room = min(_BODY_BYTES - size_of((decision, gallery, totals, slice_figures)), _BREAKDOWN_BYTES)
    by_slice = outline.by_slice[:_MOST_SLICINGS]
    tables = _breakdown_tables(outline, [*outline.by_target, *by_slice], most_lines, room)
    target_tables = tables[: len(outline.by_target)]
    slice_tables = tables[len(outline.by_target) :]
    if len(by_slice) < len(outline.by_slice):
        slice_tables.append(note(f"The first {len(by_slice)} of {len(outline.by_slice):,} slicings. {THE_REST}"))

    yield decision
    yield gallery
    yield section("Metrics", totals, target_tables)
    yield section("Slices", slice_figures, slice_tables)


def _headline(total: Readout) -> Html:
    remarks = []
    for against, difference in total.differences.items():
        cell = difference_cell(total, against)
        if cell.text:
            comparison = f"{difference.judgement} than" if difference.judgement else "vs"
            remarks.append(TableCell(f"{cell.text} {comparison} {against}", cell.tone))
    return headline(total.metric.name, value_cell(total), *remarks)


def _decision(outline: EvaluationOutline, most_lines: int) -> Html | None:
    return section(
        "Decision",
        table_within(_DECISION_BYTES, partial(decisions.gates_table, outline.result), _MOST_GATE_SLICES),
        table_within(_DECISION_BYTES, partial(decisions.worse_table, outline), most_lines),
    )


def _changes(outline: EvaluationOutline, most_lines: int) -> Html | None:
    summaries = change_summaries(outline)[:_MOST_SLICINGS]
    tables = []
    for summary in summaries:
        describe = partial(comparisons.explanation_table, outline, summary)
        tables.append(table_within(_DECISION_BYTES // len(summaries), describe, most_lines))
    return section("What changed", grid(figures([explanation(outline)], _MOST_SLICINGS)), tables)


def _weak_slices(outline: EvaluationOutline) -> Html | None:
    return section("Where it is weak", table(comparisons.found_table(outline)), grid(map(figure, found(outline))))


def _gallery(outline: EvaluationOutline, most_lines: int, *, has_slider: bool) -> Html | None:
    charts = {kind: describe(outline) for kind, describe in OVERALL.items()}
    control = slider(outline) if has_slider else None
    if control and outline.result.threshold is not None:  # it starts at the first model's matrix, so takes its place
        control = joined([control, element("noscript", map(figure, islice(charts["confusion"], 1)))])
    mistakes = [
        table(metrics.mistakes_table(outline, model, min(most_lines, _MOST_MISTAKES // len(outline.models))))
        for model, confusions in outline.confusions.items()
        if len(confusions.classes) > _SMALL_MATRIX
    ]
    return section("Figures", grid([control, *figures(charts.values(), _MOST_OF_KIND)]), mistakes)


def _totals(outline: EvaluationOutline) -> Content:
    totals = metrics.totals_table(outline)
    compared = list(filter(None, map(table, metrics.comparison_tables(outline))))
    if outline.has_several:
        return table(totals), compared
    return grid([table(totals), *compared], "pair") if compared else table(totals, is_folded=True)


def _breakdown_tables(
    outline: EvaluationOutline, breakdowns: Sequence[Breakdown], most_lines: int, room: int
) -> list[Html | None]:
    """Share `room` bytes out. The short tables are drawn first, and leave what they do not use to the long ones."""

    def describe(breakdown: Breakdown, count: int) -> ReportTable:
        return breakdown_table(outline, breakdown, count, _MOST_METRICS, has_small_print=True)

    tables: list[Html | None] = [None] * len(breakdowns)
    shortest_first = sorted(range(len(breakdowns)), key=lambda position: len(breakdowns[position].members))
    for done, position in enumerate(shortest_first):
        share = room // (len(breakdowns) - done)
        tables[position] = table_within(share, partial(describe, breakdowns[position]), most_lines)
        room -= size_of(tables[position])
    return tables
