"""The body of a search's page: the choice and its reason first, then the candidates."""

from collections.abc import Iterator

from daskeval.report.figures.gallery import SEARCH
from daskeval.report.numerals import number
from daskeval.report.page.markup import Content
from daskeval.report.page.widgets import MOST_LINES, banner, figures, grid, headline, section, table, table_within
from daskeval.report.search_outline import SearchOutline
from daskeval.report.tables.search import candidates_table, choice_reason, winner_table
from daskeval.report.tables.table import ReportTable, TableCell

_CANDIDATE_BYTES = 2_400_000
_BRIEF_LINES = 20
_MOST_METRICS = 6
_MOST_CURVES = 11


def conclusion(search: SearchOutline) -> Iterator[Content]:
    metric = search.metric
    style = search.style(metric)
    winner = search.winner
    yield banner("choice", f"Chosen: {winner.full_name}", choice_reason(search))
    scores = winner.scores(metric)
    spread = f"± {number(scores['std'], style)} over the folds" if scores["test"] else "pooled over the folds"
    numbers = [
        ("on test rows", search.test_scores.get(metric), "set aside, and used once"),
        ("in outer folds", search.nested_mean(metric), "of the whole search, repeated in each"),
        ("in validation", winner.held_out(metric), spread),
        ("in training", scores["train_mean"], "on the rows it was fitted to"),
        ("of a constant", search.document["constant"], "the score to beat"),
    ]
    cards = (
        headline(f"{metric} {where}", TableCell(number(value, style), detail=detail))
        for where, value, detail in numbers
        if value is not None
    )
    yield grid(cards, "tiles")


def details(search: SearchOutline, *, is_brief: bool) -> Iterator[Content]:
    def best(count: int) -> ReportTable:
        return candidates_table(search, search.shown(count), _MOST_METRICS)

    yield section("Figures", grid(figures((describe(search) for describe in SEARCH.values()), _MOST_CURVES)))
    candidates = table_within(_CANDIDATE_BYTES, best, _BRIEF_LINES if is_brief else MOST_LINES)
    yield section("Scores", candidates, table(winner_table(search)))
