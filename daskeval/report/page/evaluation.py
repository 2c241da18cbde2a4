"""The body of an evaluation's page: the verdict and headline numbers first, then the evidence."""

from collections.abc import Iterator
from functools import partial

from daskeval.report.figures.gallery import OVERALL, SLICED
from daskeval.report.outline import Breakdown, Document, Outline, Row, change_of
from daskeval.report.page.blocks import banner, figures, grid, note, section, table, table_within, tile
from daskeval.report.page.markup import Content, Html, size_of
from daskeval.report.page.slider import slider
from daskeval.report.tables import decisions, metrics
from daskeval.report.tables.table import THE_REST, TONES, Cell, Table, delta_cell, value_cell

# The page stays under 5 MB: figures are of bounded size, and the long tables get no more than those leave.
_BODY_BYTES = 4_500_000
_BREAKDOWN_BYTES = 2_400_000
_DECISION_BYTES = 150_000
_MOST_GROUPS = 5_000
_MOST_METRICS = 12
_MOST_SLICINGS = 12
_MOST_OUTPUTS = 6


def conclusion(outline: Outline) -> Iterator[Content]:
    document = outline.document
    if verdict := document.get("verdict"):
        yield banner(TONES[verdict], verdict.capitalize(), decisions.verdict_reason(document))
    yield grid((_headline(document, row) for row in outline.headline(6)), "tiles")


def evidence(outline: Outline, *, is_brief: bool) -> Iterator[Content]:
    """A brief page, for a notebook, has short tables and nothing that needs a script."""
    document = outline.document
    most = 12 if is_brief else _MOST_GROUPS
    decision = section(
        "Decision",
        table_within(_DECISION_BYTES, partial(decisions.gates_table, document), 10),
        table_within(_DECISION_BYTES, partial(decisions.worse_table, document), most),
        map(note, decisions.nothing_worse(document, bool(outline.slicings))),
    )
    cards = [card for describe in OVERALL.values() for card in figures(describe(outline), _MOST_OUTPUTS)]
    matrix = outline.confusions
    mistakes = table(metrics.mistakes_table(matrix, min(most, 100))) if matrix and len(matrix.classes) > 5 else None
    gallery = section("Figures", grid([None if is_brief else slider(document), *cards, mistakes]))
    totals, comparison = metrics.totals_table(outline), table(metrics.comparison_table(outline))
    overall = grid([table(totals), comparison], "pair") if comparison else table(totals, is_folded=True)
    sliced = grid(card for describe in SLICED.values() for card in figures(describe(outline), _MOST_SLICINGS))

    room = min(_BODY_BYTES - size_of((decision, gallery, overall, sliced)), _BREAKDOWN_BYTES)
    parts, slicings = list(filter(None, map(outline.parts, ("class", "output")))), outline.slicings[:_MOST_SLICINGS]
    tables = _breakdown_tables(document, parts + slicings, most, room)
    is_cut = len(slicings) < len(outline.slicings)
    cut = f"The first {len(slicings)} of {len(outline.slicings):,} slicings. {THE_REST}"
    yield decision, gallery, section("Metrics", overall, tables[: len(parts)])
    yield section("Slices", sliced, tables[len(parts) :], note(cut) if is_cut else None)


def _headline(document: Document, row: Row) -> Html:
    change = change_of(document, row)
    delta = delta_cell(row, change)
    compared = Cell(delta.text and f"{delta.text} {change or 'vs baseline'}", delta.tone)
    return tile(row["metric"], value_cell(row), compared)


def _breakdown_tables(document: Document, breakdowns: list[Breakdown], most: int, room: int) -> list[Html | None]:
    """The short ones go first, and leave the bytes that they do not use to the long ones."""

    def describe(breakdown: Breakdown, count: int) -> Table:
        return metrics.breakdown_table(document, breakdown, breakdown.shown(count), _MOST_METRICS, has_details=True)

    tables: dict[Breakdown, Html | None] = dict.fromkeys(breakdowns)
    for done, breakdown in enumerate(sorted(breakdowns, key=lambda each: len(each.groups))):
        html = table_within(room // (len(breakdowns) - done), partial(describe, breakdown), most)
        tables[breakdown], room = html, room - size_of(html)
    return list(tables.values())
