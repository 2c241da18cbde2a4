"""What a run was: its title, what it read, and the remarks that come with it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from daskeval.naming import weight_name
from daskeval.report.numerals import duration
from daskeval.report.text import counted, name_of, one_line, sentence, shortened, some_of
from daskeval.results import EvaluationResult, JoinCounts, Provenance
from daskeval.results.stored import Document, stored_joins, stored_provenance

Reportable = EvaluationResult | Document  # an evaluation's typed result, or a search's document

_TASKS = {
    "custom": "Evaluation",
    "binary": "Binary classification",
    "multiclass": "Multiclass classification",
    "multilabel": "Multilabel classification",
    "regression": "Regression",
}
_LONGEST_NAME = 40
_LONGEST_CONDITION = 200


class RunFacts(NamedTuple):
    """The words about a run that are the same in the terminal and on the page."""

    title: str
    extent: str  # one line on how much was read
    remarks: list[str]  # the run's notes, and the warnings that its estimators gave
    origin: dict[str, str]  # what it takes to trace the result back to its run
    options: dict[str, str]  # those that were given, under their command-line names

    def first_remarks(self, most: int) -> list[str]:
        if len(self.remarks) <= most:
            return self.remarks
        return [*self.remarks[:most], f"{len(self.remarks) - most:,} more are in the JSON result."]


def facts_of(result: Reportable) -> RunFacts:
    return _of_evaluation(result) if isinstance(result, EvaluationResult) else _of_search(result)


def _of_evaluation(result: EvaluationResult) -> RunFacts:
    provenance = result.provenance
    extent = [_rows_read(result.rows, provenance.files, cached=provenance.files - provenance.files_read)]
    extent += _conditions(provenance)
    extent += _reference(result)
    extent += _rows_used(result.dropped, result.weight)
    extent += _positive_class(result.positive, result.threshold)
    task = "Ranking" if provenance.options.get("query") else _TASKS[result.task]
    return RunFacts(
        title=_title(task, _items(provenance.options.get("label")) or result.labels),  # a pattern stays one
        extent=", ".join(extent),
        remarks=[*map(_on_join, result.joins), *map(sentence, result.notes)],
        origin=_origin(provenance, result.rows, result.dropped, {"Passes over the data": str(provenance.passes)}),
        options=_options(provenance),
    )


def _of_search(document: Document) -> RunFacts:
    provenance = stored_provenance(document)
    extent = [_rows_read(document["rows"], provenance.files)]
    extent += _conditions(provenance)
    weight = weight_name(provenance.options.get("weight"), provenance.options.get("negative_rate"))
    extent += _rows_used(document["dropped"], weight)
    extent += _splitting(document)
    extent += _positive_class(document.get("positive"), document.get("threshold"))
    remarks = [*map(_on_join, stored_joins(document)), *map(sentence, document["notes"])]
    for warning in document["warnings"]:
        remarks.append(f"Warned {counted(warning['count'], 'time')}: {one_line(warning['message'], 300)}")
    features = {"Features": some_of(document["features"], 60)}
    task = "Ranking" if provenance.options.get("query") else _TASKS[document["task"]]
    return RunFacts(
        title=_title(f"Cross-validated {task.lower()}", _items(provenance.options.get("label"))),
        extent=", ".join(extent),
        remarks=remarks,
        origin=_origin(provenance, document["rows"], document["dropped"], features),
        options=_options(provenance),
    )


def _title(task: str, labels: Sequence[str]) -> str:
    return f"{task} of {some_of(labels, 3)}" if labels else task


def _rows_read(rows: int, files: int, cached: int = 0) -> str:
    text = counted(rows, "row")
    if files:
        text += f" in {counted(files, 'file')}"
        if cached:
            text += f" ({cached:,} from the cache)"
    return text


def _conditions(provenance: Provenance) -> Iterator[str]:
    for condition in _items(provenance.options.get("where")):
        yield f"where {name_of(condition, _LONGEST_CONDITION)}"


def _reference(result: EvaluationResult) -> Iterator[str]:
    if result.reference_rows is not None:
        condition = result.provenance.options.get("reference")
        rows = f"against {counted(result.reference_rows, 'reference row')}"
        yield f"{rows} ({name_of(condition, _LONGEST_CONDITION)})" if condition else rows


def _rows_used(dropped: int, weight: str | None) -> Iterator[str]:
    if dropped:
        yield f"{dropped:,} more dropped for missing values"
    if weight:
        yield f"weighted by {name_of(weight, _LONGEST_NAME)}"


def _on_join(join: JoinCounts) -> str:
    rows = [f"{counted(join.matched, 'row')} matched"]
    if join.unmatched:
        rows.append(f"{join.unmatched:,} unmatched and {'kept' if join.keeps_unmatched else 'dropped'}")
    if join.immature:
        rows.append(f"{join.immature:,} immature and left out")
    table = [counted(join.keys, "key"), f"{join.unused:,} of them unused", counted(join.duplicates, "duplicate")]
    if join.null_keys:
        table.append(f"{counted(join.null_keys, 'row')} without a key")
    return f"Joined {shortened(join.table, 200)}: {', '.join(rows)}. It has {', '.join(table)}."


def _splitting(document: Document) -> Iterator[str]:
    yield counted(len(document["features"]), "feature")
    manner = [name_of(document["split"], _LONGEST_NAME)]
    if document.get("shuffled") is not None:
        manner.append("shuffled" if document["shuffled"] else "not shuffled")
    if document.get("repeats", 1) > 1:
        manner.append(f"{document['repeats']} times over")
    yield f"{counted(document['folds'], 'fold')} ({', '.join(manner)})"
    if document["test_rows"]:
        yield f"{counted(document['test_rows'], 'test row')} set aside"


def _positive_class(positive: str | None, threshold: float | None) -> Iterator[str]:
    if positive is not None:
        yield f"positive class {name_of(positive, _LONGEST_NAME)}"
    if threshold is not None:
        yield f"threshold {threshold:g}"


def _origin(provenance: Provenance, rows: int, dropped: int, particulars: dict[str, str]) -> dict[str, str]:
    when = f"{provenance.created[:19].replace('T', ' ')} UTC"
    if provenance.seconds is not None:
        when += f", in {duration(provenance.seconds)}"
    facts = {
        "Inputs": some_of(provenance.inputs or ["a table in memory"], 10),
        "Rows": f"{rows:,} used, {dropped:,} dropped",
        "Files": f"{provenance.files:,}" if provenance.files else None,
        **particulars,
        "Run": when,
        "Version": f"daskeval {provenance.version}",
        "Fingerprint": provenance.fingerprint,
    }
    return {name: text for name, text in facts.items() if text}


def _options(provenance: Provenance) -> dict[str, str]:
    return {
        "--" + name.replace("_", "-"): shortened(some_of(_items(value), 20), 600)
        for name, value in provenance.options.items()
    }


def _items(value: Any) -> list[Any]:
    """Return an option's value as the things to list."""
    if value is None:
        return []
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    if isinstance(value, dict):
        return [f"{name}={values}" for name, values in value.items()]
    return list(value) if isinstance(value, list | tuple) else [value]
