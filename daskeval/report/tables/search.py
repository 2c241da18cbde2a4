"""A cross-validated search: its candidates side by side, and the winner's metrics."""

from collections import Counter
from collections.abc import Sequence

from daskeval.report.numerals import amount, duration, number
from daskeval.report.ranking import Contender, Ranking, held_out, mean_of
from daskeval.report.tables.table import THE_REST, Cell, Column, Table, footnotes
from daskeval.report.text import counted, name_of, sentence

_DIAGNOSES = {"good fit": "good", "overfit": "doubt", "underfit": "doubt", "failed": "bad"}


def candidates_table(ranking: Ranking, shown: Sequence[Contender], most_metrics: int) -> Table:
    others = [name for name in ranking.winner.candidate["metrics"] if name != ranking.metric][: most_metrics - 1]
    columns = [Column("candidate", is_text=True), Column(name_of(ranking.metric)), Column("std"), Column("train")]
    columns += [Column("diagnosis", is_text=True), Column("non-zero"), Column("fit time", minor=True)]
    columns += [Column(name_of(name), optional=True) for name in others]
    rows = [_candidate_line(ranking, entry, others) for entry in shown]

    notes = [
        "* Chosen. Scores are on held-out rows" + (", but for 'train'." if any(row[3].text for row in rows) else ".")
    ]
    if len(shown) < len(ranking.contenders):
        notes.append(f"The best {len(shown):,} of {len(ranking.contenders):,} candidates. {THE_REST}")
    notes += footnotes((entry.candidate["diagnosis"], entry.candidate.get("remedy")) for entry in shown)
    errors = Counter(entry.candidate["error"] for entry in ranking.contenders if entry.candidate["error"])
    notes += [f"{counted(count, 'candidate')} failed with {_one_line(error)}" for error, count in errors.most_common(3)]
    if len(errors) > 3:
        notes.append(f"The JSON result has {counted(len(errors) - 3, 'other error')}.")
    return Table("Candidates", columns, rows, notes, is_list=True).without_blank_columns()


def winner_table(ranking: Ranking) -> Table:
    test = ranking.document.get("test") or {}
    rows = [
        [
            Cell(name_of(name), "strong" if name == ranking.metric else ""),
            _optional(scores["mean"] if scores["test"] else None, name),
            _optional(scores["std"] if scores["test"] else None, name)._replace(tone="faint"),
            Cell(number(scores["pooled"], name)),
            _optional(scores["train_mean"], name),
            Cell(number(test[name], name) if name in test else ""),
        ]
        for name, scores in list(ranking.winner.candidate["metrics"].items())[:200]
    ]
    columns = [Column("metric", is_text=True), *map(Column, ("fold mean", "std", "pooled", "train", "test rows"))]
    constant = ranking.document.get("constant")
    notes = [] if constant is None else [f"A constant prediction has {name_of(ranking.metric)} {number(constant)}."]
    return Table("Metrics of the chosen candidate", columns, rows, notes).without_blank_columns()


def choice_reason(ranking: Ranking) -> str:
    return sentence(reason) if (reason := ranking.document.get("reason")) else ""


def _candidate_line(ranking: Ranking, entry: Contender, others: Sequence[str]) -> list[Cell]:
    candidate, metric = entry.candidate, ranking.metric
    scores, name = ranking.scores(candidate), ranking.name(candidate)
    diagnosis = "failed" if candidate["error"] else candidate["diagnosis"] or ""
    seconds = mean_of(candidate.get("fit_time"))
    return [
        Cell(f"{name} *", "strong") if entry is ranking.winner else Cell(name),
        Cell(number(entry.score, metric), "strong" if entry is ranking.winner else ""),
        _optional(scores["std"] if scores.get("test") else None, metric)._replace(tone="faint"),
        _optional(scores.get("train_mean"), metric),
        Cell(diagnosis, _DIAGNOSES.get(diagnosis, "")),
        Cell("" if candidate.get("nonzero") is None else amount(candidate["nonzero"])),
        Cell("" if seconds is None else duration(seconds), "faint"),
        *(_optional(held_out(ranking.scores(candidate, other)), other) for other in others),
    ]


def _one_line(message: str) -> str:
    return sentence(" ".join(message[:2000].split()))


def _optional(value: float | None, metric: str) -> Cell:
    return Cell("" if value is None else number(value, metric))
