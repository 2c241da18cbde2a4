"""Worker processes and clusters: every core is used, the user's own code travels, and the result is the same."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import psutil
import pytest

from daskeval import RunError, cross_validate
from daskeval.execution import open_executor, processes
from daskeval.options.running import RunSpec
from tests.crossval.tables import columns, regression, untimed, write
from tests.execution.servers import Servers, Trap
from tests.execution.steps import until

SCRIPT = """
import json, os, sys, time, pathlib
import daskeval
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

class Slow(Ridge):
    def fit(self, X, y):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(0 if len(list(pathlib.Path().glob("*.pid"))) > 1 else 0.5)
        self.pid_ = os.getpid()
        return super().fit(X, y)

steps = [FunctionTransformer(lambda rows: rows[:, :2]), Slow()]
search = daskeval.cross_validate(steps, "rows", label="y", repeats=40, workers=2, keep_estimators=True)
models = [model[-1] for model in search.estimators[0]]
print(json.dumps([len({model.pid_ for model in models}), all(type(m) is Slow for m in models), search["mse"]]))
"""

ENDLESS = """
import os, pathlib, time
from sklearn.linear_model import Ridge

class Endless(Ridge):
    def fit(self, X, y):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(200)
"""

FACTORY = """
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

class Clip(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.top_ = X.max(axis=0) - 1
        return self

    def transform(self, X):
        return X.clip(max=self.top_)

def build():
    return {"ridge": Ridge(1e5), "forest": make_pipeline(Clip(), RandomForestRegressor())}
"""


def test_a_script_without_a_guard_uses_several_processes(tmp_path):
    from sklearn.linear_model import Ridge

    X, y = regression()
    write(tmp_path / "rows", columns(X, y))
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [2, True, pytest.approx(cross_validate(Ridge(), X[:, :2], y, repeats=40)["mse"])]
    assert not any(psutil.pid_exists(int(file.stem)) for file in tmp_path.glob("*.pid"))


def test_a_worker_that_dies_stops_the_run(monkeypatch, tmp_path):
    monkeypatch.setattr(processes, "PATIENCE", 0)
    parent = os.getpid()
    pool = processes.ProcessPool(np.arange(3), str(tmp_path))

    def work(value):
        if os.getpid() != parent:
            (tmp_path / "died").write_text(str(value.sum()))
            os._exit(1)
        until((tmp_path / "died").exists)

    with closing(pool), open_executor(RunSpec(workers=2)) as executor, pytest.raises(RunError, match="process died"):
        list(executor.map(lambda _: pool.run(work), range(2), title=""))
    assert os.listdir(tmp_path) == ["died"] and (tmp_path / "died").read_text() == "3"


@pytest.mark.parametrize("stop, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_search_waits_for_no_fit_and_leaves_nothing(tmp_path, stop, status):
    write(tmp_path / "rows", columns(*regression()))
    (tmp_path / "endless.py").write_text(ENDLESS)
    (tmp_path / "temp").mkdir()
    arguments = ["cv", "rows", "--label", "y", "--estimator", "endless.Endless", "--workers", "2", "--temp-dir", "temp"]
    command = [sys.executable, "-c", "from daskeval.cli import main; main()", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as search:
        try:
            until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
            started = psutil.Process(search.pid).children(recursive=True)
            (os.killpg if stop == signal.SIGINT else os.kill)(search.pid, stop)  # a terminal signals the whole group
            _, errors = search.communicate(timeout=30)
        finally:
            search.kill()
    assert search.returncode == status and "Traceback" not in errors
    until(lambda: all(map(has_ended, started)))
    assert not os.listdir(tmp_path / "temp")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_worker_that_keeps_much_memory_is_not_restarted(monkeypatch, tmp_path):
    monkeypatch.setattr(processes, "PATIENCE", 0)
    parent = os.getpid()
    pool = processes.ProcessPool([], None)

    def work(kept, item):
        if os.getpid() == parent:
            until(lambda: len(os.listdir(tmp_path)) == 2)
        elif not os.listdir(tmp_path):
            kept.append(np.ones(50_000_000))
            time.sleep(1.1)  # loky looks at a worker's memory once a second
        (tmp_path / str(item)).touch()
        return os.getpid()

    with closing(pool), open_executor(RunSpec(workers=2)) as executor:
        pids = dict(executor.map(lambda item: pool.run(work, item), range(3), title=""))
    assert len(set(pids.values())) == 2


def test_a_daemon_such_as_a_dask_worker_starts_workers_too(monkeypatch, tmp_path):
    monkeypatch.setattr(processes, "PATIENCE", 0)
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    pool = processes.ProcessPool(None, None)

    def work(_):
        (tmp_path / str(os.getpid())).touch()
        until(lambda: len(os.listdir(tmp_path)) == 2)

    with closing(pool), open_executor(RunSpec(workers=2)) as executor:
        list(executor.map(lambda _: pool.run(work), range(2), title=""))
    assert multiprocessing.current_process().daemon


def test_a_cluster_gives_the_local_result_though_a_worker_dies(tmp_path):
    for folder in ("code", "servers"):
        (tmp_path / folder).mkdir()
    (tmp_path / "code/own_models.py").write_text(FACTORY)
    X, y = regression()
    rows = write(tmp_path / "rows", columns(X, y))
    options = {"code_dir": tmp_path / "code", "test_size": 0.2, "param": "randomforestregressor__n_estimators=2,4"}
    with Servers(tmp_path / "servers") as servers:
        servers.staff(2)
        for source, label in [((rows,), {"label": "y"}), ((X, y), {})]:
            if not label:
                servers.client.register_plugin(Trap("map", signal.SIGKILL, tmp_path / "killed"))
            local = cross_validate("own_models.build", *source, **label, **options)
            remote = cross_validate("own_models.build", *source, client=servers.client, **label, **options)
            assert untimed(remote) | {"fingerprint": 0} == untimed(local) | {"fingerprint": 0}
            assert remote.predictions.equals(local.predictions)
            assert type(remote.best_estimator[0]).__name__ == "Clip"
            assert (remote.best_estimator.predict(X) == local.best_estimator.predict(X)).all()
    assert (tmp_path / "killed").exists()
    del sys.modules["own_models"]
