"""The runs stored under a folder, by date."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, datetime
from itertools import takewhile
from typing import Annotated, Any, Literal

from msgspec import DecodeError, Meta, Raw, Struct, field
from msgspec.json import decode
from pyarrow.fs import FileInfo, FileType

from daskeval.api.outputs import RESULT
from daskeval.errors import InputError, suggestion
from daskeval.storage import filesystem, is_remote, join, list_folder, read_bytes, retrying
from daskeval.storage.journal import JOURNAL, Entry, Journal

_SCHEMA = 1
_DATE_IN_PATH = re.compile(r"(?<!\d)(\d{4})[-_/]?(\d\d)[-_/]?(\d\d)(?!\d)")
_Interval = Annotated[list[float], Meta(min_length=2, max_length=2)] | None


class _Versioned(Struct):
    schema: int


class _Result(Struct):
    """The fields that history shows. Rows stay unparsed until they are wanted, since there may be millions."""

    command: str
    created: datetime
    rows: int
    verdict: Literal["pass", "fail", "inconclusive"] | None = None
    metrics: list[Raw] = field(default_factory=list)
    candidates: list[Raw] = field(default_factory=list)
    best: int = 0


class _Row(Struct, rename={"class_": "class"}):
    metric: str
    slice: dict[str, Any]
    class_: str | None
    output: str | None
    value: int | float | None
    interval: _Interval
    delta: int | float | None
    delta_interval: _Interval


class _Scores(Struct):
    mean: float | None
    pooled: int | float | None


class _Candidate(Struct):
    metrics: dict[str, _Scores]


def read_history(folder: str, metrics: Sequence[str] = ()) -> dict[str, Any]:
    """Every run in or below a folder, oldest first, with these metrics or all. None is left out, even if unreadable."""
    places = _run_folders(folder)
    if not places:
        raise InputError(f"{folder} holds no runs. Name the folder that a job's output goes to, without its {{date}}.")
    # A store is slow to answer; a local result may be large, and parsing gains nothing from threads.
    with ThreadPoolExecutor(8 if is_remote(folder) else 1) as threads:
        runs = sorted(threads.map(_run, places, places.values()), key=lambda run: (run["date"], run["location"]))
    known = dict.fromkeys(row["metric"] for run in runs for row in run["metrics"])
    for name in metrics:
        if name not in known:
            raise InputError(f"No run in {folder} has the metric {name!r}. {suggestion(name, known)}")
    for run in runs if metrics else ():
        run["metrics"] = [row for name in dict.fromkeys(metrics) for row in run["metrics"] if row["metric"] == name]
    return {"schema": 1, "runs": runs}


def _run_folders(folder: str) -> dict[str, FileInfo]:
    """Each folder that holds a result or a journal, and one of those files."""
    system, root = filesystem(folder)
    if retrying(lambda: system.get_file_info(root), folder).type == FileType.File:
        raise InputError(f"{folder} is a file. Name the folder that holds a job's runs.")
    places = {}
    for info in list_folder(folder, recursive=True):
        try:
            *parents, name = info.path.removeprefix(root).lstrip("/").split("/")
        except UnicodeDecodeError as error:
            raise InputError(f"{os.fsdecode(error.object)!r}: the name is not UTF-8. Rename or move it.") from None
        in_journal = parents[-1:] == [JOURNAL]
        if info.type == FileType.File and (name == RESULT or (in_journal and name.startswith("run-"))):
            places[join(folder, *(parents[:-1] if in_journal else parents))] = info
    return places


def _run(location: str, file: FileInfo) -> dict[str, Any]:
    run: dict[str, Any] = {"date": None, "location": location, "command": None, "status": "failed", "error": None}
    run |= {"rows": None, "verdict": None, "metrics": []}
    last, created = None, None
    try:
        last = next(reversed(Journal(location).entries()), None)
        data = read_bytes(join(location, RESULT))
        if data is None:
            run |= {"status": "unfinished" if last and last.may_be_running else "failed", "error": _why_absent(last)}
        else:
            created, figures = _figures(data, join(location, RESULT))
            run |= figures
    except InputError as error:
        run["error"] = str(error)
    run["date"] = (last and last.date) or _date_in(location) or created or f"{file.mtime:%Y-%m-%d}"
    return run


def _why_absent(last: Entry | None) -> str:
    if last is not None and last.status == "running":
        fate = "is still going, or was killed" if last.may_be_running else "never finished"
        return f"The run that began at {last.started} {fate}."
    return (last and last.error) or f"{RESULT} is missing: it was deleted, or its run was stopped while publishing."


def _date_in(location: str) -> str | None:
    for parts in reversed(_DATE_IN_PATH.findall(location)):
        with suppress(ValueError):
            return date(*map(int, parts)).isoformat()
    return None


def _figures(data: bytes, location: str) -> tuple[str, dict[str, Any]]:
    """The day on which a result was made, and what history shows of it."""
    try:
        if (schema := decode(data, type=_Versioned).schema) <= _SCHEMA:
            result = decode(data, type=_Result)
            figures = {"command": result.command, "status": "done", "rows": result.rows, "verdict": result.verdict}
            return result.created.date().isoformat(), figures | {"metrics": list(_overall_metrics(result))}
    except (DecodeError, UnicodeDecodeError, IndexError):
        raise InputError(f"{location} is damaged, or is not a result of daskeval's.") from None
    raise InputError(f"{location} has schema {schema}, from a newer daskeval. Upgrade to read it.")


def _overall_metrics(result: _Result) -> Iterator[dict[str, Any]]:
    if result.command == "cv":
        for name, of in decode(result.candidates[result.best], type=_Candidate).metrics.items():
            yield {"metric": name, "value": of.pooled if of.mean is None else of.mean, "interval": None}
    for row in takewhile(lambda row: not row.slice, (decode(text, type=_Row) for text in result.metrics)):
        if row.class_ is None and row.output is None:
            yield {"metric": row.metric, "value": row.value, "interval": row.interval}
            if row.delta is not None:
                yield {"metric": f"delta.{row.metric}", "value": row.delta, "interval": row.delta_interval}
