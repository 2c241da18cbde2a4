"""How often 95% intervals hold the true value: `python -m benchmarks.coverage`.

Each scenario draws many samples from one population. The true values are those of a very large sample.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

import daskeval
from benchmarks.page import fill
from benchmarks.tables import markdown
from daskeval.metrics import parse_metric

LOWEST, HIGHEST = 0.93, 0.97
POPULATION_ROWS = 4_000_000
SAMPLES_PER_CALL = 100

Columns = dict[str, np.ndarray]
Noise = Callable[..., np.ndarray]  # standard normal values, one (or a vector) for each row


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def binary(noise: Noise, bias: float = -1.2) -> Columns:
    known = bias + 1.4 * noise()
    learnt = known + 0.6 * noise()
    return {"label": (learnt + 1.7 * noise() > 0).astype(np.int8), "new": _sigmoid(learnt), "old": _sigmoid(known)}


def multiclass(noise: Noise) -> Columns:
    known = 1.5 * noise(4) + [0.8, 0.3, 0, -0.5]
    learnt = known + 0.7 * noise(4)
    columns = {"label": (learnt + 1.3 * noise(4)).argmax(axis=1)}
    for model, odds in ("new", np.exp(learnt)), ("old", np.exp(known)):
        columns |= {f"{model}_{index}": odds[:, index] / odds.sum(axis=1) for index in range(4)}
    return columns


def regression(noise: Noise) -> Columns:
    known = 3 + 0.4 * noise()
    learnt = known + 0.1 * noise()
    return {"label": np.exp(learnt + 0.2 * noise()), "new": np.exp(learnt), "old": np.exp(known)}


def _options(metrics: str, **columns: str) -> dict[str, Any]:
    return {"label": "label", "metric": metrics.split(), **columns}


BINARY = _options(
    "accuracy precision recall specificity fpr fnr balanced_accuracy mcc cohen_kappa f1 fbeta@2 roc_auc"
    " average_precision break_even log_loss brier normalized_entropy calibration_ratio",
    score="new",
    baseline="old",
)
MULTICLASS = _options(
    "accuracy top_k_accuracy@2 balanced_accuracy mcc precision_macro recall_macro f1_macro f1_weighted roc_auc_ovr"
    " roc_auc_ovr_weighted roc_auc_ovo average_precision_macro log_loss brier",
    score="new_*",
    baseline="old_*",
)
REGRESSION = _options(
    "mse rmse mae r2 explained_variance mean_error mape wape msle pinball@0.9", prediction="new", baseline="old"
)
QUERIES = _options(
    "gauc ndcg@10 mrr mean_ap precision@5 recall@5 hit_rate@5", score="new", baseline="old", query="unit"
)


@dataclass(frozen=True)
class Scenario:
    name: str
    model: Callable[..., Columns]
    options: dict[str, Any]
    units: int = 2000
    unit_rows: int = 1  # on average; a unit's rows share 40% of their variance
    weighted: bool = False
    parameters: dict[str, float] = field(default_factory=dict)
    samples_per_call: int = SAMPLES_PER_CALL

    def draw(self, random: Generator, samples: int) -> Columns:
        sizes = random.geometric(1 / self.unit_rows, samples * self.units)
        unit = np.arange(len(sizes)).repeat(sizes)

        def noise(*shape: int) -> np.ndarray:
            own = random.normal(size=(len(unit), *shape))
            if self.unit_rows == 1:
                return own
            return 0.6**0.5 * own + 0.4**0.5 * random.normal(size=(len(sizes), *shape))[unit]

        columns = self.model(noise, **self.parameters) | {"sample": unit // self.units}
        columns["unit"] = unit + random.integers(1 << 50)
        return columns | ({"weight": random.lognormal(0, 0.7, len(unit))} if self.weighted else {})

    def evaluate(self, columns: Columns, **options: Any) -> list[dict[str, Any]]:
        options |= {"weight": "weight"} if self.weighted else {}
        options |= {"unit": "unit"} if self.unit_rows > 1 and "query" not in self.options else {}
        rows = daskeval.evaluate(columns, **self.options, **options).to_dict()["metrics"]
        return [row for row in rows if row["class"] is None]


SCENARIOS = [
    Scenario("Binary, 2,000 independent rows", binary, BINARY),
    Scenario("The same, each sample in a call of its own", binary, BINARY, samples_per_call=1),
    Scenario("Binary, 300 independent rows", binary, BINARY, units=300),
    Scenario("Binary, weights", binary, BINARY, weighted=True),
    Scenario("Binary, 300 users of about 10 rows", binary, BINARY, units=300, unit_rows=10),
    Scenario("Binary, those users and weights", binary, BINARY, units=300, unit_rows=10, weighted=True),
    Scenario("Binary, 1% positives in 5,000 rows", binary, BINARY, units=5000, parameters={"bias": -5.3}),
    Scenario(
        "The same, with `--threshold 0.05`", binary, BINARY | {"threshold": 0.05}, units=5000, parameters={"bias": -5.3}
    ),
    Scenario("Four classes, 2,000 independent rows", multiclass, MULTICLASS),
    Scenario("Four classes, 300 users and weights", multiclass, MULTICLASS, units=300, unit_rows=10, weighted=True),
    Scenario("Regression, 2,000 independent rows", regression, REGRESSION),
    Scenario("Regression, weights", regression, REGRESSION, weighted=True),
    Scenario("Regression, 300 users of about 10 rows", regression, REGRESSION, units=300, unit_rows=10),
    Scenario("300 queries of about 10 rows", binary, QUERIES, units=300, unit_rows=10),
]


def simulate(scenario: Scenario, samples: int) -> dict[tuple[str, str], list[bool]]:
    """For each method and metric, whether each interval held the true value."""
    random = np.random.default_rng(SCENARIOS.index(scenario))
    population = scenario.draw(random, POPULATION_ROWS // (scenario.units * scenario.unit_rows))
    truth = {row["metric"]: row for row in scenario.evaluate(population)}
    held = defaultdict(list)
    sliced = {"by": "sample"} if scenario.samples_per_call > 1 else {}
    for _ in range(samples // scenario.samples_per_call):
        for row in scenario.evaluate(scenario.draw(random, scenario.samples_per_call), **sliced):
            if bool(row["slice"]) != bool(sliced):
                continue
            metric = row["metric"]
            method = {"wilson": "Wilson", "jackknife": "Jackknife"}[parse_metric(metric).metric.interval]
            for kind, value, interval in (
                (method, "value", "interval"),
                ("Paired difference", "delta", "delta_interval"),
            ):
                outcomes = held[kind, metric]
                if row[interval]:
                    outcomes.append(row[interval][0] <= truth[metric][value] <= row[interval][1])
    return held


def summary(scenario: Scenario, samples: int) -> dict[str, str]:
    held = simulate(scenario, samples)
    names = {key: ("delta." if key[0] == "Paired difference" else "") + key[1] for key in held}
    # A few intervals cannot show their coverage.
    shares = {key: np.mean(outcomes) for key, outcomes in held.items() if len(outcomes) >= samples / 4}
    cells = {"Samples of": scenario.name}
    for method in "Wilson", "Jackknife", "Paired difference":
        found = [100 * share for (kind, _), share in shares.items() if kind == method]
        cells[method] = f"{np.mean(found):.1f}% ({min(found):.1f}-{max(found):.1f})" if found else ""
    outside = (f"`{names[key]}` **{share:.1%}**" for key, share in shares.items() if not LOWEST <= share <= HIGHEST)
    withheld = (f"`{names[key]}` {1 - len(held[key]) / samples:.0%}" for key in held if len(held[key]) < 0.99 * samples)
    return cells | {"Outside 93-97%": ", ".join(outside) or "none", "Samples with no interval": ", ".join(withheld)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument(
        "words", nargs="?", default="", help="only the scenarios with these words; the page is left alone"
    )
    parser.add_argument("--samples", type=int, default=2000)
    arguments = parser.parse_args()
    rows = []
    for scenario in SCENARIOS:
        if arguments.words in scenario.name:
            rows.append(summary(scenario, arguments.samples))
            print(" | ".join(rows[-1].values()), flush=True)
    if not arguments.words:
        error = (0.95 * 0.05 / arguments.samples) ** 0.5
        note = f"With {arguments.samples:,} samples of each, one metric's figure has a standard error of {error:.1%}."
        fill({"coverage": f"{note}\n\n{markdown(rows)}"})


if __name__ == "__main__":
    main()
