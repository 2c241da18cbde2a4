"""Each shortcut is taken, and gives the plain fit's answer."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

from daskeval import InputError, cross_validate
from daskeval.crossval import engines
from daskeval.crossval.least_squares.engine import _SQUARES_ONLY
from tests.crossval.tables import classification, columns, fold_scores, regression, scores, write

FOLDS = ms.KFold(3, shuffle=True, random_state=0)


@pytest.fixture
def fits(monkeypatch):
    """Call it with a class, for a list that gains the row count of each of that class's fits."""

    def watch(kind, method="fit"):
        seen, original = [], getattr(kind, method)

        def counted(self, X, y=None, sample_weight=None):
            seen.append(len(X))
            return original(
                self,
                X,
                *([] if y is None else [y]),
                **({} if sample_weight is None else {"sample_weight": sample_weight}),
            )

        monkeypatch.setattr(kind, method, counted)
        return seen

    return watch


def assert_as_grid_search(search, estimator, grid, X, y, metric="mse", scoring="neg_mean_squared_error", rel=1e-9):
    peer = ms.GridSearchCV(estimator, grid, cv=FOLDS, scoring=scoring, return_train_score=True).fit(X, y)
    for side in ("test", "train"):
        assert scores(search, metric, side) == pytest.approx(-fold_scores(peer, side=side), rel=rel)
    return peer


def test_leading_steps_are_fitted_once_for_each_fold_and_setting(fits):
    X, y = classification()
    model = make_pipeline(StandardScaler(), PCA(), LogisticRegression())
    grid = {"logisticregression__C": [0.1, 1, 10], "pca__n_components": [1, 3]}
    scalers, projections = fits(StandardScaler), fits(PCA, "fit_transform")
    search = cross_validate(model, X, y, param=grid, split=FOLDS, metric="log_loss", workers=1)
    assert (len(scalers), len(projections)) == (3 + 1, 3 * 2 + 1)
    assert_as_grid_search(search, model, grid, X, y, "log_loss", "neg_log_loss")


def double_in_place(rows):
    rows *= 2
    return rows


@pytest.mark.parametrize(
    "model, grid",
    [
        (
            make_pipeline(FunctionTransformer(double_in_place), Ridge()),
            {"functiontransformer__validate": [False, True]},
        ),
        (make_pipeline(PCA(), StandardScaler(copy=False), Ridge(99)), {"standardscaler__with_std": [True, False]}),
        (make_pipeline(FunctionTransformer(abs), Ridge(copy_X=False)), {"ridge__fit_intercept": [True, False]}),
        (
            make_pipeline(FunctionTransformer(), Ridge()),
            {"functiontransformer__func": [lambda x: x**2, lambda x: x**3]},
        ),
        (make_pipeline(FunctionTransformer(np.sign), TargetEncoder(cv=ms.KFold()), Ridge()), {"ridge__alpha": [1, 9]}),
    ],
)
def test_shared_rows_are_what_each_candidate_would_have_had(model, grid):
    X, y = regression()
    search = cross_validate(model, X, y, param=grid, split=FOLDS, workers=1)
    for index, params in enumerate(ms.ParameterGrid(grid)):
        for fold, (train, test) in enumerate(FOLDS.split(X)):
            fitted = clone(model).set_params(**params).fit(X[train], y[train])
            for side, rows in (("test", test), ("train", train)):
                assert scores(search, "r2", side)[index, fold] == pytest.approx(fitted.score(X[rows], y[rows]))
    assert (regression()[0] == X).all()


def lightgbm(**params):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(random_state=0, verbose=-1, n_jobs=1, min_child_samples=5, **params)


@pytest.mark.parametrize(
    "build, size, shared",
    [
        (lambda: ensemble.RandomForestClassifier(random_state=0), "n_estimators", True),
        (lambda: ensemble.ExtraTreesRegressor(random_state=0), "n_estimators", True),
        (lambda: ensemble.GradientBoostingClassifier(subsample=0.6, random_state=0), "n_estimators", True),
        (
            lambda: ensemble.GradientBoostingRegressor(n_iter_no_change=1, tol=0.5, random_state=0),
            "n_estimators",
            True,
        ),
        (lambda: ensemble.HistGradientBoostingClassifier(max_features=0.5, random_state=0), "max_iter", True),
        (lambda: ensemble.HistGradientBoostingRegressor(early_stopping=True, random_state=0), "max_iter", True),
        (lambda: lightgbm(subsample=0.6, subsample_freq=1), "n_estimators", True),
        (lambda: lightgbm(boosting_type="dart"), "n_estimators", False),
        (lambda: ensemble.RandomForestRegressor(random_state=np.random.RandomState(0)), "n_estimators", False),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_one_ensemble_serves_several_sizes(fits, build, size, shared):
    from threadpoolctl import threadpool_limits

    model, grid = build(), {size: [6, 1, 3]}
    is_regressor = "Regressor" in type(model).__name__
    X, y = regression() if is_regressor else classification(classes=3)
    metric = ("mse", "neg_mean_squared_error") if is_regressor else ("log_loss", "neg_log_loss")
    seen = fits(type(model))
    search = cross_validate(model, X, y, param=grid, split=FOLDS, metric=metric[0], workers=1)
    assert len(seen) == (3 if shared else 9) + 1
    with threadpool_limits(1):
        assert_as_grid_search(search, model, grid, X, y, *metric, rel=1e-12)


def awkward(kind):
    X, y = regression(150, 5)
    if kind == "collinear":
        X = np.column_stack([X, X[:, 0] - X[:, 1], np.full(150, 0.1), np.eye(3)[np.arange(150) % 3]])
    elif kind == "offset":
        X[:, 0] += 1e6
        X[:, 1] = X[:, 2] + 1e-3 * X[:, 1]
    elif kind == "wide":
        X, y = regression(12, 20)
    elif kind == "outputs":
        y = np.column_stack([y, abs(X[:, 0])])
    return X, y


@pytest.mark.parametrize("kind", ["collinear", "offset", "wide", "outputs"])
@pytest.mark.parametrize(
    "model, grid",
    [
        (LinearRegression(), {"fit_intercept": [True, False]}),
        (Ridge(), {"alpha": [0.01, 100]}),
        (Lasso(), {"alpha": [0.01, 1], "positive": [False, True]}),
        (make_pipeline(StandardScaler(), ElasticNet(0.1)), {"standardscaler__with_std": [True, False]}),
        (make_pipeline(StandardScaler(), Ridge(5)), {"ridge__fit_intercept": [True, False]}),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_least_squares_from_factors(monkeypatch, model, grid, kind):
    monkeypatch.setattr(engines, "FitEngine", None)
    X, y = awkward(kind)
    search = cross_validate(model, X, y, param=grid, split=FOLDS, metric="mae")
    peer = ms.GridSearchCV(model, grid, cv=FOLDS, scoring="neg_mean_absolute_error", return_train_score=True).fit(X, y)
    for side in ("test", "train"):
        assert scores(search, "mae", side) == pytest.approx(-fold_scores(peer, side=side), rel=1e-7, abs=1e-9)
    refitted = clone(model).set_params(**search.best_params).fit(X, y)
    assert search.best_estimator.predict(X) == pytest.approx(refitted.predict(X), rel=1e-7, abs=1e-7)


def test_least_squares_keeps_its_digits_on_a_polynomial():
    x = np.random.default_rng(0).uniform(5, 9, 300)
    X, y = x[:, None] ** np.arange(1, 7), np.sin(3 * x)
    model = make_pipeline(StandardScaler(), LinearRegression(tol=1e-14))
    assert_as_grid_search(cross_validate(model, X, y, split=FOLDS), model, {}, X, y, rel=1e-7)


@pytest.mark.parametrize("in_files", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        {"repeats": 2, "weight": "w", "test_size": 0.2},
        {"split": "hash", "repeats": 2, "weight": "w", "test_size": 0.2},
        {"split": "hash", "group": "g", "folds": 3, "metric": ["median_ae", "mape"]},
        {"time": "g", "gap": 1, "test_size": 0.2},
        {"weight": "w", "test_size": 0.2, "metric": sorted(_SQUARES_ONLY)},
        {"split": "holdout", "repeats": 3, "where": "g > 3"},
        {"split": [(np.arange(100) // 2, np.arange(100, 150))]},
    ],
)
def test_streaming_equals_fitting_under_every_split(monkeypatch, tmp_path, options, in_files):
    X, y = regression(200)
    y[::17] = np.nan
    random = np.random.default_rng(1)
    table = columns(X, y, w=random.integers(0, 3, 200) / 2, g=random.integers(0, 30, 200))
    source = write(tmp_path, table) if in_files else table
    options = options | {"label": "y", "feature": "x*", "missing": "drop", "param": {"lasso__alpha": [0.01, 0.5]}}
    streamed = cross_validate([StandardScaler(), Lasso()], source, **options)
    monkeypatch.setattr(engines, "is_least_squares", lambda *_: False)
    plain = cross_validate([StandardScaler(), Lasso()], source, **options)
    for name in plain.to_dict()["directions"]:
        for side in ("test", "train", "pooled"):
            assert scores(streamed, name, side) == pytest.approx(scores(plain, name, side), rel=1e-9, abs=1e-11)
    for field in ("rows", "dropped", "test_rows", "best", "folds", "repeats", "constant", "test"):
        assert streamed.to_dict()[field] == pytest.approx(plain.to_dict()[field])
    assert [own["nonzero"] for own in streamed.candidates] == [own["nonzero"] for own in plain.candidates]
    pd.testing.assert_frame_equal(streamed.predictions.to_pandas(), plain.predictions.to_pandas(), rtol=1e-9)
    assert streamed.predictions["g"].to_pylist() == [
        table["g"][table["g"] > 3 if "where" in options else slice(None)][row]
        for row in streamed.predictions["row"].to_pylist()
    ]


def test_an_iterative_solver_is_fitted_plainly():
    X, y = regression()
    model = Ridge(solver="sag", max_iter=3, random_state=0)
    with pytest.warns(match="max_iter"):
        assert_as_grid_search(cross_validate(model, X, y, split=FOLDS), model, {}, X, y)


def test_a_hash_split_holds_no_rows(tmp_path):
    from daskeval.api.crossval import run_search
    from daskeval.options.crossval import CrossvalSpec

    write(tmp_path / "0", columns(*regression(20_000, 10)), files=1)
    spec = CrossvalSpec.of({"estimator": Ridge(), "label": "y", "split": "hash", "workers": 1})
    run_search(tmp_path, spec)
    for copy in range(1, 30):
        (tmp_path / str(copy)).mkdir()
        (tmp_path / f"{copy}/rows.parquet").hardlink_to(tmp_path / "0/part0/rows.parquet")
    tracemalloc.start()
    try:
        assert run_search(tmp_path, spec).to_dict()["rows"] == 600_000
        assert tracemalloc.get_traced_memory()[1] < 600_000 * 10 * 8 / 5
    finally:
        tracemalloc.stop()


def test_a_missing_feature_fails_least_squares_alone():
    X, y = regression()
    X[7, 2] = np.nan
    search = cross_validate({"a": Ridge(), "b": ensemble.ExtraTreesRegressor(2)}, columns(X, y), label="y")
    assert "'x2'" in search.candidates[0]["error"] and search.best_index == 1
    with pytest.raises(InputError, match="SimpleImputer"):
        cross_validate(Ridge(), X, y)


@pytest.mark.parametrize("kind", ["collinear", "offset", "wide", "outputs"])
@pytest.mark.parametrize("model", [Ridge(0.5), Ridge(3, fit_intercept=False), LinearRegression()])
def test_leave_one_out_in_closed_form(fits, model, kind):
    X, y = (values[:30] for values in awkward(kind))
    if kind == "outputs":
        X[:, 0] = np.arange(30) == 4  # only this row speaks for this feature
    weight = np.arange(len(X)) % 4 / 2
    expected = ms.cross_val_predict(model, X, y, cv=ms.LeaveOneOut(), params={"sample_weight": weight})
    seen = fits(type(model))
    search = cross_validate(model, X, y, split="loo", weight=weight)
    if type(model) is Ridge or kind == "collinear":
        assert seen == [len(X)] * 2  # for the training score, and the winner
    found = np.column_stack([search.predictions[name] for name in search.predictions.column_names if "pred" in name])
    assert found == pytest.approx(expected.reshape(len(X), -1), rel=1e-4 if kind == "offset" else 1e-8)
    assert search.candidates[0]["metrics"]["mse"]["test"] is None


def test_leave_one_out_behind_a_scaler_refits_the_scaler():
    X, y = regression(40)
    model = make_pipeline(StandardScaler(), Ridge(9))
    expected = ms.cross_val_predict(model, X, y, cv=ms.LeaveOneOut())
    assert cross_validate(model, X, y, split="loo")["mse"] == pytest.approx(((expected - y) ** 2).mean(), rel=1e-12)
