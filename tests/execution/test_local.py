"""Memory, start-up and the disk, on local threads."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from functools import partial
from itertools import islice
from types import SimpleNamespace

import dask
import numpy as np
import pytest

from daskeval.chores import Chores
from daskeval.errors import InputError, RunError
from daskeval.execution import Chunk, Shard, graph, open_executor, progress, shards, spill
from daskeval.execution.executor import THREAD_BYTES
from daskeval.options.running import RunSpec
from tests.execution import steps


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(spill, "IN_MEMORY_BYTES", 2000)


def shuffled(folder, nbytes=134_000_000, finish=steps.describe, count=5):
    with open_executor(RunSpec(workers=2, temp_dir=str(folder))) as executor:
        split = partial(steps.random_chunks, count)
        return executor.shuffle(split, range(8), finish, steps.concatenate, shards=count, nbytes=nbytes, title="x")


def test_few_results_are_alive_at_once():
    alive, counts = weakref.WeakSet(), []

    class Summary:
        def __init__(self, _):
            alive.add(self)
            counts.append(len(alive))

    with open_executor(RunSpec(workers=1)) as executor:
        executor.reduce(Summary, range(256), Summary, title="Reading")
    assert len(counts) == 511 and max(counts) <= 6  # one for each of the four levels, and a merge in progress


def test_threads_beyond_the_memory_for_tasks_do_their_chores():
    task_threads = set()
    together = threading.Barrier(3, timeout=10)

    def task(_):
        task_threads.add(threading.get_ident())
        return sorted(Chores([together.wait] * 3).finish())

    with open_executor(RunSpec(workers=3)) as executor:
        found = executor.reduce(task, range(4), steps.concatenate, title="Reading", task_bytes=2 * THREAD_BYTES)
    assert found == [0, 1, 2] * 4 and len(task_threads) == 1


@pytest.mark.parametrize(
    "limit, workers, cores", [("max", None, 3), ("750000000", None, 2), ("1", None, 1), ("1", 9, 9)]
)
def test_the_default_threads_fit_a_containers_memory(tmp_path, monkeypatch, limit, workers, cores):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr("daskeval.execution.local._CGROUP_LIMITS", [tmp_path / "memory.max", tmp_path / "absent"])
    monkeypatch.setattr("dask.system.CPU_COUNT", 3)
    with open_executor(RunSpec(workers=workers)) as executor:
        assert executor.cores == cores


def test_merges_run_side_by_side():
    both = threading.Barrier(2, timeout=30)

    def merge(parts):
        if parts in ([[0], [1]], [[4], [5]]):
            both.wait()
        return steps.concatenate(parts)

    with open_executor(RunSpec(workers=2)) as executor:
        assert executor.reduce(lambda item: [item], range(8), merge, title="Reading") == list(range(8))


def test_map_starts_items_in_order():
    started = []
    with open_executor(RunSpec(workers=1)) as executor:
        list(executor.map(started.append, range(200), title="Fitting"))
    assert started == list(range(200))


@pytest.mark.parametrize("upstream", [False, True])
def test_map_yields_results_as_they_finish(upstream):
    others_taken = threading.Event()

    def first_is_slow(number):
        assert number or others_taken.wait(30)

    items = [steps.Partition(dask.delayed(abs)(number), 0) if upstream else number for number in range(9)]
    with open_executor(RunSpec(workers=2)) as executor:
        results = executor.map(first_is_slow, items, title="Fitting")
        first = dict(islice(results, 8))
        others_taken.set()
        assert sorted(first) == list(range(1, 9)) and [index for index, _ in results] == [0]


def test_map_waits_for_its_consumer_and_stops_when_closed():
    started = []
    with open_executor(RunSpec(workers=2)) as executor:
        results = executor.map(started.append, range(100), title="Fitting")
        next(results)
        time.sleep(0.05)
        results.close()
    assert set(started) <= {0, 1, 2, 3}


def test_an_interrupted_map_does_not_wait_for_a_fit_that_cannot_be_cancelled():
    script = """
import os, signal, time
from daskeval.execution import open_executor
from daskeval.execution.processes import ProcessPool
from daskeval.options.running import RunSpec
signal.signal(signal.SIGINT, signal.default_int_handler)
def fit(_):
    time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(600)
with open_executor(RunSpec(workers=1)) as executor:
    list(executor.map(ProcessPool(None, None).run, [fit], title="Fitting"))
"""
    assert (
        b"KeyboardInterrupt" in subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).stderr
    )


def test_neighbours_share_a_task_when_items_are_many(monkeypatch):
    monkeypatch.setattr(graph, "_MOST_LEAVES", 2)
    with open_executor(RunSpec()) as executor:
        assert executor.reduce(str, range(5), steps.bracket, title="Reading") == "((0 1) ((2 3) 4))"


@pytest.mark.parametrize(("items", "loaded"), [(1, []), (2, ["dask"])])
def test_a_local_run_imports_little(items, loaded):
    script = f"""
import sys
from daskeval.execution import open_executor
from daskeval.options.running import RunSpec
with open_executor(RunSpec(progress=True)) as executor:
    executor.reduce(abs, range({items}), sum, title="Reading")
print([name for name in ("dask", "distributed", "pandas", "rich") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == str(loaded)


def test_pieces_are_cut_at_fixed_counts(monkeypatch):
    monkeypatch.setattr(shards, "PIECE_ROWS", 4)
    chunks = [Chunk(np.array([0, 1, len(values)]), {"x": values}) for values in (np.arange(4, dtype="f4"), np.ones(8))]
    pieces = [piece["x"] for piece in Shard(chunks, 1).pieces()]
    assert [piece.tolist() for piece in pieces] == [[1, 2, 3, 1], [1, 1, 1, 1], [1, 1]]
    assert all(piece.dtype == "f8" for piece in pieces)


def test_more_shards_than_one_write_can_take(tmp_path):
    assert shuffled(tmp_path, count=1100) == steps.described_shards(1100, range(8))


def test_a_short_write_is_completed(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "writev", lambda file, buffers: os.write(file, bytes(buffers[0])[:3]))
    assert shuffled(tmp_path) == steps.described_shards(5, range(8))


@pytest.fixture
def spill_files(monkeypatch):
    files, create = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: files.append(create(**options)) or files[-1])
    return files


def test_rows_spill_when_the_estimate_was_low(tmp_path, monkeypatch, spill_files):
    assert shuffled(tmp_path, nbytes=1) == steps.described_shards(5, range(8))
    assert spill_files and all(file.closed for file in spill_files)


def test_few_rows_stay_in_memory(tmp_path, monkeypatch, spill_files):
    monkeypatch.setattr(spill, "IN_MEMORY_BYTES", 100_000)
    assert shuffled(tmp_path, nbytes=50_000) == steps.described_shards(5, range(8)) and not spill_files


def test_free_space_is_checked_first(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5e6))
    with pytest.raises(RunError, match=r"about 134 MB .* has 5 MB free.*--temp-dir"):
        shuffled(tmp_path)


def test_a_full_disk_leaves_nothing_behind(tmp_path, monkeypatch, spill_files):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "writev", full)
    with pytest.raises(RunError, match=r"No space left on device.*--temp-dir"):
        shuffled(tmp_path)
    assert not os.listdir(tmp_path) and spill_files and all(file.closed for file in spill_files)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no folder .*absent"):
        shuffled(tmp_path / "absent")


def test_a_terminal_gets_a_bar_with_rows_a_second(monkeypatch, capsys):
    monkeypatch.setattr(progress, "BAR_AFTER_SECONDS", 0.01)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    seen = []
    with progress.Progress("Reading [bold]", 2, shown=True) as bar:
        bar.advance(5000, "first")
        bar.advance(5000, "first")  # computed again, after a worker was lost
        steps.until(lambda: seen.append(capsys.readouterr().err) or "rows/s" in "".join(seen))
    assert "Reading [bold]" in "".join(seen) and "1 of 2 tasks, 5,000 rows" in "".join(seen)
