"""Slices that are too small to gate alone, and metrics that are best at one value."""

import numpy as np
import pytest

from daskeval import Evaluator, evaluate
from daskeval.results.document import to_document
from daskeval.results.stored import from_document
from tests import tables
from tests.tables import BINARY, REGRESSION, partition

ROWS = np.arange(3000)


def one_large_slice(make):
    """Slice 0 has 1,000 rows, and a hundred others have 20 each."""
    return make(len(ROWS)) | {"g": np.maximum(ROWS - 980, 0) // 20, "u": ROWS // 2, "q": ROWS // 10}


def pooled_entry(result):
    (entry,) = (gate for gate in result.to_dict()["gates"] if gate["pooled"])
    return entry


@pytest.mark.parametrize(
    "make, options, metric",
    [
        (tables.binary, BINARY, "accuracy"),
        (tables.binary, BINARY | {"weight": "w"}, "roc_auc"),
        (tables.binary, BINARY, "ece_equal_mass"),
        (tables.binary, BINARY | {"query": "q"}, "mrr"),
        (tables.multiclass, tables.MULTICLASS, "roc_auc_ovr"),
        (tables.regression, REGRESSION, "r2"),
    ],
)
def test_small_slices_are_gated_as_their_rows_would_be(make, options, metric):
    table = one_large_slice(make)
    options = options | {"unit": options.get("query", "u"), "metric": metric}
    entry = pooled_entry(evaluate(table, **options, gate=f"{metric} >= 0.5 by g"))
    alone = evaluate(tables.take(table, table["g"] > 0), **options).row(metric)
    assert [entry["value"], *entry["interval"]] == pytest.approx([alone["value"], *alone["interval"]])
    assert (entry["rows"], entry["small_slices"], entry["untested_rows"]) == (2000, 100, 0)


@pytest.mark.parametrize("cells", [1 << 24, 1 << 18], ids=["from the first pass", "in a pass of their own"])
def test_binned_small_slices_are_ranked_together(tmp_path, request, monkeypatch, cells):
    table = one_large_slice(tables.multiclass)
    options = tables.MULTICLASS | {"unit": "u", "metric": "roc_auc_ovr", "gate": "roc_auc_ovr >= 0.6 by g"}
    exact = pooled_entry(evaluate(table, **options))
    request.getfixturevalue("miniature")
    monkeypatch.setattr("daskeval.core.slots._BUCKET_CELLS", cells)
    binned = pooled_entry(evaluate(partition(tmp_path, table), **options))
    assert binned["verdict"] == "pass" and binned["interval"] == pytest.approx(exact["interval"], abs=0.005)


def test_a_model_that_is_wrong_only_in_small_slices_fails():
    table = one_large_slice(tables.binary)
    table["p"] = np.where(table["g"] == 0, table["y"], 1 - table["y"])
    evaluator = Evaluator(**REGRESSION, gate="accuracy >= 0.9 by g")
    evaluator.update(table)
    document = evaluator.result().to_dict()
    assert [gate["verdict"] for gate in document["gates"]] == ["pass", "fail"]
    assert "2,000 (66.7%) of 3,000 rows, and were gated together" in " ".join(document["notes"])
    assert to_document(from_document(document))["gates"] == document["gates"]


@pytest.mark.parametrize(
    "rows, gate, untested, verdict", [(1040, "accuracy > 0.5", 40, "pass"), (3000, "fp < 900", 2000, "inconclusive")]
)
def test_a_gate_says_how_many_rows_it_left_untested(rows, gate, untested, verdict):
    table = tables.take(one_large_slice(tables.binary), slice(rows))
    document = evaluate(table, **BINARY, gate=f"{gate} by g").to_dict()
    assert (document["verdict"], document["gates"][0]["untested_rows"]) == (verdict, untested)
    assert f"{untested:,} (" in document["notes"][-1] and "went untested" in document["notes"][-1]


def test_a_gate_says_how_many_queries_it_skipped():
    table = one_large_slice(tables.binary)
    table["y"] = (ROWS % 10 == 0) & (ROWS < 300)
    document = evaluate(table, **BINARY, query="q", gate="mrr > 0").to_dict()
    assert document["gates"][0]["skipped_queries"] == 270 and "270 (90%) of 300 queries" in document["notes"][-1]


@pytest.mark.parametrize(
    "new, old, change", [(1, 0, 1), (-1, 0, 1), (-1, 0.5, 1), (0, 1, -1), (0.5, -1, -1), (1, -1, 0)]
)
def test_a_bias_is_worse_the_further_it_is_from_zero(new, old, change):
    noise = np.random.default_rng(0).normal(size=(2, len(ROWS)))
    table = {"y": 0.0 * ROWS, "p": new + noise[0], "old": old + noise[1], "g": ROWS % 2}
    result = evaluate(table, **REGRESSION, baseline="old", by="g", metric="mean_error")
    low, high = result.row("mean_error")["distance_interval"]
    assert [low, high] == pytest.approx([abs(new) - abs(old)] * 2, abs=0.2) and (low > 0) - (high < 0) == change
    assert len(result.to_dict()["worse"]) == (2 if change > 0 else 0)


def test_equal_mass_bins_see_what_equal_widths_hide():
    rng = np.random.default_rng(0)
    rate = rng.uniform(0.01, 0.09, 100_000)
    table = {"y": rng.random(len(rate)) < rate, "s": 0.1 - rate, "old": rate, "g": rate > 0.05}
    gates = ["ece <= 0.02", "ece_equal_mass <= 0.02"]
    document = evaluate(table, **BINARY, baseline="old", by="g", metric="calibration_ratio", gate=gates).to_dict()
    assert [gate["verdict"] for gate in document["gates"]] == ["pass", "fail"]
    assert len(document["worse"]) == 2
