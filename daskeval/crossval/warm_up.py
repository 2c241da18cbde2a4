"""Has worker processes import scikit-learn while this one does, which takes each of them seconds."""

import os
import sys
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module

from daskeval.execution.local import LocalExecutor
from daskeval.execution.processes import spare_workers
from daskeval.options.crossval import CrossvalSpec

_MAX_WARM_WORKERS = 3  # more are started once the search proves long
_FITTED_ON_THREADS = ("LinearRegression", "Ridge", "Lasso", "ElasticNet")


def warm_workers(spec: CrossvalSpec) -> AbstractContextManager[None]:
    """Start workers, if this process has yet to import scikit-learn and is likely to need them."""
    paths = [item for item in spec.estimator if isinstance(item, str)]
    clusters = (spec.client, spec.cluster, spec.scheduler, spec.scheduler_file, os.getenv("DASK_SCHEDULER_ADDRESS"))
    is_of_use = paths and "sklearn" not in sys.modules and not any(clusters)
    count = 0
    if is_of_use and not paths[-1].endswith(_FITTED_ON_THREADS):
        count = min(LocalExecutor(spec).cores - 1, _MAX_WARM_WORKERS)
    modules = [path.rpartition(".")[0] for path in paths if path.startswith("sklearn.")]
    return spare_workers(count, partial(_import_all, ["daskeval.crossval.fitting.engine", *modules]))


def _import_all(modules: list[str]) -> None:
    for module in modules:
        import_module(module)
