"""Compare a search's standard error with the true spread of its mean: `python -m benchmarks.selection [DATA_SETS]`."""

import math
import sys
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

import daskeval

ROWS = 200
SLOPES = np.array([1.0, 0.5, 0.25, 0.0, 0.0])
MODELS = {
    "Ridge, mse": (Ridge(), "mse"),
    "Naive Bayes, accuracy": (GaussianNB(), "accuracy"),
    "An unpruned tree, mse": (DecisionTreeRegressor(), "mse"),
}
SPLITS: dict[str, dict[str, Any]] = {
    "5 folds": {},
    "5 folds, 5 repeats": {"repeats": 5},
    "Holdout, 10 repeats": {"split": "holdout", "repeats": 10},
}


def data_set(seed: int, classify: bool) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    features = random.normal(size=(ROWS, len(SLOPES)))
    label = features @ SLOPES + random.normal(size=ROWS)
    return features, label > 0 if classify else label


def error_ratios(model: Any, metric: str, options: dict[str, Any], data_sets: int) -> tuple[float, float]:
    """Return our standard error, and the one that takes folds for independent, as shares of the true spread."""
    means = []
    ours = []
    independent = []
    for seed in range(data_sets):
        features, label = data_set(seed, classify=metric == "accuracy")
        search = daskeval.cross_validate(model, features, label, metric=metric, seed=seed, workers=1, **options)
        folds = search.candidates[0]["metrics"][metric]["test"]
        means.append(search[metric])
        ours.append(search.to_dict()["standard_error"])
        independent.append(np.std(folds, ddof=1) / math.sqrt(len(folds)))
    spread = np.std(means, ddof=1)
    return root_mean_square(ours) / spread, root_mean_square(independent) / spread


def root_mean_square(values: list[float]) -> float:
    return math.sqrt(np.mean(np.square(values)))


def main(data_sets: int = 150) -> None:
    print(f"| Model and metric | {' | '.join(SPLITS)} |")
    print("|---" * (len(SPLITS) + 1) + "|")
    for title, (model, metric) in MODELS.items():
        ratios = [error_ratios(model, metric, options, data_sets) for options in SPLITS.values()]
        cells = [f"{ours:.2f} ({independent:.2f})" for ours, independent in ratios]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
