"""Files as they come give the clean result, and bad input gets a message."""

import os

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import FunctionTransformer

from daskeval import InputError, cross_validate
from daskeval.crossval.models.params import parse_param
from tests.crossval.tables import classification, columns, regression, scores, write

X, Y = classification(60, 2)


def test_every_form_of_one_table_gives_one_result(tmp_path):
    import dask.dataframe as dd
    import polars as pl

    frame = pd.DataFrame(columns(X, Y))
    messy = frame.assign(y=np.where(Y, "TRUE", "FALSE")).rename(columns={"y": " Y"})
    messy.loc[60] = [1.5, 2.5, "NA"]
    (tmp_path / "excel.csv").write_text("Export\n" + messy.to_csv(sep=";", decimal=","), encoding="utf-8-sig")
    frame.assign(y=Y * 1.0).to_json(tmp_path / "rows.jsonl", orient="records", lines=True, double_precision=15)
    lists = write(tmp_path / "lists", {"x": pa.array(list(X)), "y": Y == 1})
    expected = scores(cross_validate(GaussianNB(), X, Y), "log_loss")
    tables = [frame, pl.from_pandas(frame), dd.from_pandas(frame, npartitions=3)]
    for source in [tmp_path / "excel.csv", tmp_path / "rows.jsonl", lists, *tables]:
        search = cross_validate(GaussianNB(), source, label="y", missing="drop")
        assert scores(search, "log_loss") == pytest.approx(expected)
        assert len(search.to_dict()["features"]) == 2


@pytest.mark.parametrize(
    "labels",
    [[3, 10], [False, True], ["NA", "EU"], ["007", "7"], ["2", "10"], ["true", "maybe"], ["true", "false"]],
    ids=str,
)
def test_the_model_predicts_labels_as_they_were_given(labels):
    label = np.array(labels)[Y]
    found = cross_validate(LogisticRegression(), columns(X, label), label="y").best_estimator.predict(X)
    assert found.dtype.kind == label.dtype.kind
    assert (found == LogisticRegression().fit(X, label).predict(X)).all()


@pytest.mark.parametrize("model, split", [(Ridge(), "hash"), (Ridge(), None), (KNeighborsRegressor(), None)])
@pytest.mark.parametrize("column, value", [("y", np.nan), ("y", np.inf), ("g", np.nan)])
def test_a_missing_value_is_refused_or_dropped_and_counted(tmp_path, model, split, column, value):
    table = columns(*regression(60), g=np.arange(60.0))
    table[column][45] = value
    options = {"label": "y", "group": "g", "split": split, "folds": 3}
    with pytest.raises(InputError, match=f"part2.*'{column}'.*missing='drop'"):
        cross_validate(model, write(tmp_path, table), **options)
    search = cross_validate(model, tmp_path, missing="drop", **options)
    assert (search.to_dict()["rows"], search.to_dict()["dropped"]) == (59, 1)
    assert search.predictions["row"].to_pylist() == search.predictions["g"].to_pylist() == [*range(45), *range(46, 60)]


def test_a_kept_column_that_some_files_lack_does_not_stop_the_search(tmp_path):
    write(tmp_path / "day=1", columns(X, Y, note=Y), files=1)
    write(tmp_path / "day=2", columns(X, Y), files=1)
    search = cross_validate(GaussianNB(), tmp_path, label="y", feature="x*")
    assert search.predictions["day"].to_pylist() == ["1"] * 60 + ["2"] * 60
    assert "lack the column 'note'" in search.to_dict()["notes"][0]


@pytest.mark.parametrize(
    "estimator, options, words",
    [
        (Ridge, {"weight": "x0"}, "'x0' has a negative weight"),
        (Ridge, {"weight": "zero"}, "only rows of weight 0"),
        (Ridge, {"weight": "text"}, "'text'"),
        (Ridge, {"feature": "y"}, "is the label"),
        (Ridge, {"feature": "x11"}, "Did you mean 'x1'"),
        (Ridge, {"feature": None}, "not numbers: 'text'"),
        (Ridge, {"exclude": "x*"}, "No column is left"),
        (Ridge, {"where": "x0 > 99"}, "no rows.*where="),
        (Ridge, {"param": "alhpa=1"}, "Did you mean 'alpha'"),
        (["sklearn.preprocessing.Normalizer", Ridge], {"param": "alpha=1"}, "Did you mean 'ridge__alpha'"),
        (Ridge, {"param": ["alpha=1", "alpha=2"]}, "given twice"),
        (Ridge, {"param": {"alpha": range(999), "tol": range(999)}}, "candidates="),
        (Ridge, {"task": "classification"}, "The estimator decides"),
        (GaussianNB, {"label": "x0"}, "fractional numbers"),
        (GaussianNB, {"label": "zero"}, "only one class"),
        (GaussianNB, {"positive": "yes"}, "neither of the classes"),
        ("sklearn.linear_model.Rige", {}, "Did you mean 'Ridge'"),
        ("nowhere.build", {}, "beside the job file"),
        ("sklearn.pipeline.Pipeline", {}, "no arguments failed"),
        ("sklearn.preprocessing.Normalizer", {}, "cannot predict"),
        ("os.getcwd", {}, "not an estimator"),
        ([Ridge, Ridge], {}, "no transformer"),
        ({"a": Ridge(), "b": GaussianNB()}, {}, "one kind at a time"),
    ],
)
def test_refusals(estimator, options, words):
    table = columns(X, Y, zero=np.zeros(60), text=np.array(["a b"] * 60))
    with pytest.raises(InputError, match=words):
        cross_validate(estimator, table, **{"label": "y", "feature": "x*"} | options)


def test_param_values():
    assert parse_param("a = 1, 1e-3,None,rbf,(5,(2,3)),'x,)',{0:1,1:5},inf,it's,007") == (
        "a",
        [1, 0.001, None, "rbf", (5, (2, 3)), "x,)", {0: 1, 1: 5}, float("inf"), "it's", "007"],
    )


LITERALS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=5,
)


@given(st.lists(LITERALS, min_size=1, max_size=3))
def test_literals_come_back_from_their_text(values):
    assert parse_param("a=" + ",".join(map(repr, values))) == ("a", values)


@settings(max_examples=200)
@given(st.text("=,()[]{}'\"\\:.-+1ej_a \n\0#") | st.text())
def test_any_param_gives_values_or_a_message(text):
    try:
        name, values = parse_param("a=" + text)
    except InputError as error:
        assert "--param" in str(error)
    else:
        assert name == "a" and values


def test_ids_in_a_text_file_reach_the_predictions_unchanged(tmp_path):
    ids = {"code": [f"{n:03}" for n in range(60)], "long": [str(2**60 + n) for n in range(60)]}
    pd.DataFrame(columns(X, Y, **ids)).to_csv(tmp_path / "rows.csv", index=False)
    search = cross_validate(GaussianNB(), tmp_path, label="y", feature="x*")
    assert search.predictions.select(list(ids)).to_pydict() == ids


def test_what_an_estimator_prints_stays_off_a_commands_stdout(capfd):
    def noisy(rows):
        print("from Python")
        os.write(1, b"from C")
        return rows

    cross_validate([FunctionTransformer(noisy), GaussianNB()], X, Y, progress=True)
    os.write(1, b"result")
    printed = capfd.readouterr()
    assert printed.out == "result" and "from Python" in printed.err and "from C" in printed.err


@pytest.mark.parametrize("labels, kind", [(["2", "10"], "i"), (["FALSE", "TRUE"], "b")])
def test_labels_in_text_files_and_folder_names_are_typed_by_their_values(tmp_path, labels, kind):
    frame = pd.DataFrame(columns(X, np.array(labels)[Y]))
    frame.assign(y=frame.y.str.lower()).to_parquet(tmp_path / "folders", partition_cols=["y"])
    frame.loc[0, "y"] = "NA"
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for name in ("folders", "rows.csv"):
        search = cross_validate(GaussianNB(), tmp_path / name, label="y", missing="drop")
        assert search.best_estimator.classes_.dtype.kind == kind


def test_categories_of_numbers_are_numbers():
    group = np.arange(60) % 13
    frame = pd.DataFrame(columns(X, pd.Categorical(Y), group=pd.Categorical(group)))
    search = cross_validate(GaussianNB(), frame, label="y", group="group")
    expected = cross_val_predict(
        GaussianNB(), X, Y, groups=group, cv=GroupKFold(shuffle=True, random_state=0), method="predict_proba"
    )
    assert search.predictions["score"].to_numpy() == pytest.approx(expected[:, 1])
    assert search.best_estimator.classes_.tolist() == [0, 1]


def test_scores_line_up_with_text_labels_that_sort_otherwise_as_numbers():
    label, model = np.array(["2", "10"])[Y], LogisticRegression()
    search = cross_validate(model, X, label, positive="10", no_shuffle=True)
    expected = cross_val_predict(model, X, label, method="predict_proba")[:, 0]
    assert search.predictions["score"].to_numpy() == pytest.approx(expected)
    assert search.predictions["y"].to_pylist() == label.tolist()


@pytest.mark.parametrize(
    "y, options, remedy",
    [
        (Y, {"cv": 3}, "Use folds="),
        (Y, {"scoring": "r2"}, "Use metric="),
        ("y", {}, "write label='y'"),
    ],
)
def test_a_habit_from_scikit_learn_gets_its_remedy(y, options, remedy):
    with pytest.raises(InputError, match=remedy):
        cross_validate(KNeighborsRegressor(), X, y, **options)


@pytest.mark.parametrize("names", [[None], ["customer"], ["customer", None]], ids=str)
def test_an_index_that_pandas_stored_is_no_feature(tmp_path, names):
    frame = pd.DataFrame(columns(X, Y)).set_index([np.argsort(Y)] * len(names)).rename_axis(names)
    frame.to_parquet(tmp_path / "rows.parquet")
    frame.to_feather(tmp_path / "rows.feather")
    for source in (*tmp_path.iterdir(), pa.Table.from_pandas(frame)):
        search = cross_validate(GaussianNB(), source, label="y")
        assert search.to_dict()["features"] == ["x0", "x1"]
        if names[0]:
            assert search.predictions["customer"].to_pylist() == np.argsort(Y).tolist()
            named = cross_validate(GaussianNB(), source, label="y", feature=["*", "customer"])
            assert named.to_dict()["features"] == ["x0", "x1", "customer"]


def test_an_index_that_dask_stored_is_no_feature(tmp_path):
    import dask.dataframe as dd

    dd.from_pandas(pd.DataFrame(columns(X, Y)), npartitions=2).to_parquet(tmp_path)
    assert cross_validate(GaussianNB(), tmp_path, label="y").to_dict()["features"] == ["x0", "x1"]


def test_a_large_float_is_kept_as_a_number(tmp_path):
    search = cross_validate(GaussianNB(), write(tmp_path, columns(X, Y, big=Y * 1e17)), label="y", exclude="big")
    assert search.predictions["big"].to_pylist() == list(Y * 1e17)


def test_a_fractional_label_is_refused_however_late_it_comes():
    features, label = classification(5_000)
    with pytest.raises(InputError, match=r"fractional numbers, such as 0\.5"):
        cross_validate(GaussianNB(), features, np.append(label[:-9], [0.5] * 9))
