"""A Dask scheduler and its workers as real processes on loopback, which tests may kill."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from distributed import Client, WorkerPlugin

from tests.execution.steps import until

ROOT = Path(__file__).parents[2]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


class Trap(WorkerPlugin):
    """One worker sends itself a signal as it starts a task of a stage, once it has earlier results to lose."""

    def __init__(self, stage, signal, mark):
        self._prefix = "split-shuffle-" if stage == "cut" else f"daskeval-{stage}-"
        self._signal, self._mark, self._started = signal, mark, 0

    def transition(self, key, start, finish, **_):
        if finish == "executing":
            self._started += 1
            if self._started > 1 and key[0].startswith(self._prefix):
                with suppress(FileExistsError):
                    with open(self._mark, "x") as mark:
                        mark.write(str(os.getpid()))
                    os.kill(os.getpid(), self._signal)


class Servers:
    def __init__(self, folder, arguments=(), security=None):
        self.folder, self.file = folder, folder / "scheduler.json"
        self.processes, self.workers = [], []
        self._arguments, self._security = list(arguments), security
        self.scheduler = self._start("dask_scheduler", "--port", "0", "--scheduler-file", self.file)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if "client" in vars(self):
            self.client.close(timeout=5)
        for process in self.processes:
            process.kill()
            process.wait()

    @cached_property
    def address(self):
        until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        return json.loads(self.file.read_text())["address"]

    @cached_property
    def client(self):
        return Client(self.address, set_as_default=False, security=self._security)

    def add_worker(self, path=None):
        """`path` goes first on the worker's module path."""
        arguments = ["--scheduler-file", self.file, "--no-nanny", "--nthreads", "1", "--local-directory", self.folder]
        self.workers.append(self._start("dask_worker", *arguments, path=path))
        return self.workers[-1]

    def staff(self, count):
        """Have exactly so many workers, all connected."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) > count:
            self.workers.pop().kill()
        until(lambda: len(self.client.nthreads()) <= len(self.workers))
        while len(self.workers) < count:
            self.add_worker()
        until(lambda: len(self.client.nthreads()) == count)
        return self

    def tasks(self):
        return self.client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))

    def _start(self, program, *arguments, path=None):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *LOOPBACK, *self._arguments, *arguments]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(each) for each in (path, ROOT) if each),
            "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
            "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s",  # how long a dead peer is called on
        }
        with open(self.folder / f"{program}-{len(self.processes)}.log", "w") as log:
            process = subprocess.Popen(command, env=environment, cwd=self.folder, stdout=log, stderr=log)
        self.processes.append(process)
        return process
