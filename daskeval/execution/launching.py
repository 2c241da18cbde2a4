"""Starts a cluster of any Dask class for one run, and always closes it.

Whoever reaches a scheduler can run code on it, so one in this process listens on loopback unless told otherwise.
"""

import logging
import os
import pkgutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from distributed import LocalCluster, Security, SpecCluster, Status

from daskeval.errors import InputError, RunError, suggestion

_KEYS = ("class", "workers", "options")
_LOOPBACK = "127.0.0.1"
_ANY_LOOPBACK_PORT = f"{_LOOPBACK}:0"
_QUEUE_LOOK_SECONDS = 5
_SQUEUE_TIMEOUT_SECONDS = 60


class LaunchedCluster:
    """A cluster that was started for this run, and what is known of the workers that have yet to come."""

    def __init__(self, cluster: Any) -> None:
        self.cluster = cluster
        self._has_pending_jobs = True
        self._next_queue_look = time.monotonic()

    @property
    def advice(self) -> str:
        """This is what to do when no worker comes."""
        if _is_jobqueue(type(self.cluster)) and f"//{_LOOPBACK}:" in self.cluster.scheduler_address:
            return (
                "Look at its jobs' logs. Jobs on other machines cannot reach a scheduler on loopback: "
                'name the network to use in the [cluster] options, as in interface = "eth0".'
            )
        return "Look at its workers' logs, or raise --wait."

    def is_queued(self, had_workers: bool) -> bool:
        """Tell whether workers are still waiting their turn. Where there is no queue to ask, only the first may be."""
        if isinstance(self.cluster, LocalCluster):
            return False
        if not _is_jobqueue(type(self.cluster)) or self.cluster.job_cls.config_name != "slurm":
            return not had_workers
        if time.monotonic() >= self._next_queue_look:
            jobs = [job.job_id for job in list(self.cluster.workers.values()) if job.job_id]
            self._has_pending_jobs = bool(jobs) and _is_any_pending(jobs)
            self._next_queue_look = time.monotonic() + _QUEUE_LOOK_SECONDS
        return self._has_pending_jobs


@contextmanager
def launch(description: Any) -> Iterator[LaunchedCluster]:
    """Start the cluster that a `[cluster]` table describes."""
    cluster_class, workers, options = _checked(description)
    with _environment_kept(), ExitStack() as cleanup:
        with _start_errors(cluster_class):
            if issubclass(cluster_class, LocalCluster):
                options = _local_options(options, workers)
            elif _is_jobqueue(cluster_class):
                options = _jobqueue_options(cluster_class, options, cleanup)
            cluster = cluster_class(**options)
            cleanup.callback(_close, cluster)
            if workers:
                _scale(cluster, workers)
        yield LaunchedCluster(cluster)


def _checked(description: Any) -> tuple[type, int | None, dict[str, Any]]:
    """Return the class, the number of workers and the options."""
    if not isinstance(description, Mapping) or "class" not in description:
        raise InputError('[cluster] needs a class, as in class = "distributed.LocalCluster".')
    for key in description:
        if key not in _KEYS:
            raise InputError(f"[cluster] has no key {key!r}. {suggestion(key, _KEYS)}")
    workers = description.get("workers")
    if workers is not None and (type(workers) is not int or workers < 1):
        raise InputError(f"[cluster] workers takes a whole number of at least 1, not {workers!r}.")
    options = description.get("options") or {}
    if not isinstance(options, Mapping):
        raise InputError("[cluster] options takes a table, as in options = { cores = 8 }.")
    cluster_class = _loaded_class(description["class"])
    if workers is None and _is_jobqueue(cluster_class) and not options.get("n_workers"):
        raise InputError("[cluster] needs workers, the number of worker processes to ask for.")
    return cluster_class, workers, dict(options)


def _loaded_class(given: Any) -> type:
    try:
        found = pkgutil.resolve_name(given) if isinstance(given, str) else given
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load the cluster class {given!r}: {error}. Check its name and package.") from error
    if not isinstance(found, type) or not hasattr(found, "scale"):
        raise InputError(f"{given!r} is not a Dask cluster class.")
    return found


def _is_jobqueue(cluster_class: type) -> bool:
    return any(base.__name__ == "JobQueueCluster" for base in cluster_class.__mro__)


def _local_options(given: dict[str, Any], workers: int | None) -> dict[str, Any]:
    protocol = "tls" if given.get("security") else "tcp"
    options = {"protocol": protocol, "silence_logs": logging.CRITICAL, "dashboard_address": None} | given
    dashboard = {"dashboard_address": given.get("dashboard_address") or _ANY_LOOPBACK_PORT}
    options["scheduler_kwargs"] = dashboard | given.get("scheduler_kwargs", {})
    if workers:
        options["n_workers"] = workers
    return options


def _jobqueue_options(cluster_class: Any, given: dict[str, Any], cleanup: ExitStack) -> dict[str, Any]:
    section = given.get("config_name") or (given.get("job_cls") or cluster_class.job_cls).config_name

    def setting(name: str, default: Any = None) -> Any:
        """Look an option up as dask-jobqueue does, in Dask's configuration too."""
        return given.get(name) or dask.config.get(f"jobqueue.{section}.{name}", None) or default

    scheduler = {"dashboard_address": _ANY_LOOPBACK_PORT} | setting("scheduler_options", {})
    if not setting("interface") and not scheduler.keys() & {"host", "interface"}:
        scheduler["host"] = _LOOPBACK
    worker_arguments = ["--dashboard-address", _ANY_LOOPBACK_PORT, *setting("worker_extra_args", [])]
    options = given | {"scheduler_options": scheduler, "worker_extra_args": worker_arguments}
    if given.get("security") is True:
        options["security"] = cleanup.enter_context(_shared_certificate(setting("shared_temp_directory", ".")))
    return options


@contextmanager
def _shared_certificate(folder: str) -> Iterator[Security]:
    """Make a certificate in a folder that jobs see. dask-jobqueue would leave its key to the garbage collector."""
    made = Security.temporary()
    folder = os.path.expanduser(os.path.expandvars(folder))
    with tempfile.NamedTemporaryFile("w", dir=folder, prefix=".daskeval-", suffix=".pem") as file:
        file.write(made.tls_client_cert + made.tls_client_key)
        file.flush()
        settings = [f"tls_{role}_{part}" for role in ("scheduler", "worker", "client") for part in ("cert", "key")]
        yield Security(require_encryption=True, tls_ca_file=file.name, **dict.fromkeys(settings, file.name))


def _scale(cluster: Any, workers: int) -> None:
    async def submit() -> None:  # on its own, `scale` submits in the background, and only logs a refused job
        cluster.scale(workers)
        await cluster

    if isinstance(cluster, SpecCluster):
        cluster.sync(submit)
    else:
        cluster.scale(workers)


def _close(cluster: Any) -> None:
    if _is_jobqueue(type(cluster)):
        for job in list(cluster.workers.values()):
            job.status = Status.closing  # dask-jobqueue never says so, and Dask then trips over a refused job
    cluster.close()


def _is_any_pending(slurm_jobs: list[str]) -> bool:
    command = ["squeue", "--noheader", "--format=%i", "--states=PENDING,CONFIGURING", f"--jobs={','.join(slurm_jobs)}"]
    try:
        listed = subprocess.run(command, capture_output=True, timeout=_SQUEUE_TIMEOUT_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return bool(listed.stdout.strip())


@contextmanager
def _start_errors(cluster_class: type) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error.__cause__ or error
        if isinstance(cause, TypeError | ValueError):
            raise InputError(f"{cluster_class.__name__} refused the [cluster] options: {cause}") from error
        raise RunError(f"{cluster_class.__name__} did not start: {' '.join(str(cause).split())}") from error


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Restore the variables that LocalCluster sets in this process for its workers, such as thread limits."""
    parent_marks = ["__DASK_PARENT_PID", "DASK_PARENT"]  # Dask's name for it since 2026.3, and before
    names = [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED", *parent_marks]
    before = {name: os.environ.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
