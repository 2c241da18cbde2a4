"""A call from Python uses the cluster that is active around it, and leaves the process as it was."""

import gc
import logging
import os
import signal
import sys
import warnings
from copy import deepcopy

import dask
import dask.dataframe as dd
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster

import daskeval
from daskeval.execution import open_executor
from daskeval.options.running import RunSpec

FRAME = pd.DataFrame({"y": [0, 1, 1, 0], "s": [0.1, 0.4, 0.8, 0.5]})
PRIVATE = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}


@pytest.fixture
def file(tmp_path):
    FRAME.to_parquet(tmp_path / "rows.parquet")
    return tmp_path / "rows.parquet"


def roc_auc(source, **options):
    return daskeval.evaluate(source, label="y", score="s", **options)["roc_auc"]


def uses_cluster(client, source, **options):
    def last_task(dask_scheduler):
        return [str(entry[0]) for entry in dask_scheduler.transition_log if "daskeval-map" in str(entry[0])][-1:]

    before = client.run_on_scheduler(last_task)
    assert roc_auc(source, **options) == 0.75
    return client.run_on_scheduler(last_task) != before


def test_the_active_client_is_used_for_files_and_dask_frames(servers, file):
    with Client(servers.address) as client:
        assert not uses_cluster(client, FRAME)
        assert not uses_cluster(client, pl.scan_parquet(file))
        assert not uses_cluster(client, file, workers=1)
        with dask.config.set(scheduler="threads"):
            assert not uses_cluster(client, file)
        assert uses_cluster(client, file)
        assert uses_cluster(client, dd.from_pandas(FRAME, npartitions=2).persist())
    assert roc_auc(file) == 0.75


def test_a_stream_is_sent_to_a_cluster_that_is_named(servers, file):
    assert uses_cluster(servers.client, pl.scan_parquet(file), scheduler=servers.address)


def test_a_call_inside_a_task_runs_there(servers):
    def is_cluster(address):
        os.environ["DASK_SCHEDULER_ADDRESS"] = address  # as on Kubernetes
        try:
            with open_executor(RunSpec(), use_active_client=True) as executor:
                return executor.is_cluster
        finally:
            del os.environ["DASK_SCHEDULER_ADDRESS"]

    assert servers.client.submit(is_cluster, servers.address).result() is False


def test_an_adaptive_cluster_starts_a_worker(file):
    with LocalCluster(n_workers=0, processes=False, protocol="tcp", **PRIVATE) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=100)
        assert uses_cluster(client, file, wait=30)


def host_state():
    loggers = [each for each in logging.root.manager.loggerDict.values() if isinstance(each, logging.Logger)]
    return {
        "environment": dict(os.environ),
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "streams": (sys.stdout, sys.stderr),
        "warnings": list(warnings.filters),
        "loggers": {each.name: (each.level, each.disabled, list(each.filters)) for each in loggers},
        "dask": deepcopy(dask.config.config),
    }


@pytest.mark.parametrize("place", ["threads", "scheduler", "launched"])
def test_the_host_is_left_as_it_was_found(servers, file, tmp_path, place):
    options = {
        "threads": {},
        "scheduler": {"scheduler": servers.address},
        "launched": {"cluster": {"class": LocalCluster, "workers": 1}},
    }[place]
    roc_auc(file, output=tmp_path / "out")  # libraries add filters and loggers when they are imported
    before = host_state()
    assert roc_auc(file, output=tmp_path / "out", progress=True, **options) == 0.75
    after = host_state()
    after["loggers"] = {name: after["loggers"][name] for name in before["loggers"]}
    for part in before:
        assert after[part] == before[part]


def test_progress_needs_no_stderr(file, monkeypatch, capsys):
    monkeypatch.setattr("daskeval.execution.progress.FIRST_LINE_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", None)
    assert roc_auc(file, progress=True) == 0.75 and capsys.readouterr().out == ""
