"""Fill numba's cache by running each kind of evaluation once, so that a new container compiles only rare kernels."""

import csv
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.linear_model import LogisticRegression, Ridge

import daskeval

FEW_ROWS = 2_000
MANY_ROWS = 1_200_000  # past a million scores they are binned, by other kernels

JOBS: list[dict[str, Any]] = [
    {"label": "clicked", "score": "p"},
    {"label": "clicked", "score": "p", "exact": True, "metric": ["roc_auc", "ece", "best_f1", "recall_at_fpr@0.01"]},
    {"label": "clicked", "score": "logit", "logits": True},
    {"label": "clicked", "score": "crowded", "exact": True},
    {"label": "topic", "score": "class_*"},
    {"label": "topic", "score": "class_*", "logits": True, "metric": ["log_loss"]},
    {"label": "topic", "score": "class_*", "exact": True, "metric": ["roc_auc_ovo", "top_k_accuracy@2"]},
    {"label": "topic", "prediction": "guess"},
    {"label": "logit", "prediction": "p"},
    {"label": "logit", "prediction": "p", "exact": True, "metric": ["median_ae", "pinball@0.9", "mape"]},
]
VARIANTS: list[dict[str, Any]] = [
    {},
    {"weight": "weight"},
    {"by": ["country"]},
    {"by": ["country,topic", "p:0.5"], "weight": "weight"},
    {"intervals": True},
    {"by": ["country"], "unit": "name", "weight": "weight"},
]
QUERY_JOBS = [
    {"label": "clicked", "score": "p", "query": query, "by": by}
    for query in ("user", "name")
    for by in ([], ["country"])
]


def write_predictions(folder: Path, rows: int, dtype: str) -> Path:
    random = np.random.default_rng(0)
    user, logit = random.integers(0, rows // 20, rows), random.normal(size=rows)
    p, classes = 1 / (1 + np.exp(-logit)), random.dirichlet([1, 1, 1], rows)
    numbers = {"p": p, "logit": logit, "weight": random.random(rows)} | {f"class_{i}": classes[:, i] for i in range(3)}
    numbers["crowded"] = np.where(user % 2, p, 0.3 + p * 1e-6)  # these are binned again, more finely
    table = pa.table(
        {name: values.astype(dtype) for name, values in numbers.items()}
        | {"clicked": random.random(rows) < p, "topic": random.integers(0, 3, rows), "guess": classes.argmax(axis=1)}
        | {"user": user, "name": np.char.add("u", user.astype(str)), "country": np.array(["DE", "US"])[user % 2]}
    )
    for part in range(2):  # two folders, so that summaries are merged
        (folder / str(part)).mkdir(exist_ok=True)
        pq.write_table(table.slice(part * rows // 2, rows // 2), folder / f"{part}/predictions.parquet")
    return folder


def read_text_files(predictions: Path) -> None:
    frame = pq.read_table(predictions).to_pandas()
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(f"{folder}/plain.csv", index=False)
        frame.to_csv(f"{folder}/quoted.csv", index=False, quoting=csv.QUOTE_ALL)
        frame.to_json(f"{folder}/records.jsonl", orient="records", lines=True)
        daskeval.evaluate(folder, label="clicked", score="p", by=["country"], unit="name")


def cross_validate(predictions: Path) -> None:
    models = [("clicked", LogisticRegression()), ("topic", LogisticRegression()), ("logit", Ridge())]
    for (label, model), weight in product(models, (None, "weight")):
        daskeval.cross_validate(model, predictions, label=label, feature=["p", "class_0"], weight=weight)


def main() -> None:
    jobs = [job | variant for job, variant in product(JOBS, VARIANTS)] + QUERY_JOBS
    with tempfile.TemporaryDirectory() as folder:
        for rows, dtype in product((FEW_ROWS, MANY_ROWS), ("float32", "float64")):
            predictions = write_predictions(Path(folder), rows, dtype)
            for job in jobs:
                daskeval.evaluate(predictions, **job)
            if rows == FEW_ROWS:
                read_text_files(predictions)
                cross_validate(predictions)


if __name__ == "__main__":
    main()
