"""What a benchmark case declares: the programs that race, and the targets that daskeval is held to."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.datasets import Data, MakeRows, dataset
from benchmarks.targets import Target

DASKEVAL = str(Path(sys.executable).with_name("daskeval"))


@dataclass(frozen=True)
class Program:
    """A process to time.

    `read` turns its stdout into a dict with any of: "answers" (name to number, checked against daskeval's),
    "seconds" (which replaces the time of the whole process) and "figures" (kept for the page).
    """

    name: str
    argv: Sequence[str]
    read: Callable[[str], dict[str, Any]] = json.loads
    before: Callable[[], object] = lambda: None  # untimed, ahead of each run
    env: Mapping[str, str] = field(default_factory=dict)
    statuses: Sequence[int] = (0,)
    memory_cap_mb: float | None = None


@dataclass(frozen=True)
class Race:
    rows: int | None
    ours: Program
    peers: Sequence[Program] = ()  # the likely fastest first: a peer is stopped once it has clearly lost to another
    reference: Program | None = None  # another run of daskeval, which a target compares with
    decode: Program | None = None
    has_filter: bool = False  # so the result counts fewer rows, which only the peers can check
    every_peer_finishes: bool = False  # for targets that name a slower peer
    tolerance: Callable[[str], float] = lambda name: 1e-6  # of an answer; relative where it is above 1


@dataclass
class Stage:
    """What a case sets itself up with. The scratch folder and all in `services` last as long as the case."""

    scale: float
    scratch: Path
    services: ExitStack
    inputs: list[Data] = field(default_factory=list)

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), min(count, 1000))

    def data(self, make: MakeRows, rows: int, **layout: Any) -> Data:
        """`dataset`, at the scale of this run."""
        self.inputs.append(dataset(make, self.scaled(rows), **layout))
        return self.inputs[-1]


@dataclass(frozen=True)
class Case:
    name: str
    work: str
    setup: Callable[[Stage], Race]
    targets: Sequence[Target] = ()


def python(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", module, *map(str, arguments)]


def no_answers(_stdout: str) -> dict[str, Any]:
    return {}
