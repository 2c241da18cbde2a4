"""What a result records about how it was made."""

import time
from datetime import UTC, datetime
from typing import Any

from daskeval.metrics.asked import metric_text
from daskeval.options.declare import Spec
from daskeval.sources import Source
from daskeval.sources.opening import paths_among
from daskeval.storage import redacted
from daskeval.version import __version__


def provenance(command: str, spec: Spec, given: Any, source: Source, started: float) -> dict[str, Any]:
    """The fields that an evaluation's result and a search's both have."""
    return {
        "command": command,
        "version": __version__,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(time.monotonic() - started, 3),
        "options": recorded_options(spec),
        "inputs": _paths_in(given),
        "fingerprint": source.fingerprint,
    }


def recorded_options(spec: Spec) -> dict[str, Any]:
    """The options given, less those that only Python can give: they are not data, and a cluster's may hold secrets."""
    declared = spec.options()
    recorded: dict[str, Any] = {}
    for name, value in spec.given().items():
        option = declared[name]
        if option.is_path and option.kind is object:
            recorded[name] = [path for table in value for path in _paths_in(table)]
        elif name == "metric":
            recorded[name] = list(map(metric_text, value))
        elif option.on_command_line and option.kind is not object:
            recorded[name] = redacted(value) if option.is_path or name == "scheduler" else value
    return recorded


def _paths_in(given: Any) -> list[str]:
    parts = given if isinstance(given, list | tuple) else [given]
    return [redacted(path) for path in paths_among(parts)]
