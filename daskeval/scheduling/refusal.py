"""Marking the output folder of a job file that was refused, so that an earlier result does not pass for this run's."""

import re
import tomllib
from contextlib import suppress
from typing import Any

from daskeval.api.outputs import CROSSVAL_FILES, EVALUATE_FILES, publishing
from daskeval.errors import DaskevalError, InputError
from daskeval.scheduling.dates import filled, is_dated, last_day
from daskeval.scheduling.job import day_count, folder_of, job_bytes, located

_SETTING = re.compile(r"\s*(?:evaluate\.|cv\.)?((\w+)\s*=.*)")


def note_refusal(location: str, on: str | None, error: InputError) -> None:
    """Record a failed run where the job would have written, if its lines leave no doubt where that is."""
    with suppress(DaskevalError):  # nothing here matters more than the refusal itself
        settings = _settings(job_bytes(location).decode("utf-8-sig", "surrogateescape"))
        output = settings.get("output")
        is_job = "paths" in settings or "label" in settings
        if not (is_job and output and isinstance(output, str) and output.isprintable()):
            return
        day = last_day(on, _lag_days(settings) if is_dated(output) and on is None else 1)
        folder = located(folder_of(location), filled(output, day))
        with publishing(folder, CROSSVAL_FILES if "estimator" in settings else EVALUATE_FILES, day.isoformat()):
            raise error


def _lag_days(settings: dict[str, Any]) -> int:
    """Take a misspelt lag_days too, since the default in its place would withdraw another day's result."""
    lag = next((value for key, value in settings.items() if key.startswith("lag")), 1)
    return day_count("lag_days", lag, 0)


def _settings(text: str) -> dict[str, Any]:
    """Read each line alone, since the whole may not parse. A value is None if it is unreadable or ambiguous."""
    settings: dict[str, Any] = {}
    for found in filter(None, map(_SETTING.match, text.splitlines())):
        line, key = found.groups()
        value = None
        with suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(line)[key]
        is_contradicted = key in settings and settings[key] != value
        settings[key] = None if is_contradicted else value
    return settings
