"""Folds are scikit-learn's, and no held-out or test row is ever trained on."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge

from daskeval import InputError, cross_validate
from tests.crossval.tables import columns, regression, write

ROWS = 60
RANDOM = np.random.default_rng(0)
ID = np.arange(ROWS, dtype=float)[:, None]
Y = RANDOM.permutation(np.arange(ROWS) % 3)
GROUP = RANDOM.integers(5, 17, ROWS)
TIME = RANDOM.permutation(ROWS) // 2
FITS = []


class Spy(BaseEstimator):
    """Notes which rows it is fitted on, in order, and which others it is asked about."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.rows_ = (X[:, 0].astype(int).tolist(), [])
        FITS.append(self.rows_)
        return self

    def predict(self, X):
        if (asked := X[:, 0].astype(int).tolist()) != self.rows_[0]:
            self.rows_[1].extend(asked)
        return np.zeros(len(X), int)


class SpyClassifier(ClassifierMixin, Spy):
    pass


class SpyRegressor(RegressorMixin, Spy):
    pass


class SpyTransformer(TransformerMixin, Spy):
    def transform(self, X):
        self.predict(X)
        return X


def fits_of(estimator, source=ID, y=Y, **options):
    """The splits, in whatever order they ran, and the final fit."""
    FITS.clear()
    cross_validate(estimator, source, y, workers=1, **options)
    return sorted(FITS[:-1]), FITS[-1]


def listed(splitter, group=None):
    return sorted((train.tolist(), test.tolist()) for train, test in splitter.split(ID, Y, group))


SEEDED = {"shuffle": True, "random_state": 0}


@pytest.mark.parametrize(
    "spy, options, splitter",
    [
        (SpyRegressor, {}, ms.KFold(**SEEDED)),
        (SpyRegressor, {"no_shuffle": True, "folds": 3}, ms.KFold(3)),
        (SpyRegressor, {"repeats": 2, "seed": 7}, ms.RepeatedKFold(n_repeats=2, random_state=7)),
        (SpyRegressor, {"split": "holdout", "repeats": 2}, ms.ShuffleSplit(2, test_size=0.3, random_state=0)),
        (SpyClassifier, {}, ms.StratifiedKFold(**SEEDED)),
        (SpyClassifier, {"split": "kfold"}, ms.KFold(**SEEDED)),
        (SpyClassifier, {"repeats": 2}, ms.RepeatedStratifiedKFold(n_repeats=2, random_state=0)),
        (SpyClassifier, {"validation_size": 0.2}, ms.StratifiedShuffleSplit(1, test_size=0.2, random_state=0)),
        (SpyClassifier, {"group": GROUP}, ms.GroupKFold(**SEEDED)),
        (SpyClassifier, {"group": GROUP.astype(str), "no_shuffle": True}, ms.GroupKFold()),
        (SpyClassifier, {"group": GROUP, "split": "stratified"}, ms.StratifiedGroupKFold(**SEEDED)),
        (SpyClassifier, {"group": GROUP, "split": "loo"}, ms.LeaveOneGroupOut()),
        (SpyClassifier, {"group": GROUP, "split": "holdout"}, ms.GroupShuffleSplit(1, test_size=0.3, random_state=0)),
        (SpyClassifier, {"fold_column": GROUP % 4 - 1}, ms.PredefinedSplit(GROUP % 4 - 1)),
        (SpyRegressor, {"time": np.arange(ROWS), "gap": 2}, ms.TimeSeriesSplit(gap=2)),
        (SpyRegressor, {"split": ms.ShuffleSplit(3)}, ms.ShuffleSplit(3, random_state=0)),
        (SpyRegressor, {"split": listed(ms.KFold(4))}, ms.KFold(4)),
    ],
)
def test_folds_are_scikit_learns(spy, options, splitter):
    assert fits_of(spy(), **options)[0] == listed(splitter, options.get("group"))


def test_leave_one_out():
    splits, _ = fits_of(SpyRegressor(), split=ms.LeaveOneOut())
    assert splits == sorted([*listed(ms.LeaveOneOut()), (list(range(ROWS)), [])])


def test_folds_run_over_files_in_sorted_order(tmp_path):
    splits, _ = fits_of(SpyClassifier(), write(tmp_path, columns(ID, Y)), None, label="y")
    assert splits == listed(ms.StratifiedKFold(**SEEDED))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"no_shuffle": True},
        {"split": "holdout"},
        {"split": "hash", "folds": 3},
        {"split": "loo"},
        {"group": GROUP},
        {"group": GROUP, "split": "hash", "folds": 2},
        {"group": GROUP, "no_shuffle": True},
        {"time": TIME, "gap": 1},
        {"time": TIME, "split": "holdout"},
        {"fold_column": GROUP % 3},
        {"learning_curve": True},
    ],
)
def test_no_step_sees_held_out_rows_and_test_rows_are_used_once(options):
    FITS.clear()
    search = cross_validate([SpyTransformer(), DummyClassifier()], ID, Y, test_size=0.25, workers=1, **options)
    [(final, test)] = [fit for fit in FITS if len(fit[0]) + len(fit[1]) >= ROWS - 2 * options.get("gap", 0)]
    assert len(test) == search.to_dict()["test_rows"] > 0
    for train, held_out in FITS:
        assert not set(train) & set(held_out)
        assert train is final or not set(test) & {*train, *held_out}
        if "group" in options:
            assert not set(GROUP[train]) & set(GROUP[held_out])
        if "time" in options:
            assert TIME[train].max() + options.get("gap", 0) < TIME[held_out].min()


def test_test_rows_are_those_of_train_test_split():
    _, (_, test) = fits_of(SpyClassifier(), test_size=0.2, seed=3)
    assert test == sorted(ms.train_test_split(range(ROWS), test_size=0.2, random_state=3, stratify=Y)[1])


class ByPatient:
    def split(self, X, y=None, groups=None):
        return ms.PredefinedSplit(GROUP[X[:, 0].astype(int)] % 6).split()


@pytest.mark.parametrize(
    "options",
    [
        {"fold_column": GROUP % 6},
        {"split": ms.PredefinedSplit(GROUP % 6)},
        {"split": listed(ms.GroupKFold(6), GROUP)},
        {"split": ByPatient()},
    ],
)
def test_test_rows_are_whole_folds_of_the_users(options):
    splits, (train, test) = fits_of(SpyRegressor(), test_size=0.3, **options)
    assert len(splits) == 4 and sorted(train + test) == list(range(ROWS))
    assert not set(GROUP[test]) & set(GROUP[train])
    assert all(sorted(fitted + held_out) == train for fitted, held_out in splits)


def test_test_rows_are_the_last_block_of_an_unshuffled_splitter():
    splits, (_, test) = fits_of(SpyRegressor(), split=ms.KFold(5), test_size=0.2)
    assert test == list(range(48, 60)) and len(splits) == 4


@pytest.mark.parametrize("as_pairs", [False, True])
def test_test_rows_are_the_latest_for_a_time_splitter(as_pairs):
    splitter = ms.TimeSeriesSplit(4, gap=2)
    splits, final = fits_of(SpyRegressor(), split=list(splitter.split(ID)) if as_pairs else splitter, test_size=0.2)
    assert final == (list(range(46)), list(range(48, 60)))
    assert max(max(train + test) for train, test in splits) < 48


@pytest.mark.parametrize(
    "splitter", [ms.TimeSeriesSplit(6), ms.KFold(7), ms.StratifiedKFold(3, shuffle=True)], ids=repr
)
def test_no_splitter_cuts_through_a_time(splitter):
    time = TIME // 2
    splits, final = fits_of(SpyClassifier(), split=splitter, time=time, test_size=0.1)
    assert len(splits) == splitter.n_splits
    assert not any(set(time[train]) & set(time[test]) for train, test in [*splits, final])


def test_a_time_splitter_counts_distinct_times():
    expected = fits_of(SpyRegressor(), time=TIME, gap=2, test_size=0.2)
    assert fits_of(SpyRegressor(), split=ms.TimeSeriesSplit(gap=2), time=TIME, test_size=0.2) == expected
    assert fits_of(SpyRegressor(), split=ms.TimeSeriesSplit(), time=TIME, gap=2, test_size=0.2) == expected


@pytest.mark.parametrize(
    "options, shuffled",
    [
        ({}, True),
        ({"split": "hash"}, True),
        ({"split": ms.RepeatedKFold(n_repeats=1)}, True),
        ({"no_shuffle": True}, False),
        ({"time": TIME}, False),
        ({"split": ms.KFold()}, False),
        ({"split": "loo"}, None),
        ({"fold_column": Y}, None),
    ],
)
def test_the_result_says_whether_rows_were_shuffled(options, shuffled):
    assert cross_validate(Ridge(), ID, Y, **options).to_dict()["shuffled"] is shuffled


def test_hash_folds_are_even_and_stay_put_when_a_file_is_added(tmp_path):
    table = columns(*regression(6000, 1))

    def folds():
        return cross_validate(Ridge(), tmp_path, label="y", split="hash", repeats=2).predictions["fold"].to_numpy()

    write(tmp_path / "a", table)
    before = folds()
    write(tmp_path / "b", table)
    assert np.bincount(before) == pytest.approx([2400] * 5, rel=0.07)
    assert (before[::2] == before[1::2]).mean() == pytest.approx(0.2, abs=0.03)
    assert (folds()[: len(before)] == before).all()


@pytest.mark.parametrize(
    "options, words",
    [
        ({"split": "group"}, "Name it with group="),
        ({"split": "kfold", "group": GROUP}, "group= does not go with split='kfold'"),
        ({"split": "stratified"}, "for classifiers"),
        ({"split": "kflod"}, "Did you mean 'kfold'"),
        ({"split": 5}, "use folds="),
        ({"split": "loo", "folds": 3}, "folds= does not go"),
        ({"repeats": 2, "no_shuffle": True}, "every repeat would be the same"),
        ({"gap": 1}, "gap= does not go"),
        ({"folds": 61}, "60 rows are too few"),
        ({"group": GROUP % 2}, "2 groups are too few"),
        ({"time": TIME % 4}, "4 distinct times are too few"),
        ({"test_size": 1.0}, "between 0 and 1"),
        ({"fold_column": np.zeros(ROWS)}, "no rows to train on"),
        ({"fold_column": Y, "group": GROUP}, "one group in different folds"),
        ({"split": ms.KFold(), "group": GROUP}, "one group in different folds"),
        ({"split": ms.PredefinedSplit(Y), "time": TIME}, "some rows of a time"),
        ({"split": ByPatient(), "time": TIME}, "some rows of a time"),
        ({"fold_column": Y % 2, "test_size": 0.2}, "test rows are whole folds"),
        ({"split": "hash", "folds": 50}, "no rows to validate on"),
    ],
)
def test_impossible_splits_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        cross_validate(Ridge(), ID, Y, **options)


@pytest.mark.parametrize("as_pairs", [False, True])
@pytest.mark.parametrize(
    "options", [{"time": TIME * 3 + Y}, {"missing": "drop"}, {"test_size": 0.25, "no_shuffle": True}]
)
def test_listed_folds_number_the_rows_as_they_were_given(options, as_pairs):
    X, y = regression(ROWS)
    seen = np.ones(ROWS, bool)
    if "missing" in options:
        y[:4], seen[:4] = np.nan, False
    if "test_size" in options:
        seen[Y == 2] = False
    split = ms.PredefinedSplit(Y)
    found = cross_validate(Ridge(), X, y, split=list(split.split()) if as_pairs else split, **options).predictions
    expected = ms.cross_val_predict(Ridge(), X[seen], y[seen], cv=ms.PredefinedSplit(Y[seen]))
    assert found["fold"].to_pylist() == Y[seen].tolist()
    assert found["prediction"].to_numpy() == pytest.approx(expected)


EPOCH = 1_700_000_000_000_000_000
FINE_TIMES = {
    "int64": lambda ticks: EPOCH + ticks,
    "negative": lambda ticks: ticks - EPOCH,
    "uint64": lambda ticks: ticks.astype(np.uint64) + np.uint64(2**64 - 100),
    "17 digits": lambda ticks: 2 * 10**16 + ticks,
    "categorical": lambda ticks: pa.array(ticks).dictionary_encode(),
    "decimal": lambda ticks: pa.array([Decimal(EPOCH + int(tick)) for tick in ticks]),
    "decimal seconds": lambda ticks: pa.array([Decimal(EPOCH + int(tick)).scaleb(-9) for tick in ticks]),
    "timestamp": lambda ticks: (EPOCH + 30 * ticks).astype("datetime64[ns]"),
    "text": lambda ticks: [f"2024-01-01T00:00:00.{30 * tick:09}".rstrip("0").rstrip(".") + "Z" for tick in ticks],
}


@pytest.mark.parametrize(
    "kind, form",
    [(kind, "parquet") for kind in FINE_TIMES] + [(kind, "csv") for kind in FINE_TIMES if kind != "decimal seconds"],
)
def test_times_that_differ_in_their_last_digits_stay_apart(tmp_path, kind, form):
    ticks = np.random.default_rng(0).permutation(120) // 2
    rows = columns(*regression())
    {"parquet": pq.write_table, "csv": csv.write_csv}[form](
        pa.table(rows | {"t": FINE_TIMES[kind](ticks)}), tmp_path / f"rows.{form}"
    )
    found, expected = (
        cross_validate(Ridge(), source, label="y", time="t", gap=1).predictions.select(["row", "fold"])
        for source in (tmp_path, rows | {"t": ticks})
    )
    assert found.equals(expected)


def test_groups_a_nanosecond_apart_stay_apart():
    X, y = regression()
    ticks = np.arange(len(y)) % 17
    found, expected = (cross_validate(Ridge(), X, y, group=own) for own in ((EPOCH + ticks).astype("M8[ns]"), ticks))
    assert found.predictions["fold"].equals(expected.predictions["fold"])
