"""Run one process, and measure its time and peak memory."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parent.parent
KERNELS = ROOT / "benchmarks" / "data" / "kernels"
MB = 1e6
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
SPARE_MB = 1500  # what the rest of the machine must be left with

# Programs reach loopback only: no cloud metadata look-ups, and no cluster of the developer's.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "DASK_"))}
ENVIRONMENT |= {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
ENVIRONMENT["NUMBA_CACHE_DIR"] = str(KERNELS)
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    status: int
    stopped: str | None


class _Watch(threading.Thread):
    """Samples the memory of a process and its children, and ends them at a limit."""

    def __init__(self, pid: int, seconds: float, memory_mb: float) -> None:
        super().__init__()
        self.process, self.deadline, self.memory_mb = psutil.Process(pid), time.monotonic() + seconds, memory_mb
        self.finished = threading.Event()
        self.peak_mb = 0.0
        self.stopped: str | None = None

    def run(self) -> None:
        while not self.stopped and not self.finished.wait(0.1):
            with suppress(psutil.Error):
                family = [self.process, *self.process.children(recursive=True)]
                self.peak_mb = max(self.peak_mb, sum(member.memory_info().rss for member in family) / MB)
            if self.peak_mb > self.memory_mb or psutil.virtual_memory().available < SPARE_MB * MB:
                self.stopped = "out of memory"
            elif time.monotonic() > self.deadline:
                self.stopped = "out of time"
        # The program leads a process group of its own, so this also ends any children that it left behind.
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


def measure(argv: Sequence[str], env: Mapping[str, str], logs: Path, seconds: float, memory_mb: float) -> Run:
    """Call this in a small process: a child's peak memory starts at its parent's."""
    with (logs / "stdout").open("wb") as stdout, (logs / "stderr").open("wb") as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(
            argv,
            env={**ENVIRONMENT, "TMPDIR": str(logs), **env},
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    watch = _Watch(child.pid, seconds, memory_mb)
    watch.start()
    try:
        _, status, usage = os.wait4(child.pid, 0)
        elapsed = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
    finally:
        watch.finished.set()
        watch.join()
    peak_mb = max(watch.peak_mb, usage.ru_maxrss * MAXRSS_BYTES / MB)
    return Run(elapsed, usage.ru_utime + usage.ru_stime, peak_mb, child.returncode, watch.stopped)
