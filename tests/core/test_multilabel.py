"""Rows with several labels: every metric against scikit-learn, in every form that labels come in."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from daskeval import Evaluator, InputError, Result, evaluate
from daskeval.metrics import CATALOGUE, parse_metric
from daskeval.tasks import Model, Multilabel
from tests import tables
from tests.metrics import oracles
from tests.tables import CLASSES, MULTILABEL, partition, take, values, write

pytestmark = pytest.mark.filterwarnings("ignore:No positive class found")

NAMES = ["science fiction", "rock, paper", 'it\'s "so"', "café"]
SETS = list(oracles.LABEL_SETS)


def matrices(table, weighted=False):
    y, s = (np.column_stack([table[f"{prefix}_{name}"] for name in CLASSES]) for prefix in "yp")
    return SimpleNamespace(y=y, s=s, p=(s >= 0.5) * 1, w=table["w"] if weighted else None)


def as_tags(indicators, names=NAMES):
    return [[name for name, is_on in zip(names, row, strict=True) if is_on] for row in indicators]


def expected(given, names):
    return pytest.approx({name: oracles.MULTILABEL[name](given) for name in names}, rel=1e-10, abs=1e-12)


def found(result, names, where=None):
    return {name: result.get(name, where) for name in names}


GIVEN = matrices(tables.multilabel(60))
FEW = ["accuracy", "hamming_loss", "f1_macro", "precision_samples", "recall_weighted"]
FEW_EXPECTED = expected(GIVEN, FEW)


def test_no_metric_is_offered_without_an_oracle():
    task = Multilabel(label=("y",), models=(Model("m", score=("s",), score_order=(0, 1)),), classes=("a", "b"))
    offered = {title for title, each in CATALOGUE.items() if not (each.unmet_need(task) or each.per_target)}
    assert offered == {parse_metric(name).metric.title for name in oracles.MULTILABEL}


@pytest.mark.parametrize("weighted", [False, True])
def test_matches_scikit_learn_overall_and_in_slices(tmp_path, weighted):
    table = tables.multilabel(90)
    table["y_dog"][table["g"] == "b"] = 0
    names = list(oracles.MULTILABEL)
    result = evaluate(partition(tmp_path, table), **MULTILABEL, metric=names, weight="w" if weighted else None, by="g")
    assert found(result, names) == expected(matrices(table, weighted), names)
    assert found(result, names, {"g": "b"}) == expected(matrices(take(table, table["g"] == "b"), weighted), names)
    assert result.row("recall_macro", {"g": "b"})["note"] == "labels for which it is 0/0 (1) count as 0"
    assert result.row("roc_auc_macro", {"g": "b"})["note"] == "labels for which it is undefined (1) are left out"
    empty = (~matrices(table).y.any(axis=1)).sum()
    assert result.row("recall_samples")["note"] == f"rows for which it is 0/0 ({empty}) count as 0"


@pytest.mark.parametrize("name", ["roc_auc", "roc_auc_micro", "f1_samples", "accuracy"])
def test_a_metric_gathers_all_that_it_needs(name):
    table = tables.multilabel(50)
    alone = values(evaluate(table, **MULTILABEL, metric=name, by=["g", "n"]))
    assert alone.items() < values(evaluate(table, **MULTILABEL, metric=[name, "f1"], by=["g", "n"])).items()


def test_each_label_is_a_binary_task():
    table = tables.multilabel(100)
    oracle = oracles.OF_A_CLASS | oracles.RANKING
    result = evaluate(table, **MULTILABEL, metric=list(oracle), weight="w")
    every = matrices(table, weighted=True)
    one = SimpleNamespace(y=every.y[:, 1], p=every.p[:, 1], s=every.s[:, 1], w=every.w)
    assert {name: result.get(name, cls="bee") for name in oracle} == pytest.approx(
        {n: f(one) for n, f in oracle.items()}
    )


def test_nothing_true_or_predicted_scores_zero():
    nothing = SimpleNamespace(y=np.zeros((5, 3), int), p=np.zeros((5, 3), int), s=np.zeros((5, 3)), w=None)
    names = [name for name in oracles.MULTILABEL if not name.startswith("roc_auc")]
    result = evaluate({"y": nothing.y, "s": nothing.s}, label="y", score="s", metric=[*names, "roc_auc_macro"])
    assert found(result, names) == expected(nothing, names)
    assert result["roc_auc_macro"] is None


def in_columns(prefix, matrix, order=(0, 1, 2, 3)):
    return {f"{prefix}_{CLASSES[at]}": matrix[:, at] for at in order}


FORMS = {
    "columns": lambda prefix, matrix: (f"{prefix}_*", in_columns(prefix, matrix == 1, (2, 0, 3, 1))),
    "0/1 lists": lambda prefix, matrix: (prefix, {prefix: matrix}),
    "tags": lambda prefix, matrix: (prefix, {prefix: [row + row[:1] for row in as_tags(matrix, CLASSES)]}),
}


@pytest.mark.parametrize("label_form", FORMS)
@pytest.mark.parametrize("prediction_form", FORMS)
def test_any_form_pairs_with_any_other(label_form, prediction_form):
    label, labels = FORMS[label_form]("y", GIVEN.y)
    prediction, predictions = FORMS[prediction_form]("y_hat", GIVEN.p)
    options = {"label": label, "prediction": prediction, "classes": CLASSES, "metric": [*FEW, "recall"]}
    result = evaluate(labels | predictions, **options)
    assert found(result, FEW) == FEW_EXPECTED
    assert result.get("recall", cls="dog") == pytest.approx(sk.recall_score(GIVEN.y[:, 3], GIVEN.p[:, 3]))


def test_integer_tags_are_positions_in_a_list_of_scores():
    table = {"y": as_tags(GIVEN.y, range(4)), "s": GIVEN.s, "logit": GIVEN.s * 10 - 5}
    names = [*FEW, "label_ranking_ap"]
    assert found(evaluate(table, label="y", score="s", metric=names), names) == expected(GIVEN, names)
    assert found(evaluate(table, label="y", score="logit", logits=True, metric=FEW), FEW) == FEW_EXPECTED
    assert found(evaluate(table, label="y", score="logit", threshold=0, metric=FEW), FEW) == FEW_EXPECTED
    assert evaluate(table, label="y", score="logit")["f1_micro"] is None


WRITERS = {
    "list": lambda row: row,
    "json": json.dumps,
    "array": np.array,
    "list of an array": lambda row: list(np.array(row)),
    "tuple": tuple,
    "set": set,
}
LISTS = {
    "texts": as_tags,
    "integers": lambda matrix: as_tags(matrix, [0, 1, 7, 30]),
    "0/1": np.ndarray.tolist,
    "booleans": lambda matrix: (matrix == 1).tolist(),
    "floats": lambda matrix: (matrix * 1.0).tolist(),
}


@pytest.mark.parametrize("kind", LISTS)
def test_lists_are_read_alike_from_every_file(tmp_path, kind):
    frame = pd.DataFrame({"y": LISTS[kind](GIVEN.y), "p": LISTS[kind](GIVEN.p)})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for writer, written in WRITERS.items():
        if writer != "set" or kind in ("texts", "integers"):
            frame.map(written).to_csv(tmp_path / f"{writer}.csv", index=False)
    for path in tmp_path.iterdir():
        task = "multilabel" if path.suffix == ".csv" else None
        result = evaluate(path, label="y", prediction="p", task=task)
        assert found(result, FEW) == FEW_EXPECTED, path.name
        assert kind != "texts" or {row["class"] for row in result.to_dict()["metrics"]} == {None, *NAMES}


def test_tags_of_one_file_or_only_predicted_are_labels(tmp_path):
    write(tmp_path, {"y": [["b"], []], "p": [["b"], ["z"]]}, {"y": [["a", "b"]], "p": [["a"]]})
    options = {"label": "y", "prediction": "p", "cache": tmp_path / "_cache"}
    result = evaluate(tmp_path, **options)
    assert [result.get("f1", cls=tag) for tag in "abz"] == pytest.approx([1, 2 / 3, 0])
    assert result["hamming_loss"] == pytest.approx(2 / 9)
    assert result.to_dict()["notes"] == ["Tags in 'p' that are never true count as labels too: 'z'."]
    cached = evaluate(tmp_path, **options)
    assert (cached.to_dict()["files_read"], values(cached)) == (0, values(result))


def test_a_null_list_is_missing_and_an_empty_one_is_not(tmp_path):
    table = {"y": [["a"], None, [], ["gone", None], ["b"], ["light"]], "p": [["a"], ["gone"], [], [], [], []]}
    table["w"] = [1, 1, 1, 1, 1, 0]
    pd.DataFrame(table).to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for source in table, tmp_path:
        with pytest.raises(InputError, match=r"'y' has a missing value.*Write \[\]"):
            evaluate(source, label="y", prediction="p")
        result = evaluate(source, label="y", prediction="p", weight="w", missing="drop")
        assert (result.to_dict()["dropped"], result["accuracy"], result["f1_macro"]) == (2, 2 / 3, 0.5)


def test_lists_of_0_and_1_are_never_taken_for_tags(tmp_path):
    write(tmp_path, {"y": [[0, 1, 1]], "p": [None]}, {"y": [[0, 1, 1]], "p": [[0, 1, 1]]})
    with pytest.raises(InputError, match="'p' holds lists of 0/1, but its first rows have none"):
        evaluate(tmp_path, label="y", prediction="p", missing="drop")
    with pytest.raises(InputError, match="'y' holds 2, where 0 or 1"):
        evaluate({"y": [[0, 1, 0, 2]], "p": [[0, 1, 0, 0]]}, label="y", prediction="p", task="multilabel")


def test_tag_lists_stay_sparse(monkeypatch):
    monkeypatch.delattr("daskeval.statistics.labels.LabelLists.to_indicators")
    table = {"y": [[row, row + 1] for row in range(5000)], "p": [[row] for row in range(5000)]}
    assert evaluate(table, label="y", prediction="p", metric="recall_samples")["recall_samples"] == 0.5


LISTED = {"y": [["a"], ["a", "b"]], "s": [[0.1, 0.2], [0.3, 0.4]], "one": [0.1, 0.2], "y_a": [0, 1], "y_b": [2, 1]}
LISTED |= {
    "p_a": [0.1, 0.2],
    "p_c": [0.1, 0.2],
    "text": ["['a']", "[]"],
    "bare": ["a|b", "a"],
    "cut": ["[1 ... 2]"] * 2,
}


@pytest.mark.parametrize(
    "options, message",
    [
        ({"label": "text", "prediction": "text", "metric": "f1_micro"}, "could also be the names of classes"),
        ({"label": "y", "prediction": "bare"}, r"'a\|b', which is no list"),
        ({"label": "y", "prediction": "cut"}, "cut short"),
        ({"label": "y", "score": "s"}, "The tag 'a'.* is none of the labels: '0', '1'"),
        ({"label": "y", "score": "p_*"}, "The tag 'b'.* is none of the labels"),
        ({"label": "y", "score": "one"}, "has one value in a row"),
        ({"label": "y", "score": "s", "classes": "a,b,c"}, "names 3 labels"),
        ({"label": "y", "prediction": "s", "classes": "a,b"}, "holds 0.1, where 0 or 1 is needed"),
        ({"label": "y_*", "score": "s"}, "'y_b' holds 2, where 0 or 1 is needed"),
        ({"label": "y_*", "score": "p_*"}, "leaves 'b', 'c' alone"),
        ({"label": "y_*", "prediction": "y_*"}, "could be labels or amounts"),
        ({"label": "y", "prediction": "y", "positive": "a"}, "is for one label"),
        ({"label": "y", "prediction": "y", "metric": "mcc"}, "mcc needs one class a row"),
        ({"label": "y", "prediction": "y", "metric": "coverage_error"}, "coverage_error needs score"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(LISTED, **options)


def test_bounds_hold_and_exact_leaves_none(tmp_path, miniature):
    table = tables.multilabel(400)
    for name in CLASSES:
        table[f"p_{name}"] += np.random.default_rng(1).normal(0, 0.05, 400)
    names = ["roc_auc_macro", "roc_auc_micro", "average_precision_weighted", "average_precision_micro"]
    exact = evaluate(partition(tmp_path, table), **MULTILABEL, metric=names, weight="w", exact=True)
    assert found(exact, names) == expected(matrices(table, weighted=True), names)
    evaluator = Evaluator(**MULTILABEL, metric=names, weight="w")
    evaluator.update(table)
    for name in names:
        row = evaluator.result().row(name)
        assert 0 < abs(row["value"] - exact[name]) <= row["error_bound"]


def test_evaluators_with_different_tags_merge_through_bytes():
    table = {"y": as_tags(GIVEN.y), "p": as_tags(GIVEN.p)}
    first, second = (Evaluator(label="y", prediction="p", intervals=True) for _ in range(2))
    first.update({name: rows[:1] for name, rows in table.items()})
    second.update({name: rows[1:] for name, rows in table.items()})
    first.merge(Evaluator.from_bytes(second.to_bytes()))
    assert found(first.result(), FEW) == FEW_EXPECTED


def test_a_baseline_is_compared_gated_and_reported():
    table = tables.multilabel(1500)
    table |= {f"p_old_{name}": np.random.default_rng(2).random(1500) for name in CLASSES}
    gates = ["delta.f1_samples > 0 by g", "delta.roc_auc_macro > 0", "delta.hamming_loss < 0", "recall > 0.6"]
    result = evaluate(table, **MULTILABEL, baseline="p_old_*", gate=gates, by="g")
    assert result.verdict == "pass"
    assert [gate["class"] for gate in result.to_dict()["gates"][-4:]] == CLASSES
    text = repr(Result(json.loads(result.files()["result.json"])))
    assert text == repr(result)
    assert "Multilabel classification" in text and "Confusion" not in text
    assert f" {table['y_dog'].sum()} " in next(line for line in text.splitlines() if "dog" in line)


def test_tags_go_with_formulas_and_the_search_for_weak_slices():
    table = {"y": [["a"], ["a", "b"]] * 300, "p": [["a"], ["c"]] * 300, "g": [0, 1] * 300}
    result = evaluate(table, label="y", prediction="p", metric=["accuracy", "share = avg(g)"], find_slices="g")
    assert (result["accuracy"], result["share"]) == (0.5, 0.5)
    assert [(each["rows"], each["value"]) for each in result.to_dict()["found"]] == [(300, 3)]


def test_two_dimensional_arrays_are_several_outputs():
    rng = np.random.default_rng(0)
    true, predicted = rng.normal(size=(2, 50, 3))
    result = evaluate({"y": true, "p": predicted}, label="y", prediction="p")
    assert result["r2"] == pytest.approx(sk.r2_score(true, predicted))
    assert result.get("mae", output=2) == pytest.approx(sk.mean_absolute_error(true[:, 2], predicted[:, 2]))
    columns = {"y_a": true[:, 0], "y_b": true[:, 1], "p_b": predicted[:, 1], "p_a": predicted[:, 0]}
    mse = evaluate(columns, label="y_*", prediction="p_*")["mse"]
    assert mse == pytest.approx(sk.mean_squared_error(true[:, :2], predicted[:, :2]))
    whole = {"y": (true * 9).astype(int), "p": (predicted * 9).astype(int)}
    with pytest.raises(InputError, match="could be labels or amounts"):
        evaluate(whole, label="y", prediction="p")
    mae = evaluate(whole, label="y", prediction="p", metric="mae")["mae"]
    assert mae == pytest.approx(sk.mean_absolute_error(*whole.values()))
