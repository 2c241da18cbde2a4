"""What a result records about how it was made."""

import os
import time
from datetime import UTC, datetime
from typing import Any

from daskeval.options.declare import Spec
from daskeval.sources import Source
from daskeval.storage import redacted
from daskeval.version import __version__


def provenance(command: str, spec: Spec, given: Any, source: Source, started: float) -> dict[str, Any]:
    """Options that only Python can give are left out: they are not data, and a cluster's may hold secrets."""
    declared = spec.options()
    options = {
        name: redacted(value) if declared[name].is_path or name == "scheduler" else value
        for name, value in spec.given().items()
        if declared[name].on_command_line and declared[name].kind is not object
    }
    paths = given if isinstance(given, list | tuple) else [given]
    return {
        "command": command,
        "version": __version__,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(time.monotonic() - started, 3),
        "options": options,
        "inputs": [redacted(os.fspath(path)) for path in paths if isinstance(path, str | os.PathLike)],
        "fingerprint": source.fingerprint,
    }
