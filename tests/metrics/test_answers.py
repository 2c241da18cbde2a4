"""Every metric against its oracle, however the rows are partitioned."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from daskeval import InputError, cross_validate, evaluate
from daskeval.metrics import CATALOGUE, parse_metric
from tests import tables
from tests.metrics import oracles
from tests.tables import partition, take, values, write

TASKS = {
    "binary": (tables.binary, tables.BINARY, oracles.BINARY),
    "multiclass": (tables.multiclass, tables.MULTICLASS, oracles.MULTICLASS),
    "regression": (tables.regression, tables.REGRESSION | {"n_features": 3}, oracles.REGRESSION),
}
every_task = pytest.mark.parametrize("make, options, oracle", TASKS.values(), ids=TASKS)


def close(expected):
    return pytest.approx(expected, rel=1e-10, abs=1e-12)


def test_every_metric_has_an_oracle():
    names = [*oracles.BINARY, *oracles.MULTICLASS, *oracles.MULTILABEL, *oracles.REGRESSION, *oracles.PER_QUERY]
    assert {parse_metric(name).metric.title for name in names} == set(CATALOGUE)


@every_task
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("one_class_parts", [False, True])
def test_matches_the_oracle_overall_and_in_slices(tmp_path, make, options, oracle, weighted, one_class_parts):
    table = make(seed=weighted + 2 * one_class_parts)
    if one_class_parts:
        table = take(table, np.argsort(table["y"]))
    source = partition(tmp_path, table, seed=weighted)
    result = evaluate(source, **options, metric=list(oracle), weight="w" if weighted else None, by="g")
    for where, rows in (({}, slice(None)), ({"g": "b"}, table["g"] == "b")):
        given = oracles.given(take(table, rows), weighted)
        assert {name: result.get(name, where) for name in oracle} == close({n: f(given) for n, f in oracle.items()})


def test_each_class_is_measured_against_the_rest(tmp_path):
    table, oracle = tables.multiclass(), oracles.OF_A_CLASS | oracles.RANKING
    result = evaluate(partition(tmp_path, table), **tables.MULTICLASS, metric=list(oracle), weight="w")
    every = oracles.given(table, weighted=True)
    for at, name in enumerate(tables.CLASSES):
        one = SimpleNamespace(y=(every.y == name) * 1, p=(every.p == name) * 1, s=every.s[:, at], w=every.w)
        assert {metric: result.get(metric, cls=name) for metric in oracle} == close(
            {m: f(one) for m, f in oracle.items()}
        )


def test_predicted_classes_alone(tmp_path):
    given = oracles.given(tables.multiclass(), weighted=False)
    result = evaluate(partition(tmp_path, {"y": given.y, "p": given.p}), label="y", prediction="p")
    assert result["f1_macro"] == close(sk.f1_score(given.y, given.p, average="macro"))
    assert result.to_dict()["confusion"]["counts"] == sk.confusion_matrix(given.y, given.p).tolist()


def test_several_outputs(tmp_path):
    first, second = tables.regression(seed=0), tables.regression(seed=1)
    table = first | {"y2": 10 * second["y"], "p2": 9 * second["p"]}
    y, p = (np.column_stack([table[name], table[name + "2"]]) for name in "yp")
    names = ["rmse", "r2", "r2_variance_weighted", "median_ae", "mape", "max_error"]
    result = evaluate(partition(tmp_path, table), label=["y", "y2"], prediction=["p", "p2"], metric=names)
    both = SimpleNamespace(y=y, p=p, w=None)
    assert [result[name] for name in names] == close(
        [*(oracles.REGRESSION[n](both) for n in names[:-1]), abs(p - y).max()]
    )
    assert result.get("r2", output="y2") == close(sk.r2_score(y[:, 1], p[:, 1]))


def test_logits():
    table = tables.multiclass()
    logits = 3 * np.log(oracles.given(table, False).s) + np.random.default_rng(0).normal(7, 1, (400, 4))
    several = evaluate({"y": table["y"], "z": list(logits)}, label="y", score="z", classes=tables.CLASSES, logits=True)
    assert several["log_loss"] == close(sk.log_loss(table["y"], softmax(logits, axis=1)))
    assert several["roc_auc_ovr"] == close(sk.roc_auc_score(table["y"], softmax(logits, axis=1), multi_class="ovr"))
    hinge = evaluate(
        {"y": table["y"], "z": list(logits)},
        label="y",
        score="z",
        classes=tables.CLASSES,
        logits=True,
        metric="hinge_loss",
    )
    assert hinge["hinge_loss"] == close(sk.hinge_loss(table["y"], logits))
    y, z = table["y"] == "ant", logits[:, 0] - 3
    one = evaluate({"y": y, "z": z}, label="y", score="z", logits=True)
    assert [one["log_loss"], one["accuracy"]] == close([sk.log_loss(y, expit(z)), np.mean((z >= 0) == y)])


def test_log_loss_is_accurate_at_every_size_of_probability():
    p = np.concatenate([np.geomspace(1e-20, 0.5, 40), 1 - np.geomspace(1e-17, 0.5, 40), [0, 1]])
    result = evaluate(
        {"y": np.ones(len(p), int), "s": p, "row": np.arange(len(p))}, **tables.BINARY, metric="log_loss", by="row"
    )
    expected = -np.log(p.clip(np.finfo(float).eps, 1 - np.finfo(float).eps))
    assert [result.get("log_loss", {"row": at}) for at in range(len(p))] == pytest.approx(expected, rel=1e-15, abs=0)


@pytest.mark.parametrize("by", [None, "g"])
def test_a_large_offset_costs_no_digits(tmp_path, by):
    table = tables.regression()
    small = {name: (table[name] + 1e12) - 1e12 for name in "yp"}
    far = table | {name: small[name] + 1e12 for name in "yp"}
    result = evaluate(partition(tmp_path, far), **tables.REGRESSION, by=by, intervals=bool(by))
    assert result["mse"] == close(sk.mean_squared_error(small["y"], small["p"]))
    assert result["r2"] == close(sk.r2_score(small["y"], small["p"]))
    if by:
        own = take(small, table["g"] == "a")
        assert result.get("r2", {"g": "a"}) == close(sk.r2_score(own["y"], own["p"]))


def test_msle_keeps_the_digits_of_tiny_amounts():
    tiny = {name: tables.regression()[name] * 1e-17 for name in "yp"}
    expected = sk.mean_squared_log_error(tiny["y"], tiny["p"])
    assert evaluate(tiny, **tables.REGRESSION, metric="msle")["msle"] == pytest.approx(expected, rel=1e-10, abs=0)


@every_task
def test_row_order_does_not_matter(tmp_path, make, options, oracle):
    table = make()
    shuffled = take(table, np.random.default_rng(0).permutation(len(table["y"])))
    options = options | {"metric": list(oracle), "by": "g"}
    assert values(evaluate(partition(tmp_path, shuffled), **options)) == close(values(evaluate(table, **options)))


@every_task
def test_a_weight_repeats_its_row_and_zero_deletes_it(make, options, oracle):
    table, options = make(), options | {"metric": list(oracle), "by": "g"}
    repeated = take(table, np.repeat(np.arange(len(table["y"])), table["n"]))
    assert values(evaluate(table, **options, weight="n")) == close(values(evaluate(repeated, **options)))


def test_the_names_of_classes_do_not_matter():
    table, names = (
        tables.multiclass(),
        [name for name in oracles.MULTICLASS if not name.startswith(("top_k", "kappa_"))],
    )
    given = oracles.given(table, False)
    new = dict(zip(tables.CLASSES, ["z", "10", "猫", "2"], strict=True))
    renamed = {"y": [new[y] for y in given.y], "p": [new[p] for p in given.p]}
    renamed |= {f"p_{new[name]}": table[f"p_{name}"] for name in tables.CLASSES}
    before, after = (
        evaluate(own, **tables.MULTICLASS, prediction="p", metric=names) for own in (table | {"p": given.p}, renamed)
    )
    assert [after[name] for name in names if name != "ece"] == close([before[name] for name in names if name != "ece"])


@pytest.mark.parametrize("graded", [False, True])
def test_per_query_metrics(tmp_path, graded):
    rng = np.random.default_rng(graded)
    query = rng.permutation(np.repeat(np.arange(60), rng.integers(1, 8, 60)))
    gain = rng.choice([0, 0, 0, 1, 2, 3] if graded else [0, 0, 1], len(query))
    score = (rng.normal(size=len(query)) + gain / 2).round()
    table = {
        "q": np.char.add("q", query.astype(str)) if graded else query,
        "y": gain if graded else gain > 0,
        "s": score,
        "g": query % 2,
    }
    result = evaluate(partition(tmp_path, table), **tables.BINARY, query="q", metric=list(oracles.PER_QUERY), by="g")
    for where, ids in (({}, range(60)), ({"g": 1}, range(1, 60, 2))):
        for name, oracle in oracles.PER_QUERY.items():
            used = [q for q in ids if gain[query == q].any() and (name != "gauc" or not gain[query == q].all())]
            weights = [(query == q).sum() if name == "gauc" else 1 for q in used]
            row = result.row(name, where)
            assert row["value"] == close(
                np.average([oracle(gain[query == q], score[query == q]) for q in used], weights=weights)
            )
            assert (row["queries"], row["skipped"]) == (len(used), len(ids) - len(used))


@pytest.mark.parametrize(
    "table, options, undefined",
    [
        (
            {"y": [1, 1], "s": [0.2, 0.3]},
            tables.BINARY,
            ["roc_auc", "precision", "fpr", "mcc", "ks", "normalized_entropy"],
        ),
        (
            {"y": [0, 0], "s": [0.2, 0.3]},
            tables.BINARY,
            ["average_precision", "recall", "f1", "break_even", "cohen_kappa"],
        ),
        ({"y": [0, 1], "s": [0.2, 1.5]}, tables.BINARY, ["log_loss", "brier", "ece", "accuracy", "tp"]),
        ({"y": [0.1] * 3, "p": [0.2] * 3}, tables.REGRESSION, ["r2", "explained_variance", "r2_variance_weighted"]),
        ({"y": [0.0, -2.5], "p": [0.2, -3.0]}, tables.REGRESSION, ["mape", "msle", "rmsle", "poisson_deviance"]),
        ({"y": [0.0, 2.5], "p": [0.2, 0.2]}, tables.REGRESSION, ["pearson", "gamma_deviance", "d2_tweedie@3"]),
        ({"y": [0.1] * 3, "p": [0.2, 0.3, 0.4]}, tables.REGRESSION, ["pearson", "d2_tweedie@1.5"]),
    ],
)
def test_an_undefined_value_is_null_and_says_why(tmp_path, table, options, undefined):
    for row in evaluate(write(tmp_path, table), **options, metric=undefined).to_dict()["metrics"]:
        assert row["value"] is None and row["note"].startswith("undefined: "), row


def test_an_undefined_auc_is_left_out_of_the_mean():
    table = tables.multiclass()
    table = take(table, table["y"] != "dog")
    row = evaluate(table, **tables.MULTICLASS).row("roc_auc_ovr")
    assert row["value"] == close(
        np.mean([sk.roc_auc_score(table["y"] == c, table[f"p_{c}"]) for c in tables.CLASSES[:3]])
    )
    assert "left out" in row["note"]


def test_a_chosen_threshold_gives_its_value():
    table = tables.binary(decimals=6)
    result = evaluate(table, **tables.BINARY, metric=["best_f1", "recall_at_fpr@0.05", "break_even"])
    for chosen, plain in (("best_f1", "f1"), ("recall_at_fpr@0.05", "recall"), ("break_even", "precision")):
        row = result.row(chosen)
        assert evaluate(table, **tables.BINARY, threshold=row["threshold"])[plain] == close(row["value"])


@pytest.mark.parametrize("weight", [0.1, 1 / 3, 1e75, 1e-75])
def test_equal_weights_change_no_ratio(weight):
    table = {"y": [1] * 9 + [0] * 10, "s": [0.9] * 10 + [0.1] * 9, "w": [weight] * 19}
    options = tables.BINARY | {"metric": ["recall_at_fpr@0.1", "recall_at_precision@0.9", "mcc", "average_precision"]}
    assert values(evaluate(table, **options, weight="w")) == close(values(evaluate(table, **options)))


def test_weighted_kappa_orders_classes_as_numbers_wherever_they_turn_up(tmp_path):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(7, 13, 300))[::-1]
    table = {"y": y, "p": (y + rng.integers(-2, 3, 300)).clip(7, 12)}
    result = evaluate(partition(tmp_path, table), label="y", prediction="p", metric="kappa_quadratic")
    assert result["kappa_quadratic"] == close(sk.cohen_kappa_score(y, table["p"], weights="quadratic"))


def test_labels_of_zero_have_a_deviance_and_a_symmetric_error():
    y, p = [0, 0, 3, 1.5], [0.5, 1, 2, 2]
    names = ["poisson_deviance", "tweedie_deviance@1.5", "d2_tweedie@1", "d2_tweedie@1.5"]
    result = evaluate({"y": y, "p": p}, **tables.REGRESSION, metric=names)
    given = SimpleNamespace(y=y, p=p, w=None)
    assert [result[name] for name in names] == close([oracles.REGRESSION[name](given) for name in names])
    assert evaluate({"y": [0, 1.5], "p": [0, 0.5]}, **tables.REGRESSION, metric="smape")["smape"] == 0.5


def test_a_base_rate_needs_no_threshold():
    assert evaluate({"y": [0, 1, 1, 1], "s": [-4, 2, 9, 3]}, **tables.BINARY, metric="base_rate")["base_rate"] == 0.75


@every_task
def test_every_interval_holds_its_value(make, options, oracle):
    result = evaluate(make(), **options, metric=list(oracle), intervals=True, weight="w")
    for row in result.to_dict()["metrics"]:
        if parse_metric(row["metric"]).metric.interval:
            assert row["interval"][0] <= row["value"] <= row["interval"][1] != row["interval"][0], row


def test_a_search_takes_no_hinge_loss_of_probabilities():
    table = tables.binary(60)
    with pytest.raises(InputError, match="needs margins"):
        cross_validate(LogisticRegression(), table["s"][:, None], table["y"], metric="hinge_loss", workers=1)
