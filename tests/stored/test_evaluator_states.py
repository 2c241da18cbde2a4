"""States that a release wrote must open in every later one. Never rewrite these files: a new format gets a folder.

Each is `Evaluator(**options)` with every metric of its task, after `update(rows(0, count))`.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk

from daskeval import Evaluator

FOLDER = Path(__file__).with_name("evaluator-format-1")
STORED = json.loads((FOLDER / "contents.json").read_bytes())


def rows(start, stop):
    """Rows that no change to a random generator can alter."""
    index = np.arange(start, stop)
    noise = index * 7919 % 101 / 101
    score = (index * 104729 % 97 + 1) / 99
    return {
        "clicked": noise < score,
        "p": score,
        "old": (score + index % 5 / 5) / 2,
        "kind": np.where(noise < score, 0, 1 + index % 2),
        "p0": score,
        "p1": (1 - score) / 4,
        "p2": (1 - score) * 3 / 4,
        "price": 10 * score + noise,
        "guess": 10 * score + 0.5,
        "w": 1.0 + index % 3,
        "user": index // 2,
        "country": np.array(["DE", "日本"])[index % 7 // 4],
    }


ORACLES = {
    "binary": ("roc_auc", lambda t: sk.roc_auc_score(t["clicked"], t["p"], sample_weight=t["w"])),
    "binned": ("roc_auc", lambda t: sk.roc_auc_score(t["clicked"], t["p"])),
    "multiclass": ("log_loss", lambda t: sk.log_loss(t["kind"], np.column_stack([t["p0"], t["p1"], t["p2"]]))),
    "regression": ("r2", lambda t: sk.r2_score(t["price"], t["guess"])),
}


def opened(name):
    return Evaluator.from_bytes((FOLDER / f"{name}.bin").read_bytes())


def values(evaluator):
    return {(line["metric"], str(line["slice"])): line["value"] for line in evaluator.result().to_dict()["metrics"]}


@pytest.mark.parametrize("name", ORACLES)
def test_a_stored_state_has_every_value_of_its_rows(name):
    afresh = Evaluator(**STORED[name]["options"])
    afresh.update(rows(0, STORED[name]["count"]))
    assert values(opened(name)) == pytest.approx(values(afresh), rel=1e-9)


@pytest.mark.parametrize("name", ORACLES)
def test_a_stored_state_takes_more_rows(name):
    count = STORED[name]["count"]
    evaluator = opened(name)
    evaluator.update(rows(count, count + 500))
    metric, oracle = ORACLES[name]
    assert evaluator.result()[metric] == pytest.approx(oracle(rows(0, count + 500)), rel=1e-9)


def test_a_state_without_rows_keeps_its_options():
    evaluator = opened("empty")
    evaluator.update(rows(0, 500))
    assert evaluator.result()["roc_auc"] == pytest.approx(ORACLES["binned"][1](rows(0, 500)))
