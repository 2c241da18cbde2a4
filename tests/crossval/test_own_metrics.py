"""Formulas, Python metrics and scikit-learn's scorers in a search."""

import numpy as np
import pytest
from sklearn import metrics, model_selection
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import daskeval
from daskeval import InputError, cross_validate
from tests.crossval.tables import classification, columns, fold_scores, regression, scores, write

FOLDS = model_selection.KFold(3, shuffle=True, random_state=0)


def test_a_formula_reads_other_columns_and_selects(tmp_path):
    X, y = classification()
    amount = np.random.default_rng(0).uniform(0, 20, len(y))
    amount[7] = np.nan
    rows = write(tmp_path, columns(X, y, amount=amount))
    options = {"label": "y", "feature": "x*", "better": {"saved": "higher"}, "param": {"C": [1e-6, 1]}, "folds": 3}
    options["metric"] = ["saved = sum(model.prediction * (amount * y - 5))", "mean_score = avg(model.score)"]
    with pytest.raises(InputError, match="'amount'"):
        cross_validate(LogisticRegression(), rows, **options)
    search = cross_validate(LogisticRegression(), rows, missing="drop", **options)
    found = search.predictions.to_pandas()
    saved = found.prediction * (found.amount * found.y - 5)
    assert search.best_params == {"C": 1} and search.to_dict()["dropped"] == 1
    assert [candidate["diagnosis"] for candidate in search.candidates] == [None, None]
    assert scores(search, "saved")[1] == pytest.approx(saved.groupby(found.fold).sum())
    assert scores(search, "saved", "pooled")[1] == pytest.approx(saved.sum())
    assert scores(search, "mean_score", "pooled")[1] == pytest.approx(found.score.mean())


def test_text_classes_reach_a_formula_by_name():
    X, y = classification(classes=3)
    table = columns(X, np.array(["True", "False", "Unknown"])[y])
    metric = ["accuracy", "right = avg(model.prediction = y)"]
    search = cross_validate(LogisticRegression(), table, label="y", metric=metric, folds=2)
    assert scores(search, "right") == pytest.approx(scores(search, "accuracy"))


def test_a_python_metric_with_a_best_value_selects_the_nearest_and_renews_the_cache(tmp_path):
    X, y = regression()
    for power in (1, 2):
        spread = daskeval.Metric(
            "spread",
            lambda rows, power=power: {"error": abs(rows["label"] - rows["prediction"]) ** power},
            lambda sums: sums["error"] / sums["weight"],
            better=1.2,
        )
        grid = {"alpha": [0.1, 3e3, 3e4, 1e9]}
        search = cross_validate(Ridge(), X, y, param=grid, metric=[spread, "mae", "mse"], cache=tmp_path)
        want = scores(search, ["mae", "mse"][power - 1])
        assert scores(search, "spread") == pytest.approx(want)
        assert search.best_index == abs(want.mean(axis=1) - 1.2).argmin()
    assert "nearest to 1.2" in search.reason


def test_scorers_get_the_whole_model_at_its_own_size():
    X, y = regression()
    scoring = {
        "median": metrics.get_scorer("neg_median_absolute_error"),
        "trees": lambda model, X, y: len(model[-1].estimators_) + X[:, 0].mean(),
    }
    pipeline = make_pipeline(StandardScaler(), RandomForestRegressor(random_state=0))
    grid = {"randomforestregressor__n_estimators": [1, 4]}
    search = cross_validate(pipeline, X, y, param=grid, metric=scoring, split=FOLDS)
    peer = model_selection.GridSearchCV(pipeline, grid, scoring=scoring, cv=FOLDS, refit="median").fit(X, y)
    for name in scoring:
        assert scores(search, name) == pytest.approx(fold_scores(peer, name))
    assert search.best_params == peer.best_params_ and "median" in repr(search)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"metric": {"mine": metrics.r2_score}}, "make_scorer"),
        ({"metric": metrics.get_scorer("r2")}, "give a scorer a name"),
        ({"metric": {"mine": lambda model, X, y: 1}, "weight": np.ones(120)}, "takes no sample_weight"),
        ({"metric": {"mine": metrics.get_scorer("r2")}, "split": "loo"}, "cannot be pooled"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        cross_validate(Ridge(), *regression(), **options)


def test_evaluate_refuses_a_scorer():
    with pytest.raises(InputError, match="needs a fitted estimator"):
        table = {"y": [0.5, 1], "p": [0.2, 1]}
        daskeval.evaluate(table, label="y", prediction="p", metric={"mine": metrics.get_scorer("r2")})
