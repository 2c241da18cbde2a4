"""Metrics that are written as formulas."""

import numpy as np
import pandas as pd
import pytest

from daskeval import Evaluator, InputError, Result, evaluate
from tests import tables

SAVED = "saved = sum(model.prediction * (amount * y - 30))"


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 2, 2000)
    frame = pd.DataFrame({"y": (rng.random(2000) < p) * 1, "p": p, "old": (p + rng.random(2000)) / 2})
    frame = frame.assign(amount=rng.gamma(2, 40, 2000), w=rng.integers(0, 4, 2000), shop=rng.choice(list("abc"), 2000))
    days = pd.Timestamp("2027-01-01") + pd.to_timedelta(frame.index % 4, "D")
    return frame.assign(passed=frame.y == 1, ts=days, refund=frame.amount.where(frame.y == 1), id=2**60 + frame.index)


FORMULAS = {
    "sum(amount) / count(*)": lambda t, w: np.average(t.amount, weights=w),
    "count(*)": lambda t, w: w.sum(),
    "count(refund)": lambda t, w: w[t.y == 1].sum(),
    "avg(passed)": lambda t, w: np.average(t.y, weights=w),
    "avg(amount BETWEEN 50 AND 100 AND shop != 'a')": lambda t, w: np.average(
        t.amount.between(50, 100) & (t.shop != "a"), weights=w
    ),
    "avg(CASE WHEN y = 1 THEN amount END)": lambda t, w: np.average(t.amount, weights=w * t.y),
    "avg(if(ts >= 2027-01-03, amount, NULL))": lambda t, w: np.average(t.amount, weights=w * (t.index % 4 >= 2)),
    "sum(coalesce(refund, 0))": lambda t, w: (w * t.refund).sum(),
    "sqrt(avg(amount * amount) - avg(amount) * avg(Amount))": lambda t, w: np.sqrt(
        np.cov(t.amount, aweights=w, ddof=0)
    ),
    "max(-amount) + min(amount + 1) * 2": lambda t, w: t.amount[w > 0].min() + 2,
    "avg(id % 2)": lambda t, w: np.average(t.index % 2, weights=w),
}


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_formulas_need_no_label_and_agree_in_every_format(tmp_path, frame, form, weight):
    source = frame if form == "table" else tmp_path / f"a.{form}"
    if form == "csv":
        frame.to_csv(source, index=False)
    if form == "jsonl":
        frame.to_json(source, orient="records", lines=True, date_format="iso", double_precision=15)
    names = {f"m{place}": formula for place, formula in enumerate(FORMULAS)}
    result = evaluate(source, metric=names, by="shop", weight=weight)
    for part, where in (frame, None), (frame[frame.shop == "b"], {"shop": "b"}):
        weights = part.w if weight else pd.Series(1, part.index)
        for name, formula in names.items():
            assert result.get(name, where) == pytest.approx(FORMULAS[formula](part, weights)), formula


def test_a_formula_is_measured_for_each_model(frame):
    options = {"label": "y", "score": "p", "baseline": "old", "threshold": 0.4, "better": {"saved": "higher"}}
    result = evaluate(frame, **options, metric=[SAVED, "total = sum(amount)"], gate="delta.saved >= -5% by shop")
    new, old = (
        ((frame[model] >= 0.4) * (frame.amount * frame.y - 30))[frame.shop == "b"].sum() for model in ("p", "old")
    )
    row = result.row("saved", {"shop": "b"})
    assert (row["value"], row["delta"]) == pytest.approx((new, new - old)) and row["interval"][0] < new < row[
        "interval"
    ][1]
    assert result.row("total")["delta"] is None and len(result.to_dict()["gates"]) == 3
    info = Result(result.to_dict()).content.metrics_by_name["saved"]
    assert (info.better, info.definition) == ("higher", SAVED.removeprefix("saved = "))
    assert "saved" in repr(result) and b"saved" in result.files()["report.html"]


def test_a_formula_has_the_interval_of_the_metric_that_it_restates(frame):
    metrics = ["brier", "accuracy", "mine = avg(pow(model.score - y, 2))", "right = avg(model.prediction = y)"]
    for unit in None, "id":
        result = evaluate(frame, label="y", score="p", intervals=True, unit=unit, metric=metrics)
        assert result.row("mine")["interval"] == pytest.approx(result.row("brier")["interval"], abs=5e-4)
        assert result.row("right")["interval"] == pytest.approx(result.row("accuracy")["interval"])


def test_too_little_variation_passes_no_gate():
    table = {"passed": [True] * 200, "loss": [0.0] * 198 + [5.0, 7.0], "stars": [5] * 200}
    metrics = {"rate": "avg(passed)", "lost": "sum(loss)", "rating": "avg(stars)"}
    result = evaluate(table, metric=metrics, gate=["rate >= 0.99", "lost <= 100", "rating >= 4.99"])
    assert [gate["verdict"] for gate in result.to_dict()["gates"]] == ["inconclusive"] * 3
    assert result.row("rate")["interval"][0] == pytest.approx(0.981, abs=1e-3) and "vary" in result.row("lost")["note"]


@pytest.mark.parametrize(
    "table, options, want",
    [
        ({"y": [1, 30, 2], "p": [2, 30, 5]}, {"metric": "m = avg(model.prediction - y)"}, 4 / 3),
        ({"y": [1, 3, 2], "p": [2, 3, 5]}, {"metric": ["m = avg(model.prediction - y)", "accuracy"]}, 4 / 3),
        ({"y": [1, 3, 2], "p": [2, 3, 5]}, {"metric": ["m = avg(model.prediction - y)", "mae"]}, 4 / 3),
        ({"y": list("abc"), "p": list("abb")}, {"metric": "m = avg(model.prediction = y)"}, 2 / 3),
        ({"y": list("abc"), "p": list("abb")}, {"metric": ["m = sum(model.prediction = 'b')", "accuracy"]}, 2),
        ({"y": list("aab"), "p": list("abb")}, {"metric": "m = sum(model.prediction)", "positive": "a"}, 1),
        ({"y": [-1, 1, 1], "p": [-1, -1, 1]}, {"metric": ["m = sum(model.prediction)", "accuracy"]}, 1),
        ({"y": [-1, 1, 1], "p": [-1, -1, 1]}, {"metric": "m = sum(if(model.prediction, 5, 0))"}, 5),
    ],
)
def test_what_a_prediction_is(table, options, want):
    assert evaluate(table, label="y", prediction="p", **options)["m"] == pytest.approx(want)


def test_a_multiclass_model_s_scores_are_a_list():
    table = tables.multiclass()
    result = evaluate(
        table,
        **tables.MULTICLASS,
        metric=["first = avg(model.score[1])", "right = avg(model.prediction = y)", "accuracy"],
    )
    assert result["first"] == pytest.approx(table["p_ant"].mean()) and result["right"] == pytest.approx(
        result["accuracy"]
    )


def test_rates_need_only_what_they_read(frame):
    result = evaluate(frame, score="p", baseline="old", threshold=0.3, metric=["flag_rate", "flagged"])
    assert result["flagged"] == (frame.p >= 0.3).sum() and result.row("flag_rate")["delta_interval"]
    assert (
        evaluate(frame, prediction="shop", positive="a", metric="flag_rate")["flag_rate"] == (frame.shop == "a").mean()
    )
    assert evaluate(frame, label="passed", metric="base_rate")["base_rate"] == frame.y.mean()
    assert evaluate(frame, score="amount", metric="flag_rate")["flag_rate"] is None
    with pytest.raises(InputError, match="Say which one to count"):
        evaluate(frame, prediction="w", metric="flag_rate")


def test_nulls(frame):
    with pytest.raises(InputError, match="'refund' has a missing value"):
        evaluate(frame, metric="m = avg(refund)")
    dropped = evaluate(frame, metric=["m = avg(refund)", "n = count(*)"], missing="drop")
    assert (dropped["m"], dropped["n"]) == (pytest.approx(frame.refund.mean()), frame.y.sum())
    with pytest.raises(InputError, match="'shop' has a missing value"):
        evaluate(frame.assign(shop=pd.Categorical(frame.shop.replace("a", ""))), metric="m = avg(shop = 'b')")
    result = evaluate(frame, metric={"a": "sum(y) / sum(y * 0)", "b": "avg(y / y)", "c": "1 / avg(1 / y)"})
    assert result["a"] is result["c"] is None and "divides by zero" in result.row("a")["note"]
    assert result["b"] == 1 and "skipped" in result.row("b")["note"]


def test_a_mean_s_change_is_explained(frame):
    metrics = {"a": "avg(amount)", "b": "avg(nullif(w, 0))", "c": "sum(amount) / count(*)", "d": "sum(amount)"}
    result = evaluate(frame, metric=metrics, by="shop", reference="ts < 2027-01-02")
    parts = pd.DataFrame(result.to_dict()["explanation"]).groupby("metric")[["within", "mix"]].sum().sum(axis=1)
    assert parts.to_dict() == pytest.approx({name: result.row(name)["change"] for name in "abc"})


def test_the_cache_follows_the_definition(tmp_path, frame):
    frame.to_parquet(path := tmp_path / "a.parquet")
    runs = [evaluate(path, metric=f"m = avg({e})", cache=tmp_path / "cache") for e in ("amount", "amount", "p")]
    assert [(run["m"], run.to_dict()["files_read"]) for run in runs] == [
        (pytest.approx(frame[name].mean()), read) for name, read in [("amount", 1), ("amount", 0), ("p", 1)]
    ]


def test_a_saved_evaluator_has_its_formulas(frame):
    evaluator = Evaluator(label="y", score="p", metric=[SAVED, "most = max(amount)"])
    evaluator.update(frame[:700])
    evaluator = Evaluator.from_bytes(evaluator.to_bytes())
    evaluator.update(frame[700:])
    assert evaluator.result()["most"] == frame.amount.max()
    assert evaluator.result()["saved"] == pytest.approx(evaluate(frame, label="y", score="p", metric=SAVED)["saved"])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"metric": "m = median(amount)"}, "cannot be put together"),
        ({"metric": "m = count(DISTINCT shop)"}, "cannot be put together"),
        ({"metric": "m = sum(amount) OVER ()"}, "A window"),
        ({"metric": "m = sum(amount) / y"}, "Put it within sum"),
        ({"metric": "m = sum(amount - avg(amount))"}, "avg within sum"),
        ({"metric": {"acc": "accuracy"}}, "keeps its own name"),
        ({"metric": "m = mean(amount)"}, "Write avg"),
        ({"metric": "m = sum(amount) FILTER (WHERE y = 1)"}, "CASE WHEN"),
        ({"metric": "m = avg(coalesce(model.score, 0))", "score": "p"}, "never null"),
        ({"metric": "m = 1"}, "needs an aggregate"),
        ({"metric": "sum(amount)"}, "is not NAME = SQL"),
        ({"metric": "f1 = sum(amount)"}, "already names"),
        ({"metric": "roc_auc_score = sum(amount)"}, "already names"),
        ({"metric": "rows = sum(amount)"}, "already names"),
        ({"metric": "a b = sum(amount)"}, "letters, digits"),
        ({"metric": ["m = sum(y)", "m = sum(p)"]}, "Two metrics"),
        ({"metric": "m = sum(y)", "better": "n=higher"}, "one of the metrics"),
        ({"metric": "m = sum(y)", "better": "m=up"}, "higher, lower or a number"),
        ({"metric": "m = sum(y)", "score": "p", "baseline": "old", "gate": "delta.m > 0"}, "reads neither"),
        ({"metric": "roc_auc", "score": "p"}, "needs the truth"),
        ({"metric": "accuracy", "label": "y"}, "needs a model"),
    ],
)
def test_refused_before_any_file_is_opened(options, message):
    with pytest.raises(InputError, match=message):
        evaluate("nowhere.parquet", **options)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"metric": "m = sum(y)", "score": "p", "model": "old", "better": "m=1"}, "the same for all"),
        ({"metric": "m = sum(amont)"}, "Did you mean 'amount'"),
        ({"metric": "m = sum(shop)"}, "column 'shop' holds 'c?a?b?'"),
        ({"metric": "m = avg(model.score)"}, "needs one"),
        ({"metric": "m = avg(model.score[1])", "score": "p"}, "This is one number"),
        ({"metric": "m = avg(model.prediction)", "score": "amount"}, "0.5 is no threshold"),
        ({"metric": "m = avg(model.prediction = 'a')", "prediction": "shop", "positive": "a"}, "positive class is 1"),
    ],
)
def test_refused_with_the_columns(frame, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(frame, **options)


@pytest.mark.parametrize("score", ["model.score", "model.score[0]", "model.score[4]"])
def test_a_score_must_be_one_class_s(score):
    rows = {"y": list("abc"), "p_a": [1.0, 0, 0], "p_b": [0, 1.0, 0], "p_c": [0, 0, 1.0]}
    with pytest.raises(InputError, match=r"from model.score\[1\] to model.score\[3\]"):
        evaluate(rows, label="y", score="p_*", metric=f"m = avg({score})")


@pytest.mark.parametrize("answers", [["True", "False", "Unknown"], ["2.0", "2.5", "none of these"]])
@pytest.mark.parametrize("form", ["parquet", "csv"])
@pytest.mark.parametrize(
    "options",
    [
        {"prediction": "answer", "baseline": "gold"},
        {"label": "gold", "prediction": "answer", "baseline": "gold"},
        {"label": "gold", "score": "p_*"},
    ],
)
def test_a_predicted_text_equals_the_same_text(tmp_path, answers, form, options):
    rows = pd.DataFrame({"gold": answers * 4, "answer": answers * 3 + answers[:1] * 3})
    rows = rows.join(pd.get_dummies(rows.answer, prefix="p", dtype=float))
    getattr(rows, f"to_{form}")(tmp_path / f"a.{form}", index=False)
    formulas = {"match": "avg(model.prediction = gold)", "first": f"avg(model.prediction IN ('{answers[0]}'))"}
    task = {"task": "classification"} if "label" in options else {}
    result = evaluate(tmp_path / f"a.{form}", **options, **task, metric=formulas)
    assert [result["match"], result["first"]] == pytest.approx([10 / 12, 6 / 12])
    assert result.row("match").get("baseline") == (1 if "baseline" in options else None)
