"""The same search by a peer or by our drop-in: `python -m benchmarks.peers.crossval PEER SEARCH_AS_JSON`."""

import json
import pkgutil
import sys
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

SCORERS = {"mse": "neg_mean_squared_error", "log_loss": "neg_log_loss"}


@dataclass(frozen=True)
class Search:
    """Five shuffled folds, and no refit. A peer scores the training rows only if `train_scores` says so."""

    path: str
    steps: list[str]
    grid: dict[str, list[Any]]
    metrics: list[str]
    train_scores: bool = False

    def estimator(self) -> Any:
        from sklearn.pipeline import make_pipeline

        steps = [pkgutil.resolve_name(step)() for step in self.steps]
        for step in steps:
            if "random_state" in step.get_params():
                step.set_params(random_state=0)
        return make_pipeline(*steps) if steps[1:] else steps[0]

    def rows(self) -> tuple[Any, Any]:
        import numpy as np
        import pyarrow.parquet as pq

        files = [pq.ParquetFile(path) for path in sorted(Path(self.path).glob("*.parquet"))]
        features = np.empty((sum(file.metadata.num_rows for file in files), len(files[0].schema_arrow) - 1))
        labels = []
        start = 0
        for batch in chain.from_iterable(file.iter_batches(batch_size=4096) for file in files):
            features[start : start + len(batch)] = batch.drop_columns("y").to_tensor()
            labels.append(batch["y"].to_numpy())
            start += len(batch)
        return features, np.concatenate(labels)

    def folds(self) -> Any:
        from sklearn.model_selection import KFold, StratifiedKFold

        return (KFold if self.metrics == ["mse"] else StratifiedKFold)(5, shuffle=True, random_state=0)


def grid_search(search: Search, kind: type, **settings: Any) -> dict[str, float]:
    scoring = {name: SCORERS.get(name, name) for name in search.metrics}
    settings |= {"scoring": scoring, "cv": search.folds(), "refit": False, "return_train_score": search.train_scores}
    results = kind(search.estimator(), search.grid, n_jobs=-1, **settings).fit(*search.rows()).cv_results_
    return {f"{name} {i}": abs(mean) for name in scoring for i, mean in enumerate(results[f"mean_test_{name}"])}


def answers(peer: str, search: Search) -> dict[str, float]:
    if peer == "GridSearchCV":
        from sklearn.model_selection import GridSearchCV

        return grid_search(search, GridSearchCV)
    if peer == "drop-in":
        from daskeval.model_selection import GridSearchCV

        return grid_search(search, GridSearchCV)
    if peer == "dask-ml":
        from dask_ml.model_selection import GridSearchCV
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):  # its threads already fill the cores
            return grid_search(search, GridSearchCV, iid=False)

    from sklearn.linear_model import LassoCV, RidgeCV

    alphas = search.grid["alpha"]
    if peer == "RidgeCV":  # leave-one-out is its fastest form, so its scores are not comparable
        return {"features": RidgeCV(alphas).fit(*search.rows()).n_features_in_}
    fitted = LassoCV(alphas=alphas, cv=search.folds(), n_jobs=-1).fit(*search.rows())
    return {f"mse {alphas.index(a)}": mse for a, mse in zip(fitted.alphas_, fitted.mse_path_.mean(1), strict=True)}


if __name__ == "__main__":
    print(json.dumps({"answers": answers(sys.argv[1], Search(**json.loads(sys.argv[2])))}))
