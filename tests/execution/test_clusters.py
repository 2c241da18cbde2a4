"""Finding, starting and checking a cluster."""

import asyncio
import os
import shutil
import socket
import threading
from functools import partial

import psutil
import pytest
from dask.utils import key_split
from distributed import Scheduler, Security, SpecCluster, Worker

from daskeval.errors import InputError, RunError
from daskeval.execution import monitor, open_executor, requirements, routing
from daskeval.execution.executor import Shuffle
from daskeval.execution.graph import Graph
from daskeval.execution.tasks import Supervisor
from daskeval.options.running import RunSpec
from tests.execution import steps
from tests.execution.servers import Servers


def process_ids(locations=(), packages=(), **options):
    with open_executor(RunSpec(**options), locations, packages) as executor:
        return set(executor.reduce(steps.process_id, range(8), steps.concatenate, title="Reading"))


def test_every_way_to_name_a_cluster(servers, monkeypatch):
    workers = {worker.pid for worker in servers.workers}
    assert process_ids(scheduler=servers.address) <= workers
    assert process_ids(scheduler=servers.address.removeprefix("tcp://")) <= workers
    assert process_ids(scheduler_file=str(servers.file)) <= workers
    assert process_ids(client=servers.client) <= workers and servers.client.status == "running"
    assert process_ids() == {os.getpid()}
    monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", servers.address)
    assert process_ids() <= workers
    steps.until(lambda: not servers.tasks())


def test_a_scheduler_file_is_waited_for(servers, tmp_path):
    file = tmp_path / "scheduler.json"
    with pytest.raises(RunError, match="Cannot read the scheduler file"):
        process_ids(scheduler_file=str(file), wait=0.1)
    file.write_text('{"addr')
    with pytest.raises(RunError, match="holds no address"):
        process_ids(scheduler_file=str(file), wait=0)
    threading.Timer(0.3, shutil.copy, (servers.file, file)).start()
    assert os.getpid() not in process_ids(scheduler_file=str(file))


def test_no_scheduler(monkeypatch):
    monkeypatch.setattr("daskeval.execution.connecting.LEAST_PATIENCE_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(RunError, match=r"No scheduler answered at tcp://127\.0\.0\.1"):
            process_ids(scheduler=f"127.0.0.1:{unused.getsockname()[1]}", wait=0)


LOCAL = "distributed.LocalCluster"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheduler": "127.0.0.1"}, "not a scheduler's address"),
        ({"scheduler": ""}, "not a scheduler's address"),
        ({"scheduler": "http://127.0.0.1:1"}, "not a scheduler's address"),
        ({"scheduler": "127.0.0.1:99999"}, "not a scheduler's address"),
        ({"scheduler": "tls://127.0.0.1:1"}, "needs --tls-ca-file and --tls-cert"),
        ({"scheduler": "tls://127.0.0.1:1", "tls_ca_file": "absent.pem"}, "no file 'absent.pem'"),
        ({"scheduler": "tls://127.0.0.1:1", "tls_ca_file": __file__, "tls_cert": __file__}, "Give PEM files"),
        ({"scheduler": "127.0.0.1:1", "scheduler_file": "s.json"}, "each name a cluster"),
        ({"client": "tcp://127.0.0.1:1"}, "takes a dask.distributed.Client"),
        ({"cluster": {}}, "needs a class"),
        ({"cluster": {"class": LOCAL, "wrokers": 2}}, "Did you mean 'workers'"),
        ({"cluster": {"class": LOCAL, "workers": 0}}, "at least 1"),
        ({"cluster": {"class": "distributed.LocalClutser"}}, "Cannot load the cluster class"),
        ({"cluster": {"class": "pathlib.Path"}}, "not a Dask cluster class"),
        ({"cluster": {"class": LOCAL, "options": {"security": "yes"}}}, "refused the .* options"),
    ],
)
def test_bad_usage(options, message):
    with pytest.raises(InputError, match=message):
        process_ids(wait=0, **options)


def test_workers_must_see_the_files(servers, tmp_path):
    assert process_ids([__file__], client=servers.client)
    with pytest.raises(RunError, match=r"Worker tcp://\S+ cannot see \S+absent\.csv"):
        process_ids([str(tmp_path / "absent.csv")], client=servers.client)


def test_the_scheduler_must_have_the_same_daskeval(servers, monkeypatch):
    monkeypatch.setattr(requirements, "__version__", "99.0")
    with pytest.raises(RunError, match=r"The scheduler at \S+ has daskeval [\d.]+, and this client has daskeval 99\.0"):
        process_ids(client=servers.client)


def pretend_installed(folder, name, version):
    (folder / f"{name}-{version}.dist-info").mkdir(parents=True)
    (folder / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    return folder


def test_workers_must_have_the_packages_that_the_run_needs(servers, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(pretend_installed(tmp_path, "models", "2.0"))
    with pytest.raises(RunError, match=r"Worker \S+ has no models, and this client has models 2\.0"):
        process_ids(packages=["models"], client=servers.client)


def test_a_module_that_workers_lack_is_named(servers, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def task(item): return item")
    monkeypatch.syspath_prepend(tmp_path)
    task = __import__("only_here").task
    with open_executor(RunSpec(client=servers.client)) as executor, pytest.raises(RunError, match="only_here"):
        executor.reduce(task, range(2), sum, title="Reading")


def test_a_late_joiner_with_another_daskeval_stops_the_run(servers, tmp_path):
    with open_executor(RunSpec(client=servers.client)) as executor:
        servers.add_worker(path=pretend_installed(tmp_path, "daskeval", "0.0.1"))
        with pytest.raises(RunError, match=r"Worker \S+ has daskeval 0\.0\.1"):
            executor.reduce(partial(steps.spin_or_fail, tmp_path), [1, 2], sum, title="Reading")


def test_a_late_joiner_checks_itself_before_its_first_task(servers, tmp_path, monkeypatch):
    monkeypatch.setattr(requirements.Requirements, "check_workers", lambda *_: asyncio.sleep(0))
    with pytest.raises(RunError, match="cannot see"):
        process_ids([str(tmp_path / "absent.csv")], client=servers.client)


def test_workers_that_are_paused_for_good_are_not_waited_for(servers, monkeypatch):
    def limit_memory(limit, dask_worker):
        dask_worker.memory_manager.memory_limit = limit

    monkeypatch.setattr(monitor, "LEAST_PATIENCE_SECONDS", 1)
    servers.client.run(limit_memory, 1)
    try:
        steps.until(
            lambda: {each["status"] for each in servers.client.scheduler_info()["workers"].values()} == {"paused"}
        )
        with pytest.raises(RunError, match="paused for lack of memory"):
            process_ids(client=servers.client, wait=0)
    finally:
        servers.client.run(limit_memory, 1 << 40)


def test_a_large_task_travels_once(servers):
    sizes = []
    task = partial(steps.length_of, bytes(2 << 20))
    with open_executor(RunSpec(client=servers.client)) as executor:
        for _, size in executor.map(task, range(6), title="Fitting"):
            sizes.append(size)
            assert len(sizes) > 1 or sum("shared" in key[0] for key in servers.tasks()) == 1
    assert sizes == [2 << 20] * 6


@pytest.mark.parametrize(("nbytes", "shards", "cores", "most"), [(5e9, 1000, 2, 4000), (3e10, 4000, 800, 20_000)])
def test_a_shuffle_has_few_tasks(nbytes, shards, cores, most):
    graph = Graph(Supervisor().run)
    routing.add_shuffle(graph, Shuffle(abs, range(100_000), abs, sum, shards, int(nbytes)), cores)
    assert len(graph.tasks) < most


def test_the_blocks_of_a_shuffle_are_cut_where_they_lie(servers):
    def sent_stages(dask_worker):
        stages = [key_split(key) for transfer in dask_worker.transfer_outgoing_log for key in transfer["keys"]]
        dask_worker.transfer_outgoing_log.clear()
        return stages

    servers.client.run(sent_stages)
    with open_executor(RunSpec(client=servers.client)) as executor:
        split = partial(steps.random_chunks, 16)
        executor.shuffle(split, [1, 3], steps.describe, steps.concatenate, shards=16, nbytes=1 << 30, title="x")
    moved = steps.concatenate(servers.client.run(sent_stages).values())
    assert moved and "daskeval-send" not in moved


def listening(process):
    processes = [process, *process.children(recursive=True)]
    return {(each.pid, *link.laddr) for each in processes for link in each.net_connections() if link.status == "LISTEN"}


def test_a_started_cluster_listens_on_loopback_and_is_closed_after_a_failure():
    before, thread_limit = listening(psutil.Process()), os.environ.get("OMP_NUM_THREADS")
    with pytest.raises(ZeroDivisionError), open_executor(RunSpec(cluster={"class": LOCAL, "workers": 1})) as executor:
        opened = listening(psutil.Process()) - before
        [worker] = executor.reduce(steps.process_id, [0], sum, title="Reading")
        executor.reduce(partial(divmod, 1), [0], sum, title="Reading")
    assert {pid for pid, _, _ in opened} == {os.getpid(), worker}
    assert {host for _, host, _ in opened} == {"127.0.0.1"}
    assert not listening(psutil.Process()) & opened and not psutil.pid_exists(worker)
    assert os.environ.get("OMP_NUM_THREADS") == thread_limit


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Slurm's three commands. A job leaves the queue, with no worker started, when `squeue` is asked a third time."""
    scripts = {
        "sbatch": "cp $1 job.sh; echo Submitted batch job 7",
        "squeue": "echo >> asked; [ $(wc -l < asked) -ge 3 ] || echo 7",
        "scancel": "touch cancelled",
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\ncd '{tmp_path}'\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("daskeval.execution.launching._QUEUE_LOOK_SECONDS", 0)
    return {"class": "dask_jobqueue.SLURMCluster", "workers": 1, "options": {"cores": 1, "memory": "1GB"}}


def test_a_queued_job_is_waited_for_but_a_failed_one_is_not(slurm, tmp_path):
    with pytest.raises(RunError, match=r'no worker for 0 s.*interface = "eth0"'):
        process_ids(cluster=slurm, wait=0)
    assert (tmp_path / "asked").read_text() == "\n" * 3 and (tmp_path / "cancelled").exists()
    assert "tcp://127.0.0.1:" in (tmp_path / "job.sh").read_text()


def test_a_refused_job_is_reported(slurm, tmp_path):
    (tmp_path / "sbatch").write_text("#!/bin/sh\necho invalid partition >&2; exit 1\n")
    with pytest.raises(RunError, match=r"SLURMCluster did not start.*invalid partition"):
        process_ids(cluster=slurm, wait=0)


def test_the_jobs_key_is_removed_after_the_run(slurm, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    slurm["options"]["security"] = True
    with pytest.raises(RunError, match=r"tls://127\.0\.0\.1:\d+ has had no worker"):
        process_ids(cluster=slurm, wait=0)
    assert f"--tls-key {tmp_path / 'work'}" in (tmp_path / "job.sh").read_text() and not os.listdir()


class SlowCluster(SpecCluster):
    """Another kind of cluster, whose first worker takes a while."""

    def __init__(self):
        private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        super().__init__(scheduler={"cls": Scheduler, "options": private}, worker={"cls": Worker, "options": private})

    def scale(self, workers):
        if workers:
            threading.Timer(1, super().scale, [workers]).start()
        else:
            super().scale(0)


def test_the_first_worker_of_any_cluster_class_is_waited_for():
    assert process_ids(cluster={"class": SlowCluster, "workers": 1}, wait=0) == {os.getpid()}


def certificates(folder):
    folder.mkdir()
    security = Security.temporary()
    (folder / "cert.pem").write_text(security.tls_client_cert)
    (folder / "key.pem").write_text(security.tls_client_key)
    return {
        "tls_ca_file": str(folder / "cert.pem"),
        "tls_cert": str(folder / "cert.pem"),
        "tls_key": str(folder / "key.pem"),
    }


def test_tls(tmp_path):
    files, strangers = certificates(tmp_path / "ours"), certificates(tmp_path / "theirs")
    arguments = [f"--{name.replace('_', '-')}={file}" for name, file in files.items()]
    with Servers(tmp_path, [*arguments, "--protocol", "tls"]) as servers:
        worker = servers.add_worker()
        assert process_ids(scheduler=servers.address, **files) == {worker.pid}
        assert process_ids(scheduler=servers.address.removeprefix("tls://"), **files) == {worker.pid}
        with pytest.raises(RunError, match="TLS with the scheduler"):
            process_ids(scheduler=servers.address, wait=0, **strangers)
        with pytest.raises(InputError, match="not encrypted"):
            process_ids(scheduler=servers.address.replace("tls", "tcp"), **files)
