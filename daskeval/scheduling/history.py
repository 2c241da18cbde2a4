"""The runs stored under a folder, by date."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlsplit

from msgspec import DecodeError, Meta, Raw, field
from msgspec.json import decode
from pyarrow.fs import FileInfo, FileType

from daskeval.api.outputs import RESULT
from daskeval.errors import InputError
from daskeval.metrics.names import metric_advice
from daskeval.record import Record
from daskeval.storage import filesystem, is_remote, join, list_folder, read_bytes, redacted, retrying
from daskeval.storage.journal import JOURNAL, Journal, JournalEntry

_SCHEMA = 1
_REMOTE_THREADS = 8  # a store is slow to answer; a local result may be large, and parsing gains nothing from threads
_DATE_IN_PATH = re.compile(r"(?<!\d)(\d{4})[-_/]?(\d\d)[-_/]?(\d\d)(?!\d)")
_UPPER_LIMIT = re.compile(r"[^>=]*<")  # the start of a rule whose highest values are its worst
_MOST_CHECKS = 10
_Interval = Annotated[list[float], Meta(min_length=2, max_length=2)] | None


class _Versioned(Record):
    """The one field that a result of any schema has."""

    schema: int


class _StoredResult(Record):
    """The fields of a result that history shows. Rows stay unparsed until wanted, since there may be millions."""

    command: str
    created: datetime
    rows: int
    verdict: Literal["pass", "fail", "inconclusive"] | None = None
    metrics: list[Raw] = field(default_factory=list)
    gates: list[Raw] = field(default_factory=list)
    leaderboard: list[Raw] | None = None
    candidates: list[Raw] = field(default_factory=list)
    best: int = 0


class _StoredRow(Record, rename={"class_": "class"}):
    """A metric row of an evaluation."""

    metric: str
    slice: dict[str, Any]
    class_: str | None
    output: str | None
    value: int | float | None
    interval: _Interval
    delta: int | float | None
    delta_interval: _Interval
    change: int | float | None = None
    change_interval: _Interval = None
    model: str | None = None


class _StoredCheck(Record, rename={"class_": "class"}):
    """An entry of an evaluation's gates."""

    rule: str
    verdict: str
    slice: dict[str, str | None]
    value: float | None
    class_: str | None = None
    model: str | None = None
    pooled: bool = False
    small_slices: int = 0


class _StoredScores(Record):
    """A search's figures for one candidate and metric."""

    mean: float | None
    pooled: int | float | None


class _StoredCandidate(Record):
    """A candidate of a search."""

    metrics: dict[str, _StoredScores]


def read_history(folder: str, metrics: Sequence[str] = ()) -> dict[str, Any]:
    """Describe every run in or below a folder, oldest first, with these metrics or all. Broken ones count too."""
    places = _run_folders(folder)
    if not places:
        raise InputError(f"{folder} holds no runs. Name the folder that a job's output goes to, without its {{date}}.")
    with ThreadPoolExecutor(_REMOTE_THREADS if is_remote(folder) else 1) as threads:
        runs = list(threads.map(_described, places, places.values()))
    runs.sort(key=lambda run: (run["date"], run["location"]))
    if metrics:
        _keep_metrics(runs, list(dict.fromkeys(metrics)), folder)
    return {"schema": 1, "runs": runs}


def report_links(history: Mapping[str, Any], page: str) -> dict[str, str]:
    """Return a link from a page to each finished run's report, by its location. Within one store it is relative."""
    links = {}
    for run in history["runs"]:
        if run["status"] != "done":
            continue
        report = join(run["location"], "report.html")
        if _store(report) == _store(page):
            path = posixpath.relpath(filesystem(report)[1], posixpath.dirname(filesystem(page)[1]))
            links[run["location"]] = quote(os.fsencode(path))
        elif is_remote(report):
            links[run["location"]] = redacted(report)
    return links


def _store(location: str) -> tuple[str, ...]:
    return urlsplit(location)[:2] if is_remote(location) else ()


def _keep_metrics(runs: list[dict[str, Any]], names: list[str], folder: str) -> None:
    known = dict.fromkeys(row["metric"] for run in runs for row in run["metrics"])
    for name in names:
        if name not in known:
            raise InputError(f"No run in {folder} has the metric {name!r}. {metric_advice(name, known)}")
    for run in runs:
        kept = [row for row in run["metrics"] if row["metric"] in names]
        run["metrics"] = sorted(kept, key=lambda row: names.index(row["metric"]))


def _run_folders(folder: str) -> dict[str, FileInfo]:
    """Find each folder that holds a result or a journal, and one of those files."""
    system, root = filesystem(folder)
    if retrying(lambda: system.get_file_info(root), folder).type == FileType.File:
        raise InputError(f"{folder} is a file. Name the folder that holds a job's runs.")
    places = {}
    for info in list_folder(folder, recursive=True):
        try:
            *parents, name = info.path.removeprefix(root).lstrip("/").split("/")
        except UnicodeDecodeError as error:
            raise InputError(f"{os.fsdecode(error.object)!r}: the name is not UTF-8. Rename or move it.") from None
        if info.type != FileType.File:
            continue
        if parents[-1:] == [JOURNAL]:
            if name.startswith("run-"):
                places[join(folder, *parents[:-1])] = info
        elif name == RESULT:
            places[join(folder, *parents)] = info
    return places


def _described(location: str, file: FileInfo) -> dict[str, Any]:
    """Describe the run in one folder."""
    run: dict[str, Any] = {"date": None, "location": location, "command": None, "status": "failed", "error": None}
    run |= {"rows": None, "verdict": None, "gates": [], "metrics": []}
    last = None
    created = None
    try:
        last = next(reversed(Journal(location).entries()), None)
        data = read_bytes(join(location, RESULT))
        if data is None:
            run["status"] = "unfinished" if last and last.may_be_running else "failed"
            run["error"] = _why_absent(last)
        else:
            created, figures = _figures(data, join(location, RESULT))
            run |= figures
    except InputError as error:
        run["error"] = str(error)
    job_date = last.date if last else None
    run["date"] = job_date or _date_in(location) or created or f"{file.mtime:%Y-%m-%d}"
    return run


def _why_absent(last: JournalEntry | None) -> str:
    if last is not None and last.status == "running":
        fate = "is still going, or was killed" if last.may_be_running else "never finished"
        return f"The run that began at {last.started.isoformat()} {fate}."
    if last is not None and last.error:
        return last.error
    return f"{RESULT} is missing: it was deleted, or its run was stopped while publishing."


def _date_in(location: str) -> str | None:
    """Find the last date in a folder's path."""
    for parts in reversed(_DATE_IN_PATH.findall(location)):
        with suppress(ValueError):
            return date(*map(int, parts)).isoformat()
    return None


def _figures(data: bytes, location: str) -> tuple[str, dict[str, Any]]:
    """Return the day on which a result was made, and what history shows of it."""
    try:
        schema = decode(data, type=_Versioned).schema
        if schema <= _SCHEMA:
            result = decode(data, type=_StoredResult)
            figures = {"command": result.command, "status": "done", "rows": result.rows, "verdict": result.verdict}
            figures |= {"gates": list(_gates_not_passed(result)), "metrics": list(_overall_metrics(result))}
            return result.created.date().isoformat(), figures
    except (DecodeError, UnicodeDecodeError, IndexError):
        raise InputError(f"{location} is damaged, or is not a result of daskeval's.") from None
    raise InputError(f"{location} has schema {schema}, from a newer daskeval. Upgrade to read it.")


def _overall_metrics(result: _StoredResult) -> Iterator[dict[str, Any]]:
    """Yield the metrics over all rows, or those of a search's winner."""
    if result.command == "cv":
        winner = decode(result.candidates[result.best], type=_StoredCandidate)
        for name, scores in winner.metrics.items():
            yield {"metric": name, "value": scores.pooled if scores.mean is None else scores.mean, "interval": None}
    for text in result.metrics:
        row = decode(text, type=_StoredRow)
        if row.slice:
            return  # the rows of slices come last
        if row.class_ is None and row.output is None:
            model = {"model": row.model} if result.leaderboard else {}
            yield {"metric": row.metric, "value": row.value, "interval": row.interval} | model
            if row.delta is not None:
                yield {"metric": f"delta.{row.metric}", "value": row.delta, "interval": row.delta_interval} | model
            if row.change is not None:
                yield {"metric": f"change.{row.metric}", "value": row.change, "interval": row.change_interval} | model


def _gates_not_passed(result: _StoredResult) -> Iterator[dict[str, Any]]:
    """Yield each rule that gave a run its verdict, unless that is a pass, with the worst checks that did."""
    if result.verdict == "pass":
        return
    by_rule: dict[str, list[_StoredCheck]] = {}
    for text in result.gates:
        check = decode(text, type=_StoredCheck)
        if check.verdict == result.verdict:
            by_rule.setdefault(check.rule, []).append(check)
    for rule, checks in by_rule.items():
        checks.sort(key=lambda check: check.value or 0, reverse=_UPPER_LIMIT.match(rule) is not None)
        places = [
            {
                "model": check.model if result.leaderboard else None,
                "slice": check.slice,
                "class": check.class_,
                "pooled_slices": check.small_slices if check.pooled else 0,
            }
            for check in checks[:_MOST_CHECKS]
        ]
        models = sorted({str(check.model) for check in checks}) if result.leaderboard else []
        yield {"rule": rule, "models": models, "count": len(checks), "checks": places}
