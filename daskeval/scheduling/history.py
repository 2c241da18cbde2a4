"""The runs stored under a folder, by date."""

import json
import math
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from typing import Any

from pyarrow.fs import FileInfo, FileType

from daskeval.api.outputs import RESULT
from daskeval.errors import InputError, suggestion
from daskeval.storage import filesystem, is_remote, join, list_folder, read_bytes, retrying
from daskeval.storage.journal import JOURNAL, Entry, Journal

_SCHEMA = 1
_DATE_IN_PATH = re.compile(r"(?<!\d)(\d{4})[-_/]?(\d\d)[-_/]?(\d\d)(?!\d)")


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
        result = json.loads(data)
        is_newer = result["schema"] > _SCHEMA
        if not is_newer:
            return date.fromisoformat(result["created"][:10]).isoformat(), {
                "command": result["command"],
                "status": "done",
                "rows": int(result["rows"]),
                "verdict": {name: name for name in ("pass", "fail", "inconclusive", None)}[result.get("verdict")],
                "metrics": _overall_metrics(result),
            }
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
        raise InputError(f"{location} is damaged, or is not a result of daskeval's.") from None
    raise InputError(f"{location} has schema {result['schema']}, from a newer daskeval. Upgrade to read it.")


def _overall_metrics(result: dict[str, Any]) -> list[dict[str, Any]]:
    if result["command"] == "cv":
        winner = result["candidates"][result["best"]]["metrics"]
        return [_row(name, of["pooled"] if of["mean"] is None else of["mean"], None) for name, of in winner.items()]
    rows = []
    for row in result["metrics"]:
        if not row["slice"] and row["class"] is None and row["output"] is None:
            rows.append(_row(row["metric"], row["value"], row["interval"]))
            if row["delta"] is not None:
                rows.append(_row(f"delta.{row['metric']}", row["delta"], row["delta_interval"]))
    return rows


def _row(metric: str, value: float | None, interval: list[float] | None) -> dict[str, Any]:
    low, high = interval or (None, None)
    if not isinstance(metric, str) or not all(x is None or math.isfinite(x) for x in (value, low, high)):
        raise ValueError(metric)
    return {"metric": metric, "value": value, "interval": interval}
