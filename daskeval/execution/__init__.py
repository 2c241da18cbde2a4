"""Runs plain callables over items, on local threads or on a Dask cluster."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from daskeval.chunks import Chunk
from daskeval.errors import InputError
from daskeval.execution.executor import Executor
from daskeval.execution.local import LocalExecutor
from daskeval.execution.shards import Shard
from daskeval.execution.tasks import SENT_ROWS, Call, Kept, check_cancelled, total_size
from daskeval.options.running import RunSpec

__all__ = ["SENT_ROWS", "Call", "Chunk", "Executor", "Kept", "Shard", "check_cancelled", "open_executor", "total_size"]


@contextmanager
def open_executor(
    spec: RunSpec, locations: Sequence[str] = (), packages: Sequence[str] = (), *, use_active_client: bool = False
) -> Iterator[Executor]:
    """Open the cluster that the spec names, or else the one that is in use around the caller, or else local threads.

    A cluster's workers must see `locations`, and have this process's versions of daskeval and `packages`.
    """
    if not _named_clusters(spec) and not _is_in_task():
        spec = _with_ambient_cluster(spec, use_active_client)
    named = _named_clusters(spec)
    if not named:
        yield LocalExecutor(spec)
        return
    if len(named) > 1:
        raise InputError(f"{' and '.join(named)} each name a cluster. Give only one.")

    from daskeval.execution.cluster import open_cluster

    with open_cluster(spec, locations, packages) as executor:
        yield executor


def _named_clusters(spec: RunSpec) -> list[str]:
    ways = {
        "client": spec.client,
        "[cluster]": spec.cluster,
        "--scheduler": spec.scheduler,
        "--scheduler-file": spec.scheduler_file,
    }
    return [name for name, way in ways.items() if way is not None]


def _with_ambient_cluster(spec: RunSpec, use_active_client: bool) -> RunSpec:
    """Name the active client in the spec, or else the scheduler that the environment names."""
    client = _active_client() if use_active_client and spec.workers is None else None
    if client is not None:
        return replace(spec, client=client)
    return replace(spec, scheduler=os.environ.get("DASK_SCHEDULER_ADDRESS") or None)


def _active_client() -> Any:
    """Return the client on which `dask.compute` would run, if there is one."""
    distributed = sys.modules.get("distributed")  # whoever made a client has imported it
    if distributed is None:
        return None
    from dask.base import get_scheduler

    try:
        owner = getattr(get_scheduler(), "__self__", None)  # a client's scheduler is its method `get`
    except RuntimeError:  # the client is asynchronous, or has been closed
        return None
    return owner if isinstance(owner, distributed.Client) else None


def _is_in_task() -> bool:
    """Tell whether a Dask worker is the caller. If it waited for its own cluster, it could wait for ever."""
    distributed = sys.modules.get("distributed")
    if distributed is None:
        return False
    try:
        distributed.get_worker()
    except ValueError:
        return False
    return True
