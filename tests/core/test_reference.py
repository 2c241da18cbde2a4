"""Comparing with other rows, and saying where a change came from."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

from daskeval import Evaluator, InputError, Result, evaluate

WEEKS = {"label": "y", "score": "p", "reference": "week = 1"}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    logit = rng.normal(-1, 1.5, 6000)
    frame = pd.DataFrame({"week": rng.integers(1, 3, 6000), "site": rng.choice(list("abcd"), 6000)})
    frame["site"] = frame.site.where(frame.site != "d", frame.week.map({1: "gone", 2: "new"}))
    noise = np.where((frame.week == 2) & (frame.site == "b"), 2, 0.3) * rng.normal(size=6000)
    return frame.assign(y=rng.random(6000) < expit(logit), p=expit(logit + noise), w=rng.gamma(2, size=6000))


def sides(frame):
    return frame[frame.week != 1], frame[frame.week == 1]


def without_comparisons(result):
    kept = ("metric", "slice", "rows", "value")
    return [[row[field] for field in kept] for row in result.to_dict()["metrics"]]


def test_the_reference_counts_in_no_other_figure(frame):
    result = evaluate(frame, **WEEKS, by="site")
    alone = evaluate(sides(frame)[0], label="y", score="p", by="site", intervals=True)
    for ours, theirs in zip(without_comparisons(result), without_comparisons(alone), strict=True):
        assert ours == [*theirs[:-1], pytest.approx(theirs[-1])]
    document = result.to_dict()
    assert [document["rows"], document["reference_rows"]] == list(map(len, sides(frame)))
    assert document["confusion"] == alone.to_dict()["confusion"] and document["passes"] == 1


def test_each_slice_is_compared_with_itself(frame):
    result = evaluate(frame, **WEEKS, by="site", gate="change.roc_auc >= -0.08 by site")
    now, before = (metrics.roc_auc_score(side.y, side.p) for side in sides(frame[frame.site == "b"]))
    row = result.row("roc_auc", {"site": "b"})
    assert (row["reference"], row["change"]) == pytest.approx((before, now - before))
    assert row["change_interval"][0] < row["change"] < row["change_interval"][1] < 0
    new = result.row("roc_auc", {"site": "new"})
    assert new["change"] is new["change_interval"] is None and "no reference rows" in new["note"]
    verdicts = {gate["slice"]["site"]: gate["verdict"] for gate in result.to_dict()["gates"]}
    assert verdicts["a"] == "pass" and verdicts["new"] == "inconclusive" and "gone" not in verdicts
    assert Result(result.to_dict()).row("roc_auc", {"site": "b"}) == row


def test_a_slicing_that_separates_the_sides_is_compared_with_the_whole_reference(frame):
    result = evaluate(frame, **WEEKS | {"reference": "site = a"}, by="site", gate="change.flag_rate >= -60% by site")
    rates = (frame.p >= 0.5).groupby(frame.site).mean()
    for gate in result.to_dict()["gates"]:
        assert gate["value"] == pytest.approx(rates[gate["slice"]["site"]] / rates["a"] - 1)
    assert result.verdict == "pass" and "whole reference" in result.to_dict()["notes"][0]


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_explanation_adds_up_to_the_change(frame, weight):
    result = evaluate(frame, **WEEKS, by=["site", "week"], weight=weight)
    entries = pd.DataFrame(result.to_dict()["explanation"])
    assert set(entries.metric) == {"accuracy", "log_loss", "brier"}
    for (metric, _), parts in entries.groupby(["metric", "slicing"]):
        assert (parts.within + parts.mix).sum() == pytest.approx(result.row(metric)["change"])

    weights = frame.w if weight else np.ones(len(frame))
    sums = (
        frame.assign(w=weights, loss=weights * (frame.p - frame.y) ** 2).groupby(["week", "site"])[["w", "loss"]].sum()
    )
    shares = [sums.w[week, "b"] / sums.w[week].sum() for week in (1, 2)]
    means = [sums.loss[week, "b"] / sums.w[week, "b"] for week in (1, 2)]
    overall = [sums.loss[week].sum() / sums.w[week].sum() for week in (1, 2)]
    by_site = entries[(entries.metric == "brier") & (entries.slicing == 1)]
    by_site = by_site.set_index(by_site.slice.str["site"])
    assert by_site.within["b"] == pytest.approx(np.mean(shares) * (means[1] - means[0]))
    assert by_site.mix["b"] == pytest.approx((shares[1] - shares[0]) * (sum(means) - sum(overall)) / 2)
    assert by_site.within["gone"] == by_site.within["new"] == 0
    assert len(Result(result.to_dict()).content.explanations) == 6


def test_units_on_both_sides_narrow_the_interval():
    rng = np.random.default_rng(0)
    user = np.tile(np.arange(400), 10)
    error = 3 * rng.normal(size=400)[user] + rng.normal(size=4000)
    table = {"y": np.full(4000, 0.5), "p": 0.5 + error, "user": user, "week": np.arange(4000) // 2000 + 1}
    options = {"label": "y", "prediction": "p", "reference": "week = 1", "unit": "user"}
    paired = np.diff(evaluate(table, **options).row("mean_error")["change_interval"])[0]
    apart = np.diff(
        evaluate(table | {"user": user + 400 * table["week"]}, **options).row("mean_error")["change_interval"]
    )[0]
    assert paired == pytest.approx(4 * np.sqrt(2 / 2000), rel=0.5) and apart > 4 * paired


def test_a_class_that_only_the_reference_has():
    table = {"y": list("aabbc") * 20 + list("aabbb") * 20, "week": [1] * 100 + [2] * 100}
    result = evaluate(
        table | {"p": list("abbbc") * 20 + list("aabba") * 20}, label="y", prediction="p", reference="week = 1"
    )
    assert result["f1_macro"] == pytest.approx(metrics.f1_score(list("aabbb"), list("aabba"), average="macro"))
    assert [result.row("recall", cls=name)["reference"] for name in "abc"] == [0.5, 1, 1]


def test_later_passes_serve_both_sides(frame, miniature):
    queries = frame.assign(query=np.arange(6000) // 10 * 2 + frame.week)
    result = evaluate(queries, **WEEKS, exact=True, query="query", metric=["roc_auc", "mrr"])
    before = evaluate(sides(queries)[1], label="y", score="p", query="query", metric="mrr")
    assert result.row("roc_auc")["reference"] == pytest.approx(
        metrics.roc_auc_score(*sides(frame)[1][["y", "p"]].T.values.astype(float))
    )
    assert result.row("mrr")["reference"] == pytest.approx(before["mrr"]) and result.row("mrr")["change_interval"]


def test_small_slices_are_gated_together_on_both_sides(frame):
    shops = frame.assign(shop=np.where(frame.site == "b", np.arange(6000) % 50, -1))
    result = evaluate(shops, **WEEKS, gate="change.log_loss <= 5% by shop")
    (pooled,) = (gate for gate in result.to_dict()["gates"] if gate["pooled"])
    now, before = (metrics.log_loss(side.y, side.p) for side in sides(frame[frame.site == "b"]))
    assert pooled["value"] == pytest.approx(now / before - 1) and pooled["verdict"] == "fail"


def test_another_input_and_an_evaluator_agree_with_a_condition(frame):
    want = evaluate(frame, **WEEKS, by="site").row("log_loss", {"site": "b"})["change"]
    now, before = sides(frame)
    apart = evaluate(now, label="y", score="p", by="site", reference_input=before)
    evaluator = Evaluator(**WEEKS, by="site")
    evaluator.update(before)
    evaluator = Evaluator.from_bytes(evaluator.to_bytes())
    evaluator.update(now)
    for result in apart, evaluator.result():
        assert result.row("log_loss", {"site": "b"})["change"] == pytest.approx(want)


def test_a_row_for_which_the_condition_is_null_is_not_the_reference_s(frame):
    unknown = frame.assign(week=frame.week.where(frame.site != "a"))
    assert evaluate(unknown, **WEEKS).to_dict()["reference_rows"] == (unknown.week == 1).sum()


@pytest.mark.parametrize(
    "options, message",
    [
        ({"reference": "week = 3"}, "reference has no rows"),
        ({"where": "week = 2"}, "must meet any where="),
        ({"where": "week = 1"}, "Every row is the reference's"),
        ({"reference": "wek = 1"}, "Did you mean 'week'"),
        ({"reference": "week IN (1"}, "reference=: A closing bracket"),
        ({"gate": "change.rows >= 0"}, "rows is none"),
        ({"reference_input": "elsewhere"}, "Keep one"),
    ],
)
def test_refusals(frame, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(frame, **WEEKS | options)


def test_the_other_side_s_classes_move_no_value():
    now, before = {"y": [1, 3, 4, 4], "p": [3, 1, 4, 3]}, {"y": [1, 2, 4, 4], "p": [2, 1, 4, 1]}
    metric = ["kappa_quadratic", "f1_macro"]
    options = {"label": "y", "prediction": "p", "metric": metric}
    result = evaluate(now, **options, reference_input=before)
    for name in metric:
        alone = [evaluate(side, **options)[name] for side in (now, before)]
        assert [result[name], result.row(name)["reference"]] == pytest.approx(alone)


@pytest.mark.parametrize("stray", ["old", "new"])
def test_a_stray_tag_changes_no_mean(stray):
    sides = {name: {"y": [["a"], ["a", "b"]] * 500, "p": [["a", "b"], ["a"]] * 500} for name in ("old", "new")}
    sides[stray]["p"][0] = ["a", "b", "rare"]
    names = ["hamming_loss", "f1_macro"]
    result = evaluate(sides["new"], label="y", prediction="p", metric=names, reference_input=sides["old"])
    alone = evaluate(sides["new"], label="y", prediction="p", metric=names)
    for name in names:
        assert result[name] == alone[name] and result.row(name)["change"] == pytest.approx(0, abs=1e-3)


def test_a_class_on_one_side_is_noted_and_values_by_class_are_not_explained():
    rows = {"y": list("abcabc"), "p": list("abzabc"), "week": [1, 1, 1, 2, 2, 2], "site": list("xyxyxy")}
    result = evaluate(
        rows, label="y", prediction="p", reference="week = 1", by="site", metric=["flag_rate", "accuracy"]
    )
    document = result.to_dict()
    assert {entry["metric"] for entry in document["explanation"]} == {"accuracy"}
    assert any("one side only" in note and "'z'" in note for note in document["notes"])


def test_queries_that_a_run_has_lost_count_against_it():
    judgements = {"q": np.arange(400), "doc": np.zeros(400, int), "grade": np.ones(400, int)}
    old = pd.DataFrame({"q": np.arange(400), "doc": 0, "s": 1.0})
    options = {"label": "grade", "score": "s", "query": "q", "join": judgements, "on": "q,doc", "metric": "mrr"}
    result = evaluate(old[:200], **options, reference_input=old, gate="change.mrr >= 0")
    assert (result["mrr"], result.row("mrr")["reference"], result.verdict) == (0.5, 1, "fail")


def test_what_a_join_leaves_out_of_another_input_is_noted(frame):
    rows = frame.assign(id=frame.index)
    labels = rows[["id", "y"]][:4000]
    options = {"label": "y", "score": "p", "join": labels, "on": "id", "unmatched": "drop"}
    document = evaluate(rows[["id", "p"]][:3000], **options, reference_input=rows[["id", "p"]][3000:]).to_dict()
    assert (document["reference_rows"], document["joins"][0]["unmatched"]) == (1000, 0)
    assert any(note.startswith("2,000 of the reference's rows have no match") for note in document["notes"])
