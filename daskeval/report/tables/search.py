"""A cross-validated search: its candidates side by side, and the winner's metrics."""

from collections import Counter
from collections.abc import Iterator, Sequence

from daskeval.report.numerals import NumberStyle, amount, duration, number
from daskeval.report.search_outline import Contender, SearchOutline
from daskeval.report.tables.table import (
    BLANK,
    THE_REST,
    ReportTable,
    TableCell,
    TableColumn,
    Tone,
    footnotes,
    text_columns,
)
from daskeval.report.text import counted, name_of, one_line, sentence

_DIAGNOSES: dict[str, Tone] = {"good fit": "good", "overfit": "doubt", "underfit": "doubt", "failed": "bad"}
_MOST_ERRORS = 3
_MOST_METRICS = 200


def candidates_table(search: SearchOutline, shown: Sequence[Contender], most_metrics: int) -> ReportTable:
    others = [name for name in search.winner.entry["metrics"] if name != search.metric][: most_metrics - 1]
    columns = [*text_columns("candidate"), *map(TableColumn, (name_of(search.metric), "std", "train"))]
    columns += [
        *text_columns("against best", "diagnosis"),
        TableColumn("non-zero"),
        TableColumn("fit time", minor=True),
    ]
    columns += [TableColumn(name_of(name), optional=True) for name in others]
    rows = [_candidate_line(search, contender, others) for contender in shown]
    notes = list(_candidate_notes(search, shown))
    return ReportTable("Candidates", columns, rows, notes, is_list=True).without_blank_columns()


def winner_table(search: SearchOutline) -> ReportTable:
    rows = [_winner_line(search, metric) for metric in list(search.winner.entry["metrics"])[:_MOST_METRICS]]
    headings = ("fold mean", "std", "pooled", "train", "nested", "test rows")
    columns = [*text_columns("metric"), *map(TableColumn, headings)]
    constant = search.document["constant"]
    notes = [] if constant is None else [f"A constant prediction has {name_of(search.metric)} {number(constant)}."]
    if search.nested:
        notes.append(_nested_note(search))
    return ReportTable("Metrics of the chosen candidate", columns, rows, notes).without_blank_columns()


def choice_reason(search: SearchOutline) -> str:
    reason = search.document["reason"]
    return sentence(reason) if reason else ""


def _candidate_line(search: SearchOutline, contender: Contender, others: Sequence[str]) -> list[TableCell]:
    entry = contender.entry
    metric = search.metric
    style = search.style(metric)
    is_chosen = contender is search.winner
    name = search.name(contender)
    diagnosis = "failed" if entry["error"] else entry["diagnosis"]
    seconds = contender.fit_time
    return [
        TableCell(f"{name} *", "strong") if is_chosen else TableCell(name),
        TableCell(number(contender.held_out(metric), style), "strong" if is_chosen else ""),
        _optional(contender.over_folds(metric, "std"), style, "faint"),
        _optional(contender.scores(metric).get("train_mean"), style),
        _against_best(contender, search),
        TableCell(diagnosis or "", _DIAGNOSES.get(diagnosis, "")),
        BLANK if entry["nonzero"] is None else TableCell(amount(entry["nonzero"])),
        BLANK if seconds is None else TableCell(duration(seconds), "faint"),
        *(_optional(contender.held_out(other), search.style(other)) for other in others),
    ]


def _against_best(contender: Contender, search: SearchOutline) -> TableCell:
    comparison = contender.entry.get("against_best")
    if comparison is None or len(search.contenders) == 1:
        return BLANK
    if comparison["tied"]:
        return TableCell("tied" if comparison["difference"] else "best")
    return TableCell("worse", "faint")


def _nested_note(search: SearchOutline) -> str:
    winners = [winner["candidate"] for winner in search.nested["winners"]]
    return (
        f"'nested' scores the whole search, on rows that it never met in {len(winners)} outer folds. "
        f"It chose this candidate in {winners.count(search.winner.position)} of them."
    )


def _candidate_notes(search: SearchOutline, shown: Sequence[Contender]) -> Iterator[str]:
    has_training = any(contender.scores(search.metric).get("train_mean") is not None for contender in shown)
    yield "* Chosen. Scores are on held-out rows" + (", but for 'train'." if has_training else ".")
    if len(shown) < len(search.contenders):
        yield f"The best {len(shown):,} of {len(search.contenders):,} candidates. {THE_REST}"
    if any(_against_best(contender, search).text == "tied" for contender in shown):
        yield "tied: not shown to be worse than the best. More folds, or --repeats, tell more candidates apart."
    yield from footnotes((contender.entry["diagnosis"], contender.entry["remedy"]) for contender in shown)
    errors = Counter(contender.entry["error"] for contender in search.contenders if contender.entry["error"])
    for error, count in errors.most_common(_MOST_ERRORS):
        yield f"{counted(count, 'candidate')} failed with {one_line(error)}"
    if len(errors) > _MOST_ERRORS:
        yield f"The JSON result has {counted(len(errors) - _MOST_ERRORS, 'other error')}."


def _winner_line(search: SearchOutline, metric: str) -> list[TableCell]:
    winner = search.winner
    style = search.style(metric)
    return [
        TableCell(name_of(metric), "strong" if metric == search.metric else ""),
        _optional(winner.over_folds(metric, "mean"), style),
        _optional(winner.over_folds(metric, "std"), style, "faint"),
        TableCell(number(winner.scores(metric)["pooled"], style)),
        _optional(winner.scores(metric)["train_mean"], style),
        _optional(search.nested_mean(metric), style),
        TableCell(number(search.test_scores[metric], style)) if metric in search.test_scores else BLANK,
    ]


def _optional(value: float | None, style: NumberStyle, tone: Tone = "") -> TableCell:
    return BLANK if value is None else TableCell(number(value, style), tone)
