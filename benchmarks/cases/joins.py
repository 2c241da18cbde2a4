"""Labels that are kept in another table. The peers trust its keys to be distinct, which daskeval checks."""

from dataclasses import replace
from functools import partial

from benchmarks import logs
from benchmarks.case import Case, Program, Race, Stage, python
from benchmarks.contenders import Evaluation, decoder
from benchmarks.datasets import Data
from benchmarks.targets import faster, memory_under

IMPRESSIONS = 400_000_000
LABELLED = 100_000_000


def clicks(stage: Stage, ids: str) -> Race:
    rows = stage.data(logs.impressions, IMPRESSIONS, distinct=IMPRESSIONS, ids=ids)
    table = stage.data(logs.clicked_impressions, IMPRESSIONS, distinct=IMPRESSIONS, ids=ids)
    return _race(rows, table, "join.matched", [("DuckDB", "in"), ("DuckDB", "left"), ("Polars", "left")])


def labels(stage: Stage, ids: str) -> Race:
    rows = stage.data(logs.impressions, LABELLED, ids=ids)
    table = stage.data(logs.impression_labels, LABELLED, ids=ids, total=rows.rows)
    return _race(rows, table, "label", [("DuckDB", "inner"), ("Polars", "inner")])


def _race(rows: Data, table: Data, label: str, forms: list[tuple[str, str]]) -> Race:
    work = Evaluation(rows, {"join": str(table.path), "on": "id", "label": label, "score": "score"})
    peers = [
        Program(f"{engine} ({form})", python("benchmarks.peers.joins", engine, form, rows.path, table.path))
        for engine, form in forms
    ]
    return replace(work.race([]), peers=peers, decode=decoder(rows, ["id", "score"]))


CASES = [
    Case(
        "join-clicks", "Joined to 3M clicks by int64 id", partial(clicks, ids="int64"), [faster(2), memory_under(1000)]
    ),
    Case(
        "join-labels",
        "Joined to as many labels, in another order",
        partial(labels, ids="int64"),
        [faster(2), memory_under(1500)],
    ),
    Case("join-clicks-text", "The clicks, by 32-character ids", partial(clicks, ids="text"), [faster(1.5)]),
    Case("join-labels-text", "The labels, by 32-character ids", partial(labels, ids="text"), [faster(1.5)]),
]
