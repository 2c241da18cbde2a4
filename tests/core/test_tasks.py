"""What the columns are taken to mean, and what is refused."""

import numpy as np
import pytest

from daskeval import InputError, evaluate, validation
from tests import tables
from tests.tables import BINARY, REGRESSION, write

CLASSES = REGRESSION  # the same options: the values decide
WHOLE = list(range(30))


def same(*parts):
    return [{"y": part, "p": part} for part in parts]


@pytest.mark.parametrize(
    "parts, task",
    [
        (same([0, 1]), "binary"),
        (same([-1, 1]), "binary"),
        (same([True], [False]), "binary"),
        (same([1, 2]), "multiclass"),
        (same(WHOLE[:20]), "multiclass"),
        (same([str(number) for number in WHOLE]), "multiclass"),
        (same([0.5, 1.0]), "regression"),
        ([{"y": [0, 1], "p": [0.2, 0.7]}], "regression"),
        (same([1.0, 2.0], [2.5]), "regression"),
        (same(WHOLE, [2.5]), "regression"),
    ],
)
def test_the_task_follows_from_all_rows(tmp_path, parts, task):
    assert evaluate(write(tmp_path, *parts), **CLASSES).to_dict()["task"] == task


@pytest.mark.parametrize("parts", [same(WHOLE), same(WHOLE[:15], WHOLE[15:])])
def test_many_whole_numbers_are_ambiguous(tmp_path, parts):
    with pytest.raises(InputError, match="task="):
        evaluate(write(tmp_path, *parts), **CLASSES)
    assert evaluate(tmp_path, **CLASSES, task="classification")["accuracy"] == 1
    assert evaluate(tmp_path, **CLASSES, task="regression")["mse"] == 0


@pytest.mark.parametrize("cells", [["1.5", "2.25", "3.75", "#DIV/0!"], ["$1.50", "$2.25", "$1,003.75"]])
def test_damaged_amounts_are_not_taken_for_classes(tmp_path, cells):
    (tmp_path / "a.tsv").write_text("y\tp\n" + "".join(f"{cell}\t{cell}\n" for cell in [*cells, cells[0]]))
    with pytest.raises(InputError, match=r"look like amounts.*a\.tsv.*task="):
        evaluate(tmp_path, **CLASSES)


def test_probabilities_given_as_a_prediction_get_a_note():
    assert "--score" in evaluate({"y": [False, True], "p": [0.2, 0.7]}, **CLASSES).to_dict()["notes"][0]


def test_labels_are_matched_by_value(tmp_path):
    write(tmp_path, {"y": [1, 0, 7], "p": ["1", "false", "007"]}, {"y": [True, False], "p": [1.0, 10.0]})
    document = evaluate(tmp_path, **CLASSES).to_dict()
    assert document["confusion"]["classes"] == ["0", "1", "7", "10", "007"]
    assert np.trace(document["confusion"]["counts"]) == 3


def test_letter_case_keeps_classes_apart_with_a_note():
    document = evaluate({"y": ["cat", "Cat"], "p": ["cat", "cat"]}, **CLASSES).to_dict()
    assert document["confusion"]["classes"] == ["Cat", "cat"] and "letter case" in document["notes"][0]


def test_na_is_missing_among_numbers_and_text_among_text(tmp_path):
    write(tmp_path, *same(["NA"], ["1", "2"]))
    with pytest.raises(InputError, match=r"000.part.parquet.*'y'.*missing="):
        evaluate(tmp_path, **CLASSES)
    assert evaluate(tmp_path, **CLASSES, missing="drop").to_dict()["dropped"] == 1
    write(tmp_path, *same(["NA"], ["1", "2"], ["EU"]))
    assert evaluate(tmp_path, **CLASSES)["correct"] == 4


def test_a_dropped_row_leaves_no_class_and_its_slice_is_missed():
    table = {"y": ["a", "b", "ghost"], "p": ["a", "b", None], "g": ["x", "x", "ghost"]}
    document = evaluate(table, **CLASSES, by="g", missing="drop", gate="rows > 0 by g").to_dict()
    assert (document["rows"], document["dropped"]) == (2, 1) and "ghost" not in str(document["metrics"])
    assert document["verdict"] == "fail" and "'ghost'" in document["notes"][0]


def test_a_baselines_scores_are_paired_by_name():
    table = tables.multiclass()
    table |= {f"old_{name}": table[f"p_{name}"] for name in tables.CLASSES[::-1]}
    for classes in (None, tables.CLASSES):
        assert evaluate(table, **tables.MULTICLASS, baseline="old_*", classes=classes).row("accuracy")["delta"] == 0
    table["old_elk"] = table.pop("old_dog")
    with pytest.raises(InputError, match="'old_elk' are for"):
        evaluate(table, **tables.MULTICLASS, baseline="old_*")


@pytest.mark.parametrize("positive", [None, "a", "b"])
def test_a_tie_goes_to_the_first_score(positive):
    assert (
        evaluate({"y": ["b"], "a": [0.5], "b": [0.5]}, label="y", score=["b", "a"], positive=positive)["accuracy"] == 1
    )


def test_other_spellings_of_whole_numbers():
    result = evaluate({"y": ["+1", "-1", "1e+05", "-0.0"], "p": ["1", "-1.", "100000", "0"]}, **CLASSES)
    assert result["accuracy"] == 1


def test_the_positive_class_may_sort_first():
    table = {"y": ["fraud", "fraud", "ok"], "s": [0.9, 0.2, 0.1], "p_ok": [0.1, 0.8, 0.9], "p_fraud": [0.9, 0.2, 0.1]}
    for score in ("s", "p_*"):
        result = evaluate(table, label="y", score=score, positive="fraud")
        assert (result["roc_auc"], result["recall"], result["brier"]) == (1, 0.5, pytest.approx(0.22))
        assert result.to_dict()["confusion"] | {"cells": 0} == {
            "classes": ["fraud", "ok"],
            "counts": [[1, 1], [0, 1]],
            "cells": 0,
        }


def test_classes_name_the_places_of_a_vector():
    table = {"y": ["b", "a", "c"], "s": [[0.7, 0.2, 0.1], [0.1, 0.1, 0.8], [0.2, 0.6, 0.2]]}
    assert evaluate(table, **BINARY, classes="b,c,a")["accuracy"] == 1


def test_a_prediction_wins_over_the_score():
    result = evaluate({"y": [0, 1], "s": [-3.0, 4.0], "p": [1, 1]}, **BINARY, prediction="p")
    assert (result["accuracy"], result["roc_auc"], result["log_loss"]) == (0.5, 1, None)


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_the_threshold_is_rounded_to_the_columns_type(kind):
    table = {"y": [1, 0], "s": np.array([0.7, np.nextafter(kind(0.7), kind(0))], kind)}
    assert evaluate(table, **BINARY, threshold=0.7)["accuracy"] == 1


def test_many_classes_are_listed_as_cells():
    label = np.arange(3000)
    document = evaluate(
        {"y": label, "p": label // 2 * 2}, **CLASSES, task="classification", metric="accuracy"
    ).to_dict()
    assert document["confusion"]["counts"] is None and document["confusion"]["cells"][:2] == [[0, 0, 1], [1, 0, 1]]


@pytest.mark.parametrize(
    "parts, options, message",
    [
        ([{"y": ["a", "b"], "s": [0.1, 0.2]}], BINARY, "'a', 'b'.*positive="),
        ([{"y": [0, 1], "s": [0.1, 0.2]}, {"y": [2], "s": [0.1]}], BINARY | {"positive": 1}, "001.*'0', '1', '2'"),
        ([{"y": ["a", "b"], "s": [0.1, 0.2]}], BINARY | {"positive": "c"}, "positive='c' is not among"),
        ([{"y": ["a", "z"], "a": [0.1, 0.2], "b": [0.9, 0.8]}], {"label": "y", "score": ["a", "b"]}, "'z'.*classes="),
        ([{"y": [0], "s": [[0.1, 0.9]]}], BINARY | {"classes": "a,b,c"}, "2 score.*classes= names 3"),
        ([{"y": [0], "s": [[0.1, 0.9]]}, {"y": [0], "s": [[0.1, 0.8, 0.1]]}], BINARY, "001.*3"),
        ([{"y": [0, 1], "s": [0.1, np.inf]}], BINARY, "000.*'s'.*missing="),
        ([{"y": [0, 1], "s": [0.1, 0.2], "w": [1, -1]}], BINARY | {"weight": "w"}, "000.*'w'.*negative"),
        ([{"y": [0, 1], "s": [0.1, 0.2], "w": [0, 0]}], BINARY | {"weight": "w"}, "Every weight"),
        ([{"y": [0, 1], "s": [0.1, 0.2], "w": [1e-200] * 2}], BINARY | {"weight": "w"}, "'w' is 1e-200"),
        ([{"y": [0.5, 1e160], "p": [0.1, 0.2]}], REGRESSION, "overflow"),
        ([{"y": [0, 1], "p": [0, 1], "old": [0.1, 0.2]}], CLASSES | {"baseline": "old"}, "'old' holds fractions"),
        ([{"y": [0, 1], "s": [0.1, 0.2]}], BINARY | {"classes": "0"}, "positive="),
        ([{"y": [0, 1], "s": [0.1, 0.2]}], BINARY | {"n_features": 1}, "n_features="),
        ([{"y": [0, 1], "s": [0.1, 0.2]}], BINARY | {"where": "y > 1"}, "no rows"),
        ([{"y": [0, 1], "s": [np.nan] * 2}], BINARY | {"missing": "drop"}, "Each of the 2 rows"),
        ([{"y": [0, 1], "s": [0.1, 0.2]}], BINARY | {"metric": "rocauc"}, "Did you mean 'roc_auc'"),
        ([{"y": [0, 1], "s": [0.1, 0.2]}], BINARY | {"metric": "neg_mean_squared_error"}, "Did you mean 'mse'"),
        ([{"y": [0, 1], "s": [0.1, 0.2]}], BINARY | {"metric": "mse"}, "mse needs a regression"),
        ([{"y": [0, 1], "s": [0.1, 0.2]}], BINARY | {"metric": "recall_at_fpr@2"}, "from 0 to 1"),
        ([{"y": [0, 1], "s": [0.1, 0.2]}], BINARY | {"wieght": "w"}, "Did you mean 'weight'"),
        ([{"y": [0, 1], "s": [0.1, 0.2], "q": [1, 1]}], BINARY | {"query": "q", "weight": "q"}, "no row weights"),
        ([{"y": [0, 1], "s": [0.1, 0.2], "q": [1, 1]}], BINARY | {"query": "q", "by": "y"}, "varies within a query"),
    ],
)
def test_refusals(tmp_path, parts, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(write(tmp_path, *parts), **options)


@pytest.mark.parametrize(
    "limit, options, message",
    [
        ("MAX_SLICES", BINARY | {"by": "w"}, "slices. Is that a row id"),
        ("MAX_CLASSES", {"label": "w", "prediction": "y", "task": "classification"}, "classes.*Is that a row id"),
        ("MAX_CLASS_CELLS", BINARY | {"by": "g", "intervals": True}, "by='g'"),
    ],
)
def test_limits_name_the_likely_mistake(monkeypatch, limit, options, message):
    monkeypatch.setattr(validation, limit, 100)
    with pytest.raises(InputError, match=message):
        evaluate(tables.binary(), **options)


def test_a_query_too_large_for_memory(monkeypatch):
    monkeypatch.setattr(validation, "MAX_QUERY_ROWS", 100)
    monkeypatch.setattr("daskeval.core.passes.shuffling.MAX_SHARD_ROWS", 10)
    with pytest.raises(InputError, match="query in column 'g' has over 100 rows"):
        evaluate(tables.binary(), **BINARY, query="g")


def test_a_metric_that_was_asked_for_settles_the_task():
    many = {"y": np.arange(30), "p": np.arange(30) // 2 * 2, "fraction": np.arange(30) / 30}
    assert evaluate(many, label="y", prediction="p", metric="accuracy")["accuracy"] == 0.5
    assert evaluate(many, label="y", prediction="p", gate="mae < 1")["mae"] == 0.5
    assert evaluate({"y": [1, 2], "p": [1, 4]}, label="y", prediction="p", metric="mae")["mae"] == 1
    written = {"y": ["['a']", "[]"], "p": ["['a']", "['a']"]}
    assert evaluate(written, label="y", prediction="p", metric="f1_samples")["f1_samples"] == 0.5
    with pytest.raises(InputError, match="accuracy needs classes"):
        evaluate(many, label="y", prediction="fraction", metric="accuracy")


def test_a_run_leads_with_what_was_asked_for():
    table = tables.binary()
    ranked = repr(evaluate(table, **tables.BINARY, query="g", metric="mrr"))
    assert ranked.startswith("Ranking of y")
    for text in ranked, repr(evaluate(table, **tables.BINARY, metric="roc_auc")):
        assert "Confusion" not in text and "accuracy" not in text
    text = repr(evaluate(table, **tables.BINARY, metric="recall"))
    assert "Confusion" in text and "accuracy" in text
