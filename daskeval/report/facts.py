"""What a run was: its title, what it read, and the remarks that come with it."""

from typing import Any

from daskeval.report.numerals import duration, percent
from daskeval.report.outline import Document
from daskeval.report.text import counted, name_of, sentence, shortened, some_of

_TASKS = {"binary": "Binary classification", "multiclass": "Multiclass classification", "regression": "Regression"}


def title(document: Document) -> str:
    task = _TASKS[document["task"]]
    if document.get("command") == "cv":
        task = f"Cross-validated {task.lower()}"
    labels = _as_list(document.get("options", {}).get("label"))
    return f"{task} of {some_of(labels, 3)}" if labels else task


def extent(document: Document) -> str:
    """One line on how much was read."""
    parts = [counted(document["rows"], "row")]
    if files := document.get("files"):
        parts[0] += f" in {counted(files, 'file')}"
        if cached := files - document.get("files_read", files):
            parts[0] += f" ({cached:,} from the cache)"
    if document.get("dropped"):
        parts.append(f"{document['dropped']:,} more dropped for missing values")
    if weight := document.get("options", {}).get("weight"):
        parts.append(f"weighted by {name_of(weight, 40)}")
    if document.get("command") == "cv":
        parts.append(counted(len(document["features"]), "feature"))
        repeats = f", {document['repeats']} times over" if document.get("repeats", 1) > 1 else ""
        parts.append(f"{counted(document['folds'], 'fold')} ({name_of(document['split'], 40)}{repeats})")
        if document.get("test_rows"):
            parts.append(f"{counted(document['test_rows'], 'test row')} set aside")
    if document.get("positive") is not None:
        parts.append(f"positive class {name_of(document['positive'], 40)}")
    if document.get("threshold") is not None:
        parts.append(f"threshold {document['threshold']:g}")
    return ", ".join(parts)


def guessing(document: Document) -> list[str]:
    share = document.get("largest_class_share")
    return (
        []
        if share is None
        else [f"The largest class has {percent(share)} of rows: the accuracy of always guessing it."]
    )


def remarks(document: Document, most: int) -> list[str]:
    """The run's notes, and the warnings that its estimators gave."""
    lines = [sentence(note) for note in document.get("notes") or ()]
    for warning in document.get("warnings") or ():
        message = " ".join(warning["message"][:2000].split())
        lines.append(f"Warned {counted(warning['count'], 'time')}: {sentence(shortened(message, 300))}")
    return lines if len(lines) <= most else [*lines[:most], f"{len(lines) - most:,} more are in the JSON result."]


def provenance(document: Document) -> list[tuple[str, str]]:
    """What it takes to trace a result back to its run."""
    facts = {
        "Inputs": some_of(document.get("inputs") or ["a table in memory"], 10),
        "Rows": f"{document['rows']:,} used, {document.get('dropped') or 0:,} dropped",
        "Files": document.get("files") and f"{document['files']:,}",
        "Passes over the data": document.get("passes"),
        "Features": some_of(document.get("features") or (), 60),
        "Run": f"{document['created'][:19].replace('T', ' ')} UTC, in {duration(document['seconds'])}",
        "Version": f"daskeval {document['version']}",
        "Fingerprint": document.get("fingerprint"),
    }
    return [(name, str(value)) for name, value in facts.items() if value]


def settings(document: Document) -> list[tuple[str, str]]:
    """The options that were given, under their command-line names."""
    options = document.get("options", {}).items()
    return [("--" + name.replace("_", "-"), shortened(some_of(_as_list(value), 20), 600)) for name, value in options]


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    if isinstance(value, dict):
        return [f"{name}={values}" for name, values in value.items()]
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
