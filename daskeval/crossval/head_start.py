"""Uses the time in which scikit-learn is being imported to get helper processes ready. It imports nothing heavy."""

import os
import sys
from contextlib import AbstractContextManager, suppress
from functools import partial
from importlib import import_module

from daskeval.execution.local import LocalExecutor
from daskeval.execution.processes import standing_by
from daskeval.options.crossval import CrossvalSpec

_MOST = 3  # more are started once the search proves long
_STREAMED = ("LinearRegression", "Ridge", "Lasso", "ElasticNet")  # on threads


def head_start(spec: CrossvalSpec) -> AbstractContextManager[None]:
    remote = (spec.client, spec.cluster, spec.scheduler, spec.scheduler_file, os.environ.get("DASK_SCHEDULER_ADDRESS"))
    is_of_use = "sklearn" not in sys.modules and not any(remote) and not str(spec.estimator[-1]).endswith(_STREAMED)
    modules = [path.rpartition(".")[0] for path in map(str, spec.estimator) if path.startswith("sklearn.")]
    return standing_by(min(LocalExecutor(spec).cores - 1, _MOST) if is_of_use else 0, partial(_warm_up, modules))


def _warm_up(modules: list[str]) -> None:
    with suppress(ImportError):  # the search itself says what is misspelt
        for module in ["daskeval.crossval.plain.workbench", *modules]:
            import_module(module)
