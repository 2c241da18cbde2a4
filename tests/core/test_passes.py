"""How often files are read, and what the cache spares."""

import gc
import os
import time
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daskeval import RunError, evaluate
from daskeval.core import Evaluation
from daskeval.runner import cache, passes
from tests import tables
from tests.metrics import oracles
from tests.tables import BINARY, partition, write


@pytest.fixture
def reads(monkeypatch):
    counts, batches = Counter(), passes._batches

    def counted(scan, part, **options):
        counts.update(part.files)
        return batches(scan, part, **options)

    monkeypatch.setattr(passes, "_batches", counted)
    return counts


@pytest.fixture
def days(tmp_path, monkeypatch):
    """Three folders of several partitions each."""
    monkeypatch.setattr("daskeval.sources.partitioning._PARTITION_BYTES", (100_000,))
    for day in range(3):
        folder = write(tmp_path / "parts", *(tables.binary(500, 10 * day + part, decimals=9) for part in range(5)))
        (tmp_path / f"days/{day}").mkdir(parents=True)
        for at, file in enumerate(sorted(folder.rglob("*.parquet"))):
            file.rename(tmp_path / f"days/{day}/{at}.parquet")
    return [tmp_path / f"days/{day}" for day in range(3)]


def test_each_file_is_read_once_however_many_metrics(tmp_path, reads):
    table = tables.binary()
    evaluate(partition(tmp_path, table), **BINARY, metric=list(oracles.BINARY), by=["g", "n"], baseline="s", weight="w")
    assert len(reads) > 5 and set(reads.values()) == {1}


@pytest.mark.parametrize("options", [{}, {"exact": True, "weight": "w", "by": "g"}])
def test_workers_change_no_bit(days, miniature, options):
    one, three = (evaluate(days, **BINARY, **options, intervals=True, workers=n).to_dict()["metrics"] for n in (1, 3))
    assert one == three


def test_a_file_that_changes_between_passes_stops_the_run(tmp_path, miniature, monkeypatch):
    absorb = Evaluation.absorb
    monkeypatch.setattr(
        Evaluation, "absorb", lambda *given: write(tmp_path, tables.binary(900, 1, 9)) and absorb(*given)
    )
    with pytest.raises(RunError, match="changed"):
        evaluate(write(tmp_path, tables.binary(900, 0, 9)), **BINARY, exact=True)


def test_a_window_reads_only_its_new_day_and_equals_a_fresh_run(tmp_path, days):
    options = BINARY | {"by": "g", "weight": "w", "intervals": True}
    evaluate(days[:2], **options, cache=tmp_path / "cache")
    cached, fresh = (
        evaluate(days[1:], **options, cache=tmp_path / "cache").to_dict(),
        evaluate(days[1:], **options).to_dict(),
    )
    assert (cached["files"], cached["files_read"]) == (10, 5) and cached["metrics"] == fresh["metrics"]


@pytest.mark.parametrize("options", [{"exact": True}, {"query": "n"}])
def test_later_passes_are_kept_too(tmp_path, days, miniature, reads, options):
    first = evaluate(days, **BINARY, **options, cache=tmp_path / "cache").to_dict()
    reads.clear()
    again = evaluate(days, **BINARY, **options, cache=tmp_path / "cache").to_dict()
    assert first["passes"] > 1 and not reads and again["metrics"] == first["metrics"]


@pytest.mark.parametrize("change", ["threshold", "where", "version", "damage", "swap"])
def test_an_entry_that_does_not_apply_is_rebuilt(tmp_path, days, monkeypatch, change):
    evaluate(days, **BINARY, cache=tmp_path / "cache")
    options = BINARY | {"threshold": {"threshold": 0.3}, "where": {"where": "n > 0"}}.get(change, {})
    entries = {entry: bytearray(entry.read_bytes()) for entry in (tmp_path / "cache").rglob("*.npz")}
    for (entry, data), other in zip(entries.items(), [*entries.values()][1:] + [*entries.values()][:1], strict=True):
        if change == "damage":
            data[len(data) // 2] ^= 1
        entry.write_bytes(other if change == "swap" else data)
    if change == "version":
        monkeypatch.setattr(cache, "__version__", "another")
    again = evaluate(days, **options, cache=tmp_path / "cache").to_dict()
    assert again["files_read"] == 15 and again["metrics"] == evaluate(days, **options).to_dict()["metrics"]


def test_unused_entries_expire_and_nothing_else(tmp_path, days):
    folder = tmp_path / "cache"
    evaluate(days, **BINARY, cache=folder)
    (mine := folder / "summaries" / "notes.npz").write_text("not daskeval's")
    long_ago = time.time() - 86_400 * (cache.KEPT_DAYS + 1)
    for file in folder.rglob("*"):
        os.utime(file, (long_ago, long_ago))
    assert evaluate(days[0], **BINARY, cache=folder).to_dict()["files_read"] == 0
    assert evaluate(days, **BINARY, cache=folder).to_dict()["files_read"] == 10 and mine.exists()


def test_a_task_leaves_nothing_large_for_the_garbage_collector(tmp_path):
    """Arrays do not prompt a collection, so whatever lies in a cycle piles up from task to task."""
    for part in range(8):
        pq.write_table(pa.table({"y": [0, 1], "s": [0.1, 0.2], "g": ["a", "b"]}), tmp_path / f"{part}.parquet")
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        evaluate(tmp_path, label="y", score="s", by="g")
        gc.collect()
        kinds = {type(each).__name__ for each in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert not kinds & {"FileMetaData", "Slicer", "ClassEncoder", "RowReader", "CategoryReader", "Grid"}
