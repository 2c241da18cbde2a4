"""Any number of models on the same rows, and limits that are relative to the baseline."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score

from daskeval import Evaluator, InputError, Result, evaluate
from tests import tables
from tests.tables import CLASSES, MULTICLASS

NOISE = {"p_a": 0.3, "p_b": 0.3, "p_c": 2.0, "old": 1.0}
MODELS = {"label": "y", "score": "p_a", "model": "p_*", "baseline": "old"}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    logit = rng.normal(-1, 1.5, 8000)
    columns = {"y": rng.random(8000) < expit(logit), "site": rng.integers(0, 4, 8000)}
    return columns | {name: expit(logit + noise * rng.normal(size=8000)) for name, noise in NOISE.items()}


def board(result):
    return {entry["model"]: entry for entry in result.to_dict()["leaderboard"]}


def test_every_model_is_ranked_and_judged(table):
    result = evaluate(table, **MODELS, by="site", gate="delta.roc_auc >= 0")
    entries = board(result)
    assert list(entries)[2:] == ["old", "p_c"] and result.verdict == "fail"
    for name, entry in entries.items():
        assert (
            entry["value"] == result.get("roc_auc", model=name) == pytest.approx(roc_auc_score(table["y"], table[name]))
        )
    assert [entries[name]["verdict"] for name in NOISE] == ["pass", "pass", "fail", None]
    assert [entries[name]["tied_with_best"] for name in NOISE] == [True, True, False, False]
    assert Result(result.to_dict()).content.leaderboard == result.content.leaderboard
    assert {curve["model"] for curve in result.to_dict()["curves"]} == set(NOISE)


def test_a_model_has_the_rows_that_it_would_alone(table):
    together = evaluate(table, **MODELS, by="site")
    alone = evaluate(table, label="y", score="p_c", baseline="old", by="site")
    assert [row for row in together.to_dict()["metrics"] if row["model"] == "p_c"] == alone.to_dict()["metrics"]
    assert {curve["model"] for curve in alone.to_dict()["curves"]} == {"candidate", "baseline"}
    assert list(Result(alone.to_dict()).content.overviews) == ["p_c", "old"]


def test_a_metric_with_a_best_value_is_ranked_by_distance(table):
    scaled = {
        name: table["p_a"] * table["y"].mean() / table["p_a"].mean() * factor
        for name, factor in [("low", 0.98), ("high", 1.021), ("far", 0.7)]
    }
    entries = board(evaluate(table | scaled, label="y", score="far", model=["high", "low"], metric="calibration_ratio"))
    assert [(name, entry["tied_with_best"]) for name, entry in entries.items()] == [
        ("low", True),
        ("high", True),
        ("far", False),
    ]


def test_a_failure_is_widened_for_the_models(table):
    low, high = evaluate(table, label="y", score="p_c", intervals=True).row("log_loss")["interval"]
    gate = f"log_loss <= {low - (high - low) / 50}"
    assert evaluate(table, label="y", score="p_c", gate=gate).verdict == "fail"
    assert evaluate(table, label="y", score="p_c", model=["p_a", "p_b"], gate=gate).verdict == "inconclusive"


def test_models_of_several_columns():
    table = tables.multiclass()
    table |= {f"q_{name}": np.full(400, 1 / len(CLASSES)) for name in CLASSES}
    assert board(evaluate(table, **MULTICLASS, model="q_*", metric="log_loss"))["q_*"]["value"] == pytest.approx(
        np.log(len(CLASSES))
    )
    outputs = dict(zip("abcdef", np.random.default_rng(0).normal(size=(6, 50)), strict=True))
    result = evaluate(outputs, label=["a", "b"], prediction=["c", "d"], model="e,f")
    want = mean_squared_error(np.c_[outputs["a"], outputs["b"]], np.c_[outputs["e"], outputs["f"]])
    assert result.get("mse", model="e,f") == pytest.approx(want)


def test_an_evaluator_takes_models(table):
    evaluator = Evaluator(**MODELS)
    evaluator.update(table)
    assert board(Evaluator.from_bytes(evaluator.to_bytes()).result()) == board(evaluate(table, **MODELS))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"model": "p_a"}, "given twice"),
        ({"model": "old"}, "given twice"),
        ({"model": "ol*"}, "matches none"),
        ({"metric": "base_rate"}, "base_rate is the same for all"),
        ({"metric": "flag_rate"}, "neither a higher nor a lower flag_rate"),
        ({"gate": "roc_auc >= 75%"}, "write 0.75"),
        ({"gate": "change.roc_auc >= 0"}, "needs other rows"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(table, **MODELS | options)


def test_a_value_for_each_class_cannot_rank():
    table = {"y": list("abc") * 9, "p": list("abc") * 9, "q": list("acb") * 9}
    with pytest.raises(InputError, match="for each class"):
        evaluate(table, label="y", prediction="p", model="q", metric="recall")


def test_a_relative_limit_tests_the_ratio_with_its_own_interval(table):
    rise = log_loss(table["y"], table["old"]) / log_loss(table["y"], table["p_a"]) - 1
    gates = ["delta.log_loss <= 25%", "delta.log_loss <= 5 %", f"delta.log_loss <= {100 * rise}%"]
    result = evaluate(table, label="y", score="old", baseline="p_a", gate=gates)
    entries = result.to_dict()["gates"]
    assert [entry["verdict"] for entry in entries] == ["pass", "fail", "inconclusive"]
    assert entries[0]["value"] == pytest.approx(rise) and entries[0]["relative"]
    ours, theirs = (-np.log(np.where(table["y"], table[name], 1 - table[name])) for name in ("old", "p_a"))
    error = np.std(ours - (1 + rise) * theirs) / theirs.mean() / np.sqrt(len(ours))
    assert np.diff(entries[0]["interval"])[0] == pytest.approx(4 * error, rel=0.3)


def test_a_share_of_what_may_be_zero_settles_nothing():
    rng = np.random.default_rng(0)
    label, noise = rng.normal(size=(2, 500))
    table = {"y": label, "p": label + noise + 1, "old": label + noise - noise.mean() + 0.01}
    assert (
        evaluate(table, label="y", prediction="p", baseline="old", gate="delta.mean_error <= 5%").verdict
        == "inconclusive"
    )


def test_a_pattern_matches_joined_columns_but_no_key_or_flag():
    rows = {"id": [1, 2, 3, 4], "y": [0, 1, 0, 1], "a": [0.1, 0.9, 0.2, 0.8], "b": [0.3, 0.6, 0.4, 0.7]}
    more = {"key": [1, 2, 3, 4], "c": [0.5] * 4}
    options = {"join": more, "on": "id=key", "unit": "id", "reference": "id > 2", "metric": "log_loss"}
    document = evaluate(rows, label="y", score="a", model="*", **options).to_dict()
    assert [entry["model"] for entry in document["leaderboard"]] == ["a", "b", "c"]
