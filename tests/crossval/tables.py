"""Small seeded data sets, and ways to write and read them."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def regression(rows=120, features=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features)) * random.uniform(0.5, 20, features) + random.normal(0, 10, features)
    return X, X @ (random.normal(size=features) / X.std(axis=0)) + random.normal(size=rows)


def classification(rows=120, features=4, classes=2, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    return random.normal(size=(rows, features)) + random.normal(size=(classes, features))[y], y


def columns(X, y, **more):
    return {f"x{index}": line for index, line in enumerate(X.T)} | {"y": y} | more


def write(folder, table, files=3):
    """In folders of their own, so that each file is a partition."""
    table = pa.table(table)
    edges = np.linspace(0, len(table), files + 1).astype(int)
    for index in range(files):
        (folder / f"part{index}").mkdir(parents=True, exist_ok=True)
        pq.write_table(table[edges[index] : edges[index + 1]], folder / f"part{index}" / "rows.parquet")
    return folder


def scores(search, metric, side="test"):
    return np.array([candidate["metrics"][metric][side] for candidate in search.candidates], float)


def fold_scores(peer, name="score", side="test"):
    """A GridSearchCV's scores, by candidate and fold."""
    return np.array([peer.cv_results_[f"split{k}_{side}_{name}"] for k in range(peer.n_splits_)]).T


def untimed(search):
    """All of a result that must not depend on where or when it ran."""
    document = dict(search.to_dict())
    document["candidates"] = [own | {"fit_time": None, "score_time": None} for own in document["candidates"]]
    return document | dict.fromkeys(("created", "seconds", "options", "fits_reused"))
