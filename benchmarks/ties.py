"""How often `against_best` calls one of some equally good candidates worse: `python -m benchmarks.ties [DATA_SETS]`.

Each candidate sees its own noisy copy of the signal behind the label. The models are written out in NumPy, so that
thousands of data sets take a minute; the splits and the comparison are daskeval's.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.splits import Splits, make_splits
from daskeval.crossval.data.training import TrainingData
from daskeval.crossval.results.comparison import compare_with_best
from daskeval.options.crossval import CrossvalSpec

ROWS = 200
CANDIDATES = (2, 20)
SPLITS: dict[str, dict[str, Any]] = {
    "3 folds": {"folds": 3},
    "5 folds": {},
    "10 folds": {"folds": 10},
    "5 folds, 5 repeats": {"repeats": 5},
    "Holdout, 10 repeats": {"split": "holdout", "repeats": 10},
    "5 folds in time": {"time": "row"},
}
# Each takes a column for each candidate, the label, and the two sides. It gives each candidate's loss.
Model = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def line(features: np.ndarray, label: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    slope = label[train] @ features[train] / np.square(features[train]).sum(axis=0)
    return np.square(features[test] * slope - label[test, None]).mean(axis=0)


def threshold(features: np.ndarray, label: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    is_positive = label > 0
    midpoint = (
        features[train[is_positive[train]]].mean(axis=0) + features[train[~is_positive[train]]].mean(axis=0)
    ) / 2
    return ((features[test] > midpoint) != is_positive[test, None]).mean(axis=0)


def neighbour(features: np.ndarray, label: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    nearest = abs(features[test, None] - features[train]).argmin(axis=1)
    return np.square(label[train][nearest] - label[test, None]).mean(axis=0)


MODELS: dict[str, Model] = {"A line, mse": line, "A threshold, accuracy": threshold, "One neighbour, mse": neighbour}


def splits_for(options: dict[str, Any]) -> Splits:
    spec = CrossvalSpec(estimator=("any",), label=("y",), **options)
    return make_splits(TrainingData.of_arrays(np.zeros(ROWS), np.zeros(ROWS)), SplitConfig.of(spec, classify=False))


def called_worse(model: Model, splits: Splits, candidates: int, seed: int, useless: bool) -> bool:
    """Tell whether any candidate is called worse or, if the last one is made `useless`, whether that one is."""
    random = np.random.default_rng(seed)
    signal = random.normal(size=ROWS)
    features = signal[:, None] + 0.5 * random.normal(size=(ROWS, candidates))
    if useless:
        features[:, -1] = random.normal(size=ROWS)
    label = signal + random.normal(size=ROWS)
    losses = np.array([model(features, label, *split) for split in splits.folds]).T
    best = int(losses.mean(axis=1).argmin())
    found = compare_with_best(dict(enumerate(losses)), best, splits.info, counts_rows=model is threshold)
    return not found[candidates - 1].tied if useless else not all(own.tied for own in found.values())


def main(data_sets: int = 1000) -> None:
    for title, models, useless in [("Equal candidates", MODELS, False), ("A useless one", {"A line, mse": line}, True)]:
        print(f"| {title} | {' | '.join(SPLITS)} |")
        print("|---" * (len(SPLITS) + 1) + "|")
        for name, model in models.items():
            cells = []
            for splits in map(splits_for, SPLITS.values()):
                rates = []
                for count in CANDIDATES:
                    rates.append(
                        np.mean([called_worse(model, splits, count, seed, useless) for seed in range(data_sets)])
                    )
                cells.append(" / ".join(f"{rate:.1%}" for rate in rates))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        print()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
