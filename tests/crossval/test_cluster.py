"""On a cluster, the rows, the shared steps and the predictions are Dask's results. test_processes.py kills a worker."""

import gc
from collections import Counter

import numpy as np
import pytest
import sklearn.model_selection
from distributed import Client, LocalCluster
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from daskeval import Metric, cross_validate, model_selection
from daskeval.crossval.data import training
from daskeval.crossval.fitting.context import FitContext
from daskeval.execution.cluster import ClusterExecutor
from tests.crossval.tables import columns, regression, untimed, write
from tests.execution.steps import until

PIPELINE = make_pipeline(StandardScaler(), PCA(), Ridge())
GRID = {"pca__n_components": [2, 3], "ridge__alpha": [1, 100]}


@pytest.fixture(scope="module")
def client():
    settings = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def calls(monkeypatch):
    """Count the calls of some functions, by name. The workers are threads of this process."""
    counts = Counter()

    def count(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *own, **more: counts.update([name]) or function(*own, **more))

    count(StandardScaler, "fit")
    count(PCA, "fit_transform")
    count(training, "read_batches")
    return counts


def test_files_are_read_once_steps_fitted_once_and_only_the_winners_predictions_return(
    client, calls, tmp_path, monkeypatch
):
    rows = write(tmp_path, columns(*regression()))
    options = {"label": "y", "param": GRID, "folds": 2}
    local = cross_validate(PIPELINE, rows, workers=1, **options)
    calls.clear()
    returned = []
    explained = ClusterExecutor._explained
    monkeypatch.setattr(ClusterExecutor, "_explained", lambda *own: returned.append(explained(*own)) or returned[-1])
    remote = cross_validate(PIPELINE, rows, **options)
    assert calls == {"read_batches": 3, "fit": 2 + 1, "fit_transform": 2 * 2 + 1}
    assert sum("'prediction'" in repr(result) for result in returned) == 1
    assert untimed(remote) == untimed(local) and remote.predictions.equals(local.predictions)

    def is_freed():
        gc.collect()
        return not client.cluster.scheduler.tasks and not any(type(own) is FitContext for own in gc.get_objects())

    until(is_freed)


def test_a_scorer_a_python_metric_and_a_splitter_travel_with_the_fits(client, tmp_path):
    rows = write(tmp_path / "rows", columns(*regression()))
    bias = Metric("bias", lambda rows: {"error": rows["prediction"] - rows["label"]}, lambda sums: sums["error"])
    options = {"label": "y", "metric": [{"own": get_scorer("r2")}, bias], "split": sklearn.model_selection.KFold(2)}
    model = GradientBoostingRegressor(n_estimators=3, random_state=0)
    remote = cross_validate(model, rows, early_stopping=0.2, **options)
    assert untimed(remote) == untimed(cross_validate(model, rows, early_stopping=0.2, workers=1, **options))


def test_the_other_options_give_the_local_result(client, tmp_path):
    """The function fails on an array, so its shared step does, and each fit goes on to try a DataFrame."""
    X, y = regression()
    rows = write(tmp_path / "rows", columns(X, y))
    steps = [FunctionTransformer(lambda frame: frame[["x0", "x1"]]), Ridge()]
    options = {"label": "y", "param": "ridge__alpha=1,100", "folds": 2, "outer_folds": 2}
    options |= {"metric": ["mse", "big = avg(model.prediction > x0)"], "fit_params": {"sample_weight": abs(y)}}
    remote = cross_validate(steps, rows, cache=tmp_path / "cache", **options)
    assert untimed(remote) == untimed(cross_validate(steps, rows, workers=1, **options))


def test_the_drop_in_uses_the_active_client_even_when_nested(client, calls):
    X, y = regression()
    tasks_before = client.cluster.scheduler.n_tasks
    search = model_selection.GridSearchCV(PIPELINE, GRID, cv=2).fit(X, y)
    assert client.cluster.scheduler.n_tasks > tasks_before + 8 and calls["fit"] == 2 + 1
    nested = model_selection.cross_val_score(search, X, y, cv=2)
    peer = sklearn.model_selection.GridSearchCV(PIPELINE, GRID, cv=2)
    np.testing.assert_allclose(nested, sklearn.model_selection.cross_val_score(peer, X, y, cv=2))
