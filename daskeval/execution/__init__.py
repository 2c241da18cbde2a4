"""Runs plain callables over items, on local threads or on a Dask cluster. Nothing else imports Dask."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from daskeval.execution.executor import Executor
from daskeval.execution.local import LocalExecutor
from daskeval.execution.shards import Chunk, Shard
from daskeval.execution.tasks import check_cancelled
from daskeval.options.running import RunSpec

__all__ = ["Chunk", "Executor", "Shard", "check_cancelled", "open_executor"]


@contextmanager
def open_executor(spec: RunSpec, locations: Sequence[str] = (), packages: Sequence[str] = ()) -> Iterator[Executor]:
    """Local threads, or the cluster that the spec names.

    A cluster's workers must see `locations`, and have this process's versions of daskeval and `packages`.
    """
    named = (spec.client, spec.cluster, spec.scheduler, spec.scheduler_file)
    if all(way is None for way in named) and not os.environ.get("DASK_SCHEDULER_ADDRESS"):
        yield LocalExecutor(spec)
        return

    from daskeval.execution.cluster import open_cluster

    with open_cluster(spec, locations, packages) as executor:
        yield executor
