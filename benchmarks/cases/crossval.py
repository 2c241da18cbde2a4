"""Cross-validation, against GridSearchCV(n_jobs=-1) and dask-ml on the same folds."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.case import DASKEVAL, Case, Program, Race, Stage, python
from benchmarks.contenders import decoder, flags
from benchmarks.datasets import Data
from benchmarks.peers.crossval import Search
from benchmarks.targets import faster, memory_under

GRIDS = ("dask-ml", "GridSearchCV")


def linear(random: np.random.Generator, rows: int, features: int) -> pa.Table:
    """Correlated features, of which every other one matters."""
    slopes = np.random.default_rng(0).normal(size=features) * (np.arange(features) % 2)
    lines = random.normal(size=(features, rows)) + 0.5 * random.normal(size=rows)
    label = slopes @ lines + random.normal(0, 3, rows)
    return pa.table({f"x{index}": line for index, line in enumerate(lines)} | {"y": label})


def two_classes(random: np.random.Generator, rows: int, features: int) -> pa.Table:
    table = linear(random, rows, features)
    is_positive = table["y"].to_numpy() + 2 * table["x0"].to_numpy() * table["x2"].to_numpy() > 1
    return table.set_column(features, "y", pa.array(is_positive.astype(np.int64)))


def iris(_random: np.random.Generator, _rows: int) -> pa.Table:
    from sklearn.datasets import load_iris

    features, label = load_iris(return_X_y=True)
    return pa.table({f"x{index}": line for index, line in enumerate(features.T)} | {"y": label})


def means(stdout: str) -> dict[str, Any]:
    result = json.loads(stdout)
    candidates = enumerate(result["candidates"])
    found = {f"{name} {i}": own["mean"] for i, candidate in candidates for name, own in candidate["metrics"].items()}
    return {"answers": found | {"features": len(result["features"])}}


def race(data: Data, search: Search, peers: Sequence[str] = GRIDS, **options: Any) -> Race:
    grid = [f"{name}={','.join(map(repr, values))}" for name, values in search.grid.items()]
    options |= {"label": "y", "estimator": search.steps, "param": grid, "metric": search.metrics, "format": "json"}
    return Race(
        data.rows,
        Program("daskeval", [DASKEVAL, "cv", search.path, *flags(options)], means),
        [Program(peer, python("benchmarks.peers.crossval", peer, json.dumps(asdict(search)))) for peer in peers],
    )


def regularised(stage: Stage, model: str, alphas: np.ndarray, tolerance: float) -> Race:
    data = stage.data(linear, 1_000_000, file_rows=250_000, features=50)
    search = Search(str(data.path), [f"sklearn.linear_model.{model}"], {"alpha": alphas.tolist()}, ["mse"])
    peers = [*GRIDS, f"{model}CV"]
    return replace(race(data, search, peers), every_peer_finishes=True, tolerance=lambda _: tolerance)


def ridge(stage: Stage) -> Race:
    return regularised(stage, "Ridge", np.logspace(-2, 6, 20), 1e-9)


def lasso(stage: Stage) -> Race:
    return regularised(stage, "Lasso", np.logspace(-4, 0, 20), 1e-3)  # LassoCV starts each alpha from the last


def ridge_beyond_memory(stage: Stage) -> Race:
    data = stage.data(linear, 100_000_000, file_rows=1_000_000, distinct=5_000_000, features=20)
    search = Search(str(data.path), ["sklearn.linear_model.Ridge"], {"alpha": [0.1, 10, 1e3, 1e5, 1e7]}, ["mse"])
    return replace(race(data, search, [], split="hash"), decode=decoder(data))


def pipeline(stage: Stage, train_scores: bool = False) -> Race:
    data = stage.data(two_classes, 200_000, file_rows=50_000, features=50)
    steps = ["preprocessing.StandardScaler", "decomposition.PCA", "linear_model.LogisticRegression"]
    grid = {"pca__n_components": [20, 40], "logisticregression__C": [0.001, 0.01, 0.1, 1, 10]}
    metrics = ["roc_auc", "accuracy", "f1", "log_loss", "average_precision"]
    search = Search(str(data.path), [f"sklearn.{step}" for step in steps], grid, metrics, train_scores)
    return replace(race(data, search), tolerance=lambda _: 1e-4)  # rounding moves where L-BFGS stops


def classifier(stage: Stage, rows: int, model: str, grid: dict[str, list[Any]], **more: Any) -> Race:
    data = stage.data(two_classes, rows, features=20)
    return race(data, Search(str(data.path), [f"sklearn.{model}"], grid, ["accuracy"], **more))


def forest(stage: Stage) -> Race:
    grid = {"n_estimators": [25, 50, 75, 100], "max_depth": [4, 8]}
    return classifier(stage, 10_000, "ensemble.RandomForestClassifier", grid)


def boosting(stage: Stage) -> Race:
    grid = {"max_iter": [50, 100, 150, 200], "learning_rate": [0.02, 0.1], "early_stopping": [False]}
    return classifier(stage, 20_000, "ensemble.HistGradientBoostingClassifier", grid)


def trees(stage: Stage) -> Race:
    return classifier(stage, 40_000, "tree.DecisionTreeClassifier", {"max_depth": [2, 4, 6, 8, 10, 12]})


def kernels(stage: Stage) -> Race:
    return classifier(stage, 5_000, "svm.SVC", {"C": [0.1, 1, 10], "gamma": [0.01, 0.1]}, train_scores=True)


def small(stage: Stage) -> Race:
    data = stage.data(iris, 150)
    grid = {"C": [0.1, 1, 10, 100], "kernel": ["linear", "rbf"]}
    return race(data, Search(str(data.path), ["sklearn.svm.SVC"], grid, ["accuracy"]))


def dropped_in(stage: Stage, command: Callable[[Stage], Race]) -> Race:
    """Race GridSearchCV(n_jobs=-1) against the same program with its import changed."""
    race = command(stage)
    [peer] = [peer for peer in race.peers if peer.name == "GridSearchCV"]
    argv = ["drop-in" if word == peer.name else word for word in peer.argv]
    return replace(race, ours=Program("daskeval", argv), peers=[peer])


def drop_in(name: str, title: str, command: Callable[[Stage], Race], times: float) -> Case:
    title = f"`daskeval.model_selection.GridSearchCV`: {title}"
    return Case(f"drop-in-{name}", title, partial(dropped_in, command=command), [faster(times)])


CASES = [
    Case("cv-ridge", "Ridge, 20 alphas x 5 folds, 50 features", ridge, [faster(8, *GRIDS), faster(1, "RidgeCV")]),
    Case("cv-lasso", "Lasso, 20 alphas x 5 folds, 50 features", lasso, [faster(8, *GRIDS), faster(1, "LassoCV")]),
    Case("cv-hash", "Ridge, 5 alphas, 20 features, `--split hash`", ridge_beyond_memory, [memory_under(1000)]),
    Case("cv-pipeline", "Scaler, PCA, logistic; 10 x 5 fits, 50 features, 5 metrics", pipeline, [faster(2.5)]),
    Case(
        "cv-pipeline-train",
        "The same, and the peers score training rows too, as `cv` always does",
        partial(pipeline, train_scores=True),
        [faster(2.5)],
    ),
    Case("cv-forest", "A random forest, 4 sizes x 2 depths", forest, [faster(1.5)]),
    Case("cv-boosting", "Gradient boosting, 4 sizes x 2 learning rates", boosting, [faster(1.5)]),
    Case("cv-trees", "Nothing to share: 6 decision trees", trees, [faster(1)]),
    Case("cv-kernels", "Nothing to share: 6 SVMs, and the peers score training rows too", kernels, [faster(1)]),
    Case("cv-iris", "Iris: 8 SVMs", small, [faster(1)]),
    drop_in("ridge", "the Ridge grid", ridge, 8),
    drop_in("pipeline", "the pipeline's grid", pipeline, 2),
    drop_in("forest", "the forest's grid", forest, 2),
    drop_in("trees", "the decision trees", trees, 1),
    drop_in("kernels", "the SVMs", kernels, 1),
    drop_in("iris", "iris", small, 1),
]
