"""The body of a search's page: the choice and its reason first, then the candidates."""

from collections.abc import Iterator

from daskeval.report.figures.gallery import SEARCH
from daskeval.report.numerals import number
from daskeval.report.page.blocks import banner, figures, grid, section, table, table_within, tile
from daskeval.report.page.markup import Content
from daskeval.report.ranking import Ranking, full_name
from daskeval.report.tables import search
from daskeval.report.tables.table import Cell, Table

_CANDIDATE_BYTES = 2_400_000
_MOST_CURVES = 11


def conclusion(ranking: Ranking) -> Iterator[Content]:
    document, metric, winner = ranking.document, ranking.metric, ranking.winner
    yield banner("choice", f"Chosen: {full_name(winner.candidate)}", search.choice_reason(ranking))
    scores = ranking.scores(winner.candidate)
    spread = f"± {number(scores['std'], metric)} over the folds" if scores["test"] else "pooled over the folds"
    headlines = [
        ("on test rows", (document.get("test") or {}).get(metric), "set aside, and used once"),
        ("in validation", winner.score, spread),
        ("in training", scores["train_mean"], "on the rows it was fitted to"),
        ("of a constant", document.get("constant"), "the score to beat"),
    ]
    tiles = (
        tile(f"{metric} {where}", Cell(number(value, metric), detail=detail))
        for where, value, detail in headlines
        if value is not None
    )
    yield grid(tiles, "tiles")


def evidence(ranking: Ranking, *, is_brief: bool) -> Iterator[Content]:
    def describe(count: int) -> Table:
        return search.candidates_table(ranking, ranking.shown(count), most_metrics=6)

    yield section("Figures", grid(card for chart in SEARCH.values() for card in figures(chart(ranking), _MOST_CURVES)))
    candidates = table_within(_CANDIDATE_BYTES, describe, 20 if is_brief else 5_000)
    yield section("Scores", candidates, table(search.winner_table(ranking)))
