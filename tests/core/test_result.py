"""Curves, distributions, and the result as Python users hold it."""

import json

import numpy as np
import pytest
from sklearn import metrics as sk

from daskeval import InputError, Result, evaluate
from tests import tables
from tests.tables import BINARY, partition


def curve(document, kind, class_=None):
    return next(found for found in document["curves"] if (found["kind"], found["class"]) == (kind, class_))


def test_curves_have_every_distinct_score(tmp_path):
    table = tables.binary()
    document = evaluate(partition(tmp_path, table), **BINARY, weight="w").to_dict()
    fpr, tpr, thresholds = sk.roc_curve(table["y"], table["s"], sample_weight=table["w"], drop_intermediate=False)
    roc, pr = curve(document, "roc"), curve(document, "pr")
    assert roc["threshold"] == [None, *thresholds[1:]] and np.allclose([roc["fpr"], roc["tpr"]], [fpr, tpr])
    expected = np.array(sk.precision_recall_curve(table["y"], table["s"], sample_weight=table["w"])[:2])
    assert np.allclose([pr["precision"], pr["recall"]], expected[:, -2::-1])


def test_each_class_has_its_curves():
    table = tables.multiclass()
    document = evaluate(table, **tables.MULTICLASS).to_dict()
    roc, areas = curve(document, "roc", "cat"), document["distributions"]["class_auc"]
    expected = pytest.approx(sk.roc_auc_score(table["y"] == "cat", table["p_cat"]))
    assert sk.auc(roc["fpr"], roc["tpr"]) == expected and areas["value"][areas["classes"].index("cat")] == expected


def test_thinned_thresholds_are_true_and_dense_in_both_tails():
    table = tables.binary(1_200_000, decimals=15)
    found = evaluate(table, **BINARY).to_dict()["thresholds"]
    negatives = np.sort(table["s"][table["y"] == 0])
    assert found["tn"] == np.searchsorted(negatives, found["threshold"]).tolist() and 700 < len(found["tn"]) <= 1000
    assert min(np.count_nonzero(np.array(found[count]) < 500) for count in ("fp", "fn")) > 30


def test_distributions_account_for_the_rows():
    table = tables.binary(5000)
    found = evaluate(table, **BINARY).to_dict()["distributions"]
    assert (
        found["scores"]["positive"] == np.histogram(table["s"][table["y"] == 1], found["scores"]["edges"])[0].tolist()
    )
    assert np.average(found["calibration"]["predicted"], weights=found["calibration"]["weight"]) == pytest.approx(
        table["s"].mean()
    )


def test_an_outlier_does_not_flatten_the_residuals(tmp_path):
    table = tables.regression(5000)
    table["p"][0] = 1e6
    found = evaluate(partition(tmp_path, table), **tables.REGRESSION).to_dict()["distributions"]
    (residuals,), (fit,) = found["residuals"], found["fit"]
    assert residuals["counts"] == np.histogram(table["p"] - table["y"], residuals["edges"])[0].tolist()
    assert max(residuals["counts"]) < 1000 and np.sum(fit["counts"]) + fit["outside"] == 5000


def test_a_result_can_be_looked_up_saved_and_opened(tmp_path):
    table = tables.binary()
    result = evaluate(table, **BINARY, by="n")
    assert result.get("recall", slice={"n": 2}) == sk.recall_score(
        *(c[table["n"] == 2] for c in (table["y"], table["s"] >= 0.5))
    )
    assert result.to_arrow()["value"].to_pylist() == [row["value"] for row in result.to_dict()["metrics"]]
    with pytest.raises(KeyError, match="Did you mean 'roc_auc'"):
        result["rocauc"]
    result.save(tmp_path)
    stored = json.loads((tmp_path / "result.json").read_text())
    assert Result(stored).to_dict() == result.to_dict() and "roc_auc" in repr(result)
    with pytest.raises(InputError, match="schema 2"):
        Result(stored | {"schema": 2})
