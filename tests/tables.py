"""Sample predictions, and ways to lay them out as files."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit, softmax

BINARY = {"label": "y", "score": "s"}
CLASSES = ["ant", "bee", "cat", "dog"]
MULTICLASS = {"label": "y", "score": "p_*"}
MULTILABEL = {"label": "y_*", "score": "p_*"}
REGRESSION = {"label": "y", "prediction": "p"}


def binary(rows=400, seed=0, decimals=2):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    score = expit(z + rng.normal(0, 0.5, rows))
    return {"y": (rng.random(rows) < expit(2 * z - 0.5)).astype(int), "s": score.round(decimals), **_extras(rng, rows)}


def multiclass(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.choice(len(CLASSES), rows, p=[0.4, 0.3, 0.2, 0.1])
    scores = softmax((rng.normal(size=(rows, len(CLASSES))) + np.eye(len(CLASSES))[label]).round(1), axis=1)
    columns = {f"p_{name}": scores[:, at] for at, name in enumerate(CLASSES)}
    return {"y": np.array(CLASSES)[label], **columns, **_extras(rng, rows)}


def multilabel(rows=400, seed=0):
    """Scores have ties, and are in another order than the labels. Some rows have all labels, and some none."""
    rng = np.random.default_rng(seed)
    true = rng.random((len(CLASSES), rows)) < np.array([[0.6], [0.5], [0.4], [0.2]])
    scores = expit(rng.normal(size=true.shape) + 2 * true - 1).round(1)
    labels = {f"y_{name}": each * 1 for name, each in zip(CLASSES, true, strict=True)}
    return labels | {f"p_{name}": scores[CLASSES.index(name)] for name in reversed(CLASSES)} | _extras(rng, rows)


def regression(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.lognormal(1, 0.5, rows)
    return {"y": label, "p": label * rng.lognormal(0.1, 0.2, rows), **_extras(rng, rows)}


def _extras(rng, rows):
    return {"w": rng.gamma(1, 2, rows), "n": rng.integers(0, 4, rows), "g": rng.choice(["a", "b", "c"], rows)}


def take(table, rows):
    return {name: np.asarray(column)[rows] for name, column in table.items()}


def write(folder, *tables):
    """Each table in a folder of its own, so that each is a task of its own."""
    for at, table in enumerate(tables):
        (folder / f"{at:03}").mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table), folder / f"{at:03}" / "part.parquet")
    return folder


def partition(folder, table, parts=5, seed=0):
    """At random cuts, with an empty part and a one-row part among them."""
    rows = len(next(iter(table.values())))
    cuts = np.sort([0, 0, 1, rows, *np.random.default_rng(seed).integers(0, rows, parts - 1)])
    return write(folder, *(take(table, slice(*cuts[at : at + 2])) for at in range(len(cuts) - 1)))


def values(result):
    rows = result.to_dict()["metrics"]
    return {(row["metric"], *row["slice"].values(), row["class"], row["output"]): row["value"] for row in rows}
