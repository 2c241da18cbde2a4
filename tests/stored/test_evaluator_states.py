"""States that a release wrote must open in every later one. Never rewrite these files: a new format gets a folder.

Each is `Evaluator(**options)`, mostly with every metric of its task, after `update(rows(0, count))`.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk

from daskeval import Evaluator

FOLDERS = sorted(Path(__file__).parent.glob("evaluator-format-*"))
STORED = {
    folder / f"{name}.bin": stored
    for folder in FOLDERS
    for name, stored in json.loads((folder / "contents.json").read_bytes()).items()
}
each_state = pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")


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
        "topics": np.column_stack([noise < score, index % 3 == 0]),
        "p_topics": np.column_stack([score, noise]),
        "country": np.array(["DE", "日本"])[index % 7 // 4],
    }


ORACLES = {
    "binary": ("roc_auc", lambda t: sk.roc_auc_score(t["clicked"], t["p"], sample_weight=t["w"])),
    "binned": ("roc_auc", lambda t: sk.roc_auc_score(t["clicked"], t["p"])),
    "multiclass": ("log_loss", lambda t: sk.log_loss(t["kind"], np.column_stack([t["p0"], t["p1"], t["p2"]]))),
    "regression": ("r2", lambda t: sk.r2_score(t["price"], t["guess"])),
    "multilabel": ("f1_micro", lambda t: sk.f1_score(t["topics"], t["p_topics"] >= 0.5, average="micro")),
    "compared": ("worth", lambda t: np.mean((t["p"] * t["price"])[t["country"] != "DE"])),
}


def opened(path):
    return Evaluator.from_bytes(path.read_bytes())


def values(evaluator):
    lines = evaluator.result().to_dict()["metrics"]
    return [line[field] for line in lines for field in ("value", "reference") if line.get(field) is not None]


@each_state
def test_a_stored_state_has_every_value_of_its_rows(path):
    afresh = Evaluator(**STORED[path]["options"])
    afresh.update(rows(0, STORED[path]["count"]))
    assert values(opened(path)) == pytest.approx(values(afresh), rel=1e-9)


@each_state
def test_a_stored_state_takes_more_rows(path):
    count = STORED[path]["count"]
    evaluator = opened(path)
    evaluator.update(rows(count, count + 500))
    metric, oracle = ORACLES[path.stem]
    assert evaluator.result()[metric] == pytest.approx(oracle(rows(0, count + 500)), rel=1e-9)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_state_without_rows_keeps_its_options(folder):
    evaluator = opened(folder / "empty.bin")
    evaluator.update(rows(0, 500))
    assert evaluator.result()["roc_auc"] == pytest.approx(ORACLES["binned"][1](rows(0, 500)))
