"""`daskeval.model_selection` gives what `sklearn.model_selection` does."""

import inspect
import pickle

import imblearn.pipeline
import numpy as np
import pandas as pd
import pytest
import sklearn
from imblearn.over_sampling import SMOTE
from scipy import sparse, stats
from sklearn import ensemble, metrics
from sklearn import model_selection as theirs
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from daskeval import model_selection as ours
from daskeval.model_selection import binary, least_squares
from tests.crossval.tables import classification, regression

X, Y = classification(60)
WEIGHT = np.linspace(0.2, 3, 60)
GROUPS = np.arange(60) % 6
C = {"logisticregression__C": [0.01, 1]}


def scaled():
    return make_pipeline(StandardScaler(), LogisticRegression())


def assert_same(found, want):
    assert list(found) == list(want)
    for key, values in want.items():
        if key.startswith("param"):
            assert repr(list(found[key])) == repr(list(values))
            assert getattr(found[key], "dtype", None) == getattr(values, "dtype", None)
        elif not key.endswith("_time"):
            np.testing.assert_allclose(found[key], values, rtol=1e-9, atol=1e-12, err_msg=key)


def both(estimator, grid, *arrays, params=None, kind="GridSearchCV", **options):
    options = {"cv": 2, "return_train_score": True} | options
    found, want = (getattr(module, kind)(estimator, grid, **options) for module in (ours, theirs))
    want.set_params(n_jobs=None)
    assert_same(found.fit(*arrays, **params or {}).cv_results_, want.fit(*arrays, **params or {}).cv_results_)
    assert {name for name in vars(found) if name[0] != "_"} == {name for name in vars(want) if name[0] != "_"}
    assert getattr(found, "best_index_", None) == getattr(want, "best_index_", None)
    return found, want


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures(name):
    found, want = (inspect.signature(getattr(module, name)).parameters.values() for module in (ours, theirs))
    assert [(own.name, own.kind, repr(own.default)) for own in found] == [
        (own.name, own.kind, repr(own.default)) for own in want
    ]
    assert ours.KFold is theirs.KFold


@pytest.mark.filterwarnings("ignore")
def test_it_is_an_estimator():
    check_estimator(ours.GridSearchCV(Ridge(), {"alpha": [1]}, cv=2, error_score="raise"))


CASES = {
    "sparse": (LogisticRegression(), {"C": [0.01, 1]}, (sparse.coo_matrix(X), list(Y)), {}),
    "a frame": (scaled(), C, (pd.DataFrame(X, index=-np.arange(60), columns=[*"abcd"]), pd.Series(Y).map(str)), {}),
    "a kernel": (SVC(kernel="precomputed"), {"C": [0.01, 1]}, (X @ X.T, Y), {"scoring": "roc_auc"}),
    "no y": (make_pipeline(PCA(), KMeans(random_state=0)), {"kmeans__n_clusters": [2, 3]}, (X,), {}),
    "several labels": (KNeighborsClassifier(), {"n_neighbors": [1, 3]}, (X, np.c_[Y, X[:, 0] > 0]), {}),
    "swapped steps": (scaled(), [{"standardscaler": ["passthrough", PCA(2)]}, C], (X, Y), {"n_jobs": 2}),
    "masks": (scaled(), C, (X, Y), {"cv": [(GROUPS != 1, GROUPS == 1)], "refit": lambda results: 0}),
    "tuples": (scaled(), C, (X, Y), {"cv": [(tuple(range(40)), tuple(range(40, 60)))]}),
    "a sampler": (imblearn.pipeline.make_pipeline(SMOTE(random_state=0), LogisticRegression()), C, (X[9:], Y[9:]), {}),
    "a checked scorer": (
        SVC(),
        {"C": [0.1, 1]},
        (X, Y),
        {"params": {"sample_weight": WEIGHT}, "scoring": metrics.check_scoring(SVC())},
    ),
    "groups": (scaled(), C, (X, Y), {"cv": theirs.GroupKFold(2), "params": {"groups": GROUPS}}),
    "a step's weights": (scaled(), C, (X, Y), {"params": {"standardscaler__sample_weight": WEIGHT}}),
    "weights": (SVC(), {"C": [0.1, 1]}, (X, Y), {"params": {"sample_weight": WEIGHT}, "scoring": "f1"}),
    "a dict of scores": (
        scaled(),
        C,
        (X, Y),
        {"scoring": lambda model, X, y: {"slope": model[-1].coef_[0, 0], "raw": X.mean()}, "refit": "slope"},
    ),
    "forests": (ensemble.ExtraTreesClassifier(random_state=0), {"n_estimators": [1, 3]}, (X, Y), {}),
    "boosting": (
        ensemble.HistGradientBoostingClassifier(min_samples_leaf=2),
        {"max_iter": [3, 1]},
        (X, Y),
        {"scoring": ["roc_auc", "neg_log_loss", "f1"], "refit": False},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_search_has_scikit_learns_results(case):
    estimator, grid, arrays, options = CASES[case]
    with threadpool_limits(1):
        found, want = both(estimator, grid, *arrays, **options)
    if found.refit:
        assert (found.predict(arrays[0]) == want.predict(arrays[0])).all()


def test_a_keyword_for_no_step_fails_every_fit():
    with pytest.raises(ValueError, match="fits failed"):
        ours.GridSearchCV(scaled(), C, refit=False).fit(X, Y, misspelt__sample_weight=WEIGHT)


def test_a_random_search_draws_the_same_candidates_and_nests_clones_and_pickles():
    options = {"n_iter": 2, "random_state": 1, "n_jobs": 2}
    found, want = both(SVC(), {"C": stats.expon()}, X, Y, kind="RandomizedSearchCV", **options)
    assert pickle.loads(pickle.dumps(found)).score(X, Y) == want.score(X, Y)
    nested = ours.cross_val_score(make_pipeline(PCA(2), clone(found)), X, Y, cv=2, n_jobs=2)
    assert list(nested) == list(theirs.cross_val_score(make_pipeline(PCA(2), want), X, Y, cv=2))


def test_metadata_goes_where_it_is_requested():
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, LogisticRegression().set_fit_request(sample_weight="fitting"))
        scoring = metrics.make_scorer(metrics.f1_score).set_score_request(sample_weight="judging")
        params = {"groups": GROUPS, "fitting": WEIGHT, "judging": WEIGHT[::-1]}
        options = {"params": params, "scoring": scoring, "cv": theirs.GroupKFold(2)}
        both(pipeline, C, X, Y, **options)
        assert_same(ours.cross_validate(pipeline, X, Y, **options), theirs.cross_validate(pipeline, X, Y, **options))


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_failures_and_warnings_reach_the_caller(n_jobs):
    grid = {"C": [-1, 1], "max_iter": [1]}
    with pytest.warns(FitFailedWarning, match="2 fits failed out of a total of 4"), pytest.warns(ConvergenceWarning):
        found = ours.GridSearchCV(LogisticRegression(), grid, cv=2, error_score=-7, n_jobs=n_jobs).fit(X, Y)
    assert found.cv_results_["mean_test_score"][0] == -7
    with pytest.raises(ValueError, match="'C' parameter"):
        found.set_params(error_score="raise").fit(X, Y)
    with pytest.raises(ValueError, match="All the 2 fits failed"):
        ours.cross_val_score(LogisticRegression(C=-1), X, Y, cv=2, n_jobs=n_jobs)


def test_a_step_that_fails_on_held_out_rows_fails_only_their_score():
    with pytest.warns(UserWarning, match="Scoring failed|non-finite"):
        found, _ = both(make_pipeline(OneHotEncoder(), LogisticRegression()), C, X, Y)
    assert np.isnan(found.cv_results_["mean_test_score"]).all() and found.cv_results_["mean_train_score"].all()


def test_steps_and_ensembles_are_fitted_once_a_fold(monkeypatch):
    fitted = []
    for kind in (StandardScaler, ensemble.RandomForestClassifier):
        monkeypatch.setattr(kind, "fit", lambda self, *rows, fit=kind.fit: fitted.append(self) or fit(self, *rows))
    pipeline = make_pipeline(StandardScaler(), ensemble.RandomForestClassifier())
    grid = {"randomforestclassifier__n_estimators": [1, 2], "randomforestclassifier__max_depth": [1, 2]}
    ours.GridSearchCV(pipeline, grid, cv=2, refit=False).fit(X, Y)
    assert len(fitted) == 2 * (1 + 2)


@pytest.mark.parametrize("outputs, weight", [(1, None), (2, np.linspace(0, 2, 120))])
def test_a_large_least_squares_search_takes_one_pass(monkeypatch, outputs, weight):
    monkeypatch.setattr(least_squares, "_FEWEST_VALUES", 0)
    monkeypatch.setattr(ours.fitting.Fitting, "outcomes", None)
    features, y = regression()
    y = y if outputs == 1 else np.c_[y, features[:, 0] ** 2]
    scoring = {str(name): name for name in least_squares._METRICS}
    both(Ridge(), {"alpha": [1, 900]}, features, y, scoring=scoring, refit="r2", params={"sample_weight": weight})
    with pytest.warns(ConvergenceWarning):
        ours.cross_val_score(Lasso(1e-3, max_iter=1, tol=0), features, y, cv=2)


@pytest.mark.filterwarnings("ignore:Precision is ill-defined")
@pytest.mark.parametrize("estimator", [scaled(), make_pipeline(ensemble.ExtraTreesClassifier(2, random_state=0))])
def test_many_binary_rows_get_the_same_scores_from_our_metrics(monkeypatch, estimator):
    monkeypatch.setattr(binary, "_FEWEST_ROWS", 0)
    scoring = list(binary._METRICS)
    assert binary.binary_scores(estimator.fit(X, Y), X, Y, {name: name for name in scoring})
    for y in (Y, Y == 1, np.arange(60) % 15 == 0):
        both(estimator, {"verbose": [False]}, X, y, scoring=scoring, refit=False)


def test_cross_validate_returns_models_and_indices():
    options = {"cv": 2, "scoring": ["f1", "accuracy"], "return_estimator": True, "return_indices": True}
    found = ours.cross_validate(scaled(), X, Y, **options | {"cv": theirs.KFold(2).split(X)})
    want = theirs.cross_validate(scaled(), X, Y, **options | {"cv": theirs.KFold(2)})
    np.testing.assert_equal(found.pop("indices"), want.pop("indices"))
    assert (found.pop("estimator")[1][-1].coef_ == want.pop("estimator")[1][-1].coef_).all()
    assert_same(found, want)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_cross_val_predict_gives_a_column_to_a_class_that_a_fold_lacks(method):
    y = np.array([*"bcd"])[np.arange(60) % 3]
    y[0] = "a"
    options = {"cv": theirs.KFold(3, shuffle=True, random_state=0), "method": method}
    found = ours.cross_val_predict(scaled(), X, y, **options)
    np.testing.assert_array_equal(found, theirs.cross_val_predict(scaled(), X, y, **options))
