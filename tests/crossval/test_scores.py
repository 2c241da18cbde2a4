"""Scores, predictions and fitted models are scikit-learn's."""

import joblib
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy import sparse, stats
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import HuberRegressor, LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from daskeval import InputError, cross_validate, evaluate
from tests.crossval.tables import classification, columns, fold_scores, regression, scores, untimed, write

FOLDS = ms.KFold(5, shuffle=True, random_state=0)
STRATA = ms.StratifiedKFold(5, shuffle=True, random_state=0)


@pytest.mark.parametrize(
    "estimator, classes, names",
    [
        (LogisticRegression(), 2, {"roc_auc": "roc_auc", "log_loss": "neg_log_loss", "f1": "f1"}),
        (SVC(), 2, {"average_precision": "average_precision", "mcc": "matthews_corrcoef"}),
        (LogisticRegression(), 3, {"f1_macro": "f1_macro", "roc_auc_ovr": "roc_auc_ovr"}),
    ],
)
def test_a_grid_of_classifiers(tmp_path, estimator, classes, names):
    X, y = classification(classes=classes)
    grid = {"C": [0.01, 1]}
    peer = ms.GridSearchCV(estimator, grid, cv=STRATA, scoring=names, refit=next(iter(names)), return_train_score=True)
    peer.fit(X, y)
    search = cross_validate(estimator, write(tmp_path, columns(X, y)), label="y", param=grid, metric=list(names))
    for name in names:
        for side in ("test", "train"):
            assert scores(search, name, side) == pytest.approx(abs(fold_scores(peer, name, side)), abs=1e-12)
        assert scores(search, name, "std") == pytest.approx(peer.cv_results_[f"std_test_{name}"], abs=1e-12)
    assert search.best_params == peer.best_params_
    assert search.best_estimator.decision_function(X) == pytest.approx(peer.decision_function(X))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", [KNeighborsClassifier(4), LogisticRegression(), LogisticRegression(C=1e-18)])
def test_classes_taken_from_probabilities_are_those_of_predict(estimator, classes):
    X, y = classification(classes=classes)
    found = cross_validate(estimator, X, y, metric="accuracy").predictions["prediction"]
    assert found.to_pylist() == ms.cross_val_predict(estimator, X, y, cv=STRATA).tolist()


def test_outputs_hold_the_winner_and_predictions_that_evaluate_reads(tmp_path):
    X, y = classification()
    label = np.array(["fraud", "ok"])[y]
    rows = write(tmp_path / "rows", columns(X, label, user=np.arange(120) * 7, fold=y))
    options = {"label": "y", "positive": "fraud", "exclude": ["user", "fold"]}
    search = cross_validate(GaussianNB(), rows, output=tmp_path / "out", **options)
    written = pq.read_table(tmp_path / "out/predictions.parquet")
    assert written.equals(search.predictions)
    assert written.column_names == ["row", "fold", "repeat", "y", "prediction", "score", "user", "input_fold"]
    assert written["user"].to_pylist() == list(range(0, 840, 7))
    expected = ms.cross_val_predict(GaussianNB(), X, label, cv=STRATA, method="predict_proba")[:, 0]
    assert written["score"].to_numpy() == pytest.approx(expected)
    pooled = search.candidates[0]["metrics"]["roc_auc"]["pooled"]
    assert pooled == pytest.approx(metrics.roc_auc_score(label == "fraud", expected))
    assert evaluate(written, label="y", score="score", positive="fraud")["roc_auc"] == pytest.approx(pooled)
    assert (joblib.load(tmp_path / "out/model.joblib").predict(X) == GaussianNB().fit(X, label).predict(X)).all()


def test_the_test_score_is_the_refitted_winners():
    X, y = regression()
    search = cross_validate(KNeighborsRegressor(), X, y, param={"n_neighbors": [1, 5]}, test_size=0.25)
    X_train, X_test, y_train, y_test = ms.train_test_split(X, y, test_size=0.25, random_state=0)
    model = KNeighborsRegressor(**search.best_params).fit(X_train, y_train)
    assert search.test["r2"] == pytest.approx(model.score(X_test, y_test))
    assert len(search.predictions) == 90


def test_weights_reach_every_step_and_the_score():
    X, y = regression()
    weight = np.random.default_rng(0).integers(0, 4, 120)
    fold = np.arange(120) % 3
    steps = [StandardScaler(), Ridge(30, solver="lsqr", tol=1e-14)]
    weighted = cross_validate(steps, X, y, weight=weight, fold_column=fold)
    repeated = cross_validate(steps, X.repeat(weight, axis=0), y.repeat(weight), fold_column=fold.repeat(weight))
    assert scores(weighted, "mae") == pytest.approx(scores(repeated, "mae"))
    with pytest.raises(InputError, match="KNeighborsRegressor takes no weights"):
        cross_validate(KNeighborsRegressor(), X, y, weight=weight)


@pytest.mark.parametrize("estimator", [GaussianNB(), RidgeClassifier()])
def test_a_class_missing_from_a_training_fold_is_aligned(estimator):
    X, y = classification(classes=3)
    fold = np.where(y == 0, 0, np.arange(120) % 2)
    search = cross_validate(estimator, X, y, fold_column=fold)
    held = search.predictions.to_pandas().query("fold == 0")
    table = held[["score_0", "score_1", "score_2"]].to_numpy()
    assert (table.argmax(axis=1) == estimator.fit(X[fold == 1], y[fold == 1]).predict(X[fold == 0])).all()
    assert (table[:, 0] <= table.min(axis=1)).all()
    assert search["accuracy"] > 0


def test_a_column_transformer_over_text(tmp_path):
    X, y = classification()
    random = np.random.default_rng(0)
    frame = pd.DataFrame({
        "review": [" ".join(random.choice(["good", "fine", "bad", "awful"][k : k + 3], 4)) for k in y],
        "city": random.choice(["北京", "Oslo", "NA"], 120),
        "age": np.where(np.arange(120) % 9, X[:, 0], np.nan),
    })  # fmt: skip
    frame.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    prepare = make_column_transformer(
        (TfidfVectorizer(), "review"), (OneHotEncoder(), ["city"]), (SimpleImputer(), ["age"])
    )
    model = make_pipeline(prepare, LogisticRegression())
    search = cross_validate(model, tmp_path / "rows.csv", label="y", metric="log_loss")
    assert scores(search, "log_loss")[0] == pytest.approx(
        -ms.cross_val_score(model, frame, y, cv=STRATA, scoring="neg_log_loss")
    )


def test_numbers_arrive_as_an_array_unless_names_are_needed():
    X, y = regression()
    by_place = [FunctionTransformer(lambda rows: rows[:, [1]]), Ridge()]
    by_name = [FunctionTransformer(lambda rows: rows[["x1"]]), Ridge()]
    found = [cross_validate(steps, columns(X, y), label="y")["mse"] for steps in (by_place, by_name)]
    assert found == pytest.approx([cross_validate(Ridge(), X[:, [1]], y)["mse"]] * 2)


@pytest.mark.parametrize("form", ["sparse", "texts", "kernel", "frame"])
def test_x_reaches_the_estimator_as_it_is(form):
    X, y = classification()
    model, X = {
        "sparse": (LogisticRegression(), sparse.coo_matrix(X)),
        "texts": (make_pipeline(TfidfVectorizer(), SVC()), [f"w{a:.0f} v{b:.0f}" for a, b in abs(X[:, :2])]),
        "kernel": (SVC(kernel="precomputed"), X @ X.T),
        "frame": (GaussianNB(), pd.DataFrame(X, index=np.arange(120)[::-1])),
    }[form]
    assert scores(cross_validate(model, X, y), "accuracy")[0] == pytest.approx(
        ms.cross_val_score(model, X, y, cv=STRATA)
    )


def test_several_outputs():
    X, y = regression()
    y = np.column_stack([y, X[:, 0] ** 2])
    search = cross_validate(KNeighborsRegressor(), X, y, metric="r2")
    assert scores(search, "r2")[0] == pytest.approx(ms.cross_val_score(KNeighborsRegressor(), X, y, cv=FOLDS))
    assert search.predictions.column_names[3:] == ["y0", "y1", "prediction_y0", "prediction_y1"]


def test_models_side_by_side_each_take_their_own_parameters():
    X, y = regression()
    models = {"ridge": Ridge(), "tree": DecisionTreeRegressor(), "huber": HuberRegressor(max_iter=500)}
    search = cross_validate(models, X, y, param={"ridge__alpha": [1, 9], "max_depth": [2]}, keep_estimators=True)
    assert [(own["model"], own["params"]) for own in search.candidates] == [
        ("ridge", {"ridge__alpha": 1}),
        ("ridge", {"ridge__alpha": 9}),
        ("tree", {"max_depth": 2}),
        ("huber", {}),
    ]
    for (train, _), ridge, tree in zip(FOLDS.split(X), *search.estimators[1:3], strict=True):
        assert ridge.coef_ == pytest.approx(Ridge(9).fit(X[train], y[train]).coef_)
        assert tree.tree_.n_node_samples[0] == len(train)
    assert search.to_arrow().num_rows == 4 * len(search.to_dict()["directions"])


def test_a_grid_may_swap_and_skip_steps():
    X, y = regression()
    model = Pipeline([("scale", "passthrough"), ("model", Ridge())])
    grid = [
        {"scale": [None, StandardScaler()], "model": [KNeighborsRegressor()], "model__n_neighbors": [3]},
        {"model__alpha": [2.0]},
    ]
    peer = ms.GridSearchCV(model, grid, cv=FOLDS).fit(X, y)
    assert scores(cross_validate(model, X, y, param=grid), "r2") == pytest.approx(fold_scores(peer))
    assert cross_validate(model, X, y, param={"model": [Ridge(), "passthrough"]}).candidates[1]["error"]


@pytest.mark.parametrize("alpha", [list(range(1, 40)), stats.loguniform(1, 100)])
def test_random_candidates_are_those_of_a_randomized_search(alpha):
    search = cross_validate(Ridge(), *regression(), param={"alpha": alpha}, candidates=4, seed=2)
    drawn = [own["alpha"] for own in ms.ParameterSampler({"alpha": alpha}, 4, random_state=2)]
    assert [own["params"]["alpha"] for own in search.candidates] == (sorted(drawn) if type(alpha) is list else drawn)


def test_an_unseeded_estimator_repeats():
    model = DecisionTreeRegressor(splitter="random")
    first, second, other = (cross_validate(model, *regression(), seed=seed, no_shuffle=True) for seed in (0, 0, 1))
    assert untimed(first) == untimed(second)
    assert first["mse"] != other["mse"]
    assert model.random_state is None


class Flaky(RegressorMixin, BaseEstimator):
    def __init__(self, fault=None):
        self.fault = fault

    def fit(self, X, y):
        if self.fault == "in one fold" and len(X) % 2:
            raise ArithmeticError("odd rows")
        return self

    def predict(self, X):
        return np.full(len(X) - (self.fault == "short"), np.nan if self.fault == "nan" else 1e3 * (self.fault is None))


def test_a_failing_candidate_is_reported_and_never_chosen():
    X, y = regression(121)
    search = cross_validate(Flaky(), X, y, param={"fault": ["in one fold", "nan", "short", None]})
    errors = [own["error"] for own in search.candidates]
    assert errors[0] == "ArithmeticError: odd rows." and "NaN" in errors[1] and "24 predictions for 25" in errors[2]
    assert search.best_index == 3
    with pytest.raises(InputError, match=r"All 2 candidates failed\. The first: ValueError"):
        cross_validate(Flaky(), X, y, param={"fault": ["nan", "short"]})


def test_a_candidate_without_the_scores_that_a_metric_needs_fails_alone():
    search = cross_validate({"svm": SVC(), "bayes": GaussianNB()}, *classification(), metric="log_loss")
    assert "predict_proba" in search.candidates[0]["error"] and search.best_index == 1


def test_warnings_come_once_and_counted(recwarn):
    search = cross_validate(LogisticRegression(), *classification(), param={"max_iter": [1, 2, 100]})
    [warning] = search.to_dict()["warnings"]
    assert warning["message"].startswith("ConvergenceWarning: lbfgs failed to converge")
    assert warning["count"] == 10 + (search.best_index < 2)
    assert not recwarn.list


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("model", [SGDClassifier(loss="modified_huber", random_state=0), LogisticRegression(C=1e9)])
def test_probabilities_that_reach_one_do_not_tie(model, positive):
    X, y = classification()
    X[:20] *= 500
    train, test = np.arange(20, 120), np.arange(20)
    search = cross_validate(model, X, y, split=[(train, test)], positive=positive)
    fitted = clone(model).fit(X[train], y[train])
    margin, probability = fitted.decision_function(X[test]), fitted.predict_proba(X[test])[:, 1]
    assert search["roc_auc"] == pytest.approx(metrics.roc_auc_score(y[test], margin))
    assert search["roc_auc"] != pytest.approx(metrics.roc_auc_score(y[test], probability))
    assert search["brier"] == pytest.approx(metrics.brier_score_loss(y[test], probability))
