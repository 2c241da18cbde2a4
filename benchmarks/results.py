"""What a race measured, and the file in which measurements accumulate."""

import json
import os
import platform
import statistics
import subprocess
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from benchmarks.datasets import DATA

RESULTS = DATA / "results.jsonl"
PACKAGES = [
    "daskeval",
    "dask",
    "numba",
    "numpy",
    "pyarrow",
    "duckdb",
    "polars",
    "rapidstats",
    "pandas",
    "scikit-learn",
    "dask-ml",
]


@dataclass
class Timing:
    """One program's runs."""

    name: str
    runs: list[float] = field(default_factory=list)
    process_seconds: float = 0.0  # of the last run, even where only a call is timed
    cpu_seconds: float = 0.0
    peak_mb: float = 0.0
    problem: str | None = None  # why it did not finish
    answers: dict[str, float | None] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    disagreement: str | None = None
    kept: bool = False  # carried over from an earlier race

    @property
    def finished(self) -> bool:
        return bool(self.runs) and not self.problem

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)


@dataclass
class Result:
    case: str
    scale: float
    rows: int | None
    ours: Timing
    peers: list[Timing]
    reference: Timing | None
    decode: Timing | None
    machine: str
    date: str = field(default_factory=lambda: datetime.now(UTC).date().isoformat())

    def fastest_peer(self, *names: str) -> Timing | None:
        """Of the peers with these names, or of all."""
        peers = [peer for peer in self.peers if peer.finished and (not names or peer.name in names)]
        return min(peers, key=lambda peer: peer.seconds, default=None)


def keep(result: Result) -> None:
    with RESULTS.open("a", encoding="utf-8") as file:
        file.write(json.dumps(asdict(result)) + "\n")


def kept_results() -> list[Result]:
    """Oldest first."""
    lines = RESULTS.read_text(encoding="utf-8").splitlines() if RESULTS.exists() else []
    return [_result(json.loads(line)) for line in lines]


def _result(fields: dict[str, Any]) -> Result:
    timings = {role: fields[role] and Timing(**fields[role]) for role in ("ours", "reference", "decode")}
    return Result(**fields | timings | {"peers": [Timing(**peer) for peer in fields["peers"]]})


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count()


def describe_machine() -> str:
    if platform.system() == "Darwin":
        processor = subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    else:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
        processor = next(names, platform.machine())
    memory = psutil.virtual_memory().total / 2**30
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{cores()} cores ({processor}), {memory:.0f} GiB, {system}; {packages}"
