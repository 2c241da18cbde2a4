"""Servers that a case keeps running while it is timed. They listen on loopback, or in a site of `network`."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.case import Stage, python
from benchmarks.datasets import Data
from benchmarks.measure import ENVIRONMENT, ROOT

DASK = str(Path(sys.executable).with_name("dask"))


class Site(NamedTuple):
    """A place where processes run, with the words that start a command there."""

    host: str
    prefix: tuple[str, ...] = ()

    def dask(self, command: str, *options: str) -> list[str]:
        return [*self.prefix, DASK, command, "--host", self.host, "--dashboard-address", "127.0.0.1:0", *options]


LOOPBACK = Site("127.0.0.1")


def start(stage: Stage, argv: list[str], ready_when: Path) -> None:
    log = stage.services.enter_context(ready_when.with_suffix(".log").open("wb"))
    process = subprocess.Popen(
        argv, cwd=ROOT, env={**ENVIRONMENT, "TMPDIR": str(stage.scratch)}, stdout=log, stderr=log
    )
    stage.services.callback(process.wait)
    stage.services.callback(process.kill)
    while not ready_when.exists():
        if process.poll() is not None:
            raise RuntimeError(f"{argv} ended early:\n{Path(log.name).read_text()}")
        time.sleep(0.05)


def cluster(stage: Stage, workers: int = 2, sites: Sequence[Site] = (LOOPBACK,), memory: str = "auto") -> str:
    """A scheduler at the first site, and single-threaded workers at each in turn. Returns the scheduler file."""
    file = stage.scratch / "scheduler.json"
    start(stage, sites[0].dask("scheduler", "--port", "0", "--scheduler-file", str(file)), file)
    options = ["--scheduler-file", str(file), "--nthreads", "1", "--no-nanny", "--memory-limit", memory]
    for index in range(workers):
        pid_file = stage.scratch / f"worker-{index}.pid"
        start(stage, sites[index % len(sites)].dask("worker", *options, "--pid-file", str(pid_file)), pid_file)
    return str(file)


def object_store(stage: Stage, data: Data, latency: float) -> tuple[str, dict[str, str]]:
    """Serve the data as an S3 bucket. Returns its URL, and the environment that points to it."""
    port = stage.scratch / "s3.port"
    start(stage, python("benchmarks.programs.slow_bucket", data.path, latency, port), port)
    return "s3://bucket/predictions", {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port.read_text()}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_ACCESS_KEY_ID": "benchmark",
        "AWS_SECRET_ACCESS_KEY": "benchmark",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
