"""Choosing a winner, the diagnosis and the curves."""

import numpy as np
import pytest
from sklearn import model_selection as ms
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

from daskeval import InputError, cross_validate
from tests.crossval.tables import classification, columns, regression, scores

ALPHAS = [0.3, 0.001, 30, 0.03, 0.1]


@pytest.mark.parametrize("simpler, pick", [(None, max), ("alpha=low", min)])
def test_simplest_is_the_one_standard_error_rule(simpler, pick):
    search = cross_validate(Lasso(), *regression(), param={"alpha": ALPHAS}, select="simplest", simpler=simpler)
    folds = scores(search, "mse")
    best = folds[folds.mean(axis=1).argmin()]
    near = np.array(ALPHAS)[folds.mean(axis=1) <= best.mean() + best.std(ddof=1) / 5**0.5]
    assert 1 < len(near) < len(ALPHAS)
    assert search.best_params["alpha"] == pick(near) == search.best_estimator.alpha
    assert "standard error" in search.reason
    assert search.candidates[2]["nonzero"] < search.candidates[1]["nonzero"] == 4


def test_no_limit_is_the_most_complex():
    X = np.repeat(np.arange(4.0), 20)[:, None]
    search = cross_validate(DecisionTreeRegressor(), X, X[:, 0], param="max_depth=None,5,2,1", select="simplest")
    assert search.best_params == {"max_depth": 2}


def test_leave_one_out_takes_its_standard_error_from_the_rows():
    X, y = regression(50)
    search = cross_validate(Ridge(), X, y, split="loo", param={"alpha": [1, 1e6]})
    errors = (search.predictions["prediction"].to_numpy() - y) ** 2
    assert search.to_dict()["standard_error"] == pytest.approx(errors.std(ddof=1) / 50**0.5)
    assert [own["diagnosis"] for own in search.candidates] == ["good fit", "underfit"]


def test_polynomials_underfit_and_overfit():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (40, 1))
    y = 3 * X[:, 0] ** 3 - X[:, 0] + random.normal(0, 0.1, 40)
    steps = [PolynomialFeatures(), LinearRegression()]
    search = cross_validate(steps, X, y, param={"polynomialfeatures__degree": [1, 3, 25]})
    assert [own["diagnosis"] for own in search.candidates] == ["underfit", "good fit", "overfit"]
    assert [bool(own["remedy"]) for own in search.candidates] == [True, False, True]


def test_a_lone_candidate_is_judged_against_a_constant():
    X, y = regression(300)
    noise = np.random.default_rng(1).normal(size=300)
    cases = [(DecisionTreeRegressor(), noise), (Lasso(1e3), y), (Ridge(), y)]
    searches = [cross_validate(model, X, label) for model, label in cases]
    assert [search.candidates[0]["diagnosis"] for search in searches] == ["overfit", "underfit", None]
    assert searches[2].to_dict()["constant"] == pytest.approx(cross_validate(DummyRegressor(), X, y)["mse"])
    assert "no better than a constant" in searches[0].to_dict()["notes"][0]


def test_curves():
    X, y = regression()
    folds = ms.KFold(5, shuffle=True, random_state=0)
    search = cross_validate(Lasso(), X, y, param={"alpha": ALPHAS, "fit_intercept": [True, False]}, learning_curve=True)
    curve, learning = search.to_dict()["validation_curves"][0], search.to_dict()["learning_curve"]
    train, test = ms.validation_curve(
        search.best_estimator, X, y, param_name="alpha", param_range=sorted(ALPHAS), cv=folds,
        scoring="neg_mean_squared_error",
    )  # fmt: skip
    assert curve["values"] == sorted(ALPHAS)
    assert curve["train"] + curve["test"] == pytest.approx([*-train.mean(axis=1), *-test.mean(axis=1)])
    assert learning["rows"] == [10, 20, 34, 48, 72, 96]
    assert learning["test"][0] > learning["test"][-1] == pytest.approx(search["mse"])


def test_a_candidate_cannot_win_on_the_few_folds_where_its_metric_is_defined():
    X, y = classification(200)
    y[np.flatnonzero(y)[20:]] = 0
    X[:, 0] += 3 * y
    search = cross_validate(LogisticRegression(), X, y, param={"C": [0.03, 1]}, metric="precision")
    timid = search.candidates[0]["metrics"]["precision"]
    assert set(timid["test"]) == {None, 1} and timid["mean"] is None and search.best_index == 1


def test_notes_name_imbalance_and_row_ids():
    X, y = classification()
    document = cross_validate(GaussianNB(), columns(X, y * (X[:, 0] > 1), n=np.arange(120)), label="y").to_dict()
    assert document["id_like_features"] == ["n"]
    assert "'n' looks like a row id" in str(document["notes"]) and "imbalanced" in str(document["notes"])


@pytest.mark.parametrize(
    "options, words",
    [
        ({"select": "simplest", "param": "tol=1,2"}, "--simpler NAME=low"),
        ({"simpler": "alpha=up", "param": "alpha=1,2"}, "NAME=low or NAME=high"),
        ({"simpler": "alhpa=low", "param": "alpha=1,2"}, "Did you mean 'alpha'"),
        ({"metric": "mean_error"}, "Put another one first"),
        ({"metric": "roc_auc"}, "not for a regression"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError, match=words):
        cross_validate(Ridge(), *regression(), **options)
