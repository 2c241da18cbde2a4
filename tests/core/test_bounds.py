"""The exact value always lies within the error bound, and the bound within its limit."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics as sk

from daskeval import evaluate
from daskeval.core import tolerances
from daskeval.statistics import heads
from tests import tables
from tests.metrics import oracles
from tests.tables import BINARY, partition, take

SHAPES = {
    "clicks": lambda z, u: expit(1.4 * z - 2.5).astype(np.float32),
    "saturated": lambda z, u: expit(14 * z),
    "saturated float32": lambda z, u: expit(14 * z).astype(np.float32),
    "crowded float32": lambda z, u: (0.25 + 2e-5 * z).astype(np.float32),
    "logits": lambda z, u: 30 * z,
    "few values": lambda z, u: expit(z).round(2),
    "narrow band": lambda z, u: np.where(u < 0.05, z * 1e30 ** (20 * (u % 0.05)), 0.3 + z * 1e-13),
    "fallback value": lambda z, u: np.where(u < 0.3, 0.25, expit(z)),
    "zeros of both signs": lambda z, u: np.where(u < 0.5, 0.0 * z, z * 1e-310),
}


def sample(shape, rows, seed=0, shift=1.0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    label = (rng.random(rows) < expit(2 * z - shift)).astype(int)
    return {
        "y": label,
        "s": SHAPES[shape](z, rng.random(rows)),
        "w": rng.lognormal(0, 2, rows),
        "g": rng.integers(0, 3, rows),
    }


def assert_bounded(result, table, oracle, weighted, limits):
    for where, rows, limit in (
        ({}, slice(None), limits[0]),
        ({"g": table["g"][0]}, table["g"] == table["g"][0], limits[1]),
    ):
        truth = oracles.given(take(table, rows), weighted)
        for name, exact in oracle.items():
            row = result.row(name, where)
            assert abs(row["value"] - exact(truth)) - 1e-10 <= row["error_bound"] <= limit, row


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("exact, weighted", [(False, False), (False, True), (True, False), (True, True)])
def test_refinement_meets_the_limits(tmp_path, miniature, shape, exact, weighted):
    table = sample(shape, 4000)
    options = {"metric": list(oracles.RANKING), "exact": exact, "weight": "w" if weighted else None, "by": "g"}
    result = evaluate(partition(tmp_path, table, 3), **BINARY, **options)
    assert_bounded(result, table, oracles.RANKING, weighted, (0, 0) if exact else (5e-5, 1e-3))


@settings(max_examples=12)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 99), st.floats(-3, 4), st.booleans(), st.sampled_from([1e-2, 1]))
def test_a_coarse_bound_holds_too(miniature, monkeypatch, shape, seed, shift, weighted, limit):
    monkeypatch.setattr(tolerances, "OVERALL_TOLERANCE", limit)
    monkeypatch.setattr(tolerances, "SLICE_TOLERANCE", limit)
    table = sample(shape, 3000, seed, shift)
    result = evaluate(table, **BINARY, metric=list(oracles.RANKING), weight="w" if weighted else None, by="g")
    assert_bounded(result, table, oracles.RANKING, weighted, (limit, limit))


@settings(max_examples=8)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 99))
def test_partitioning_changes_no_bit(miniature, shape, seed):
    table, options = sample(shape, 3000, seed), BINARY | {"metric": list(oracles.RANKING), "by": "g"}
    with tempfile.TemporaryDirectory() as folder:
        shuffled = partition(Path(folder), take(table, np.random.default_rng(seed).permutation(3000)), seed=seed)
        assert evaluate(shuffled, **options).to_dict()["metrics"] == evaluate(table, **options).to_dict()["metrics"]


@pytest.mark.parametrize("exact", [False, True])
def test_many_classes(tmp_path, miniature, exact):
    table = tables.multiclass(2000)
    options = {"metric": list(oracles.CLASS_RANKING), "exact": exact, "weight": "w", "by": "g"}
    result = evaluate(partition(tmp_path, table, 3), **tables.MULTICLASS, **options)
    assert_bounded(result, table, oracles.CLASS_RANKING, True, (0, 0) if exact else (5e-5, 1e-3))


@pytest.mark.parametrize("exact, weighted", [(False, True), (True, False), (True, True)])
def test_median(tmp_path, miniature, exact, weighted):
    table = tables.regression(4000)
    options = {"metric": "median_ae", "exact": exact, "weight": "w" if weighted else None, "by": "g"}
    result = evaluate(partition(tmp_path, table, 3), **tables.REGRESSION, **options)
    limits = np.array([5e-5, 1e-3]) * result["median_ae"] * (not exact)
    assert_bounded(result, table, {"median_ae": oracles.REGRESSION["median_ae"]}, weighted, limits)


def test_exact_thresholds_are_those_of_sorting_everything(tmp_path, request):
    table, options = sample("logits", 4000), BINARY | {"metric": list(oracles.RANKING), "exact": True, "by": "g"}
    sorted_whole = [row["threshold"] for row in evaluate(table, **options).to_dict()["metrics"]]
    request.getfixturevalue("miniature")
    assert [row["threshold"] for row in evaluate(table, **options).to_dict()["metrics"]] == sorted_whole


@pytest.mark.parametrize("shape", ["clicks", "saturated", "saturated float32", "logits", "few values"])
def test_ordinary_scores_take_one_pass_at_full_size(shape):
    table = sample(shape, 1_500_000)
    result = evaluate(table, **BINARY, by="g")
    assert result.to_dict()["passes"] == 1
    row = result.row("roc_auc")
    assert abs(row["value"] - sk.roc_auc_score(table["y"], table["s"])) - 1e-12 <= row["error_bound"] <= 5e-5


def test_a_million_scores_are_exact_in_one_pass():
    document = evaluate(sample("logits", 1_000_000), **BINARY, metric=["roc_auc", "average_precision"]).to_dict()
    assert document["passes"] == 1 and {row["error_bound"] for row in document["metrics"]} == {0}


def test_a_tail_operating_point_among_rare_positives():
    table = sample("clicks", 1_500_000, shift=13)
    fpr, tpr, _ = sk.roc_curve(table["y"], table["s"], drop_intermediate=False)
    result = evaluate(table, **BINARY, metric=["recall_at_fpr@0.00001", "average_precision"], exact=True)
    assert result["recall_at_fpr@1e-5"] == pytest.approx(tpr[fpr <= 1e-5].max(), rel=1e-10)
    assert result["average_precision"] == pytest.approx(sk.average_precision_score(table["y"], table["s"]), rel=1e-10)


@pytest.mark.parametrize("metric", ["roc_auc", "break_even", "recall_at_fpr@0.05"])
def test_a_metric_alone_is_exact_too(miniature, metric):
    table = sample("clicks", 4000)
    result = evaluate(table, **BINARY, metric=metric, exact=True, by="g")
    assert_bounded(result, table, {metric: oracles.RANKING[metric]}, False, (0, 0))


@pytest.mark.parametrize("exact", [False, True])
def test_bins_of_equal_mass_are_refined_beside_an_unweighted_ranking(miniature, exact):
    table = tables.binary(3000, decimals=6)
    names = ["ece_equal_mass", "roc_auc"]
    result = evaluate(table, **tables.BINARY, metric=names, exact=exact)
    for name in names:
        row = result.row(name)
        assert row["error_bound"] <= (0 if exact else tolerances.OVERALL_TOLERANCE)
        assert abs(row["value"] - oracles.BINARY[name](oracles.given(table, False))) <= row["error_bound"] + 1e-12


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_heads_of_small_slices_spare_a_read_and_change_no_value(tmp_path, miniature, monkeypatch, weight):
    monkeypatch.setattr(tolerances, "OVERALL_TOLERANCE", 1)
    monkeypatch.setattr(heads, "_WORTH_SORTING", 0)
    table = sample("clicks", 30_000, shift=5) | {"w": 1.0 + np.arange(30_000) % 2}
    files = partition(tmp_path, table, 3)
    options = BINARY | {"metric": "break_even", "by": "g", "weight": weight}
    spared = evaluate(files, **options)
    assert_bounded(spared, table, {"break_even": oracles.RANKING["break_even"]}, bool(weight), (1, 1e-3))

    monkeypatch.setattr(heads, "_ENTRIES_PER_POSITIVE", 0.5)  # too short to reach the break-even point
    read_again = evaluate(files, **options).to_dict()
    assert spared.to_dict()["passes"] == 1 < read_again["passes"]
    assert spared.to_dict()["metrics"] == read_again["metrics"]


def test_threads_that_share_a_task_change_no_bit(tmp_path, miniature, monkeypatch):
    files = partition(tmp_path, sample("clicks", 6000), 3)
    options = BINARY | {"by": "g", "weight": "w", "intervals": True}
    alone = evaluate(files, **options, workers=1).to_dict()["metrics"]
    monkeypatch.setattr("daskeval.execution.executor.THREAD_BYTES", 1)
    assert evaluate(files, **options, workers=4).to_dict()["metrics"] == alone
