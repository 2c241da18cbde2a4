"""Choosing a winner, the diagnosis and the curves."""

from itertools import pairwise

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import model_selection as ms
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBRegressor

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


@pytest.mark.parametrize("metric, scoring", [("precision", "precision"), ("mcc", "matthews_corrcoef")])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_a_fold_in_which_nothing_is_flagged_counts_as_0(metric, scoring):
    X, y = classification(200)
    y[np.flatnonzero(y)[20:]] = 0
    X[:, 0] += 3 * y
    folds = ms.StratifiedKFold(5, shuffle=True, random_state=0)
    expected = ms.cross_val_score(LogisticRegression(C=0.03), X, y, scoring=scoring, cv=folds)
    assert 0 == expected.min() < expected.max()
    for values in ([0.03], [0.03, 1]):
        search = cross_validate(LogisticRegression(), X, y, param={"C": values}, metric=metric)
        assert scores(search, metric)[0] == pytest.approx(expected)
        assert scores(search, metric, "mean")[0] == pytest.approx(expected.mean())


@pytest.mark.parametrize("metric", ["precision", "f1", "mcc", "roc_auc"])
def test_a_fold_without_positives_is_left_out_whatever_the_model_flags(metric):
    X, y = classification()
    fold = np.arange(120) % (3 - y)
    grid = {"strategy": ["constant"], "constant": [0, 1]}
    search = cross_validate(DummyClassifier(), X, y, param=grid, fold_column=fold, metric=metric)
    assert np.isnan(scores(search, metric)).tolist() == [[False, False, True]] * 2
    assert scores(search, metric, "mean") == pytest.approx(scores(search, metric)[:, :2].mean(axis=1))
    assert "undefined in 1 of the folds" in str(search.to_dict()["notes"])


def test_a_models_own_predictions_leave_no_fold_out():
    x = np.arange(30.0)
    y = np.maximum(x - 10, 0)  # a line through the later rows predicts below -1 for the first
    with pytest.raises(InputError, match="msle is undefined in some fold"):
        cross_validate(LinearRegression(), x[:, None], y, folds=3, no_shuffle=True, metric="msle")


def test_scores_of_models_that_each_saw_one_row_are_not_ranked_together():
    X, y = classification(30)
    with pytest.raises(InputError, match=r"roc_auc.*leave-one-out.*stratified"):
        cross_validate(GaussianNB(), X, y, split="loo", metric=["accuracy", "roc_auc"])
    reported = cross_validate(GaussianNB(), X, y, split="loo").to_dict()["directions"]
    assert "log_loss" in reported and not {"roc_auc", "average_precision"} & set(reported)
    assert cross_validate(GaussianNB(), X, y, split=ms.KFold(30)).candidates[0]["metrics"]["roc_auc"]["pooled"] is None


def test_memorising_is_overfitting_even_in_the_winner():
    X, y = make_classification(400, 20, flip_y=0.4, random_state=0)
    search = cross_validate(DecisionTreeClassifier(), X, y, param={"criterion": ["gini", "entropy"]})
    assert [own["diagnosis"] for own in search.candidates] == ["overfit"] * 2
    X, y = make_classification(400, 20, class_sep=2, random_state=0)
    search = cross_validate(DecisionTreeClassifier(), X, y, param={"criterion": ["gini", "entropy"]})
    assert scores(search, "accuracy", "train_mean").min() == 1
    assert search.candidates[search.best_index]["diagnosis"] == "good fit"


@pytest.mark.parametrize("options", [{"repeats": 10}, {"repeats": 10, "split": "hash"}])
def test_repeats_leave_the_standard_error_that_of_one_round_of_folds(options):
    X, y = regression(300)
    search = cross_validate(Ridge(), X, y, **options)
    assert search.to_dict()["standard_error"] == pytest.approx(scores(search, "mse").std() / 4**0.5, rel=0.03)


def test_repeated_holdouts_get_nadeau_and_bengios_standard_error():
    search = cross_validate(Ridge(), *regression(1000), split="holdout", repeats=20)
    expected = scores(search, "mse").std(ddof=1) * (1 / 20 + 0.3 / 0.7) ** 0.5
    assert search.to_dict()["standard_error"] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    "model, name, ascending",
    [
        (LGBMRegressor(n_estimators=1, verbose=-1), "max_depth", [2, 6, -1]),
        (XGBRegressor(n_estimators=1), "max_depth", [2, None, 9, 0]),
        (XGBRegressor(n_estimators=1), "max_leaves", [2, 9, 0]),
        (XGBRegressor(n_estimators=1), "gamma", [5, 1, 0]),
        (DecisionTreeRegressor(), "min_samples_leaf", [30, 0.2, 5, 0.02, 1]),
        (DecisionTreeRegressor(), "max_features", [2, "sqrt", 0.5, 12, 1.0]),
        (make_pipeline(PCA(2), DecisionTreeRegressor()), "decisiontreeregressor__max_features", [1, 1.0]),
        (make_pipeline(PCA(), Ridge()), "pca__n_components", [1, 0.5, 12, 0.9999]),
        (make_pipeline(SelectKBest(f_regression), Ridge()), "selectkbest__k", [3, 9, "all"]),
    ],
)
def test_simplest_knows_the_true_order_of_limits_shares_and_counts(model, name, ascending):
    X = np.random.default_rng(0).normal(size=(100, 16))
    for simpler, more_complex in pairwise(ascending):
        grid = {name: [more_complex, simpler]}
        search = cross_validate(model, X, np.zeros(100), param=grid, select="simplest")  # every candidate is perfect
        assert search.best_index == 1, grid


def test_notes_name_imbalance_and_row_ids():
    X, y = classification()
    document = cross_validate(GaussianNB(), columns(X, y * (X[:, 0] > 1), n=np.arange(120)), label="y").to_dict()
    assert document["id_like_features"] == ["n"]
    assert "'n' looks like a row id" in str(document["notes"]) and "imbalanced" in str(document["notes"])


@pytest.mark.parametrize(
    "options, words",
    [
        ({"select": "simplest", "param": "tol=1,2"}, "simpler='NAME=low'"),
        ({"simpler": "alpha=up", "param": "alpha=1,2"}, "NAME=low or NAME=high"),
        ({"simpler": "alhpa=low", "param": "alpha=1,2"}, "Did you mean 'alpha'"),
        ({"metric": "bias = avg(model.prediction - y)"}, "put another one first"),
        ({"metric": "roc_auc"}, "not for a regression"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError, match=words):
        cross_validate(Ridge(), *regression(), **options)
