"""How often intervals hold the true value, and gates are right: `python -m benchmarks.coverage`.

Each scenario draws many samples from one population. The true values are those of a very large sample.
"""

import argparse
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

import daskeval
from benchmarks.page import SIMULATIONS, fill
from benchmarks.populations import FORMULAS, HARD, ORDINARY, Scenario
from benchmarks.tables import markdown
from daskeval.metrics import parse_metric

ORDINARY_COVERAGE = 0.93, 0.97
HARD_COVERAGE = 0.90, 1.0
POPULATION_ROWS = 4_000_000
SAMPLES_PER_CALL = 100
CLEAR_MARGIN = 6  # standard deviations of a sample's value


class Rules(NamedTuple):
    """Gates on one subject: a metric or its difference."""

    at_truth: str  # so it is wrong to pass, and wrong to fail
    clearly_met: str
    clearly_missed: str


@dataclass
class Outcomes:
    """What became of one subject. Each list has an item for each sample, but `false_alarms` has one for each call."""

    held: list[bool] = field(default_factory=list)  # leaves out the samples with no interval
    wrong_passes: list[bool] = field(default_factory=list)
    false_alarms: list[bool] = field(default_factory=list)
    clear_passes: list[bool] = field(default_factory=list)
    clear_failures: list[bool] = field(default_factory=list)


def values(scenario: Scenario, random: Generator, samples: int, is_sliced: bool) -> dict[str, list[float]]:
    """Each subject's value in each of some samples, or in all their rows together."""
    columns = scenario.draw(random, samples)
    keywords = scenario.keywords | {"by": "sample" if is_sliced else None}
    found = defaultdict(list)
    for row in daskeval.evaluate(columns, **keywords).to_dict()["metrics"]:
        if bool(row["slice"]) == is_sliced:
            found[row["metric"]].append(row["value"])
            found[f"delta.{row['metric']}"].append(row["delta"])
    return found


def rules(subject: str, truth: float, spread: float, by: str) -> Rules:
    name = subject.removeprefix("delta.")
    is_loss = name not in FORMULAS["metric"] and parse_metric(name).metric.better == "lower"
    operator = "<=" if is_loss else ">="
    margin = CLEAR_MARGIN * spread * (1 if is_loss else -1)
    return Rules(*(f"{subject} {operator} {truth + shift}{by}" for shift in (0, margin, -margin)))


def simulate(scenario: Scenario, samples: int) -> dict[str, Outcomes]:
    random = np.random.default_rng(zlib.crc32(scenario.name.encode()))
    truths = {
        name: value for name, (value,) in values(scenario, random, POPULATION_ROWS // scenario.rows, False).items()
    }
    pilot = values(scenario, random, SAMPLES_PER_CALL, True)
    by = " by sample" if scenario.is_sliced else ""
    gated = {}
    for subject, truth in truths.items():
        defined = [value for value in pilot[subject] if value is not None]
        if len(defined) > 1:
            gated[subject] = rules(subject, truth, float(np.std(defined)), by)

    outcomes = {subject: Outcomes() for subject in gated}
    per_call = SAMPLES_PER_CALL if scenario.is_sliced else 1
    every_rule = [rule for own in gated.values() for rule in own]
    for _ in range(samples // per_call):
        result = daskeval.evaluate(scenario.draw(random, per_call), **scenario.keywords, gate=every_rule)
        checks = {gate.rule: gate.checks for gate in result.content.gates}
        for subject, own in gated.items():
            found = outcomes[subject]
            intervals = [check.interval for check in checks[own.at_truth] if check.interval]
            found.held += [low <= truths[subject] <= high for low, high in intervals]
            found.wrong_passes += [check.verdict == "pass" for check in checks[own.at_truth]]
            found.false_alarms.append(any(check.verdict == "fail" for check in checks[own.at_truth]))
            found.clear_passes += [check.verdict == "pass" for check in checks[own.clearly_met]]
            found.clear_failures += [check.verdict == "fail" for check in checks[own.clearly_missed]]
    return outcomes


def _mean(by_subject: Iterable[list[bool]]) -> str:
    return f"{np.mean([np.mean(own) for own in by_subject]):.1%}"


def summary(scenario: Scenario, samples: int, target: tuple[float, float]) -> dict[str, str]:
    outcomes = simulate(scenario, samples)
    # A few intervals cannot show their coverage.
    coverage = {name: np.mean(own.held) for name, own in outcomes.items() if len(own.held) >= samples / 4}
    cells = {"Samples of": scenario.name}
    for title, of_delta in ("Values", False), ("Differences", True):
        found = [100 * share for name, share in coverage.items() if name.startswith("delta.") == of_delta]
        cells[title] = f"{np.mean(found):.1f}% ({min(found):.1f}-{max(found):.1f})" if found else ""
    lowest, highest = target
    missed = [f"`{name}` **{share:.1%}**" for name, share in coverage.items() if not lowest <= share <= highest]
    every = outcomes.values()
    most_wrong_passes = max(np.mean(own.wrong_passes) for own in every)
    return cells | {
        "Off target": ", ".join(missed) or "none",
        "No interval": f"{1 - np.mean([len(own.held) for own in every]) / samples:.0%}",
        "Wrong passes": f"{_mean(own.wrong_passes for own in every)} ({most_wrong_passes:.1%})",
        "Wrong failures": _mean(own.false_alarms for own in every),
        "Clear passes": _mean(own.clear_passes for own in every),
        "Clear failures": _mean(own.clear_failures for own in every),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument(
        "words", nargs="?", default="", help="only the scenarios with these words; the page is left alone"
    )
    parser.add_argument("--samples", type=int, default=2000, help="half as many where each takes a call of its own")
    arguments = parser.parse_args()
    tables = {}
    for name, scenarios, target in ("coverage", ORDINARY, ORDINARY_COVERAGE), ("hard-coverage", HARD, HARD_COVERAGE):
        rows = []
        for scenario in scenarios:
            if arguments.words in scenario.name:
                rows.append(summary(scenario, arguments.samples // (1 if scenario.is_sliced else 2), target))
                print(" | ".join(rows[-1].values()), flush=True)
        tables[name] = rows
    if not arguments.words:
        fill(SIMULATIONS, {name: markdown(rows) for name, rows in tables.items()})


if __name__ == "__main__":
    main()
