"""Fit parameters, early stopping, rankers and categories: what `fit` is given, and what it never sees."""

from functools import partial
from typing import ClassVar

import imblearn.pipeline
import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from sklearn import ensemble, metrics, model_selection
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import daskeval
from daskeval import InputError
from tests.crossval.tables import classification, columns, regression, scores

cross_validate = partial(daskeval.cross_validate, workers=1)  # OpenMP's threads would only spin on these few rows
FOLDS = model_selection.KFold(3, shuffle=True, random_state=0)


class Booster(RegressorMixin, BaseEstimator):
    """Its first feature is the row's number, by which it records what it was given."""

    seen: ClassVar[list] = []

    def __init__(self, early_stopping_rounds=None):
        self.early_stopping_rounds = early_stopping_rounds

    def fit(self, X, y, eval_set=None, offset=None, note=None):
        self.seen.append(
            {"train": X[:, 0], "watched": eval_set and eval_set[0][0][:, 0], "offset": offset, "note": note}
        )
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.zeros(len(X))


@pytest.fixture
def seen():
    Booster.seen.clear()
    return Booster.seen


def numbered(rows=60, **more):
    return {"row": np.arange(rows), "y": np.arange(rows) % 7.0} | more


def test_fit_parameters_are_cut_to_the_fold_though_rows_are_dropped(seen):
    table = numbered()
    table["y"][[3, 40]] = np.nan
    cross_validate(Booster(), table, label="y", missing="drop", fit_params=[{"offset": 10 * table["row"]}, "note=[1]"])
    assert len(seen) == 6
    assert all((fit["offset"] == 10 * fit["train"]).all() and fit["note"] == [1] for fit in seen)


def test_a_prefix_sends_a_fit_parameter_to_its_step_and_changes_the_cache(tmp_path):
    X, y = regression()
    pipeline = make_pipeline(StandardScaler(), Ridge(30))
    for step in ("standardscaler", "ridge"):
        params = {f"{step}__sample_weight": np.exp(X[:, 0] / X[:, 0].std())}
        search = cross_validate(pipeline, X, y, fit_params=params, split=FOLDS, metric="r2", cache=tmp_path)
        assert scores(search, "r2")[0] == pytest.approx(
            model_selection.cross_val_score(pipeline, X, y, params=params, cv=FOLDS)
        )


@pytest.mark.parametrize("split", [{}, {"group": "unit"}, {"time": "unit", "gap": 1, "folds": 3}])
def test_the_evaluation_set_is_split_off_the_training_rows_as_the_folds_are(seen, split):
    table = numbered(120, unit=np.arange(120) // 4)
    options = {"label": "y", "feature": "row", **split}
    cross_validate(Booster(), table, **options)
    whole = sorted(tuple(fit["train"]) for fit in seen)
    seen.clear()
    cross_validate(Booster(), table, early_stopping=0.25, **options)
    for fit in seen:
        train, watched = fit["train"], fit["watched"]
        assert any({*train, *watched} <= set(rows) for rows in whole)
        assert len(watched) / (len(train) + len(watched)) == pytest.approx(0.25, abs=0.1)
        assert not {*train} & {*watched}
        if split:
            assert not {*(train // 4)} & {*(watched // 4)}
        if "time" in split:
            assert train.max() // 4 + 2 == watched.min() // 4
    if "time" not in split:
        assert sorted(tuple(np.sort([*fit["train"], *fit["watched"]])) for fit in seen) == whole


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "histogram", "gradient"])
def test_each_librarys_booster_stops_on_transformed_rows(library):
    X, y = classification(200)
    if library == "lightgbm":
        booster = pytest.importorskip(library).LGBMClassifier(n_estimators=300, verbose=-1)
    elif library == "xgboost":
        booster = pytest.importorskip(library).XGBClassifier(n_estimators=300)
    elif library == "histogram":
        booster = ensemble.HistGradientBoostingClassifier(max_iter=300)
    else:
        booster = ensemble.GradientBoostingClassifier(n_estimators=300)
    steps = [StandardScaler(), booster]
    search = cross_validate(steps, X + 1000, y, early_stopping=0.25, split="holdout", weight=1.0 + y, metric="log_loss")
    scaler, model = search.best_estimator
    names = {"lightgbm": "best_iteration_", "xgboost": "best_iteration", "histogram": "n_iter_"}
    assert 1 < getattr(model, names.get(library, "n_estimators_")) < 150
    assert scaler.n_samples_seen_ == 225  # the weight of three quarters of the rows
    assert not search.to_dict()["warnings"]


def stopped(estimator, X, y, **options):
    return cross_validate(estimator, X, y, early_stopping=0.25, split="holdout", **options).best_estimator


def lightgbm_model(kind):
    return getattr(pytest.importorskip("lightgbm"), kind)(n_estimators=300, verbose=-1)


@pytest.mark.parametrize("names", [[1, 2], ["no", "yes"]])
def test_the_classes_names_do_not_move_the_stop(names):
    X, y = classification(200)
    named, plain = (stopped(lightgbm_model("LGBMClassifier"), X, labels) for labels in (np.array(names)[y], y))
    assert named.best_iteration_ == plain.best_iteration_ > 1


def test_a_booster_stops_in_imbalanced_learn_s_pipeline_and_is_refused_in_an_unknown_one():
    class Unknown(Pipeline):
        pass

    X, y = classification(200)
    steps = [("sampler", RandomOverSampler(random_state=0)), ("booster", lightgbm_model("LGBMClassifier"))]
    model = stopped(imblearn.pipeline.Pipeline(steps), X, y)
    assert type(model) is imblearn.pipeline.Pipeline and isinstance(model[0], RandomOverSampler)
    assert 1 < model[-1].best_iteration_ == stopped(Pipeline(steps), X, y)[-1].best_iteration_ < 150
    with pytest.raises(InputError, match="cannot reach the booster"):
        stopped({"plain": steps[1][1], "hidden": Unknown(steps[1:])}, X, y)


def test_a_booster_stops_on_the_weights_and_offsets_that_it_trains_on():
    X, y = regression()
    booster = lightgbm_model("LGBMRegressor")
    weight = 1.0 + (y > 0)
    as_parameter = stopped(booster, X, y, fit_params={"sample_weight": weight})
    assert as_parameter.best_score_ == stopped(booster, X, y, weight=weight).best_score_
    shifted, plain = (stopped(booster, X, y + by, fit_params={"init_score": np.full(len(y), by)}) for by in (64.0, 0.0))
    assert shifted.best_score_["valid_0"]["l2"] == pytest.approx(plain.best_score_["valid_0"]["l2"], rel=1e-3)


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_whole_numbers_with_nulls_are_categories_that_xgboost_takes(tmp_path, form):
    frame = pd.DataFrame({"shop": pd.array([1, 2, 3, None] * 30), "y": [0.0, 1, 0, 1] * 30})
    getattr(frame, f"to_{form}")(tmp_path / f"a.{form}", index=False)
    model = pytest.importorskip("xgboost").XGBRegressor(enable_categorical=True, n_estimators=20)
    assert cross_validate(model, tmp_path / f"a.{form}", label="y", categorical="shop", metric="r2")["r2"] > 0.99


def ranked_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(240, 3))
    grade = np.digitize(X[:, 0] + random.normal(size=240), [0, 1])
    return X, grade, random.permutation(np.arange(240) // 12)


@pytest.mark.parametrize("library, name", [("lightgbm", "LGBMRanker"), ("xgboost", "XGBRanker")])
def test_a_ranker_is_given_whole_queries_and_scored_on_them(library, name):
    X, grade, query = ranked_rows()
    ranker = getattr(pytest.importorskip(library), name)(n_estimators=5, verbosity=0)
    search = cross_validate(ranker, X, grade, query=query, folds=2, repeats=2, early_stopping=0.3)
    predictions = search.predictions.to_pandas()
    assert predictions.groupby(["repeat", "query"]).fold.nunique().max() == 1
    by_query = predictions.groupby(["repeat", "fold", "query"]).apply(
        lambda rows: metrics.ndcg_score([rows.y], [rows.prediction], k=10)
    )
    measured = search.candidates[0]["metrics"]["ndcg@10"]
    assert measured["test"] == pytest.approx(by_query.groupby(["repeat", "fold"]).mean().tolist())
    assert measured["pooled"] == pytest.approx(by_query.mean())
    assert measured["mean"] > search.to_dict()["constant"] + 0.05


def test_a_classifier_ranks_queries_by_its_score():
    X, grade, query = ranked_rows()
    search = cross_validate(LogisticRegression(), X, grade > 0, query=query, metric=["mean_ap", "accuracy"], folds=2)
    by_query = search.predictions.to_pandas().groupby("query")
    want = by_query.apply(lambda rows: metrics.average_precision_score(rows.y, rows.score)).mean()
    assert search.candidates[0]["metrics"]["mean_ap"]["pooled"] == pytest.approx(want)


def test_categorical_columns_arrive_as_categories():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": random.integers(0, 9, 150), "city": random.choice(["a", "b", None], 150)})
    y = frame.shop % 2 + random.normal(0, 0.1, 150)
    model = ensemble.HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3)
    search = cross_validate(model, frame.assign(y=y), label="y", categorical=["shop", "c*"], split=FOLDS, metric="r2")
    assert search.best_estimator.is_categorical_.all()
    with threadpool_limits(1):
        want = model_selection.cross_val_score(clone(model), frame.astype("category"), y, cv=FOLDS)
    assert scores(search, "r2")[0] == pytest.approx(want)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"early_stopping": 0.2}, "no candidate ends in one"),
        ({"fit_params": {"lasso__x": 1}}, "is for no step"),
        ({"fit_params": {"sample_weight": np.ones(120)}, "weight": "w"}, "another option fills in"),
        ({"categorical": "y"}, "is no feature"),
        ({"metric": "ndcg@3"}, "with query="),
        ({"query": "q", "time": "w"}, "rows of one query= in different folds"),
        ({"query": "q", "weight": "w"}, "takes no row weights"),
    ],
)
def test_refusals(options, message):
    table = columns(*regression(), w=np.arange(120), q=np.arange(120) % 10)
    with pytest.raises(InputError, match=message):
        cross_validate([StandardScaler(), Ridge()], table, label="y", **options)
