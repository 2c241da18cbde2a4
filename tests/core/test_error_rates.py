"""How often intervals and verdicts are wrong, on seeded samples whose truth is known. Each sample is a slice."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from daskeval import evaluate
from tests.tables import BINARY, REGRESSION


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def samples(count, rows):
    return np.arange(count).repeat(rows)


def slice_rows(result, metric):
    return [row for row in result.to_dict()["metrics"] if row["slice"] and row["metric"] == metric]


def coverage(result, metric, truth, field="interval"):
    intervals = [row[field] for row in slice_rows(result, metric) if row[field]]
    assert len(intervals) >= 50
    return np.mean([low <= truth <= high for low, high in intervals])


def verdicts(result):
    return [gate["verdict"] for gate in result.to_dict()["gates"]]


def test_ordinary_intervals_are_no_wider_than_they_need_be(rng):
    g = samples(2000, 300)
    table = {"g": g, "y": rng.normal(size=len(g)), "p": 0.0 * g, "old": rng.normal(0, 0.5, len(g))}
    result = evaluate(table, **REGRESSION, baseline="old", by="g", metric=["rmse", "mean_error"])
    assert 0.93 < coverage(result, "rmse", 1) < 0.97
    assert 0.93 < coverage(result, "mean_error", 0) < 0.97
    assert 0.93 < coverage(result, "rmse", 1 - 1.25**0.5, "delta_interval") < 0.97


def test_skewed_labels_fail_no_slice_by_chance_but_a_bad_one_fails(rng):
    g = samples(100, 300)
    variance = np.e * (np.e - 1)

    def verdict(noise):
        p = rng.lognormal(0, 1, len(g))
        table = {"g": g, "p": p, "y": p + noise * rng.normal(size=len(g))}
        return evaluate(table, **REGRESSION, metric="r2", gate=f"r2 >= {variance / (variance + 1)} by g").verdict

    assert [verdict(1) for _ in range(20)].count("fail") <= 1
    assert verdict(np.where(g == 3, 6, 1)) == "fail"


@pytest.mark.parametrize("error_spread, weight_spread", [(1, 0), (0.3, 2)], ids=["errors", "weights"])
def test_heavy_tails_are_covered(rng, error_spread, weight_spread):
    g = samples(400, 500)
    table = {"g": g, "y": rng.lognormal(0, error_spread, len(g)), "p": 0.0 * g}
    table["w"] = rng.lognormal(0, weight_spread, len(g))
    result = evaluate(table, **REGRESSION, weight="w", by="g", metric="rmse", intervals=True)
    assert coverage(result, "rmse", np.exp(error_spread**2)) >= 0.9


def huge_users(rng, count, rows_of_each):
    sizes = np.tile(np.append([rows_of_each] * 3, [2] * 97), count)
    user = np.arange(len(sizes)).repeat(sizes)
    error = rng.normal(size=len(sizes))[user] + rng.normal(size=len(user))
    table = {"g": user // 100, "u": user, "y": 0.0 * user, "p": error}
    return evaluate(table, **REGRESSION, unit="u", by="g", metric="mean_error")


def test_a_few_huge_users_widen_an_interval_or_leave_none(rng):
    assert coverage(huge_users(rng, 300, 60), "mean_error", 0) >= 0.9
    for row in slice_rows(huge_users(rng, 5, 2000), "mean_error"):
        assert row["interval"] is None and "a few units hold most" in row["note"]


AT_A_THRESHOLD = {  # for normal scores whose classes are equally common, and 1 apart
    "ks": 2 * stats.norm.cdf(0.5) - 1,
    "recall_at_fpr@0.1": stats.norm.sf(stats.norm.isf(0.1) - 1),
    "precision_at_recall@0.8": 0.8 / (0.8 + stats.norm.sf(1 + stats.norm.isf(0.8))),
    "ece": 0,
    "ece_equal_mass": 0,
}


def two_models(rng, count, rows, signal=1.0):
    g = samples(count, rows)
    y = rng.random(len(g)) < 0.5
    new, old = (expit(apart * y + rng.normal(size=len(g)) - 0.5) for apart in (signal, 1))
    return {"g": g, "y": y, "s": new, "old": old}


def test_chosen_thresholds_and_calibration_errors_are_covered(rng):
    names = [*AT_A_THRESHOLD, "best_f1", "recall_at_precision@0.7", "precision_at_top@50"]
    gates = [f"delta.{name} >= 0 by g" for name in names]
    result = evaluate(two_models(rng, 100, 200), **BINARY, baseline="old", metric=names, gate=gates)
    assert "fail" not in verdicts(result) and result.to_dict()["worse"] == []
    for name in names:
        assert coverage(result, name, 0, "delta_interval") >= 0.9, name
    for name, truth in AT_A_THRESHOLD.items():
        assert coverage(result, name, truth) >= 0.9, name


@pytest.mark.parametrize("signal, verdict", [(0.5, "fail"), (1.5, "pass")])
def test_a_clear_difference_at_a_chosen_threshold_is_decided(rng, signal, verdict):
    gates = [f"delta.{name} >= 0" for name in ("ks", "best_f1", "recall_at_fpr@0.1", "precision_at_recall@0.8")]
    result = evaluate(two_models(rng, 1, 10_000, signal), **BINARY, baseline="old", gate=gates)
    assert set(verdicts(result)) == {verdict}


def test_a_median_among_many_rows_varies_by_less_than_a_bin(rng):
    error = rng.exponential(size=1_000_000)
    low, high = evaluate({"y": error, "p": 0 * error}, **REGRESSION, metric="median_ae", intervals=True).row(
        "median_ae"
    )["interval"]
    assert low < np.log(2) < high and 0.7 < (high - low) / (4 / 1000) < 2


def test_a_median_of_tied_errors_may_be_either_neighbour(rng):
    g = samples(300, 200)
    table = {"g": g, "y": np.where(rng.random(len(g)) < 0.52, 1.5, 2.5), "p": 0.0 * g}
    assert coverage(evaluate(table, **REGRESSION, by="g", metric="median_ae", intervals=True), "median_ae", 1.5) >= 0.9


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "log_loss", "brier", "ks", "ece"])
def test_a_copy_of_the_scores_might_differ_on_other_rows(rng, metric):
    table = two_models(rng, 1, 200)
    table["old"] = table["s"].copy()
    low, high = evaluate(table, **BINARY, baseline="old", metric=metric).row(metric)["delta_interval"]
    assert low < -0.005 and high > 0.005
    assert evaluate(table, **BINARY, baseline="s", metric=metric).row(metric)["delta_interval"] == [0, 0]


def test_regressions_that_agree_by_chance_do_not_pass(rng):
    table = {"y": rng.normal(size=100), "p": rng.normal(size=100)}
    assert evaluate(table | {"old": table["p"]}, **REGRESSION, baseline="old", gate="delta.mae <= 0").verdict != "pass"


def test_a_confident_model_with_no_mistake_yet_passes_only_a_limit_that_allows_for_one(rng):
    def verdict(rows, rule):
        y = rng.random(rows) < 0.5
        return evaluate({"y": y, "s": np.where(y, 0.9999, 0.0001)}, **BINARY, gate=rule).verdict

    for rule in "log_loss <= 0.01", "brier <= 0.005", "normalized_entropy <= 0.02", "ece <= 0.005":
        assert (verdict(200, rule), verdict(20_000, rule)) == ("inconclusive", "pass"), rule


@pytest.mark.parametrize("rule", ["log_loss <= 0.01", "delta.log_loss <= 0.01", "delta.accuracy >= -0.002"])
def test_an_unseen_outcome_may_be_a_whole_units(rng, rule):
    user = samples(200, 100)
    y = (rng.random(200) < 0.5)[user]
    table = {"y": y, "s": np.where(y, 0.9999, 0.0001), "old": np.where(y, 0.999, 0.001), "u": user}
    found = [evaluate(table, **BINARY, baseline="old", gate=rule, unit=unit).verdict for unit in (None, "u")]
    assert found == ["pass", "inconclusive"]
