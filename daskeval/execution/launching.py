"""Starts a cluster of any Dask class for one run, and always closes it."""

import math
import os
import pkgutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import dask
from distributed import LocalCluster, SpecCluster, Status

from daskeval.errors import InputError, RunError, suggestion
from daskeval.execution.progress import silenced

_KEYS = ("class", "workers", "options")
_LOOPBACK = "127.0.0.1"
_ANY_LOOPBACK_PORT = f"{_LOOPBACK}:0"
_QUEUE_LOOK_SECONDS = 5


class Launched:
    def __init__(self, cluster: Any) -> None:
        self.cluster = cluster
        self._queue_seen, self._queue_holds_jobs = -math.inf, True

    @property
    def advice(self) -> str:
        """What to do when no worker comes."""
        if _is_batch(type(self.cluster)) and f"//{_LOOPBACK}:" in self.cluster.scheduler_address:
            return (
                "Look at its jobs' logs. Jobs on other machines cannot reach a scheduler on loopback: "
                'name the network to use in the [cluster] options, as in interface = "eth0".'
            )
        return "Look at its workers' logs, or raise --wait."

    def is_queued(self, had_workers: bool) -> bool:
        """Whether workers are still waiting their turn. Where there is no queue to ask, only the first may be."""
        if isinstance(self.cluster, LocalCluster):
            return False
        if getattr(getattr(self.cluster, "job_cls", None), "config_name", None) != "slurm":
            return not had_workers
        if time.monotonic() - self._queue_seen > _QUEUE_LOOK_SECONDS:
            self._queue_holds_jobs, self._queue_seen = self._slurm_holds_jobs(), time.monotonic()
        return self._queue_holds_jobs

    def _slurm_holds_jobs(self) -> bool:
        jobs = ",".join(job.job_id for job in list(self.cluster.workers.values()) if job.job_id)
        command = ["squeue", "--noheader", "--format=%i", "--states=PENDING,CONFIGURING", f"--jobs={jobs}"]
        try:
            return bool(jobs and subprocess.run(command, capture_output=True, timeout=60, check=False).stdout.strip())
        except (OSError, subprocess.TimeoutExpired):
            return False


@contextmanager
def launch(description: Any) -> Iterator[Launched]:
    kind, workers, options = _checked(description)
    with _environment_kept(), silenced("tornado.application"), ExitStack() as stack:
        with _start_errors(kind):
            cluster = kind(**_private(kind, workers, options))
            stack.callback(_close, cluster)
            _scale(cluster, workers)
        yield Launched(cluster)


def _checked(description: Any) -> tuple[Any, int | None, dict[str, Any]]:
    if not isinstance(description, Mapping) or "class" not in description:
        raise InputError('[cluster] needs a class, as in class = "distributed.LocalCluster".')
    for key in description:
        if key not in _KEYS:
            raise InputError(f"[cluster] has no key {key!r}. {suggestion(key, _KEYS)}")
    kind, workers, options = description["class"], description.get("workers"), description.get("options") or {}
    if workers is not None and (type(workers) is not int or workers < 1):
        raise InputError(f"[cluster] workers takes a whole number of at least 1, not {workers!r}.")
    if not isinstance(options, Mapping):
        raise InputError("[cluster] options takes a table, as in options = { cores = 8 }.")
    if isinstance(kind, str):
        try:
            kind = pkgutil.resolve_name(kind)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Cannot load the cluster class {kind!r}: {error}. Check its name and package.") from error
    if not isinstance(kind, type) or not hasattr(kind, "scale"):
        raise InputError(f"{description['class']!r} is not a Dask cluster class.")
    if workers is None and _is_batch(kind) and not options.get("n_workers"):
        raise InputError("[cluster] needs workers, the number of worker processes to ask for.")
    return kind, workers, dict(options)


def _is_batch(kind: type) -> bool:
    """Whether it is one of dask-jobqueue's, whose scheduler runs in this process."""
    return any(base.__name__ == "JobQueueCluster" for base in kind.__mro__)


def _private(kind: Any, workers: int | None, options: dict[str, Any]) -> dict[str, Any]:
    """The options, with loopback wherever they name no address. Whoever reaches a scheduler can run code on it."""
    if issubclass(kind, LocalCluster):
        defaults = {"protocol": "tls" if options.get("security") else "tcp", "silence_logs": 50}
        scheduler = {"dashboard_address": options.get("dashboard_address") or _ANY_LOOPBACK_PORT}
        return {
            **defaults,
            "dashboard_address": None,
            **options,
            **({"n_workers": workers} if workers else {}),
            "scheduler_kwargs": scheduler | options.get("scheduler_kwargs", {}),
        }
    if not _is_batch(kind):
        return options
    setting = partial(_setting, kind, options)
    scheduler = {"dashboard_address": _ANY_LOOPBACK_PORT} | setting("scheduler_options", {})
    if not setting("interface") and not scheduler.keys() & {"host", "interface"}:
        scheduler["host"] = _LOOPBACK
    arguments = ["--dashboard-address", _ANY_LOOPBACK_PORT, *setting("worker_extra_args", [])]
    shared = setting("shared_temp_directory", os.getcwd())  # its default, which it warns about unless it is given
    return options | {"scheduler_options": scheduler, "worker_extra_args": arguments, "shared_temp_directory": shared}


def _setting(kind: Any, options: dict[str, Any], name: str, default: Any = None) -> Any:
    """An option of a dask-jobqueue class, which may also come from Dask's configuration."""
    section = options.get("config_name") or (options.get("job_cls") or kind.job_cls).config_name
    return options.get(name) or dask.config.get(f"jobqueue.{section}.{name}", None) or default


def _scale(cluster: Any, workers: int | None) -> None:
    async def submit() -> None:  # on its own, `scale` submits in the background, and only logs a refused job
        cluster.scale(workers)
        await cluster

    if workers and isinstance(cluster, SpecCluster):
        cluster.sync(submit)
    elif workers:
        cluster.scale(workers)


def _close(cluster: Any) -> None:
    if _is_batch(type(cluster)):
        for job in list(cluster.workers.values()):
            job.status = Status.closing  # dask-jobqueue never says so, and Dask then trips over a refused job
        for part in ("ca_file", "cert", "key"):  # it leaves these files, a private key too, to the garbage collector
            if file := getattr(cluster, f"_job_{part}", None):
                file.close()
    cluster.close()


@contextmanager
def _start_errors(kind: type) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error.__cause__ or error
        if isinstance(cause, TypeError | ValueError):
            raise InputError(f"{kind.__name__} refused the [cluster] options: {cause}") from error
        raise RunError(f"{kind.__name__} did not start: {' '.join(str(cause).split())}") from error


@contextmanager
def _environment_kept() -> Iterator[None]:
    """To pass thread limits to its workers, LocalCluster sets them in this process, and leaves them set."""
    names = [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]
    before = {name: os.environ.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
