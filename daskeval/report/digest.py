"""A result in brief, described once for the terminal and for Markdown."""

from collections.abc import Iterator, Sequence, Sized
from typing import NamedTuple

from daskeval.report.changes import change_summaries
from daskeval.report.conclusions import conclusions
from daskeval.report.facts import Reportable
from daskeval.report.outline import EvaluationOutline
from daskeval.report.search_outline import SearchOutline
from daskeval.report.tables import comparisons, decisions, metrics, search
from daskeval.report.tables.breakdowns import breakdown_table
from daskeval.report.tables.table import TONES, ReportTable, Tone
from daskeval.report.text import SHORT_LIST
from daskeval.report.verdicts import verdict_reason
from daskeval.results import EvaluationResult

EXCERPT = 10  # of a list that is not short
_LARGEST_MATRIX = 10


class Decision(NamedTuple):
    """A run's verdict, or a search's choice."""

    word: str
    line: str
    tone: Tone


class Digest(NamedTuple):
    """What a run came to, and its tables. One that has no lines is not shown."""

    decision: Decision | None
    conclusions: Sequence[str]
    totals: Sequence[ReportTable]  # the values over all rows, and then their comparisons
    grounds: Sequence[ReportTable]  # of the decision and the conclusions, the most telling first
    details: Sequence[ReportTable]


def digest_of(result: Reportable, most_metrics: int) -> Digest:
    """Describe a result, with up to so many metrics across a table."""
    if isinstance(result, EvaluationResult):
        return _of_evaluation(EvaluationOutline(result), most_metrics)
    return _of_search(SearchOutline(result), most_metrics)


def _of_evaluation(outline: EvaluationOutline, most_metrics: int) -> Digest:
    result = outline.result
    decision = None
    if result.verdict is not None:
        decision = Decision(result.verdict.upper(), verdict_reason(result), TONES[result.verdict])
    totals = [metrics.totals_table(outline), *metrics.comparison_tables(outline)]
    grounds = [
        comparisons.leaderboard_table(outline, SHORT_LIST),
        decisions.gates_table(result, EXCERPT),
        decisions.worse_table(outline, EXCERPT),
        *(comparisons.explanation_table(outline, summary, EXCERPT) for summary in change_summaries(outline)),
        comparisons.found_table(outline),
    ]
    details = list(_confusions(outline))
    for breakdown in (*outline.by_target, *outline.by_slice):
        details.append(breakdown_table(outline, breakdown, _list_length(breakdown.members), most_metrics))
    return Digest(decision, conclusions(outline), totals, grounds, details)


def _confusions(outline: EvaluationOutline) -> Iterator[ReportTable]:
    for model, confusions in outline.confusions.items():
        if len(confusions.classes) <= _LARGEST_MATRIX:
            yield metrics.confusion_table(outline, model)
        else:
            yield metrics.mistakes_table(outline, model, EXCERPT)


def _of_search(outline: SearchOutline, most_metrics: int) -> Digest:
    shown = outline.shown(_list_length(outline.contenders))
    return Digest(
        Decision("Chosen", outline.winner.full_name, "strong"),
        conclusions=[search.choice_reason(outline)],
        totals=[],
        grounds=[search.winner_table(outline), search.candidates_table(outline, shown, most_metrics)],
        details=[],
    )


def _list_length(members: Sized) -> int:
    return len(members) if len(members) <= SHORT_LIST else EXCERPT
