"""The default binary metrics through each interface, and on tables in memory."""

from collections.abc import Callable
from functools import partial

from benchmarks import rows
from benchmarks.case import Case, Program, Race, Stage
from benchmarks.contenders import BINARY, ENGINES, Evaluation
from benchmarks.services import cluster
from benchmarks.targets import faster

Interface = Callable[[Stage, Evaluation], Program]

ROWS = 100_000_000
INTERFACES: dict[str, tuple[str, Interface]] = {
    "cli": ("Command line", lambda _, work: work.command()),
    "job": ("Job file", lambda stage, work: work.job_file(stage.scratch / "job.toml")),
    "python": ("Python script", lambda _, work: work.script("daskeval")),
    "cluster": ("Running two-worker cluster", lambda stage, work: work.plus(scheduler_file=cluster(stage)).command()),
}
TABLES = {"pandas": "pandas", "polars": "Polars", "arrow": "Arrow", "dask": "Dask"}


def through(stage: Stage, interface: Interface) -> Race:
    work = Evaluation(stage.data(rows.clicks, ROWS), BINARY)
    return work.race(["DuckDB", "Polars"], ours=interface(stage, work))


def in_memory(stage: Stage, kind: str, size: int, peers: tuple[str, ...] = ENGINES) -> Race:
    work = Evaluation(stage.data(rows.clicks, size), BINARY)
    theirs = [work.script(peer, "pandas" if kind == "dask" else kind) for peer in peers]
    return Race(
        work.data.rows, work.script("daskeval", kind), theirs, every_peer_finishes=True, tolerance=work.tolerance
    )


CASES = [
    *(
        Case(f"{name}-100m", work, partial(through, interface=interface), [faster(1)])
        for name, (work, interface) in INTERFACES.items()
    ),
    Case(
        "memory-arrays",
        "NumPy arrays, the call only",
        partial(in_memory, kind="arrays", size=10_000_000, peers=(*ENGINES, "scikit-learn")),
        [faster(1), faster(10, "scikit-learn")],
    ),
    *(
        Case(
            f"memory-{kind}",
            f"{name} table, the call only",
            partial(in_memory, kind=kind, size=20_000_000),
            [faster(1)],
        )
        for kind, name in TABLES.items()
    ),
]
