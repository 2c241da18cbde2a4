"""Reading a job file, and turning it into the paths and options of one day's run."""

import os
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, Self

from daskeval.errors import InputError, suggestion
from daskeval.metrics.asked import is_python_metric
from daskeval.options.crossval import CrossvalSpec
from daskeval.options.declare import Option
from daskeval.options.evaluate import EvaluateSpec
from daskeval.options.table import TableSpec
from daskeval.record import Record
from daskeval.scheduling.dates import LONGEST_WINDOW, filled, is_dated
from daskeval.storage import read_bytes, redacted
from daskeval.storage.locations import split

_SPECS: dict[str, type[TableSpec]] = {"evaluate": EvaluateSpec, "cv": CrossvalSpec}
_CLUSTER_KEYS = ("class", "workers", "options")
_DAY_KEYS = ("days", "lag_days", "join_days", "reference_days")
_PATHS = Option("What to read.", repeated=True)
_SQL_KEYS = ("where", "column", "join_where", "reference")
_PLACES_TO_RUN = ("scheduler", "scheduler_file", "cluster")


class Job(Record):
    """A checked job file. Its paths are still as written."""

    folder: str
    command: str
    paths: tuple[str, ...]
    spec: TableSpec
    days: int
    lag_days: int
    join_days: int  # after the window, that joined paths cover too
    reference_days: int  # before the window, that it is compared with

    @classmethod
    def read(cls, location: str) -> Self:
        data = job_bytes(location)
        try:
            return cls._of(tomllib.loads(data.decode("utf-8-sig")), folder_of(location))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{location} is not TOML in UTF-8: {error}.") from None
        except InputError as error:
            raise InputError(f"{location}: {error}") from None

    @classmethod
    def _of(cls, document: dict[str, Any], folder: str) -> Self:
        commands = [name for name in _SPECS if name in document]
        if len(commands) != 1:
            raise InputError("a job file holds one [evaluate] table or one [cv] table.")
        command = commands[0]
        _check_all_keys(document, command)

        values = dict(document[command], cluster=document.get("cluster"))
        paths = _PATHS.checked("paths", values.pop("paths", ()))
        if not paths:
            raise InputError(f'[{command}] names nothing to read. Add paths = ["..."].')
        if (command == "cv" or _imports_a_metric(values)) and "://" not in folder:
            values.setdefault("code_dir", ".")  # so that a model's or a metric's module may lie beside its job
        spec = _SPECS[command].of(values)
        _check_templates("paths", paths)
        for key, templates in _templates(spec).items():
            _check_templates(key, templates)
        days = day_count("days", document.get("days", 1), least=1)
        join_days = _join_days(document, spec)
        lag_days = day_count("lag_days", document.get("lag_days", 1 + join_days), least=0)
        return cls(folder, command, paths, spec, days, lag_days, join_days, _reference_days(document, paths))

    def paths_on(self, templates: Sequence[str], day: date) -> list[str]:
        return [located(self.folder, filled(template, day)) for template in templates]

    def spec_on(self, day: date, overrides: Mapping[str, Any]) -> TableSpec:
        """Return the options for a day. Those of the command line win, and a cluster named there replaces the job's."""
        options = self.spec.options()
        values: dict[str, Any] = {}
        for key, templates in _templates(self.spec).items():
            texts = self.paths_on(templates, day) if options[key].is_path else [filled(each, day) for each in templates]
            values[key] = tuple(texts) if options[key].repeated else texts[0]
        given = {key: options[key].checked(key, value) for key, value in overrides.items() if value is not None}
        if given.keys() & _PLACES_TO_RUN:
            values |= dict.fromkeys(_PLACES_TO_RUN)
        return replace(self.spec, **values | given)


def job_bytes(location: str) -> bytes:
    data = None if os.path.isdir(location) else read_bytes(location)
    if data is None:
        raise InputError(f"{location}: there is no such job file.")
    return data


def folder_of(location: str) -> str:
    store, path = split(location)
    return os.path.dirname(path) if store == "local" else location.rpartition("/")[0]


def located(folder: str, path: str) -> str:
    """Resolve a path that is written in a job file in this folder."""
    path = os.path.expanduser(path)
    if "://" in path or os.path.isabs(path):
        return path
    scheme, separator, folder = folder.rpartition("://")
    return scheme + separator + os.path.normpath(os.path.join(folder, path))


def _templates(spec: TableSpec) -> dict[str, list[str]]:
    """Return the options that were given and in which {date} stands for the window's last day."""
    options = spec.options()
    templates = {}
    for key, value in spec.given().items():
        if key in _SQL_KEYS or (options[key].is_path and key != "join"):
            templates[key] = value if options[key].repeated else [value]
    return templates


def _imports_a_metric(values: Mapping[str, Any]) -> bool:
    return any(map(is_python_metric, TableSpec.options()["metric"].checked("metric", values.get("metric", ()))))


def _reference_days(document: dict[str, Any], paths: Sequence[str]) -> int:
    if "reference_days" not in document:
        return 0
    if "cv" in document:
        raise InputError("reference_days is for an [evaluate] job. Leave it out.")
    if document["evaluate"].keys() & {"reference", "reference_input"}:
        raise InputError("reference_days and [evaluate] both name the rows to compare with. Keep one of them.")
    if not all(map(is_dated, paths)):
        raise InputError(
            "reference_days needs {date} in every path. If a column tells the days apart, "
            'write reference = "day < {date}" under [evaluate].'
        )
    return day_count("reference_days", document["reference_days"], least=1)


def _join_days(document: dict[str, Any], spec: TableSpec) -> int:
    """A job that joins by the day must say how late a match may come, as a guess of 0 would lose labels silently."""
    if not all(isinstance(path, str) for path in spec.join):
        raise InputError('join takes one path or pattern for each table, as in join = ["clicks/{date}"].')
    _check_templates("join", spec.join)
    has_dated_join = any(map(is_dated, spec.join))
    if has_dated_join and "join_days" not in document:
        raise InputError(
            "a join path has {date}, so say how many later days may hold a row's match: "
            "put join_days = 1, or 0, above the first table."
        )
    if "join_days" in document and not has_dated_join:
        raise InputError("join_days needs {date} in a join path, and there is none.")
    return day_count("join_days", document.get("join_days", 0), least=0)


def _check_all_keys(document: dict[str, Any], command: str) -> None:
    """Refuse a key that is unknown, or in the wrong table."""
    options = [name for name, option in _SPECS[command].options().items() if option.on_command_line]
    keys = ["paths", *options]
    homes = dict.fromkeys(keys, f"under [{command}]") | dict.fromkeys(_DAY_KEYS, "above the first table")
    _check_keys(document, "the top level", [command, "cluster", *_DAY_KEYS], homes)
    _check_keys(document[command], f"[{command}]", keys, homes)
    _check_keys(document.get("cluster", {}), "[cluster]", _CLUSTER_KEYS, homes)


def _check_keys(table: Any, title: str, known: Iterable[str], homes: Mapping[str, str]) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{title} must be one table, with its keys on the lines below it.")
    for key in table:
        if key not in known:
            advice = f"It belongs {homes[key]}." if key in homes else suggestion(key, known)
            raise InputError(f"{title} has no key {key!r}. {advice}")


def _check_templates(key: str, templates: Iterable[str]) -> None:
    for template in templates:
        if not isinstance(template, str):
            raise InputError(f"{key} takes paths, not {template!r:.60}.")
        if not template:
            raise InputError(f"{key} is empty. Fill it in, or leave the key out.")
        try:
            is_dated(template)
        except InputError as error:
            raise InputError(f"{key} = {redacted(template)!r}: {error}") from None


def day_count(key: str, value: Any, least: int) -> int:
    """Check a job's number of days."""
    if type(value) is not int or not least <= value <= LONGEST_WINDOW:
        raise InputError(f"{key} takes a whole number from {least} to {LONGEST_WINDOW:,}, not {value!r}.")
    return value
