"""How often a change's interval holds the truth, and equal models are tied: `python -m benchmarks.comparisons`."""

import argparse
import zlib
from collections import defaultdict

import numpy as np
from numpy.random import Generator

import daskeval
from benchmarks.coverage import POPULATION_ROWS, SAMPLES_PER_CALL, values
from benchmarks.page import SIMULATIONS, fill
from benchmarks.populations import BINARY, LOSSES, QUERIES, REGRESSION, THRESHOLDS, Scenario, binary, regression
from benchmarks.tables import markdown

_USERS = {"units": 300, "unit_rows": 20}
# With each, whether a unit has rows on both sides.
CHANGES = [
    (Scenario("Binary, 2,000 independent rows a side", binary, BINARY, units=4000), False),
    (Scenario("Binary, 300 independent rows a side", binary, BINARY, units=600), False),
    (Scenario("Binary, 1% positives in 5,000 rows a side", binary, LOSSES, 10_000, parameters={"bias": -5.3}), False),
    (Scenario("Binary, 150 users on each side", binary, BINARY, **_USERS), False),
    (Scenario("Binary, 300 users on both sides", binary, BINARY, **_USERS), True),
    (Scenario("The same, with weights", binary, BINARY, weight_spread=0.7, **_USERS), True),
    (Scenario("Chosen thresholds and ECE, 300 users on both sides", binary, THRESHOLDS, **_USERS), True),
    (Scenario("Regression, 2,000 independent rows a side", regression, REGRESSION, units=4000), False),
    (Scenario("Regression, 300 users on both sides", regression, REGRESSION, **_USERS), True),
    (Scenario("300 queries on each side", binary, QUERIES, units=600, unit_rows=10), False),
]
TIES = [("roc_auc", 2, 1), ("roc_auc", 5, 1), ("log_loss", 5, 10), ("accuracy", 10, 1), ("calibration_ratio", 5, 1)]
_TIE_ROWS = 2000


def change_coverage(scenario: Scenario, shares_units: bool, samples: int) -> dict[str, str]:
    """The reference's rows have the old model's output, so the true change is the true delta."""
    random = np.random.default_rng(zlib.crc32(scenario.name.encode()))
    truths = {name: own[0] for name, own in values(scenario, random, POPULATION_ROWS // scenario.rows, False).items()}
    metrics = scenario.keywords["metric"]
    # A share of a value that is near 0 has no interval.
    shares = [name for name in metrics if name != "mean_error"]
    gates = [f"change.{name} >= 0 by sample" for name in metrics]
    gates += [f"{kind}.{name} >= 0% by sample" for name in shares for kind in ("change", "delta")]

    held: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(samples // SAMPLES_PER_CALL):
        columns = scenario.draw(random, SAMPLES_PER_CALL)
        columns["before"] = random.random(len(columns["unit"])) < 0.5 if shares_units else columns["unit"] % 2 == 0
        columns["new"] = np.where(columns["before"], columns["old"], columns["new"])
        for gate in daskeval.evaluate(columns, **scenario.keywords, reference="before", gate=gates).content.gates:
            truth = truths[f"delta.{gate.metric}"]
            if gate.is_relative:
                truth /= abs(truths[gate.metric] - truth)
            kind = f"Relative {'change' if gate.against == 'reference' else 'delta'}" if gate.is_relative else "Change"
            held[kind][gate.metric] += [
                each.interval[0] <= truth <= each.interval[1] for each in gate.checks if each.interval
            ]

    cells = {"Samples of": scenario.name}
    for kind, by_metric in held.items():
        found = [100 * np.mean(own) for own in by_metric.values() if len(own) >= samples / 4]
        cells[kind] = f"{np.mean(found):.1f}% ({min(found):.1f}-{max(found):.1f})"
    return cells


def _models(random: Generator, noises: list[float], unit_rows: int) -> dict[str, np.ndarray]:
    """Models that see the same signal through noise of their own, of which a unit's rows share half."""
    unit = np.arange(_TIE_ROWS) // unit_rows

    def noise() -> np.ndarray:
        return (random.normal(size=_TIE_ROWS) + random.normal(size=_TIE_ROWS)[unit]) / np.sqrt(2)

    signal = -1.2 + 1.4 * noise()
    columns = {"label": signal + 1.7 * noise() > 0, "unit": unit + random.integers(1 << 50)}
    return columns | {f"m{place}": 1 / (1 + np.exp(-signal - size * noise())) for place, size in enumerate(noises)}


def tie_rates(metric: str, n_models: int, unit_rows: int, samples: int) -> dict[str, str]:
    random = np.random.default_rng([n_models, unit_rows, zlib.crc32(metric.encode())])
    options = {"label": "label", "score": "m0", "model": "m*", "metric": metric}
    options |= {"unit": "unit"} if unit_rows > 1 else {}

    def untied(noises: list[float]) -> set[str]:
        board = daskeval.evaluate(_models(random, noises, unit_rows), **options).content.leaderboard
        return {each.model for each in board.standings if not each.tied_with_best}

    equal = [0.5] * n_models
    return {
        "Leaderboard": f"{n_models} models by `{metric}`" + (f", users of {unit_rows} rows" if unit_rows > 1 else ""),
        "Equal models, any called worse": f"{np.mean([bool(untied(equal)) for _ in range(samples)]):.1%}",
        "A noisier one called worse": f"{np.mean(['m0' in untied([2, *equal[1:]]) for _ in range(samples // 5)]):.0%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.comparisons", description=__doc__)
    parser.add_argument(
        "--samples", type=int, default=1000, help="with fewer than this default, the page is left alone"
    )
    samples = parser.parse_args().samples
    tables = {
        "change-coverage": markdown([change_coverage(*each, samples) for each in CHANGES]),
        "ties": markdown([tie_rates(*each, samples) for each in TIES]),
    }
    print(*tables.values(), sep="\n\n")
    if samples >= parser.get_default("samples"):
        fill(SIMULATIONS, tables)


if __name__ == "__main__":
    main()
