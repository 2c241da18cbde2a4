"""The body of an evaluation's page: the verdict and headline numbers first, then the details."""

from collections.abc import Iterator, Sequence
from functools import partial

from daskeval.report.breakdown import Breakdown
from daskeval.report.figures.gallery import OVERALL, SLICED
from daskeval.report.outline import EvaluationOutline
from daskeval.report.page.markup import Content, Html, size_of
from daskeval.report.page.slider import slider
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
from daskeval.report.tables import decisions, metrics
from daskeval.report.tables.table import BLANK, THE_REST, TONES, ReportTable, TableCell, delta_cell, value_cell
from daskeval.results import EvaluationResult

# The page stays under 5 MB: figures are of bounded size, and the long tables get no more than those leave.
_BODY_BYTES = 4_500_000
_BREAKDOWN_BYTES = 2_400_000
_DECISION_BYTES = 150_000
_BRIEF_LINES = 12
_MOST_GATE_SLICES = 10
_MOST_MISTAKES = 100
_MOST_METRICS = 12
_MOST_SLICINGS = 12
_MOST_OUTPUTS = 6
_SMALL_MATRIX = 5  # classes; its mistakes need no list


def conclusion(outline: EvaluationOutline) -> Iterator[Content]:
    verdict = outline.result.verdict
    if verdict is not None:
        yield banner(TONES[verdict], verdict.capitalize(), decisions.verdict_reason(outline.result))
    yield grid(map(_headline, outline.headline(MOST_HEADLINES)), "tiles")


def details(outline: EvaluationOutline, *, is_brief: bool) -> Iterator[Content]:
    most_lines = _BRIEF_LINES if is_brief else MOST_LINES
    decision = _decision(outline.result, most_lines)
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
    remark = BLANK
    if total.delta is not None:
        delta = delta_cell(total)
        remark = TableCell(f"{delta.text} {total.change or 'vs baseline'}", delta.tone)
    return headline(total.metric.name, value_cell(total), remark)


def _decision(result: EvaluationResult, most_lines: int) -> Html | None:
    return section(
        "Decision",
        table_within(_DECISION_BYTES, partial(decisions.gates_table, result), _MOST_GATE_SLICES),
        table_within(_DECISION_BYTES, partial(decisions.worse_table, result), most_lines),
        map(note, decisions.nothing_worse(result)),
    )


def _gallery(outline: EvaluationOutline, most_lines: int, *, has_slider: bool) -> Html | None:
    cards = [slider(outline.result)] if has_slider else []
    cards += figures((describe(outline) for describe in OVERALL.values()), _MOST_OUTPUTS)
    if outline.confusions is not None and len(outline.confusions.classes) > _SMALL_MATRIX:
        cards.append(table(metrics.mistakes_table(outline.confusions, min(most_lines, _MOST_MISTAKES))))
    return section("Figures", grid(cards))


def _totals(outline: EvaluationOutline) -> Html | None:
    totals = metrics.totals_table(outline)
    comparison = table(metrics.comparison_table(outline))
    return grid([table(totals), comparison], "pair") if comparison else table(totals, is_folded=True)


def _breakdown_tables(
    outline: EvaluationOutline, breakdowns: Sequence[Breakdown], most_lines: int, room: int
) -> list[Html | None]:
    """Share `room` bytes out. The short tables are drawn first, and leave what they do not use to the long ones."""

    def describe(breakdown: Breakdown, count: int) -> ReportTable:
        return metrics.breakdown_table(outline, breakdown, breakdown.shown(count), _MOST_METRICS, has_small_print=True)

    tables: list[Html | None] = [None] * len(breakdowns)
    shortest_first = sorted(range(len(breakdowns)), key=lambda position: len(breakdowns[position].members))
    for done, position in enumerate(shortest_first):
        share = room // (len(breakdowns) - done)
        tables[position] = table_within(share, partial(describe, breakdowns[position]), most_lines)
        room -= size_of(tables[position])
    return tables
