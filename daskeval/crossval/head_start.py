"""Uses the time in which scikit-learn is being imported to get helper processes ready. It imports nothing heavy."""

import os
import sys
from contextlib import AbstractContextManager

from daskeval.execution.local import LocalExecutor
from daskeval.execution.processes import standing_by
from daskeval.options.crossval import CrossvalSpec

_MOST = 3  # more are started once the search proves long
_STREAMED = ("LinearRegression", "Ridge", "Lasso", "ElasticNet")  # on threads


def head_start(spec: CrossvalSpec) -> AbstractContextManager[None]:
    remote = (spec.client, spec.cluster, spec.scheduler, spec.scheduler_file, os.environ.get("DASK_SCHEDULER_ADDRESS"))
    is_of_use = "sklearn" not in sys.modules and not any(remote) and not str(spec.estimator[-1]).endswith(_STREAMED)
    return standing_by(min(LocalExecutor(spec).cores - 1, _MOST) if is_of_use else 0, f"{__name__}:warm_up")


def warm_up() -> None:
    import numpy as np

    import daskeval.crossval.plain.workbench  # noqa: F401
    from daskeval.evaluation.scoring import Scorer

    Scorer(["mse"])(np.zeros(1), np.zeros(1))  # loading the first kernel is what takes time
