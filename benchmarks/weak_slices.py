"""How often --find-slices lists a sound slice, and finds a weak one: `python -m benchmarks.weak_slices`.

In every scenario some sound slices have an excess of exactly 0, which is where an error is likeliest.
"""

import argparse
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

import daskeval
from benchmarks.page import SIMULATIONS, fill
from benchmarks.tables import markdown

ROWS = 20_000
POPULATION_ROWS = 2_000_000
PLANTED = "device = 'web' AND age >= 60"  # one row in seven

Columns = dict[str, np.ndarray]


def attributes(random: Generator, rows: int, rows_per_user: int) -> Columns:
    """Columns to search, each the same on all of a user's rows."""
    users = rows // rows_per_user
    of_users = {
        "user": np.arange(users),
        "country": np.array([f"c{code}" for code in range(30)])[(30 * random.random(users) ** 2).astype(int)],
        "device": random.choice(["ios", "android", "web"], users),
        "age": random.integers(18, 90, users),
        "spend": random.lognormal(3, 1, users),
        "quirk": random.normal(size=users),
    }
    return {name: values.repeat(rows_per_user) for name, values in of_users.items()}


def clicks(
    random: Generator,
    table: Columns,
    harm: np.ndarray,
    rate: float = 0.2,
    spread: float = 0,
    old_harm: np.ndarray | float = 0,
) -> Columns:
    """Each class's scores are alike everywhere, but where they are harmed. Its share differs by `spread`."""
    rows = len(harm)
    label = random.random(rows) < rate * (1 + spread * (table["device"] == "ios"))

    def score(signal: np.ndarray | float) -> np.ndarray:
        return expit(np.log(rate) + (2 * label - 1) * signal + random.normal(0, 1.5, rows))

    return {"y": label, "p": score(1 - harm), "old": score(1 - old_harm), "w": random.lognormal(0, 1.5, rows)}


def clicks_of_users(random: Generator, table: Columns, harm: np.ndarray) -> Columns:
    """Each model suits some users better than others."""
    return clicks(random, table, harm + 0.5 * table["quirk"], old_harm=-0.5 * table["quirk"])


def traded(random: Generator, table: Columns, harm: np.ndarray) -> Columns:
    """Two constant models that lose alike in all: the first on every negative, and the other on the rare positives."""
    rows = len(harm)
    return {"y": random.random(rows) < 0.002, "p": 0.004 * (1 + harm), "old": np.full(rows, 0.000813)}


def amounts(random: Generator, table: Columns, harm: np.ndarray, df: float) -> Columns:
    """Errors follow Student's t, and their squares have a far heavier tail."""
    label = random.normal(size=len(harm))
    ours, theirs = random.standard_t(df, (2, len(harm)))
    return {"y": label, "p": label + ours * (1 + harm), "old": label + theirs}


class Scenario(NamedTuple):
    name: str
    draw: Callable[[Generator, Columns, np.ndarray], Columns]
    keywords: dict[str, Any]
    harm: float
    rows_per_user: int = 1


SCORE = {"score": "p", "metric": "log_loss"}
AMOUNT = {"prediction": "p", "metric": "mse"}
BASELINE = {"baseline": "old"}
REFERENCE = {"reference": "is_old"}
RARE = partial(clicks, rate=0.002)
HEAVY = partial(amounts, df=3)
SCENARIOS = [
    Scenario("Clicks", clicks, SCORE, 0.4),
    Scenario("Clicks, against a baseline", clicks, SCORE | BASELINE, 0.4),
    Scenario("Clicks, against a reference", clicks, SCORE | REFERENCE, 0.8),
    Scenario("Clicks, three times as common on one device", partial(clicks, spread=2), SCORE, 0.5),
    Scenario("Clicks with lognormal weights", clicks, SCORE | {"weight": "w"}, 1.2),
    Scenario("Clicks with lognormal weights, against a baseline", clicks, SCORE | BASELINE | {"weight": "w"}, 1.2),
    Scenario("Clicks of 1,000 users who differ", clicks_of_users, SCORE | {"unit": "user"}, 0.8, 20),
    Scenario("Clicks of 200 users who differ", clicks_of_users, SCORE | {"unit": "user"}, 2, 100),
    Scenario("Those 1,000, against a baseline", clicks_of_users, SCORE | BASELINE | {"unit": "user"}, 0.8, 20),
    Scenario("0.2% positives", RARE, SCORE, 4),
    Scenario("0.2% positives, but 2% on one device", partial(RARE, spread=9), SCORE, 4),
    Scenario("0.2% positives, against a baseline", RARE, SCORE | BASELINE, 4),
    Scenario("0.2% positives, against a reference", RARE, SCORE | REFERENCE, 4),
    Scenario("0.2% positives, on which alone the baseline is worse", traded, SCORE | BASELINE, 10),
    Scenario("Normal errors", partial(amounts, df=1000), AMOUNT, 0.2),
    Scenario("Errors from t(3)", HEAVY, AMOUNT, 3),
    Scenario("Errors from t(3), against a baseline", HEAVY, AMOUNT | BASELINE, 3),
    Scenario("Errors from t(3), against a reference", HEAVY, AMOUNT | REFERENCE, 3),
]


def found_in(scenario: Scenario, random: Generator, harm: float, rows: int = ROWS) -> list[dict[str, Any]]:
    table = attributes(random, rows, scenario.rows_per_user)
    table["is_old"] = (random.random(rows) < 0.5) & ("reference" in scenario.keywords)
    is_weak = (table["device"] == "web") & (table["age"] >= 60) & ~table["is_old"]
    table |= scenario.draw(random, table, harm * is_weak)
    result = daskeval.evaluate(table, label="y", **scenario.keywords, find_slices="country,device,age,spend", workers=1)
    return result.found or []


def summary(scenario: Scenario, samples: int) -> dict[str, str]:
    random = np.random.default_rng(zlib.crc32(scenario.name.encode()))
    in_noise = [bool(found_in(scenario, random, 0)) for _ in range(samples)]
    planted = [found_in(scenario, random, scenario.harm) for _ in range(samples // 2)]
    firsts = [found[0] for found in planted if found]
    named = [first for first in firsts if "device = 'web'" in first["where"] and "age >=" in first["where"]]
    exact = [first["interval"] for first in firsts if first["where"] == PLANTED]
    population = found_in(scenario, random, scenario.harm, POPULATION_ROWS)
    truths = [found["value"] - found["expected"] for found in population if found["where"] == PLANTED]
    held = [low <= truth <= high for truth in truths for low, high in exact]
    return {
        "Samples of": scenario.name,
        "Any slice in noise": f"{np.mean(in_noise):.1%}",
        "Weak slice found": f"{len(firsts) / len(planted):.0%}",
        "By both its columns": f"{len(named) / len(planted):.0%}",
        "Others listed too": f"{np.mean([len(found) > 1 for found in planted]):.0%}",
        "Coverage": f"{np.mean(held):.0%} of {len(held)}" if held else "",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.weak_slices", description=__doc__)
    parser.add_argument(
        "words", nargs="?", default="", help="only the scenarios with these words; the page is left alone"
    )
    parser.add_argument("--samples", type=int, default=200, help="of noise; half as many have a weak slice")
    arguments = parser.parse_args()
    rows = []
    for scenario in SCENARIOS:
        if arguments.words in scenario.name:
            rows.append(summary(scenario, arguments.samples))
            print(" | ".join(rows[-1].values()), flush=True)
    if not arguments.words:
        fill(SIMULATIONS, {"weak-slices": markdown(rows)})


if __name__ == "__main__":
    main()
