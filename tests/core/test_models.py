"""Scores and predictions that are not what they were taken for. Every model gets the same checks."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import log_loss, roc_auc_score

from daskeval import InputError, evaluate
from tests import tables
from tests.tables import BINARY, CLASSES, MULTICLASS, write

PREDICTED = {"label": "y", "prediction": "p"}


def notes(result):
    return " ".join(result.to_dict()["notes"])


@pytest.mark.parametrize("option", ["prediction", "weight", "unit", "by"])
def test_a_pattern_passes_over_the_columns_of_other_options(option):
    table = tables.multiclass()
    table["p_other"] = table["y"] if option == "prediction" else np.ones(400)
    expected = evaluate(tables.multiclass(), **MULTICLASS)["log_loss"]
    assert evaluate(table, **MULTICLASS, **{option: "p_other"})["log_loss"] == pytest.approx(expected, rel=1e-12)


def test_a_score_may_also_be_cut_into_slices():
    result = evaluate(tables.multiclass(), **MULTICLASS, by="p_ant:0.5")
    assert result.to_dict()["confusion"]["classes"] == CLASSES


@pytest.mark.parametrize("score, baseline", [("p_*", "p_old_*"), ("p_old_*", "p_*")])
def test_of_two_patterns_the_longer_has_the_columns_that_both_match(score, baseline):
    table = tables.multiclass()
    table |= {f"p_old_{name}": table[f"p_{name}"] for name in CLASSES}
    assert evaluate(table, label="y", score=score, baseline=baseline).row("log_loss")["delta"] == 0


def test_columns_may_be_named_exactly_as_the_classes():
    table = tables.multiclass()
    named = table | {"y": np.char.add("p_", table["y"])}
    assert evaluate(named, **MULTICLASS)["log_loss"] == evaluate(table, **MULTICLASS)["log_loss"]


@pytest.mark.parametrize("rows, factor", [(slice(None), 1.1), (slice(20), 2.0)], ids=["all a little", "a few a lot"])
def test_class_scores_that_add_up_to_too_much_are_no_probabilities(rows, factor):
    table = tables.multiclass()
    for name in CLASSES:
        table[f"old_{name}"] = table[f"p_{name}"].copy()
        table[f"old_{name}"][rows] = np.minimum(table[f"p_{name}"][rows] * factor, 1)
    swollen = evaluate(table, label="y", score="old_*", gate="log_loss <= 9")
    assert swollen["brier"] is None and "add up" in swollen.row("log_loss")["note"] and swollen["roc_auc_ovr"] > 0.5
    compared = evaluate(table, **MULTICLASS, baseline="old_*", gate="delta.log_loss <= 9")
    assert swollen.verdict == compared.verdict == "inconclusive"


@pytest.mark.parametrize("decimals", [1, 2])
def test_rounded_class_scores_are_probabilities(decimals):
    table = tables.multiclass(5000)
    table |= {f"p_{name}": table[f"p_{name}"].round(decimals) for name in CLASSES}
    own = np.choose(np.searchsorted(CLASSES, table["y"]), [table[f"p_{name}"] for name in CLASSES])
    assert evaluate(table, **MULTICLASS)["log_loss"] == pytest.approx(-np.log(own.clip(np.finfo(float).eps)).mean())


@pytest.mark.parametrize(
    "labels, written",
    [(["cat", "dog", "eel"], [0, 1, 2]), ([1, 2, 3], [0, 1, 2]), ([-1, 1], [0, 1]), (["no", "yes"], ["N", "Y"])],
)
@pytest.mark.parametrize("options", [{"prediction": "p"}, {"prediction": "y", "baseline": "p"}])
def test_classes_in_another_notation_are_refused(labels, written, options):
    with pytest.raises(InputError, match=r"'p' predicts .* Write the classes alike"):
        evaluate({"y": labels * 20, "p": written * 20}, label="y", **options)


def test_a_model_may_miss_classes_or_invent_some():
    assert evaluate({"y": [1, 2, 3] * 20, "p": [1, 1, 9] * 20}, **PREDICTED)["correct"] == 20
    assert evaluate({"y": ["a"] * 60, "p": ["b"] * 60}, **PREDICTED)["correct"] == 0


@pytest.mark.parametrize("metric", ["log_loss", "accuracy"])
def test_probabilities_are_not_taken_for_logits(metric):
    table = tables.binary(decimals=9)
    table["z"] = logit(table["s"])
    result = evaluate(table, label="y", score="z", baseline="s", logits=True, gate=f"delta.{metric} > -9")
    assert result.verdict == "inconclusive" and "as probabilities do" in result.row(metric)["note"]
    assert result["log_loss"] == pytest.approx(log_loss(table["y"], table["s"])) and result.row("roc_auc")["delta"] == 0


def test_logits_that_are_all_zero_are_logits():
    assert evaluate({"y": [0, 1] * 20, "s": [0.0] * 40}, **BINARY, logits=True)["log_loss"] == pytest.approx(np.log(2))


@pytest.mark.parametrize("score, baseline, threshold", [("s", "percent", 0.3), ("percent", "s", 30)])
def test_one_threshold_does_not_serve_two_scales(score, baseline, threshold):
    table = tables.binary()
    table["percent"] = 100 * table["s"]
    row = evaluate(table, label="y", score=score, baseline=baseline, threshold=threshold).row("accuracy")
    assert row["value"] > 0.5 and row["delta"] is None and "another scale" in row["note"]


def test_scores_of_two_widths_get_a_note(tmp_path):
    table = tables.binary(decimals=1)
    write(tmp_path, table, table)
    assert not notes(evaluate(tmp_path, **BINARY))
    write(tmp_path, table | {"s": table["s"].astype(np.float32)})
    assert "does not tie" in notes(evaluate(tmp_path, **BINARY))


def test_the_predicted_class_s_confidence_gets_a_note():
    table = tables.binary()
    table["p"] = table["s"] >= 0.5
    assert not notes(evaluate(table, **BINARY, prediction="p"))
    table["s"] = np.maximum(table["s"], 1 - table["s"])
    result = evaluate(table, **BINARY, prediction="p")
    assert "confidence" in notes(result) and result["roc_auc"] == pytest.approx(roc_auc_score(table["y"], table["s"]))


@pytest.mark.parametrize("weight", [None, "w"])
def test_dropping_nearly_all_of_a_class_gets_a_note(weight):
    table = tables.binary()
    options = BINARY | {"missing": "drop", "weight": weight}
    assert not notes(evaluate(table | {"s": np.where(table["n"] == 0, np.nan, table["s"])}, **options))
    lost = (table["y"] == 0) & (np.arange(400) > 10)
    assert "label is '0'" in notes(evaluate(table | {"s": np.where(lost, np.nan, table["s"])}, **options))
    assert "left join" in notes(evaluate(table | {"y": np.where(table["y"], 1, np.nan)}, **options))
