"""How paired intervals of ranking metrics fare in many slices, where bins are coarsest and models may differ by less.

`python -m benchmarks.close_models` prints, for two equally good models, the share of slices whose interval holds 0,
and its half-width in standard deviations of the differences. Those would ideally be 95% and 2.04.
"""

import numpy as np
from scipy.special import expit

from daskeval import evaluate

METRICS = ["roc_auc", "average_precision", "break_even"]
SLICES, ROWS_PER_SLICE, DRAWS = 200, 50_000, 3
NOISES = (0.02, 0.05, 0.2)  # by which the models' logits differ


def differences(metric: str, noise: float, seed: int) -> np.ndarray:
    """The slices' differences, with the ends of their intervals."""
    random = np.random.default_rng(seed)
    rows = SLICES * ROWS_PER_SLICE
    logits = random.normal(-2.2, 1.4, rows)
    table = {name: expit(logits + random.normal(0, noise / 2**0.5, rows)).astype(np.float32) for name in ("new", "old")}
    table |= {"label": random.random(rows) < expit(logits), "slice": np.arange(rows) % SLICES}
    result = evaluate(table, label="label", score="new", baseline="old", by="slice", metric=metric)
    return np.array([[row["delta"], *row["delta_interval"]] for row in result.to_dict()["metrics"] if row["slice"]])


def main() -> None:
    for noise in NOISES:
        for metric in METRICS:
            delta, low, high = np.concatenate([differences(metric, noise, seed) for seed in range(DRAWS)]).T
            covered = np.mean((low <= 0) & (high >= 0))
            print(f"{noise:<5} {metric:18} {covered:6.1%} {np.mean(high - low) / 2 / delta.std():5.2f}", flush=True)


if __name__ == "__main__":
    main()
