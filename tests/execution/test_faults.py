"""The product, on real processes that are killed, frozen and interrupted in the middle of a run."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import daskeval
from daskeval.joins import joining
from tests.execution.servers import Servers, Trap
from tests.execution.steps import until

JOBS = {
    "sliced": {"by": ["country"], "weight": "w"},
    "exact": {"exact": True, "weight": "w"},
    "query": {"query": "user"},
}


@pytest.fixture(scope="module")
def predictions(tmp_path_factory):
    """Over a million scores in eight folders, which are eight tasks."""
    folder, rows = tmp_path_factory.mktemp("predictions"), 140_000
    random = np.random.default_rng(0)
    for day in range(8):
        scores = random.random(rows)
        columns = {"y": random.random(rows) < scores, "s": scores, "w": random.random(rows)}
        columns |= {"user": random.integers(0, 50_000, rows), "country": random.integers(0, 5, rows)}
        (folder / f"day={day}").mkdir()
        pq.write_table(pa.table(columns), folder / f"day={day}/part.parquet")
    return folder


def linked(predictions, folder, copies):
    for copy in range(copies):
        for file in predictions.glob("*/*"):
            (folder / f"{file.parent.name}{copy}").mkdir(parents=True)
            os.link(file, folder / f"{file.parent.name}{copy}" / file.name)
    return folder


def answer(source, job="sliced", **where):
    result = daskeval.evaluate(source, label="y", score="s", **JOBS[job], **where).to_dict()
    return {key: result[key] for key in ("rows", "metrics", "curves", "confusion")}


@contextmanager
def trap(servers, stage, action, folder):
    """Yields a function that waits for the trap to spring, and returns the worker that it caught."""
    mark = folder / "sprung"
    servers.client.register_plugin(Trap(stage, action, mark), name="trap")

    def caught():
        pid = int(until(lambda: mark.exists() and mark.read_text()))
        return next(worker for worker in servers.workers if worker.pid == pid)

    try:
        yield caught
    finally:
        for worker in servers.workers:
            worker.send_signal(signal.SIGCONT)
        if servers.scheduler.poll() is None:
            servers.scheduler.send_signal(signal.SIGCONT)
            servers.client.unregister_worker_plugin("trap")


@contextmanager
def command(source, *arguments, prelude="pass"):
    # A shell starts its background jobs with Ctrl-C ignored, and the tests may be one.
    start = (
        f"import signal; signal.signal(2, signal.default_int_handler); {prelude}; import daskeval.cli as c; c.main()"
    )
    words = [sys.executable, "-c", start, "evaluate", source, "--label", "y", "--score", "s", *arguments]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def failure(process, status=1):
    """What the process said, having failed cleanly."""
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (status, "") and "Traceback" not in err, err
    return err


@pytest.mark.parametrize(
    ("job", "stage"), [("sliced", "map"), ("sliced", "merge"), ("exact", "cut"), ("query", "finish")]
)
def test_a_killed_worker_changes_no_bit(servers, predictions, tmp_path, job, stage):
    with trap(servers, stage, signal.SIGKILL, tmp_path) as caught:
        assert answer(predictions, job, client=servers.client) == answer(predictions, job)
        assert caught().wait() == -signal.SIGKILL


@pytest.mark.parametrize(("small", "stage"), [(1 << 30, "map"), (0, "cut"), (0, "map")])
def test_a_worker_killed_in_a_join_changes_no_bit(servers, predictions, tmp_path, monkeypatch, small, stage):
    users = np.random.default_rng(0).permutation(49_000)
    pq.write_table(pa.table({"user": users, "plan": users % 3}), tmp_path / "users.parquet")
    options = {"join": tmp_path / "users.parquet", "on": "user", "unmatched": "drop", "by": "plan", "intervals": True}

    def joined(**where):
        result = daskeval.evaluate(predictions, label="y", score="s", metric="roc_auc", **options, **where).to_dict()
        return result["metrics"], result["joins"]

    expected = joined()
    monkeypatch.setattr(joining, "SMALL_TABLE_BYTES", small)
    monkeypatch.setattr(joining, "SHARD_BYTES", 20_000)
    with trap(servers, stage, signal.SIGKILL, tmp_path) as caught:
        assert joined(client=servers.client) == expected
        assert caught().wait() == -signal.SIGKILL


def test_a_worker_killed_in_a_fit_changes_no_bit(servers, tmp_path):
    X, y = make_classification(300, random_state=0)
    pq.write_table(pa.table({"y": y} | {f"x{i}": column for i, column in enumerate(X.T)}), tmp_path / "train.parquet")

    def scores(last_rites, **where):
        class Tree(DecisionTreeClassifier):
            def fit(self, X, y):
                if last_rites and self.min_samples_leaf == 9:
                    with suppress(FileExistsError), open(last_rites, "x"):
                        os.kill(os.getpid(), signal.SIGKILL)
                return super().fit(X, y)

        grid = {"min_samples_leaf": [1, 3, 9]}
        search = daskeval.cross_validate(
            Tree(random_state=0), tmp_path / "train.parquet", label="y", param=grid, **where
        )
        return search.best_params, [candidate["metrics"] for candidate in search.to_dict()["candidates"]]

    assert scores(tmp_path / "killed", client=servers.client) == scores(None)
    assert sorted(worker.poll() or 0 for worker in servers.workers) == [-signal.SIGKILL, 0]


def test_a_late_joiner_takes_over_from_the_last_worker(shared_servers, predictions, tmp_path):
    servers = shared_servers.staff(1)
    with trap(servers, "merge", signal.SIGKILL, tmp_path) as caught, ThreadPoolExecutor() as pool:
        run = pool.submit(answer, predictions, client=servers.client)
        caught().wait()
        servers.add_worker()
        assert run.result() == answer(predictions)


def test_two_clients_share_a_cluster(servers, predictions):
    with command(predictions, "--scheduler", servers.address, "--query", "user", "--format", "json") as other:
        until(servers.tasks)
        assert answer(predictions, "exact", scheduler=servers.address) == answer(predictions, "exact")
        out, _ = other.communicate()
    assert json.loads(out)["metrics"] == answer(predictions, "query")["metrics"]
    until(lambda: not servers.tasks())


def test_tables_in_memory_and_dask_frames_give_the_local_answer(servers, predictions):
    frame = pq.read_table(predictions / "day=0/part.parquet").slice(0, 2000).to_pandas()
    for source in (frame, dd.from_pandas(frame, npartitions=3)):
        assert answer(source, "query", client=servers.client) == answer(source, "query")


def test_a_dask_frame_that_lives_on_a_cluster_needs_its_client(servers, predictions):
    frame = pq.read_table(predictions / "day=0/part.parquet").slice(0, 2000).to_pandas()
    with Client(servers.address) as client:
        lazy = dd.from_pandas(frame, npartitions=3)
        for source in (lazy.persist(), lazy.shuffle("user")):
            assert answer(source, client=client)["rows"] == 2000
            with pytest.raises(daskeval.InputError, match="client="):
                answer(source, workers=1)


def test_a_file_that_vanishes_stops_the_run(servers, predictions, tmp_path):
    source = linked(predictions, tmp_path / "copy", 1)
    with ThreadPoolExecutor() as pool, trap(servers, "send", signal.SIGSTOP, tmp_path) as caught:
        run = pool.submit(answer, source, "exact", client=servers.client, output=tmp_path / "out")
        caught()
        for file in source.glob("*/*"):
            file.unlink()
    with pytest.raises(daskeval.RunError, match=r"day=\d+/part\.parquet"):
        run.result()
    assert not (tmp_path / "out/result.json").exists()


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_client_leaves_nothing_on_the_cluster(servers, predictions, tmp_path, interruption):
    with (
        trap(servers, "map", signal.SIGSTOP, tmp_path) as caught,
        command(predictions, "--scheduler", servers.address, "--output", tmp_path / "out") as client,
    ):
        caught()
        client.send_signal(interruption)
        failure(client, 128 + interruption)
        until(lambda: not servers.tasks())
    assert not (tmp_path / "out/result.json").exists()


def test_all_workers_gone(shared_servers, predictions, tmp_path):
    servers = shared_servers.staff(1)
    with (
        trap(servers, "map", signal.SIGKILL, tmp_path),
        command(predictions, "--scheduler", servers.address, "--wait", "1") as client,
    ):
        assert "has had no worker for 1 s" in failure(client)


@pytest.mark.parametrize(("fate", "message"), [(signal.SIGKILL, "was lost"), (signal.SIGSTOP, "has not answered")])
def test_the_scheduler_gone(predictions, tmp_path, fate, message):
    with Servers(tmp_path) as servers:
        servers.staff(1).client.register_plugin(Trap("map", signal.SIGSTOP, tmp_path / "sprung"))
        with command(predictions, "--scheduler-file", servers.file, "--wait", "1") as client:
            until((tmp_path / "sprung").exists)
            servers.client.close()
            servers.scheduler.send_signal(fate)
            assert message in failure(client)


@pytest.fixture
def spilling(predictions, tmp_path):
    """Arguments for a local run whose rows do not fit the memory budget of a shuffle."""
    (tmp_path / "spill").mkdir()
    source = linked(predictions, tmp_path / "copies", 40)
    return source, "--query", "user", "--metric", "mrr", "--temp-dir", tmp_path / "spill", "--output", tmp_path / "out"


def is_spilling(process, folder):
    with suppress(FileNotFoundError):
        return any(file.readlink().is_relative_to(folder) for file in Path(f"/proc/{process.pid}/fd").iterdir())


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="only /proc shows nameless files")
@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_local_run_leaves_nothing_behind(spilling, tmp_path, interruption):
    with command(*spilling) as run:
        until(lambda: is_spilling(run, tmp_path / "spill") or run.poll() is not None)
        run.send_signal(interruption)
        failure(run, 128 + interruption)
    assert not os.listdir(tmp_path / "spill") and not (tmp_path / "out/result.json").exists()


def test_a_disk_that_fills_up(spilling, tmp_path):
    with command(*spilling, prelude="import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (4 << 20, 4 << 20))") as run:
        assert f"Cannot spill to {tmp_path / 'spill'}" in failure(run)
    assert not os.listdir(tmp_path / "spill") and not (tmp_path / "out/result.json").exists()
