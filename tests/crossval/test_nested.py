"""Nested folds, backtests, and the comparison of each candidate with the best."""

import numpy as np
import pytest
from scipy import stats
from sklearn import model_selection
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from daskeval import InputError, cross_validate
from daskeval.crossval.data.splits import SplitInfo
from daskeval.crossval.results.comparison import compare_with_best
from tests.crossval.tables import columns, regression, scores, write

GRID = {"n_neighbors": [2, 5, 9]}


def shuffled(count):
    return model_selection.KFold(count, shuffle=True, random_state=0)


def backtest(count):
    return model_selection.TimeSeriesSplit(count, test_size=7, max_train_size=50, gap=2)


@pytest.mark.parametrize(
    "options, splitter",
    [
        ({"folds": 2}, shuffled),
        ({"split": model_selection.KFold(2)}, model_selection.KFold),
        ({"folds": 2, "time": np.arange(120), "horizon": 7, "window": 50, "gap": 2}, backtest),
    ],
)
def test_nested_scores_are_those_of_a_search_within_cross_validate(options, splitter):
    X, y = regression()
    search = cross_validate(KNeighborsRegressor(), X, y, param=GRID, metric="r2", outer_folds=3, **options)
    inner = model_selection.GridSearchCV(KNeighborsRegressor(), GRID, cv=splitter(2))
    want = model_selection.cross_validate(inner, X, y, cv=splitter(3), return_estimator=True)
    assert search.nested["r2"]["test"] == pytest.approx(want["test_score"])
    assert [own["params"] for own in search.nested["winners"]] == [own.best_params_ for own in want["estimator"]]
    assert search.best_score == pytest.approx(inner.fit(X, y).best_score_)
    assert "in 3 outer folds" in " ".join(repr(search).split())


@pytest.mark.parametrize("split", ["kfold", "hash", "holdout", "loo", model_selection.RepeatedKFold(n_repeats=2)])
def test_outer_folds_hold_out_each_row_once_but_for_the_test_rows(tmp_path, split):
    rows = write(tmp_path, columns(*regression(80)))
    metric = ["mse", "counted = count(*)"]
    search = cross_validate(Ridge(), rows, label="y", metric=metric, split=split, test_size=0.3, outer_folds=2)
    assert sum(search.nested["counted"]["test"]) == 80 - search.to_dict()["test_rows"]


def test_a_backtest_counts_distinct_times():
    X, y = regression()
    day = np.arange(120) // 4
    search = cross_validate(Ridge(), X, y, time=day, horizon=3, window=5, folds=2, metric="r2")
    folds = [(np.arange(76, 96), np.arange(96, 108)), (np.arange(88, 108), np.arange(108, 120))]
    assert scores(search, "r2")[0] == pytest.approx(model_selection.cross_val_score(Ridge(), X, y, cv=folds))


def test_a_window_that_is_too_short_for_the_inner_folds_is_named():
    with pytest.raises(InputError, match="An outer fold has only its window="):
        cross_validate(Ridge(), *regression(), time=np.arange(120) // 4, horizon=3, window=5, outer_folds=2)


def test_each_candidate_has_the_corrected_interval_and_the_reason_names_the_ties():
    search = cross_validate(Ridge(), *regression(), param={"alpha": [1, 1.5, 1e9]}, folds=10)
    differences = scores(search, "mse") - scores(search, "mse")[search.best_index]
    for candidate, own in zip(search.candidates, differences, strict=True):
        half = stats.t.isf(0.025 / 3, 9) * own.std(ddof=1) * np.sqrt(1 / 10 + 1 / 9)
        assert candidate["against_best"]["interval"] == pytest.approx([own.mean() - half, own.mean() + half])
    assert [candidate["against_best"]["tied"] for candidate in search.candidates] == [True, True, False]
    assert f"tied with 'alpha={[1.5, 1][search.best_index]}'; 1 is worse." in search.reason


@pytest.mark.parametrize("split", ["holdout", "loo"])
def test_a_split_with_nothing_to_pair_gives_no_interval(split):
    search = cross_validate(Ridge(), *regression(30), param={"alpha": [1, 1e9]}, split=split)
    assert [candidate["against_best"] for candidate in search.candidates] == [None, None]


def test_one_more_mistake_in_every_fold_is_a_tie():
    info = SplitInfo(90, 0, 0, [], "", variance_ratio=1 / 3, held_out_rows=30, held_out_ratio=0.5)
    accuracy = {0: np.full(3, 1.0), 1: np.full(3, 29 / 30)}
    assert compare_with_best(accuracy, 0, info, counts_rows=True)[1].tied


@pytest.mark.parametrize(
    "options, message",
    [
        ({"outer_folds": 2, "fold_column": np.arange(120) % 3}, "cannot make folds like your own"),
        ({"outer_folds": 2, "folds": 100}, "In outer fold 1: 60 rows are too few"),
        ({"horizon": 2}, "Name their column with time="),
        ({"horizon": 30, "time": np.arange(120)}, "too few for 5 folds of 30"),
        ({"window": 3, "time": np.arange(120), "split": "holdout"}, "window= does not go with"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        cross_validate(Ridge(), *regression(), **options)
